"""The fitted method: scores, explains and exports."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import Recording
from jaxgear.errors import InputError
from jaxgear.methods.base import Evidence, InferenceGraph, WindowScores
from jaxgear.methods.speed_aware.head import Answer, Head, classify, novelty
from jaxgear.methods.speed_aware.layout import LONGEST_WINDOW, Layout
from jaxgear.methods.speed_aware.views import describe_views, features, traced_features
from jaxgear.methods.speed_aware.windows import MARKS_PER_REV, Batch, padded_size, stream_batches

FORMAT_VERSION = 1
_EXPLAINED_BATCHES = 32


@jax.jit
def _answer(
    head: Head, rows: jax.Array, noisiness: jax.Array, rpm: jax.Array, home: jax.Array
) -> tuple[Answer, jax.Array]:
    answer = classify(head, rows, noisiness)
    return answer, novelty(head, answer.distances, noisiness, rpm, home)


@dataclass(frozen=True, eq=False)
class SpeedAwareClassifier:
    """One head serves source and target alike; only novelty asks which a recording is from."""

    layout: Layout
    head: Head
    notes: Sequence[str]
    sources: Sequence[str]
    exports: Sequence[tuple[float, int]]
    """The sampling rate and padded window size to export, for the source and for the target."""

    def scan(self, recording: Recording, *, as_target: bool) -> Iterator[WindowScores]:
        """Score every window in bounded memory, each from its own samples and the speed alone."""
        for batch, _, answer, strangeness in self._answers(recording, as_target):
            yield WindowScores(
                batch.start_s,
                batch.end_s,
                np.asarray(answer.probabilities),
                strangeness,
                np.asarray(answer.embedding),
                batch.rpm,
            )

    def explain(self, recording: Recording, label: int, *, as_target: bool) -> Sequence[Evidence]:
        """Split the lead of the class's logit over the other classes' among the spectral lines."""
        head, classes = self.head, len(self.head.class_offsets)
        lead = np.eye(classes)[label] - 1 / classes
        # Anchors are compared with those of their own condition, or that would explain all.
        peers = head.conditions[:, None] == head.conditions
        peers = peers / peers.sum(0)
        anchor_leads = (head.anchor_weights - head.anchor_weights @ peers) * head.anchor_classes[
            :, label
        ]
        baselines = peers.T @ head.anchors
        contrasted = peers.T @ head.anchor_classes[:, label] < 0.9
        spectra, contributions = [], []
        answers = itertools.islice(self._answers(recording, as_target), _EXPLAINED_BATCHES)
        for _, rows, answer, _ in answers:
            x = (rows - head.centre) * head.scale
            anchored = np.asarray(answer.anchored) * contrasted
            general = (1 - anchored.sum(1, keepdims=True)) * x * (head.class_weights @ lead)
            local = x * (anchored @ anchor_leads.T) - anchored @ (baselines * anchor_leads.T)
            spectra.append(rows)
            contributions.append(general + local)
        views = describe_views(self.layout)
        ends = np.cumsum([view.size for view in views])[:-1]
        spectrum = np.split(np.concatenate(spectra).mean(0), ends)
        contribution = np.split(np.concatenate(contributions).mean(0), ends)
        return [
            Evidence(
                view.title,
                view.unit,
                view.positions.astype(np.float32),
                view.readable(lines.reshape(view.rows, -1)).astype(np.float32),
                shares.reshape(view.rows, -1).sum(0).astype(np.float32),
            )
            for view, lines, shares in zip(views, spectrum, contribution, strict=True)
        ]

    def window_inputs(self, recording: Recording) -> Iterator[Mapping[str, NDArray[np.float32]]]:
        """Yield batches of the inputs that ``inference_graph`` takes, in ``scan``'s order."""
        for batch in stream_batches(recording, self.layout):
            yield {name: array[: len(batch.start_s)] for name, array in batch.inputs.items()}

    def sized_for(self, rpm: float) -> "SpeedAwareClassifier":
        """The same classifier, whose exported graph takes the windows of this speed."""
        if not self.layout.revolutions:
            return self
        seconds = 60 * self.layout.revolutions / rpm
        if any(seconds * rate > LONGEST_WINDOW for rate, _ in self.exports):
            raise InputError(
                f"At {rpm:g} rpm a window is past the limit of {LONGEST_WINDOW:,} samples."
            )
        exports = [(rate, padded_size(seconds * rate)) for rate, _ in self.exports]
        return dataclasses.replace(self, exports=exports)

    def inference_graph(self, *, as_target: bool) -> InferenceGraph:
        """Give the whole path from raw windows, angular resampling included."""
        layout, (rate, size) = self.layout, self.exports[as_target]
        shapes: dict[str, tuple[int, ...]] = {
            "window": (layout.channels, size),
            "length": (),
        }
        requirements: dict[str, Any] = {
            "sample_rate": rate,
            "channels": layout.channels,
            "window": "raw samples in any unit, followed by zeros",
            "length": "the number of samples before the zeros, which is over half of all",
        }
        if layout.revolutions:
            shapes["marks"] = (layout.revolutions * MARKS_PER_REV + 1,)
            requirements["revolutions"] = layout.revolutions
            slowest = 60 * layout.revolutions * rate / size
            requirements["rpm"] = {"from": slowest, "below": 2 * slowest}
            requirements["marks"] = (
                f"the sample positions, from 0, at which the shaft has turned 0, "
                f"1/{MARKS_PER_REV}, ... {layout.revolutions} revolutions; at a steady speed, "
                "evenly spaced from 0 to length"
            )
        else:
            requirements["samples"] = round(layout.seconds * rate)

        def probabilities(*arrays: jax.Array) -> jax.Array:
            inputs = dict(zip(shapes, arrays, strict=True))
            noisiness = self._whole_span(inputs, rate) / inputs["length"]
            return classify(
                self.head, traced_features(inputs, layout, rate), noisiness
            ).probabilities

        return InferenceGraph(probabilities, shapes, requirements)

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Give JSON values and named arrays from which ``from_state`` rebuilds this."""
        values = {name: value for name, value in vars(self).items() if name != "head"}
        values |= {"layout": dataclasses.asdict(self.layout), "format_version": FORMAT_VERSION}
        return values, self.head._asdict()

    @classmethod
    def from_state(
        cls, values: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "SpeedAwareClassifier":
        """The inverse of ``state``."""
        fields = dict(values)
        if fields.pop("format_version", None) != FORMAT_VERSION:
            raise InputError("This run's features are another version's. Fit it again.")
        return cls(Layout(**fields.pop("layout")), Head(**arrays), **fields)

    def _whole_span(self, inputs: Mapping[str, Any], rate: float) -> Any:
        """The samples in a whole window."""
        return inputs["marks"][:, -1] if "marks" in inputs else round(self.layout.seconds * rate)

    def _home(self, recording: Recording, as_target: bool) -> NDArray[np.float32]:
        """Mark the anchors that come from the recording's own condition, as far as is known."""
        conditions, names = self.head.conditions, [name.casefold() for name in self.sources]
        if as_target and not conditions.all():
            own = conditions == 0
        elif not recording.condition:
            # Without a name, a speed equal to a source's is the only sign of being in it.
            own = (conditions > 0) & bool(self.layout.revolutions)
        else:
            name = recording.condition.casefold()
            own = conditions == (names.index(name) + 1 if name in names else -1)
        return own.astype(np.float32)

    def _answers(
        self, recording: Recording, as_target: bool
    ) -> Iterator[tuple[Batch, NDArray[np.float32], Answer, NDArray[np.float32]]]:
        head, home = jax.device_put((self.head, self._home(recording, as_target)))
        rate = float(recording.sample_rate)
        for batch in stream_batches(recording, self.layout):
            count, lengths = len(batch.start_s), batch.inputs["length"]
            rpm = np.resize(np.float32(1) if batch.rpm is None else batch.rpm, len(lengths))
            rows = features(batch.inputs, self.layout, rate)
            noisiness = self._whole_span(batch.inputs, rate) / lengths
            results = rows, *_answer(head, rows, noisiness, rpm, home)
            own_rows, answer, strangeness = jax.tree.map(
                lambda x, n=count: np.asarray(x)[:n], results
            )
            yield batch, own_rows, answer, strangeness
