import dataclasses
import re
from concurrent.futures import ThreadPoolExecutor

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgear import methods
from jaxgear.methods.neural import Windows
from jaxgear.training import checkpoints, feed, loop, step
from jaxgear.training.batches import Batch, epoch_rows


class Regression(nn.Module):
    breaks_at: float = 2.0

    @nn.compact
    def __call__(self, batch, key, progress):
        weights = self.param("weights", nn.initializers.zeros, (3,))
        noise = 0.01 * jax.random.normal(key, batch.labels.shape)
        error = jnp.mean((batch.source @ weights - batch.labels + noise) ** 2)
        return {"loss": error * jnp.where(progress >= self.breaks_at, jnp.nan, 1)}


def regression(**options):
    x = np.random.default_rng(0).standard_normal((50, 3), np.float32)
    data = Batch(x, x @ np.array([1, -2, 0.5], np.float32))
    return loop.Stage("fit", Regression(**options), data, 20, 8, 0.1, averaged_epochs=4)


def test_it_learns_and_reports_every_epoch():
    seen = []
    outcome = loop.train(regression(), 0, loop.Hooks(lambda *call: seen.append(call)))
    np.testing.assert_allclose(outcome.variables["params"]["weights"], [1, -2, 0.5], atol=0.02)
    assert [row["epoch"] for row in outcome.history] == list(range(1, 21))
    assert seen == [("fit", 7 * epoch, 140) for epoch in range(21)]


def test_the_outcome_is_the_mean_over_the_last_epochs():
    seen = []

    def note(stage, variables):
        seen.append(np.array(variables["params"]["weights"]))
        return {}

    stage = dataclasses.replace(regression(), epochs=6)
    loop.train(dataclasses.replace(stage, averaged_epochs=0), 0, loop.Hooks(evaluate=note))
    weights = loop.train(stage, 0).variables["params"]["weights"]
    np.testing.assert_allclose(weights, np.mean(seen[-4:], axis=0), rtol=1e-5)


def test_seeds_trained_together_equal_seeds_trained_alone():
    stage = regression()
    other = dataclasses.replace(stage, data=Batch(stage.data.source, -stage.data.labels))
    members = [loop.Member(stage, 0), loop.Member(other, 5)]
    for member, together in zip(members, loop.train_together(members), strict=True):
        alone = loop.train(member.stage, member.seed)
        for ours, expected in zip(*map(jax.tree.leaves, (together, alone)), strict=True):
            np.testing.assert_allclose(ours, expected, rtol=1e-3)


def test_windows_streamed_from_disk_train_like_resident_ones(tmp_path, monkeypatch):
    stage = regression()
    np.save(tmp_path / "x.npy", stage.data.source)
    on_disk = Batch(np.load(tmp_path / "x.npy", mmap_mode="r"), stage.data.labels)
    monkeypatch.setattr(feed, "_CHUNK_BYTES", 3 * 8 * 16)
    rows = [[epoch_rows(on_disk, 7, 8, 0, 1)]]
    sizes = [len(chunk.data.source) for chunk in feed.chunks([on_disk], rows, step.device_mesh())]
    assert sizes == [24, 24, 8]
    outcomes = [loop.train(s, 0) for s in (stage, dataclasses.replace(stage, data=on_disk))]
    for resident, streamed in zip(*map(jax.tree.leaves, outcomes), strict=True):
        np.testing.assert_allclose(streamed, resident, rtol=1e-4)


def test_an_epoch_draws_every_labelled_window():
    rows = epoch_rows(Batch(np.zeros(50), np.zeros(50), np.zeros(5)), 7, 8, seed=0, epoch=1)
    assert set(rows.source.ravel()) == set(range(50))
    assert set(rows.target.ravel()) == set(range(5))
    np.testing.assert_array_equal(rows.labels, rows.source)


@pytest.mark.parametrize("resumed_on", [4, 1])
def test_an_interrupted_stage_resumes_to_the_same_result(tmp_path, resumed_on):
    def interrupt(stage, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    devices = jax.devices("cpu")
    hooks = loop.Hooks(interrupt, checkpoints=tmp_path, checkpoint_every_s=1e9, devices=devices)
    with pytest.raises(KeyboardInterrupt):
        loop.train(regression(), 3, hooks)
    starts = []
    hooks = loop.Hooks(
        lambda _, done, __: starts.append(done), None, tmp_path, 1e9, devices[:resumed_on]
    )
    resumed, whole = (
        loop.train(regression(), 3, hooks),
        loop.train(regression(), 3, loop.Hooks(devices=devices)),
    )
    assert starts[0] == 7
    weights = [outcome.variables["params"]["weights"] for outcome in (resumed, whole)]
    np.testing.assert_allclose(*weights, rtol=0 if resumed_on == 4 else 1e-4)
    assert len(resumed.history) == 20


def test_a_non_finite_loss_stops_and_leaves_the_last_good_checkpoint(tmp_path):
    stage = dataclasses.replace(regression(breaks_at=0.125), averaged_epochs=0)
    with pytest.raises(loop.DivergedError, match=r"non-finite in epoch 3 .* last good checkpoint"):
        loop.train(stage, 0, loop.Hooks(checkpoints=tmp_path, checkpoint_every_s=0))
    like = step.initial_state(stage.objective, stage.data, 0)
    state, (history,) = checkpoints.restore(tmp_path / "fit", like)
    assert (len(history), state.step) == (2, 14)
    assert np.isfinite(state.params["weights"]).all()


@pytest.mark.parametrize("stage_index", [0, 1], ids=["pre-training", "fine-tuning"])
def test_several_devices_give_one_devices_loss_gradients_and_statistics(stage_index):
    source, target = np.random.default_rng(0).standard_normal((2, 24, 1, 128), np.float32)
    # Ten windows do not divide among four devices.
    method = methods.create("ssmcl-da", encoder="cnn", batch_size=10, window_length=128)
    windows = Windows(source, np.arange(24, dtype=np.int32) % 3, source, target + 1, 3)
    stage = dataclasses.replace(method.stages(windows)[stage_index], steps_per_epoch=1)

    def one_step(count):
        mesh = step.device_mesh(jax.devices("cpu")[:count])
        state = step.initial_state(stage.objective, stage.data, 0)._replace(step=np.int32(5))
        rows, schedule = epoch_rows(stage.data, 1, 10, 0, 0), step.Schedule(0, 1e-3, 10)
        arguments = step.replicate((state, stage.data, rows, schedule), mesh)
        compiled = step.run_steps.lower(stage.objective, mesh, *arguments).compile()
        assert ("all-reduce" in compiled.as_text()) == (count > 1)
        # A transfer inside a kept call starts out of turn, which can deadlock the devices.
        assert "inlineable" not in compiled.as_text()
        new_state, metrics = compiled(*arguments)
        assert jax.tree.leaves(arguments[0].params)[0].is_deleted()
        # After one step, Adam's first moment is a tenth of the gradient.
        return jax.tree.leaves((metrics, new_state.optimiser.mu, new_state.batch_stats))

    for several, one in zip(one_step(4), one_step(1), strict=True):
        np.testing.assert_allclose(several, one, rtol=1e-3, atol=1e-5)


def test_devices_share_the_encoder_and_exchange_nothing_for_heads_and_losses():
    x = np.zeros((16, 1, 128), np.float32)
    method = methods.create("ssmcl-da", encoder="cnn", batch_size=16, window_length=128)
    stage = method.stages(Windows(x, np.zeros(16, np.int32), x, x, 3))[-1]
    state = step.initial_state(stage.objective, stage.data, 0)
    arguments = state, stage.data, epoch_rows(stage.data, 1, 16, 0, 0), step.Schedule(0, 1e-3, 1)
    mesh = step.device_mesh(jax.devices("cpu"))
    lowered = step.run_steps.lower(stage.objective, mesh, *step.replicate(arguments, mesh))
    text = lowered.compile().as_text()
    transfers = re.findall(r" (?:all-[a-z-]+|collective-permute)\(.*", text)
    assert any("/encoder/" in line for line in transfers)
    assert not [line for line in transfers if "lmmd" in line or "discriminator" in line]


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_stage_compiled_ahead_in_another_thread_is_not_compiled_again(seeds, caplog):
    stage = dataclasses.replace(regression(breaks_at=9.0 + seeds), matmul_precision="bfloat16")
    members = [loop.Member(stage, seed) for seed in range(seeds)]
    with ThreadPoolExecutor(1) as compiler:
        compiler.submit(loop.compile_ahead, members).result()
    with jax.log_compiles():
        loop.train_together(members)
        assert "compilation of jit(run_steps)" not in caplog.text
        loop.train(dataclasses.replace(stage, batch_size=4), 0)
        assert "compilation of jit(run_steps)" in caplog.text
