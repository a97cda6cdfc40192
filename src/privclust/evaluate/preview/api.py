"""What a budget would buy, before any is spent: from a schema, or from a public table."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from privclust.errors import ParameterError, PrivclustWarning
from privclust.evaluate.preview.plan import PreviewPlan
from privclust.evaluate.preview.result import Preview
from privclust.evaluate.preview.rows import like_data, made_up
from privclust.support.progress import current_progress, shown_progress
from privclust.tables.declared import as_schema
from privclust.tables.options import ReadOptions


def preview(
    schema: Any = None,
    people: int | None = None,
    *,
    n_clusters: int | None = None,
    like: Any = None,
    tables: Mapping[str, Any] | None = None,
    method: str = "auto",
    delta: float | None = None,
    epsilons: Iterable[float] | None = None,
    runs: int = 20,
    random_state: int = 0,
    **settings: Any,
) -> Preview:
    """Show what each of some budgets would buy. It reads no private table, and spends nothing.

    Parameters
    ----------
    schema : Schema, path, dict or None, default=None
        That of the real run. Without `like`, each number needs its bounds.
    people : int or None, default=None
        About how many the real table has. None takes as many as `like` has.
    n_clusters : int or None, default=None
        The number of segments. None has each run choose.
    like : array, frame, path or None, default=None
        A PUBLIC OR SYNTHETIC table to draw rows from: the result comes from it with no protection.
        None makes rows up.
    tables : dict or None, default=None
        The further tables of `like` by name, which must be public or synthetic too. The files that
        the schema names are never read.
    method : str, default="auto"
        "kmeans", "mixture", "spectral", "hierarchical", "dbscan" or "affinity". "auto" is a mixture
        for categories and flags, and otherwise k-means.
    delta : float or None, default=None
        None means 1e-6, and 0 means pure ε.
    epsilons : list of float or None, default=None
        The budgets to try. None takes 0.1 to 10, or 0.001 to 1 for over 200,000 people.
    runs : int, default=20
        At each ε, for the intervals; and as many again for the smallest segment. At least 10.
    random_state : int, default=0
        The seed of the rows and the noise.
    **settings
        Other parameters of the method, such as `describe_share`.

    Returns
    -------
    Preview
        The widths of the intervals, and the smallest segment that is found.

    Examples
    --------
    >>> schema = {"columns": {"age": {"bounds": (18, 100)}, "bmi": {"bounds": (15, 50)}}}
    >>> found = preview(schema, 5000, n_clusters=3, epsilons=[0.1, 1], runs=10)
    >>> found.recommend(2, "age")
    1.0
    """
    plan = PreviewPlan.checked(method, settings, n_clusters, delta, epsilons, runs, random_state)
    schema = as_schema(schema)
    if like is not None:
        stand_in = like_data(like, tables, schema, people, n_clusters, _warn)
    elif tables:
        raise ParameterError("tables go with the table in `like`. Pass it, or drop them.")
    else:
        stand_in = made_up(ReadOptions(schema), {}, people, n_clusters)
    with shown_progress():
        return plan.run(stand_in, current_progress.get())


def _warn(notices: Iterable[str]) -> None:
    for notice in notices:
        warnings.warn(notice, PrivclustWarning, stacklevel=2)
