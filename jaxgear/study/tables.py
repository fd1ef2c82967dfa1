"""A grid's results as Markdown, CSV and LaTeX."""

import csv
import io
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple


def mean_and_deviation(values: Sequence[float]) -> tuple[float, float | None]:
    """The deviation is the sample's, and None for one value."""
    return statistics.mean(values), statistics.stdev(values) if len(values) > 1 else None


class Score(NamedTuple):
    """One method on one task, over the seeds that have finished."""

    row: str
    column: str
    accuracies: Sequence[float]
    simulated: bool
    published: float | None
    same_data_as_published: bool

    @property
    def mean(self) -> float:
        return mean_and_deviation(self.accuracies)[0]

    @property
    def deviation(self) -> float | None:
        return mean_and_deviation(self.accuracies)[1] if self.accuracies else None


def as_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    """Rows under the union of their keys."""
    rows = list(rows)
    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def scores_csv(scores: Sequence[Score]) -> str:
    """One line per score, in percent."""
    return as_csv(
        {
            "task": score.row,
            "method": score.column,
            "data": "simulated" if score.simulated else "real",
            "seeds": len(score.accuracies),
            "mean": round(100 * score.mean, 2) if score.accuracies else None,
            "std": score.deviation and round(100 * score.deviation, 2),
            "published": score.published,
            "published_on_same_data": score.published and score.same_data_as_published,
        }
        for score in scores
    )


def _text(score: Score, seeds: int) -> str:
    ours = f"{100 * score.mean:.2f}" if score.accuracies else "not run"
    if score.deviation is not None:
        ours += f" ± {100 * score.deviation:.2f}"
    if 0 < len(score.accuracies) < seeds:
        ours += f" (n={len(score.accuracies)})"
    if score.published is None:
        return ours
    return f"{ours} [{score.published:g}{'' if score.same_data_as_published else '†'}]"


def _layout(scores: Sequence[Score]) -> tuple[list[list[str]], str]:
    """The cells, header first, and the caption."""
    seeds = max(len(score.accuracies) for score in scores)
    rows: dict[str, list[str]] = {}
    for score in scores:
        name = f"{score.row} ({'simulated' if score.simulated else 'real'})"
        rows.setdefault(name, [name]).append(_text(score, seeds))
    caption = f"Target accuracy in percent: mean ± standard deviation over {seeds} seed(s)."
    if any(score.published is not None for score in scores):
        caption += " In brackets, the published figure; † marks one measured on other data."
    if any(score.column == "upper-bound" for score in scores):
        caption += " The upper bound is trained on the target's labels."
    return [["Task", *dict.fromkeys(score.column for score in scores)], *rows.values()], caption


def markdown(scores: Sequence[Score]) -> str:
    (header, *body), caption = _layout(scores)
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body)]
    return "\n".join([*lines, "", caption, ""])


def latex(scores: Sequence[Score]) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"([_%&#$])", r"\\\1", text)
        return text.replace("±", r"$\pm$").replace("†", r"$^\dagger$")

    (header, *body), caption = _layout(scores)
    first, *rest = (" & ".join(map(escaped, cells)) + r" \\" for cells in (header, *body))
    opening = rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
    table = [opening, r"\hline", first, r"\hline", *rest, r"\hline", r"\end{tabular}"]
    return "\n".join(
        [r"\begin{table}", rf"\caption{{{escaped(caption)}}}", *table, r"\end{table}", ""]
    )
