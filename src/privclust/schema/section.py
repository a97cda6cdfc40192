"""A part of a schema, whose errors name the key at fault."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from privclust.errors import SchemaError
from privclust.support.names import suggestion

_WANTED = {
    "a table": ("model_type", "dict_type"),
    "a list": ("tuple_type",),
    "text, in quotes": ("string_type",),
    "a number": ("float_type", "float_parsing"),
    "a whole number": ("int_type", "int_parsing", "int_from_float"),
    "true or false": ("bool_type", "bool_parsing"),
}
"""In place of Pydantic's words for these findings."""


def written_if_set(default: Any, **limits: Any) -> Any:
    """A key of format 3. A schema with none of them is stored as it is in format 2."""
    return Field(default=default, exclude_if=lambda value: value == default, **limits)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, serialize_by_alias=True
    )

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise SchemaError(_explain(error.errors()[0])) from None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, settings: Any) -> Any:
        check_keys(settings if isinstance(settings, Mapping) else (), keys_of(cls))
        return settings


def keys_of(section: type[Section]) -> list[str]:
    return [field.alias or name for name, field in section.model_fields.items()]


def check_keys(given: Iterable[Any], known: Sequence[str]) -> None:
    for key in given:
        if key not in known:
            raise ValueError(f"Unknown key {key!r}. {suggestion(str(key), known)}")


def _explain(problem: Mapping[str, Any]) -> str:
    """One of Pydantic's findings as `columns.age.bounds: Sentence.`"""
    place = ".".join(step for step in problem["loc"] if isinstance(step, str) and step != "[key]")
    cause = problem.get("ctx", {}).get("error")
    if cause is None:
        kinds = (f"This must be {kind}" for kind in _WANTED if problem["type"] in _WANTED[kind])
        return f"{place}: {next(kinds, problem['msg'].replace('Input should', 'This must'))}."
    # A nested section has already put its own key in front.
    nested = isinstance(cause, SchemaError) and str(cause)[0].islower()
    return f"{place}{'.' if nested else ': '}{cause}" if place else str(cause)
