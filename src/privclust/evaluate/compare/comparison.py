"""Every method at every setting, several times over, measured alike."""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from statistics import fmean, median

import numpy as np
from threadpoolctl import threadpool_limits

from privclust.curator.curator import Terms
from privclust.curator.table import TableCurator
from privclust.errors import PrivclustError, TooFewRowsError
from privclust.evaluate.compare.dataset import Dataset
from privclust.evaluate.compare.methods import Candidate, Family, candidates
from privclust.evaluate.compare.trials import Leak
from privclust.evaluate.membership import epsilon_lower_bound
from privclust.exact.observed import Observed
from privclust.model.record import Record
from privclust.privacy.allowance import DEFAULT_DELTA
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats
from privclust.support.progress import Progress

FALSE_ALARM = 0.001
LEAST_TRIALS = 24
LEAST_KEPT, LEAST_SHOWN = 0.9, 0.75
CONFIRMING_RUNS = 15
"""In all, of a setting before it is recommended: the best of many may only have been lucky."""
_AUDITED_ROWS = 500
_ADVISED: tuple[Family, ...] = ("private", "synthetic", "grouped")


@dataclass(frozen=True)
class Entry:
    """One method at one setting. With a `reason`, a run was refused, and none counts."""

    method: Candidate
    setting: float | None
    runs: tuple[dict[str, float], ...] = ()
    """Each has the measures that apply to it."""
    guarantee: str = ""
    leak: Leak | None = None
    reason: str = ""

    @property
    def aris(self) -> list[float]:
        return self._all("ari")

    @property
    def ari(self) -> float:
        return fmean(self.aris)

    @property
    def weakness(self) -> int:
        """0 at the method's most protective setting."""
        return self.method.parameter.settings.index(self.setting)

    @property
    def did_well(self) -> bool:
        return bool(self.runs) and all(
            run.get("kept", 0) >= LEAST_KEPT and run.get("shown", 1) >= LEAST_SHOWN
            for run in self.runs
        )

    @property
    def label(self) -> str:
        return self.method.parameter.label(self.setting)

    @property
    def usual(self) -> bool:
        return self.setting == self.method.parameter.usual

    @property
    def refuted(self) -> bool:
        """Whether the membership test found more leakage than ε allows."""
        return bool(self.method.publish and self.leak and self.leak.value > (self.setting or 0))

    def mean(self, measure: str) -> float | None:
        average = median if measure == "seconds" else fmean  # a first run also loads and compiles
        return average(values) if (values := self._all(measure)) else None

    def worst(self, measure: str) -> float | None:
        return min(self._all(measure), default=None)

    def _all(self, measure: str) -> list[float]:
        return [run[measure] for run in self.runs if measure in run]


@dataclass(frozen=True)
class Comparison:
    entries: list[Entry]
    repeats: int
    trials: int

    def ran(self, *families: Family) -> list[Entry]:
        return [e for e in self.entries if e.runs and e.method.family in families]

    def rivals(self, family: Family) -> list[Entry]:
        """Those that a recommendation is chosen from, refused ones too."""
        own = [entry for entry in self.entries if entry.method.family == family]
        # The other grouping methods publish ranges, whose ends are people's real values.
        return [entry for entry in own if family != "grouped" or entry.method.name == "mdav"]

    def ranked(self, *families: Family) -> list[Entry]:
        """Each method at its usual setting, best first."""
        return sorted((e for e in self.ran(*families) if e.usual), key=lambda e: -e.ari)

    @property
    def plain(self) -> Entry:
        return self.ran("plain")[0]


def most_protective(entries: Sequence[Entry]) -> Entry | None:
    """Of those that did well. If a weaker setting of the method did not, that was luck."""
    failed = [entry for entry in entries if not entry.did_well]
    sound = [
        entry
        for entry in entries
        if not any(f.method is entry.method and f.weakness >= entry.weakness for f in failed)
    ]
    return min(sound, key=lambda entry: (entry.weakness, -entry.ari), default=None)


def compare(
    dataset: Dataset,
    *,
    repeats: int,
    trials: int,
    slow: bool = False,
    methods: Sequence[Candidate] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    methods = candidates() if methods is None else methods
    plan = [Entry(m, setting) for m in methods for setting in m.parameter.settings]
    entries = []
    with _quietly():
        for done, entry in enumerate(plan, 1):
            if progress:
                progress("Comparing", done, len(plan))
            if entry.method.slow and not slow:
                reason = f"It takes minutes. Add --{entry.method.name} to run it."
                entries.append(replace(entry, reason=reason))
                continue
            for _ in range(1 if entry.method.slow else repeats):
                entry = entry if entry.reason else _run_again(entry, dataset)
            if entry.method.publish and entry.runs and entry.usual and trials:
                entry = replace(entry, leak=_audit(entry, dataset, trials))
            entries.append(entry)

        comparison = Comparison(entries, repeats, trials)
        for family in _ADVISED:
            while (best := most_protective(comparison.rivals(family))) and (
                len(best.runs) < CONFIRMING_RUNS
            ):
                entries[entries.index(best)] = _run_again(best, dataset)
    return comparison


def detectable(trials: int) -> float:
    """The membership test's bound if its counted half of the trials told the tables fully apart.

    >>> round(detectable(100), 1), detectable(LEAST_TRIALS) > 0, detectable(20)
    (1.8, True, 0.0)
    """
    least = (FALSE_ALARM / 2) ** (1 / max(trials - trials // 2, 1))
    return max(math.log(least / (1 - least)), 0.0)


@contextmanager
def _quietly() -> Iterator[None]:
    # Hundreds of runs would repeat their notes, and the scores show what those warn of.
    # They are small, too, so that a busy machine makes threads slower than none.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        yield


def _run_again(entry: Entry, dataset: Dataset) -> Entry:
    try:
        start = time.perf_counter()
        run = entry.method.run(dataset, entry.setting)
        seconds = time.perf_counter() - start
        loss, leaks = run.loss(), (entry.leak, run.leak())
    except PrivclustError as error:
        return replace(entry, runs=(), reason=str(error))
    utility = dataset.utility(run.labels)
    scores = asdict(utility) | {
        "kept": dataset.kept(run.labels, utility),
        "shown": run.shown,
        "clusters": len(np.unique(run.labels[run.labels >= 0])),
        "information_loss": loss,
        "iterations": run.iterations,
        "seconds": seconds,
    }
    known = {name: float(v) for name, v in scores.items() if v is not None and math.isfinite(v)}
    return replace(
        entry,
        runs=(*entry.runs, known),
        guarantee=run.guarantee.model_copy(update={"unit": dataset.unit}).headline,
        leak=max((leak for leak in leaks if leak and math.isfinite(leak.value)), default=None),
    )


def _audit(entry: Entry, dataset: Dataset, trials: int) -> Leak | None:
    """On the job's columns, with every bound and level declared."""
    rows = dataset.values[:: -(-len(dataset.values) // _AUDITED_ROWS)]
    terms = Terms.of(entry.setting or 1, None, entry.method.name, None, None)

    def publish(rows: Floats, _: int) -> Record | Floats:
        assert entry.method.publish
        table = dataset.table(rows, dataset.job.known)
        return entry.method.publish(dataset, TableCurator(table, None, terms))

    try:
        bound = epsilon_lower_bound(
            publish,
            rows,
            _farthest_corner(rows, dataset),
            trials=trials,
            delta=DEFAULT_DELTA,
            false_alarm=FALSE_ALARM,
        )
    except TooFewRowsError:  # of these few rows, and not of the table
        return None
    return Leak(bound, "lower bound on ε")


def _farthest_corner(rows: Floats, dataset: Dataset) -> Floats:
    columns = dataset.job.known
    numbers, categories, *_ = by_kind(columns)
    ends = {name: column.bounds or (0, 0) for name, column in numbers.items()}
    ends |= {name: (0, len(column.categories) - 1) for name, column in categories.items()}
    lower, upper = np.array([ends[name] for name in columns], np.float64).T
    low = Observed.of(rows).means < lower / 2 + upper / 2
    return np.asarray(np.where(low, upper, lower))
