"""Finding the columns in which people seem to repeat, in little memory at any size.

The first block rules out most columns. One pass counts the repeats in the rest. Where a name does
not settle it, another pass fetches all the rows of a sample of the values.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from privclust.support.arrays import Floats
from privclust.tables.repeats import counting
from privclust.tables.repeats.keys import Load, Loads, examples_of, keys_of, lots
from privclust.tables.repeats.looks import Look, is_trait, look_of, may_be_named
from privclust.tables.repeats.patterns import Patterns

T = TypeVar("T")

_ACTIVITY = "Looking for repeated people"
_FIRST_COLUMNS, _LAST_COLUMNS = 48, 16  # between these, only a name draws attention
_JUDGED_ROWS = 50_000  # of the first block: more rule out more columns, and take longer
_ENOUGH_REPEATS = 100  # with fewer, the first block alone may not rule a column out
_MOST_ROWS_EACH = 200  # a value with more is taken for a category, unless the name says otherwise
_FEW_ROWS_EACH = 20  # more would find people with long records, and refuse more wards and shops
_MANY_VALUES = 100  # fewer would find people in smaller tables, and mistake more codes for them
_FEWEST_VALUES = {  # fewer are more likely categories
    Look.PERSON_ID: 1,
    Look.ID: 1,
    Look.PERSONAL: 12,
    Look.FULL_NAME: 20,
    Look.OTHER_ID: 20,
    Look.CODE: 20,
    Look.LONG_NUMBER: 20,
    Look.LABEL: 40,
    Look.SHARED: _MANY_VALUES,
}
_SURE = (Look.PERSON_ID, Look.ID, Look.PERSONAL)
_SCREENED = (Look.LONG_NUMBER, Look.LABEL, Look.SHARED)
_DOUBTFUL = (Look.OTHER_ID, *_SCREENED)


class Repeat(NamedTuple):
    column: str
    rows: int
    """In the whole table."""
    repeats: int
    """The rows whose value an earlier row has. In a large table it is an estimate."""

    @property
    def is_common(self) -> bool:
        """Whether there are a tenth more rows than people. A blank counts as another person."""
        return 10 * self.repeats >= self.rows - self.repeats


@dataclass(frozen=True)
class RepeatSearch:
    """It reads nothing until `found` is asked for."""

    names: Sequence[str]
    first: Loads
    """The first block alone."""
    blocks: Loads
    index_levels: Sequence[str] = ()
    """Those of `names` that are in a frame's index, and not among its columns."""

    @cached_property
    def found(self) -> tuple[Repeat, ...]:
        """The likeliest column first."""
        names = list(self.names)
        outer = list(dict.fromkeys(names[:_FIRST_COLUMNS] + names[-_LAST_COLUMNS:]))
        wanted = list(dict.fromkeys([*outer, *filter(may_be_named, names)]))
        if not wanted:
            return ()
        screen = partial(_screen, wanted)
        (looks,) = self.first(wanted).run(screen, _ACTIVITY)
        if looks is None:
            looks = next(filter(None, self.blocks(wanted).run(screen, _ACTIVITY)), None)
        if not looks:
            return ()
        counted = self._pass(list(looks), partial(_sketches, list(looks)), counting.counts)
        # With a person's identifier that never repeats, what does repeat is shared among people.
        one_each = any(
            looks[name] is Look.PERSON_ID and 2 * count.filled > count.rows and not count.repeats
            for name, count in zip(looks, counted, strict=True)
        )
        counts = {
            name: count
            for (name, look), count in zip(looks.items(), counted, strict=True)
            if count.repeats and count.values >= _FEWEST_VALUES[look]
            if look in _SURE or (not one_each and count.filled <= _MOST_ROWS_EACH * count.values)
        }
        repeats = {name: Repeat(name, c.rows, c.repeats) for name, c in counts.items()}
        plain = [name for name in counts if looks[name] in _SURE]
        if not any(repeats[name].is_common for name in plain):
            common = {n: c for n, c in counts.items() if repeats[n].is_common}
            plain += [name for name in common if looks[name] not in _DOUBTFUL]
            doubtful = {n: c.share for n, c in common.items() if looks[n] in _DOUBTFUL}
            plain += self._confirmed(doubtful, looks, outer)
        # A person has more rows than one of their visits has.
        plain.sort(key=lambda n: (not repeats[n].is_common, looks[n].value, counts[n].values))
        return tuple(repeats[name] for name in plain)

    def _confirmed(
        self, shares: Mapping[str, float], looks: Mapping[str, Look], others: Sequence[str]
    ) -> list[str]:
        if not shares:
            return []
        names = list(dict.fromkeys([*shares, *others]))
        judge = partial(_judge, shares, looks, names)
        return self._pass(names, partial(_sample, shares, names), judge)

    def _pass(
        self,
        names: Sequence[str],
        step: Callable[[Load], list[Floats]],
        finish: Callable[[Iterable[list[Floats]]], T],
    ) -> T:
        """On a cluster a worker finishes it, so that no cell reaches the client."""
        blocks = self.blocks(names)
        if not blocks.engine.remote:
            return finish(blocks.run(step, _ACTIVITY))
        together = blocks.map(step).shuffle(_packed, 1, None)
        (result,) = together.map(_unpacked).run(finish, _ACTIVITY)
        return result


def _packed(arrays: list[Floats]) -> list[pl.DataFrame]:
    return [pl.DataFrame({"arrays": [pl.Series(array) for array in arrays]})]


def _unpacked(pieces: list[pl.DataFrame]) -> list[list[Floats]]:
    return [[array.to_numpy() for array in piece["arrays"]] for piece in pieces]


def _judge(
    shares: Mapping[str, float],
    looks: Mapping[str, Look],
    names: Sequence[str],
    samples: Iterable[list[Floats]],
) -> list[str]:
    confirmed = []
    for name, pieces in zip(shares, zip(*samples, strict=True), strict=True):
        rows = np.concatenate(pieces).reshape(-1, len(names))
        columns = dict(zip(names, np.ascontiguousarray(rows.T), strict=True))
        if _are_people(looks[name], Patterns(columns.pop(name), shares[name]), columns):
            confirmed.append(name)
    return confirmed


def _are_people(look: Look, patterns: Patterns, others: Mapping[str, Floats]) -> bool:
    if any(patterns.disagree_in(cells) for name, cells in others.items() if is_trait(name)):
        return False
    many = patterns.values >= _MANY_VALUES
    few_rows_each = many and patterns.rows <= _FEW_ROWS_EACH * patterns.values
    if look is Look.SHARED:
        return few_rows_each and any(map(patterns.fix, others.values()))
    if look is Look.OTHER_ID:
        shown = patterns.come_in_runs() or few_rows_each
    elif look is Look.LONG_NUMBER:
        shown = patterns.were_handed_out()
    else:
        shown = many and patterns.come_in_runs() and patterns.were_handed_out()
    return shown or any(map(patterns.fix, others.values()))


def _screen(names: Sequence[str], load: Load) -> dict[str, Look] | None:
    """The columns that this block does not rule out, or None if it has no rows."""
    cells = {name: each[:_JUDGED_ROWS] for name, each in zip(names, load(names), strict=True)}
    if not len(cells[names[0]]):
        return None
    looks = {n: look for n in names if (look := look_of(n, examples_of(cells[n])))}
    doubtful = [name for name, look in looks.items() if look in _SCREENED]
    keys = {name: keys_of(each) for name, each in cells.items() if doubtful}
    for name in doubtful:
        patterns = Patterns(keys[name])
        others = {other: keys[other] for other in names if other != name}
        if patterns.rows > _MOST_ROWS_EACH * patterns.values or (
            patterns.repeated >= _ENOUGH_REPEATS
            and not patterns.come_in_runs()
            and not _are_people(looks[name], patterns, others)
        ):
            del looks[name]
    return looks


def _sketches(names: Sequence[str], load: Load) -> list[Floats]:
    return [counting.sketch(keys_of(cells)) for cells in load(names)]


def _sample(shares: Mapping[str, float], names: Sequence[str], load: Load) -> list[Floats]:
    """For each of the first columns, the rows that have its sampled values, end to end."""
    cells, samples = load(names), []
    for own, share in zip(cells, shares.values(), strict=False):
        keys = keys_of(own)
        rows = np.flatnonzero((lots(keys) < share) & ~np.isnan(keys))
        samples.append(np.column_stack([keys_of(each[rows]) for each in cells]).ravel())
    return samples
