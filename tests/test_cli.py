import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["tests.rig"]

WITH_RIG = """
from jaxgear.cli import main
from tests.rig import registered
with registered():
    raise SystemExit(main())
"""


def python(*words, **streams):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    streams = streams or {"stdout": subprocess.PIPE}
    return subprocess.run(
        [sys.executable, *words], stderr=subprocess.PIPE, text=True, env=environment, **streams
    )


def imported(*words):
    lines = python("-X", "importtime", *words).stderr.splitlines()
    return {line.split("|")[-1].strip().split(".")[0] for line in lines}


def test_help_imports_nothing_heavy():
    modules = imported("-m", "jaxgear", "--help")
    assert "argparse" in modules and not modules & {"numpy", "jax", "rich", "matplotlib"}


def test_the_losses_and_the_api_import_no_networks_or_plotting():
    modules = imported("-c", "import jaxgear.losses, jaxgear.api")
    assert "jax" in modules and not modules & {"flax", "orbax", "matplotlib", "sklearn"}


@pytest.mark.parametrize("name", ["inspect", "fit", "diagnose", "evaluate", "export"])
def test_each_command_has_help(command, name):
    status, out, _ = command(name, "--help")
    assert status == 0 and out.startswith(f"usage: jaxgear {name}")


@pytest.mark.parametrize(
    "words",
    [
        "mend",
        "diagnose run",
        "diagnose run a.npy --manifest m.csv",
        "diagnose run a.npy --sample-rate nan",
        "diagnose run a.npy --rpm 600 --rpm fast=900",
        "fit m.csv --out run --set epochs",
        "fit m.csv --out run --report run",
        "inspect a.npy --plot a.npy",
    ],
)
def test_wrong_usage_gets_one_line(command, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = command(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("layout", [[], ["--json"]])
def test_a_closed_pipe_gets_one_line(model, layout):
    reader, writer = os.pipe()
    os.close(reader)
    result = python(
        "-c", WITH_RIG, "diagnose", "run", "--manifest", "data/all.csv", *layout, stdout=writer
    )
    os.close(writer)
    assert result.returncode == 1
    assert result.stderr == "jaxgear: The output was closed before everything was written.\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_the_output_gets_one_line(manifest):
    with Path("/dev/full").open("w") as full:
        result = python("-m", "jaxgear", "inspect", "data/fast_worn.npy", stdout=full)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "No space left" in result.stderr
