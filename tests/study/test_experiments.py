import contextlib
import csv
import dataclasses
import json
import os
import signal
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

from jaxgear.data import splits
from jaxgear.data.datasets import Variant
from jaxgear.data.disk_windows import DiskWindows
from jaxgear.errors import InputError
from jaxgear.study import folder, grid, run, tables
from jaxgear.study.experiment import Experiment, resolve
from jaxgear.study.studies import STUDIES, Study

SMALL = ("encoder=cnn", "window_length=128", "batch_size=8", "epochs=3")
TINY = Experiment(
    labels=8,
    unlabelled=8,
    test_windows=8,
    set=SMALL,
    figures="none",
    variant=Variant(simulated_seconds=0.5),
)


def command(out, module="ssmcl_da", *extra):
    options = [
        "--labels",
        "8",
        "--unlabelled",
        "8",
        "--test-windows",
        "8",
        "--simulated-seconds",
        "0.5",
    ]
    return [
        sys.executable,
        "-m",
        f"experiments.{module}",
        *options,
        "--out",
        str(out),
        *extra,
        "--set",
        *SMALL,
    ]


def execute(experiment, out, **changes):
    experiment = dataclasses.replace(experiment, out=out, **changes)
    return run.Run("ssmcl-da", experiment).execute(devices=jax.devices()[:1])


def test_a_killed_command_resumes_to_the_same_result(tmp_path):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    finished = subprocess.run(command(whole), capture_output=True, text=True, check=True)
    assert "SIMULATED" in finished.stdout
    assert "without adaptation" in finished.stdout
    assert "remaining" in finished.stderr
    results = json.loads((whole / "results.json").read_text())
    assert (results["dataset"], results["task"], results["simulated"]) == ("wt", "A_to_B", True)
    assert results["accuracy"] == np.trace(results["confusion_matrix"]) / 40
    figures = {"confusion_matrix", "learning_curves", "tsne", "distributions", "spectrograms"}
    assert {path.stem for path in whole.glob("*.png")} == figures
    rows = list(csv.DictReader((whole / "metrics.csv").read_text().splitlines()))
    assert [row["stage"] for row in rows] == ["pre-training"] * 2 + ["adapted"] * 3 + [
        "unadapted"
    ] * 3
    assert {row["data"] for row in rows} == {"simulated"}

    again = command(killed, "ssmcl_da", "--figures", "none")
    with subprocess.Popen(again, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        # The first entry is a checkpoint still being written.
        while process.poll() is None and not list(killed.glob("checkpoints/*/adapted/*")):
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert not (killed / "results.json").exists()
    subprocess.run(again, capture_output=True, check=True)
    for name in ("results.json", "metrics.csv", "settings.json"):
        assert (killed / name).read_text() == (whole / name).read_text()


def start_two_hosts(out):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    job = {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    job |= {"JAX_NUM_PROCESSES": "2", "JAX_PLATFORMS": "cpu"}
    options = command(out, "ssmcl_da", "--figures", "none", "--method", "dann", "--no-compare")
    return [
        subprocess.Popen(options, env={**os.environ, **job, "JAX_PROCESS_ID": str(rank)})
        for rank in range(2)
    ]


def test_two_hosts_resume_after_one_is_killed_and_agree_with_one_host(tmp_path):
    def finish(hosts):
        try:
            return [host.wait(120) for host in hosts]
        finally:
            for host in hosts:
                host.kill()

    def losses(out):
        rows = csv.DictReader((out / "metrics.csv").read_text().splitlines())
        return [float(row["loss"]) for row in rows]

    leader, other = hosts = start_two_hosts(tmp_path / "two")
    while leader.poll() is None and not list(tmp_path.glob("two/checkpoints/*/adapted/1")):
        time.sleep(0.002)
    other.kill()
    # A scheduler ends the rest of a job that has lost a process.
    with contextlib.suppress(subprocess.TimeoutExpired):
        leader.wait(1)
    leader.kill()
    assert 0 not in finish(hosts)
    assert not (tmp_path / "two" / "results.json").exists()

    assert finish(start_two_hosts(tmp_path / "two")) == [0, 0]
    execute(TINY, tmp_path / "one", method="dann", compare=False)
    np.testing.assert_allclose(losses(tmp_path / "two"), losses(tmp_path / "one"), rtol=1e-3)


def test_seeds_at_once_give_the_results_of_seeds_in_turn(tmp_path):
    together, in_turn = (
        execute(TINY, tmp_path / str(count), method="cnn", seeds=2, seeds_at_once=count)
        for count in (2, 1)
    )
    assert together["accuracy_per_seed"] == pytest.approx(in_turn["accuracy_per_seed"], abs=0.03)
    assert (tmp_path / "2" / "checkpoints" / "seeds-0-to-1").is_dir()


def test_source_only_is_the_unadapted_comparison_and_other_runs_are_kept(tmp_path):
    both = execute(TINY, tmp_path / "both")
    alone = execute(TINY, tmp_path / "alone", method="source-only")
    assert alone["accuracy"] == both["unadapted_accuracy"]
    with pytest.raises(InputError, match=r"different run \(labels 8, not 9\)"):
        execute(TINY, tmp_path / "both", labels=9)
    with pytest.raises(InputError, match="holds other files"):
        execute(TINY, tmp_path)
    assert execute(TINY, tmp_path / "both") == both


def test_windows_on_disk_give_the_run_that_windows_in_memory_give(tmp_path, monkeypatch):
    resident = execute(TINY, tmp_path / "resident", compare=False)
    monkeypatch.setattr(splits, "MOST_BYTES_IN_MEMORY", 0)
    assert isinstance(run.Run("ssmcl-da", TINY).stages()["adapted"].data.target, DiskWindows)
    assert execute(TINY, tmp_path / "streamed", compare=False) == resident
    settings = [
        (tmp_path / name / "settings.json").read_text() for name in ("resident", "streamed")
    ]
    assert settings[0] == settings[1]


def test_target_labels_do_not_change_what_is_learnt(tmp_path, monkeypatch):
    def losses(out):
        execute(TINY, out, compare=False)
        return [
            row["loss"] for row in csv.DictReader((out / "metrics.csv").read_text().splitlines())
        ]

    def scrambled(*arguments, draw=run.draw_windows):
        split = draw(*arguments)
        wrong = {name: getattr(split, name)[::-1] for name in ("target_labels", "test_labels")}
        return dataclasses.replace(split, **wrong)

    honest = losses(tmp_path / "honest")
    monkeypatch.setattr(run, "draw_windows", scrambled)
    assert losses(tmp_path / "scrambled") == honest


@pytest.mark.parametrize("named", [True, False])
def test_a_run_keeps_the_precision_that_it_began_with(tmp_path, monkeypatch, named):
    experiment = dataclasses.replace(TINY, compare=False, out=tmp_path / "out" if named else None)
    in_float32 = dataclasses.replace(experiment, set=(*SMALL, "precision=float32"))
    monkeypatch.setattr(run, "fastest_precision", lambda _: "bfloat16")
    assert run.Run("ssmcl-da", experiment, tmp_path).plan.method.precision == "bfloat16"

    first = run.Run("ssmcl-da", in_float32, tmp_path)
    results = first.execute(devices=jax.devices()[:1])
    (first.folder / folder.RESULTS).unlink()
    again = run.Run("ssmcl-da", experiment, tmp_path)
    assert (again.folder, again.plan.method.precision) == (first.folder, "float32")
    assert again.execute(devices=jax.devices()[:1]) == results


def test_a_folder_serves_one_process_and_refuses_a_newer_format(tmp_path):
    with folder.claimed(tmp_path, {}), pytest.raises(InputError, match="Another process"):
        folder.claimed(tmp_path, {}).__enter__()
    (tmp_path / "settings.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="newer jaxgear"):
        folder.claimed(tmp_path, {}).__enter__()


def test_missing_data_is_one_line_and_never_a_simulation(tmp_path):
    failed = subprocess.run(
        command(tmp_path / "out", "sdaa", "--task", "3_to_0"), capture_output=True, text=True
    )
    assert failed.returncode == 1
    assert failed.stderr.startswith("error: ")
    assert len(failed.stderr.splitlines()) == 1


def test_each_paper_sets_the_protocol_and_the_baselines_backbone():
    ssmcl, dan = resolve("ssmcl-da", Experiment()), resolve("sdaa", Experiment(method="dan"))
    assert (ssmcl.task, ssmcl.protocol.labels, ssmcl.protocol.window_length) == ("A_to_B", 80, 1024)
    assert (ssmcl.method.pretrain_epochs, ssmcl.method.epochs) == (2, 50)
    assert (dan.dataset, dan.method.encoder, dan.method.batch_size) == ("plx120", "resnet18", 32)
    assert (dan.protocol.window_length, dan.protocol.sample_rate) == (4096, 8192)
    own = resolve("ssmcl-da", Experiment(method="jaxgear.methods.supervised:CnnLstm"))
    assert own.method.encoder == "cnn-lstm"


@pytest.mark.parametrize("name", STUDIES)
def test_every_column_of_every_study_resolves(name):
    study = STUDIES[name]
    for column in study.methods:
        changes = grid.ABLATION.get(column)
        method = study.paper if changes else column
        plan = resolve(study.paper, Experiment(study.tasks[-1], method=method, set=changes or ()))
        assert plan.task == study.tasks[-1]


def test_a_grid_skips_finished_cells_and_grows(tmp_path):
    def finish(seeds):
        study = Study("ssmcl-da", ("A_to_B",), ("cnn",), (8,), seeds=seeds)
        job, ran = grid.Grid(study, TINY, tmp_path), []
        job.execute(job.cells(), lambda cell, results: ran.append(results))
        return job, ran

    _, first = finish(1)
    job, second = finish(3)
    assert [results["seeds"] for results in first + second] == [[0], [1], [2]]
    assert grid.estimate_seconds(job.cells()) == 0
    (row,) = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    accuracies = [100 * results["accuracy"] for results in first + second]
    assert float(row["mean"]) == pytest.approx(np.mean(accuracies), abs=0.01)
    assert float(row["std"]) == pytest.approx(np.std(accuracies, ddof=1), abs=0.01)
    assert not list(tmp_path.glob("cells/*/checkpoints"))


def test_a_published_figure_stands_only_beside_the_experiment_it_belongs_to(tmp_path):
    variants = {"": {}, "noisy": {"noise_snr_db": 0.0}}
    study = Study("ssmcl-da", ("B_to_C",), ("ssmcl-da",), variants=variants, seeds=1)
    job = grid.Grid(study, Experiment(), tmp_path)
    assert [score.published for score in job.write_tables(job.cells())] == [99.18, None]


def test_tables_mark_simulation_other_data_and_missing_cells():
    scores = [
        tables.Score("B_to_C", "ssmcl-da", [0.5, 0.7], True, 99.18, False),
        tables.Score("B_to_C", "cnn", [], True, None, False),
    ]
    assert "| B_to_C (simulated) | 60.00 ± 14.14 [99.18†] | not run |" in tables.markdown(scores)
    assert r"B\_to\_C (simulated) & 60.00 $\pm$ 14.14 [99.18$^\dagger$] &" in tables.latex(scores)


def test_real_bearings_transfer_across_load(tmp_path, real_data):
    settings = ("encoder=cnn", "learning_rate=1e-3", "pretrain_epochs=0")
    experiment = Experiment("3_to_0", data=real_data / "cwru", labels=40, epochs=15, set=settings)
    results = execute(experiment, tmp_path, compare=False, figures="none")
    assert not results["simulated"]
    assert results["accuracy"] > 0.85
