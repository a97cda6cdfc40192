"""A preview's figures, and the ε that they recommend."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from privclust.errors import ParameterError
from privclust.evaluate.preview.rehearsal import Forecast
from privclust.evaluate.preview.text import MEANING, advice, overview
from privclust.support.checks import check_number
from privclust.support.html import render
from privclust.support.names import find, suggestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TYPES = {"statistic": pl.String, "column": pl.String}


@dataclass(frozen=True, repr=False)
class Preview:
    """What each of some budgets would buy. `preview` makes one. In a notebook, it is a table.

    Attributes
    ----------
    title : str
        What was run, and on which rows.
    notes : tuple of str
        What it assumed, and what it does not protect.
    lines : tuple of named tuples
        The lines of `to_polars`.
    """

    title: str
    notes: tuple[str, ...]
    lines: tuple[Forecast, ...]

    def to_polars(self) -> pl.DataFrame:
        """The figures, in a `typical` run and at the edge of the `worst_tenth` of runs.

        For the statistics `size`, `mean`, `median`, `share` and `survival`, they are half the
        width of a run's middle 95% interval, in the units of `column`. A line with no column is of
        all columns, and its `mean` is a share of their ranges. `smallest_segment` is a size.
        Infinity stands for blank figures, a refused run, or no segment found.

        Returns
        -------
        polars.DataFrame
            A line for each `epsilon`, `statistic` and `column`.
        """
        types = {name: _TYPES.get(name, pl.Float64) for name in Forecast._fields}
        return pl.DataFrame(self.lines, types, orient="row")

    def recommend(self, precision: float = 0.02, column: str | None = None) -> float | None:
        """The least ε tried from which on nine runs in ten have this precision.

        Parameters
        ----------
        precision : float, default=0.02
            Half the width of a run's middle interval. With no `column`, it is a share of the range.
        column : str or None, default=None
            The column whose means or shares matter, and in whose units `precision` is. None takes
            the means of all columns; or, if none is numeric, their shares.

        Returns
        -------
        float or None
            None if no ε that was tried is enough.
        """
        least = None
        for line in reversed(self._judged(precision, column)):
            if line.worst_tenth > precision:
                break
            least = line.epsilon
        return least

    def advise(self, precision: float = 0.02, column: str | None = None) -> str:
        """`recommend`, in words.

        Parameters
        ----------
        precision : float, default=0.02
            As for `recommend`.
        column : str or None, default=None
            As for `recommend`.

        Returns
        -------
        str
            The ε to take, or what else to change.
        """
        return advice(self._judged(precision, column), precision, self.recommend(precision, column))

    def plot(self, precision: float = 0.02, column: str | None = None) -> "Figure":
        """Draw the intervals' widths and the smallest segment against ε.

        Parameters
        ----------
        precision : float, default=0.02
            The precision to mark, as for `recommend`.
        column : str or None, default=None
            The column whose intervals to draw. None draws those of all.

        Returns
        -------
        matplotlib.figure.Figure
            Its `savefig` writes PDF, SVG or PNG.
        """
        from privclust.evaluate.preview.plot import plot_preview

        judged = self._judged(precision, column)
        return plot_preview(
            self.title, self.lines, judged, precision, self.recommend(precision, column)
        )

    def _judged(self, precision: float, column: str | None) -> list[Forecast]:
        """For each ε, the line that a precision is held against."""
        names = list(dict.fromkeys(line.column for line in self.lines if line.column))
        column = checked_column(precision, column, names)
        own = [line for line in self.lines if line.column == column]
        statistic = "mean" if any(line.statistic == "mean" for line in own) else "share"
        return [line for line in own if line.statistic == statistic]

    def _repr_html_(self) -> str:
        rows = list(zip(*overview(self.lines), strict=True))
        return render(
            "preview.html", preview=self, rows=rows, meaning=MEANING, advice=self.advise()
        )

    def __repr__(self) -> str:
        return f"<Preview: {self.title} {self.advise()}>"


def checked_column(precision: float, column: str | None, names: list[str]) -> str | None:
    """The column's name as the schema spells it, if the precision suits it."""
    if column is None:
        check_number("The precision, as a share of the range such as 0.02,", precision, 0, 1)
        return None
    check_number("The precision", precision, above=0)
    if (found := find(str(column), names)) is None:
        raise ParameterError(f"No column {column!r} is previewed. {suggestion(str(column), names)}")
    return found
