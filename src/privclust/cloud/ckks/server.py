"""The server's side: distances, assignment and sums, all on ciphertext."""

from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from tenseal import sealapi

from privclust.cloud.ckks import circuit
from privclust.cloud.ckks.arithmetic import Arithmetic
from privclust.cloud.ckks.circuit import SCHEME, SUM_PRIMES, CkksRequest, Shape, section
from privclust.cloud.ckks.seal import Ciphertext
from privclust.cloud.ckks.workers import spread
from privclust.cloud.package import Header, Package, write_package
from privclust.cloud.schemes import Report
from privclust.errors import FormatError

_MOST_CIPHERTEXT_BYTES = 2**22
_MOST_KEY_BYTES = 2**27

_keys: dict[str, Arithmetic] = {}
"""Those of the latest table, which are slow to load and needed again each round."""


def check_table(table: Package) -> None:
    shape = table.header(Shape)
    _check_sections(table, shape.chunks, shape.lanes, dict.fromkeys(shape.keys, _MOST_KEY_BYTES))


def check_request(table: Package, request: Package) -> None:
    _check_sections(request, request.header(CkksRequest).planes, table.header(Shape).lanes, {})


def answer(table: Package, request: Package, out: BinaryIO, report: Report) -> None:
    with TemporaryDirectory(prefix="privclust-") as folder:
        job = _Job(table, request, scratch := Path(folder))
        tasks = list(product(range(job.shape.chunks), range(job.request.planes)))
        try:
            if job.request.task == "labels":
                spread(job.score, tasks, scratch, report)
                places = tasks
            else:
                clusters = range(job.request.clusters)
                parts = list(product(clusters, range(job.parts)))
                spread(job.compare, tasks, scratch, lambda share: report(0.8 * share))
                spread(job.sums, parts, scratch, lambda share: report(0.8 + 0.2 * share))
                places = list(product(clusters, range(job.shape.lanes + 1)))
        except (RuntimeError, ValueError) as error:
            if type(error) not in (RuntimeError, ValueError):  # only SEAL's own are translated
                raise
            raise FormatError(f"The request does not fit the ciphertext: {error}.") from None
        write_package(out, "answer", SCHEME, Header(), (job.result(*place) for place in places))


class _Job:
    def __init__(self, table: Package, request: Package, scratch: Path) -> None:
        self.shape, self.request = table.header(Shape), request.header(CkksRequest)
        self.arithmetic = _arithmetic(table)
        self._scratch = scratch
        # With few chunks a mask is cheap beside the rotations, so an odd k is evened out.
        self.parts = 2 if self.shape.chunks <= 2 and self.request.clusters % 2 else 1
        planes = min(self.request.planes, 128 // self.shape.lanes)  # at most 0.5 GB of them
        full = self.request.task == "round"
        self._primes = circuit.primes_needed(self.request.clusters) if full else SUM_PRIMES
        self._chunk = lru_cache(1)(partial(self._lanes, table))
        self._plane = lru_cache(planes)(partial(self._lanes, request))

    def compare(self, chunk: int, plane: int) -> None:
        """Leave ½ in scratch for each row on the pair's first side, and -½ for the others."""
        on, clusters = self.arithmetic, self.request.clusters
        value = on.rescaled(on.twice_real_part(on.dot(self._chunk(chunk), self._plane(plane))))
        for stage in circuit.stages(clusters):
            value = on.odd_polynomial(value, stage)
        self._leave(f"side-{chunk}-{plane}", value)
        # The sums need few primes, and so few bytes, of each lane. Each plane leaves its share.
        for lane in range(plane, self.shape.lanes, self.request.planes):
            self._leave(f"lane-{chunk}-{lane}", on.lowered(self._chunk(chunk)[lane], SUM_PRIMES))

    def sums(self, cluster: int, part: int) -> None:
        """The masked sum of each lane in this part. The lane past the last is the mask itself."""
        on, totals = self.arithmetic, dict[int, Ciphertext]()
        for chunk in range(self.shape.chunks):
            mask = self._mask(chunk, cluster)
            for lane in range(part, self.shape.lanes + 1, self.parts):
                factor = self._take(f"lane-{chunk}-{lane}") if lane < self.shape.lanes else mask
                term = on.raw_product(mask, factor)
                totals[lane] = on.add(totals[lane], term) if chunk else term
        for lane, total in totals.items():
            summed = on.rescaled(on.tile_sums(on.relinearised(total)))
            self._leave(f"result-{cluster}-{lane}", summed)

    def score(self, chunk: int, plane: int) -> None:
        on = self.arithmetic
        scores = on.rescaled(on.dot(self._chunk(chunk), self._plane(plane)))
        self._leave(f"result-{chunk}-{plane}", scores)

    def result(self, first: int, second: int) -> tuple[str, bytes]:
        return section(first, second), (self._scratch / f"result-{first}-{second}").read_bytes()

    def _mask(self, chunk: int, cluster: int) -> Ciphertext:
        """About 1 for each row that is nearer to this centre than to every other, else 0."""
        on, factors = self.arithmetic, []
        for plane, pair in enumerate(circuit.pairs(self.request.clusters)):
            if cluster in pair:
                side = self._take(f"side-{chunk}-{plane}")
                factors.append(on.plus(side if cluster == pair[0] else on.negated(side), 0.5))
        return on.lowered(on.product(factors), SUM_PRIMES)

    def _lanes(self, package: Package, index: int) -> list[Ciphertext]:
        on = self.arithmetic
        parts = (package.read(section(index, lane)) for lane in range(self.shape.lanes))
        return [on.lowered(on.context.load(part), self._primes) for part in parts]

    def _leave(self, name: str, value: Ciphertext) -> None:
        value.save(str(self._scratch / name))

    def _take(self, name: str) -> Ciphertext:
        (value := sealapi.Ciphertext()).load(
            self.arithmetic.context.native, str(self._scratch / name)
        )
        return value


def _arithmetic(table: Package) -> Arithmetic:
    if table.digest not in _keys:
        _keys.clear()
        _keys[table.digest] = Arithmetic(table)
    return _keys[table.digest]


def _check_sections(package: Package, count: int, lanes: int, others: dict[str, int]) -> None:
    names = (section(*place) for place in product(range(count), range(lanes)))
    limits = dict.fromkeys(names, _MOST_CIPHERTEXT_BYTES) | others
    sizes = package.sizes
    if sizes.keys() != limits.keys() or any(sizes[name] > limits[name] for name in sizes):
        raise FormatError(f"{package.name} does not hold what its header says. Make it again.")
