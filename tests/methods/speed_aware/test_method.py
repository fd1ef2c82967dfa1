import dataclasses
import json

import numpy as np
import pytest
from scipy.signal import iirpeak, lfilter

import jaxgear
from jaxgear.data.datasets import load_task
from jaxgear.data.recording import Block, Recording
from jaxgear.errors import InputError
from jaxgear.methods.base import FitRequest
from jaxgear.methods.speed_aware import SpeedAware

RATE = 8000
CLASSES = ("healthy", "inner", "outer")
FAULTS = {"healthy": (0, 900), "inner": (5.4, 1500), "outer": (3.6, 2300), "cage": (1.7, 3000)}


def machine(label, hertz, seed=0, seconds=4.0, *, speed="tacho", rate=RATE, swing=0.0, **changes):
    """Shaft harmonics, and impacts at the fault's order that ring at the fault's resonance."""
    random = np.random.default_rng([seed, int(hertz), len(label), ord(label[0])])
    time = np.arange(round(seconds * rate)) / rate
    angle = hertz * (time + swing * np.sin(time)) + random.random()
    order, resonance = FAULTS[label]
    impacts = np.diff(np.floor(order * angle), prepend=np.floor(order * angle[0])) * rate / RATE
    noise = random.normal(0, 0.1 * np.sqrt(rate / RATE), (3, len(time)))
    ringing = lfilter(*iirpeak(resonance, 8, rate), 8 * impacts + 4 * noise[2])
    shaft = sum(0.1 * np.sin(2 * np.pi * k * angle) for k in (1, 2, 3, 20))
    options = {"condition": str(hertz), "label": label} | changes
    if speed == "tacho":
        options |= {"tacho": np.sin(2 * np.pi * 4 * angle), "pulses_per_rev": 4}
    elif speed:
        options["rpm"] = 60 * hertz * speed
    return Recording.from_array(ringing + shaft + noise[:2], rate, **options)


def fit(target=CLASSES, extra=(), settings=None, **options):
    source = [*(machine(label, 20, **options) for label in CLASSES), *extra]
    target = [machine(one, 27, **options) if isinstance(one, str) else one for one in target]
    target = [dataclasses.replace(recording, label=None) for recording in target]
    return SpeedAware(**settings or {}).fit(FitRequest(source, target, CLASSES, "healthy"))


def scan(classifier, recording, field="probabilities"):
    return np.concatenate(
        [getattr(one, field) for one in classifier.scan(recording, as_target=True)]
    )


def assert_diagnoses(classifier, hertz=27, **options):
    for index, label in enumerate(CLASSES):
        recording = machine(label, hertz, seed=1, **options)
        assert (scan(classifier, recording).argmax(1) == index).all()
        assert np.median(scan(classifier, recording, "novelty")) < 1


def edited(recording, signal=lambda x: x, tacho=lambda x: x):
    block = recording.load()
    block = Block(signal(block.signal.copy()), tacho(block.tacho.copy()))
    return dataclasses.replace(recording, blocks=lambda: iter([block]))


@pytest.fixture(scope="module")
def adapted():
    return fit()


def test_adapts_to_every_class(adapted):
    assert_diagnoses(adapted)
    assert "Every class was found" in adapted.notes[-1]


@pytest.mark.parametrize("target", [(), ("healthy",), ("inner",), ("healthy", "outer")])
def test_classes_that_the_target_lacks_are_neither_invented_nor_lost(target):
    classifier = fit(target)
    assert_diagnoses(classifier)
    for label in set(CLASSES) - set(target) if target else ():
        assert label in classifier.notes[-1]


def test_target_in_short_files_or_in_one():
    assert_diagnoses(fit([machine(c, 27, seed, 0.6) for seed in range(2, 7) for c in CLASSES]))
    blocks = [machine(label, 27).load() for label in CLASSES]
    classifier = fit([dataclasses.replace(machine("inner", 27), blocks=blocks.__iter__)])
    assert_diagnoses(classifier)
    assert "Every class was found" in classifier.notes[-1]


@pytest.mark.parametrize("target", [(), ("inner", "outer")])
def test_labelled_healthy_target_does_not_teach_that_its_speed_is_healthy(target):
    assert_diagnoses(fit(target, extra=[machine("healthy", 27, seed=5)]))


def test_equal_shares_on_request():
    classifier = fit(settings={"equal_shares": True})
    assert_diagnoses(classifier)
    assert any("equal shares" in note for note in classifier.notes)


def test_a_wrong_nominal_speed_is_refined(adapted):
    assert_diagnoses(adapted, speed=1.05)
    rpm = scan(adapted, machine("inner", 27, speed=1.05), "rpm")
    np.testing.assert_allclose(rpm, 60 * 27, rtol=3e-3)


def test_an_exact_speed_can_be_kept():
    classifier = fit((), settings={"refine_rpm": False})
    rpm = scan(classifier, machine("inner", 27, speed=1.05), "rpm")
    np.testing.assert_allclose(rpm, 60 * 27 * 1.05, rtol=1e-6)


def test_a_dead_tachometer_yields_to_the_rpm(adapted):
    dead = edited(machine("inner", 27, rpm=1650), tacho=np.zeros_like)
    nominal = machine("inner", 27, speed=1650 / 1620)
    np.testing.assert_allclose(scan(adapted, dead), scan(adapted, nominal), atol=1e-6)


@pytest.mark.parametrize("hertz", [1, 5])
def test_too_few_revolutions_are_analysed_without_speed(hertz):
    def record(label, seed):
        return machine(label, 20, seed, 1.0, speed=hertz / 20)

    classifier = SpeedAware().fit(FitRequest([record(c, 0) for c in CLASSES], [], CLASSES))
    assert "too few revolutions" in classifier.notes[1]
    assert [scan(classifier, record(c, 1)).mean(0).argmax() for c in CLASSES] == [0, 1, 2]


def test_source_only_takes_a_target_of_a_lower_rate():
    source = [machine(label, 20, rate=2 * RATE) for label in CLASSES]
    model = jaxgear.fit([*source, machine("inner", 27)], "20", "27", method="source-only")
    assert [model.diagnose(machine(label, 27, 1)).label for label in CLASSES] == list(CLASSES)


@pytest.mark.parametrize(
    ("method", "options", "hertz"),
    [
        ("speed-aware", {"condition": "20"}, 20),
        ("speed-aware", {"condition": "40"}, 40),
        ("speed-aware", {"rpm": 2400}, 40),
        ("source-only", {}, 40),
    ],
)
def test_the_export_takes_the_windows_of_its_condition(
    tmp_path, monkeypatch, method, options, hertz
):
    recordings = [machine(label, at, rpm=60 * at) for at in (20, 40) for label in CLASSES]
    model = jaxgear.fit(recordings, target="40" if method == "source-only" else None, method=method)
    graphs = []
    monkeypatch.setattr("jaxgear.export.write", lambda graph, *_: graphs.append(graph))
    model.export(tmp_path / "model.onnx", **options)
    inputs = next(model.classifier.window_inputs(machine("inner", hertz)))
    assert graphs[0].inputs["window"] == inputs["window"].shape[1:]
    speeds = graphs[0].requirements["rpm"]
    assert speeds["from"] <= 60 * hertz < speeds["below"]


def test_without_speed():
    assert_diagnoses(fit(speed=None), speed=None)


def test_speed_that_keeps_changing():
    assert_diagnoses(fit(swing=0.2, seconds=8), swing=0.2)


def test_another_sampling_rate(adapted):
    assert_diagnoses(adapted, rate=10_000)


@pytest.mark.parametrize("target", [CLASSES, (*CLASSES, "cage")])
def test_a_new_fault_is_unfamiliar_even_if_the_target_held_it(target):
    classifier = fit(target)
    assert scan(classifier, machine("cage", 27, seed=1), "novelty").min() > 1
    assert_diagnoses(classifier)


def test_gain_and_offset_change_nothing(adapted):
    recording = machine("outer", 27, seed=1)
    louder = edited(recording, lambda x: (x + 30) * np.float32([[1e-5], [1e4]]))
    for field in ("embedding", "novelty"):
        expected = scan(adapted, recording, field)
        np.testing.assert_allclose(scan(adapted, louder, field), expected, atol=0.01)


def test_a_window_depends_on_its_own_samples_alone(adapted):
    recording = machine("inner", 27, seed=1)
    silenced = edited(recording, lambda x: x * (np.arange(x.shape[1]) < 2 * RATE))
    early = scan(adapted, recording, "end_s") <= 2
    expected = scan(adapted, recording, "embedding")[early]
    np.testing.assert_array_equal(scan(adapted, silenced, "embedding")[early], expected)
    assert 1 < scan(adapted, silenced, "novelty")[-1] < np.inf


def test_a_recording_gets_the_same_answer_to_the_last_digit(adapted):
    recording = machine("inner", 27, seconds=20)
    assert len({scan(adapted, recording).tobytes() for _ in range(10)}) == 1


def test_long_recordings_are_tiled_whatever_their_blocks(adapted):
    recording = machine("inner", 27, seconds=40)
    signal, tacho = recording.load()
    blocks = [
        Block(signal[:, at : at + 777], tacho[at : at + 777]) for at in range(0, len(tacho), 777)
    ]
    pieces = dataclasses.replace(recording, blocks=blocks.__iter__)
    starts, ends = scan(adapted, pieces, "start_s"), scan(adapted, pieces, "end_s")
    np.testing.assert_array_equal(starts, [0, *ends[:-1]])
    np.testing.assert_allclose(ends - starts, adapted.layout.revolutions / 27, rtol=1e-3)
    assert ends[-1] > 39.4
    np.testing.assert_array_equal(scan(adapted, pieces), scan(adapted, recording))


def test_half_a_window_is_diagnosed(adapted):
    assert_diagnoses(adapted, seconds=0.3)


def test_evidence_points_at_the_fault(adapted):
    evidence = {
        one.title: one for one in adapted.explain(machine("outer", 27, 1), 2, as_target=True)
    }
    orders, spectrum = evidence["Envelope order spectrum"], evidence["Spectrum"]
    harmonic = orders.positions[orders.contribution.argmax()] / 3.6
    assert harmonic == pytest.approx(round(harmonic), abs=0.03)
    assert spectrum.positions[spectrum.contribution.argmax()] == pytest.approx(2300, rel=0.1)


def test_state_and_graph_give_the_same_answers(adapted):
    values, arrays = adapted.state()
    restored = SpeedAware().restore(json.loads(json.dumps(values)), arrays)
    recording = machine("inner", 27, seed=1)
    np.testing.assert_array_equal(scan(restored, recording), scan(adapted, recording))
    graph, inputs = (
        restored.inference_graph(as_target=True),
        next(restored.window_inputs(recording)),
    )
    assert {name: array.shape[1:] for name, array in inputs.items()} == graph.inputs
    np.testing.assert_allclose(
        graph.function(*inputs.values()), scan(adapted, recording), atol=1e-5
    )
    with pytest.raises(InputError, match="another version"):
        SpeedAware().restore(values | {"format_version": 0}, arrays)


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (machine("inner", 27, speed=None), "rpm or its tachometer"),
        (machine("inner", 27, seconds=0.1), "too short"),
        (machine("inner", 27, seconds=0.1, speed=1), "too short"),
        (machine("inner", 27, speed=1000), "out of range"),
        (machine("inner", 27, rate=4000), "lacks frequencies"),
        (edited(machine("inner", 27), tacho=np.zeros_like), "no regular pulses"),
        (edited(machine("inner", 27), tacho=np.random.default_rng(0).permutation), "no regular"),
        (Recording.from_array(np.sin(np.arange(9000)), RATE, rpm=1200), "1 channels"),
    ],
)
def test_unusable_recordings_name_the_cause(adapted, recording, cause):
    with pytest.raises(InputError, match=cause):
        scan(adapted, recording)


def test_unusable_training_names_the_cause():
    with pytest.raises(InputError, match="constant"):
        fit([edited(machine("inner", 27), np.ones_like)])
    with pytest.raises(InputError, match="revolutions"):
        SpeedAware(revolutions=1)


def test_phm_gearbox_from_30_to_45_hz(real_data):
    task = load_task("phm2009", "30_to_45", real_data / "phm2009")
    target = [dataclasses.replace(recording, label=None) for recording in task.target]
    for held in (target, target[:1]):
        classifier = SpeedAware().fit(FitRequest(task.source, held, task.classes, task.healthy))
        for index, recording in enumerate(task.test[: len(held)]):
            assert (scan(classifier, recording).argmax(1) == index).mean() > 0.9
