"""Streaming from disk beside resident data, and the bytes that devices exchange per step.

``python -m benchmarks.scaling streaming`` or ``python -m benchmarks.scaling traffic``.
"""

import math
import multiprocessing
import re
import resource
import statistics
import time
from unittest import mock

import jax
import numpy as np
import tyro

from jaxgear import methods
from jaxgear.data import splits
from jaxgear.methods.neural import Windows
from jaxgear.study.experiment import Experiment
from jaxgear.study.run import Run
from jaxgear.training import loop, step
from jaxgear.training.batches import epoch_rows


def _train(unlabelled, on_disk):
    splits.MOST_BYTES_IN_MEMORY = 0 if on_disk else math.inf
    stage = Run("ssmcl-da", Experiment(unlabelled=unlabelled, epochs=16)).stages()["adapted"]
    ticks = []
    loop.train(stage, 0, loop.Hooks(lambda *_: ticks.append(time.perf_counter())))
    rate = stage.epoch_steps / statistics.median(np.diff(ticks)[2:])
    size = math.prod(stage.data.target.shape) * 8 / 1e6
    return size, rate, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def streaming():
    """SSMCL-DA fine-tuning on simulated windows, each row in a process of its own."""
    print("| Unlabelled windows | Held | Steps/s | Peak memory |\n|---|---|---|---|")
    for unlabelled, on_disk in ((3000, False), (3000, True), (100_000, True)):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            size, rate, memory = pool.apply(_train, (unlabelled, on_disk))
        held = "on disk" if on_disk else "resident"
        print(f"| {size:.0f} MB | {held} | {rate:.1f} | {memory:.0f} MB |", flush=True)


def traffic(devices: int = 4):
    """The collectives in a step compiled for virtual CPU devices, with the layers' GPU forms."""
    jax.config.update("jax_num_cpu_devices", devices)
    mesh = step.device_mesh(jax.devices("cpu"))
    print("| Step | Collectives | Their results, per device |\n|---|---|---|")
    for name in ("ssmcl-da", "sdaa"):
        method = methods.create(name)
        x = np.zeros((64, 1, method.window_length), np.float32)
        stage = method.stages(Windows(x, np.zeros(64, np.int32), x, x, 5))[-1]
        state = step.initial_state(stage.objective, stage.data, 0)
        jax.clear_caches()
        rows = epoch_rows(stage.data, 1, stage.batch_size, 0, 0)
        arguments = step.replicate((state, stage.data, rows, step.Schedule(0, 1e-4, 1)), mesh)
        with mock.patch("jax.default_backend", return_value="gpu"):
            text = step.run_steps.lower(stage.objective, mesh, *arguments).compile().as_text()
        results = re.findall(r"= (.*?) (?:all-[a-z-]+|collective-permute|reduce-scatter)\(", text)
        shapes = re.findall(r"32\[([\d,]*)\]", " ".join(results))
        size = sum(4 * math.prod(int(n) for n in shape.split(",") if n) for shape in shapes)
        print(f"| {name} | {len(results)} | {size / 1e6:.1f} MB |", flush=True)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"streaming": streaming, "traffic": traffic})
