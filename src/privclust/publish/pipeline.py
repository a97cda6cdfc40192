"""From a curator, or from earlier releases, to a record that may be published."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from privclust.curator.curator import Curator
from privclust.errors import ParameterError, SchemaError
from privclust.model.codes import Code
from privclust.model.parts import Summary
from privclust.model.record import Record
from privclust.model.space import (
    Bounds,
    categories_of,
    has_clustered,
    numeric_names,
    without_outcomes,
)
from privclust.privacy.guarantee import Guarantee
from privclust.publish.following import check_alike, followed, to_follow
from privclust.publish.methods.base import USUAL_CLUSTERS, Method
from privclust.publish.prepare.bounds import bounds_notes
from privclust.publish.prepare.steps import Prepared
from privclust.publish.rules import check_readable, check_rules, with_rules
from privclust.publish.statement import counting_notes, drop_following, guarantee_of
from privclust.publish.statistics.plan import describe
from privclust.publish.summary.grow import signal_of
from privclust.publish.summary.merge import merge_summaries, summary_of
from privclust.publish.verdict import note_doubtful
from privclust.schema.columns import by_kind
from privclust.schema.schema import Schema
from privclust.support.checks import as_float
from privclust.support.forks import spare_openmp
from privclust.support.sentences import Sentence

_ROUGH_SIZES = "Sizes are added up from the microclusters, so they are rougher than a fresh run's."
_NO_PROFILES = "Category profiles need a pass over the rows, so this result has none."
_DESCRIBE_SHARES = {4: 0.1, 15: 0.3, 50: 0.5, 200: 0.55}
"""The description's share, by each cluster's signal: narrow intervals, against good segments."""
_DESCRIBE_ITEMS = 0.37
"""The same, where items are clustered on. Both finding and naming those are dear."""


@dataclass(frozen=True)
class Publisher:
    """A method, with the settings that all methods share. The budget is the curator's."""

    method: Method
    describe_share: float | None = None
    follow: Record | str | PathLike[str] | None = None
    rules: int | None = None
    verdict: bool = True
    """It is slow, and changes no figure."""

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        self.method.check()
        if self.rules is not None:
            check_rules(self.rules, self.method.clusters)
        share = self.describe_share
        if share is not None and not 0 <= as_float(share) < 1:
            raise ParameterError(
                f"describe_share must be at least 0 and below 1, not {share!r}. It is the part of "
                "the budget that describes the segments; leave it out to have it chosen."
            )
        if self.follow is not None:
            to_follow(self.follow, private=False)

    def publish(self, curator: Curator) -> Record:
        """Spend the curator's whole budget. The record is made of its answers alone."""
        spare_openmp()
        if not has_clustered(curator.schema.columns):
            raise SchemaError(
                "No column is left to cluster on. Give a category a weight above 0, or take "
                'role = "describe" off a column.'
            )
        if self.rules:
            check_readable(curator.schema.columns)
        earlier = self._earlier(curator.schema, private=not curator.terms.seeded)
        method, prepared = self.method.prepare(curator)
        curator.amend(method.weigh(curator.schema.columns))
        reserved = curator.left * self._describe_share(method, prepared)
        partition = method.find(prepared, reserved)
        if self.verdict:
            partition = method.add_verdict(partition, curator.generator)

        schema, bounds = curator.schema, prepared.clustered_bounds
        notes = bounds_notes(list(prepared.recorded), bounds, prepared.bounds_share)
        notes = [*prepared.notes, *notes, *counting_notes(schema)]
        record = partition.record(method.name, schema, bounds, notes, Guarantee(kind="none"))
        if self.rules:
            record = with_rules(record, self.rules)
        if reserved:
            record = describe(record, curator, prepared.bounds, np.array(record.sizes, np.float64))
            record = _centre_at_means(record.reordered(_largest_first(record)))
        guarantee = guarantee_of(curator, list(prepared.bounds.values()))
        return _finish_record(record.model_copy(update={"guarantee": guarantee}), earlier)

    def recluster(self, record: Record) -> Record:
        return self._on_summary(summary_of(record), record.schema_, record.bounds, record.guarantee)

    def merge(self, records: Sequence[Record], *, disjoint: bool) -> Record:
        if not isinstance(disjoint, bool | np.bool_):
            raise ParameterError(f"disjoint must be True or False, not {disjoint!r}.")
        return self._on_summary(*merge_summaries(records, disjoint=disjoint))

    def _on_summary(
        self, summary: Summary, schema: Schema, bounds: list[Bounds], guarantee: Guarantee
    ) -> Record:
        self.check()
        spare_openmp()
        if self.rules:
            check_readable(schema.columns)
        earlier = self._earlier(schema, guarantee.shareable)
        generator = np.random.default_rng(0)
        partition = self.method.add_verdict(self.method.cluster(summary, generator), generator)
        notes = bounds_notes(numeric_names(schema.columns), bounds, spent=0)
        notes.append(Sentence(_ROUGH_SIZES, Code.UNDESCRIBED))
        if categories_of(schema.columns):
            notes.append(Sentence(_NO_PROFILES, Code.UNDESCRIBED))
        record = partition.record(self.method.name, schema, bounds, notes, guarantee)
        return _finish_record(with_rules(record, self.rules) if self.rules else record, earlier)

    def _earlier(self, schema: Schema, private: bool) -> Record | None:
        """Whatever would keep it from being followed shows here, before anything is spent."""
        if self.follow is None:
            return None
        check_alike(earlier := to_follow(self.follow, private), schema)
        return earlier

    def _describe_share(self, method: Method, prepared: Prepared) -> float:
        """On a tiny table, finding the segments needs nearly everything."""
        if self.describe_share is not None:
            # Nearer to 0 or 1, one side's noise would overflow its integers.
            return self.describe_share and float(np.clip(self.describe_share, 1e-3, 1 - 1e-3))
        curator, width = prepared.curator, prepared.space.width
        if by_kind(without_outcomes(curator.schema.columns)).sets:
            return _DESCRIBE_ITEMS
        signal = signal_of(curator.allowance, width, prepared.noisy_count, curator.left)
        each = signal / (method.clusters or USUAL_CLUSTERS)
        signals, shares = zip(*_DESCRIBE_SHARES.items(), strict=True)
        share = float(np.interp(np.log(each), np.log(signals), shares))
        share *= method.describe_discount
        return method.laplace_discount * share if curator.allowance.pure else share


def _finish_record(record: Record, earlier: Record | None) -> Record:
    record = note_doubtful(record)
    changes = {"guarantee": drop_following(record.guarantee), "blanks_apart": True}
    record = record.model_copy(update=changes)
    try:
        if earlier:
            return followed(record, earlier)
        return record.model_copy(update={"names_": record.names})
    except Exception as error:  # the release was paid for, and must outlive a bug
        note = f"The segments follow no release, and have plain names ({type(error).__name__})."
        names = [f"Segment {number}" for number in record.numbers]
        return record.model_copy(update={"names_": names, "notes": (*record.notes, note)})


def _largest_first(record: Record) -> list[int]:
    return sorted(range(len(record.sizes)), key=lambda place: -record.sizes[place])


def _centre_at_means(record: Record) -> Record:
    """A column that was set aside has no say in the segments, so its centres can be its means."""
    assert record.description
    centres, margins = np.array(record.centers), np.array(record.margins)
    for at, (name, bounds) in enumerate(zip(record.columns, record.bounds, strict=True)):
        if bounds.set_aside:
            (means,) = record.description.of("mean", name)
            known = [estimate is not None for estimate in means.estimates]
            centres[known, at] = np.array(means.estimates)[known]
            margins[known, at] = np.array(means.margins)[known]
    return record.model_copy(update={"centers": centres.tolist(), "margins": margins.tolist()})
