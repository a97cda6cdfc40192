"""k-anonymous copies. The four methods differ only in their columns and their order of seeds."""

import warnings
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from scipy.stats import rankdata
from sklearn.base import BaseEstimator

from privclust.errors import ParameterError, PrivclustWarning
from privclust.protect.attributes import Attribute, read_attributes
from privclust.protect.diversity import check_reachable, diversify, variety, verify_diverse
from privclust.protect.generalise import generalise, verify
from privclust.protect.grouping import group
from privclust.protect.loss import certainty_penalty
from privclust.protect.promise import promise
from privclust.protect.ranking import symmetric_uncertainty
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import check_choice, check_number, check_whole, sharing
from privclust.support.names import listed
from privclust.tables.declared import as_schema
from privclust.tables.features import collected, note_features
from privclust.tables.frames import as_table
from privclust.tables.outcomes import leave_out_outcomes
from privclust.tables.repeats.refusal import check_unit

__all__ = ["AKA", "GCCG", "MDAV", "UPA", "Anonymiser", "verify"]

_TAU_ROWS = 1000


class Anonymiser(BaseEstimator):  # type: ignore[misc]
    """Replaces each unit, a row or a person, by its group.

    Parameters
    ----------
    group_size : int, default=5
        The k of k-anonymity, from 2.
    publish : "means" or "ranges", default="means"
        What the copy holds of each group.
    diversity : int or None, default=None
        Groups are merged until each holds so many different values of every sensitive column.
    schema : Schema or None, default=None
        It declares the categories and the person column. A column with `role = "describe"` is
        sensitive: it is never grouped on, and **goes into the copy unchanged**.
    person : str, False or None, default=None
        The column that says which rows are one person's, or False if each row is a different
        person. It overrides the schema's. With neither, a frame in which people seem to repeat is
        refused.

    Attributes
    ----------
    copy_ : polars.DataFrame
        The text to publish. It is in the units' order, so shuffle it before it leaves.
    guarantee_ : Guarantee
        What the copy protects.
    selected_ : list of str
        The table's columns that were grouped on.
    sensitive_ : list of str
        The sensitive columns, which follow those in the copy.
    groups_ : array of (units,)
        Each unit's group. Confidential.
    loss_ : float
        The certainty penalty, from 0 to 1. Confidential.
    notes_ : tuple of str
        Notices about the table. Confidential.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : array of str
        Their names, if `X` was a frame.
    """

    def __init__(
        self,
        group_size: int = 5,
        publish: str = "means",
        *,
        diversity: int | None = None,
        schema: Schema | None = None,
        person: str | Literal[False] | None = None,
    ) -> None:
        self.group_size = group_size
        self.publish = publish
        self.diversity = diversity
        self.schema = schema
        self.person = person

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        check_whole("The group size", self.group_size, least=2)
        check_choice("publish", self.publish, ("means", "ranges"))
        if self.diversity is not None:
            check_whole("diversity", self.diversity, least=2)
        if not isinstance(self.schema, Schema | None):
            raise ParameterError("schema must be a Schema. Read a file with `Schema.load(path)`.")
        as_schema(self.schema, self.person)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Group the units, and make `copy_`.

        Parameters
        ----------
        X : array or frame
            The table.
        y : array of (units,) or None, default=None
            Known classes, by which `UPA` selects columns. The other methods ignore them.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """`fit`, and give the copy as numbers.

        Parameters
        ----------
        X : array or frame
            The table.
        y : array of (units,) or None, default=None
            Known classes, by which `UPA` selects columns. The other methods ignore them.

        Returns
        -------
        array of (units, selected columns)
            Each unit's group mean, or its range's midpoint. A category is the code of the group's
            commonest.
        """
        self.check()
        schema, size = as_schema(self.schema, self.person), int(self.group_size)
        whole = as_table(X := collected(X), schema)
        table, outcomes = leave_out_outcomes(check_unit(whole), carry=True)
        if schema.person and not table.person:
            raise ParameterError(
                "The schema names a person column, but this Table was read without one, so the "
                "groups would count rows. Read the table with that schema."
            )
        usable, sensitive, notes = read_attributes(table, size)
        if self.diversity:
            check_reachable(sensitive, self.diversity)
        notes = [*outcomes, *notes]
        chosen = self._select(usable, y)
        points = np.hstack([attribute.coordinates() for attribute in chosen])
        groups = group(points, size, self._turns(chosen))
        if self.diversity:
            groups = diversify(points, groups, sensitive, self.diversity)
        ranges = self.publish == "ranges"
        centres, copy = generalise(chosen, groups, ranges, sensitive)
        self.sensitive_ = [cells.name for cells in sensitive]
        self.verify(copy)
        if sensitive:
            notes += self._sensitive_notes(copy, groups, "people" if table.person else "rows")

        self.groups_, self.copy_, self.notes_ = groups, copy, tuple(notes)
        self.selected_ = [attribute.name for attribute in chosen]
        note_features(self, X)
        categories = [at for at, attribute in enumerate(chosen) if attribute.levels]
        penalty = certainty_penalty(_side_by_side(chosen), groups, categories)
        # A column that the method withholds is wholly lost.
        self.loss_ = (penalty * len(chosen) + len(usable) - len(chosen)) / len(usable)
        self.guarantee_ = promise(
            size, ranges, table.person is not None, self.sensitive_, self.diversity
        )
        if whole is not X:  # whoever made a Table reports its notices, and `notes_` with them
            for note in (*table.notices, *notes):
                warnings.warn(note, PrivclustWarning, stacklevel=2)
        return centres

    def verify(self, copy: pl.DataFrame) -> None:
        """Refuse a copy that breaks the guarantee.

        Parameters
        ----------
        copy : polars.DataFrame
            Text with the columns of `copy_`, such as the file as it was written.
        """
        published, sensitive = self._split(copy)
        verify(published, int(self.group_size))
        if self.diversity:
            verify_diverse(published, sensitive, self.diversity)

    def _split(self, copy: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.Series]]:
        columns, grouped = copy.get_columns(), copy.width - len(self.sensitive_)
        return pl.DataFrame(columns[:grouped]), columns[grouped:]

    def _sensitive_notes(self, copy: pl.DataFrame, groups: Ints, units: str) -> list[str]:
        notes = [f"Sensitive, so in the copy unchanged: {listed(self.sensitive_)}."]
        if self.diversity:
            sizes = np.bincount(groups)
            return [
                *notes,
                f"With diversity there are {len(sizes):,} group(s), and the largest has "
                f"{sizes.max():,} {units}.",
            ]
        for name, counts in zip(self.sensitive_, variety(*self._split(copy)), strict=True):
            exposed = int((counts <= 1).sum())
            remedy = " Setting diversity=2 merges such groups." if exposed else ""
            notes.append(
                f"{exposed:,} of {len(counts):,} {units} ({exposed / len(counts):.1%}) sit in a "
                f"group with at most one value of {name!r}.{remedy}"
            )
        return notes

    def _select(self, attributes: list[Attribute], y: Any) -> list[Attribute]:
        return attributes

    def _turns(self, attributes: list[Attribute]) -> Ints | None:
        """The order in which units become seeds, or None for MDAV's rule."""
        return None


@sharing(Anonymiser.__doc__)
class MDAV(Anonymiser):
    """k-anonymity by maximum distance to the average vector. Of the four, it is the one to use.

    Groups form from the outside in.

    Examples
    --------
    >>> model = MDAV(group_size=2)
    >>> model.fit_transform([[20], [60], [24], [70]]).ravel().tolist()
    [22.0, 65.0, 22.0, 65.0]
    >>> model.guarantee_.headline
    'k-anonymity in groups of 2 or more rows'
    """


@sharing(Anonymiser.__doc__)
class GCCG(Anonymiser):
    """k-anonymity by grade, reconstructed from its description as a baseline of RPPP.

    The free row with the top grade, which is its sum of scaled values, is the next group's seed.

    Parameters
    ----------
    publish : "means" or "ranges", default="ranges"
        What the copy holds of each group. The ends of a range are real values.

    Examples
    --------
    >>> GCCG(group_size=2).fit([[20], [60], [24], [70]]).copy_.row(0, named=True)
    {'column_1_min': '20', 'column_1_max': '24'}
    """

    def __init__(
        self,
        group_size: int = 5,
        publish: str = "ranges",
        *,
        diversity: int | None = None,
        schema: Schema | None = None,
    ) -> None:
        super().__init__(group_size, publish, diversity=diversity, schema=schema)

    def _turns(self, attributes: list[Attribute]) -> Ints:
        grades = np.sum([attribute.scaled() for attribute in attributes], axis=0)
        return np.argsort(np.argsort(-grades, kind="stable"))


@sharing(GCCG.__doc__)
class AKA(GCCG):
    """A reconstruction: as GCCG, but the seeds are every k-th row in order of grade.

    Examples
    --------
    >>> AKA(group_size=2).fit([[20], [60], [24], [70]]).groups_.tolist()
    [1, 0, 1, 0]
    """

    def _turns(self, attributes: list[Attribute]) -> Ints:
        ranks = super()._turns(attributes)
        return ranks % int(self.group_size) * len(ranks) + ranks


@sharing(GCCG.__doc__)
class UPA(GCCG):
    """A reconstruction: GCCG on the columns with most symmetric uncertainty.

    Parameters
    ----------
    keep : float, default=0.5
        The share of the columns to select, above 0 and up to 1.
    redundancy : float, default=0.8
        Of two numeric columns whose Kendall's tau is beyond ± this, the lower ranked goes.

    Examples
    --------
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
        diversity: int | None = None,
        schema: Schema | None = None,
    ) -> None:
        super().__init__(group_size, publish, diversity=diversity, schema=schema)
        self.keep = keep
        self.redundancy = redundancy

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        super().check()
        for name, share in (("keep", self.keep), ("redundancy", self.redundancy)):
            if share != 1:
                check_number(f"{name}, unless it is 1,", share, above=0, below=1)

    def _select(self, attributes: list[Attribute], y: Any) -> list[Attribute]:
        scores = np.asarray(symmetric_uncertainty(_side_by_side(attributes), y))
        count = max(1, int(np.ceil(round(self.keep * len(attributes), 9))))
        best = np.argsort(-scores, kind="stable")[:count]
        alike = _taus([attributes[at] for at in best]) > self.redundancy
        kept: list[int] = []
        for rank in range(len(best)):
            if not alike[rank, kept].any():
                kept.append(rank)
        return [attributes[at] for at in sorted(best[kept])]


def _side_by_side(attributes: list[Attribute]) -> Floats:
    return np.stack([attribute.values for attribute in attributes]).T


def _taus(attributes: list[Attribute]) -> Floats:
    """The size of Kendall's tau-b between each two, on evenly spaced units. A category has 0.

    It is the cosine between the signs of two columns' differences, so products give all at once.
    """
    step = -(-len(attributes[0].values) // _TAU_ROWS)
    ranks = np.column_stack([rankdata(a.values[::step]) for a in attributes]).astype(np.float32)
    ranks[:, [bool(attribute.levels) for attribute in attributes]] = 0
    products = np.zeros((len(attributes), len(attributes)), np.float32)  # whole, and so exact
    for shift in range(1, len(ranks)):
        signs = np.clip(ranks[shift:] - ranks[:-shift], -1, 1)  # unequal ranks are 1 or more apart
        products += signs.T @ signs
    untied = np.maximum(products.diagonal(), 1).astype(np.float64)
    return np.asarray(np.abs(products) / np.sqrt(np.outer(untied, untied)))
