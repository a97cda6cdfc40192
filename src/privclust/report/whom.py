"""Whom the figures are about, and whom they leave out."""

from typing import NamedTuple

from privclust.model.figures import APART, Figures
from privclust.model.record import Record
from privclust.schema.columns import CategoryColumn
from privclust.support.numbers import format_share, outward


class Whom(NamedTuple):
    caveat: str = ""
    """What a figure must never be shown without."""
    remark: str = ""
    """The rest, where there is room for it."""


class Outsiders(NamedTuple):
    """Some units that are labelled -1."""

    name: str
    size: str
    interval: str
    share: float
    """Of all units."""
    units: str

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.size} {self.units} ({self.interval}), who are labelled -1 and "
            "are in no segment's figures."
        )


def units_of(release: Record) -> str:
    schema = release.schema_
    return "kept rows" if schema.rows_per_person else "people" if schema.person else "rows"


def whom_of(release: Record, which: str = "") -> Whom:
    """`which` narrows the segment's units down, as "with a value" does."""
    words = f"of {units_of(release)} {which}".strip()
    if not release.schema_.rows_per_person:
        return Whom(remark=words)
    least = release.description.least_dropped if release.description else None
    share = outward(least or 0, 2, up=False)
    return Whom(
        words,
        f"at least {format_share(share)} of rows dropped" if share else "share dropped unknown",
    )


def recorded_only(release: Record, name: str, recorded: Figures | None) -> str:
    """The words for those whom a column's figures are about, unless that is everyone."""
    if recorded and not surely_incomplete(recorded):
        return ""
    is_category = isinstance(release.schema_.columns[name], CategoryColumn)
    return "with a level" if is_category else "with a value"


def surely_incomplete(recorded: Figures) -> bool:
    """By two margins, since among many full columns some would pass one by chance."""
    pairs = zip(recorded.estimates, recorded.margins, strict=True)
    return any(share is not None and share + 2 * (margin or 0) < 1 for share, margin in pairs)


def outsiders_of(release: Record) -> list[Outsiders]:
    """Those whose number stands out from the noise."""
    counts = release.description.outsiders if release.description else {}
    total = sum(release.sizes) + sum(count.estimate for count in counts.values())
    return [
        Outsiders(
            APART[reason],
            f"{count.estimate:,}",
            f"{count.low:,} to {count.high:,}",
            count.estimate / total,
            units_of(release),
        )
        for reason, count in counts.items()
    ]
