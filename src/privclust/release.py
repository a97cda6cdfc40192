"""All that a private fit may publish, and what its reader can do with it."""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO, Self, cast

import numpy as np
import polars as pl

from privclust.curator.curator import Terms
from privclust.curator.table import TableCurator
from privclust.errors import ParameterError, PrivclustWarning, TableError
from privclust.model.contrasts import contrast_lines
from privclust.model.lines import changes_of, lines_of, overall_of
from privclust.model.names import Given, renamed
from privclust.model.parameters import mixture_rule, parameter_lines
from privclust.model.record import Record
from privclust.model.space import without_outcomes
from privclust.privacy.guarantee import treating_as_public
from privclust.privacy.ledger import Ledger
from privclust.publish import following
from privclust.publish.statistics import later
from privclust.schema.redeclared import redeclared
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.files import write_file
from privclust.support.names import find, listed
from privclust.support.progress import shown_progress
from privclust.tables.features import as_pandas, by_position_if_unnamed
from privclust.tables.frames import as_table, header_of
from privclust.tables.people.labels import check_one_label_each, label_people
from privclust.tables.sources.partitioned import gather_labels
from privclust.tables.sources.streams import collected
from privclust.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAMED = "The names that the holder gave are treated as public: they must not come from the rows."


class Release(Record):
    """Segments with their guarantee. Only a differentially private one may be published.

    A fit makes one, and `load` reads one. In a notebook, it shows itself as a table.

    Attributes
    ----------
    guarantee : Guarantee
        What it protects, and whether it may be shared.
    numbers, names, sizes : list
        Each segment's label, short name and noisy size.
    columns : list of str
        The numeric columns that were clustered on.
    centers : list of lists
        The points that define the segments. For their members' means, see `to_polars`.
    structure : str or None
        `separate`, `continuous` or `unclear`: whether the segments are natural groups. A mixture
        has `separate`, `overlapping`, `single` or `unclear`.
    stability : list of float
        How much of each segment is found again under fresh noise.
    notes : tuple of str
        Caveats that belong with the figures.
    """

    def save(self, path: str | PathLike[str]) -> None:
        """Write the release as JSON; for its owner's eyes only, if it carries no guarantee.

        One that was loaded and not changed is written byte for byte, and so keeps its `digest`.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced.
        """
        with self._file(path) as file:
            file.write(self._saved())

    def save_report(self, path: str | PathLike[str]) -> None:
        """Write the report, whose last page is the privacy statement, as one HTML file.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced.
        """
        from privclust.report.segments import segments_page

        with self._file(path) as file:
            file.write(segments_page(self).encode(errors="replace"))

    def save_workbook(self, path: str | PathLike[str]) -> None:
        """Write the segments and the guarantee as an Excel workbook.

        Parameters
        ----------
        path : str or path
            The `.xlsx` file. One that exists is replaced.
        """
        from privclust.report.workbook import write_workbook

        with self._file(path) as file:
            write_workbook(file, self)

    def to_polars(self) -> pl.DataFrame:
        """The figures, as in `segments.csv`.

        Returns
        -------
        polars.DataFrame
            A line for each figure of each segment, with its `estimate`, `low` and `high`.
        """
        return lines_of(self)

    def to_pandas(self) -> Any:
        """The same as `to_polars`. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            A line for each figure of each segment.
        """
        return as_pandas(self.to_polars)

    def overall(self) -> pl.DataFrame:
        """The figures of those in all segments together, as in `overall.csv`.

        Returns
        -------
        polars.DataFrame
            With the columns of `to_polars`.
        """
        return overall_of(self)

    def contrasts(self, reference: int | str | None = None) -> pl.DataFrame:
        """Each segment's outcomes against a reference segment's, as in `contrasts.csv`. It is free.

        Parameters
        ----------
        reference : int, str or None, default=None
            A segment's number or name. None takes the release's own, or else the largest.

        Returns
        -------
        polars.DataFrame
            A line for each difference and ratio, crude and adjusted. Its `low` and `high` allow
            for both noise and sampling.
        """
        return contrast_lines(self, reference)

    def changes(self) -> pl.DataFrame:
        """What has changed since the release that this one follows, as in `changes.csv`.

        Returns
        -------
        polars.DataFrame
            A line for each figure that both have: `before`, `after`, and the `change` between
            its `low` and `high`. A new or vanished segment has one line, for its size.
        """
        return changes_of(self)

    def parameters(self) -> pl.DataFrame:
        """A mixture's model. It has noise, but no intervals: for those, see `to_polars`.

        Returns
        -------
        polars.DataFrame
            A line for each `parameter` of each class: its `weight`, each level's `probability`, and
            each number's `centre`, with a `lower` and an `upper` one standard deviation away.
        """
        return parameter_lines(self)

    def plot_profiles(self, columns: list[str] | None = None) -> "Figure":
        """Draw each segment's figures with their intervals, in a panel for each.

        Parameters
        ----------
        columns : list of str or None, default=None
            The columns to draw. None takes the 12 figures that differ most.

        Returns
        -------
        matplotlib.figure.Figure
            Its `savefig` writes PDF, SVG or PNG.
        """
        from privclust.report.plots import plot_profiles

        return plot_profiles(self, columns)

    def plot_map(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the noisy microclusters in a plane, coloured by segment. None is a record.

        Parameters
        ----------
        ax : matplotlib.axes.Axes or None, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        matplotlib.figure.Figure
            Its `savefig` writes PDF, SVG or PNG.
        """
        from privclust.report.plots import plot_map

        return plot_map(self, ax)

    def plot_survival(self) -> "Figure":
        """Draw each segment's survival curve in its band, in a panel for each time to an event.

        Returns
        -------
        matplotlib.figure.Figure
            Its `savefig` writes PDF, SVG or PNG.
        """
        from privclust.report.outcome_plots import plot_survival

        return plot_survival(self)

    def plot_contrasts(self, reference: int | str | None = None) -> "Figure":
        """Draw a forest plot of the outcomes' contrasts.

        Parameters
        ----------
        reference : int, str or None, default=None
            As for `contrasts`.

        Returns
        -------
        matplotlib.figure.Figure
            Its `savefig` writes PDF, SVG or PNG.
        """
        from privclust.report.outcome_plots import plot_contrasts

        return plot_contrasts(self, reference)

    def predict(
        self, X: Any, tables: Mapping[str, Any] | None = None, *, schema: Schema | None = None
    ) -> Ints:
        """Label rows, at no cost. Labels come from raw rows, and are as confidential as those.

        Parameters
        ----------
        X : array, frame or path
            Rows with the columns that were clustered on: by name, or else in their order.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.
        schema : Schema or None, default=None
            That of a later table, for its `as_of`, windows of dates, layout and missing markers.

        Returns
        -------
        array of (rows,)
            The number of each row's segment, or -1 for none.
        """
        table = self._table(X, tables, schema)
        return cast(Ints, gather_labels(table.row_labels(self.labeller(table.columns))))

    def predict_people(
        self, X: Any, tables: Mapping[str, Any] | None = None, *, schema: Schema | None = None
    ) -> pl.DataFrame:
        """Label each person once, where the schema names a person column. Confidential.

        Parameters
        ----------
        X : array, frame or path
            Rows with the columns that were clustered on: by name, or else in their order.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.
        schema : Schema or None, default=None
            That of a later table, for its `as_of`, windows of dates, layout and missing markers.

        Returns
        -------
        polars.DataFrame
            Each person's identifier, as text, and `cluster`.
        """
        check_one_label_each(self.schema_.person, self.schema_, "use predict")
        table = self._table(X, tables, schema)
        return label_people(table, self.labeller(table.columns))

    def transform(
        self, X: Any, tables: Mapping[str, Any] | None = None, *, schema: Schema | None = None
    ) -> Floats:
        """How far each row is from each segment. Confidential, as labels are.

        Distances are in the scaled space, where a column's range is 1, and skip missing cells.
        They are to the centre for k-means, and otherwise to the segment's nearest microcluster.
        For a mixture, they are minus the log of each probability.

        Parameters
        ----------
        X : array, frame or path
            Rows with the columns that were clustered on: by name, or else in their order.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.
        schema : Schema or None, default=None
            That of a later table, for its `as_of`, windows of dates, layout and missing markers.

        Returns
        -------
        array of (rows, segments)
            In the order of `numbers`. A row that names no person has NaN.
        """
        table = self._table(X, tables, schema)
        return _vectors(table, self.labeller(table.columns, by_place=True).scores)

    def predict_proba(
        self, X: Any, tables: Mapping[str, Any] | None = None, *, schema: Schema | None = None
    ) -> Floats:
        """Each row's probability of each class of a mixture. Confidential, as labels are.

        Parameters
        ----------
        X : array, frame or path
            Rows with the columns that were clustered on: by name, or else in their order.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.
        schema : Schema or None, default=None
            That of a later table, for its `as_of`, windows of dates, layout and missing markers.

        Returns
        -------
        array of (rows, segments)
            In the order of `numbers`. A row that gets the label -1 has NaN.
        """
        mixture_rule(self)  # before the table is read
        table = self._table(X, tables, schema)
        return _vectors(table, mixture_rule(self, table.columns).memberships)

    def to_sql(
        self,
        dialect: str,
        table: str,
        tables: Mapping[str, str] | None = None,
        *,
        key: str | None = None,
        schema: Schema | None = None,
    ) -> str:
        """One SELECT that labels a database's table as `predict` does. Its result is confidential.

        Parameters
        ----------
        dialect : str
            "postgresql", "sqlite" or "duckdb".
        table : str
            The main table or view, as `customers` or `sales.customers`.
        tables : dict or None, default=None
            The database's name for each further table, if not the schema's.
        key : str or None, default=None
            The column to put beside the labels. By default it is the person column.
        schema : Schema or None, default=None
            That of a later table, for its `as_of`, windows of dates and missing markers.

        Returns
        -------
        str
            It gives the person or key, `cluster` and `name`.
        """
        from privclust.sql.scoring import scoring_query

        _check_schema(schema)
        return scoring_query(self, dialect, table, tables or {}, key, schema or Schema())

    def rename(self, names: Given) -> Self:
        """Give segments other names, at no cost. The names are published as given.

        Parameters
        ----------
        names : dict or list of str
            New names by the segments' numbers or present names; or one for each segment.

        Returns
        -------
        Release
            A new release, which differs in nothing else.
        """
        guarantee = treating_as_public(self.guarantee, _NAMED)
        return self.model_copy(update={"names_": renamed(self, names), "guarantee": guarantee})

    def follow(self, earlier: "Release | str | PathLike[str]") -> "Release":
        """Number and name the segments after an earlier release's, at no cost.

        Parameters
        ----------
        earlier : Release or path
            A release that was clustered on the same columns.

        Returns
        -------
        Release
            A new release, with the same units in each segment. Label the rows again with it.
        """
        record = following.to_follow(earlier, self.guarantee.shareable)
        return as_release(following.followed(self, record))

    def describe(
        self,
        X: Any,
        *,
        epsilon: float,
        schema: Schema | None = None,
        tables: Mapping[str, Any] | None = None,
        delta: float | None = None,
        ledger: Ledger | str | PathLike[str] | None = None,
        random_state: Any = None,
        follow: "Release | str | PathLike[str] | None" = None,
    ) -> "Release":
        """Describe the same segments on new columns or a new table. This spends more privacy.

        Parameters
        ----------
        X : array, frame or path
            Rows with the columns that were clustered on, and any outcomes.
        epsilon : float
            The budget of this description.
        schema : Schema or None, default=None
            Its other columns are outcomes. With none, they are this release's that `X` has. Its
            `as_of` and windows of dates replace the release's.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.
        delta : float or None, default=None
            None means 1e-6, or the ledger's share.
        ledger : Ledger, path or None, default=None
            The data set's total budget, which is charged this description's part.
        random_state : int or None, default=None
            For tests only: a seeded description is not private.
        follow : Release, path or None, default=None
            An earlier release, which may be this one, to set the new figures beside.

        Returns
        -------
        Release
            A new release, whose guarantee is the total of both runs.
        """
        terms = Terms.checked(epsilon, delta, "describe", ledger, random_state)
        later.check_describable(self, terms)
        earlier = later.also_follow(self, follow)
        _check_schema(schema)
        names, width = header_of(X := collected(X), schema)
        own = list(self.schema_.columns)
        declared = later.schema_for(
            self, schema, names or (own if width == len(own) else ()), tables or ()
        )
        order = list(declared.columns)
        given = [find(name, order) for name in (schema.columns if schema else ())]
        if names is None and len(given) == len(order) and given != order:
            raise TableError(f"Put the array's and the schema's columns as {listed(order)}.")
        with shown_progress():
            curator = TableCurator(as_table(X, declared, tables=tables), declared, terms)
            for notice in (*later.overruled(self, schema), *curator.confidential_notices()):
                warnings.warn(notice, PrivclustWarning, stacklevel=2)
            return as_release(later.describe_later(self, curator, earlier))

    def _table(self, X: Any, tables: Mapping[str, Any] | None, schema: Schema | None) -> Table:
        _check_schema(schema)
        X, columns = (
            by_position_if_unnamed(collected(X), self.schema_.columns),
            self.schema_.columns,
        )
        if header_of(X, schema) != (None, len(columns)):
            columns = without_outcomes(columns)
        own = redeclared(self.schema_, columns, schema or Schema())
        return as_table(X, own.for_labelling(own.columns), tables=tables)

    def _file(self, path: str | PathLike[str]) -> AbstractContextManager[BinaryIO]:
        return write_file(path, private=not self.guarantee.shareable)

    def _repr_html_(self) -> str:
        from privclust.report import notebook

        return notebook.release_view(self)

    def __repr__(self) -> str:
        return f"<Release: {self.method}, {len(self.sizes)} clusters. {self.guarantee.headline}>"


def _check_schema(schema: object) -> None:
    if not isinstance(schema, Schema | None):
        raise ParameterError("schema must be a Schema. Read a file with `Schema.load(path)`.")


def as_release(record: Record) -> Release:
    return Release.model_construct(record.model_fields_set, **dict(record))


def _vectors(table: Table, measure: Any) -> Floats:
    """`measure` gives each unit a vector, in the place of a label."""
    return np.concatenate(list(table.row_labels(measure).run(np.asarray, "Measuring")))
