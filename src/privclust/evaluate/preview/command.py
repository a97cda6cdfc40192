"""A preview from the command line's files and words, and its plot in a file."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from privclust.errors import ParameterError
from privclust.evaluate.preview.plan import PreviewPlan
from privclust.evaluate.preview.result import Preview, checked_column
from privclust.evaluate.preview.rows import like_file, made_up
from privclust.runs.bounds import DeclaredBounds
from privclust.support.files import write_file
from privclust.support.progress import Notify, Progress
from privclust.tables.options import ReadOptions

_FORMATS = ("png", "svg", "pdf")


class Wanted(NamedTuple):
    precision: float
    column: str | None


def parse_precision(text: str) -> Wanted:
    """
    >>> parse_precision("2%"), parse_precision("age=1.5")
    (Wanted(precision=0.02, column=None), Wanted(precision=1.5, column='age'))
    """
    name, named, number = (part.strip() for part in text.rpartition("="))
    try:
        if number.endswith("%") and not named:
            return Wanted(float(number[:-1]) / 100, None)
        return Wanted(float(number), name if named else None)
    except ValueError:
        raise ParameterError(
            f"Cannot read --precision {text!r}. Write a share of each column's range, as in 2%, "
            "or a column and a number in its units, as in age=1.5."
        ) from None


def parse_epsilons(texts: Sequence[str]) -> list[float]:
    try:
        return [float(text) for text in texts]
    except ValueError:
        raise ParameterError("Cannot read --epsilon. Write numbers, as in 0.5,1,2.") from None


def preview_files(
    plan: PreviewPlan,
    like: str | None,
    *,
    people: int | None,
    reading: ReadOptions,
    bounds: DeclaredBounds,
    wanted: Wanted,
    plot: Path | None,
    force: bool,
    progress: Progress | None,
    notify: Notify,
) -> Preview:
    form = plot.suffix.lower()[1:] if plot else None
    if plot and form not in _FORMATS:
        raise ParameterError(f"The plot is a picture. End --plot in .{', .'.join(_FORMATS)}.")
    if plot and plot.exists() and not force:
        raise ParameterError(f"{plot} already exists. Choose another --plot, or add --force.")
    if like is None:
        stand_in = made_up(reading, bounds, people, plan.clusters)
    else:
        stand_in = like_file(like, reading, bounds, people, plan.clusters, notify)
    checked_column(*wanted, list(stand_in.known))
    with write_file(plot, overwrite=force) if plot else nullcontext() as file:
        preview = plan.run(stand_in, progress)
        if file:
            preview.plot(*wanted).savefig(file, format=form, dpi=150)
    return preview
