"""The papers' experiments as whole processes, cold and warm, beside the twins' script."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import torch

from benchmarks.timing import DEVICE, product_flops, tensors, torch_variants
from benchmarks.twins import training
from benchmarks.twins.weights import Weights
from jaxgear.study import folder
from jaxgear.study.experiment import Experiment
from jaxgear.study.run import Run
from jaxgear.training import step
from jaxgear.training.batches import epoch_rows


def _job(paper, experiment):
    """The twin is handed its first weights and the order of its batches; jaxgear makes its own."""
    run = Run(paper, experiment)

    def described(stage):
        size = stage.epoch_steps, stage.batch_size
        epochs = [epoch_rows(stage.data, *size, 0, 1 + epoch) for epoch in range(stage.epochs)]
        variables = step.initial_state(stage.objective, stage.data, 0).variables
        return {
            "name": stage.name,
            "tensors": Weights.from_flax(variables, DEVICE).tensors,
            "rows": tensors(tuple(jax.tree.map(lambda *rows: np.stack(rows), *epochs))),
            "averaged_epochs": stage.averaged_epochs,
        }

    return {
        "method_name": paper,
        "method": dataclasses.asdict(run.plan.method),
        "classes": len(run.task.classes),
        "stages": list(map(described, run.stages().values())),
        "dataset": run.plan.dataset,
        "task": run.plan.task,
        "protocol": dataclasses.asdict(run.plan.protocol),
        "device": DEVICE,
    }


def _training_flops(job):
    total = 0
    for stage in job["stages"]:
        take_step = training.stage_stepper(job, stage, "eager")
        rows = [None if r is None else r[0, 0] for r in stage["rows"]]
        flops = product_flops(take_step, stage["data"], rows, tensors(np.float32(1)))
        total += flops * stage["rows"][0][..., 0].numel()
    return total


def _timed(words, caches):
    """A module's whole process: its seconds, with what it prints as JSON on its last line."""
    places = {
        name: str(caches / name)
        for name in ("JAX_COMPILATION_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
    }
    environment = os.environ | places | {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-m", *map(str, words)], env=environment, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(process.stderr)
    return {"seconds": seconds, **json.loads(process.stdout.splitlines()[-1])}


def whole_command(paper, epochs=None):
    """Yield a label, each side's outcome, and the training's operations and precision."""
    job = _job(paper, Experiment(epochs=epochs, compare=False))
    precision = job["method"]["precision"]
    options = ["--no-compare", "--figures", "none", *(["--epochs", epochs] if epochs else [])]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        torch.save(job, scratch / "job")
        flops = _training_flops(training.with_windows(job))
        outcomes = {}
        for warmth in ("cold", "warm"):
            command = ["benchmarks.clocked", f"experiments.{paper.replace('-', '_')}", *options]
            ours = _timed([*command, "--out", scratch / warmth], scratch / "jaxgear")
            results = folder.read_json(scratch / warmth / folder.RESULTS)
            outcomes["jaxgear"] = {**ours, "accuracy": results["accuracy"]}
            for variant in torch_variants(abs):
                if variant != "eager" or variant not in outcomes:
                    twin = [training.__name__, scratch / "job", variant]
                    outcomes[variant] = _timed(twin, scratch / variant)
            yield warmth, outcomes, flops, precision
