"""Weka's ARFF files, dense or sparse. Each line is a row, and is read alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from privclust.errors import TableError
from privclust.tables.cells.series import to_series
from privclust.tables.sources.snapshot import Batch, Fetchable, Fetched, Field, batch_rows
from privclust.tables.sources.source import ReadAs

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|[,\t%]|[^,\t%'\"]+|.")
_SPARSE_CELL = re.compile(r"([0-9]{1,9})\s+(.*)")
_WEIGHT = re.compile(r"\{[^{}]*\}")


class _Attribute(NamedTuple):
    name: str
    is_number: bool
    default: str | None
    """What a sparse row means by leaving it out."""


def open_arff(file: Path, encoding: str | None) -> Fetchable:
    with _lines(file, encoding) as lines:
        fields = [Field(each.name, each.is_number) for each in _attributes(lines)]
    return Fetchable(file, fields, partial(_batches, file, encoding, fields))


@contextmanager
def _lines(file: Path, encoding: str | None) -> Iterator[Iterator[str]]:
    try:
        with file.open(encoding=encoding or "UTF-8") as stream:
            stripped = (line.removeprefix("\ufeff").strip() for line in stream)
            yield (line for line in stripped if line and not line.startswith("%"))
    except UnicodeError:
        raise TableError(
            f"{file} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding."
        ) from None


def _attributes(lines: Iterator[str]) -> list[_Attribute]:
    attributes = []
    for line in lines:
        if match := _ATTRIBUTE.fullmatch(line):
            name, kind = _unquoted(match[1]), match[2].lower()
            if kind.startswith("relational"):
                raise TableError(f"The attribute {name!r} is relational. Flatten it in Weka.")
            is_number = kind.startswith(("numeric", "real", "integer"))
            first = _unquoted(_split(match[2].strip("{}"))[0]) if kind[0] == "{" else None
            attributes.append(_Attribute(name, is_number, "0" if is_number else first))
        elif line.lower().startswith("@data") and attributes:
            return attributes
    raise TableError("An ARFF file needs @attribute lines, and then @data. Check its header.")


def _batches(
    file: Path, encoding: str | None, every: list[Field], fields: Sequence[Field], most: int | None
) -> Iterator[Batch]:
    places = {id(each): at for at, each in enumerate(every)}  # two may have the same name
    with _lines(file, encoding) as lines:
        attributes, lines = _attributes(lines), islice(lines, most)
        blank, step = [None] * len(attributes), batch_rows(len(attributes))
        while rows := [_row(line, attributes) for line in islice(lines, step)]:
            columns = list(zip(*(row or blank for row in rows), strict=True))
            text = (pl.Series(columns[places[id(each)]], dtype=pl.String) for each in fields)
            yield Batch(
                [
                    Fetched(_stored(cells), cells) if each.is_number else Fetched(cells)
                    for each, cells in zip(fields, text, strict=True)
                ],
                [row is None for row in rows],
            )


def _stored(text: pl.Series) -> pl.Series:
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    cells = [cell if number is None else number for cell, number in zip(text, numbers, strict=True)]
    return to_series(cells, ReadAs.STORED)


def _row(line: str, attributes: Sequence[_Attribute]) -> list[str | None] | None:
    """None if the cells do not line up with the attributes."""
    cells = _split(line)
    if len(cells) > 1 and _WEIGHT.fullmatch(cells[-1]):  # every row counts once
        cells.pop()
    if not line.startswith("{"):
        return list(map(_cell, cells)) if len(cells) == len(attributes) else None
    row = [attribute.default for attribute in attributes]
    for entry in filter(None, _split(",".join(cells)[1:].removesuffix("}"))):
        match = _SPARSE_CELL.fullmatch(entry)
        if not match or int(match[1]) >= len(row):
            return None
        row[int(match[1])] = _cell(match[2])
    return row


def _split(line: str) -> list[str]:
    """The cells before any comment, which commas separate, or else tabs."""
    tokens = _TOKEN.findall(line)
    if "%" in tokens:
        del tokens[tokens.index("%") :]
    separator, cells = "," if "," in tokens else "\t", [""]
    for token in tokens:
        if token == separator:
            cells.append("")
        else:
            cells[-1] += token
    return [cell.strip() for cell in cells]


def _cell(text: str) -> str | None:
    return None if text == "?" else _unquoted(text)


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\([\\'\"%])", r"\1", text[1:-1])
    return text
