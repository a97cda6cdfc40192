"""The headers, sections and limits of PPCM's packages, which both sides share."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from privclust.cloud.package import Header, Package
from privclust.cloud.ppcm.integers import Exact, from_bytes
from privclust.cloud.ppcm.lattice import MAX_COORDINATE, PublicKey
from privclust.errors import FormatError, ParameterError, TableError
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import MAX_CLUSTERS

SCHEME = "ppcm"
MAX_ROWS = 10**7
MAX_COLUMNS = 256
MAX_CELLS = 5 * 10**7
MAX_WORDS = 4
MAX_RADIUS = 64.0 * MAX_COORDINATE
"""Farther than any two coded rows can be apart."""
MAX_TREE_ROWS = 200_000
MAX_TREE_WORK = 10**12
MAX_QUERIES = 100_000
MAX_PAIRS = 2_000_000
"""Of a query and a neighbour, in one answer."""
_BLOCK_CELLS = 2**18


class TableHeader(Header):
    rows: int = Field(ge=1, le=MAX_ROWS)
    columns: int = Field(ge=1, le=MAX_COLUMNS)
    words: int = Field(ge=1, le=MAX_WORDS)

    def blocks(self) -> Iterator[tuple[str, slice]]:
        """Each section of rows, and which rows it holds."""
        step = _BLOCK_CELLS // (self.columns + 1)
        for number, start in enumerate(range(0, self.rows, step)):
            yield f"rows/{number}", slice(start, min(start + step, self.rows))


class PpcmRequest(Header):
    method: Literal["kmeans", "hierarchical", "dbscan"]
    n_clusters: int = Field(default=8, ge=1, le=MAX_CLUSTERS)
    max_iter: int = Field(default=300, ge=1, le=10_000)
    random_state: int = Field(default=0, ge=0, lt=2**63)
    linkage: Literal["ward", "single"] = "ward"
    radius: float | None = Field(default=None, gt=0, le=MAX_RADIUS)
    """In grid steps. The server chooses it when it is absent."""
    min_samples: int = Field(default=5, ge=1, le=10_000)
    words: int = Field(default=1, ge=1, le=MAX_WORDS)


class Answer(Header):
    clusters: int = Field(ge=0, le=MAX_ROWS)
    words: int = Field(ge=1, le=MAX_WORDS + 1)
    iterations: int | None = None
    radius: float | None = None


class Search(Header):
    method: Literal["neighbours"] = "neighbours"
    queries: int = Field(ge=1, le=MAX_QUERIES)
    k: int | None = Field(ge=1)
    radius: float | None = Field(gt=0, le=MAX_RADIUS)
    """In grid steps."""
    words: int = Field(ge=1, le=MAX_WORDS)


class Found(Header):
    request: str
    """The digest of the search that this answers."""


def check_shape(rows: int, columns: int) -> None:
    if not (1 <= rows <= MAX_ROWS and 1 <= columns <= MAX_COLUMNS and rows * columns <= MAX_CELLS):
        raise TableError(
            f"PPCM takes 1 to {MAX_ROWS:,} rows, 1 to {MAX_COLUMNS} columns and {MAX_CELLS:,} "
            f"cells at most, and this table is {rows:,} × {columns:,}. Choose rows or columns."
        )


def check_job(job: PpcmRequest, rows: int, columns: int) -> None:
    if job.method != "dbscan" and job.n_clusters > rows:
        raise ParameterError(
            f"{rows:,} rows cannot make {job.n_clusters:,} clusters. Ask for fewer clusters."
        )
    most = min(MAX_TREE_ROWS, int((MAX_TREE_WORK / columns) ** 0.5))
    if job.method == "hierarchical" and rows > most:
        raise ParameterError(
            f"Hierarchical clustering compares all pairs, so it takes {most:,} rows of this width "
            f"at most, and the table has {rows:,}. Use kmeans or dbscan, or encrypt a sample."
        )


def check_search(job: Search, rows: int) -> None:
    if job.k and job.k > rows:
        raise ParameterError(f"{rows:,} rows cannot give {job.k:,} neighbours. Use a smaller k.")
    if job.k and job.k * job.queries > MAX_PAIRS:
        raise ParameterError(
            f"The queries would have {job.k * job.queries:,} neighbours in all, and an answer "
            f"holds {MAX_PAIRS:,} at most. Use a smaller k, or fewer queries at a time."
        )


def check_sections(package: Package, sizes: dict[str, int]) -> None:
    """Before any is read, so that a header never decides how much is allocated."""
    if package.scheme != SCHEME or package.sizes != sizes:
        raise FormatError(f"{package.name} does not hold what its PPCM header says. Make it again.")


def open_table(package: Package) -> tuple[TableHeader, PublicKey]:
    table = package.header(TableHeader)
    check_shape(table.rows, table.columns)
    size, width = 8 * table.words, table.columns
    sizes = {name: (part.stop - part.start) * (width + 1) * size for name, part in table.blocks()}
    sizes |= {"index": 4 * table.rows} if "index" in package.sizes else {}
    check_sections(package, {"public": (width + 2) * width * size, **sizes})
    return table, PublicKey(from_bytes(package.read("public"), table.words, width))


def read_rows(package: Package, table: TableHeader) -> Iterator[tuple[slice, Exact]]:
    for name, part in table.blocks():
        yield part, from_bytes(package.read(name), table.words, table.columns + 1)


def coded_rows(package: Package, table: TableHeader, public: PublicKey) -> Floats:
    points = np.empty((table.rows, table.columns))
    for part, rows in read_rows(package, table):
        points[part] = public.solve(rows)
    return points


def read_index(package: Package, table: TableHeader) -> Ints | None:
    """The rows in the order of the owner's k-d tree. Format 1 has none."""
    if "index" not in package.sizes:
        return None
    order = np.frombuffer(package.read("index"), "<u4").astype(np.int64)
    if order.max() >= table.rows or not np.bincount(order, minlength=table.rows).all():
        raise FormatError(
            f"{package.name} has a damaged index, which does not list each row once. Encrypt the "
            "table again, or delete it from the server and upload it again."
        )
    return order
