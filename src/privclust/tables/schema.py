"""What is public about a table."""

from pydantic import BaseModel, ConfigDict


class Column(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    bounds: tuple[float, float] | None = None
    missing: tuple[str, ...] = ()


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, Column] = {}
