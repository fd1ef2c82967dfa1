"""The twins' training steps, and an experiment as a script of its own that never imports JAX.

``python -m benchmarks.twins.training JOB VARIANT`` prints its accuracy and compilation time.
"""

import functools
import json
import sys
from types import SimpleNamespace

import torch

from benchmarks.twins import cnn_lstm, sdaa, signal, ssmcl_da
from benchmarks.twins.weights import Weights
from jaxgear.data import datasets, splits

_CURVE_WINDOWS = 256


def variants(function, device):
    """Eager and compiled, and on a GPU also with CUDA graphs."""
    forms = {"eager": function, "compiled": torch.compile(function, dynamic=False)}
    if device == "cuda":
        forms["cuda graphs"] = torch.compile(function, dynamic=False, mode="reduce-overhead")
    return forms


def objective(method_name, stage_name, method, classes):
    """A stage's random draws, from a batch, and its loss, from weights, batch, draws and ramp."""
    if stage_name == "pre-training":
        return (
            lambda batch: signal.dual_views(signal.standardised(batch[0])),
            lambda w, batch, views, ramp: ssmcl_da.pretraining(w, views),
        )
    if method_name == "ssmcl-da":
        return (
            lambda batch: torch.rand(len(batch[1]), device=batch[1].device) < 1 / classes,
            lambda w, batch, subset, ramp: ssmcl_da.fine_tuning(w, method, *batch, subset, ramp),
        )
    if method_name == "sdaa":
        return lambda batch: (), lambda w, batch, _, ramp: sdaa.objective(w, method, *batch, ramp)
    return lambda batch: (), lambda w, batch, *_: cnn_lstm.objective(w, *batch[:2])


def stepper(weights, draw, loss, learning_rate, precision):
    """A function that takes one Adam step on some rows of resident data."""
    adam = torch.optim.Adam(weights.parameters().values(), learning_rate, fused=True)

    def take_step(data, rows, ramp):
        batch = tuple(None if x is None else x[r] for x, r in zip(data, rows, strict=True))
        drawn = draw(batch)
        adam.zero_grad()
        with torch.autocast(ramp.device.type, torch.bfloat16, precision == "bfloat16"):
            value = loss(weights, batch, drawn, ramp)
        value.backward()
        adam.step()

    return take_step


def batched(logits, windows):
    """Logits on the host. Batches that fit the cache are faster for PyTorch on a CPU too."""
    with torch.no_grad():
        pieces = windows.split(64 if windows.is_cpu else len(windows))
        return torch.cat([logits(piece).cpu() for piece in pieces])


def target_logits(method_name, weights, windows):
    if method_name == "sdaa":
        return sdaa.network(weights, windows, False)[1]
    return ssmcl_da.network(weights, windows, 1.0, False)[2]


def _accuracy(job, tensors, rows=slice(None)):
    logits = functools.partial(target_logits, job["method_name"], Weights(tensors) / "network")
    predicted = batched(logits, job["test"][rows]).argmax(1)
    return (predicted == job["test_labels"][rows].cpu()).float().mean().item()


def stage_stepper(job, stage, variant):
    method = SimpleNamespace(**job["method"])
    draw, loss = objective(job["method_name"], stage["name"], method, job["classes"])
    loss = variants(loss, job["device"])[variant]
    return stepper(Weights(stage["tensors"]), draw, loss, method.learning_rate, method.precision)


def with_windows(job):
    """Draw the job's windows with jaxgear's NumPy code, as a PyTorch script would have to."""
    task = datasets.load_task(job["dataset"], job["task"], None)
    split = splits.draw_windows(task, splits.Protocol(**job["protocol"]), 0)
    names = "source", "source_labels", "source_unlabelled", "target", "test", "test_labels"
    source, labels, unlabelled, target, test, test_labels = (
        torch.tensor(getattr(split, name), device=job["device"]) for name in names
    )
    pooled, labelled = (
        (torch.cat([unlabelled, target]), None, None),
        (source, labels.long(), target),
    )
    stages = [
        {**s, "data": pooled if s["name"] == "pre-training" else labelled} for s in job["stages"]
    ]
    return {**job, "stages": stages, "test": test, "test_labels": test_labels}


def run_experiment(job, variant):
    """Train through the stages, with a learning curve and weight averaging, and test."""
    device = job["device"]
    watched = torch.linspace(0, len(job["test"]) - 1, _CURVE_WINDOWS).long().unique()
    reported = {}
    for stage in job["stages"]:
        tensors = stage["tensors"]
        with torch.no_grad():
            for path in tensors.keys() & reported.keys():
                tensors[path].copy_(reported[path])
        take_step = stage_stepper(job, stage, variant)
        epochs, steps = stage["rows"][0].shape[:2]
        ramps = torch.tanh(5 * torch.arange(epochs * steps, device=device) / (epochs * steps))
        reported = {path: tensor.detach().clone() for path, tensor in tensors.items()}
        for epoch in range(epochs):
            for step in range(steps):
                rows = [None if r is None else r[epoch, step] for r in stage["rows"]]
                take_step(stage["data"], rows, ramps[epoch * steps + step].clone())
            seen = max(epoch + 1 - epochs + stage["averaged_epochs"], 1)
            for path, tensor in tensors.items():
                reported[path].lerp_(tensor.detach(), 1 / seen)
            if stage["data"][1] is not None:
                _accuracy(job, reported, watched)
    return _accuracy(job, reported)


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    accuracy = run_experiment(with_windows(torch.load(sys.argv[1], weights_only=True)), sys.argv[2])
    compiling = torch._dynamo.utils.calculate_time_spent()["total_wall_time"]
    print(json.dumps({"accuracy": accuracy, "compilation_s": compiling}))
