"""RPPP: select columns, filter rows, and map what is left with a secret matrix and noise."""

import math
import warnings
from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from privclust.errors import ParameterError, PrivclustWarning, TableError
from privclust.protect.filters import FILTERS, passes
from privclust.protect.key import Key, Users, copy_width
from privclust.protect.mapped import SAMPLE, MappedCopy, Numbers, check_columns, check_users
from privclust.protect.maps import fuse, orthonormal, secret_bytes, user_matrix
from privclust.protect.mic import without_redundant
from privclust.protect.ranking import class_codes, sample, symmetric_uncertainty
from privclust.support.arrays import Floats, Mask
from privclust.support.checks import check_choice, sharing
from privclust.support.names import listed

_KNOWN_ROWS = (
    "Someone who knows a few more rows than the copy has columns, and finds them in it, "
    "can recover the selected columns of every row up to the noise, without the key."
)
_LEFT_PER_USER = (
    "Known rows do not give another row's matrix, but each line keeps its row's length, up to the "
    "noise. That can single a person out, and a few known rows turn it into estimates of the "
    "columns that rise and fall together.",
    "From four columns on, a line tends to lie along its row. So a large copy shows how the "
    "columns vary together, and many lines known to be one person's give their row away, even "
    "under different keys.",
)
_REUSE = (
    "The key was used before. Known rows in any one copy undo every copy made with it; a person "
    "can be matched across the copies; and rows that appear twice show which directions hold the "
    "noise, which leaves the other half of the map free of noise."
)
_REUSE_PER_USER = (
    "The key was used before, and a row gets the matrix of the row that stood in its place then. "
    "The same person keeps half of their line unchanged, and different people in one place show "
    "how far apart they are."
)
_SCATTERED = (
    "With a matrix for each user, distances between rows are lost, so clusters of the copy say "
    "little about the table. For a copy to cluster, leave per_user out."
)


@sharing(MappedCopy.__doc__)
class RPPP(MappedCopy):
    """A copy that clusters like the table. It is obfuscation: a few known rows undo it.

    Parameters
    ----------
    strength : int, default=1
        From 1 to 5. The noise lies within ±0.1 times this.
    filter : "moderate", "strict", "moderate-any", "strict-any" or "none", default="moderate"
        The rule by which `kept` drops outlying rows. `transform` drops none.
    keep : float, default=0.5
        The share of the columns to select, by their symmetric uncertainty against the label `y`,
        or against one another.
    per_user : bool, default=False
        Whether each row gets a matrix of its own, as in the paper. That destroys the clusters.
    key : path or None, default=None
        A file from `save_key`, whose selection, scaling and map are then used.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> model = RPPP().fit(X)
    >>> model.transform(X).shape, model.guarantee_.kind
    ((200, 4), 'obfuscation')
    >>> np.allclose(model.extract(model.transform(X)), model.extract(model.transform(X)))
    True
    """

    method = "rppp"

    def __init__(
        self,
        *,
        strength: int = 1,
        filter: str = "moderate",
        keep: float = 0.5,
        scale: bool = True,
        per_user: bool = False,
        key: str | PathLike[str] | None = None,
        random_state: Any = None,
    ) -> None:
        self.strength = strength
        self.filter = filter
        self.keep = keep
        self.scale = scale
        self.per_user = per_user
        self.key = key
        self.random_state = random_state

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        super().check()
        check_choice("strength", self.strength, range(1, 6))
        check_choice("filter", self.filter, FILTERS)
        check_choice("per_user", self.per_user, (True, False))
        if not (isinstance(self.keep, int | float) and 0 < self.keep <= 1):
            raise ParameterError(f"keep must be a share above 0 and up to 1, not {self.keep!r}.")
        if not isinstance(self.key, str | PathLike | None):
            raise ParameterError("key must be the path of a file that `save_key` wrote.")

    def kept(self, X: Any, least: int = 2) -> Mask:
        """Apply the filter.

        Parameters
        ----------
        X : array or frame
            A table with the columns that the key was made for.
        least : int, default=2
            It is an error if the filter cuts the rows to fewer than this.

        Returns
        -------
        array of (rows,)
            Whether each row passes.
        """
        check_is_fitted(self)
        numbers = Numbers.of(X)
        mean, spread = np.array([(c.mean, c.spread) for c in self.key_.selected]).T
        weight = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        mask = np.empty(len(numbers.rows), bool)

        def judge(place: slice, points: Floats) -> None:
            mask[place] = passes((points - mean) * weight, self.filter)

        self._visit(numbers, judge)
        if mask.sum() < min(least, len(mask)):
            raise TableError(
                f"The filter {self.filter!r} leaves {mask.sum():,} of {len(mask):,} rows, too few "
                "to cluster. Use a milder filter, or 'none'."
            )
        return mask

    def extract(self, T: Any) -> Floats:
        """Take the part of a copy that is free of noise. Only the key's holder can.

        Parameters
        ----------
        T : array or frame
            A copy made with this key. With `per_user`, the whole copy in the table's order.

        Returns
        -------
        array of (rows, half of the mapped columns)
            R₂ᵀT = y₁, which is half of the map's coordinates.
        """
        check_is_fitted(self)
        rows, width = Numbers.of(T).rows, self.key_.width
        if rows.shape[1] != width:
            raise TableError(
                f"This key makes copies of {width} columns, and this one has {rows.shape[1]}. "
                "Pass the numeric columns of a copy made with it."
            )
        if not (users := self.key_.users):
            return np.asarray(rows @ self._matrix[:, width // 2 :])
        check_users(self.key_, len(rows))
        pairs = zip(rows, self._matrices(users, 0, len(rows)), strict=True)
        return np.array([row @ matrix[:, width // 2 :] for row, matrix in pairs])

    def save_key(self, path: str | PathLike[str]) -> None:
        """Write the key as JSON, for its owner's eyes only.

        Parameters
        ----------
        path : path
            A file that does not exist yet.
        """
        check_is_fitted(self)
        self.key_.save(path)

    def _key(self, numbers: Numbers, y: Any) -> Key:
        if self.per_user:
            warnings.warn(_SCATTERED, PrivclustWarning, stacklevel=3)
        if self.key is not None:
            return self._earlier_key(Key.load(self.key), numbers)
        columns, points = self._measure(numbers)
        if y is not None:
            classes = class_codes(y, len(numbers.rows))
            y = sample(np.where(classes < 0, np.nan, classes), SAMPLE)
        scores = symmetric_uncertainty(sample(numbers.rows, SAMPLE), y)
        ranked = np.argsort(-scores, kind="stable").tolist()
        varied = [at for at in ranked if columns[at].spread] or ranked[:1]
        best = varied[: math.ceil(self.keep * len(columns))]
        selected = sorted(best[at] for at in without_redundant(points[:, best]))
        maps = (
            Users(count=len(numbers.rows), secret=secret_bytes(32, self.random_state).hex())
            if self.per_user
            else orthonormal(copy_width(self.method, len(selected)), self.random_state)
        )
        return self._new_key(numbers, [columns[at] for at in selected], maps)

    def _earlier_key(self, key: Key, numbers: Numbers) -> Key:
        if key.method != self.method:
            raise ParameterError(f"{self.key} is a key for {key.method}. Use one made for rppp.")
        if bool(key.users) != self.per_user:
            held, setting = ("each user", "true") if key.users else ("the whole table", "false")
            raise ParameterError(
                f"{self.key} has one matrix for {held}. Set per_user to {setting}, or leave the "
                "key out to make a new one."
            )
        check_columns(key, numbers)
        check_users(key, len(numbers.rows))
        warnings.warn(_REUSE_PER_USER if key.users else _REUSE, PrivclustWarning, stacklevel=4)
        cells = dict(zip(numbers.columns, numbers.rows.T, strict=True))
        beyond = [
            c.name
            for c in key.selected
            if np.any((cells[c.name] < c.lower) | (cells[c.name] > c.upper))
        ]
        if key.scale and beyond:
            note = (
                f"Values of {listed(beyond)} lie outside the range that the key was made for, and "
                "are clipped to it. To avoid that, declare wide bounds when making a key."
            )
            warnings.warn(note, PrivclustWarning, stacklevel=4)
        return key

    def _map(self, points: Floats, generator: np.random.Generator) -> Floats:
        return fuse(points, self._matrix, self._noise(len(points), generator))

    def _map_from(self, start: int, points: Floats, generator: np.random.Generator) -> Floats:
        if not (users := self.key_.users):
            return self._map(points, generator)
        noise = self._noise(len(points), generator)
        matrices = enumerate(self._matrices(users, start, len(points)))
        return np.vstack([fuse(points[[at]], matrix, noise[[at]]) for at, matrix in matrices])

    def _noise(self, rows: int, generator: np.random.Generator) -> Floats:
        reach = 0.1 * self.strength
        return generator.uniform(-reach, reach, (rows, self.key_.width // 2))

    def _matrices(self, users: Users, start: int, count: int) -> Iterator[Floats]:
        """One at a time, as a wide table's would not fit in memory together."""
        secret = bytes.fromhex(users.secret)
        return (user_matrix(secret, start + at, self.key_.width) for at in range(count))

    def _discloses(self) -> tuple[str, ...]:
        noise = f"The noise, within ±{0.1 * self.strength:.1f}, covers only half of the directions."
        if self.key_.users:
            reuse, discloses = _REUSE_PER_USER, [*_LEFT_PER_USER, noise]
        else:
            halves = f"{noise} Two copies of the same rows under one key show which half."
            reuse, discloses = _REUSE, [_KNOWN_ROWS, halves]
        if not self.key_.scale:
            discloses.append("The columns were not scaled, so the noise may be negligible.")
        return (*discloses, *([] if self.key is None else [reuse]))
