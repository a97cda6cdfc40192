"""A release's profiles and map, as figures for a paper."""

import math
from collections.abc import Sequence
from textwrap import fill
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from privclust.errors import ParameterError
from privclust.model.record import Record
from privclust.report.figures import GREY, hue, literal, new_figure
from privclust.report.measures import Measure, measures_of, weights_of
from privclust.report.microcluster_map import MOST_LABELS, MicroclusterMap, map_microclusters
from privclust.report.profiles import most_telling
from privclust.support.html import shortened
from privclust.support.names import find, listed
from privclust.support.numbers import format_share

MOST_PANELS = 12
MOST_SEGMENTS = 50
_ACROSS = 4
_PIN = {"ha": "center", "va": "center", "color": "white", "weight": "bold", "size": 9}


def plot_profiles(release: Record, columns: Sequence[str] | None = None) -> Figure:
    measures, labels = _chosen(release, columns), segment_labels(release)[:MOST_SEGMENTS]
    down = math.ceil(len(measures) / _ACROSS)
    across = math.ceil(len(measures) / down)
    figure = new_figure(2.6 + 1.9 * across, 0.4 + down * (0.85 + 0.24 * len(labels)))
    panels = list(figure.subplots(down, across, sharey=True, squeeze=False).flat)
    for panel, measure in zip(panels, measures, strict=False):
        _draw_measure(panel, measure, release.numbers[:MOST_SEGMENTS])
    for spare in panels[len(measures) :]:
        spare.remove()
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].set_ylim(len(labels) - 0.4, -0.6)
    bars = "Bars are 95% intervals." if release.description else "Centres, with no intervals."
    add_caption(figure, release, bars)
    return figure


def plot_map(release: Record, ax: Axes | None = None) -> Figure:
    plane = map_microclusters(release)
    if plane is None:
        raise ParameterError(
            "This release has no microclusters that a map could show. Use plot_profiles."
        )
    ax = ax or new_figure(8.5, 4.8).subplots()
    _draw_marks(ax, plane)
    for mark in plane.labels:
        box = {"boxstyle": "round,pad=0.25", "fc": hue(mark.segment), "ec": "white"}
        ax.text(mark.x, mark.y, str(mark.segment), _PIN, bbox=box)
    for own, axis in ((plane.x, ax.xaxis), (plane.y, ax.yaxis)):
        axis.set_label_text(literal(shortened(own.title, 66)), fontsize=9)
        axis.set_ticks([at for at, _ in own.ticks], [label for _, label in own.ticks])
    ax.set(xlim=(plane.x.lower, plane.x.upper), ylim=(plane.y.lower, plane.y.upper))
    dots = [Line2D([], [], marker="o", ls="", color=hue(n)) for n in release.numbers[:MOST_LABELS]]
    names = segment_labels(release)[:MOST_LABELS]
    ax.legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    kept = f"\nThe plane shows {format_share(plane.kept)} of the spread." if plane.kept else ""
    ax.set_title(f"{_caption(release)}{kept}", loc="left", fontsize=8, color=_ink(release))
    return cast(Figure, ax.figure)


def _chosen(release: Record, columns: Sequence[str] | None) -> list[Measure]:
    measures = measures_of(release)
    if columns is None:
        measures = most_telling(measures, weights_of(release), MOST_PANELS)
    else:
        names = list(dict.fromkeys(measure.name for measure in measures))
        wanted = [columns] if isinstance(columns, str) else list(map(str, columns))
        if lacking := [name for name in wanted if not find(name, names)]:
            raise ParameterError(
                f"The release has no figures for {listed(lacking)}. Choose from {listed(names)}."
            )
        measures = [each for name in wanted for each in measures if each.name == find(name, names)]
    if not measures:
        raise ParameterError("There is no figure to draw. Name a column that the release has.")
    return measures


def _draw_measure(panel: Axes, measure: Measure, numbers: Sequence[int]) -> None:
    for place, number in enumerate(numbers):
        value, colour = measure.values[place], hue(number)
        _, low, high = measure.figures[place] if measure.figures else (value, value, value)
        if low is not None and high is not None:
            panel.plot(
                [low, high], [place, place], color=colour, lw=4, alpha=0.35, solid_capstyle="butt"
            )
            panel.plot(value, place, "o", color=colour, ms=4.5)
        elif low is not None:  # at least
            panel.plot(low, place, ">", color=colour, ms=5)
        elif high is not None:
            panel.plot(high, place, "<", color=colour, ms=5)
    if measure.bounds is None:
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    if measure.bounds and measure.bounds.knee:
        panel.set_xscale("symlog", linthresh=measure.bounds.knee)
    else:
        panel.locator_params(axis="x", nbins=3)
    panel.margins(x=0.12)
    panel.set_title(literal(fill(measure.label(most=24), 21)), fontsize=9)
    panel.tick_params(labelsize=8, left=False)
    panel.grid(axis="y", color=GREY, alpha=0.25, lw=0.5)
    panel.spines[["top", "right", "left"]].set_visible(False)


def _draw_marks(ax: Axes, plane: MicroclusterMap) -> None:
    x, y, counts = np.array([(mark.x, mark.y, mark.count) for mark in plane.marks]).T
    shares, colours = counts / counts.max(), [hue(mark.segment) for mark in plane.marks]
    if plane.tile is None:
        largest = 900 if len(x) < 100 else 220 if len(x) < 500 else 55
        ax.scatter(x, y, np.maximum(largest * shares, 4), colours, alpha=0.4, edgecolors=colours)
        return
    wide, high = np.multiply(plane.tile, [each.upper - each.lower for each in (plane.x, plane.y)])
    for *corner, share, colour in zip(x - wide / 2, y - high / 2, shares, colours, strict=True):
        ax.add_artist(Rectangle(tuple(corner), wide, high, fc=colour, alpha=0.3 + 0.65 * share))


def segment_labels(release: Record) -> list[str]:
    segments = zip(release.numbers, release.names, release.doubtful, strict=True)
    return [
        literal(f"{number} · {shortened(name, 40)}{' (may be noise)' * doubtful}")
        for number, name, doubtful in segments
    ]


def add_caption(figure: Figure, release: Record, key: str) -> None:
    figure.supxlabel(f"{key} {_caption(release)}", fontsize=8, color=_ink(release))


def _caption(release: Record) -> str:
    """A figure travels without its report, so it carries the guarantee."""
    warning = "" if release.guarantee.shareable else "NOT PRIVATE. "
    return f"{warning}{release.guarantee.headline}."


def _ink(release: Record) -> str:
    return "#5b6675" if release.guarantee.shareable else "#b3261e"
