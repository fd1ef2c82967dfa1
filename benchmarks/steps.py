"""Training steps and inference, each checked against its twin on shared weights."""

import functools
import math

import jax
import numpy as np
import torch
from flax.traverse_util import flatten_dict

from benchmarks.timing import DEVICE, Case, product_flops, require_equal, tensor, torch_variants
from benchmarks.twins import cnn_lstm, sdaa, ssmcl_da
from benchmarks.twins import signal as twin_signal
from benchmarks.twins.weights import Weights, in_torch_layout
from jaxgear import methods, signal
from jaxgear.methods.neural import Windows
from jaxgear.methods.neural.network import predict, standardised
from jaxgear.training import step
from jaxgear.training.batches import epoch_rows

CLASSES = 5
STEPS_PER_CALL = 7
"""One default epoch of SSMCL-DA, the shortest dispatch that a default run makes."""
PROGRESS = 0.3
RAMP = math.tanh(5 * PROGRESS)


def _stage(method, index):
    generator = np.random.default_rng(0)
    source, target = generator.standard_normal((2, 400, 1, method.window_length), np.float32)
    labels = np.arange(400, dtype=np.int32) % CLASSES
    stage = method.stages(Windows(source, labels, source, target, CLASSES))[index]
    state = step.initial_state(stage.objective, stage.data, 0)
    # Layers that start at zero would hide a mismatch behind them.
    params = jax.tree.map(
        lambda p: np.asarray(p) + 0.01 * generator.standard_normal(p.shape, np.float32),
        state.params,
    )
    return stage, jax.device_get(state._replace(params=params))


def _tensors(batch):
    return jax.tree.map(lambda x: tensor(x).long() if x.ndim == 1 else tensor(x), batch)


def _check(stage, state, twin_loss, same_draws):
    batch = jax.tree.map(lambda x: x[: stage.batch_size], stage.data)
    key = jax.random.key(0)
    gradients, (metrics, _) = jax.jit(step.gradients, static_argnums=0)(
        stage.objective, state.variables, batch, key, PROGRESS
    )
    weights = Weights.from_flax(state.variables, DEVICE)
    loss = twin_loss(weights, _tensors(batch), jax.tree.map(tensor, same_draws(key, batch)))
    loss.backward()
    require_equal(metrics["loss"], loss, "The loss")
    ours, theirs = flatten_dict(gradients, sep="/"), weights.parameters()
    require_equal(
        torch.cat([in_torch_layout(ours[path]).flatten() for path in theirs]),
        torch.cat([parameter.grad.flatten() for parameter in theirs.values()]),
        "The gradient",
        tolerance=1e-2,  # A ReLU or a maximum that falls the other way moves it this far.
    )


def _training(method, index, twin_loss, same_draws=lambda *_: (), twin_draws=lambda _: ()):
    """``same_draws`` gives the twin our random numbers for the check; when timed it has its own."""
    stage, state = _stage(method, index)
    _check(stage, state, twin_loss, same_draws)
    mesh = step.device_mesh(jax.devices()[:1])
    held, data = [step.replicate(state, mesh)], step.replicate(stage.data, mesh)
    rows = epoch_rows(stage.data, STEPS_PER_CALL, stage.batch_size, 0, 0)
    # A tiny rate keeps both sides from fitting the noise, and so from denormal gradients.
    schedule = step.Schedule(0, 1e-7, 1000)

    def ours():
        held[0], metrics = step.run_steps(stage.objective, mesh, held[0], data, rows, schedule)
        return metrics["loss"]

    resident, picks = _tensors(stage.data), tensor(rows.source[0]).long()

    def twin_step(loss):
        weights = Weights.from_flax(state.variables, DEVICE)
        adam = torch.optim.Adam(weights.parameters().values(), schedule.learning_rate, fused=True)

        def take_step():
            batch = type(resident)(*(None if x is None else x[picks] for x in resident))
            adam.zero_grad()
            loss(weights, batch, twin_draws(batch)).backward()
            adam.step()

        return take_step

    rivals = {name: twin_step(loss) for name, loss in torch_variants(twin_loss).items()}
    return Case(ours, rivals, product_flops(rivals["eager"]), our_repeats=STEPS_PER_CALL)


def pretraining(**settings):
    return _training(
        methods.create("ssmcl-da", **settings),
        0,
        lambda weights, batch, views: ssmcl_da.pretraining(weights, views),
        lambda key, batch: signal.dual_views(key, standardised(batch.source)),
        lambda batch: twin_signal.dual_views(twin_signal.standardised(batch.source)),
    )


def fine_tuning(**settings):
    method = methods.create("ssmcl-da", **settings)
    return _training(
        method,
        1,
        lambda weights, batch, subset: ssmcl_da.fine_tuning(weights, method, *batch, subset, RAMP),
        lambda key, batch: jax.random.bernoulli(key, 1 / CLASSES, batch.labels.shape),
        lambda batch: torch.rand(len(batch.labels), device=DEVICE) < 1 / CLASSES,
    )


def sdaa_step(**settings):
    method = methods.create("sdaa", **settings)
    return _training(method, 0, lambda w, batch, _: sdaa.objective(w, method, *batch, RAMP))


def recurrent_step(**settings):
    method = methods.create("cnn-lstm", **settings)
    return _training(method, 0, lambda w, batch, _: cnn_lstm.objective(w, *batch[:2]))


def inference(count):
    """From NumPy windows to NumPy logits, as ``diagnose`` does it."""
    method = methods.create("ssmcl-da")
    variables = {kind: tree["network"] for kind, tree in _stage(method, 1)[1].variables.items()}
    weights, on_device = Weights.from_flax(variables, DEVICE), jax.device_put(variables)
    windows = np.random.default_rng(1).standard_normal((count, 1, 1024), np.float32)
    network = method.network(CLASSES)

    def ours():
        return predict(network, on_device, windows, as_target=True).logits

    def twin(logits):
        @torch.no_grad()
        def classify():
            # Batches that fit the cache are faster for PyTorch on a CPU too.
            pieces = torch.from_numpy(windows).to(DEVICE).split(64 if DEVICE == "cpu" else count)
            return torch.cat([logits(piece).cpu() for piece in pieces]).numpy()

        return classify

    variants = torch_variants(lambda x: ssmcl_da.network(weights, x, 1.0, False)[2])
    rivals = {name: twin(logits) for name, logits in variants.items()}
    require_equal(ours(), rivals["eager"](), "The logits")
    return Case(ours, rivals, product_flops(rivals["eager"]))


CASES = {
    "ssmcl_pretraining_step": pretraining,
    "ssmcl_fine_tuning_step": fine_tuning,
    "ssmcl_fine_tuning_step_37+37x1536": functools.partial(
        fine_tuning, batch_size=37, window_length=1536
    ),
    "sdaa_step": sdaa_step,
    "recurrent_step_cnn_lstm": recurrent_step,
    "inference_1": functools.partial(inference, 1),
    "inference_1024": functools.partial(inference, 1024),
}
