"""The runs that a preview makes: which method, at which budgets, and how often."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from statistics import mode
from typing import Any, Self

from privclust.errors import ParameterError
from privclust.evaluate.preview.rehearsal import Rehearsal
from privclust.evaluate.preview.result import Preview
from privclust.evaluate.preview.stand_in import StandIn
from privclust.evaluate.preview.text import notes_on, title_of
from privclust.privacy.allowance import DEFAULT_DELTA, check_budget
from privclust.publish.pipeline import Publisher
from privclust.runs.methods import make_publisher, private_parameters
from privclust.runs.parameters import gather, suggestion
from privclust.runs.registry import AUTOMATIC, PRIVATE
from privclust.support.checks import check_whole
from privclust.support.progress import Progress

_USUAL = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
_FOR_MANY = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
_MANY = 200_000
_LEAST_RUNS = 10  # fewer have no worst tenth


@dataclass(frozen=True)
class PreviewPlan:
    publisher: Publisher
    delta: float | None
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
        if method not in (AUTOMATIC, *PRIVATE):
            raise ParameterError(
                f"There is no private method {method!r} to preview.{suggestion(method, PRIVATE)} "
                f"Choose from: {', '.join(PRIVATE)}."
            )
        accepted = [*(name for name in private_parameters(method) if name != "follow"), "delta"]
        if "epsilon" in settings:
            raise ParameterError("A preview tries several budgets. Give epsilons, or --epsilon.")
        flags = {"n_clusters": clusters, "delta": delta}
        chosen = gather(f"A preview of {method}", accepted, flags, settings)
        publisher, delta = (
            replace(make_publisher(method, chosen), verdict=False),
            chosen.get("delta"),
        )
        check_budget(1, DEFAULT_DELTA if delta is None else delta)
        if publisher.describe_share == 0:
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
        return cls(publisher, delta, tuple(sorted(set(map(float, given)))), runs, seed)

    @property
    def clusters(self) -> int | None:
        return self.publisher.method.clusters

    def run(self, stand_in: StandIn, progress: Progress | None) -> Preview:
        epsilons = self.epsilons or (_FOR_MANY if stand_in.people > _MANY else _USUAL)
        done = count(1)

        def ran() -> None:
            if progress:
                progress("Previewing", next(done), 2 * self.runs * len(epsilons))

        rehearsal = Rehearsal(self.publisher, self.delta, stand_in, self.runs, self.seed, ran)
        lines = tuple(line for epsilon in epsilons for line in rehearsal.lines(epsilon))
        delta = DEFAULT_DELTA if self.delta is None else self.delta
        method = mode(rehearsal.methods or [self.publisher.method.name])
        title = title_of(stand_in, method, self.clusters, float(delta))
        return Preview(title, notes_on(stand_in), lines)
