"""An experiment's options, and what they resolve to under a paper's protocol."""

import dataclasses
import pkgutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jaxgear import methods
from jaxgear.data import datasets
from jaxgear.data.splits import Protocol
from jaxgear.errors import InputError

UPPER_BOUND = "upper-bound"
"""The paper's model trained on the target's labels, which no real method may see."""


class Paper(NamedTuple):
    """A paper's default task and sample counts. Its name is also that of its method."""

    task: str
    labels: int
    unlabelled: int


PAPERS = {"ssmcl-da": Paper("A_to_B", 80, 300), "sdaa": Paper("V1_to_V2", 394, 78)}
_RESAMPLED = {"plx120": 8192.0}
_BACKBONE = (
    "encoder",
    "epochs",
    "steps_per_epoch",
    "batch_size",
    "learning_rate",
    "averaged_share",
    "alignment_weight",
)


@dataclass(frozen=True)
class Experiment:
    """Train on one condition's labels, and test on another condition."""

    task: str | None = None
    """Source and target, as in A_to_B (wt), V1_to_V2 (plx120), 3_to_0 (cwru), 30_to_45 (phm2009)
    or 600_to_900 (hit_sm)."""
    dataset: str | None = None
    """wt, plx120, cwru, phm2009 or hit_sm. By default, the one that has the task."""
    data: Path | None = None
    """The data set's own folder. Without it, wt and plx120 are simulated."""
    method: str | None = None
    """A registered method, source-only, upper-bound (trains on target labels), or module:Class."""
    labels: int | None = None
    """Labelled source windows per class. By default, the paper's."""
    seeds: int = 1
    """How many times to repeat the run."""
    out: Path | None = None
    """The folder for results. By default, one under runs/ named after the settings."""
    first_seed: int = 0
    seeds_at_once: int | None = None
    """How many seeds train in one program. By default 1 on a CPU and 10 on an accelerator."""
    unlabelled: int | None = None
    """Unlabelled training windows per class and condition. By default, the paper's."""
    test_windows: int = 300
    """The most test windows per class."""
    channels: int = 1
    """Use the first so many accelerometers."""
    epochs: int | None = None
    """Short for --set epochs=N."""
    set: tuple[str, ...] = ()
    """The method's settings, as in --set learning_rate=3e-4 encoder=cnn window_length=2048."""
    compare: bool = True
    """Also train the same model without adaptation."""
    figures: Literal["all", "basic", "none"] = "all"
    """basic is the confusion matrix and learning curves; all adds t-SNE, PDF, CDF, spectrograms."""
    variant: datasets.Variant = field(default_factory=datasets.Variant)


class Plan(NamedTuple):
    """An experiment with nothing left to a default."""

    dataset: str
    task: str
    method_name: str
    method: Any
    protocol: Protocol
    seeds: range

    def settings(self, experiment: Experiment) -> dict[str, Any]:
        """Everything that decides the result, apart from the recordings themselves."""
        return {
            "dataset": self.dataset,
            "task": self.task,
            "simulated": experiment.data is None,
            "method": self.method_name,
            "seeds": list(self.seeds),
            "compare": experiment.compare,
            "variant": dataclasses.asdict(experiment.variant),
            "protocol": dataclasses.asdict(self.protocol),
            "method_settings": dataclasses.asdict(self.method),
        }


def _method(paper: str, name: str, experiment: Experiment, dataset: str) -> Any:
    from jaxgear.methods.neural import NeuralMethod

    reference: Any = methods.create(paper)
    if name in (methods.SOURCE_ONLY, UPPER_BOUND):
        method = reference.unadapted()
    elif ":" in name:
        try:
            method = pkgutil.resolve_name(name)()
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot load the method {name}: {error}.") from error
    else:
        method = methods.create(name)

    if isinstance(method, NeuralMethod):
        shared = ("window_length", *(() if method.has_own_backbone else _BACKBONE))
        inherited = {setting: getattr(reference, setting) for setting in shared}
        method = dataclasses.replace(method, sample_rate=_RESAMPLED.get(dataset), **inherited)
    epochs = () if experiment.epochs is None else (f"epochs={experiment.epochs}",)
    changes = methods.parse_settings(type(method), (*experiment.set, *epochs))
    return dataclasses.replace(method, **changes)


def resolve(paper: str, experiment: Experiment) -> Plan:
    """Fill in what ``experiment`` leaves to the paper, and refuse what makes no sense."""
    defaults = PAPERS[paper]
    if min(experiment.seeds, experiment.seeds_at_once or 1, experiment.first_seed + 1) < 1:
        raise InputError("Counts of seeds must be 1 or more, and --first-seed 0 or more.")
    dataset = experiment.dataset or datasets.dataset_of(experiment.task or defaults.task)
    task = experiment.task or datasets.find(dataset).default_task
    name = experiment.method or paper
    method = _method(paper, name, experiment, dataset)
    protocol = Protocol(
        window_length=getattr(method, "window_length", Protocol.window_length),
        sample_rate=getattr(method, "sample_rate", None),
        labels=defaults.labels if experiment.labels is None else experiment.labels,
        unlabelled=defaults.unlabelled if experiment.unlabelled is None else experiment.unlabelled,
        test_windows=experiment.test_windows,
        channels=experiment.channels,
    )
    seeds = range(experiment.first_seed, experiment.first_seed + experiment.seeds)
    return Plan(dataset, task, name, method, protocol, seeds)
