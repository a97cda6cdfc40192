"""Every method at every setting, several times over, measured alike."""

import math
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from privclust.errors import PrivclustError
from privclust.evaluate.compare.dataset import Dataset
from privclust.evaluate.compare.methods import Candidate, Family, candidates
from privclust.evaluate.compare.trials import Leak, estimator
from privclust.evaluate.membership import epsilon_lower_bound
from privclust.evaluate.utility import utility
from privclust.privacy.allowance import DEFAULT_DELTA
from privclust.support.progress import Progress

FALSE_ALARM = 0.001
LEAST_TRIALS = 24
_AUDITED_ROWS = 500


@dataclass(frozen=True)
class Entry:
    """One method at one setting. Without `aris` it did not run, and `reason` says why."""

    method: Candidate
    setting: float | None
    aris: tuple[float, ...] = ()
    means: dict[str, float] | None = None
    """Each measure that applies, over the runs."""
    guarantee: str = ""
    leak: Leak | None = None
    reason: str = ""

    @property
    def ari(self) -> float:
        return fmean(self.aris)

    @property
    def label(self) -> str:
        return self.method.parameter.label(self.setting)

    @property
    def usual(self) -> bool:
        return self.setting == self.method.parameter.usual

    @property
    def refuted(self) -> bool:
        """Whether the membership test found more leakage than ε allows."""
        return bool(self.method.audited and self.leak and self.leak.value > (self.setting or 0))

    def mean(self, measure: str) -> float | None:
        return (self.means or {}).get(measure)


@dataclass(frozen=True)
class Comparison:
    entries: list[Entry]
    repeats: int
    trials: int

    def ran(self, *families: Family) -> list[Entry]:
        return [e for e in self.entries if e.aris and e.method.family in families]

    def ranked(self, *families: Family) -> list[Entry]:
        """Each method at its usual setting, best first."""
        return sorted((e for e in self.ran(*families) if e.usual), key=lambda e: -e.ari)

    @property
    def plain(self) -> Entry:
        return self.ran("plain")[0]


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
    for done, entry in enumerate(plan, 1):
        if progress:
            progress("Comparing", done, len(plan))
        if entry.method.slow and not slow:
            reason = f"It takes minutes. Add --{entry.method.name} to run it."
            entries.append(replace(entry, reason=reason))
            continue
        try:
            # Hundreds of runs would repeat their notes, and the scores show what those warn of.
            # They are small, too, so that a busy machine makes threads slower than none.
            with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
                entry = _measured(entry, dataset, 1 if entry.method.slow else repeats)
                if entry.method.audited and entry.usual and trials:
                    entry = replace(entry, leak=_audit(entry, dataset, trials))
        except PrivclustError as error:
            entry = replace(entry, reason=str(error))
        entries.append(entry)
    return Comparison(entries, repeats, trials)


def detectable(trials: int) -> float:
    """The membership test's bound if its counted half of the trials told the tables fully apart.

    >>> round(detectable(100), 1), detectable(LEAST_TRIALS) > 0, detectable(20)
    (1.8, True, 0.0)
    """
    least = (FALSE_ALARM / 2) ** (1 / max(trials - trials // 2, 1))
    return max(math.log(least / (1 - least)), 0.0)


def _measured(entry: Entry, dataset: Dataset, repeats: int) -> Entry:
    scores, seconds, leaks = [], [], []
    truth = dataset.reference if dataset.truth is None else dataset.truth
    for _ in range(repeats):
        start = time.perf_counter()
        run = entry.method.run(dataset, entry.setting)
        seconds.append(time.perf_counter() - start)
        kept = utility(dataset.points, run.labels, truth, dataset.reference)
        clusters = len(np.unique(run.labels[run.labels >= 0]))
        others = {"information_loss": run.loss(), "iterations": run.iterations}
        scores.append({**asdict(kept), "clusters": clusters, **others})
        if (leak := run.leak()) and math.isfinite(leak.value):
            leaks.append(leak)
    known = {name: _finite(score[name] for score in scores) for name in scores[0]}
    means = {name: fmean(values) for name, values in known.items() if values}
    means["seconds"] = float(np.median(seconds))  # a first run also loads and compiles
    guarantee = run.guarantee.model_copy(update={"unit": dataset.unit})
    return replace(
        entry,
        aris=tuple(known["ari"]),
        means=means,
        guarantee=guarantee.headline,
        leak=max(leaks, default=None),
    )


def _finite(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None and np.isfinite(value)]


def _audit(entry: Entry, dataset: Dataset, trials: int) -> Leak:
    model = estimator(entry.method.audited, dataset, entry.setting)
    rows = dataset.points[:: -(-len(dataset.points) // _AUDITED_ROWS)]
    copies = entry.method.family == "synthetic"
    farthest_corner = (rows.mean(axis=0) < 0.5).astype(np.float64)
    bound = epsilon_lower_bound(
        lambda rows, _: model.fit(rows).sample() if copies else model.publish(rows),
        rows,
        farthest_corner,
        trials=trials,
        delta=DEFAULT_DELTA,
        false_alarm=FALSE_ALARM,
    )
    return Leak(bound, "lower bound on ε")
