"""The public losses and signal tools, each checked against its twin."""

import functools
import math

import jax
import numpy as np
import scipy.interpolate
import scipy.signal
import torch

from benchmarks.timing import Case, require_equal, tensor, torch_variants
from benchmarks.twins import losses as twin_losses
from benchmarks.twins import signal as twin_signal
from jaxgear import losses, signal


def kernel_loss(name, n, m, width, classes, *, broadcast=False):
    """The value, and its gradient in both domains' features."""
    generator = np.random.default_rng(0)
    source = generator.standard_normal((n, width), np.float32)
    target = generator.standard_normal((m, width), np.float32) + 0.3
    labels = generator.integers(classes, size=n, dtype=np.int32)
    probs = generator.dirichlet(np.full(classes, 0.3), m).astype(np.float32)
    extra = {"mmd": (), "lmmd": (labels, probs), "cmmd": (labels, probs.argmax(1))}[name]
    static = (classes,) if name == "cmmd" else ()

    arguments = jax.device_put((source, target, *extra))
    compiled = jax.jit(jax.value_and_grad(lambda *a: getattr(losses, name)(*a, *static), (0, 1)))
    features = tensor(source).requires_grad_(), tensor(target).requires_grad_()
    rest = (*map(tensor, extra), *static)

    def twin(loss):
        def value_and_gradient():
            value = loss(*features, *rest)
            return value, torch.autograd.grad(value, features)

        return value_and_gradient

    loss = getattr(twin_losses, name)
    rivals = {variant: twin(function) for variant, function in torch_variants(loss).items()}
    results = map(jax.tree.leaves, (compiled(*arguments), rivals["eager"]()))
    for ours, theirs in zip(*results, strict=True):
        require_equal(ours, theirs, name)
    usual = twin(functools.partial(loss, distances=twin_losses.broadcast_distances))
    return Case(
        lambda: compiled(*arguments)[0],
        rivals,
        # Distances, their gradient, and the class weights.
        flops=2 * (n + m) ** 2 * (2 * width + (1 if name == "mmd" else classes)),
        context={"broadcast": usual} if broadcast else {},
        scratch_mb=compiled.lower(*arguments).compile().memory_analysis().temp_size_in_bytes / 1e6,
    )


def _signals(*shape):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    return x, jax.device_put(x), tensor(x)


def _called_with(function, *arguments):
    return {name: functools.partial(f, *arguments) for name, f in torch_variants(function).items()}


def stft(batch, length, window_length, hop):
    x, ours, theirs = _signals(batch, length)
    expected = twin_signal.stft(theirs, window_length, hop)
    require_equal(signal.stft(ours, window_length, hop), expected, "The STFT")
    options = {"nperseg": window_length, "noverlap": window_length - hop, "boundary": None}
    return Case(
        lambda: signal.stft(ours, window_length, hop),
        _called_with(twin_signal.stft, theirs, window_length, hop),
        bytes_moved=x.nbytes + expected.nbytes,
        context={"scipy": lambda: scipy.signal.stft(x, **options)},
    )


def augment(batch, length):
    x, ours, theirs = _signals(batch, length)
    key = jax.random.key(0)
    rivals = _called_with(twin_signal.dual_views, theirs)
    return Case(lambda: signal.dual_views(key, ours)[1], rivals, bytes_moved=3 * x.nbytes)


def order_tracking(channels, length, samples_per_rev, revolutions):
    """Angular resampling under a speed that rises by half."""
    x, ours, theirs = _signals(channels, length)
    time = np.linspace(0, 1, length)
    angle = ((revolutions + 1) * (0.8 * time + 0.2 * time**2)).astype(np.float32)
    resampler = twin_signal.angular_resampler(length, samples_per_rev, revolutions, theirs.device)
    tracked = functools.partial(
        signal.angular_resample, ours, jax.device_put(angle), samples_per_rev, revolutions
    )
    require_equal(tracked(), resampler(theirs, tensor(angle)), "Angular resampling", 2e-2)

    def with_scipy():
        factor = math.ceil(3 * length / (samples_per_rev * revolutions))
        steps = np.arange(samples_per_rev * revolutions * factor) / (samples_per_rev * factor)
        fine = scipy.interpolate.make_interp_spline(angle, x, axis=1)(steps)
        return scipy.signal.resample_poly(fine, 1, factor, axis=1)

    return Case(
        tracked,
        _called_with(resampler, theirs, tensor(angle)),
        bytes_moved=x.nbytes + angle.nbytes + tracked().nbytes,
        context={"scipy, cubic": with_scipy},
    )


_LOSS_SIZES = {
    "mmd": [(32, 32, 256, 5), (256, 256, 256, 5), (4096, 4096, 256, 5)],
    "lmmd": [(32, 32, 256, 5), (301, 173, 190, 13), (1024, 1024, 256, 31), (4096, 4096, 256, 100)],
    "cmmd": [(32, 32, 512, 5), (4096, 4096, 256, 100)],
}
CASES = {
    "lmmd_64+64x256_5_classes": functools.partial(
        kernel_loss, "lmmd", 64, 64, 256, 5, broadcast=True
    ),
    **{
        f"{name}_{n}+{m}x{width}" + f"_{classes}_classes" * (name != "mmd"): functools.partial(
            kernel_loss, name, n, m, width, classes
        )
        for name, sizes in _LOSS_SIZES.items()
        for n, m, width, classes in sizes
    },
    "stft_64x4096": functools.partial(stft, 64, 4096, 256, 64),
    "stft_7x100003_window_300": functools.partial(stft, 7, 100_003, 300, 110),
    "augment_64x1024": functools.partial(augment, 64, 1024),
    "augment_333x3000": functools.partial(augment, 333, 3000),
    "order_tracking_2x33333": functools.partial(order_tracking, 2, 33_333, 1024, 15),
}
