"""The sites of a study, each of which adds a part of the noise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parties:
    study: str
    fingerprint: str
    sites: tuple[str, ...]
    colluding: int
    """How many sites may share all that they know with the coordinator."""
    per_person: int
    """How many sites may hold one person."""

    @property
    def honest(self) -> int:
        """The fewest sites whose parts of the noise stay secret."""
        return len(self.sites) - self.colluding
