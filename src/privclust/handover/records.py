"""The versioned files beside a protected copy: its statement, and the way back to the rows."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal, Self

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError, field_serializer

from privclust.errors import FormatError
from privclust.handover.subjects import Subjects
from privclust.privacy.guarantee import Guarantee
from privclust.runs.labels import LabelSheet
from privclust.schema.columns import Columns, by_kind
from privclust.support.files import CONFIDENTIAL, DraftFolder, write_file

COPY = "protected.csv"
STATEMENT = "guarantee.json"
KEY = "key.json"
BESIDE = "beside.html"
INDEX = "rejoin.json"
UNITS = "units.parquet"
ROWS = "rows.parquet"
SEGMENTS = "segments.csv"
TOKEN = "token"
RANGE_END = 0.5**0.5
"""The weight of a range's end, so that the two count as one column."""


class ColumnUse(BaseModel):
    """How an analyst should cluster on one column of the copy. It leaves with the copy."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kind: Literal["number", "category"] = "number"
    weight: float = Field(default=1, ge=0, le=100)
    """What a number's range spans, or how far apart two categories lie. 0 leaves it out."""
    knee: float | None = Field(default=None, gt=0, exclude_if=lambda knee: knee is None)
    """If given, a number is first bent to asinh(value / knee)."""
    since: tuple[date, PositiveFloat] | None = Field(default=None, exclude_if=lambda own: not own)
    """If it is written as dates: the day that time is counted to, and the days in its unit."""


def _format_for(uses: dict[str, ColumnUse]) -> int:
    """The oldest that can say it, so that an analyst need not upgrade."""
    return 3 if any(use.since for use in uses.values()) else 2


class Statement(BaseModel):
    """What travels with the copy."""

    format: Literal[1, 2, 3] = 3
    method: str
    guarantee: Guarantee
    columns: dict[str, ColumnUse] = Field(default_factory=dict)
    """By their names in the copy. `analyze` judges any other column by its cells."""

    @field_serializer("format")
    def _oldest(self, _: int) -> int:
        return _format_for(self.columns)

    @classmethod
    def beside(cls, copy: Path) -> Self | None:
        path = copy.parent / STATEMENT
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise FormatError(f"Cannot read {path}: {error.strerror or error}.") from None
        except ValidationError:
            raise FormatError(
                f"{path} is damaged, or comes from a newer privclust. Restore it, or upgrade."
            ) from None


class Index(BaseModel):
    format: Literal[1, 2, 3] = 3
    columns: dict[str, tuple[str, ...]]
    """Each column's categories. A numeric column has none."""
    selected: list[str]
    """The columns that the copy was made from."""
    synthetic: dict[str, ColumnUse] | None = None
    """The statement's columns, if the copy's lines are nobody's, and so have no tokens."""

    @field_serializer("format")
    def _oldest(self, _: int) -> int:
        return _format_for(self.synthetic or {})

    @classmethod
    def of(
        cls, columns: Columns, selected: list[str], synthetic: dict[str, ColumnUse] | None = None
    ) -> Self:
        categories = by_kind(columns).categories
        levels = {n: categories[n].categories if n in categories else () for n in columns}
        return cls(columns=levels, selected=selected, synthetic=synthetic)


@dataclass(frozen=True)
class Records:
    """All that `rejoin` needs. It holds the original values, so it is confidential."""

    index: Index
    units: pl.DataFrame
    """For each unit, its `token` (null if it was filtered out) and its `values`."""
    rows: pl.DataFrame
    """The future labels.csv, in which `cluster` is still the row's place in `units`, or -1."""

    @classmethod
    def of(cls, index: Index, subjects: Subjects, sheet: LabelSheet, tokens: pl.Series) -> Self:
        rows = sheet.frames(subjects.owners, subjects.table.input_sizes).run(pl.DataFrame, "Saving")
        return cls(index, pl.DataFrame({TOKEN: tokens, "values": subjects.values}), pl.concat(rows))

    def save(self, draft: DraftFolder) -> None:
        write_json(draft, INDEX, self.index)
        for name, frame in ((UNITS, self.units), (ROWS, self.rows)):
            with write_file(draft.path(name), private=True) as file:
                frame.write_parquet(file)

    @classmethod
    def load(cls, folder: Path) -> Self:
        home = folder / CONFIDENTIAL
        try:
            index = Index.model_validate_json((home / INDEX).read_bytes())
            units, rows = (pl.read_parquet((home / name).read_bytes()) for name in (UNITS, ROWS))
            fits = units[TOKEN].dtype == pl.String
            fits &= units["values"].dtype == pl.Array(pl.Float64, len(index.columns))
            fits &= rows["cluster"].is_between(-1, len(units) - 1).all()
        except OSError as error:
            raise FormatError(
                f"Cannot read {error.filename or home}: {error.strerror or error}. Give the "
                f"folder that `privclust protect` wrote, with its {CONFIDENTIAL}/. One made with "
                "--copy-only cannot be rejoined."
            ) from None
        except (ValidationError, pl.exceptions.PolarsError):
            fits = False
        if not fits or not {*index.selected, *(index.synthetic or ())} <= set(index.columns):
            raise FormatError(
                f"The files in {home} are damaged, or come from a newer privclust. Restore them, "
                "or upgrade."
            )
        return cls(index, units, rows)


def write_json(draft: DraftFolder, name: str, model: BaseModel, shareable: bool = False) -> None:
    write_page(draft, name, f"{model.model_dump_json(indent=2)}\n", shareable)


def write_page(draft: DraftFolder, name: str, text: str, shareable: bool = False) -> None:
    with write_file(draft.path(name, shareable=shareable), private=not shareable) as file:
        file.write(text.encode(errors="replace"))
