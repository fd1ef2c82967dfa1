"""Training steps and inference, each checked against its twin on shared weights."""

import functools
import math

import jax
import numpy as np
import torch
from flax.traverse_util import flatten_dict

from benchmarks.timing import DEVICE, Case, product_flops, require_equal, tensors, torch_variants
from benchmarks.twins import training
from benchmarks.twins.weights import Weights, in_torch_layout
from jaxgear import methods, signal
from jaxgear.methods.neural import Windows
from jaxgear.methods.neural.network import predict, standardised
from jaxgear.training import step
from jaxgear.training.batches import epoch_rows

CLASSES = 5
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


def _check(stage, state, twin_loss):
    """The twin gets our random draws here; when timed it makes its own."""
    batch = jax.tree.map(lambda x: x[: stage.batch_size], stage.data)
    key = jax.random.key(0)
    gradients, (metrics, _) = jax.jit(step.gradients, static_argnums=0)(
        stage.objective, state.variables, batch, key, PROGRESS
    )
    if batch.labels is None:
        drawn = signal.dual_views(key, standardised(batch.source))
    else:
        drawn = jax.random.bernoulli(key, 1 / CLASSES, batch.labels.shape)
    weights = Weights.from_flax(state.variables, DEVICE)
    loss = twin_loss(weights, tensors(batch), tensors(drawn), RAMP)
    loss.backward()
    require_equal(metrics["loss"], loss, "The loss")
    ours, theirs = flatten_dict(gradients, sep="/"), weights.parameters()
    require_equal(
        torch.cat([in_torch_layout(ours[path]).flatten() for path in theirs]),
        torch.cat([parameter.grad.flatten() for parameter in theirs.values()]),
        "The gradient",
        tolerance=1e-2,  # A ReLU or a maximum that falls the other way moves it this far.
    )


def training_step(name, index, epoch_steps, precision="float32", **settings):
    """A step of a method's stage. Ours go ``epoch_steps`` to a dispatch, as in its default task."""
    method = methods.create(name, **settings)
    stage, state = _stage(method, index)
    draw, twin_loss = training.objective(name, stage.name, method, CLASSES)
    _check(stage, state, twin_loss)
    mesh = step.device_mesh(jax.devices()[:1])
    held, data = [step.replicate(state, mesh)], step.replicate(stage.data, mesh)
    rows = epoch_rows(stage.data, epoch_steps, stage.batch_size, 0, 0)
    # A tiny rate keeps both sides from fitting the noise, and so from denormal gradients.
    schedule = step.Schedule(0, 1e-7, 1000)

    def ours():
        with jax.default_matmul_precision(precision):
            held[0], metrics = step.run_steps(stage.objective, mesh, held[0], data, rows, schedule)
        return metrics["loss"]

    arguments = tensors((stage.data, jax.tree.map(lambda r: r[0], rows), np.float32(RAMP)))

    def twin_step(loss):
        weights = Weights.from_flax(state.variables, DEVICE)
        take_step = training.stepper(weights, draw, loss, schedule.learning_rate, precision)
        return functools.partial(take_step, *arguments)

    rivals = {variant: twin_step(loss) for variant, loss in torch_variants(twin_loss).items()}
    flops = product_flops(rivals["eager"])
    return Case(ours, rivals, flops, our_repeats=epoch_steps, precision=precision)


def inference(name, count):
    """From NumPy windows to NumPy logits, as ``diagnose`` does it."""
    method = methods.create(name)
    variables = {kind: tree["network"] for kind, tree in _stage(method, -1)[1].variables.items()}
    weights, on_device = Weights.from_flax(variables, DEVICE), jax.device_put(variables)
    windows = np.random.default_rng(1).standard_normal((count, 1, method.window_length), np.float32)
    network = method.network(CLASSES)

    def ours():
        return predict(network, on_device, windows, as_target=True).logits

    def twin(logits):
        return lambda: training.batched(logits, torch.from_numpy(windows).to(DEVICE)).numpy()

    variants = torch_variants(lambda x: training.target_logits(name, weights, x))
    rivals = {variant: twin(logits) for variant, logits in variants.items()}
    require_equal(ours(), rivals["eager"](), "The logits")
    return Case(ours, rivals, product_flops(rivals["eager"]))


_fine_tuning = functools.partial(training_step, "ssmcl-da", 1, 7)
_recurrent = functools.partial(training_step, "cnn-lstm", 0, 7)
CASES = {
    "ssmcl_pretraining_step": functools.partial(training_step, "ssmcl-da", 0, 47),
    "ssmcl_fine_tuning_step": _fine_tuning,
    "ssmcl_fine_tuning_step_37+37x1536": functools.partial(
        _fine_tuning, batch_size=37, window_length=1536
    ),
    "ssmcl_fine_tuning_step_bfloat16": functools.partial(_fine_tuning, "bfloat16"),
    "sdaa_step": functools.partial(training_step, "sdaa", 0, 20),
    "recurrent_step_cnn_lstm": _recurrent,
    "recurrent_step_cnn_lstm_bfloat16": functools.partial(_recurrent, "bfloat16"),
    "inference_1": functools.partial(inference, "ssmcl-da", 1),
    "inference_1024": functools.partial(inference, "ssmcl-da", 1024),
    "inference_sdaa_1": functools.partial(inference, "sdaa", 1),
    "inference_sdaa_1024": functools.partial(inference, "sdaa", 1024),
}
