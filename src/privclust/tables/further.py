"""What files and frames share in reading a schema's further tables."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from privclust.errors import ParameterError, TableError
from privclust.support.names import suggestion


def check_declared(given: Iterable[str], declared: Collection[str]) -> None:
    for name in given:
        if name not in declared:
            remedy = suggestion(name, list(declared)) if declared else "Declare it, or drop it."
            raise ParameterError(f"The schema has no further table {name!r}. {remedy}")


def in_table(name: str, sentence: str) -> str:
    return f"In the table {name!r}: {sentence}"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which table an error is about."""
    try:
        yield
    except TableError as error:
        raise TableError(in_table(name, str(error))) from None
