"""A preview as a figure: the intervals' widths and the smallest segment, against ε."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from privclust.evaluate.preview.rehearsal import SMALLEST, Forecast
from privclust.evaluate.preview.text import HEADINGS, in_shares, rounded
from privclust.report.figures import GREY, HUES, literal, new_figure
from privclust.support.html import shortened


def plot_preview(
    title: str,
    lines: Sequence[Forecast],
    judged: Sequence[Forecast],
    precision: float,
    epsilon: float | None,
) -> Figure:
    """`judged` are the lines that `precision` is held against, and `epsilon` is what meets it."""
    figure, first = new_figure(9, 4), judged[0]
    widths, sizes = figure.subplots(1, 2)
    percent = in_shares(first)
    _draw(widths, judged, HUES[0], percent)
    _draw(sizes, [line for line in lines if line.statistic == SMALLEST], HUES[2], False)
    of = f" of {literal(shortened(first.column, 28))}" if first.column else ""
    widths.set_title(f"95% intervals of the {HEADINGS[first.statistic]}{of}", fontsize=10)
    ranged = first.statistic == "mean" and not first.column
    widths.set_ylabel("±, as a share of the range" if ranged else "±")
    widths.axhline(precision, color=HUES[1], lw=1, label="wanted")
    sizes.set_title("Smallest segment that is found", fontsize=10)
    sizes.set_ylabel("size")
    for panel in (widths, sizes):
        if epsilon:
            panel.axvline(epsilon, color=HUES[1], lw=1, ls=":", label=f"ε = {epsilon:g} gives it")
        low, high = panel.get_ylim()
        panel.set_ylim(low / 1.5, high * 1.5)  # so that even a flat line has two ticks beside it
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    widths.legend(frameon=False, fontsize=9)
    figure.suptitle(f"Preview of {title}", fontsize=11)
    return figure


def _draw(panel: Axes, lines: Sequence[Forecast], colour: str, percent: bool) -> None:
    epsilons = np.array([line.epsilon for line in lines])
    values = np.array([(line.typical, line.worst_tenth) for line in lines]).T
    typical, worst = np.where(np.isfinite(values) & (values > 0), values, np.nan)
    panel.set(xscale="log", xlabel="ε (less is more private)")
    panel.set_xlim(epsilons[0] / 1.4, epsilons[-1] * 1.4)
    if np.isnan(typical).all():
        panel.set_ylim(0.01 if percent else 1, 1 if percent else 100)
    panel.set_yscale("log")
    panel.plot(epsilons, typical, "o-", color=colour, label="a typical run")
    panel.plot(epsilons, worst, ".--", color=colour, lw=1, label="the worst tenth")
    panel.fill_between(epsilons, typical, worst, color=colour, alpha=0.15, lw=0)
    for epsilon in epsilons[np.isinf(values[0])]:
        place = panel.get_xaxis_transform()
        panel.text(epsilon, 0.96, "none", transform=place, ha="center", color=GREY, size=9)
    panel.set_xticks(epsilons, [f"{epsilon:g}" for epsilon in epsilons])
    panel.yaxis.set_major_formatter(lambda y, _: f"{rounded(100 * y)}%" if percent else rounded(y))
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_minor_locator(NullLocator())
    panel.grid(alpha=0.25)
    panel.spines[["top", "right"]].set_visible(False)
