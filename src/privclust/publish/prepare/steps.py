"""The steps before any method, description or copy: the count, the bounds and the levels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from privclust.curator.curator import Answer, Curator
from privclust.curator.queries.counts import Count
from privclust.errors import ParameterError, TooFewRowsError
from privclust.model.directions import awaiting_themes
from privclust.model.space import Bounds, Space, numeric_names, width_of
from privclust.privacy.allowance import Allowance
from privclust.publish.items.vocabulary import check_room, discover_items
from privclust.publish.prepare.bounds import find_bounds
from privclust.publish.prepare.focus import narrow_bounds
from privclust.publish.prepare.levels import discover_levels, place_commonest
from privclust.publish.prepare.recorded import measure_recorded, set_aside_sparse
from privclust.support.arrays import Floats

_LEAST_COHORT = 3  # in deviations of the count


@dataclass(frozen=True)
class Needs:
    """What a method wants prepared. It follows from the schema and the settings alone."""

    allowance: Callable[[list[Allowance], float], Allowance] = lambda offered, count: offered[-1]
    """Chooses the kind of noise, from the noisy count. The last is Gaussian, if δ allows any."""
    gaussian: bool = False
    """Whether Laplace noise would leave nothing of its answers."""
    check_count: Callable[[Answer], None] = lambda count: None
    """May raise a TooFewRowsError, after which a ledger keeps only the count's cost."""
    known_bounds: Mapping[str, Bounds] | None = None
    """Those that an earlier run has paid for."""
    levels_suffice: bool = False
    """Whether categories are enough to go on with, if no number's bounds can be found."""
    clusters: int | None = None
    """To be sought by distance. Rare levels and mostly missing columns are then left out of it."""
    least_filled: float | None = None
    """If a column fills less than this fraction of its declared range, the ranges are narrowed."""
    keep_tails: bool = False
    """Whether narrowing spares long tails. They weigh in distances, but would waste bins."""


@dataclass(frozen=True)
class Prepared:
    curator: Curator
    count: Answer
    bounds: dict[str, Bounds]
    """Of every numeric column, outcomes too."""
    bounds_share: float
    """Of the allowance, that went to estimating them."""
    recorded: dict[str, float]
    """For each numeric column to cluster on, the fraction of the units that have a value."""
    notes: list[str]
    item_weights: dict[str, Floats]
    """For each column whose items were discovered, how common each is."""
    flags: set[str]
    """The columns with no declared bounds that seem to hold only 0 and 1."""

    @property
    def noisy_count(self) -> float:
        return float(self.count.values[0])

    @property
    def clustered_bounds(self) -> list[Bounds]:
        return [self.bounds[name] for name in self.recorded]

    @property
    def space(self) -> Space:
        return Space.of(self.curator.schema.columns, self.clustered_bounds)


def prepare(curator: Curator, needs: Needs) -> Prepared:
    gaussian = needs.gaussian or bool(curator.discovered_items)
    if gaussian and curator.allowances[-1].pure:
        raise ParameterError(
            "A mixture, and clustering on items, needs Gaussian noise, and so a δ above 0. Allow "
            "one, such as 1e-6. Nothing was charged."
        )
    with curator:
        count = curator.ask(Count(), 1, "Count")
        (noisy_count,) = count.values
        offered = curator.allowances
        curator.settle(offered[-1] if gaussian else needs.allowance(offered, noisy_count))
        needs.check_count(count)
        check_room(curator, noisy_count)
        if curator.schema.cohort and noisy_count < _LEAST_COHORT * count.deviation:
            raise TooFewRowsError(
                "The cohort is empty or nearly so, by a noisy count, and nothing more was spent. "
                "`privclust check` shows how many rows each of its conditions keeps."
            )
        bounds, flags = find_bounds(
            curator, noisy_count, needs.known_bounds, levels_suffice=needs.levels_suffice
        )
    bounds_share, names = 1 - curator.left, numeric_names(curator.schema.columns)
    notes, recorded = discover_levels(curator, noisy_count), dict.fromkeys(names, 1.0)
    item_weights, on_items = discover_items(curator, noisy_count)
    if needs.clusters:
        notes += place_commonest(curator, needs.clusters)
        recorded = measure_recorded(curator, names, noisy_count)
        columns = curator.schema.columns
        has_others = width_of(columns) > len(names) or bool(awaiting_themes(columns))
        bounds = set_aside_sparse(bounds, recorded, has_others)
    if needs.least_filled:
        bounds = narrow_bounds(curator, bounds, noisy_count, needs.least_filled, needs.keep_tails)
    notes += on_items
    return Prepared(curator, count, bounds, bounds_share, recorded, notes, item_weights, flags)
