"""The comparison of methods, as a page and as a sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from privclust.evaluate.compare.advice import DOING_WELL, Advice
from privclust.evaluate.compare.comparison import FALSE_ALARM, Comparison, Entry, detectable
from privclust.evaluate.compare.methods import Family
from privclust.privacy.guarantee import Guarantee
from privclust.report.axes import Axis
from privclust.support.html import render

OUTSIDE = (
    "This comparison read the raw rows, so it is confidential. Choosing a method or ε from it is "
    "outside the guarantee of any later release, and no ledger accounts for it."
)
FAMILIES: dict[Family, str] = {
    "plain": "No protection",
    "private": "Publishing, with differential privacy",
    "synthetic": "Sharing a synthetic copy, with differential privacy",
    "perturbed": "The papers' noisy methods: not for publishing",
    "grouped": "Sharing a k-anonymous copy",
    "mapped": "Sharing an obfuscated copy",
    "outsourced": "Outsourcing",
}
MEASURES = {
    "rand": ("Rand", "{:.2f}"),
    "accuracy": ("Accuracy", "{:.2f}"),
    "calinski_harabasz": ("CH", "{:,.0f}"),
    "cost_ratio": ("Cost", "{:.2f}"),
    "information_loss": ("Loss", "{:.2f}"),
    "clusters": ("Clusters", "{:.1f}"),
    "iterations": ("Iterations", "{:.0f}"),
    "seconds": ("Seconds", "{:.2f}"),
}
WORST = {"kept": "Kept", "shown": "Shown"}
"""The measures that advice goes by, and that are given for the worst run."""
_DODGE = 0.05


@dataclass(frozen=True)
class _Steps(Axis):
    """Settings, evenly spaced."""

    labels: Sequence[str] = ()

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return list(enumerate(self.labels))


class _Chart(NamedTuple):
    x: Axis
    y: Axis
    lines: dict[str, list[tuple[float, Entry]]]


def comparison_page(
    comparison: Comparison, advice: Mapping[str, Advice], lead: str, notes: Sequence[str]
) -> str:
    return render(
        "comparison.html",
        comparison=comparison,
        lead=lead,
        notes=notes,
        outside=OUTSIDE,
        advice=advice,
        doing_well=DOING_WELL,
        worst=WORST,
        families=FAMILIES,
        measures=MEASURES,
        charts_of={family: _chart(comparison.ran(family)) for family in FAMILIES},
        reasons=reasons(comparison),
        false_alarm=FALSE_ALARM,
        detectable=detectable(comparison.trials),
        guarantee=Guarantee(kind="none"),
    )


def comparison_sheet(comparison: Comparison) -> pl.DataFrame:
    return pl.DataFrame(
        [
            {
                "method": entry.method.name,
                "family": entry.method.family,
                "parameter": entry.method.parameter.name or None,
                "setting": entry.setting,
                "runs": len(entry.runs),
                "ari": entry.mean("ari"),
                "ari_min": min(entry.aris, default=None),
                "ari_max": max(entry.aris, default=None),
                **{f"{measure}_min": entry.worst(measure) for measure in WORST},
                **{measure: entry.mean(measure) for measure in MEASURES},
                "leakage": entry.leak.value if entry.leak else None,
                "leakage_measure": entry.leak.measure if entry.leak else None,
                "guarantee": entry.guarantee or None,
                "reason": entry.reason or None,
            }
            for entry in comparison.entries
        ],
        infer_schema_length=None,
    )


def reasons(comparison: Comparison) -> list[str]:
    """Why methods did not run, naming the setting of one that ran at another."""
    ran = {entry.method.name for entry in comparison.entries if not entry.reason}

    def name(entry: Entry) -> str:
        method = entry.method.name
        return f"{method} {entry.label}" if method in ran else method

    names: dict[str, dict[str, None]] = {}
    for entry in comparison.entries:
        if entry.reason:
            names.setdefault(entry.reason, {})[name(entry)] = None
    return [f"{', '.join(own)}: {reason}" for reason, own in names.items()]


def _chart(entries: list[Entry]) -> _Chart | None:
    entries = [entry for entry in entries if entry.setting is not None]
    if not entries:
        return None
    parameter = entries[0].method.parameter
    names = list(dict.fromkeys(entry.method.name for entry in entries))
    lines: dict[str, list[tuple[float, Entry]]] = {name: [] for name in names}
    for entry in entries:
        aside = _DODGE * (names.index(entry.method.name) - (len(names) - 1) / 2)
        lines[entry.method.name].append((entry.weakness + aside, entry))
    labels = [f"{setting:g}" for setting in parameter.settings]
    title = f"{parameter.name}, with more protection to the left"
    x = _Steps(title, -0.4, len(labels) - 0.6, labels=labels)
    lowest = min(0, *(ari for entry in entries for ari in entry.aris))
    return _Chart(x, Axis("ARI", lowest - 0.04, 1.04), lines)
