import shutil
from pathlib import Path

import pytest

import jaxgear

pytest_plugins = ["tests.rig"]


def test_fit_saves_a_run_and_says_what_it_did(manifest, command):
    words = ("--source", "slow", "--target", "fast", "--set", "window-length=512", "--seed", 3)
    status, out, err = command("fit", manifest, *words, "--out", "runs/first")
    assert (status, err) == (0, "")
    assert "Ignored the labels of 3" in out and "Compared band powers." in out
    assert "Fault found in 2 of 3 recordings" in out
    model = jaxgear.load("runs/first")
    assert (model.settings, model.seed) == ({"window_length": 512}, 3)


def test_a_folder_tree_needs_no_manifest(manifest, command, requests):
    for file in Path("data").glob("*.npy"):
        folder = Path("tree", *file.stem.split("_"))
        folder.mkdir(parents=True)
        shutil.copy(file, folder)
    reading = ("--sample-rate", "8192/2", "--rpm", "slow=600", "--rpm", "fast=900")
    sources = ("--source", "slow", "--source", "fast")
    assert command("fit", "tree", *sources, *reading, "--out", "run")[0] == 0
    read = {(r.condition, r.rpm, r.sample_rate) for r in requests[0].source}
    assert read == {("slow", 600, 4096), ("fast", 900, 4096)}


@pytest.mark.parametrize(
    "words",
    [
        "--out data",
        "--out data/all.csv/run",
        "--out run --report data/all.csv",
        "--out run --geometry absent.toml",
    ],
)
def test_unusable_outputs_are_refused_before_training(manifest, command, requests, words):
    status, out, err = command("fit", manifest, "--source", "slow", *words.split())
    assert (status, out, err.count("\n"), requests) == (1, "", 1, [])
