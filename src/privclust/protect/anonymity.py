"""k-anonymous copies. The four methods differ only in their columns and their order of seeds."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.stats import kendalltau
from sklearn.base import BaseEstimator

from privclust.arrays import Floats, Ints
from privclust.errors import ParameterError, PrivclustWarning
from privclust.parameters import check_choice, check_number, check_whole
from privclust.privacy.guarantee import Guarantee
from privclust.protect.attributes import Attribute, read_attributes
from privclust.protect.generalise import generalise, verify
from privclust.protect.grouping import group
from privclust.protect.loss import certainty_penalty
from privclust.protect.ranking import symmetric_uncertainty
from privclust.tables.frames import as_table
from privclust.tables.outcomes import leave_out_outcomes
from privclust.tables.schema import Schema

__all__ = ["AKA", "GCCG", "MDAV", "UPA", "Anonymiser", "verify"]

_TAU_ROWS = 1000


class Anonymiser(BaseEstimator):  # type: ignore[misc]
    """Replaces each unit, a row or a person, by its group of `group_size` or more.

    `publish` is "means" or "ranges". A `schema` declares the categories and the person column.

    After fitting, `copy_` is the text to publish and `guarantee_` says what it protects. It is in
    the units' order, so shuffle it before it leaves. `selected_` names the table's columns that
    it covers. For the holder alone are `groups_`, `notes_`, and `loss_`, the certainty penalty.
    """

    def __init__(
        self, group_size: int = 5, publish: str = "means", *, schema: Schema | None = None
    ) -> None:
        self.group_size = group_size
        self.publish = publish
        self.schema = schema

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        check_whole("The group size", self.group_size, least=2)
        check_choice("publish", self.publish, ("means", "ranges"))
        if not isinstance(self.schema, Schema | None):
            raise ParameterError("schema must be a Schema. Read a file with `Schema.load(path)`.")

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Each unit's group mean, or its range's midpoint, in the columns `selected_`.

        `X` is an array, a frame or a Table. A category comes back as the code of the group's
        commonest. Only UPA reads `y`, a label for each unit.
        """
        self.check()
        whole, size = as_table(X, self.schema), int(self.group_size)
        table, outcomes = leave_out_outcomes(whole)
        if self.schema and self.schema.person and not table.person:
            raise ParameterError(
                "The schema names a person column, but this Table was read without one, so the "
                "groups would count rows. Read the table with that schema."
            )
        usable, notes = read_attributes(table, size)
        notes = [*outcomes, *notes]
        chosen = self._select(usable, y)
        points = np.hstack([attribute.coordinates() for attribute in chosen])
        groups = group(points, size, self._turns(chosen))
        centres, copy = generalise(chosen, groups, self.publish == "ranges")
        verify(copy, size)

        self.groups_, self.copy_, self.notes_ = groups, copy, tuple(notes)
        self.selected_ = [attribute.name for attribute in chosen]
        self.n_features_in_ = len(whole.columns)
        categories = [at for at, attribute in enumerate(chosen) if attribute.column.categories]
        penalty = certainty_penalty(_side_by_side(chosen), groups, categories)
        # A column that the method withholds is wholly lost.
        self.loss_ = (penalty * len(chosen) + len(usable) - len(chosen)) / len(usable)
        self.guarantee_ = self._guarantee(table.person is not None)
        if whole is not X:  # whoever made a Table reports its notices, and `notes_` with them
            for note in (*table.notices, *notes):
                warnings.warn(note, PrivclustWarning, stacklevel=2)
        return centres

    def _select(self, attributes: list[Attribute], y: Any) -> list[Attribute]:
        return attributes

    def _turns(self, attributes: list[Attribute]) -> Ints | None:
        """The order in which units become seeds, or None for MDAV's rule."""
        return None

    def _guarantee(self, by_person: bool) -> Guarantee:
        size, units = int(self.group_size), "people" if by_person else "rows"
        limits = [
            "Where a group's members are alike in a column, the copy shows that value for each of "
            "them, and anyone who can place a person in the group learns it.",
            "The ends of a range are members' real values, the table's extremes among them, and "
            "every category in a group is listed, even if one member alone has it."
            if self.publish == "ranges"
            else "Whoever knows the other members of a group, or that their cells were missing, "
            "can undo its mean and get the last member's value. An extreme value shows through "
            "its group's mean, and a group's category may be one member's alone.",
            "Two copies that share people can be intersected, which can single a person out.",
            "The copy is made from the exact data with no noise, so it can show that someone is in "
            f"the table, and it shows the number of {units}. This is not differential privacy.",
        ]
        if not by_person:
            limits.append(
                "No person column was given, so groups count rows. A person with several rows may "
                "fill a group alone."
            )
        return Guarantee(
            kind="k-anonymity",
            group_size=size,
            unit="person" if by_person else "row",
            protects=(
                f"Each combination of published values is shared by {size} or more {units}, so "
                "those values alone cannot say which line of a group is whose.",
            ),
            discloses=tuple(limits),
        )


class MDAV(Anonymiser):
    """Maximum distance to average vector: groups form from the outside in. The one to use.

    >>> model = MDAV(group_size=2)
    >>> model.fit_transform([[20], [60], [24], [70]]).ravel().tolist()
    [22.0, 65.0, 22.0, 65.0]
    >>> model.guarantee_.headline
    'k-anonymity in groups of 2 or more rows'
    """


class GCCG(Anonymiser):
    """A reconstruction: the free row with the top grade, its sum of scaled values, is the seed.

    >>> GCCG(group_size=2).fit([[20], [60], [24], [70]]).copy_.row(0, named=True)
    {'column_1_min': '20', 'column_1_max': '24'}
    """

    def __init__(
        self, group_size: int = 5, publish: str = "ranges", *, schema: Schema | None = None
    ) -> None:
        super().__init__(group_size, publish, schema=schema)

    def _turns(self, attributes: list[Attribute]) -> Ints:
        grades = np.sum([attribute.scaled() for attribute in attributes], axis=0)
        return np.argsort(np.argsort(-grades, kind="stable"))


class AKA(GCCG):
    """A reconstruction: as GCCG, but the seeds are every k-th row in order of grade.

    >>> AKA(group_size=2).fit([[20], [60], [24], [70]]).groups_.tolist()
    [1, 0, 1, 0]
    """

    def _turns(self, attributes: list[Attribute]) -> Ints:
        ranks = super()._turns(attributes)
        return ranks % int(self.group_size) * len(ranks) + ranks


class UPA(GCCG):
    """A reconstruction: GCCG on the share `keep` of columns with most symmetric uncertainty.

    Of two numeric columns whose Kendall's tau is beyond ±`redundancy`, the lower ranked goes.

    >>> rows = [[1, 20], [2, 60], [2, 24], [1, 70]]
    >>> UPA(group_size=2).fit(rows, y=[0, 1, 1, 0]).selected_
    ['column_1']
    """

    def __init__(
        self,
        group_size: int = 5,
        publish: str = "ranges",
        *,
        keep: float = 0.5,
        redundancy: float = 0.8,
        schema: Schema | None = None,
    ) -> None:
        super().__init__(group_size, publish, schema=schema)
        self.keep = keep
        self.redundancy = redundancy

    def check(self) -> None:
        super().check()
        for name, share in (("keep", self.keep), ("redundancy", self.redundancy)):
            if share != 1:
                check_number(f"{name}, unless it is 1,", share, above=0, below=1)

    def _select(self, attributes: list[Attribute], y: Any) -> list[Attribute]:
        scores = np.asarray(symmetric_uncertainty(_side_by_side(attributes), y))
        count = max(1, int(np.ceil(round(self.keep * len(attributes), 9))))
        kept: list[int] = []
        for at in np.argsort(-scores, kind="stable")[:count].tolist():
            if not any(_tau(attributes[at], attributes[by]) > self.redundancy for by in kept):
                kept.append(at)
        return [attributes[at] for at in sorted(kept)]


def _side_by_side(attributes: list[Attribute]) -> Floats:
    return np.stack([attribute.values for attribute in attributes]).T


def _tau(one: Attribute, other: Attribute) -> float:
    """The size of Kendall's tau, on evenly spaced units. Categories have no order, so no tau."""
    if one.column.categories or other.column.categories:
        return 0.0
    step = -(-len(one.values) // _TAU_ROWS)
    tau = kendalltau(one.values[::step], other.values[::step]).statistic
    return float(np.nan_to_num(abs(tau)))
