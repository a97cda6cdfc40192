"""Matplotlib's figures, apart from pyplot, so that none opens a window or lingers in memory."""

from io import BytesIO

from matplotlib.figure import Figure

HUES = (
    *("#1f6fb5", "#c85a0a", "#12866a", "#a8489a", "#93760a"),
    *("#5a52c7", "#c93756", "#0d8399", "#5c8022", "#80583f"),
)
"""As in `style.css`."""
GREY = "#8b949f"


class _Shown(Figure):
    """A notebook shows a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png", dpi=110)
        return picture.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """In inches."""
    return _Shown((width, height), layout="constrained")


def hue(segment: int) -> str:
    return HUES[segment % len(HUES)] if segment >= 0 else GREY


def literal(text: str) -> str:
    r"""Matplotlib would take what lies between two dollar signs for a formula.

    >>> print(literal("$5 to $10"))
    \$5 to \$10
    """
    return text.replace("$", r"\$")
