"""The parts of a release."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from privclust.clustering.microclusters import Microclusters
from privclust.privacy.guarantee import Guarantee
from privclust.support.arrays import Floats

MARGIN = 2.1
"""Standard deviations that hold about 95% of the noise, whether Gaussian or Laplace."""
Structure = Literal["separate", "continuous", "unclear", "overlapping", "single"]
Amount = Annotated[float, Field(ge=0, le=1e18)]
"""Far above any real value, and yet safe to square and add up."""
Size = Annotated[int, Field(ge=0, le=10**18)]
LAST_NUMBER = 10**9
Number = Annotated[int, Field(ge=0, le=LAST_NUMBER)]
Name = Annotated[str, Field(min_length=1, max_length=500)]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")


S = TypeVar("S", bound=Stored)


def in_order(stored: S, order: list[int], *fields: str) -> S:
    """With these lists, which have an item for each segment or none, in a new order."""
    lists = {field: items for field in fields if (items := getattr(stored, field))}
    return stored.model_copy(update={f: [items[at] for at in order] for f, items in lists.items()})


class Decrypted(Guarantee):
    """A scheme's guarantee against its server, on a result that it does not cover."""

    decrypted: Literal[True]

    @classmethod
    def under(cls, scheme: Guarantee) -> Self:
        exposed = (
            "This result is decrypted and has no noise, so it exposes the rows to whoever reads "
            "it. To publish segments, use `privclust cluster`."
        )
        return cls(**{**dict(scheme), "discloses": (*scheme.discloses, exposed)}, decrypted=True)

    @property
    def shareable(self) -> bool:
        return False

    @property
    def headline(self) -> str:
        if self.kind == "encryption":
            return "Decrypted, and confidential. Encryption hid the table from the server only"
        return "Decrypted, and confidential. The server's copy is obfuscated: known rows undo it"


class Summary(Stored):
    """The noisy microclusters, in the coordinates of the release's `Space`."""

    centers: list[list[Annotated[float, Field(ge=-1e3, le=1e3)]]]
    counts: list[Annotated[float, Field(ge=1e-9, le=1e18)]]
    radii: list[Amount]
    errors: list[Amount]
    count_errors: list[Amount]
    bin_width: Annotated[float, Field(ge=1e-6, le=100)] | None = None
    """The side of each bin, if the microclusters are bins of a grid."""
    steps: list[Annotated[float, Field(ge=0, le=1e3)]] = Field(
        default_factory=list, exclude_if=lambda steps: not steps
    )
    """How far apart each coordinate's values lie, if any holds whole numbers or a category."""

    @classmethod
    def of(
        cls, micro: Microclusters, bin_width: float | None = None, steps: Sequence[float] = ()
    ) -> Self:
        return cls(
            centers=micro.centres.tolist(),
            counts=micro.counts.tolist(),
            radii=micro.radii.tolist(),
            errors=micro.errors.tolist(),
            count_errors=micro.count_errors.tolist(),
            bin_width=bin_width,
            steps=list(steps),
        )

    @property
    def microclusters(self) -> Microclusters:
        return Microclusters(*map(np.array, self._fields))

    @property
    def lattice(self) -> Floats:
        """The steps that part some of the microclusters, and 0 for the other coordinates."""
        steps = np.array(self.steps or 0.0)
        return np.where(np.ptp(self.centers, axis=0) > steps / 4, steps, 0)

    @property
    def least_cluster(self) -> float:
        """The size of a segment that is a speck, or so near the noise that little can be said."""
        # A grid is counted in one draw, and so far better than anything that is measured later.
        noise = (30 if self.bin_width else 10) * float(np.median(self.count_errors))
        return float(np.clip(noise, 0.001 * sum(self.counts), 0.1 * sum(self.counts)))

    @property
    def _fields(self) -> tuple[list[Any], ...]:
        return self.centers, self.counts, self.radii, self.errors, self.count_errors

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if not self.centers or len(set(map(len, self._fields))) > 1:
            raise ValueError("each microcluster needs a centre, a count, a radius and their errors")
        if self.steps and len(self.steps) != len(self.centers[0]):
            raise ValueError("each coordinate needs its step")
        return self
