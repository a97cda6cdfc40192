"""The key of a mapped copy: its columns, their scaling and the map. All of it is confidential."""

import json
from os import PathLike
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt, model_validator

from privclust.errors import FormatError, OutputError
from privclust.support.files import write_file

FORMAT = 2


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")


class KeyColumn(_Part):
    name: str
    lower: float
    upper: float
    fill: float
    """What stands in for a missing cell, in the column's own units."""
    mean: float
    spread: NonNegativeFloat
    """With `mean`, what the filter judges rows by. Both are measured after any scaling."""


class Users(_Part):
    """What stands in for a matrix for each user, as those would outweigh the table."""

    count: PositiveInt
    secret: str = Field(pattern="^[0-9a-f]{64}$", repr=False)


class Key(_Part):
    format: Literal[1, 2] = 1
    """2 only with `users`, so that earlier releases still open every other key."""
    method: Literal["rppp", "rbt"]
    seeded: bool
    """Whether a seed made the map, which then stays guessable in every later use."""
    columns: list[str]
    """Every numeric column of the table that it was made for."""
    scale: bool
    selected: list[KeyColumn] = Field(min_length=1, repr=False)
    matrix: list[list[float]] | None = Field(default=None, repr=False)
    users: Users | None = None

    @property
    def width(self) -> int:
        return copy_width(self.method, len(self.selected))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = {column.name for column in self.selected}
        if len(names) < len(self.selected) or not names <= set(self.columns):
            raise ValueError("the selected columns are not among the table's")
        if any(column.lower > column.upper for column in self.selected):
            raise ValueError("the bounds are reversed")
        if (self.matrix is None, self.users is not None) != (self.format == 2,) * 2:
            raise ValueError("format 1 has a matrix, and format 2 has users in its place")
        if self.users:
            return self
        matrix, width = np.array(self.matrix), self.width
        if matrix.shape != (width, width) or np.abs(matrix).max() > 1 + 1e-9:
            raise ValueError("the map does not fit the columns")
        if not np.allclose(matrix.T @ matrix, np.eye(width), rtol=0, atol=1e-9):
            raise ValueError("the map is not orthonormal")
        return self

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            fields = json.loads(Path(path).read_bytes())
            if (version := fields["format"]) <= FORMAT:
                return cls.model_validate(fields)
        except OSError as error:
            raise FormatError(
                f"Cannot read the key {path}: {error.strerror}. Name a key that an earlier run "
                "saved, or leave it out to make a new one."
            ) from None
        except (ValueError, TypeError, KeyError, RecursionError):
            # The cause is left out, as it could quote the secret.
            raise FormatError(
                f"{path} is damaged, or is not a key. Use a key as privclust wrote it."
            ) from None
        raise FormatError(
            f"The key {path} has format {version}, and this privclust reads up to {FORMAT}. "
            "Upgrade privclust."
        )

    def save(self, path: str | PathLike[str]) -> None:
        if Path(path).exists():
            raise OutputError(
                f"{path} already exists, and a key never replaces a file. Choose another name."
            )
        with write_file(path, private=True, overwrite=False) as file:
            file.write(self.model_dump_json(exclude_none=True).encode() + b"\n")


def copy_width(method: str, selected: int) -> int:
    """RPPP needs two equal halves, and RBT at least one pair."""
    return selected + selected % 2 if method == "rppp" else max(selected, 2)
