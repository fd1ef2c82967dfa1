import h5py
import numpy as np
import pytest
import scipy.io

from jaxgear.data.readers import open_recording

RATE = 12000


@pytest.fixture
def table(tmp_path):
    def write(*columns, header=""):
        path = tmp_path / "table.csv"
        np.savetxt(path, np.column_stack(columns), "%.10g", ",", header=header, comments="")
        return path

    return write


@pytest.fixture
def time(signal):
    return np.arange(len(signal)) / RATE


def test_two_sensors_are_listed_with_the_option(table, signal, pulses, refusal):
    message = refusal(table(signal, signal[::-1], pulses), sample_rate=RATE)
    assert "0, 1, 2 (tachometer)" in message
    assert "--channels" in message


@pytest.mark.parametrize("channels", [[0], [3], ["time"], [1, 3]])
def test_time_and_tachometer_cannot_be_chosen_by_mistake(
    table, time, signal, pulses, refusal, channels
):
    path = table(time, signal, -signal, pulses, header="time,a,b,c")
    assert "is not vibration" in refusal(path, channels=channels)


def test_a_lone_pulse_train_is_read_only_on_request(table, pulses, refusal):
    assert "no column looks like vibration" in refusal(table(pulses), sample_rate=RATE)
    recording = open_recording(table(pulses), channels=[0], sample_rate=RATE)
    np.testing.assert_array_equal(recording.load().signal, [pulses])


@pytest.mark.parametrize(
    "channels",
    [[2, 1], ["2", "1"], "2 1", "2,1", ["Acc Y", "acc_x"], "acc y ACC X (g)", ["y", "x"]],
)
def test_ways_to_name_channels(table, time, signal, channels):
    path = table(time, signal, -signal, header="Time (s),Acc X (g),Acc Y (g)")
    recording = open_recording(path, channels=channels)
    assert recording.channel_names == ("Acc Y (g)", "Acc X (g)")
    np.testing.assert_array_equal(recording.load().signal, [-signal, signal])


@pytest.mark.parametrize(
    ("channels", "cause"),
    [(["z"], "no column 'z'"), ([3], "no column '3'"), (["acc"], "several"), ([1, "x"], "twice")],
)
def test_bad_choices(table, time, signal, refusal, channels, cause):
    assert cause in refusal(table(time, signal, -signal, header="t,acc_x,acc_y"), channels=channels)


def test_a_tachometer_is_used_only_with_its_pulse_count(table, time, signal, pulses, refusal):
    path = table(time, pulses, signal)
    unused = open_recording(path)
    assert (unused.pulses_per_rev, unused.rpm, unused.load().tacho) == (None, None, None)
    assert "--pulses-per-rev" in refusal(path, tacho=1)
    block = open_recording(path, pulses_per_rev=10).load()
    np.testing.assert_array_equal(block.signal, [signal])
    np.testing.assert_array_equal(block.tacho, pulses)


def test_a_pulse_count_needs_one_tachometer(table, time, signal, pulses, refusal):
    assert "--tacho" in refusal(table(time, signal), pulses_per_rev=10)
    assert open_recording(table(time, signal), pulses_per_rev=10, rpm=900).pulses_per_rev is None
    assert "--tacho" in refusal(table(time, signal, pulses, pulses), pulses_per_rev=10)
    assert "holds no pulses" in refusal(table(time, signal), tacho=0, pulses_per_rev=10)


def test_a_sine_tachometer_can_be_named(table, time, signal):
    recording = open_recording(table(time, np.sin(600 * time), signal), tacho=1, pulses_per_rev=1)
    assert recording.channel_names == ("2",)


def test_a_given_rate_must_agree_with_the_file(table, time, signal, refusal):
    path = table(time, signal)
    assert open_recording(path, sample_rate=12001).sample_rate == 12001
    assert "given as 48000 Hz, but time column 0 gives 12000 Hz" in refusal(path, sample_rate=48000)
    assert "positive number" in refusal(path, sample_rate=0)


def test_a_file_that_contradicts_itself_needs_a_rate(table, time, signal, refusal):
    path = table(time, signal, header="Sample rate: 48000\ntime,acc")
    assert "states 48000 Hz and time column time gives 12000 Hz" in refusal(path)
    assert open_recording(path, sample_rate=RATE).sample_rate == RATE


def test_a_gap_in_time_gives_no_rate(table, time, signal, refusal):
    assert "gaps" in refusal(table(time + (time > 0.1), signal))


def test_a_late_gap_in_time_is_noticed_too(tmp_path, refusal):
    time = np.arange(70_000) / RATE
    noise = np.random.default_rng(0).normal(size=len(time))
    np.savez(tmp_path / "even.npz", time=time.astype(np.float32), acc=noise)
    assert open_recording(tmp_path / "even.npz").load().signal.shape == (1, 70_000)
    np.savez(tmp_path / "a.npz", time=time + (time > 5.75), acc=noise)
    assert "gaps, the first after 5.75;" in refusal(tmp_path / "a.npz")
    assert open_recording(tmp_path / "a.npz", sample_rate=RATE).load().signal.shape == (1, 70_000)


def test_speeds_in_the_file(table, time, signal):
    flicker = 1500.0 + np.arange(len(time)) // 50 % 2
    assert open_recording(table(time, signal, flicker, header="t,a,RPM")).rpm == 1500.5
    assert open_recording(table(time, signal, flicker / 60, header="t,a,Speed [Hz]")).rpm == 1500.5
    assert open_recording(table(time, signal, flicker, header="t,a,speed")).rpm is None
    path = table(time, signal, header="Shaft speed: 1500 rpm\nt,a")
    assert (open_recording(path).rpm, open_recording(path, rpm=750).rpm) == (1500, 750)


def test_each_signal_keeps_its_own_rate(tmp_path, signal, refusal):
    path = tmp_path / "rig.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("fast", data=signal).attrs["fs"] = 48000
        file.create_dataset("slow", data=signal).attrs["fs"] = 12000
        file["short"] = signal[:1000]
    assert open_recording(path, channels=["slow"]).sample_rate == 12000
    assert "differ in sampling rate" in refusal(path, channels=["fast", "slow"])
    assert "differ in length" in refusal(path, channels=["fast", "short"])
    assert "rate is unknown" in refusal(path, channels=["short"])


@pytest.mark.parametrize("choice", ["DE", "de_time", "X105_DE_time"])
def test_a_cwru_file_with_another_files_variables(tmp_path, signal, choice):
    variables = {"X098_DE_time": -signal, "X098RPM": 1772, "X099_DE_time": signal, "X099RPM": 1750}
    scipy.io.savemat(tmp_path / "99.mat", variables)
    recording = open_recording(tmp_path / "99.mat", channels=[choice], sample_rate=48000)
    assert (recording.channel_names, recording.rpm) == (("X099_DE_time",), 1750)


@pytest.mark.parametrize(
    ("file", "options", "channels", "rpm", "samples"),
    [
        (
            "odd_files/174.mat",
            {"channels": ["DE"], "sample_rate": 48e3},
            "X173_DE_time",
            1796,
            63788,
        ),
        ("odd_files/3001.mat", {"sample_rate": 12e3}, "X056_DE_time", None, 120801),
        ("odd_files/InnerRaceFault_vload_1.mat", {}, "bearing.gs", 1500, 146484),
    ],
)
def test_published_files(real_data, file, options, channels, rpm, samples):
    recording = open_recording(real_data / file, **options)
    assert (recording.channel_names, recording.rpm) == ((channels,), rpm)
    assert recording.sample_rate == options.get("sample_rate", 48828)
    assert recording.load().signal.shape == (1, samples)


def test_published_files_with_several_sensors(real_data, refusal):
    assert "0=X105_DE_time, 1=X105_FE_time, 2=X105_BA_time" in refusal(real_data / "cwru/105.mat")
    assert "0, 1, 2 (tachometer)" in refusal(
        real_data / "phm2009/helical 1/helical 1_30hz_High_1.zip"
    )
