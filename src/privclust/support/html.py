"""The templates. A page extends `base.html`, and draws with the macros of `charts.html`."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from privclust.support.numbers import exactly, format_share


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "segment"), counted(5000, "column")
    ('1 segment', '5,000 columns')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(name: str, most: int = 60) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("privclust.support"),
        autoescape=True,  # names are users' text
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted,
        exactly=exactly,
        grouped="{:,}".format,
        share=format_share,
        shortened=shortened,
    )
    return environment
