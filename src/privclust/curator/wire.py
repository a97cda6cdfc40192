"""Questions as text, and the checks on text from a coordinator that is not trusted.

Whether a question is refused depends on the question and the schema alone, and never on a row.
"""

import inspect
import json
import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from privclust.curator import queries
from privclust.curator.curator import Question
from privclust.curator.queries import Query
from privclust.errors import StudyError
from privclust.model.space import Bounds, Category, Space, categories_of
from privclust.schema.columns import Columns

MOST_TALLIES = 2**21
"""In one round."""
_MOST_ANCHOR_VALUES = 2**20
_KINDS = {
    name: kind
    for name, kind in vars(queries).items()
    if inspect.isclass(kind) and issubclass(kind, Query) and not inspect.isabstract(kind)
}


class _Written(BaseModel):
    purpose: str = Field(max_length=200)
    share: float = Field(ge=1e-12, le=1)
    kind: str
    query: dict[str, Any]


_ROUND: TypeAdapter[list[_Written]] = TypeAdapter(
    Annotated[list[_Written], Field(min_length=1, max_length=64)]
)


def written(questions: Sequence[Question]) -> str:
    return json.dumps(
        [
            {"purpose": purpose, "share": share, "kind": type(q).__name__, "query": q.model_dump()}
            for q, share, purpose in questions
        ]
    )


def size_of(questions: Sequence[Question]) -> int:
    return sum(math.prod(question.query.shape) for question in questions)


def vetted(text: str, columns: Columns) -> list[Question]:
    """The kernels trust their arguments' shapes and places, so those are held to the schema."""
    try:
        questions = [
            Question(_KINDS[each.kind].model_validate(each.query), each.share, each.purpose)
            for each in _ROUND.validate_python(json.loads(text))
        ]
        for question in questions:
            _check(question.query, columns)
        _require(size_of(questions) <= MOST_TALLIES, f"it has over {MOST_TALLIES:,} tallies")
    except ValidationError as error:
        raise _refusal(error.errors()[0]["msg"]) from None
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        raise _refusal("it is malformed") from None
    return questions


def _check(query: Query, columns: Columns) -> None:
    positions = getattr(query, "positions", ())
    _require(_among(positions, len(columns)), "it names a column twice, or one that is not there")
    _check_categories(getattr(query, "categories", ()), columns)
    if space := getattr(getattr(query, "labeller", None) or query, "space", None):
        _check_space(space, columns)
    if labeller := getattr(query, "labeller", None):
        _require(labeller.anchors.size <= _MOST_ANCHOR_VALUES, "it would take too long")
    _require(query.sensitivity.l2_squared > 0 and 0 < len(query.shape) <= 3, "it has no use")


def _check_space(space: Space, columns: Columns) -> None:
    # The time taken over a sample would show whether one chosen row is in it.
    _require(space.sample is None, "it takes a sample")
    numeric = Space.of(columns, []).numeric
    _require(space.numeric == numeric and len(space.axes) == len(numeric), "its columns are others")
    for lower, upper, knee, weight in space.axes:
        Bounds(lower=lower, upper=upper, source="declared", knee=knee or None, weight=weight)
    _check_categories(space.weighted, columns)
    _require(0 < space.coordinates <= len(space.extent), "it has too many directions")


def _check_categories(categories: Sequence[Category], columns: Columns) -> None:
    declared = {category._replace(only=()) for category in categories_of(columns)}
    _require(
        _among([category.position for category in categories], len(columns))
        and all(c._replace(only=()) in declared and _among(c.only, c.levels) for c in categories),
        "its categories are not the schema's",
    )


def _among(places: Sequence[int], count: int) -> bool:
    return len(set(places)) == len(places) and all(0 <= place < count for place in places)


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise _refusal(fault)


def _refusal(fault: str) -> StudyError:
    return StudyError(
        f"A site may not answer the coordinator's question: {fault}. Check that all run the same "
        "version of privclust, and that the study's columns and segments are within the limits."
    )
