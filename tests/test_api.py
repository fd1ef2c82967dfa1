import dataclasses

import numpy as np
import pytest
import scipy.stats

import jaxgear
from jaxgear import InputError, Recording, fitting
from jaxgear.data.recording import Block
from jaxgear.scores import label_free_scores
from tests.rig import RATE, TONES, tone

pytest_plugins = ["tests.rig"]


def labelled(seed=0, **tones):
    return {label: tone(hertz, seed + hertz) for label, hertz in (tones or TONES).items()}


def test_fit_then_diagnose_an_array(model):
    samples = 2 * tone(800, seed=50) + 0.5
    diagnosis = model.diagnose(samples, sample_rate=RATE, rpm=900)
    assert (diagnosis.label, diagnosis.unfamiliar, diagnosis.warnings) == ("chipped", False, ())
    assert diagnosis.votes == {"chipped": 16, "healthy": 0, "worn": 0}
    assert diagnosis.confidence == pytest.approx(
        np.mean([window.probabilities["chipped"] for window in diagnosis.windows])
    )
    assert diagnosis.rms == pytest.approx([np.sqrt(np.mean(samples.astype(float) ** 2))])
    assert diagnosis.peak == pytest.approx([np.abs(samples).max()])
    assert diagnosis.kurtosis == pytest.approx([scipy.stats.kurtosis(samples, fisher=False)], 1e-4)
    assert diagnosis.windows[-1][:3] == (15 / 16, 1.0, "chipped")


def test_target_labels_do_not_reach_the_method(model, requests):
    (request,) = requests
    assert [recording.label for recording in request.target] == [None] * 3
    assert {recording.condition for recording in request.source} == {"slow"}
    assert request.healthy == "healthy"
    assert model.notes == ("Ignored the labels of 3 target recording(s).", "Compared band powers.")
    assert [diagnosis.label for diagnosis in model.target_diagnoses] == list(TONES)
    rows = np.concatenate([item.windows.column("probabilities") for item in model.target_diagnoses])
    assert model.scores == label_free_scores(rows)


def test_target_labels_enter_as_a_source_on_request(requests):
    data = {"slow": labelled(), "fast": {"Healthy": tone(300, 1), None: [tone(800, 2)]}}
    model = jaxgear.fit(data, "slow", "fast", use_target_labels=True, sample_rate=RATE)
    assert [(r.condition, r.label) for r in requests[0].source][-1] == ("fast", "healthy")
    assert len(requests[0].target) == 1
    assert model.classes == ("chipped", "healthy", "worn")


def test_source_only_withholds_the_target_but_remembers_its_speed(manifest, requests):
    model = jaxgear.fit(manifest, "slow", "fast", method="source-only")
    assert not requests[0].target and not model.adapted
    diagnosis = model.diagnose("data/fast_worn.npy")
    assert diagnosis.rpm == 900 and diagnosis.seen_in_training is None
    assert "far outside" in diagnosis.warnings[-1]


def test_fit_takes_recordings_with_several_sources_and_rates(requests):
    recordings = [
        Recording.from_array(tone(hertz, rate, rate=rate), rate, condition=condition, label=label)
        for condition, rate in (("30", RATE), ("35", 2 * RATE))
        for label, hertz in TONES.items()
    ]
    model = jaxgear.fit(recordings, source=[30, 35], seed=7, settings={"window_length": 512})
    assert (model.sources, requests[0].seed) == (("30", "35"), 7)
    assert len(jaxgear.diagnose(model, recordings[4]).windows) == 8


def test_speed_may_be_given_per_condition(requests):
    data = {"slow": labelled(), "fast": [tone(300, 9)]}
    jaxgear.fit(data, target="FAST", sample_rate=RATE, rpm={"slow": 600, "Fast": 900})
    assert (requests[0].source[0].rpm, requests[0].target[0].rpm) == (600, 900)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": "medium"}, "No recording has the condition 'medium'. Choose among: slow, fast"),
        ({"target": "slow"}, "both a source and the target"),
        ({"source": "fast"}, "fast has no labelled recording"),
        ({"healthy": "fine"}, "No class is called 'fine'"),
        ({"method": "magic"}, "Unknown method"),
        ({"settings": {"depth": 3}}, "no setting 'depth'"),
        ({"seed": -1}, "seed"),
        ({"use_target_labels": True}, "needs a --target with labelled"),
        ({"data": {"slow": labelled(healthy=300)}}, "only one class"),
        ({"data": {"slow": labelled(healthy=300, normal=800)}}, "Both healthy and normal"),
        ({"data": {"slow": {"a": tone(9), "b": np.stack([tone(9)] * 2)}}}, "same sensors"),
        ({"data": []}, "No recordings"),
    ],
)
def test_a_bad_request_is_refused_before_training(requests, changes, message):
    options = {"data": {"slow": labelled(), "fast": [tone(300)]}, "source": "slow"} | changes
    with pytest.raises(InputError, match=message):
        jaxgear.fit(sample_rate=RATE, **options)
    assert not requests


def test_a_bad_target_file_is_refused_before_training(manifest, requests):
    np.save("data/fast_worn.npy", np.r_[tone(300, seconds=20), np.nan])
    with pytest.raises(InputError, match=r"fast_worn\.npy.*NaN"):
        jaxgear.fit(manifest, "slow", "fast")
    assert not requests


def test_repeated_training_content_is_noted(requests):
    source = labelled()
    model = jaxgear.fit({"a": source, "b": [source["worn"]]}, target="b", sample_rate=RATE)
    assert any("(target) has the same content as array 2 (worn)" in note for note in model.notes)


def test_recordings_too_large_to_hold_give_the_same_model(model, manifest, monkeypatch):
    monkeypatch.setattr(fitting, "HELD_BYTES", 20_000)
    streamed = jaxgear.fit(manifest, "slow", "fast")
    np.testing.assert_array_equal(streamed.classifier.centres, model.classifier.centres)
    assert streamed.training == model.training


def test_one_pass_serves_everything_whatever_the_block_size(model):
    samples, passes = tone(1300, seed=3, seconds=80), []

    def blocks():
        passes.append(1)
        return (Block(samples[None, start : start + 999]) for start in range(0, len(samples), 999))

    whole = Recording.from_array(samples, RATE, rpm=900)
    pieces = model.diagnose(dataclasses.replace(whole, blocks=blocks))
    expected = model.diagnose(whole)
    assert len(passes) == 1
    assert list(pieces.windows) == list(expected.windows)
    assert (pieces.fingerprint, pieces.rms) == (expected.fingerprint, pytest.approx(expected.rms))
    # 1280 windows in two batches, of which every 32nd is kept.
    scores = model.classifier.scan(whole, as_target=True)
    every = np.concatenate([batch.embedding for batch in scores])
    np.testing.assert_array_equal(pieces.embedding, every[::32])


@pytest.mark.parametrize(("strange_s", "unfamiliar"), [(0.375, False), (0.625, True)])
def test_unfamiliar_follows_the_median_window(model, strange_s, unfamiliar):
    samples = np.append(tone(1900, seconds=strange_s), tone(300, seconds=1 - strange_s))
    assert model.diagnose(samples, sample_rate=RATE).unfamiliar is unfamiliar


@pytest.mark.parametrize(
    ("gain", "reading", "warning"),
    [
        (1, {"rpm": 600}, "600 rpm, is far outside that of the target condition, fast (900 rpm)"),
        (1, {"rpm": 900, "condition": "slow"}, "far outside that of training (600 rpm)"),
        (9.81, {"rpm": 900}, "The level of channel 0"),
        (1, {"rpm": 900, "condition": "idle"}, "Condition idle was not in training"),
    ],
)
def test_what_lies_outside_training_is_reported(model, caplog, gain, reading, warning):
    (found,) = model.diagnose(gain * tone(300), sample_rate=RATE, **reading).warnings
    assert warning in found and warning in caplog.text


def test_a_recording_is_the_target_unless_it_names_a_source(model):
    def as_target(**reading):
        return model.diagnose(tone(300), sample_rate=RATE, **reading).as_target

    assert as_target() and as_target(condition="fast") and not as_target(condition="SLOW")


def test_a_window_without_a_finite_answer_is_an_error(model):
    with pytest.raises(InputError, match="window at 1 s gives no finite answer"):
        model.diagnose(np.append(tone(300), np.zeros(256)), sample_rate=RATE)


def test_array_channels_and_tachometer_are_chosen_by_number(model):
    pulses = (np.arange(RATE) * 15 / RATE % 1 < 0.5).astype(float)
    table = np.stack([tone(300), tone(800), pulses], axis=1)
    diagnosis = model.diagnose(table, sample_rate=RATE, channels=[1], tacho=2, pulses_per_rev=1)
    assert (diagnosis.label, diagnosis.rpm) == ("chipped", pytest.approx(900, rel=1e-3))
    with pytest.raises(InputError, match=r"trained on 1 channel\(s\), but 3 were read"):
        model.diagnose(table, sample_rate=RATE)
    with pytest.raises(InputError, match="from 0 to 2"):
        model.diagnose(table, sample_rate=RATE, channels=[5])


def test_a_misspelt_option_is_not_ignored(model):
    with pytest.raises(TypeError, match="samplerate"):
        model.diagnose("data/fast_worn.npy", samplerate=RATE)
