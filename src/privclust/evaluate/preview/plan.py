"""The runs that a preview makes: which method, at which budgets, and how often."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pkgutil import resolve_name
from typing import Any, Self

from privclust.errors import ParameterError
from privclust.estimators.clusterer import PrivateClusterer
from privclust.evaluate.preview.rehearsal import Rehearsal, Unjudged
from privclust.evaluate.preview.result import Preview
from privclust.evaluate.preview.stand_in import StandIn
from privclust.evaluate.preview.text import notes_on, title_of
from privclust.privacy.allowance import DEFAULT_DELTA, check_budget
from privclust.runs.methods import PRIVATE
from privclust.runs.parameters import gather, parameters_of, suggestion
from privclust.support.checks import check_whole
from privclust.support.progress import Progress

_USUAL = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
_FOR_MANY = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
_MANY = 200_000
_LEAST_RUNS = 10  # fewer have no worst tenth
_NOT_TAKEN = ("epsilon", "bounds", "schema", "person", "ledger", "random_state", "follow")


@dataclass(frozen=True)
class Plan:
    estimator: PrivateClusterer
    epsilons: tuple[float, ...]
    """Rising; or none, to have them suit the table's size."""
    runs: int
    seed: int

    @classmethod
    def checked(
        cls,
        method: str,
        settings: Mapping[str, Any],
        clusters: int | None,
        delta: float | None,
        epsilons: Iterable[float] | None,
        runs: int,
        seed: int,
    ) -> Self:
        if method not in PRIVATE:
            raise ParameterError(
                f"There is no private method {method!r} to preview.{suggestion(method, PRIVATE)} "
                f"Choose from: {', '.join(PRIVATE)}."
            )
        kind = type(method, (Unjudged, resolve_name(PRIVATE[method])), {})
        accepted = [name for name in parameters_of(kind) if name not in _NOT_TAKEN]
        if "epsilon" in settings:
            raise ParameterError("A preview tries several budgets. Give epsilons, or --epsilon.")
        flags = {"n_clusters": clusters, "delta": delta}
        estimator = kind(**gather(f"A preview of {method}", accepted, flags, settings))
        estimator.check()
        if estimator.describe_share == 0:
            raise ParameterError(
                "describe_share=0 leaves no interval to preview. Raise or drop it."
            )
        if not isinstance(epsilons, Iterable | None):
            raise ParameterError(f"epsilons must be a list, such as [0.5, 1], not {epsilons!r}.")
        given = [] if epsilons is None else list(epsilons)
        for epsilon in given:
            check_budget(epsilon, DEFAULT_DELTA)
        check_whole("The number of runs", runs, _LEAST_RUNS)
        check_whole("The seed", seed, 0)
        return cls(estimator, tuple(sorted(set(map(float, given)))), runs, seed)

    @property
    def clusters(self) -> int | None:
        return getattr(self.estimator, "n_clusters", None)

    def run(self, stand_in: StandIn, progress: Progress | None) -> Preview:
        epsilons = self.epsilons or (_FOR_MANY if stand_in.people > _MANY else _USUAL)
        done, estimator = count(1), self.estimator

        def ran() -> None:
            if progress:
                progress("Previewing", next(done), 2 * self.runs * len(epsilons))

        rehearsal = Rehearsal(estimator, stand_in, self.runs, self.seed, ran)
        lines = tuple(line for epsilon in epsilons for line in rehearsal.lines(epsilon))
        delta = DEFAULT_DELTA if estimator.delta is None else estimator.delta
        title = title_of(stand_in, estimator.method, self.clusters, float(delta))
        return Preview(title, notes_on(stand_in), lines)
