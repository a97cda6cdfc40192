"""The key file: all that the owner must keep about one encrypted table."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from pydantic import Field, PositiveInt

from privclust.cloud.package import Header, Package, write_package
from privclust.cloud.schemes import OwnerSide, owner_side
from privclust.errors import FormatError, OutputError, WrongKeyError
from privclust.model.space import Bounds
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats
from privclust.support.files import write_file
from privclust.support.forks import check_polars_runs

Place: TypeAlias = str | PathLike[str]


class Facts(Header):
    """What the owner knows of the table, and the server must not."""

    digest: str = Field(pattern="^[0-9a-f]{64}$")
    """The ciphertext's."""
    units: PositiveInt
    """How many rows, or people, were encrypted."""
    declared: Schema
    bounds: list[Bounds]
    notes: tuple[str, ...]

    @property
    def knees(self) -> Floats:
        """What each column was `bent` by before it was encrypted; 0 for a linear scale."""
        return knees_of(self.bounds)

    @property
    def least_format(self) -> int:
        return 3 if self.knees.any() else 2


def knees_of(bounds: list[Bounds]) -> Floats:
    return np.array([each.knee or 0.0 for each in bounds])


@dataclass(frozen=True, repr=False)
class Key:
    """The key of one encrypted table, from `encrypt` or `Key.load`. Guard it like the table.

    Attributes
    ----------
    path : pathlib.Path
        Its file.
    scheme : str
        "ckks" or "ppcm".
    facts : Facts
        What the owner knows of the table: its digest, size, columns and bounds.
    secret : dict
        The scheme's secret.
    sheet : polars.DataFrame or None
        The same as `rows`, or None where that would only count the rows.
    """

    path: Path
    scheme: str
    facts: Facts
    secret: Mapping[str, Any]
    sheet: pl.DataFrame | None

    @classmethod
    def load(cls, path: Place) -> Self:
        """Read a key.

        Parameters
        ----------
        path : path
            A key file from `encrypt`.

        Returns
        -------
        Key
            The key.
        """
        package = Package.open(Path(path), "key")
        facts = package.header(Facts)
        if "rows" in package.sizes:
            check_polars_runs()
        try:
            secret = json.loads(package.read("secret"))
            sheet = pl.read_parquet(package.read("rows")) if "rows" in package.sizes else None
        except (ValueError, pl.exceptions.PolarsError):
            raise FormatError(f"The key {path} cannot be used. Restore it from a copy.") from None
        return cls(Path(path), package.scheme, facts, secret, sheet)

    def save(self) -> None:
        """Write the key to its `path`, for its owner's eyes only. It never replaces a file."""
        sections = {"secret": json.dumps(self.secret).encode()}
        if self.sheet is not None:
            self.sheet.write_parquet(rows := io.BytesIO())
            sections["rows"] = rows.getvalue()
        with write_file(self.path, private=True, overwrite=False) as file:
            write_package(file, "key", self.scheme, self.facts, sections.items())

    @property
    def digest(self) -> str:
        """The name by which a server knows this key's table."""
        return self.facts.digest

    @property
    def columns(self) -> list[str]:
        """The names of the encrypted columns."""
        return list(self.facts.declared.columns)

    @property
    def side(self) -> OwnerSide:
        """The scheme's code for the owner."""
        return owner_side(self.scheme)

    @property
    def rows(self) -> pl.DataFrame:
        """The future labels.csv, with each row's place in the ciphertext, or -1, as `cluster`."""
        if self.sheet is not None:
            return self.sheet
        places = np.arange(self.facts.units)
        return pl.DataFrame({"row": places + 1, "cluster": places})

    def open(self, ciphertext: Place) -> Package:
        """Check that a ciphertext is whole and was made with this key.

        Parameters
        ----------
        ciphertext : path
            The encrypted table.

        Returns
        -------
        Package
            The ciphertext, not yet decrypted.
        """
        table = Package.open(Path(ciphertext), "ciphertext")
        if table.digest != self.digest:
            raise WrongKeyError(
                f"{self.path} is the wrong key for {ciphertext}. Each table has its own: give the "
                "one that was made with it."
            )
        return table

    def __repr__(self) -> str:
        return f"<Key: {self.scheme}, {self.path}>"


def spare_key(out: Path) -> None:
    """Even --force must not replace a key, as its table would be lost with it."""
    if not out.is_file():
        return
    try:
        Package.open(out, "key", verify=False)
    except FormatError:
        return
    raise OutputError(f"{out} is a key, and a key is never replaced. Choose another --out.")
