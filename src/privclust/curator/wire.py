"""Questions as text, and the checks on text from a coordinator that is not trusted.

Whether a question is refused depends on the question and the schema alone, and never on a row.
"""

import json
import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from privclust.curator.curator import Question
from privclust.curator.queries import QUERIES
from privclust.errors import StudyError
from privclust.schema.columns import Columns

MOST_TALLIES = 2**21
"""In one round."""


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
    try:
        questions = [
            Question(QUERIES[each.kind].model_validate(each.query), each.share, each.purpose)
            for each in _ROUND.validate_python(json.loads(text))
        ]
    except ValidationError as error:
        raise _refusal(error.errors()[0]["msg"]) from None
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        raise _refusal("it is malformed") from None
    try:
        _check(questions, columns)
    except ValidationError as error:
        raise _refusal(error.errors()[0]["msg"]) from None
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise _refusal(str(error)) from None
    return questions


def _check(questions: Sequence[Question], columns: Columns) -> None:
    for query, _, _ in questions:
        query.check(columns)
        if query.rule:
            query.rule.check(columns)
        if query.weighing and query.weighing.position >= len(columns):
            raise ValueError("its weights are not there")
        if not (query.sensitivity.l2_squared > 0 and 0 < len(query.shape) <= 3):
            raise ValueError("it has no use")
    if size_of(questions) > MOST_TALLIES:
        raise ValueError(f"it has over {MOST_TALLIES:,} tallies")


def _refusal(fault: str) -> StudyError:
    return StudyError(
        f"A site may not answer the coordinator's question: {fault}. Check that all run the same "
        "version of privclust, and that the study's columns and segments are within the limits."
    )
