"""What the rest of the library needs from a method, and from the classifier that it fits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import Recording

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class FitRequest:
    """Labelled source recordings and unlabelled target ones. No target means no adaptation."""

    source: Sequence[Recording]
    target: Sequence[Recording]
    classes: tuple[str, ...]
    healthy: str | None = None
    seed: int = 0
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        if any(recording.label is not None for recording in self.target):
            raise ValueError("Target recordings must reach a method without their labels.")


class WindowScores(NamedTuple):
    """Answers for consecutive windows of one recording, one row per window."""

    start_s: NDArray[np.float64]
    end_s: NDArray[np.float64]
    probabilities: NDArray[np.float32]
    novelty: NDArray[np.float32]
    """Distance from the trained classes, scaled so that above 1 is unfamiliar."""
    embedding: NDArray[np.float32]
    rpm: NDArray[np.float32] | None = None
    """The shaft speed that each window was analysed at, if the method used one."""


class Evidence(NamedTuple):
    """How much each line of one spectrum spoke for a diagnosis."""

    title: str
    unit: str
    """``"order"`` or ``"Hz"``."""
    positions: NDArray[np.float32]
    spectrum: NDArray[np.float32]
    contribution: NDArray[np.float32]


class InferenceGraph(NamedTuple):
    """A pure JAX function from batches of windows to probabilities [batch, classes]."""

    function: Callable[..., Any]
    inputs: Mapping[str, tuple[int, ...]]
    """Each float32 argument's name and its shape without the leading batch axis, in order."""
    requirements: Mapping[str, Any]
    """What a caller must do to prepare the inputs, as JSON values."""


class Classifier(Protocol):
    """A fitted method, with its preprocessing."""

    @property
    def notes(self) -> Sequence[str]:
        """What fitting checked and did, in sentences for the user."""

    def scan(self, recording: Recording, *, as_target: bool) -> Iterator[WindowScores]:
        """Score every window in bounded memory, each from its own samples and the speed alone."""

    def explain(self, recording: Recording, label: int, *, as_target: bool) -> Sequence[Evidence]:
        """Say which lines drove the class with index ``label``; empty if the method cannot."""

    def window_inputs(self, recording: Recording) -> Iterator[Mapping[str, NDArray[np.float32]]]:
        """Yield batches of the inputs that ``inference_graph`` takes, in ``scan``'s order."""

    def inference_graph(self, *, as_target: bool) -> InferenceGraph:
        """Give the path from windows to probabilities, for export."""

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Give JSON values and named arrays from which ``Method.restore`` rebuilds this."""


class Method(Protocol):
    """A frozen dataclass of settings (JSON scalars, all with defaults) that fits a classifier."""

    def fit(self, request: FitRequest) -> Classifier:
        """Learn from the source recordings, adapting to the target ones if there are any."""

    def restore(self, values: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Classifier:
        """Rebuild a classifier from what its ``state`` gave."""
