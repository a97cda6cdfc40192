"""All that a private fit may publish."""

import json
from collections.abc import Callable, Sized
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, ValidationError, model_validator

from privclust.arrays import Floats, Ints
from privclust.clustering.scaling import Scaler
from privclust.clustering.tiles import Tiles
from privclust.errors import FormatError
from privclust.privacy.guarantee import Guarantee
from privclust.release.parts import Bounds, Part, Summary, scaler_of
from privclust.tables.frames import as_table
from privclust.tables.output import write_file
from privclust.tables.schema import Column, Schema

FORMAT = 1
MAX_BYTES = 512 * 2**20


class Release(Part):
    """Segments with their guarantee. It holds noisy and public values only."""

    format: Literal[1] = 1
    method: str
    columns: list[str] = Field(min_length=1)
    centers: list[list[float]] = Field(min_length=1)
    """A row for each cluster, largest first, in the columns' own units."""
    sizes: list[NonNegativeInt]
    notes: tuple[str, ...] = ()
    guarantee: Guarantee
    bounds: list[Bounds]
    missing: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The declared markers of a missing cell, by column."""
    summary: Summary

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
                return cls.model_validate(fields)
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
            file.write(self.model_dump_json(indent=1).encode() + b"\n")

    @property
    def schema_(self) -> Schema:
        """How to read a table to predict on."""
        return Schema(
            columns={name: Column(missing=self.missing.get(name, ())) for name in self.columns}
        )

    @property
    def scaler(self) -> Scaler:
        return scaler_of(self.bounds)

    def predict(self, X: Any) -> Ints:
        """Each row's cluster. Labels come from raw rows, so they are as confidential as those."""
        labels = as_table(X, self.schema_).blocks.run(self.labeller(), "Labelling")
        return np.concatenate(list(labels))

    def labeller(self) -> Callable[[Floats], Ints]:
        """`predict` for one block, holding no more than it needs, to be sent to a worker."""
        return partial(_label_block, self.scaler, self.tile_labeller())

    def tile_labeller(self) -> Callable[[Tiles], Ints]:
        return partial(Tiles.nearest, centres=self.scaler.scale(np.array(self.centers)))

    def __repr__(self) -> str:
        return f"<Release: {self.method}, {len(self.sizes)} clusters. {self.guarantee.headline}>"

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        rows: tuple[Sized, ...] = (
            *self.centers,
            *self.summary.centers,
            self.bounds,
            set(self.columns),
        )
        if any(len(row) != len(self.columns) for row in rows):
            raise ValueError("centres and bounds need one value for each distinct column")
        if len(self.sizes) != len(self.centers):
            raise ValueError("each cluster needs one size")
        return self


def _label_block(scaler: Scaler, label: Callable[[Tiles], Ints], block: Floats) -> Ints:
    return label(scaler.tiles(block))


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
