"""The table of clustering methods. Each is imported on use, so that `--help` can list them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from privclust.errors import ParameterError

if TYPE_CHECKING:
    from privclust.release import Release
    from privclust.tables.table import Table

METHODS = {
    "kmeans": "privclust.publish.kmeans:PrivateKMeans",
}
DEFAULT_METHOD = "kmeans"


class Estimator(Protocol):
    def check(self) -> object:
        """Raise `ParameterError` for a bad parameter, without any data."""

    def publish(self, table: "Table") -> "Release":
        """Spend the budget on the table."""


def make_estimator(method: str, **parameters: Any) -> Estimator:
    """A method's estimator, checked. A parameter given as None keeps its default."""
    if method not in METHODS:
        raise ParameterError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    given = {name: value for name, value in parameters.items() if value is not None}
    estimator: Estimator = resolve_name(METHODS[method])(**given)
    estimator.check()
    return estimator
