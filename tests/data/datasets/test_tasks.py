import subprocess
import sys

import numpy as np
import pytest
import tyro

from jaxgear.data.datasets import DATASETS, Variant, dataset_of, load_task
from jaxgear.errors import InputError


def simulated(task, **options):
    return load_task(dataset_of(task), task, None, Variant(simulated_seconds=1.0, **options))


def samples(recordings):
    return np.stack([recording.load().signal for recording in recordings])


def test_every_listed_task_names_its_own_data_set():
    for name, dataset in DATASETS.items():
        assert dataset.default_task in dataset.tasks
        assert [other.name for other in DATASETS.values() if other.has_task(dataset.tasks[0])] == [
            name
        ]
        assert set(map(dataset_of, dataset.tasks)) == {name}
    assert (len(DATASETS["wt"].tasks), len(DATASETS["plx120"].tasks)) == (9, 18)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: dataset_of("V1_to_B1"), "No data set has.*A_to_B"),
        (lambda: load_task("mfpt", "A_to_B"), "Unknown data set.*cwru"),
        (lambda: load_task("cwru", "3_to_9"), "0, 1, 2, 3"),
        (lambda: load_task("cwru", "3_to_0"), "--data.*data_prep"),
        (lambda: load_task("wt", "A_to_B", "no/such/folder"), "not a folder"),
        (lambda: load_task("plx120", "V1_to_V2", "."), "not public"),
        (lambda: simulated("A_to_B", load="Low"), "load does not apply"),
        (lambda: simulated("V1_to_V2", train_fraction=0.5), "train_fraction does not apply"),
        (lambda: load_task("wt", "A_to_B", ".", Variant(simulated_seconds=1)), "measured"),
        (lambda: Variant(train_fraction=1), "between 0 and 1"),
        (lambda: Variant(target_installation=3), r"\(1, 2\)"),
        (lambda: Variant(noise_snr_db=float("nan")), "finite"),
    ],
)
def test_a_bad_request_says_what_to_do(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_simulated_task_says_so_everywhere():
    task = simulated("Bin_to_B1")
    assert task.simulated and "simulated" in task.notices[0]
    assert all("simulated" in part.name for part in task.source + task.target + task.test)
    assert (task.classes, task.healthy) == (("NC", "IRF", "ORF", "REF"), "NC")
    assert not np.array_equal(samples(task.target), samples(task.test))


def test_a_same_condition_task_splits_one_recording():
    task, halves = simulated("A_to_A"), simulated("A_to_A", train_fraction=0.5)
    np.testing.assert_array_equal(samples(task.source), samples(task.target))
    assert (samples(task.source).shape, samples(task.test).shape) == ((5, 2, 33600), (5, 2, 14400))
    whole = [np.concatenate([samples(t.source), samples(t.test)], axis=2) for t in (task, halves)]
    np.testing.assert_array_equal(*whole)


def test_noise_reaches_only_the_target_at_the_ratio_asked_and_repeats():
    clean, noisy = simulated("A_to_A"), simulated("A_to_A", noise_snr_db=-4)
    for part in ("target", "test"):
        signal = samples(getattr(clean, part))
        added = samples(getattr(noisy, part)) - signal
        np.testing.assert_allclose(10 * np.log10(signal.var(2) / added.var(2)), -4, atol=0.2)
        assert abs(np.corrcoef(added[0, 0], added[1, 0])[0, 1]) < 0.05
    np.testing.assert_array_equal(samples(noisy.source), samples(clean.source))
    np.testing.assert_array_equal(samples(noisy.test), samples(noisy.test))
    reseeded = simulated("A_to_A", noise_snr_db=-4, noise_seed=1)
    assert not np.array_equal(samples(noisy.test), samples(reseeded.test))


def test_the_target_installation_changes_only_the_target():
    same, moved = simulated("A_to_A"), simulated("A_to_A", target_installation=2)
    np.testing.assert_array_equal(samples(same.source[:1]), samples(moved.source[:1]))
    assert not np.array_equal(samples(same.test[:1]), samples(moved.test[:1]))


def test_a_variant_becomes_flags():
    flags = ["--gear-set", "spur", "--target-installation", "2", "--noise-snr-db", "-2"]
    expected = Variant(gear_set="spur", target_installation=2, noise_snr_db=-2)
    assert tyro.cli(Variant, args=flags) == expected


def test_the_registry_and_options_import_nothing_heavy():
    code = "import sys, jaxgear.data.splits; print({'jax', 'scipy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
