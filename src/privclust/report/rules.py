"""A release's if-then rules, in words and as a tree to draw."""

from collections.abc import Sequence
from typing import NamedTuple

from privclust.model.record import Record
from privclust.model.rules import Tree
from privclust.model.rules.tree import Split, Steps
from privclust.report.measures import unit_of
from privclust.schema.columns import CategoryColumn, ItemsColumn

MEANING = "Someone with no value in any clustered column is in no segment."
_OPPOSITE = {"<": "≥", "<=": ">"}


class Branch(NamedTuple):
    condition: str
    place: int | None
    """Of its segment, for a leaf."""
    branches: list["Branch"]


def rules_of(release: Record) -> list[tuple[int, str]]:
    """Each rule's segment, by its place, and its conditions. Empty if the release has no rules."""
    found = []
    for place, steps in release.rule_.paths() if isinstance(release.rule_, Tree) else ():
        positions = dict.fromkeys(split.position for split, _ in steps)
        by_column = (tuple(step for step in steps if step[0].position == at) for at in positions)
        found.append((place, "; ".join(_condition(release, own) for own in by_column) or "anyone"))
    return sorted(found, key=lambda rule: rule[0])


def rules_text(release: Record) -> str:
    lines, rules = [], rules_of(release)
    for place, (number, name) in enumerate(zip(release.numbers, release.names, strict=True)):
        own = [conditions for at, conditions in rules if at == place] or ["nobody"]
        lines += [f"Segment {number}: {name}", *(f"  - {each}" for each in own), ""]
    lines += [f"A line applies if all its parts do. {MEANING}", f"{release.guarantee.headline}."]
    return "".join("".join(c if c.isprintable() else " " for c in line) + "\n" for line in lines)


def branches_of(release: Record, node: int = 0) -> list[Branch]:
    tree = release.rule_
    if not isinstance(tree, Tree) or node >= len(tree.splits):
        return []
    split, first_leaf = tree.splits[node], len(tree.splits)
    return [
        Branch(
            _condition(release, ((split, answer),)),
            tree.labels[child - first_leaf] if child >= first_leaf else None,
            branches_of(release, child),
        )
        for answer, child in ((True, split.yes), (False, split.no))
    ]


def _condition(release: Record, steps: Steps) -> str:
    """All that these steps say of their one column."""
    name, column = list(release.schema_.columns.items())[steps[0][0].position]
    title = column.label or name
    if isinstance(column, ItemsColumn):
        words = (f"{'has' if yes else 'lacks'} {column.items[int(s.value)]}" for s, yes in steps)
        return f"{title} {' and '.join(words)}"
    missing = " or missing" * all(split.if_missing == answer for split, answer in steps)
    if isinstance(column, CategoryColumn):
        return f"{title} is {_levels(column.categories, steps)}".strip() + (
            missing and f",{missing}"
        )
    # A later step on one side is always the tighter.
    sides = {answer: _side(split, answer) for split, answer in steps}
    limits = " and ".join(sides[answer] for answer in sorted(sides))
    return f"{title} {limits} {unit_of(column)}".strip() + (missing and f",{missing}")


def _levels(levels: Sequence[str], steps: Steps) -> str:
    if chosen := [levels[int(split.value)] for split, answer in steps if answer]:
        return chosen[0]
    barred = [levels[int(split.value)] for split, _ in steps]
    rest = [level for level in levels if level not in barred]
    return " or ".join(rest) if len(rest) <= len(barred) + 1 else f"not {' nor '.join(barred)}"


def _side(split: Split, answer: bool) -> str:
    sign = split.test.replace("<=", "≤") if answer else _OPPOSITE[split.test]
    return f"{sign} {split.value:{'' if 1800 <= split.value <= 2200 else ','}.15g}"
