"""A fitted synthesizer as JSON, from which a run that was stopped draws the same copy."""

from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError

from privclust.errors import FormatError
from privclust.estimators.synthesizer import PrivateSynthesizer
from privclust.model.space import Bounds
from privclust.privacy.guarantee import Guarantee
from privclust.publish.synthesis.links import Link
from privclust.publish.synthesis.margins import Marginal
from privclust.publish.synthesis.outcomes import Outcome
from privclust.publish.synthesis.population import Population
from privclust.schema.columns import Columns

MODEL = "model.json"

_Array = Annotated[
    Any,
    PlainValidator(partial(np.asarray, dtype=np.float64)),
    PlainSerializer(lambda array: array.tolist()),
]


class _Part(BaseModel):
    model_config = ConfigDict(from_attributes=True, ser_json_inf_nan="constants")


class _Margin(_Part):
    levels: tuple[str, ...]
    ends: _Array
    knee: float
    whole: bool
    shares: _Array


class _Outcome(_Part):
    margin: _Margin
    features: list[_Array]
    radius: float
    intercepts: _Array
    slopes: _Array

    def restored(self) -> Outcome:
        margin = Marginal(**dict(self.margin))
        return Outcome(margin, self.features, self.radius, self.intercepts, self.slopes)


class _Population(_Part):
    margins: list[_Margin]
    sizes: _Array
    shares: list[_Array]
    correlations: _Array | None
    links: dict[int, tuple[int, _Array]]
    noise: tuple[float, float]
    positions: list[int]
    outcomes: list[_Outcome]

    def restored(self) -> Population:
        margins = [Marginal(**dict(margin)) for margin in self.margins]
        links = {child: Link(*link) for child, link in self.links.items()}
        outcomes = [each.restored() for each in self.outcomes]
        parts = self.sizes, self.shares, self.correlations, links, self.noise, self.positions
        return Population(margins, *parts, outcomes)


class SavedModel(_Part):
    format: Literal[1] = 1
    guarantee: Guarantee
    lines: int
    notes: list[str]
    columns: Columns
    bounds: dict[str, Bounds]
    as_of: date | None
    population: _Population
    generator: dict[str, Any]
    """The state of the one that draws the lines."""

    @classmethod
    def of(cls, model: PrivateSynthesizer, generator: np.random.Generator) -> Self:
        return cls(
            guarantee=model.guarantee_,
            lines=model.n_lines_,
            notes=model.notes_,
            columns=model.columns_,
            bounds=model.bounds_,
            as_of=model.as_of_,
            population=_Population.model_validate(model.population_),
            generator=dict(generator.bit_generator.state),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise FormatError(
                f"{path} is damaged, or comes from a newer privclust. Restore it, or upgrade."
            ) from None

    def restore(self, model: PrivateSynthesizer) -> None:
        model.guarantee_, model.n_lines_, model.notes_ = self.guarantee, self.lines, self.notes
        model.columns_, model.bounds_, model.as_of_ = dict(self.columns), self.bounds, self.as_of
        model.population_ = self.population.restored()
        model._generator = np.random.default_rng()
        model._generator.bit_generator.state = self.generator
