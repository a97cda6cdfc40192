"""The errors that a user can cause. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class PrivclustError(Exception):
    """The base of every error that a user can cause."""


class ParameterError(PrivclustError, ValueError):
    """An argument is out of range, or does not suit the others."""


class TableError(PrivclustError, ValueError):
    """A table cannot be read, or lacks what the job needs."""


class NoColumnError(TableError):
    """None of a table's columns can be used."""


class SchemaError(PrivclustError, ValueError):
    """A schema cannot be read, or contradicts itself."""


class FormatError(PrivclustError, ValueError):
    """A file that privclust wrote is damaged, or comes from a newer version."""


class OutputError(PrivclustError):
    """A result cannot be written where it was asked for."""


class BudgetError(PrivclustError):
    """A step would spend more privacy than is left."""


class TooFewRowsError(PrivclustError, ValueError):
    """Judged from noisy values, the table is too small to estimate bounds from."""


class ClusterError(PrivclustError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class ForkError(PrivclustError, RuntimeError):
    """The work cannot be done in a forked process."""


class ServerError(PrivclustError):
    """A privclust server cannot be reached, refuses a request, or gives a wrong answer."""


class StudyError(PrivclustError):
    """A study of several sites cannot go on as it is."""


class WrongKeyError(PrivclustError, ValueError):
    """A key does not belong to a ciphertext."""


class MissingExtraError(PrivclustError, ImportError):
    """A feature needs packages that are not installed."""


class PrivclustWarning(UserWarning):
    """Something that the holder of the data should know about a result."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the {extra!r} extra, and {error.name} is not installed. "
            f"In privclust's source folder, run: pip install '.[{extra}]'"
        ) from None
