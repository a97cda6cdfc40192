"""CSV output, a block at a time, in which users' text stays text in a spreadsheet."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO

import polars as pl

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?\s*$"


def write_csv(file: BinaryIO, names: Sequence[str], frames: Iterable[pl.DataFrame]) -> None:
    """Write a header, then the columns `names` of each frame, as UTF-8."""
    _write_rows(file, pl.DataFrame({str(place): [name] for place, name in enumerate(names)}))
    for frame in frames:
        _write_rows(file, pl.DataFrame([frame.get_column(name) for name in names]))


def _write_rows(file: BinaryIO, frame: pl.DataFrame) -> None:
    text = pl.col(pl.String)
    # A leading apostrophe is what tells a spreadsheet not to run a cell as a formula.
    runnable = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    inert = pl.when(runnable).then(text.str.replace("^", "'")).otherwise(text)
    file.write(frame.with_columns(inert).write_csv(include_header=False).encode())
