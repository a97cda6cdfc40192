"""What RPPP and RBT share: from a table to scaled points, and from those to a mapped copy."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from privclust.clustering.scaling import Scaler
from privclust.engines.threads import Threads
from privclust.errors import PrivclustWarning, SchemaError, TableError
from privclust.exact.observed import Observed, filled
from privclust.privacy.guarantee import Guarantee
from privclust.protect.key import Key, KeyColumn, Users
from privclust.protect.ranking import sample
from privclust.schema.columns import NumberColumn, by_kind
from privclust.support.arrays import Floats
from privclust.support.checks import check_choice, check_seed
from privclust.support.names import listed
from privclust.tables.features import collected, note_features
from privclust.tables.frames import as_table
from privclust.tables.outcomes import leave_out_outcomes

SAMPLE = 20_000
"""The most rows that the ranking, and the filter's means and spreads, are measured on."""
_CHUNK = 4096  # rows that stay in the processor's cache


class Numbers(NamedTuple):
    """A table's numeric columns, in memory."""

    columns: dict[str, NumberColumn]
    rows: Floats
    notes: tuple[str, ...]

    @classmethod
    def of(cls, X: Any) -> Self:
        table, outcomes = leave_out_outcomes(whole := as_table(X))
        columns = by_kind(table.columns).numbers
        if not columns:
            raise SchemaError(
                "This method maps numbers, and the table has only categories. "
                "Add a numeric column, or use the method 'mdav'."
            )
        notes = outcomes if whole is X else (*table.notices, *outcomes)
        if type(X) is np.ndarray and X.dtype == np.float64:
            return cls(columns, X, notes)  # a copy would cost as much as the map
        rows = np.concatenate(list(table.blocks.run(np.asarray, "Reading")))
        if left_out := [name for name in table.columns if name not in columns]:
            notes += (f"This method uses numbers only, so it left out {listed(left_out)}.",)
            rows = rows[:, [name in columns for name in table.columns]]
        return cls(columns, rows, notes)


class MappedCopy(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Everything that a fitted transformer holds is confidential, other than `guarantee_`.

    Parameters
    ----------
    scale : bool, default=True
        Whether to scale each column to run from 0 to 1 before the map.
    random_state : int or None, default=None
        For tests only: a seed makes the key guessable, and the guarantee is then `none`.

    Attributes
    ----------
    guarantee_ : Guarantee
        What a copy protects and discloses. All else that a fit keeps is confidential.
    key_ : object
        The selected columns, their scaling and the secret map.
    selected_ : list of str
        The columns that go into a copy.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : array of str
        Their names, if `X` was a frame.
    """

    method: ClassVar[Literal["rppp", "rbt"]]
    scale: bool
    random_state: Any

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        check_choice("scale", self.scale, (True, False))
        check_seed(self.random_state)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Make the key for a table's numeric columns.

        Parameters
        ----------
        X : array or frame
            The table. A missing cell takes its column's mean.
        y : array of (rows,) or None, default=None
            Known classes, by which `RPPP` selects columns. `RBT` ignores them.

        Returns
        -------
        self
            The fitted transformer.
        """
        self.check()
        numbers = Numbers.of(X := collected(X))
        if not len(numbers.rows):
            raise TableError("The table has no rows to protect. Give it at least one.")
        self.key_ = self._key(numbers, y)
        self.selected_ = [column.name for column in self.key_.selected]
        note_features(self, X)
        self.guarantee_ = self._guarantee()
        self._matrix = np.array(self.key_.matrix or ())
        self._generator = np.random.default_rng(self.random_state)
        for note in numbers.notes:
            warnings.warn(note, PrivclustWarning, stacklevel=2)
        return self

    def transform(self, X: Any) -> Floats:
        """Map a table with the key.

        Parameters
        ----------
        X : array or frame
            A table with the columns that the key was made for.

        Returns
        -------
        array of (rows, mapped columns)
            The copy, a row for each row and in their order: shuffle it before handing it over.
        """
        check_is_fitted(self)
        numbers = Numbers.of(X)
        check_users(self.key_, len(numbers.rows))
        copy = np.empty((len(numbers.rows), self.key_.width))
        seed = int(self._generator.integers(2**63)) if self.random_state is not None else None

        def fill(place: slice, points: Floats) -> None:
            generator = np.random.default_rng(None if seed is None else [seed, place.start])
            copy[place] = self._map_from(place.start, points, generator)

        self._visit(numbers, fill)
        return copy

    def get_feature_names_out(self, input_features: object = None) -> Any:
        """Name the copy's columns, in a way that says nothing of the table's own.

        Parameters
        ----------
        input_features : object, default=None
            Ignored.

        Returns
        -------
        array of str
            `t1`, `t2` and so on.
        """
        check_is_fitted(self)
        return np.array([f"t{at + 1}" for at in range(self.key_.width)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _key(self, numbers: Numbers, y: Any) -> Key: ...

    @abstractmethod
    def _map(self, points: Floats, generator: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _discloses(self) -> tuple[str, ...]: ...

    def _map_from(self, start: int, points: Floats, generator: np.random.Generator) -> Floats:
        """Map the rows from `start` on. Their places matter only with a matrix for each user."""
        return self._map(points, generator)

    def _measure(self, numbers: Numbers) -> tuple[list[KeyColumn], Floats]:
        """How to scale and fill each column, and a sample of the rows so prepared."""
        seen = Observed.of(numbers.rows)
        if not self.scale:
            seen.check_unscaled()
        if seen.missing:
            note = f"{seen.missing:,} missing cell(s) are filled with their column's mean."
            warnings.warn(note, PrivclustWarning, stacklevel=4)
        (lower, upper), fill, rows = seen.bounds, seen.means, sample(numbers.rows, SAMPLE)
        for at, column in enumerate(numbers.columns.values()):
            if self.scale and column.bounds:
                lower[at], upper[at] = column.bounds
        points = _prepared(rows, fill, Scaler(lower, upper) if self.scale else None)
        # Measured from the first row, so that a constant column has a spread of exactly 0.
        facts = (lower, upper, fill, points.mean(axis=0), (points - points[0]).std(axis=0))
        return [
            KeyColumn(name=name, lower=low, upper=high, fill=value, mean=mean, spread=spread)
            for name, low, high, value, mean, spread in zip(numbers.columns, *facts, strict=True)
        ], points

    def _new_key(self, numbers: Numbers, selected: list[KeyColumn], maps: Floats | Users) -> Key:
        matrix, users = (None, maps) if isinstance(maps, Users) else (maps.tolist(), None)
        return Key(
            format=2 if users else 1,
            method=self.method,
            seeded=self.random_state is not None,
            columns=list(numbers.columns),
            scale=bool(self.scale),
            selected=selected,
            matrix=matrix,
            users=users,
        )

    def _visit(self, numbers: Numbers, step: Callable[[slice, Floats], None]) -> None:
        """Give `step` the selected columns, filled and scaled, a few rows at a time on threads."""
        check_columns(self.key_, numbers)
        names, selected = list(numbers.columns), self.key_.selected
        places = [names.index(column.name) for column in selected]
        lower, upper, fill = np.array([(c.lower, c.upper, c.fill) for c in selected]).T.copy()
        scaler = Scaler(lower, upper) if self.key_.scale else None

        def visit(start: int) -> None:
            place = slice(start, start + _CHUNK)
            step(place, _prepared(numbers.rows[place].take(places, axis=1), fill, scaler))

        with threadpool_limits(1, "blas"):  # its own threads would compete with these
            list(Threads().blocks(range(0, len(numbers.rows), _CHUNK)).run(visit, "Mapping"))

    def _guarantee(self) -> Guarantee:
        shown = (
            "which rows are unusually high or low overall."
            if self.key_.users
            else "the distances between rows and which are unusual, and a column with few "
            "distinct values can be recognised by its pattern."
        )
        discloses = (
            *self._discloses(),
            "Each row of the copy stands for one row of the table. Even with no known row, the "
            f"copy shows {shown}",
        )
        if len(self.selected_) == 1:
            discloses += ("Only one column was mapped, so the copy shows it without any key.",)
        if self.key_.seeded or self.random_state is not None:
            seeded = "A seed made the key or the noise, and whoever guesses it can repeat them."
            return Guarantee(kind="none", discloses=(seeded, *discloses))
        maps = "a secret map for each row" if self.key_.users else "a secret map"
        protects = f"The copy has no column names, and its numbers are mixed by {maps}."
        limit = "This is neither differential privacy nor anonymity: treat it as personal data."
        return Guarantee(kind="obfuscation", protects=(protects,), discloses=(*discloses, limit))


def check_columns(key: Key, numbers: Numbers) -> None:
    differences = {
        "lacks": [name for name in key.columns if name not in numbers.columns],
        "also has": [name for name in numbers.columns if name not in key.columns],
    }
    if found := [f"{how} {listed(names)}" for how, names in differences.items() if names]:
        raise TableError(
            f"The key was made for other columns: this table {', and '.join(found)}. "
            "Use the same columns, or make a new key."
        )


def check_users(key: Key, rows: int) -> None:
    if key.users and rows != key.users.count:
        raise TableError(
            f"The key has a matrix for each of {key.users.count:,} rows, by their order, and this "
            f"table has {rows:,}. Give all of those rows in the same order, or make a new key."
        )


def _prepared(rows: Floats, fill: Floats, scaler: Scaler | None) -> Floats:
    rows = filled(rows, fill)
    return scaler.scale(rows) if scaler else rows
