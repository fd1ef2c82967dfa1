import jax
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

from jaxgear import losses

DEVICES = 4
LOSSES = {
    "mmd": lambda s, t, y, p, **axis: losses.mmd(s, t, **axis),
    "lmmd": losses.lmmd,
    "cmmd": lambda s, t, y, p, **axis: losses.cmmd(s, t, y, p.argmax(1), 3, **axis),
    "jmmd": lambda s, t, y, p, **axis: losses.jmmd([s, s**2], [t, t**2], **axis),
    "coral": lambda s, t, y, p, **axis: losses.coral(s, t, **axis),
    "adversarial": lambda s, t, y, p, **axis: losses.class_adversarial(
        *losses.gradient_reversal((s, t), 0.5), **axis
    ),
    "contrastive": lambda s, t, y, p, **axis: losses.contrastive(s, s**2, s + 1, -s, **axis),
    "entropy": lambda s, t, y, p, **axis: losses.entropy(t, **axis),
}


@pytest.mark.parametrize("name", LOSSES)
def test_axis_name_gives_the_global_loss_and_gradient(name):
    generator = np.random.default_rng(0)
    weights, source, target = (generator.standard_normal((n, 5), np.float32) for n in (5, 16, 8))
    batch = source, target, generator.integers(3, size=16), generator.dirichlet(np.ones(3), 8)
    devices = jax.devices("cpu")[:DEVICES]

    def loss(weights, source, target, *rest, **axis):
        source, target = (jax.numpy.dot(x, weights, precision="highest") for x in (source, target))
        return LOSSES[name](source, target, *rest, **axis)

    def on_device(weights, *batch):
        value, gradient = jax.value_and_grad(loss)(weights, *batch, axis_name="batch")
        return value, jax.lax.pmean(gradient, "batch")

    expected = jax.value_and_grad(loss)(weights, *batch)
    specs = (PartitionSpec(), *[PartitionSpec("batch")] * 4)
    mesh = Mesh(np.array(devices), ("batch",))
    sharded = jax.shard_map(on_device, mesh=mesh, in_specs=specs, out_specs=PartitionSpec())
    mapped = jax.pmap(on_device, "batch", in_axes=(None, 0, 0, 0, 0), devices=devices)
    pieces = [x.reshape(DEVICES, -1, *x.shape[1:]) for x in batch]
    from_pmap = [np.asarray(x)[-1] for x in mapped(weights, *pieces)]
    for result in (jax.jit(sharded)(weights, *batch), from_pmap):
        for ours, reference in zip(result, expected, strict=True):
            np.testing.assert_allclose(ours, reference, rtol=1e-4, atol=1e-5)
