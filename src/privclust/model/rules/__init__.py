"""What puts each unit in one segment, as a value that can be stored and sent as JSON."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from privclust.model.rules.base import Rule
from privclust.model.rules.likeliest import Likeliest
from privclust.model.rules.nearest import Nearest
from privclust.model.rules.tree import Tree

__all__ = ["RULES", "AnyRule", "Likeliest", "Nearest", "Rule", "Tree"]

RULES: dict[str, type[Rule]] = {each.kind: each for each in (Nearest, Likeliest, Tree)}


def _read(given: Any) -> Rule:
    if isinstance(given, Rule):
        return given
    if not isinstance(given, Mapping):
        raise ValueError("a rule is a set of fields")
    fields = dict(given)
    if (kind := str(fields.pop("kind", Nearest.kind))) not in RULES:
        raise ValueError("its kind of rule is unknown")
    return RULES[kind].model_validate(fields)


def _written(rule: Rule) -> dict[str, Any]:
    """A study's messages name no kind for the nearest anchor."""
    return ({} if rule.kind == Nearest.kind else {"kind": rule.kind}) | rule.model_dump()


AnyRule = Annotated[Rule, PlainValidator(_read), PlainSerializer(_written)]
"""The type of a field that holds a rule."""
