"""A table to a ciphertext and its key, and back, under any scheme."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from privclust.cloud.keys import Facts, Key, Place, knees_of, spare_key
from privclust.cloud.package import write_package
from privclust.cloud.schemes import SCHEMES, Encrypted, owner_side
from privclust.clustering.scaling import bent, unbent
from privclust.engines import Blocks
from privclust.errors import OutputError, PrivclustWarning
from privclust.exact.units import Units
from privclust.model.space import numeric_names
from privclust.schema.columns import by_kind
from privclust.schema.schema import Schema
from privclust.support.arrays import Ints
from privclust.support.checks import check_choice
from privclust.support.files import check_vacant, write_file
from privclust.support.names import listed
from privclust.tables.frames import as_table
from privclust.tables.table import Table

MakeSheet: TypeAlias = Callable[[Blocks[Ints]], pl.DataFrame]
"""From each input row's place in the ciphertext to a key's `sheet`."""


def encrypt(
    X: Any,
    key: Place,
    out: Place,
    *,
    scheme: str = SCHEMES[0],
    scale: bool = True,
    schema: Schema | None = None,
    force: bool = False,
    **settings: Any,
) -> Key:
    """Encrypt a table's numeric columns under a new key.

    Parameters
    ----------
    X : array or frame
        The table. A missing cell takes its column's mean.
    key : path
        The file for the new key. It must not exist.
    out : path
        The file for the ciphertext.
    scheme : "ckks" or "ppcm", default="ckks"
        PPCM is obfuscation only.
    scale : bool, default=True
        Whether to give the columns a common range. With False, they keep their own units.
    schema : Schema or None, default=None
        The columns to use, their log scales, and the person column. Its bounds clip nothing.
    force : bool, default=False
        Whether to replace an existing `out`. A key is never replaced.
    **settings
        PPCM takes `key_size` (100) and `hadamard_threshold` (0.9). CKKS takes none.

    Returns
    -------
    Key
        The key, as it was saved.
    """
    check_places(Path(key), Path(out), force)
    table = as_table(X, schema)
    made = encrypt_table(table, Path(key), Path(out), scheme, scale, settings, force=force)
    for note in (*table.notices, *made.facts.notes):
        warnings.warn(note, PrivclustWarning, stacklevel=2)
    return made


def decrypt(ciphertext: Place, key: Key | Place) -> pl.DataFrame:
    """Decrypt a table.

    Parameters
    ----------
    ciphertext : path
        The encrypted table.
    key : Key or path
        The table's key.

    Returns
    -------
    polars.DataFrame
        The values that were encrypted, under their names and to the scheme's precision.
    """
    key = key if isinstance(key, Key) else Key.load(key)
    values = key.side.decrypt(key.secret, key.open(ciphertext))
    knees = key.facts.knees
    frame = pl.DataFrame(unbent(values, knees), schema=key.columns, orient="row")
    logged = pl.nth(np.flatnonzero(knees).tolist())
    return frame.with_columns(logged.round_sig_figs(key.side.DIGITS))


def check_places(key: Path, out: Path, force: bool) -> None:
    if os.path.lexists(key):
        raise OutputError(
            f"{key} already exists, and a key is never replaced. Each table gets a new one: "
            "choose another --key."
        )
    if os.path.realpath(key) == os.path.realpath(out):
        raise OutputError("The key and the ciphertext need a file each. Choose another --out.")
    spare_key(out)
    check_vacant(out, force)


def encrypt_table(
    table: Table,
    key: Path,
    out: Path,
    scheme: str,
    scale: bool,
    settings: Mapping[str, Any],
    *,
    force: bool,
    make_sheet: MakeSheet | None = None,
) -> Key:
    """Write both files, or neither. `check_places` comes first."""
    side = owner_side(scheme)
    check_choice("scale", scale, (True, False))
    with ExitStack() as undo:
        # Private, as a scheme may hide little from whoever holds its ciphertext.
        with write_file(out, private=True, overwrite=force) as file:
            # A scheme scales by the ranges that it finds, and nothing is clipped.
            units = Units.of(table, scale, clip=False)
            values = np.concatenate(list(units.table.blocks.run(units.to_values, "Reading")))
            encrypted = side.encrypt(bent(values, knees_of(units.bounds)), scale, settings)
            names = numeric_names(table.columns)
            numeric = {n: table.columns[n].model_copy(update={"bounds": None}) for n in names}
            facts = Facts(
                digest=write_package(
                    file, "ciphertext", scheme, encrypted.header, encrypted.sections
                ),
                units=len(units),
                declared=table.schema.without_layouts().published(table.person, numeric),
                bounds=units.bounds,
                notes=(*units.notes, *_notes(encrypted, units.table)),
            )
            sheet = None
            if make_sheet or table.person:
                sheet = (make_sheet or _numbered)(units.row_labels(np.arange(len(units))))
            made = Key(key, scheme, facts, encrypted.secret, sheet)
            # The key lands first: it can be taken back, and a replaced ciphertext cannot.
            made.save()
            undo.callback(key.unlink)
        undo.pop_all()
    return made


def _notes(encrypted: Encrypted, table: Table) -> Iterator[str]:
    numbers = by_kind(table.columns).numbers
    if declared := [name for name, column in numbers.items() if column.bounds]:
        yield f"Declared bounds neither clip nor scale an encrypted column: {listed(declared)}."
    yield from encrypted.notes
    names = list(numbers)
    for note, places in encrypted.column_notes.items():
        if places:
            yield note.format(listed([names[at] for at in places]))


def _numbered(places: Blocks[Ints]) -> pl.DataFrame:
    joined = np.concatenate(list(places.run(np.asarray, "Labelling")))
    return pl.DataFrame({"cluster": joined}).with_row_index("row", 1)
