"""What a release keeps of the one that it follows, and what has changed since."""

import math
from typing import Annotated, NamedTuple

from pydantic import Field, NonNegativeFloat

from privclust.model.figures import Description, Figure
from privclust.model.parts import Name, Number, Size, Stored


class Earlier(Stored):
    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    period: str | None = None
    """As its schema's `[about]` has it, or else the day that it was made."""
    epsilon: NonNegativeFloat | None = None
    delta: NonNegativeFloat | None = None
    """With those of the releases that it followed in turn, less what the guarantee counts."""
    numbers: list[Number]
    names: list[Name]
    sizes: list[Size]
    description: Description | None = None
    """Its figures that can be set beside this release's."""
    overlaps: list[Annotated[float, Field(ge=0, le=1)] | None]
    """For each of its segments, how much it shares with its successor (Jaccard's index)."""
    next_number: Number
    """No number below this is given to a new segment, so none ever has two meanings."""


class Change(NamedTuple):
    before: Figure
    after: Figure

    @property
    def difference(self) -> Figure:
        """In a 95% interval, from the two runs' own. Their noise is independent."""
        (old, old_low, old_high), (new, new_low, new_high) = self
        if old is None or new is None:
            return Figure(None, None, None)
        change, low, high = new - old, None, None
        if new_low is not None and old_high is not None:
            low = change - math.hypot(new - new_low, old_high - old)
        if new_high is not None and old_low is not None:
            high = change + math.hypot(new_high - new, old - old_low)
        return Figure(change, low, high)
