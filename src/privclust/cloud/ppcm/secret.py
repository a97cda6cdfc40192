"""All that the owner keeps, and its form as JSON values."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from privclust.cloud.ppcm.coding import Coding
from privclust.cloud.ppcm.keys import PrivateKey
from privclust.cloud.ppcm.lattice import PublicKey
from privclust.errors import FormatError


@dataclass(frozen=True)
class Secret:
    rows: int
    coding: Coding
    key: PrivateKey
    seed: bytes
    """For the noise in requests, which must be the same each time they are made."""

    @property
    def columns(self) -> int:
        return len(self.key.basis)

    def dump(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "coding": {name: np.asarray(v).tolist() for name, v in asdict(self.coding).items()},
            "basis": self.key.basis.tolist(),
            "unmixing": self.key.unmixing.tolist(),
            "public": self.key.public.values.tolist(),
            "most_noise": self.key.most_noise,
            "seed": self.seed.hex(),
        }

    @classmethod
    def load(cls, values: Mapping[str, Any]) -> Self:
        try:
            coding: dict[str, Any] = {
                name: np.array(value, np.float64) if isinstance(value, list) else value
                for name, value in values["coding"].items()
            }
            basis, unmixing, public = (
                np.array(values[name], object) for name in ("basis", "unmixing", "public")
            )
            key = PrivateKey(basis, unmixing, PublicKey(public), values["most_noise"])
            return cls(values["rows"], Coding(**coding), key, bytes.fromhex(values["seed"]))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise FormatError(
                "The key is not a whole PPCM key. Give the file that was made by encrypting."
            ) from None
