"""A differentially private synthetic copy of a table."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from privclust.curator.curator import Curator, Terms
from privclust.curator.table import TableCurator
from privclust.errors import ParameterError, PrivclustWarning
from privclust.estimators.docstrings import PARAMETERS
from privclust.model.space import Bounds
from privclust.privacy.ledger import Ledger
from privclust.publish.prepare.bounds import declared_bounds, rough_notes
from privclust.publish.prepare.lattice import find_whole
from privclust.publish.prepare.steps import prepare
from privclust.publish.statement import counting_notes, guarantee_of_copy
from privclust.publish.synthesis.finishing import finish
from privclust.publish.synthesis.measuring import measure, needs_of
from privclust.schema.columns import Columns, by_kind
from privclust.schema.constraints import Order, constraints_of
from privclust.support.arrays import Floats
from privclust.support.checks import check_whole, sharing
from privclust.support.names import listed
from privclust.support.progress import shown_progress
from privclust.tables.declared import declared_table
from privclust.tables.features import collected, note_features
from privclust.tables.lines import Form, form_of, in_form
from privclust.tables.outcomes import keep_plain_columns, with_gaps
from privclust.tables.sources.partitioned import is_partitioned


@sharing(PARAMETERS)
@dataclass(eq=False, repr=False, kw_only=True)
class PrivateSynthesizer(BaseEstimator):  # type: ignore[misc]
    """Made-up rows that keep a table's groups, under (ε, δ)-differential privacy.

    A fitted synthesizer holds no row, and any number of lines can be drawn from it for free.

    Attributes
    ----------
    guarantee_ : Guarantee
        It covers all the samples together.
    n_lines_ : int
        The noisy number of rows or people.
    notes_ : list of str
        Caveats that belong with a copy.
    columns_ : dict
        The declaration of each column of a copy, by name.
    bounds_ : dict
        The declared or estimated bounds of each numeric column, by name.
    as_of_ : datetime.date or None
        The schema's day, from which dates are counted back.
    population_ : object
        The noisy counts that lines are drawn from. Its form is internal.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : array of str
        Their names, if `X` was a frame.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(20_000, centers=[[2, 2], [8, 7]], random_state=0)
    >>> copy = PrivateSynthesizer(epsilon=1.0, bounds=(-5, 15)).fit(X).sample(5000)
    >>> copy[copy[:, 0] > 5].mean(axis=0).round().tolist()
    [8.0, 7.0]
    """

    epsilon: float = 1.0
    delta: float | None = None
    bounds: Any = None
    schema: Any = None
    person: str | Literal[False] | None = None
    ledger: Ledger | str | PathLike[str] | None = None
    random_state: Any = None

    def fit(self, X: Any, y: object = None, *, tables: Mapping[str, Any] | None = None) -> Self:
        """Spend the budget on a table.

        Parameters
        ----------
        X : array, or pandas, Polars, Dask or Arrow frame
            The table.
        y : object, default=None
            Ignored.
        tables : dict or None, default=None
            A frame for each of the schema's further tables, by name.

        Returns
        -------
        self
            The fitted synthesizer.
        """
        terms, form, X = self.check(), form_of(X), collected(X)
        with shown_progress():
            whole = declared_table(X, self.bounds, self.schema, self.person, tables)
            table, left_out = keep_plain_columns(whole, times=True)
            curator = TableCurator(with_gaps(table), None, terms, recheck=is_partitioned(X))
            for notice in (*curator.confidential_notices(), *left_out):
                warnings.warn(notice, PrivclustWarning, stacklevel=2)
            self.fit_from(curator, form, table.columns)
        note_features(self, X)
        for note in self.notes_:
            warnings.warn(note, PrivclustWarning, stacklevel=2)
        return self

    def fit_from(
        self, curator: Curator, form: Form = "polars", declared: Columns | None = None
    ) -> Self:
        """Spend a curator's budget. The model is made of its answers alone.

        Parameters
        ----------
        curator : Curator
            It holds the rows and the budget.
        form : str, default="polars"
            The kind of array or frame that `sample` gives.
        declared : dict or None, default=None
            The columns as the schema has them, where the curator holds the gaps of ordered ones.

        Returns
        -------
        self
            The fitted synthesizer.
        """
        orders = [
            each for each in constraints_of(curator.schema.columns) if isinstance(each, Order)
        ]
        if orders and declared is None:
            raise ParameterError("A copy with `at_least` or `at_most` is made by `fit`. Use that.")
        prepared = prepare(curator, needs_of(curator))
        self.notes_ = [
            *prepared.notes,
            *rough_notes(prepared.bounds_share),
            *counting_notes(curator.schema),
        ]
        bounds = prepared.bounds
        columns = curator.schema.columns
        whole = find_whole(prepared, bounds, zeros=False)
        marked = {name: columns[name].model_copy(update={"whole": True}) for name in whole}
        curator.declare({**columns, **marked})
        self.population_, drawn = measure(curator, bounds, prepared.count)
        # An analyst is still to cluster on each column's own scale.
        self.bounds_ = {
            n: own.model_copy(update={"knee": bounds[n].knee}) for n, own in drawn.items()
        }
        self.n_lines_ = round(self.population_.sizes.sum())
        self.columns_, self.as_of_ = dict(curator.schema.columns), curator.schema.as_of
        for order in orders:
            self._ungap(order, declared or {})
        self.guarantee_ = guarantee_of_copy(curator, list(bounds.values()))
        self._form, self._generator = form, curator.terms.seeded
        if unknown := [name for name, each in bounds.items() if each.source == "unknown"]:
            self.notes_.append(
                f"Too few values stood out from the noise to find the bounds of {listed(unknown)}, "
                "so the copy leaves such a column empty. Declare its bounds to include it."
            )
        return self

    def _ungap(self, order: Order, declared: Columns) -> None:
        """Declare an ordered column as it comes out, in place of its gap."""
        child, parent = (list(self.columns_)[at] for at in (order.child, order.parent))
        column, drawn = by_kind(declared).numbers[child], by_kind(self.columns_).numbers
        is_whole = column.whole or (drawn[child].is_whole and drawn[parent].is_whole)
        self.columns_[child] = column.model_copy(update={"whole": is_whole})
        gap, own = self.bounds_[child], self.bounds_[parent]
        if gap.source == "unknown":
            self.notes_.append(f"The gap of {child!r} could not be measured. Remove its rule.")
            return
        ends = np.add.outer(
            np.multiply([own.lower, own.upper], order.factor), [0, order.side * gap.upper]
        )
        if own.lower >= 0 > ends.min() and not column.bounds:
            ends = ends.clip(0)
            self.notes_.append(
                f"As {parent!r} is never negative, nor is {child!r} in the copy. If it can be, "
                "declare its bounds."
            )
        derived = Bounds(lower=ends.min(), upper=ends.max(), source="estimated")
        self.bounds_[child] = declared_bounds({child: column}).get(child, derived)

    def sample(self, n: int | None = None) -> Any:
        """Draw made-up lines, at no further cost.

        Parameters
        ----------
        n : int or None, default=None
            The number of lines. None means `n_lines_`.

        Returns
        -------
        array or frame
            An array or a frame, as `X` was, with the columns `columns_`.
        """
        check_is_fitted(self)
        return in_form(np.concatenate(list(self.blocks(n))), self.columns_, self._form, self.as_of_)

    def blocks(self, n: int | None = None) -> Iterator[Floats]:
        """`sample` in parts, for a copy that is too large for memory.

        Parameters
        ----------
        n : int or None, default=None
            The number of lines. None means `n_lines_`.

        Yields
        ------
        array of (lines, columns)
            Numbers only: a category is its place in the column's list, and a blank is NaN. A date
            is the time since, and a time that ended in its event is -1 less that time.
        """
        n = self.n_lines_ if n is None else n
        check_whole("The number of lines", n, 0)
        sources = {name: bounds.source for name, bounds in self.bounds_.items()}
        unknown = [sources.get(name) == "unknown" for name in self.columns_]
        generator, noise = self._generator or np.random.default_rng(), self.population_.noise[0]
        for block in self.population_.blocks(n, generator):
            block[:, unknown] = np.nan
            finish(block, self.columns_, self.bounds_, noise / max(self.n_lines_, 1), generator)
            yield block

    def check(self) -> Terms:
        """Refuse bad parameters, before any data is read.

        Returns
        -------
        Terms
            The budget, ledger and seed, as a curator takes them.
        """
        return Terms.checked(self.epsilon, self.delta, "synthetic", self.ledger, self.random_state)
