"""What a release holds, and the arithmetic on it that needs no table."""

import hashlib
from collections.abc import Sequence
from os import PathLike
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from scipy.spatial.distance import cdist

from privclust.clustering.microclusters import Microclusters
from privclust.model.checking import check_release
from privclust.model.codes import add_codes
from privclust.model.earlier import Earlier
from privclust.model.figures import Description, Profile
from privclust.model.file import FORMAT, Original, read_release
from privclust.model.names import suggested_names
from privclust.model.parts import (
    Decrypted,
    Name,
    Number,
    Size,
    Stored,
    Structure,
    Summary,
    in_order,
)
from privclust.model.rules import AnyRule, Nearest, Rule
from privclust.model.rules.likeliest import Classing
from privclust.model.space import Bounds, Space, without_outcomes
from privclust.privacy.guarantee import Guarantee
from privclust.schema.columns import Columns
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.sentences import Coded, Prose


class Record(Stored, Coded):
    """Its lists have an item for each segment. A segment's *place* is its index in those."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    format: Literal[3] = FORMAT
    """The version of the file."""
    method: str
    """Such as `kmeans`."""
    columns: list[str]
    """The numeric columns."""
    centers: list[list[float]] = Field(min_length=1)
    """The points that define the segments, by number. For their means, see `description`."""
    margins: list[list[NonNegativeFloat]]
    """How far the noise may have moved each value of `centers`, 19 times in 20."""
    sizes: list[Size]
    size_margins: list[NonNegativeFloat]
    """How far the noise may have moved each size, 19 times in 20."""
    categories: list[Profile] = Field(default_factory=list)
    """Each category's shares in each segment."""
    description: Description | None = None
    """The figures and their intervals, if the segments were described."""
    notes: tuple[Prose, ...] = ()
    guarantee: Decrypted | Guarantee = Field(union_mode="left_to_right")
    bounds: list[Bounds]
    """Of each numeric column, and where they came from."""
    schema_: Schema = Field(alias="schema")
    """What was declared about the columns, and so how to read a table to predict on."""
    center_levels: dict[str, list[list[float]]] = Field(default_factory=dict)
    """The rest of each centre: its coordinates for the categories, sets and vectors."""
    summary: Summary | None = None
    """The noisy microclusters that `recluster` works on, if the method made any."""
    rule_: AnyRule | None = Field(default=None, alias="rule", exclude_if=lambda rule: not rule)
    """What gives each unit its segment's place, unless the nearest centre or microcluster does."""
    cell_clusters: list[int] | None = None
    """Each microcluster's cluster, or -1, where a row follows the nearest one and not a centre."""
    precedence: list[NonNegativeInt] | None = None
    """Of centres that are equally near, the first in this list wins; by default, the lowest."""
    reach: PositiveFloat | None = None
    """A row further than this from every microcluster has no cluster."""
    blanks_apart: bool = Field(default=False, exclude_if=lambda apart: not apart)
    """Whether a unit with no clustered value has no cluster. If not, the first anchor takes it."""
    eigenvalues: list[Annotated[float, Field(ge=-1e18, le=1e18)]] = Field(default_factory=list)
    """The smallest of spectral clustering's graph."""
    tree: list[tuple[float, float, float, float]] = Field(default_factory=list)
    """The merges of the microclusters, in the form of `scipy.cluster.hierarchy.linkage`."""
    exemplars: list[NonNegativeInt] = Field(default_factory=list)
    """The microclusters that affinity propagation chose."""
    iterations: NonNegativeInt | None = None
    """How many affinity propagation took."""
    structure: Structure | None = None
    """Whether groups stand apart, the segments cut one cloud, or the noise is too great to say."""
    stability: list[Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=list)
    """How much of each segment is found again when the summary gets fresh noise."""
    classing: Classing | None = Field(default=None, exclude_if=lambda found: not found)
    """For a mixture, how sharply it classes the units."""
    scores: list[tuple[PositiveInt, float]] = Field(default_factory=list)
    """Where the number of segments was chosen, each number that was tried, with its score."""
    names_: list[Name] = Field(default_factory=list, alias="names")
    """As stored. With none, `names` works them out."""
    numbers_: list[Number] = Field(default_factory=list, alias="numbers")
    """As stored. With none, they count from 0."""
    reference: Number | None = Field(default=None, exclude_if=lambda number: number is None)
    """The number of the segment that contrasts are against, if not the largest."""
    earlier: Earlier | None = None
    """What it keeps of the release that it follows."""

    _original: Original = Original()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a release of this or any earlier format.

        Parameters
        ----------
        path : str or path
            A `release.json`, or a result's folder.

        Returns
        -------
        Release
            The release.
        """
        release, text = read_release(cls, path)
        release._original = Original(text, release._written())
        return release

    @property
    def digest(self) -> str:
        """The SHA-256 of the file that `save` writes, as `sha256sum` prints it."""
        return hashlib.sha256(self._saved()).hexdigest()

    @property
    def numbers(self) -> list[int]:
        """Each segment's label. They count from 0, but have gaps where a followed one vanished."""
        return self.numbers_ or list(range(len(self.centers)))

    @property
    def names(self) -> list[str]:
        """Each segment's short name."""
        return self.names_ or suggested_names(self)

    @property
    def doubtful(self) -> list[bool]:
        """For each segment, whether it is so small that the noise alone could have made it."""
        least = 1.4 * np.array(self.size_margins)
        if self.summary and self.summary.bin_width:  # a grid can vouch for a rough size
            counted = np.bincount(self.cell_labels + 1, self.summary.counts, len(self.sizes) + 1)
            least[counted[1:] > 2 * self.summary.least_cluster] /= 3
        return list(map(bool, self.sizes < least))

    @property
    def space(self) -> Space:
        """The coordinates in which the segments were found."""
        return Space.of(self.schema_.columns, self.bounds)

    @property
    def clustered(self) -> set[str]:
        """The numeric columns that took part in finding the segments."""
        pairs = zip(self.columns, self.bounds, strict=True)
        return {name for name, b in pairs if b.source != "unknown" and not b.set_aside}

    @property
    def points(self) -> Floats:
        """The centres in the coordinates of `space`."""
        levels = {name: np.array(rows) for name, rows in self.center_levels.items()}
        return self.space.points(np.array(self.centers), levels)

    @property
    def cell_labels(self) -> Ints:
        """The place of each microcluster's segment."""
        if self.cell_clusters is not None:
            return np.array(self.cell_clusters, np.int32)
        return np.asarray(cdist(microclusters_of(self).centres, self.points).argmin(axis=1))

    @property
    def cell_numbers(self) -> Ints:
        """The number of each microcluster's segment, or -1 for none."""
        return np.array([*self.numbers, -1], np.int32)[self.cell_labels]

    def reordered(self, order: Sequence[int] | Ints) -> Self:
        """The same segments, with the same units in each, numbered from 0 in another order.

        Parameters
        ----------
        order : list of int
            The present place of the segment that is to come first, second and so on.

        Returns
        -------
        Release
            A new release, which follows no other.
        """
        order = list(map(int, order))
        places, levels = np.append(np.argsort(order), -1), self.center_levels
        changes: dict[str, Any] = {
            "center_levels": {name: [rows[at] for at in order] for name, rows in levels.items()},
            "categories": [profile.reordered(order) for profile in self.categories],
            "numbers_": [],
            "earlier": None,
            "reference": None,
        }
        if self.rule_:
            changes["rule_"] = self.rule_.renumbered(places[:-1].tolist())
        if self.cell_clusters is None:
            changes["precedence"] = places[self.precedence or list(range(len(order)))].tolist()
        else:
            changes["cell_clusters"] = places[self.cell_labels].tolist()
        if self.description:
            changes["description"] = self.description.reordered(order)
        lists = "centers", "margins", "sizes", "size_margins", "stability", "names_"
        return in_order(self, order, *lists).model_copy(update=changes)

    def labeller(self, columns: Columns | None = None, *, by_place: bool = False) -> Rule:
        """The rule of `predict`, for rows that are read already.

        Parameters
        ----------
        columns : dict or None, default=None
            The rows' columns, if they differ from the schema's in their outcomes.
        by_place : bool, default=False
            Give each segment's index in the release's lists, and not its number.

        Returns
        -------
        callable
            From an array of units to their labels.
        """
        rule = self.rule_ or self._nearest()
        if columns:
            names = [*without_outcomes(self.schema_.columns)], [*without_outcomes(columns)]
            before = map(list(self.schema_.columns).index, names[0])
            after = map(list(columns).index, names[1])
            rule = rule.moved(dict(zip(before, after, strict=True)))
        return rule if by_place else rule.renumbered(self.numbers)

    def _nearest(self) -> Nearest:
        if self.cell_clusters is None:
            places = self.precedence or list(range(len(self.centers)))
            anchors, reach = self.points[places], None
        else:
            places, anchors, reach = self.cell_clusters, microclusters_of(self).centres, self.reach
        return Nearest(
            space=self.space,
            anchors=anchors,
            labels=tuple(places),
            segments=len(self.centers),
            reach=reach,
            blanks_apart=self.blanks_apart,
        )

    def _saved(self) -> bytes:
        written = self._written()
        return self._original.text if written == self._original.rewritten else written

    def _written(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        """Each format only adds fields, whose defaults say what the earlier ones meant."""
        if isinstance(fields, dict) and fields.get("format") in range(1, FORMAT):
            return add_codes(fields) | {"format": FORMAT}
        return fields

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_release(self)
        return self


def microclusters_of(record: Record) -> Microclusters:
    """The summary's microclusters; or with none, a point for each segment."""
    if record.summary:
        return record.summary.microclusters
    sizes, zeros = np.maximum(record.sizes, 1.0), np.zeros(len(record.sizes))
    return Microclusters(record.points, sizes, zeros, zeros, zeros)
