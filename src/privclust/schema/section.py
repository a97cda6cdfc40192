"""A part of a schema, whose errors name the key at fault."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from privclust.errors import SchemaError
from privclust.support.names import suggestion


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
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in settings if isinstance(settings, Mapping) else ():
            if key not in keys:
                raise ValueError(f"Unknown key {key!r}. {suggestion(key, keys)}")
        return settings


def _explain(problem: Mapping[str, Any]) -> str:
    """One of Pydantic's findings as `columns.age.bounds: Sentence.`"""
    place = ".".join(step for step in problem["loc"] if isinstance(step, str))
    cause = problem.get("ctx", {}).get("error")
    if cause is None:
        wanted = {"model_type": "a table", "dict_type": "a table", "tuple_type": "a list"}
        kind = wanted.get(problem["type"])
        return f"{place}: {f'This must be {kind}' if kind else problem['msg']}."
    # A nested section has already put its own key in front.
    nested = isinstance(cause, SchemaError) and str(cause)[0].islower()
    return f"{place}{'.' if nested else ': '}{cause}" if place else str(cause)
