"""The page that travels with a protected copy."""

from collections.abc import Sequence

import polars as pl

from privclust.privacy.guarantee import Guarantee
from privclust.report.distributions import Distribution, missing_share, sample_size, sampled
from privclust.report.pages import render

MOST_DRAWN = 30


def copy_page(
    copy: pl.DataFrame, method: str, guarantee: Guarantee, sensitive: Sequence[str] = ()
) -> str:
    """It is as private as the copy and its guarantee, from which alone it is made."""
    drawn = copy.get_columns()[:MOST_DRAWN]
    return render(
        "copy.html",
        guarantee=guarantee,
        method=method,
        lines=len(copy),
        width=copy.width,
        sensitive=sensitive,
        sample=sample_size(len(drawn)),
        columns=[
            (Distribution.of(some), missing_share(cells))
            for some, cells in zip(sampled(drawn), drawn, strict=True)
        ],
    )
