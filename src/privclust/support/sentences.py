"""Sentences that carry a code, so that no logic depends on their wording."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    WrapValidator,
    model_serializer,
    model_validator,
)

_CODES = TypeAdapter(dict[str, str])


class Sentence(str):
    """A string with a code. Codes are saved, and so never change."""

    code: str

    def __new__(cls, text: str, code: str = "") -> Self:
        sentence = super().__new__(cls, text)
        sentence.code = code
        return sentence


Prose = Annotated[str, WrapValidator(lambda text, check: text if code_of(text) else check(text))]
"""A string in a `Coded` model. Validation would otherwise strip a Sentence of its code."""


def code_of(text: object) -> str:
    return text.code if isinstance(text, Sentence) else ""


def without_codes(sentences: Iterable[str], *codes: str) -> tuple[str, ...]:
    """The sentences that have none of these codes."""
    return tuple(each for each in sentences if code_of(each) not in codes)


class Coded(BaseModel):
    """Its sentences are written as plain strings, and their codes by sentence under `codes`."""

    @model_validator(mode="before")
    @classmethod
    def _read_codes(cls, fields: Any) -> Any:
        if not isinstance(fields, Mapping) or "codes" not in fields:
            return fields
        codes = _CODES.validate_python(fields["codes"])

        def coded(value: Any) -> Any:
            return Sentence(value, codes[value]) if type(value) is str and value in codes else value

        return {
            name: list(map(coded, value)) if isinstance(value, list | tuple) else coded(value)
            for name, value in fields.items()
            if name != "codes"
        }

    @model_serializer(mode="wrap")
    def _write(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        codes = {
            str(each): code_of(each)
            for _, value in self
            for each in (value if isinstance(value, tuple) else [value])
            if code_of(each)
        }
        fields = {name: value for name, value in write(self).items() if self._writes(name, value)}
        return fields | {"codes": codes} if codes else fields

    def _writes(self, name: str, value: object) -> bool:
        return True
