"""What the papers' experiments share: labelled tables in, and a grid of line plots out."""

import pandas as pd
from matplotlib.figure import Figure


def labelled_table(folder, name):
    """The complete rows, and their classes."""
    frame = pd.read_csv(folder / f"{name}.csv", na_values="?").dropna()
    return frame.drop(columns=["id", "class"], errors="ignore"), frame["class"]


def show(figures, path, logarithmic=()):
    """Print figures indexed by table, method and a setting. With a path, plot them too.

    Each table and column has a panel, and each method a line. `logarithmic` names such axes.
    """
    print(figures.to_string(float_format="{:.4g}".format), flush=True)
    if path is None:
        return
    tables, methods = figures.index.unique(0), list(figures.index.unique(1))
    setting = figures.index.names[2]
    panels = [(table, measure) for table in tables for measure in figures]
    across = figures.shape[1] if figures.shape[1] > 1 else len(tables)
    down = len(panels) // across
    figure = Figure((max(7, 3 * across), 2.3 * down + 0.8), layout="constrained")
    lines = {}
    for place, (table, measure) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, place, title=table, xlabel=setting, ylabel=measure)
        for method, series in figures[measure].xs(table).groupby(level=0, sort=False):
            at = methods.index(method)
            style = {"color": f"C{at}", "marker": "os^vDx+*<>"[at], "markersize": 4}
            (lines[method],) = axes.plot(series.droplevel(0), **style)
        axes.set_xscale("log" if setting in logarithmic else "linear")
        axes.set_yscale("log" if measure in logarithmic else "linear")
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=80)
