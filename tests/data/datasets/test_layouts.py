"""Each publisher's layout, on files written here to its documented format and on real ones."""

import gc
import tracemalloc
import zipfile

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from scipy.signal import resample_poly

from jaxgear.data import readers
from jaxgear.data.datasets import Key, Variant, cwru, load_task, wt
from jaxgear.data.datasets.files import published_files
from jaxgear.data.datasets.tasks import task_keys
from jaxgear.data.splits import Protocol, draw_windows
from jaxgear.errors import InputError

FEW = Protocol(window_length=256, labels=2, unlabelled=2, test_windows=2)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def write_wt(root, task, length=6000, **variant):
    keys = task_keys(wt.DATASET, task, Variant(**variant)).values()
    for key in {key for roles in keys for key in roles}:
        data = noise(length, 4, seed=key.seed)
        data[:, 2], data[:, 3] = 5.0 * (np.arange(length) % 600 < 30), 0
        path = root / wt.relative_path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        scalars = {"DataCount": length, "ChannelCount": 4, "SampleRate": 48000.0}
        savemat(path, {"Data": data, **scalars, "Interval": 1 / 48000}, appendmat=False)


def test_wt_gives_both_accelerometers_and_the_encoder_cut_in_time(tmp_path):
    write_wt(tmp_path, "A_to_H", target_installation=2)
    task = load_task("wt", "A_to_H", tmp_path, Variant(target_installation=2))
    assert (task.simulated, task.healthy, task.notices) == (False, "healthy", ())
    index = task.classes.index("root_crack")
    source = loadmat(tmp_path / "root_crack/1/R1_20.MAT")["Data"].astype(np.float32).T
    target = loadmat(tmp_path / "root_crack/2/R2_55.MAT")["Data"].astype(np.float32).T
    for recording, expected, rpm in [
        (task.source[index], source[:, :4200], 1200),
        (task.target[index], target[:, :4200], 3300),
        (task.test[index], target[:, 4200:], 3300),
    ]:
        assert (recording.label, recording.rpm, recording.sample_rate) == ("root_crack", rpm, 48000)
        np.testing.assert_array_equal(recording.load().signal, expected[:2])
        np.testing.assert_array_equal(recording.load().tacho, expected[2])


def test_wt_paths_are_the_published_ones():
    paths = {
        wt.relative_path(Key(condition, label, installation=installation))
        for condition in wt.DATASET.conditions
        for label in wt.DATASET.classes(condition, Variant())
        for installation in (1, 2)
    }
    assert paths == {row["path"] for row in published_files("wt")}


def peak_bytes(work):
    gc.disable()  # The bound must not rest on a lucky collection.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()


def test_wt_opens_each_file_once_and_holds_one_at_a_time(tmp_path, monkeypatch):
    length = 1_000_000
    write_wt(tmp_path, "A_to_A", length)
    opened, open_recording = [], readers.open_recording

    def spy(path, **options):
        opened.append(path)
        return open_recording(path, **options)

    monkeypatch.setattr(readers, "open_recording", spy)
    task = load_task("wt", "A_to_A", tmp_path)
    assert not opened
    peak = peak_bytes(lambda: draw_windows(task, FEW, 0))
    assert len(opened) == len(set(opened)) == 5
    one_file = peak_bytes(
        lambda: open_recording(opened[0], channels=(0, 1), tacho=2, pulses_per_rev=1).load()
    )
    assert peak < one_file + 0.2 * opened[0].stat().st_size


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "condition B.*W1_25.MAT is missing.*data_prep"),
        (lambda path: path.write_bytes(b""), "W1_25.MAT is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:90_000]), "W1_25.MAT.*(damaged|short)"),
        (
            lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\nsize 4\n"),
            "W1_25.MAT is a Git LFS pointer",
        ),
    ],
)
def test_a_bad_wt_file_is_named(tmp_path, damage, cause):
    write_wt(tmp_path, "A_to_B")
    damage(tmp_path / "wear/1/W1_25.MAT")
    with pytest.raises(InputError, match=cause):
        draw_windows(load_task("wt", "A_to_B", tmp_path), FEW, 0)


def test_a_missing_condition_is_named_and_never_simulated(tmp_path):
    write_wt(tmp_path, "A_to_A")
    with pytest.raises(InputError, match=r"condition C.*N1_30.MAT is missing, with 4 more"):
        load_task("wt", "A_to_C", tmp_path)


def test_file_names_may_be_in_any_letter_case(tmp_path):
    write_wt(tmp_path, "A_to_A")
    before = draw_windows(load_task("wt", "A_to_A", tmp_path), FEW, 0)
    (tmp_path / "wear/1/W1_20.MAT").rename(tmp_path / "wear/1/w1_20.mat")
    after = draw_windows(load_task("wt", "A_to_A", tmp_path), FEW, 0)
    assert after.fingerprint() == before.fingerprint()


def test_cwru_picks_each_files_own_variables_and_resamples_the_healthy_one(tmp_path):
    signals = noise(6, 8000)
    variables = {
        "99.mat": ["X098_DE_time", "X098_FE_time", "X099_DE_time", "X099_FE_time"],
        "107.mat": ["X173_DE_time", "X173_FE_time"],
    }
    rows = iter(signals)
    for file, names in variables.items():
        savemat(tmp_path / file, {name: next(rows)[:, None] for name in names})
    task = load_task("cwru", "2_to_2", tmp_path)
    assert (task.classes, len(task.notices)) == (("Normal", "IR007"), 8)
    assert {recording.sample_rate for recording in task.source} == {12_000}
    healthy = resample_poly(signals[2:4], 1, 4, axis=1)
    np.testing.assert_allclose(task.source[0].load().signal[:, 20:], healthy[:, 20:1400], atol=1e-4)
    np.testing.assert_allclose(task.test[1].load().signal, signals[4:, 5600:], atol=1e-6)
    with pytest.raises(InputError, match="condition 1"):
        load_task("cwru", "2_to_1", tmp_path)


def test_the_cwru_table_has_every_class_at_every_load():
    classes = cwru.DATASET.classes("0", Variant())
    assert len({cwru.relative_path(Key(load, label)) for load in "0123" for label in classes}) == 40


@pytest.mark.parametrize("copy", ["{}.zip", "{}.txt", "{0}/{0}.txt", "{0}.txt/{0}.txt"])
def test_phm2009_tests_on_the_second_acquisition_in_every_kind_of_copy(tmp_path, copy):
    tables = {}
    for case in range(1, 9):
        for acquisition in (1, 2):
            stem = f"spur {case}_50hz_Low_{acquisition}"
            table = tables[case, acquisition] = noise(900, 3, seed=[case, acquisition]).round(5)
            table[:, 2] = 5.0 * (np.arange(900) % 133 < 60)
            text = "".join(f"  {a:.7e}  {b:.7e}  {c:.7e}\r\n" for a, b, c in table)
            path = tmp_path / f"spur {case}" / copy.format(stem)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".zip":
                with zipfile.ZipFile(path, "w") as archive:
                    archive.writestr(f"{stem}.txt", text)
            else:
                path.write_bytes(text.encode())
    task = load_task("phm2009", "50_to_50", tmp_path, Variant(gear_set="spur", load="Low"))
    assert (len(task.classes), task.healthy, task.test[0].pulses_per_rev) == (8, "spur 1", 10)
    np.testing.assert_allclose(task.target[7].load().signal, tables[8, 1].T[:2], atol=1e-6)
    np.testing.assert_allclose(task.test[7].load().signal, tables[8, 2].T[:2], atol=1e-6)
    np.testing.assert_allclose(task.test[7].load().tacho, tables[8, 2].T[2])


def test_hit_sm_finds_the_second_rig_and_any_variable_name(tmp_path):
    folder = tmp_path / "SpectraQuest MFS dataset"
    folder.mkdir()
    for seed, label in enumerate(["Normal", "IR2", "IR5", "IR8", "OR2", "OR5", "OR8"]):
        savemat(folder / f"{label}_900.mat", {f"v{seed}": noise(1000, 1, seed=seed)})
    task = load_task("hit_sm", "900_to_900", tmp_path, Variant(rig="spectraquest"))
    np.testing.assert_allclose(task.test[6].load().signal, noise(1, 1000, seed=6)[:, 700:], 1e-6)
    with pytest.raises(InputError, match="Self-built dataset"):
        load_task("hit_sm", "900_to_900", tmp_path)


@pytest.mark.parametrize(
    ("dataset", "name", "channels", "rate"),
    [
        ("cwru", "3_to_0", 2, 12_000),
        ("cwru", "0_to_0", 2, 12_000),
        ("hit_sm", "600_to_1200", 1, 51_200),
        ("phm2009", "30_to_45", 2, 200_000 / 3),
    ],
)
def test_real_recordings_give_windows_of_every_class(real_data, dataset, name, channels, rate):
    task = load_task(dataset, name, real_data / dataset)
    split = draw_windows(task, Protocol(channels=channels), 0)
    assert split.source.shape == (80 * len(task.classes), channels, 1024)
    assert split.sample_rate == rate
    assert np.bincount(split.test_labels, minlength=len(task.classes)).min() >= 17
    assert split.test.std(axis=2).min() > 0
