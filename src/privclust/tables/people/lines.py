"""From a line for each row to a line for each person, in order of first appearance."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.support.arrays import Ints
from privclust.tables.cells.rows import PERSON
from privclust.tables.people.grouping import SPELLED, Group, Input, Pieces, cut, group_count
from privclust.tables.people.kernels import hash_text

_BLOCK, _INDEX = "block", "index"


def person_lines(
    main: Input,
    grouped: Blocks[Group],
    scratch: Path | None,
    names: Sequence[str],
    lines: Blocks[pl.DataFrame],
) -> Blocks[pl.DataFrame]:
    """Under `names`, each person's identifier and their first filled cell in each column.

    One shuffle brings a person's lines together, and another sends them to their first block.
    """
    blocks, count = len(main.sizes), group_count([main._replace(names=tuple(names))])
    # From the reading that was labelled, as another might give the rows in another order.
    people = grouped.shuffle(partial(_identifiers_by_block, blocks), blocks, scratch)
    placed = people.zip(lines).zip(lines.engine.blocks(range(blocks))).map(_identified)
    groups = placed.shuffle(partial(_by_person, count), count, scratch)
    homes = groups.shuffle(partial(_by_block, blocks), blocks, scratch)
    return homes.map(partial(_in_order, names))


def _identifiers_by_block(blocks: int, group: Group) -> Pieces:
    rows = pl.DataFrame({key: group.extras[key] for key in (PERSON, _INDEX)})
    rows = rows.with_columns(group.extras.get(SPELLED, rows[PERSON]).alias(SPELLED))
    return _split(rows, group.extras[_BLOCK].to_numpy(), blocks)


def _identified(placed: tuple[tuple[Pieces, pl.DataFrame], int]) -> pl.DataFrame:
    (pieces, lines), block = placed
    # Named by place until the end, as Polars reads some names as patterns.
    cells = {str(at): column for at, column in enumerate(lines)}
    frame = pl.DataFrame(pl.concat(pieces).sort(_INDEX).drop(_INDEX).to_dict() | cells)
    frame = frame.with_columns(pl.col(pl.String).replace("", None), pl.lit(block).alias(_BLOCK))
    return _firsts(frame.with_row_index(_INDEX).drop_nulls(PERSON))


def _firsts(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.group_by(PERSON).agg(pl.all().first(ignore_nulls=True))


def _by_person(count: int, lines: pl.DataFrame) -> Pieces:
    return _split(lines, (hash_text(lines[PERSON]) % np.uint64(count)).astype(np.int64), count)


def _by_block(blocks: int, pieces: Pieces) -> Pieces:
    lines = _firsts(pl.concat(pieces))
    return _split(lines, lines[_BLOCK].to_numpy(), blocks)


def _split(lines: pl.DataFrame, places: Ints, count: int) -> Pieces:
    return cut(lines[np.argsort(places)], np.bincount(places, minlength=count).tolist())


def _in_order(names: Sequence[str], pieces: Pieces) -> pl.DataFrame:
    lines = pl.concat(pieces).sort(_INDEX).drop(PERSON, _BLOCK, _INDEX)
    return pl.DataFrame(dict(zip(names, lines, strict=True)))
