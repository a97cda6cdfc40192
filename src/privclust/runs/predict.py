"""Label the rows of a table with a saved release."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from privclust.errors import ParameterError
from privclust.model.parameters import mixture_rule
from privclust.model.rules import Likeliest
from privclust.model.space import without_outcomes
from privclust.release import Release
from privclust.runs.folder import RELEASE, find_file, spare_inputs
from privclust.runs.inputs import LabelOptions, TableInput
from privclust.runs.labels import FOR_ROWS, LabelSheet, PersonSheet
from privclust.schema.columns import Column, is_count, source_of
from privclust.schema.redeclared import redeclared
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.files import write_parts
from privclust.support.names import find, locate
from privclust.support.scratch import scratch_folder
from privclust.tables.options import ReadOptions
from privclust.tables.people.identifiers import locate_person
from privclust.tables.people.labels import LabelColumns, check_one_label_each
from privclust.tables.read import TableFile
from privclust.tables.writing.formats import CSV, XLSX, extension, extension_notices, write_table


def predict_table(
    release_path: Path,
    given: TableInput,
    out: Path,
    *,
    labels: LabelOptions,
    probabilities: bool,
    names: bool,
    force: bool,
) -> None:
    release_path = find_file(release_path, RELEASE)
    release = Release.load(release_path)
    columns = LabelColumns(
        dict(zip(release.numbers, release.names, strict=True)) if names else None,
        sorted(mixture_rule(release).renumbered(release.numbers).labels) if probabilities else (),
    )
    needed = release.schema_.for_labelling(without_outcomes(release.schema_.columns))
    table_file = given.open(*labels.keep, saved=needed)
    sheet = LabelSheet(table_file, labels.keep, columns)
    options = ReadOptions(
        as_saved(table_file, release.schema_, "release"), further=given.reading.further
    )
    released = replace(table_file, options=options)
    if labels.per_person:
        check_one_label_each(options.person_column, release.schema_, FOR_ROWS)
    files = (*table_file.inputs, *released.inputs)
    spare_inputs([out], (release_path, *files, *(file.parent for file in files)))
    with ExitStack() as stack:
        writer = None
        if given.engine.remote and extension(out) not in (CSV, XLSX):
            folder = stack.enter_context(write_parts(out, overwrite=force))
            sheet.prepare_parts(folder)
        else:
            writer = stack.enter_context(write_table(out, overwrite=force))
            given.notify(extension_notices(out))
        scratch = stack.enter_context(scratch_folder(out.parent))
        table = released.table(scratch, per_person=labels.per_person)
        sizes, lines = table.input_sizes, sum(table.input_sizes)
        if labels.per_person:
            sheet = PersonSheet(table_file, labels.keep, table, columns)
            lines = table.units
        given.notify(table.notices)
        label: Callable[[Floats], Any] = release.labeller(table.columns)
        if probabilities:
            label = partial(_with_probabilities, label, mixture_rule(release, table.columns))
        found = table.row_labels(label)
        if writer:
            writer.check_size(lines, len(sheet.header))
            writer.write(sheet.header, sheet.lines(found, sizes))
        else:
            sheet.write_parts(folder, found, sizes)


def _with_probabilities(label: Callable[[Floats], Ints], model: Likeliest, block: Floats) -> Floats:
    return np.column_stack([label(block), model.memberships(block)])


def as_saved(table_file: TableFile, saved: Schema, holder: str) -> Schema:
    """A saved schema, with the person given here, and all that `redeclared` takes."""
    options, names = table_file.options, table_file.names
    given = options.schema or Schema()
    released = redeclared(saved, without_outcomes(saved.columns), given, holder)
    released = released.for_labelling(released.columns)
    person = released.person
    if options.person_column is not None and not saved.rows_per_person:
        person = options.person_column
    needed = {n: c for n, c in given.columns.items() if c.role == "cluster" or find(n, names)}
    places = [*names, *(n for n in _derived(needed, released.columns) if n not in names)]
    locate(needed, places)  # a misspelt entry would go unused

    allowed = set(locate(options.columns or places, places)) - set(locate(options.exclude, places))
    for name, column in released.columns.items():
        (at,) = locate([name], places)
        if at not in allowed and not is_count(column):
            raise ParameterError(
                f"The {holder} needs the column {name!r}. Drop --columns and --exclude: "
                "other columns are ignored anyway."
            )
        if person is not None and at == locate_person(person, names):
            raise ParameterError(f"The {holder} is made from {name!r}. Give another --person.")
    return Schema(
        layout=options.layout,
        person=person,
        as_of=released.as_of,
        cohort=released.cohort,
        tables=released.tables,
        columns=released.columns,
    )


def _derived(*schemas: Mapping[str, Column]) -> dict[str, None]:
    """The columns that the table need not have under their own names."""
    return {n: None for columns in schemas for n, c in columns.items() if source_of(n, c) != n}
