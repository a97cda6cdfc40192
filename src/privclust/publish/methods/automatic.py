"""The method of a run that names none: a mixture for categories and flags, and else k-means."""

import math
from contextlib import suppress
from dataclasses import dataclass

from privclust.curator.curator import Curator
from privclust.errors import ParameterError
from privclust.model.space import without_outcomes
from privclust.publish.methods.base import Method
from privclust.publish.methods.kmeans import KMeans
from privclust.publish.methods.mixture import LatentClasses
from privclust.publish.prepare.lattice import find_lattice
from privclust.publish.prepare.steps import Prepared
from privclust.schema.columns import NumberColumn, by_kind

_FEWEST_COLUMNS = 3
"""Fewer answers fit many sets of classes equally well."""
_FLAG_RANGE = 3
"""The most whole numbers within a flag's estimated bounds, which leave room beside its two."""


@dataclass(frozen=True)
class Automatic(KMeans):
    def prepare(self, curator: Curator) -> tuple[Method, Prepared]:
        """Flags that are not declared as such show in their noisy bounds and counts."""
        numbers = by_kind(without_outcomes(curator.schema.columns)).numbers
        mixture = self._mixture(curator)
        if mixture and all(map(_is_flag, numbers.values())):
            return mixture.prepare(curator)
        method, prepared = super().prepare(curator)
        return mixture if mixture and _are_flags(prepared) else method, prepared

    def _mixture(self, curator: Curator) -> LatentClasses | None:
        """Unless the run is past its limits, or allows no δ."""
        if len(without_outcomes(curator.schema.columns)) < _FEWEST_COLUMNS:
            return None
        with suppress(ParameterError):
            (mixture := LatentClasses(self.n_clusters)).check()
            mixture.needs(curator.schema.columns)
            return None if curator.allowances[-1].pure else mixture
        return None


def _is_flag(column: NumberColumn) -> bool:
    return column.aggregate == "any" or (column.is_whole and column.bounds == (0, 1))


def _are_flags(prepared: Prepared) -> bool:
    curator, space = prepared.curator, prepared.space
    if curator.allowance.pure or any(category.only for category in space.weighted):
        return False
    spans = [math.floor(axis.upper) - math.ceil(axis.lower) + 1 for axis in space.axes]
    if not 1 < max(spans, default=0) <= _FLAG_RANGE:
        return False
    whole = find_lattice(prepared)
    return all(is_whole for is_whole, span in zip(whole, spans, strict=True) if span != 1)
