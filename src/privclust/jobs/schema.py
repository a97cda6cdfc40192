"""A draft schema: a table's layout, names and kinds, and nothing from its cells.

A schema is public, and a column's least value or rarest category is some person's.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from privclust.engines import Engine
from privclust.errors import NoColumnError
from privclust.jobs import Notify
from privclust.tables.columns.numbers import Style
from privclust.tables.declarations import Column
from privclust.tables.layout.marks import pinned_decimal
from privclust.tables.names import is_identifier, locate
from privclust.tables.options import ReadOptions
from privclust.tables.read import TableFile, open_table
from privclust.tables.schema import FORMAT, SEPARATORS, About, Layout

_OPENING = f"""\
# What is public about this table. Use it with --schema.
# Only the layout, names and kinds came from the file: check them. Fill in the rest from what is
# known without looking at the table, since a schema's contents are published with the result.

format = {FORMAT}"""

_PERSON = """\
# Rows with the same value in the person column are one person, and are protected together.
# Without one, each row is protected alone, and someone with several rows is protected less."""

_COLUMNS = """\
# Each column below is used; delete those that you do not want. Under its name, it can have:
#   bounds = [LOW, HIGH]  Its plausible range, to which values are clipped. If absent, the range
#                         is estimated from part of the budget.
#   missing = ["-99"]     Cells that mean "not recorded", besides blanks, NA, ? and the like.
#   aggregate = "sum"     How a person's rows become one: "mean" (if absent), "sum", or "count"
#                         for their number, which can have a name that is not in the table.
#   role = "describe"     An outcome, such as a cost: described in each segment, not clustered on.
#   quartiles = true      Describe it by its median and quartiles, as well as its mean."""

_ABOUT = """\
# Free text for the privacy statement, which is published with the result.
# [about]
# dataset = ""
# holder = ""
# purpose = ""
# period = \"\""""

_TEXT = """\
# These columns are text or nearly empty, and are left out. To profile one in each segment, remove
# its # signs and list its categories. Add weight = 0.3, say, to cluster on it too: that is how far
# apart two categories lie, where a numeric column's whole range is 1."""

_UNPINNED_HEADER = "# header: unclear, so each run infers it. To pin it, draft again with --header."
_CHECK_NAMES = (
    "With no numbers to go by, a person's row can pass for the header. Check the names in the "
    "draft before you share it, and give --header 0 if the file has none."
)
_SEPARATOR_WORDS = {mark: word for word, mark in SEPARATORS.items()}


def draft_schema(source: Path, *, reading: ReadOptions, engine: Engine, notify: Notify) -> str:
    """TOML that reads the table just as these options do, with the reader's choices pinned."""
    file = open_table(source, reading, engine)
    try:
        table = file.table()
        columns, person, style = table.columns, table.person, table.style
        notify((*table.notices, *file.unit_notices()))
    except NoColumnError:
        # A table of text alone is the one that most needs a schema.
        columns, person, style = {}, None, Style(pinned_decimal(reading.layout) or ".")
        if reading.layout.header is None:
            notify([_CHECK_NAMES])

    if style:
        own = {"decimal": style.other}
        columns = columns | {
            name: columns[name].model_copy(update=own) for name in style.contrary if name in columns
        }
    unused = _unused(file, columns, person)
    sections = (
        _OPENING,
        _person(person, [name for name in unused if is_identifier(name)]),
        _about(reading.schema.about if reading.schema else About()),
        *_layout(file, style),
        *_columns(columns, [name for name in unused if not is_identifier(name)]),
    )
    return "\n\n".join(sections) + "\n"


def _unused(file: TableFile, columns: Mapping[str, Column], person: str | None) -> list[str]:
    """The columns that the reader left out of its own accord."""
    options = file.options
    if options.columns or (options.schema and options.schema.columns):
        return []
    taken = locate([*columns, *options.exclude, *([person] if person else [])], file.names)
    return [file.names[at] for at in sorted(set(range(len(file.names))) - set(taken))]


def _person(person: str | None, identifiers: Sequence[str]) -> str:
    if person is not None:
        return f"{_PERSON}\nperson = {_value(person)}"
    suggestions = (f"# person = {_value(name)}" for name in identifiers or ["COLUMN"])
    return "\n".join((_PERSON, *suggestions))


def _about(about: About) -> str:
    lines = [f"{key} = {_value(text)}" for key, text in about if text is not None]
    return "\n".join(("[about]", *lines)) if lines else _ABOUT


def _layout(file: TableFile, style: Style | None) -> Iterator[str]:
    given, each = file.options.layout, [source.pins for source in file.sources]
    found = {key: v for key, v in each[0].items() if all(other.get(key) == v for other in each)}
    if style:
        found |= {"decimal": style.decimal, "thousands": style.thousands}
    pinned = found | given.model_dump(exclude_none=True)
    if separator := _SEPARATOR_WORDS.get(str(pinned.get("separator"))):
        pinned["separator"] = separator
    if pinned.get("thousands") == "":
        pinned["thousands"] = "none"

    lines = [f"{key} = {_value(pinned[key])}" for key in Layout.model_fields if key in pinned]
    if "header" not in pinned and any(source.inferred for source in file.sources):
        lines.append(_UNPINNED_HEADER)
    if lines:
        yield "\n".join(("[layout]", *lines))


def _columns(columns: Mapping[str, Column], text: Sequence[str]) -> Iterator[str]:
    yield _COLUMNS
    for name, column in columns.items():
        declared = column.model_dump(exclude_defaults=True)  # only ever by the user's own schema
        lines = [f"{key} = {_value(value)}" for key, value in declared.items()]
        yield "\n".join((f"[columns.{_key(name)}]", *(lines or ["# bounds = [LOW, HIGH]"])))
    if text:
        yield _TEXT
    for name in text:
        yield f"# [columns.{_key(name)}]\n# categories = []"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    return f'"{"".join(map(_escaped, value))}"' if isinstance(value, str) else repr(value)


def _escaped(character: str) -> str:
    """A character in a form that neither ends a TOML string nor steers a terminal."""
    if character in '"\\':
        return f"\\{character}"
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"
