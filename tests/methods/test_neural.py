import dataclasses

import jax
import numpy as np
import pytest

from jaxgear import losses, methods, models
from jaxgear.data.recording import Recording
from jaxgear.errors import InputError
from jaxgear.methods.base import FitRequest
from jaxgear.methods.neural import NeuralMethod, Objective, Windows, ramp
from jaxgear.methods.neural.network import standardised
from jaxgear.training import step
from jaxgear.training.batches import Batch

NEURAL = [name for name in methods.METHODS if name != methods.DEFAULT_METHOD]
ADAPTING = [name for name in NEURAL if methods.create(name).adapt and name != "ddan"]
SOURCE, TARGET = np.random.default_rng(0).standard_normal((2, 6, 1, 128), np.float32)
BATCH = Batch(SOURCE, np.arange(6, dtype=np.int32) % 3, 2 * np.cumsum(TARGET, axis=-1))
KEY = jax.random.key(0)


def small(name, **settings):
    return methods.create(name, **{"encoder": "cnn", "window_length": 128, **settings})


def shapes(method):
    stage = method.stages(Windows(SOURCE, BATCH.labels, SOURCE, TARGET, 3))[-1]
    return stage, jax.eval_shape(stage.objective.init, KEY, stage.data, KEY, 0.0)


def gradients(method, progress, batch=BATCH):
    generator = np.random.default_rng(1)
    variables = jax.tree.map(
        lambda s: 0.1 * generator.standard_normal(s.shape, np.float32), shapes(method)[1]
    )
    if "dynamic_factor" in variables["batch_stats"]:
        variables["batch_stats"]["dynamic_factor"]["distances"] = np.ones(2, np.float32)
    compiled = jax.jit(step.gradients, static_argnums=0)
    grads, (metrics, _) = compiled(Objective(method, 3), variables, batch, KEY, progress)
    return jax.device_get((grads, metrics))


def stem(grads):
    return grads["network"]["encoder"]["front"]["stem_64"]["conv"]["taps"]["kernel"]


@pytest.mark.parametrize(
    ("name", "encoder"),
    [*((name, "cnn") for name in NEURAL), *zip(ADAPTING[::-1], models.ENCODERS, strict=False)],
)
def test_methods_and_encoders_combine(name, encoder):
    stage, variables = shapes(small(name, encoder=encoder))
    grads, (metrics, _) = jax.eval_shape(
        lambda v: step.gradients(stage.objective, v, stage.data, KEY, 0.5), variables
    )
    assert metrics["loss"].shape == ()
    assert "encoder" in grads["network"]


@pytest.mark.parametrize("name", [name for name in ADAPTING if name != "adabn"])
def test_alignment_reaches_the_encoder_as_the_curriculum_rises(name):
    (early, at_start), (late, at_end) = (gradients(small(name), p) for p in (0.0, 1.0))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((late, at_end)))
    assert at_start["loss"] == pytest.approx(
        at_start["classification"], abs=0.2 * (name == "ssmcl-da")
    )
    assert at_end["loss"] > at_start["loss"]
    assert not np.array_equal(stem(early), stem(late))


def test_the_curriculum_is_the_published_one():
    progress = np.linspace(0, 1, 11)
    np.testing.assert_allclose(ramp(progress), 2 / (1 + np.exp(-10 * progress)) - 1, atol=1e-6)


def test_inverted_labels_train_the_discriminator_alike_and_the_features_differently():
    reversal, _ = gradients(small("ssmcl-da", inverted_labels=False), 1.0)
    inverted, _ = gradients(small("ssmcl-da"), 1.0)
    for a, b in zip(
        *(jax.tree.leaves(g["discriminator_0"]) for g in (reversal, inverted)), strict=True
    ):
        np.testing.assert_allclose(a, b, atol=1e-6)
    assert not np.array_equal(stem(reversal), stem(inverted))


def test_the_encoder_climbs_the_loss_that_the_discriminator_descends(monkeypatch):
    def alignment_gradients(method):
        late, early = (gradients(method, progress)[0] for progress in (1.0, 0.0))
        return stem(late) - stem(early), late["discriminator"]["out"]["kernel"]

    reversed_stem, discriminator = alignment_gradients(small("dann", alignment_weight=100))
    monkeypatch.setattr(losses, "gradient_reversal", lambda x, scale: x)
    # Another setting, so that the step is traced again.
    plain_stem, same = alignment_gradients(small("dann", alignment_weight=100, epochs=1))
    np.testing.assert_allclose(reversed_stem, -plain_stem, atol=1e-3 * np.abs(plain_stem).max())
    np.testing.assert_allclose(discriminator, same, atol=1e-5)


def test_a_batch_has_no_place_for_target_labels():
    assert Batch._fields == ("source", "labels", "target")


def test_standardising_removes_offset_and_gain():
    np.testing.assert_allclose(standardised(1e-6 * (SOURCE + 5)), standardised(SOURCE), atol=1e-4)
    assert not np.any(standardised(np.full((1, 1, 8), 0.1, np.float32)))


def tone(hz, rate=1000.0, seconds=4.0, seed=0, **known):
    time = np.arange(int(rate * seconds)) / rate
    noise = np.random.default_rng(seed).standard_normal(len(time))
    return Recording.from_array(np.sin(2 * np.pi * hz * time) + 0.1 * noise, rate, **known)


@pytest.mark.parametrize("name", ["ssmcl-da", "adabn"])
def test_fitting_to_recordings_of_mixed_rates_and_lengths(name):
    source = [tone(50, label="slow"), tone(300, 2000.0, 1.0, label="fast")]
    method = small(name, epochs=12, batch_size=16, learning_rate=1e-3)
    classifier = method.fit(FitRequest(source, [tone(55), tone(310)], ("slow", "fast")))
    restored = method.restore(*classifier.state())
    for label, (hz, as_target) in [(0, (55, True)), (1, (310, True)), (1, (300, False))]:
        recording = tone(hz, 4000.0, seed=1)
        (scores,), (again,) = (
            c.scan(recording, as_target=as_target) for c in (classifier, restored)
        )
        assert (scores.probabilities.argmax(1) == label).all()
        np.testing.assert_array_equal(scores.probabilities, again.probabilities)
        (inputs,) = classifier.window_inputs(recording)
        exported = classifier.inference_graph(as_target=as_target).function(**inputs)
        np.testing.assert_allclose(exported, scores.probabilities, atol=1e-5)
    (unknown,) = classifier.scan(tone(170), as_target=True)
    assert np.median(unknown.novelty) > 1


def test_settings_are_read_from_text_and_checked():
    typed = ["epochs=3", "learning-rate=1e-3", "adapt=False", "sample_rate=none", "encoder=cnn"]
    settings = methods.parse_settings(NeuralMethod, typed)
    assert dataclasses.replace(NeuralMethod(), **settings) == NeuralMethod(epochs=3, adapt=False)
    for wrong in ({"epochs": 1.5}, {"epochs": 0}, {"epoch": 1}, {"encoder": "x"}, {"precision": 8}):
        with pytest.raises(InputError, match=next(iter(wrong))):
            methods.create("dann", **wrong)
