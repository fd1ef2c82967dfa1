import numpy as np
import pytest
import soundfile

import jaxgear
from jaxgear import InputError
from tests.rig import RATE, TONES, tone

pytest_plugins = ["tests.rig"]

PULSES = 5.0 * (np.arange(RATE) * 60 / RATE % 1 < 0.5)


def save(path, header="", **columns):
    table = np.stack(list(columns.values()), axis=1)
    np.savetxt(path, table, "%.5f", ",", header=header, comments="")
    return path


def fit_on_tables(folder, header, **reading):
    files = {
        label: save(folder / f"{label}.csv", header, a=tone(hertz, 1), b=tone(1900, 2), c=PULSES)
        for label, hertz in TONES.items()
    }
    return jaxgear.fit({"bench": files}, sample_rate=RATE, **reading)


def test_an_assumed_rate_and_speed_are_announced(model):
    diagnosis = model.diagnose("data/fast_worn.npy")
    assert (diagnosis.sample_rate, diagnosis.rpm) == (RATE, 900)
    rate, speed = diagnosis.warnings
    assert "4096 Hz is assumed" in rate and "900 rpm is assumed" in speed


def test_the_assumed_speed_is_that_of_the_named_condition_or_none(model):
    assert model.diagnose("data/slow_worn.npy", condition="slow").rpm == 600
    assert model.diagnose("data/slow_worn.npy", condition="other").rpm is None


def test_a_rate_in_the_file_wins_over_the_remembered_one(model):
    soundfile.write("new.wav", tone(800, rate=8192) / 3, 8192)
    diagnosis = model.diagnose("new.wav", rpm=900)
    assert (diagnosis.label, diagnosis.sample_rate, diagnosis.warnings) == ("chipped", 8192, ())


def test_no_rate_is_assumed_for_an_array_or_after_mixed_rates(model, manifest):
    with pytest.raises(InputError, match="sample_rate"):
        model.diagnose(tone(300))
    manifest.write_text(manifest.read_text().replace("4096,900", "4100,900"))
    with pytest.raises(InputError, match="--sample-rate"):
        jaxgear.fit(manifest, "slow", "fast").diagnose("data/fast_worn.npy")


@pytest.mark.parametrize("tacho", [2, None])
def test_channels_and_tachometer_are_remembered(tmp_path, requests, tacho):
    model = fit_on_tables(tmp_path, "", channels=[0, 1], tacho=tacho, pulses_per_rev=4)
    diagnosis = model.diagnose(tmp_path / "worn.csv", sample_rate=RATE)
    assert (diagnosis.channels, diagnosis.warnings) == (["0", "1"], ())
    assert diagnosis.rpm == pytest.approx(900, rel=1e-3)
    bare = save(tmp_path / "bare.csv", a=tone(800), b=tone(1900))
    assert model.diagnose(bare, sample_rate=RATE, rpm=880).rpm == 880


def test_a_doubtful_tachometer_column_is_announced_or_yields_to_a_given_speed(tmp_path, requests):
    model = fit_on_tables(tmp_path, "", channels=[0], tacho=2, pulses_per_rev=4)
    sensors = save(tmp_path / "sensors.csv", a=tone(800), b=tone(1900), c=tone(300))
    assert "Column 2 is read as the tachometer" in model.diagnose(sensors).warnings[0]
    assert model.diagnose(sensors, rpm=880).rpm == 880


def test_named_channels_are_found_in_any_order(tmp_path, requests):
    model = fit_on_tables(tmp_path, "input,output,tacho", channels=[0, 1])
    swapped = save(tmp_path / "swapped.csv", "output,input", a=tone(1900), b=tone(800))
    diagnosis = model.diagnose(swapped, sample_rate=RATE)
    assert (diagnosis.label, diagnosis.channels) == ("chipped", ["input", "output"])
    renamed = save(tmp_path / "renamed.csv", "left,right", a=tone(800), b=tone(1900))
    assert "where training had input, output" in model.diagnose(renamed).warnings[0]


def test_a_remembered_column_number_never_reads_a_time_column(tmp_path, requests):
    model = fit_on_tables(tmp_path, "", channels=[0])
    timed = save(tmp_path / "timed.csv", a=np.arange(RATE) / 4000, b=tone(800))
    diagnosis = model.diagnose(timed)
    assert (diagnosis.label, diagnosis.channels) == ("chipped", ["1"])
    assert "columns differ from training" in diagnosis.warnings[0]
