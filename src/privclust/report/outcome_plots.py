"""Survival curves and a forest plot, as figures for a paper."""

import math
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from privclust.errors import ParameterError
from privclust.model.record import Record
from privclust.report.curves import curves_of
from privclust.report.figures import GREY, hue, literal, new_figure
from privclust.report.forest import Panel, forest_of
from privclust.report.plots import add_caption, segment_labels
from privclust.support.html import shortened

_ACROSS = 3


def plot_survival(release: Record) -> Figure:
    if not (columns := curves_of(release)):
        raise ParameterError("This release describes no time to an event. Give a column `event`.")
    figure = new_figure(8.5, 0.4 + 4 * len(columns))
    for ax, curves in zip(figure.subplots(len(columns), squeeze=False).flat, columns, strict=True):
        for own, number, label in zip(
            curves.segments, release.numbers, segment_labels(release), strict=False
        ):
            times, shares, lows, highs = own.T
            ax.fill_between(times, lows, highs, color=hue(number), alpha=0.18, lw=0)
            ax.plot(times, shares, color=hue(number), marker="o", ms=3, label=label)
        x, y = curves.x, curves.y
        ax.set(
            xlim=(x.lower, x.upper),
            ylim=(y.lower, y.upper),
            xlabel=literal(x.title),
            ylabel=y.title,
        )
        ax.set_title(literal(shortened(curves.title)), loc="left")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
        ax.spines[["top", "right"]].set_visible(False)
    add_caption(figure, release, "Bands are 95% intervals, for noise and sampling.")
    return figure


def plot_contrasts(release: Record, reference: int | str | None = None) -> Figure:
    if not (forest := forest_of(release, reference)):
        raise ParameterError('This release has no outcome. Give a column role = "describe".')
    places = sorted({place for panel in forest.panels for place in panel.figures})
    down, labels = math.ceil(len(forest.panels) / _ACROSS), segment_labels(release)
    across = math.ceil(len(forest.panels) / down)
    figure = new_figure(max(2.8 + 2.2 * across, 8), 0.7 + down * (1.1 + 0.34 * len(places)))
    axes = list(figure.subplots(down, across, sharey=True, squeeze=False).flat)
    for ax, panel in zip(axes, forest.panels, strict=False):
        _draw_panel(ax, panel, {place: release.numbers[place] for place in places})
    for spare in axes[len(forest.panels) :]:
        spare.remove()
    axes[0].set_yticks(range(len(places)), [labels[place] for place in places])
    axes[0].set_ylim(len(places) - 0.4, -0.6)
    key = f"Against {labels[forest.reference]}, with 95% intervals for noise and sampling."
    if forest.adjusted_for:
        key += f" Hollow dots are adjusted for {literal(forest.adjusted_for)}."
    add_caption(figure, release, f"{fill(key, 130)}\n")
    return figure


def _draw_panel(ax: Axes, panel: Panel, numbers: dict[int, int]) -> None:
    for row, (place, number) in enumerate(numbers.items()):
        figures = panel.figures.get(place, {})
        for adjusted, figure in figures.items():
            if extent := panel.extent(figure):
                (dot, *ends), colour = extent, hue(number)
                height = row + (len(figures) > 1) * (0.17 if adjusted else -0.17)
                ax.plot(ends, [height, height], color=colour, lw=1.4)
                if dot is not None:
                    ax.plot(
                        dot, height, "o", color=colour, mfc="white" if adjusted else colour, ms=5
                    )
    ax.axvline(0, color=GREY, lw=0.8, zorder=0)
    ax.set_xticks([at for at, _ in panel.ticks], [label for _, label in panel.ticks])
    ax.set_xlim(panel.axis.lower, panel.axis.upper)
    ax.set_xlabel(panel.term, fontsize=8)
    ax.set_title(literal(fill(shortened(panel.title, 50), 26)), fontsize=9)
    ax.tick_params(labelsize=8, left=False)
    ax.spines[["top", "right", "left"]].set_visible(False)
