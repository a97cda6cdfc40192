"""The one statement of protection that the terminal, the files and the reports all print."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

from privclust.schema.schema import About
from privclust.support.html import render
from privclust.support.numbers import exactly
from privclust.support.sentences import Coded, Prose

Kind = Literal[
    "differential-privacy", "perturbation", "k-anonymity", "obfuscation", "encryption", "none"
]
Unit = Literal["row", "person"]
Distribution = Literal["laplace", "gaussian"]


class Draw(BaseModel):
    """One addition of noise to exact integer tallies."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    purpose: str
    noise: Distribution
    sensitivity: float
    """How far one unit can move the tallies: in L1 for Laplace noise, in L2 for Gaussian."""
    scale: float
    cost: float
    """Pure ε for Laplace noise, zCDP ρ for Gaussian."""
    threshold: int | None = Field(default=None, exclude_if=lambda level: level is None)
    """The noisy count that a discovered level had to reach."""


class Run(BaseModel):
    """One spending of privacy on one table. Nothing in it comes from the rows."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    epsilon: float
    delta: float
    version: str | None = None
    """Of privclust."""
    date: str | None = None
    """In UTC."""
    about: About = Field(default_factory=About)
    ledger: str | None = None
    """Its running total after this run's charge, as a sentence."""
    ledger_id: str | None = Field(default=None, exclude_if=lambda identifier: identifier is None)
    """The same in every run that was charged to one ledger."""


class Source(BaseModel):
    """What a merged release remembers of one that went into it, for a later merge to check."""

    model_config = ConfigDict(frozen=True)

    summary: str
    """The SHA-256 of its noisy summary."""
    ledger_ids: tuple[str, ...] = ()


_FOR_THE_STATEMENT = ("runs", "sources", "trust", "guessing", "biases")


class Guarantee(Coded):
    """What a result protects, and what it does not. `print` gives it in plain words.

    Attributes
    ----------
    kind : str
        `differential-privacy`, `k-anonymity`, `encryption`, `perturbation`, `obfuscation` or
        `none`.
    epsilon, delta : float or None
        The budget that was spent.
    unit : str or None
        What is protected: a `row` or a `person`.
    protects : tuple of str
        The promise, in sentences.
    draws : tuple of Draw
        Each addition of noise, with its `purpose`, `noise`, `sensitivity`, `scale` and `cost`.
    biases : tuple of str
        The known ways in which the figures can be off, other than by noise.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kind: Kind
    epsilon: NonNegativeFloat | None = None
    delta: NonNegativeFloat | None = None
    unit: Unit | None = None
    group_size: int | None = None
    """The k of k-anonymity."""
    protects: tuple[str, ...] = ()
    discloses: tuple[str, ...] = ()
    """What the result gives away, or does not cover."""
    public: tuple[Prose, ...] = ()
    """What was treated as already known."""
    draws: tuple[Draw, ...] = ()
    runs: tuple[Run, ...] = ()
    """The run that found the segments, and each later description. ε and δ are their total."""
    sources: tuple[Source, ...] = ()
    """The releases that were merged into this one, directly or through other merges."""
    trust: Prose | None = None
    """Who sees the rows."""
    guessing: str | None = None
    """What ε means for a guess about one unit."""
    biases: tuple[str, ...] = ()

    def _writes(self, name: str, value: object) -> bool:
        """The format of a protected copy's guarantee.json has none of these fields."""
        return bool(value) or name not in _FOR_THE_STATEMENT

    @property
    def shareable(self) -> bool:
        """Whether the result may leave `confidential/`."""
        return self.kind in ("differential-privacy", "k-anonymity", "obfuscation")

    @property
    def headline(self) -> str:
        """The guarantee in one line."""
        if self.kind == "none":
            return "No privacy guarantee"
        if self.kind == "perturbation":
            return f"Perturbation at ε = {exactly(self.epsilon)}: no per-person guarantee"
        if self.kind == "k-anonymity":
            units = "people" if self.unit == "person" else "rows"
            return f"k-anonymity in groups of {self.group_size} or more {units}"
        if self.kind == "obfuscation":
            return "Obfuscation only: a few known rows undo it"
        if self.kind == "encryption":
            return "Encryption, against the server only"
        budget = f"ε = {exactly(self.epsilon)}, δ = {exactly(self.delta)}"
        return f"Differential privacy for each {self.unit}: {budget}"

    def _repr_html_(self) -> str:
        return render("notebook.html", guarantee=self)

    def __str__(self) -> str:
        return "\n".join((f"{self.headline}.", *self.protects, *self.discloses, *self.public))


def treating_as_public(guarantee: Guarantee, sentence: str) -> Guarantee:
    """With one more condition, where it promises privacy."""
    if guarantee.kind != "differential-privacy" or sentence in guarantee.public:
        return guarantee
    return guarantee.model_copy(update={"public": (*guarantee.public, sentence)})
