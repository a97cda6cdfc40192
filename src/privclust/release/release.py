"""All that a private fit may publish."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
import polars as pl
from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from scipy.spatial.distance import cdist

from privclust.arrays import Floats, Ints
from privclust.clustering.labeller import Labeller
from privclust.clustering.space import (
    Bounds,
    Space,
    categories_of,
    numeric_names,
    width_of,
    without_outcomes,
)
from privclust.curator.curator import Terms
from privclust.curator.table import TableCurator
from privclust.engines.forks import check_polars_runs
from privclust.errors import (
    FormatError,
    MissingExtraError,
    ParameterError,
    PrivclustWarning,
    TableError,
)
from privclust.privacy.guarantee import Guarantee
from privclust.privacy.ledger import Ledger
from privclust.release.description import Description, Profile
from privclust.release.lines import lines_of
from privclust.release.parts import Decrypted, Stored, Structure, Summary
from privclust.tables.declarations import Columns
from privclust.tables.frames import as_table, header_of
from privclust.tables.names import find, listed
from privclust.tables.output import write_file
from privclust.tables.schema import Schema
from privclust.tables.sources.partitioned import gather_labels
from privclust.tables.sources.streams import collected

FORMAT = 2
MAX_BYTES = 512 * 2**20


class Release(Stored):
    """Segments with their guarantee. It holds noisy and public values only."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    format: Literal[2] = 2
    method: str
    columns: list[str]
    """The numeric columns."""
    centers: list[list[float]] = Field(min_length=1)
    """The points that define the segments, largest first. For their means, see `description`."""
    margins: list[list[NonNegativeFloat]]
    """How far the noise may have moved each value of `centers`, 19 times in 20."""
    sizes: list[NonNegativeInt]
    size_margins: list[NonNegativeFloat]
    categories: list[Profile] = Field(default_factory=list)
    description: Description | None = None
    notes: tuple[str, ...] = ()
    guarantee: Decrypted | Guarantee = Field(union_mode="left_to_right")
    bounds: list[Bounds]
    schema_: Schema = Field(alias="schema")
    """What was declared about the columns, and so how to read a table to predict on."""
    center_levels: dict[str, list[list[float]]] = Field(default_factory=dict)
    """The rest of each centre: its coordinates for the categories that were clustered on."""
    summary: Summary
    cell_clusters: list[int] | None = None
    """Each cell's cluster, or -1, where a row follows its nearest cell and not a centre."""
    precedence: list[NonNegativeInt] | None = None
    """Of centres that are equally near, the first in this list wins; by default, the lowest."""
    reach: PositiveFloat | None = None
    """A row further than this from every cell has no cluster."""
    eigenvalues: list[float] = Field(default_factory=list)
    tree: list[tuple[float, float, float, float]] = Field(default_factory=list)
    """The merges of the cells, in the form of `scipy.cluster.hierarchy.linkage`."""
    exemplars: list[NonNegativeInt] = Field(default_factory=list)
    """The cells that affinity propagation chose."""
    iterations: NonNegativeInt | None = None
    structure: Structure | None = None
    """Whether groups stand apart, the segments cut one cloud, or the noise is too great to say."""
    stability: list[Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=list)
    """How much of each segment is found again when the summary gets fresh noise."""
    scores: list[tuple[PositiveInt, float]] = Field(default_factory=list)
    """Where the number of segments was chosen, each number that was tried, with its score."""

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as file:
                text = file.read(MAX_BYTES + 1)
            if len(text) > MAX_BYTES:
                raise ValueError(f"it is over {MAX_BYTES >> 20} MB")
            fields = json.loads(text)
            version = fields.get("format") if isinstance(fields, dict) else None
            if not isinstance(version, int):
                raise ValueError("it names no format")
            if version <= FORMAT:
                # Format 2 only adds fields, whose defaults say what format 1 meant.
                return cls.model_validate(fields | {"format": FORMAT if version == 1 else version})
        except OSError as error:
            raise FormatError(f"Cannot read the release {path}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise FormatError(
                f"{path} is damaged, or is not a release ({_cause(error)}). "
                "Use a release.json as privclust wrote it."
            ) from None
        raise FormatError(
            f"The release {path} has format {version}, and this privclust reads format {FORMAT}. "
            "Upgrade privclust."
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the release as JSON; for its owner's eyes only, if it carries no guarantee."""
        with write_file(path, private=not self.guarantee.shareable) as file:
            file.write(self._saved())

    @property
    def digest(self) -> str:
        """The SHA-256 of the file that `save` writes, as `sha256sum` prints it."""
        return hashlib.sha256(self._saved()).hexdigest()

    def _saved(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

    def to_polars(self) -> pl.DataFrame:
        """The lines of segments.csv."""
        return lines_of(self)

    def to_pandas(self) -> Any:
        """The lines of segments.csv."""
        try:
            import_module("pandas")
        except ImportError:
            raise MissingExtraError(
                "to_pandas needs pandas. Run `pip install pandas`, or use to_polars."
            ) from None
        check_polars_runs()
        return self.to_polars().to_pandas()

    @property
    def doubtful(self) -> list[bool]:
        """For each segment, whether it is so small that the noise alone could have made it."""
        least = 1.4 * np.array(self.size_margins)
        if self.summary.bin_width:  # a grid can vouch for a segment whose size is rough
            counted = np.bincount(self.cell_labels + 1, self.summary.counts, len(self.sizes) + 1)
            least[counted[1:] > 2 * self.summary.least_cluster] /= 3
        return list(map(bool, self.sizes < least))

    @property
    def space(self) -> Space:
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
        """The cluster of each cell of the summary."""
        if self.cell_clusters is not None:
            return np.array(self.cell_clusters, np.int32)
        return np.asarray(cdist(self.summary.centers, self.points).argmin(axis=1))

    def predict(self, X: Any, tables: Mapping[str, Any] | None = None) -> Ints:
        """Each row's cluster. Labels come from raw rows, so they are as confidential as those."""
        X, columns = collected(X), self.schema_.columns
        if header_of(X) != (None, len(columns)):
            columns = without_outcomes(columns)
        table = as_table(X, self.schema_.for_labelling(columns), tables=tables)
        return cast(Ints, gather_labels(table.row_labels(self.labeller(table.columns))))

    def describe(
        self,
        X: Any,
        *,
        epsilon: float,
        schema: Schema | None = None,
        tables: Mapping[str, Any] | None = None,
        delta: float | None = None,
        ledger: Ledger | str | PathLike[str] | None = None,
        random_state: Any = None,
    ) -> "Release":
        """A new release: the same segments, described on `X` at a further cost of `epsilon`.

        The schema's other columns are outcomes. With none, they are this release's that `X` has.
        """
        from privclust.publish.description import later

        terms = Terms.checked(epsilon, delta, "describe", ledger, random_state)
        later.check_describable(self, terms)
        if not isinstance(schema, Schema | None):
            raise ParameterError("schema must be a Schema. Read a file with `Schema.load(path)`.")
        names, width = header_of(X := collected(X))
        own = list(self.schema_.columns)
        declared = later.schema_for(
            self, schema, names or (own if width == len(own) else ()), tables or ()
        )
        order = list(declared.columns)
        given = [find(name, order) for name in (schema.columns if schema else ())]
        if names is None and len(given) == len(order) and given != order:
            raise TableError(f"Put the array's and the schema's columns as {listed(order)}.")
        curator = TableCurator(as_table(X, declared, tables=tables), declared, terms)
        for notice in (*later.overruled(self, schema), *curator.confidential_notices()):
            warnings.warn(notice, PrivclustWarning, stacklevel=2)
        return later.describe_later(self, curator)

    def labeller(self, columns: Columns | None = None) -> Labeller:
        """`predict` for blocks of these columns, which differ from its own in outcomes at most."""
        space = Space.of(columns or self.schema_.columns, self.bounds)
        segments = len(self.centers)
        if self.cell_clusters is None:
            order = self.precedence or list(range(segments))
            anchors = self.points[order]
            return Labeller(space=space, anchors=anchors, labels=tuple(order), segments=segments)
        anchors, labels = np.array(self.summary.centers), tuple(self.cell_clusters)
        return Labeller(
            space=space, anchors=anchors, labels=labels, segments=segments, reach=self.reach
        )

    def with_description(self, description: Description, schema: Schema, notes: list[str]) -> Self:
        """The same segments, whose sizes and categories are now the description's."""
        (sizes,) = description.of("size")
        profiles = [
            Profile.of(category.name, category.weight, list(description.of("share", category.name)))
            for category in categories_of(schema.columns)
        ]
        stale = self.description.notes if self.description else ()
        changes = {
            "description": description.model_copy(update={"notes": tuple(notes)}),
            "schema_": schema,
            "sizes": [int(size or 0) for size in sizes.estimates],
            "size_margins": sizes.margins,
            "categories": profiles,
            "notes": (*(note for note in self.notes if note not in stale), *notes),
        }
        return self.model_copy(update=changes)

    def largest_first(self) -> Self:
        """The same segments, with the same units in each, numbered by their sizes."""
        order = np.argsort(-np.array(self.sizes), kind="stable").tolist()
        numbers = np.append(np.argsort(order), -1)
        changes: dict[str, Any] = {
            field: [getattr(self, field)[at] for at in order]
            for field in ("centers", "margins", "sizes", "size_margins", "stability")
            if getattr(self, field)
        }
        changes["center_levels"] = {
            name: [rows[at] for at in order] for name, rows in self.center_levels.items()
        }
        if self.cell_clusters is None:
            changes["precedence"] = numbers[list(self.labeller().labels)].tolist()
        else:
            changes["cell_clusters"] = numbers[self.cell_labels].tolist()
        ordered = self.model_copy(update=changes)
        if self.description is None:
            return ordered
        figures = [each.reordered(order) for each in self.description.figures]
        description = self.description.model_copy(update={"figures": figures})
        return ordered.with_description(description, self.schema_, list(description.notes))

    def __repr__(self) -> str:
        return f"<Release: {self.method}, {len(self.sizes)} clusters. {self.guarantee.headline}>"

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        declared, clusters, width = self.schema_.columns, len(self.centers), len(self.columns)
        if self.columns != numeric_names(declared) or not width_of(declared):
            raise ValueError("the columns are not those of its schema")
        weighted = [category for category in categories_of(declared) if category.weight]
        figures = self.description.figures if self.description else []
        if self.description:
            self.description.check(declared)
        if self.precedence is not None and sorted(self.precedence) != list(range(clusters)):
            raise ValueError("the precedence must list each cluster once")
        shapes: list[tuple[str, Any, tuple[int, ...]]] = [
            ("centers", self.centers, (clusters, width)),
            ("margins", self.margins, (clusters, width)),
            ("sizes", self.sizes, (clusters,)),
            ("size_margins", self.size_margins, (clusters,)),
            ("stability", self.stability or self.sizes, (clusters,)),
            ("bounds", range(len(self.bounds)), (width,)),
            ("summary", self.summary.centers, (len(self.summary.counts), width_of(declared))),
            *((c.name, self.center_levels.get(c.name), (clusters, c.levels)) for c in weighted),
            *((p.name, p.shares, (clusters, len(p.levels))) for p in self.categories),
            *((p.name, p.margins, (clusters,)) for p in self.categories),
            *((f.statistic, f.estimates, (clusters,)) for f in figures),
        ]
        for name, values, shape in shapes:
            if np.shape(values) != shape:
                raise ValueError(f"{name} should hold {' × '.join(map(str, shape))} values")
        cells = len(self.summary.counts)
        labels = [0] * cells if self.cell_clusters is None else self.cell_clusters
        if len(labels) != cells or not -1 <= min(labels) <= max(labels) < clusters:
            raise ValueError("each cell needs one of the clusters, or -1")
        merged = np.reshape(self.tree, (-1, 4))[:, :2]
        if self.tree and not (
            sorted(merged.flat) == list(range(2 * cells - 2))
            and (merged.max(axis=1) < np.arange(cells, 2 * cells - 1)).all()
        ):
            raise ValueError("the tree does not join the cells")
        if max(self.exemplars, default=0) >= cells:
            raise ValueError("an exemplar is not a cell")
        return self


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
