"""The files that are made of a release alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, TypeAlias

from polars import DataFrame

from privclust.errors import ParameterError
from privclust.model.contrasts import contrast_lines, has_contrasts, reference_place
from privclust.model.lines import changes_of, lines_of, overall_of
from privclust.release import Release
from privclust.report.curves import curves_of
from privclust.report.measures import measures_of
from privclust.report.microcluster_map import map_microclusters
from privclust.report.rules import rules_of, rules_text
from privclust.report.segments import segments_page
from privclust.report.workbook import write_workbook
from privclust.support.progress import Notify
from privclust.tables.writing.csv import write_csv

Writer: TypeAlias = Callable[[BinaryIO, Release], None]

REPORT = "report.html"
LINES = "segments.csv"
WORKBOOK = "segments.xlsx"
OVERALL = "overall.csv"
CONTRASTS = "contrasts.csv"
CHANGES = "changes.csv"
RULES = "rules.txt"
PLOT_FORMATS = ("svg", "pdf", "png")
_PLOTS: dict[str, Callable[[Release], object]] = {
    "profiles": measures_of,
    "map": map_microclusters,
    "survival": curves_of,
    "contrasts": has_contrasts,
}
"""By the name of its method, what each plot needs."""


@dataclass(frozen=True)
class Presentation:
    """What changes a result's files, and costs nothing."""

    reference: int | None = None
    plots: tuple[str, ...] = ()
    """Their formats."""

    def __post_init__(self) -> None:
        if unknown := set(self.plots) - set(PLOT_FORMATS):
            raise ParameterError(f"--plots takes {', '.join(PLOT_FORMATS)}, not {min(unknown)!r}.")

    def check_reference(self, numbers: Iterable[int]) -> None:
        if self.reference not in (None, *numbers):
            raise ParameterError(
                f"There is no segment {self.reference} to be the reference. They count from 0."
            )

    def applied(self, release: Release, notify: Notify) -> Release:
        """The release may be paid for, so a reference that it lacks is no error."""
        if self.reference in release.numbers:
            return release.model_copy(update={"reference": self.reference})
        if self.reference is not None:
            instead = release.numbers[reference_place(release)]
            notify([f"There is no segment {self.reference}, so the reference is {instead}."])
        return release


PLAIN = Presentation()


def plot_files(formats: Iterable[str] = PLOT_FORMATS) -> dict[str, tuple[str, str]]:
    return {f"plot-{plot}.{form}": (plot, form) for form in formats for plot in _PLOTS}


def views_of(release: Release, plots: Iterable[str] = ()) -> dict[str, Writer]:
    tables: dict[str, tuple[Callable[[Release], DataFrame], object]] = {
        LINES: (lines_of, True),
        OVERALL: (overall_of, release.description and release.description.figures[0].overall),
        CONTRASTS: (contrast_lines, has_contrasts(release)),
        CHANGES: (changes_of, release.earlier),
    }
    return {
        REPORT: _write_report,
        WORKBOOK: write_workbook,
        **({RULES: _write_rules} if rules_of(release) else {}),
        **{name: partial(_write_lines, make) for name, (make, has) in tables.items() if has},
        **{
            name: partial(_write_plot, plot, form)
            for name, (plot, form) in plot_files(plots).items()
            if _PLOTS[plot](release)
        },
    }


def _write_report(file: BinaryIO, release: Release) -> None:
    file.write(segments_page(release).encode(errors="replace"))


def _write_rules(file: BinaryIO, release: Release) -> None:
    file.write(rules_text(release).encode())


def _write_lines(make: Callable[[Release], DataFrame], file: BinaryIO, release: Release) -> None:
    lines = make(release)
    write_csv(file, lines.columns, [lines])


def _write_plot(plot: str, form: str, file: BinaryIO, release: Release) -> None:
    getattr(release, f"plot_{plot}")().savefig(file, format=form, dpi=300)
