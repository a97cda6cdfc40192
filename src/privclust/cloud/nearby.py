"""The rows of an encrypted table that lie near some points."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from privclust.cloud.keys import Key, Place
from privclust.cloud.outsourcing import Observer, ask_once, connected
from privclust.clustering.scaling import bent
from privclust.errors import ParameterError, PrivclustWarning, TableError
from privclust.exact.units import Units
from privclust.support.arrays import Floats, Ints
from privclust.support.forks import check_polars_runs
from privclust.support.names import listed
from privclust.tables.frames import as_table
from privclust.tables.table import Table

if TYPE_CHECKING:
    from privclust.cloud.client import Client


def neighbours(
    ciphertext: Place | None,
    queries: Any,
    key: Key | Place,
    *,
    k: int | None = None,
    radius: float | None = None,
    server: "Client | str | None" = None,
    tell: Callable[[str], None] = Observer.tell,
) -> pl.DataFrame:
    """Find the rows of a PPCM table that lie near some points.

    Parameters
    ----------
    ciphertext : path or None
        The encrypted table. It may be None once the server has it.
    queries : array or frame
        The points, in the table's columns and units, with no missing cell.
    key : Key or path
        The table's key.
    k : int or None, default=None
        How many nearest rows to find for each query. Give this or `radius`.
    radius : float or None, default=None
        Find all rows within this distance, where each column's range is 1 if the table was scaled.
    server : Client, str or None, default=None
        A client, or the server's address. None runs the server's code in this process.
    tell : callable, optional
        A function, such as `print`, that is told of progress, a sentence at a time.

    Returns
    -------
    polars.DataFrame
        `query` and `row`, both from 1, and `distance`, nearest first. It is confidential.
    """
    key = searchable(key)
    table = as_table(queries, key.facts.declared.for_labelling(key.facts.declared.columns))
    for notice in table.notices:
        warnings.warn(notice, PrivclustWarning, stacklevel=2)
    with connected(server) as client:
        return search(ciphertext, table, key, k, radius, client, Observer(tell))


def searchable(key: Key | Place) -> Key:
    key = key if isinstance(key, Key) else Key.load(key)
    if key.scheme != "ppcm":
        raise ParameterError(
            f"A server cannot search a {key.scheme} table, as it sees no distance. The scheme ppcm "
            "shows it those: if that is acceptable, encrypt the table with --scheme ppcm."
        )
    return key


def search(
    ciphertext: Place | None,
    queries: Table,
    key: Key,
    k: int | None,
    radius: float | None,
    client: "Client | None",
    observer: Observer,
) -> pl.DataFrame:
    """A person stands under the number of their first row, as a query and as a neighbour."""
    from privclust.cloud.ppcm.searches import make_search, read_found
    from privclust.cloud.ppcm.secret import Secret

    check_polars_runs()
    secret = Secret.load(key.secret)
    points = bent(_points(queries, key.columns), key.facts.knees)
    request = make_search(secret, points, k, radius)
    answer = ask_once(ciphertext, key, "neighbours", request, client, observer)
    asked, places, distances = read_found(secret, request, answer)
    if queries.person:
        units = Units.of(queries, scale=True)
        owners = units.row_labels(np.arange(len(units))).run(np.asarray, "Numbering")
        asked = _firsts(np.concatenate(list(owners)))[asked]
    names = key.rows.columns[: key.rows.columns.index("cluster")]
    rows = key.rows.select(names)[_firsts(key.rows["cluster"].to_numpy())[places]]
    pairs = rows.select(pl.Series("query", asked + 1), pl.all(), distance=distances)
    return pairs.cast({"row": pl.Int64}).sort("query", "distance", *names)


def _points(queries: Table, columns: list[str]) -> Floats:
    blocks = queries.blocks.run(np.asarray, "Reading")
    points = np.concatenate([np.empty((0, len(queries.columns))), *blocks])
    points = points[:, [*map(list(queries.columns).index, columns)]]
    if (gaps := np.isnan(points)).any():
        names = [name for name, gap in zip(columns, gaps.any(axis=0), strict=True) if gap]
        raise TableError(
            f"Queries with a missing or unreadable cell in {listed(names)}: "
            f"{gaps.any(axis=1).sum():,}. Fill those cells, or remove those queries."
        )
    return points


def _firsts(owners: Ints) -> Ints:
    """From each row's unit, or -1, each unit's first row."""
    units, firsts = np.unique(owners, return_index=True)
    return firsts[units >= 0]
