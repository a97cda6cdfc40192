"""The groups of items that go together, as a fit has found them."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator

from privclust.schema.section import Section

MOST_THEMES = 200
Scale = Annotated[float, Field(ge=1e-3, le=1e3)]


class Themes(Section):
    items: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    """The places of those that count, in their column's list."""
    scales: tuple[Scale, ...]
    """What each counts for. A rare one says more than a common one."""
    centres: tuple[tuple[Annotated[float, Field(ge=0, le=1)], ...], ...] = Field(
        min_length=1, max_length=MOST_THEMES
    )
    """Each theme's direction."""

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if {len(self.items), len(self.scales), *map(len, self.centres)} != {len(set(self.items))}:
            raise ValueError("Each item needs a scale, and a place in each theme.")
        return self
