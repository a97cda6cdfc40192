"""The page that travels with a protected copy."""

from collections.abc import Sequence

import polars as pl

from privclust.handover.pages.distributions import Distribution, missing_share, sample_size, sampled
from privclust.privacy.guarantee import Guarantee
from privclust.support.html import render

MOST_DRAWN = 30


def copy_page(
    copy: pl.DataFrame, method: str, guarantee: Guarantee, sensitive: Sequence[str] = ()
) -> str:
    """It is as private as the copy and its guarantee, from which alone it is made."""
    return render(
        "copy.html",
        guarantee=guarantee,
        method=method,
        lines=len(copy),
        width=copy.width,
        sensitive=sensitive,
        **cards_of(copy),
    )


def cards_of(copy: pl.DataFrame) -> dict[str, object]:
    drawn = copy.get_columns()[:MOST_DRAWN]
    pairs = zip(sampled(drawn), drawn, strict=True)
    return {
        "sample": min(sample_size(len(drawn)), len(copy)),
        "columns": [(Distribution.of(some), missing_share(cells)) for some, cells in pairs],
    }
