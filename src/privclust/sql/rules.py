"""Each kind of rule as SQL: from the units' values to their labels."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple, TypeAlias

import numpy as np

from privclust.clustering.scaling import bent
from privclust.errors import ParameterError
from privclust.model.directions import Direction
from privclust.model.rules import Likeliest, Nearest, Rule, Tree
from privclust.model.space import Axis
from privclust.schema.columns import Columns, ItemsColumn
from privclust.sql.dialects import all_of, case, real
from privclust.sql.query import Relation
from privclust.sql.units import Units
from privclust.support.arrays import Floats

MOST_SIDE_BY_SIDE = 50
"""Of the anchors or classes. More are a table that each unit is joined to, which is slower."""
MOST_TERMS = 400

Score: TypeAlias = Callable[[Relation, Iterator[str]], str]
"""How badly a unit fits an anchor or a class, from that one's parameters in order."""


class Labelled(NamedTuple):
    units: Relation
    key: str
    label: str


def labelled(rule: Rule, units: Units, columns: Columns) -> Labelled:
    match rule:
        case Tree():
            return _by_tree(rule, units, columns)
        case Nearest():
            return _by_distance(rule, units)
        case Likeliest():
            return _by_likelihood(rule, units)
    raise ParameterError(f"SQL cannot repeat a rule of the kind {rule.kind!r}.")


def _by_tree(tree: Tree, units: Units, columns: Columns) -> Labelled:
    values, holds = {}, dict[tuple[int, float], str]()
    for at, column in enumerate(columns.values()):
        if at in tree.positions and isinstance(column, ItemsColumn):
            asked = [split.value for split in tree.splits if split.position == at]
            amounts = {i: [1.0, *(i == each for each in asked)] for i in range(len(column.items))}
            values[at], *sums = units.sums(at, amounts)
            holds |= {(at, item): own for item, own in zip(asked, sums, strict=True)}
        elif at in tree.positions:
            values[at] = units.value(at)
    rows, key = units.gathered()
    values = {at: rows.let(value) for at, value in values.items()}
    answers = {}
    for split in tree.splits:
        position, test, value = split[:3]
        question = f"{values[position]} {test.replace('is', '=')} {real(value)}"
        question = f"{holds[position, value]} > 0" if test == "has" else question
        answers[split] = f"coalesce({question}, {str(split.if_missing and test != 'has').upper()})"
    rules = [
        (all_of(f"{'NOT ' * (not yes)}{answers[split]}" for split, yes in steps), label)
        for label, steps in tree.paths()
    ]
    return Labelled(rows, key, rows.let(case((_all_missing([*values.values()]), -1), *rules)))


def _by_distance(rule: Nearest, units: Units) -> Labelled:
    space = rule.space
    numbers, levels = (
        [*map(units.value, space.numeric)],
        [units.value(c.position) for c in space.weighted],
    )
    sums = [units.sums(each.position, _amounts(each)) for each in space.directions]
    rows, key = units.gathered()
    numbers, levels = ([*map(rows.let, each)] for each in (numbers, levels))
    points = [
        rows.let(_scaled(value, axis)) for value, axis in zip(numbers, space.axes, strict=True)
    ]
    for direction, own in zip(space.directions, sums, strict=True):
        points += _affinities(rows, direction, own)

    widths = np.cumsum([len(numbers), *(len(each.placed) for each in space.weighted)])
    plain, *corners, directions = np.hsplit(rule.anchors, widths)
    parameters = [plain, directions]
    for category, corner in zip(space.weighted, corners, strict=True):
        places = category.extent * np.equal.outer(range(category.levels), category.placed)
        parameters.append(((corner[:, None] - places) ** 2).sum(axis=2))

    def distance(_: Relation, given: Iterator[str]) -> str:
        terms = [
            f"coalesce(({x} - {a}) * ({x} - {a}), 0)" for x, a in zip(points, given, strict=False)
        ]
        for level, category in zip(levels, space.weighted, strict=True):
            terms.append(_by_level(level, category.levels, given))
        return _sum(terms)

    varying = [value for value, extent in zip(numbers, space.numbers.extent, strict=True) if extent]
    known = [*varying, *levels, *(own[0] for own in sums)] or numbers
    rows, label, least = _best(rows, distance, np.hstack(parameters), rule.labels)
    apart = [(_all_missing(known), -1)] * rule.blanks_apart
    apart += [(f"{least} >= {real(rule.reach**2)}", -1)] if rule.reach else []
    return Labelled(rows, key, rows.let(case(*apart, otherwise=label)))


def _by_likelihood(rule: Likeliest, units: Units) -> Labelled:
    values = [units.value(each.position) for each in rule.numbers]
    values += (units.value(each.position) for each in rule.questions)
    rows, key = units.gathered()
    values, mixture, width = [*map(rows.let, values)], rule.mixture, len(rule.numbers)
    points = [
        rows.let(_scaled(v, Axis(*n[1:]))) for v, n in zip(values, rule.numbers, strict=False)
    ]
    levels = [
        rows.let(f"floor({_clipped(f'({value} - {real(start)})', 0, count - 1)})")
        for value, (_, count, start) in zip(values[width:], rule.questions, strict=True)
    ]
    is_diagonal = not np.triu(mixture.covariances, 1).any()
    pairs = [
        (a, b)
        for a, b in combinations_with_replacement(range(width), 2)
        if a == b or not is_diagonal
    ]

    def surprise(rows: Relation, given: Iterator[str]) -> str:
        """Twice minus the log of the likelihood. Each recorded number conditions the later ones."""
        terms, gaps = [next(given)], [f"({point} - {next(given)})" for point in points]
        covariances = {pair: f"CAST({next(given)} AS DOUBLE PRECISION)" for pair in pairs}
        for at, point in enumerate(points):
            gap, variance = gaps[at], covariances[at, at]
            terms.append(f"coalesce({gap} * {gap} / {variance} + ln({variance}), 0)")
            for a in range(at + 1, 0 if is_diagonal else width):
                slope = case(
                    (f"{point} IS NULL", 0), otherwise=f"{covariances[at, a]} / {variance}"
                )
                gaps[a] = rows.let(f"{gaps[a]} - {slope} * coalesce({gap}, 0)")
                for b in range(a, width):
                    covariances[a, b] = rows.let(
                        f"{covariances[a, b]} - {slope} * {covariances[at, b]}"
                    )
        counts = (question.levels for question in rule.questions)
        return _sum(
            [*terms, *(_by_level(*each, given) for each in zip(levels, counts, strict=True))]
        )

    spreads = [mixture.covariances[:, a, b] for a, b in pairs]
    logs = -2 * np.log(mixture.weights), -2 * np.log(mixture.probabilities)
    parameters = np.column_stack([logs[0], mixture.means, *spreads, logs[1]])
    rows, label, _ = _best(rows, surprise, parameters, rule.labels, joined=not is_diagonal)
    return Labelled(rows, key, rows.let(case((_all_missing(values), -1), otherwise=label)))


def _best(
    rows: Relation, score: Score, parameters: Floats, labels: Sequence[int], *, joined: bool = False
) -> tuple[Relation, str, str]:
    """The units, with the label and the score of what fits each best. A tie goes to the first."""
    query = rows.query
    if len(labels) <= MOST_SIDE_BY_SIDE and not joined:
        scores = [rows.let(score(rows, map(real, own))) for own in parameters]
        least = rows.let(query.dialect.least(scores))
        return (
            rows,
            case(*((f"{s} = {least}", n) for s, n in zip(scores, labels, strict=True))),
            least,
        )
    lines = [
        [at, label, *map(real, own)]
        for at, (label, own) in enumerate(zip(labels, parameters, strict=True))
    ]
    (table, (place, label, *given)), unit = query.values(lines), rows.let("row_number() OVER ()")
    pairs = query.relation(f"{rows.name} CROSS JOIN {table}", whole=True)
    own = pairs.let(score(pairs, iter(given)))
    pairs.filter = (
        f"{pairs.let(f'row_number() OVER (PARTITION BY {unit} ORDER BY {own}, {place})')} = 1"
    )
    return pairs, label, own


def _scaled(value: str, axis: Axis) -> str:
    lower, upper, knee, weight = axis
    start, end = bent(np.array([lower, upper]), knee).tolist()
    place = _clipped(f"CAST({value} AS DOUBLE PRECISION)", lower, upper)
    place = f"asinh({place} / {real(knee)})" if knee else place
    return f"({place} - {real(start)}) * {real(weight / (end - start) if end > start else 0)}"


def _amounts(direction: Direction) -> dict[int, list[float]]:
    """An item's squared scale, and what it adds to the product with each theme."""
    themes = direction.themes
    assert themes
    items = zip(themes.items, themes.scales, np.transpose(themes.centres), strict=True)
    return {item: [scale**2, *scale * own] for item, scale, own in items}


def _affinities(rows: Relation, direction: Direction, sums: list[str]) -> list[str]:
    squares, *products = sums
    least = rows.let(rows.query.dialect.least(products))
    excess = [rows.let(f"({each} - {least}) / sqrt({squares}) + 1e-9") for each in products]
    length = rows.let(f"sqrt({_sum([f'{each} * {each}' for each in excess])})")
    return [rows.let(f"{real(direction.extent)} * {each} / {length}") for each in excess]


def _clipped(value: str, lower: float, upper: float) -> str:
    low, high = real(lower), real(upper)
    return case((f"{value} < {low}", low), (f"{value} > {high}", high), otherwise=value)


def _by_level(level: str, count: int, given: Iterator[str]) -> str:
    return case(*((f"{level} = {at}", next(given)) for at in range(count)), otherwise=0)


def _all_missing(values: Sequence[str]) -> str:
    return all_of(f"{value} IS NULL" for value in values)


def _sum(terms: Sequence[str]) -> str:
    if len(terms) > MOST_TERMS:
        raise ParameterError(
            f"SQL cannot add up over {MOST_TERMS} columns. Find the segments with --rules."
        )
    return " + ".join(terms)
