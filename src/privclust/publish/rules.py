"""If-then rules in place of a method's segments. They are fitted to made-up units, at no cost."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from privclust.errors import ParameterError
from privclust.model.directions import directions_of
from privclust.model.record import Record
from privclust.model.rules import Likeliest, Tree
from privclust.model.rules.tree import MOST_RULES, Split
from privclust.model.space import Bounds, slopes, without_outcomes
from privclust.publish.stand_ins import StandIns
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats, Ints
from privclust.support.html import counted
from privclust.support.names import listed
from privclust.support.units import parts_of

STAND_INS = 20_000
OVERGROWN = 4
"""Times the rules wanted, the leaves that are grown before pruning: better rules, against time."""
ROUNDING = 0.012
"""In ranges, how far a threshold may move: round numbers, against agreement."""
MOST_ITEMS = 300
"""Of a column, the commonest that a rule may ask about."""


class _Feature(NamedTuple):
    position: int
    place: int | None
    """Of its level or item."""
    cells: Floats


def check_rules(count: object, clusters: int | None) -> None:
    if not isinstance(count, int | np.integer) or not 2 <= count <= MOST_RULES:
        raise ParameterError(f"rules must be a whole number from 2 to {MOST_RULES}, not {count!r}.")
    if count < (clusters or 0):
        raise ParameterError(
            f"{clusters} segments need at least {clusters} rules, and not {count}. Twice as many "
            "usually follow them well."
        )


def check_readable(columns: Columns) -> None:
    kinds = by_kind(without_outcomes(columns))
    if names := [*kinds.vectors, *(name for name, column in kinds.sets.items() if column.embed)]:
        raise ParameterError(
            f"No rule can be read in the vectors of {listed(names)}. Ask for no rules, or cluster "
            "on words."
        )


def with_rules(record: Record, count: int) -> Record:
    """The record, whose segments are now at most so many rules; or one each, if that is more."""
    count = min(max(count, len(record.sizes)), MOST_RULES)
    drawn, rule = (
        StandIns(record, STAND_INS, np.random.default_rng(0)),
        record.labeller(by_place=True),
    )
    block, kinds = drawn.block, by_kind(record.schema_.columns)
    for at, name in enumerate(record.schema_.columns):
        if name in kinds.numbers and kinds.numbers[name].is_whole:
            block[:, at] = np.rint(block[:, at])
    labels = rule(block)
    labels = np.where(labels < 0, drawn.segments, labels)
    tree = _fit(record, list(_features(record, block)), labels, drawn.weights, count)
    tree = tree.model_copy(update={"model": rule if isinstance(rule, Likeliest) else None})

    shares = np.bincount(tree(block) + 1, drawn.weights, len(record.sizes) + 1)[1:]
    note = (
        f"The segments are {counted(len(tree.labels), 'rule')}, which follow those of "
        f"{record.method} roughly. Any verdict and stability are about those."
    )
    changes = {
        "rule_": tree,
        "sizes": np.rint(shares * sum(record.sizes)).astype(int).tolist(),
        "reach": None,
        "classing": None,
        "notes": (*record.notes, note),
    }
    return record.model_copy(update=changes)


def _features(record: Record, block: Floats) -> Iterator[_Feature]:
    space, cells = record.space, np.asarray(block)
    for position, name in zip(space.numeric, record.columns, strict=True):
        if name in record.clustered:
            yield _Feature(position, None, np.nan_to_num(cells[:, position]))
    for category in space.weighted:
        for level in category.placed[-1:] if category.levels == 2 else category.placed:
            yield _Feature(category.position, level, cells[:, category.position] == level)
    for each in directions_of(record.schema_.columns):
        sets = parts_of(block)[0][each.position].tocsc()
        for item in np.argsort(-np.diff(sets.indptr), kind="stable")[:MOST_ITEMS].tolist():
            yield _Feature(each.position, item, sets[:, [item]].toarray().ravel())


def _fit(
    record: Record, features: list[_Feature], labels: Ints, weights: Floats, count: int
) -> Tree:
    from sklearn.tree import DecisionTreeClassifier  # slow to load

    # By rank, as single precision cannot tell all thresholds apart.
    ranked = [np.unique(each.cells, return_inverse=True) for each in features]
    model = DecisionTreeClassifier(max_leaf_nodes=OVERGROWN * count, random_state=0)
    grown = model.fit(np.column_stack([ranks for _, ranks in ranked]), labels, weights).tree_
    inner = _pruned(grown, count)
    branches = {node: (grown.children_left[node], grown.children_right[node]) for node in inner}
    leaves = [node for pair in branches.values() for node in pair if node not in branches] or [0]
    places, splits = {node: at for at, node in enumerate([*inner, *leaves])}, []
    for node, (left, right) in branches.items():
        (position, place, _), values = features[grown.feature[node]], ranked[grown.feature[node]][0]
        is_left = bool(grown.weighted_n_node_samples[left] >= grown.weighted_n_node_samples[right])
        name, kinds = list(record.schema_.columns)[position], by_kind(record.schema_.columns)
        if place is None:
            middle = values[int(grown.threshold[node]) :][:2].mean()
            bounds = record.bounds[record.columns.index(name)]
            question = (*_threshold(middle, bounds, kinds.numbers[name].is_whole), is_left)
            splits.append(Split(position, *question, places[left], places[right]))
        elif name in kinds.sets:
            splits.append(Split(position, "has", place, False, places[right], places[left]))
        else:
            splits.append(Split(position, "is", place, not is_left, places[right], places[left]))
    return Tree(
        positions=tuple(dict.fromkeys(each.position for each in features)),
        splits=tuple(splits),
        labels=model.classes_[grown.value[leaves, 0].argmax(axis=1)].tolist(),
        segments=len(record.sizes),
    )


def _pruned(grown: Any, count: int) -> list[int]:
    """The inner nodes that are left, once the least useful splits are undone.

    A segment's last leaf goes last, and a split that changes no label always goes.
    """
    left, right, labels = (
        grown.children_left,
        grown.children_right,
        grown.value[:, 0].argmax(axis=1),
    )
    agreeing = grown.value[:, 0].max(axis=1) * grown.weighted_n_node_samples
    inner, leaves = set(np.flatnonzero(left >= 0).tolist()), set(np.flatnonzero(left < 0).tolist())

    def undone(node: int) -> set[int]:
        return leaves - {left[node], right[node]} | {node}

    def loss(node: int) -> tuple[int, float]:
        gain = agreeing[left[node]] + agreeing[right[node]] - agreeing[node]
        return -len({labels[leaf] for leaf in undone(node)}), gain

    while inner:
        node = min((n for n in sorted(inner) if {left[n], right[n]} <= leaves), key=loss)
        if len(leaves) <= count and labels[left[node]] != labels[right[node]]:
            break
        leaves = undone(node)
        inner.remove(node)
    return sorted(inner)


def _threshold(exact: float, bounds: Bounds, is_whole: bool) -> tuple[Any, float]:
    """The roundest number nearby. A value right at it stays on the side that it was on."""
    if is_whole:
        return "<=", math.floor(exact)
    room = ROUNDING * bounds.weight * float(slopes([bounds], np.array([exact]))[0])
    digits = -math.ceil(math.log10(room or 1)) - 1
    while abs((rounded := round(float(exact), digits)) - exact) > room:
        digits += 1
    return "<" if rounded > exact else "<=", rounded + 0.0
