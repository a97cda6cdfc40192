"""A method of the registry, with the parameters that the command line gives it."""

from collections import ChainMap
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from os.path import realpath
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

from privclust.curator.curator import Terms
from privclust.curator.table import TableCurator
from privclust.engines import Blocks
from privclust.errors import BudgetError, ParameterError
from privclust.publish.pipeline import Publisher
from privclust.release import Release, as_release
from privclust.runs.parameters import gather, parameters_of, suggestion
from privclust.runs.registry import (
    AUTOMATIC,
    GROUPING,
    OBFUSCATING,
    PERTURBING,
    PRIVATE,
    PROTECTING,
    SYNTHETIC,
)
from privclust.support.arrays import Ints
from privclust.tables.table import Table

_PRIVATE = ChainMap({AUTOMATIC: "privclust.publish.methods.automatic:Automatic"}, PRIVATE)
_SHARED = ("describe_share", "follow", "rules")
_TERMS = ("epsilon", "delta", "ledger", "random_state")
_DECLARATIONS = ("bounds", "schema", "person")
_SPENDING = ("epsilon", "delta", "ledger", "describe_share", *_DECLARATIONS)


class Convergence(NamedTuple):
    iterations: int
    converged: bool


class Fit(NamedTuple):
    release: Release
    labels: Blocks[Ints]
    """In the input's blocks."""
    convergence: Convergence | None = None


class Fitter(Protocol):
    """Whatever makes a release of a table, with its parameters checked."""

    @property
    def settings(self) -> Mapping[str, str] | None:
        """What tells its run from another on the same table. None if it spends no privacy."""

    def check_funds(self) -> None:
        """Refuse a run that its ledger cannot pay for."""

    def fit(self, table: Table) -> Fit: ...


@dataclass(frozen=True)
class _Private:
    publisher: Publisher
    terms: Terms
    settings: Mapping[str, str]

    def check_funds(self) -> None:
        self.terms.check_funds()

    def fit(self, table: Table) -> Fit:
        curator = TableCurator(table, None, self.terms)
        release = as_release(self.publisher.publish(curator))
        return Fit(release, curator.confidential_labels(release.labeller()))


@dataclass(frozen=True)
class _Perturbing:
    estimator: Any
    settings: None = None

    def check_funds(self) -> None:
        """It has no ledger."""

    def fit(self, table: Table) -> Fit:
        release, labels = self.estimator.fit_table(table)
        return Fit(release, labels, Convergence(self.estimator.n_iter_, self.estimator.converged_))


def settings_of(method: str, **parameters: Any) -> dict[str, str]:
    """As text, with a ledger by its file and a release by its digest."""
    if ledger := parameters.get("ledger"):
        parameters["ledger"] = realpath(getattr(ledger, "path", ledger))
    texts = {name: ascii(getattr(value, "digest", value)) for name, value in parameters.items()}
    return {"method": method, **texts}


def private_parameters(name: str) -> list[str]:
    """The method's own, and those that all private methods have. The budget is not among them."""
    return [*parameters_of(_load(name, _PRIVATE)), *_SHARED]


def make_publisher(name: str, given: Mapping[str, Any]) -> Publisher:
    """Of what is `given`, it takes the `private_parameters`."""
    kind = _load(name, _PRIVATE)
    method = kind(**{key: given[key] for key in parameters_of(kind) if key in given})
    publisher = Publisher(method, **{key: given[key] for key in _SHARED if key in given})
    publisher.check()
    return publisher


def make_fitter(name: str, settings: Mapping[str, Any], **flags: Any) -> Fitter:
    _check_no_declarations(settings)
    if name in PERTURBING:
        if flags.get("ledger") or "ledger" in settings:
            raise ParameterError(
                f"{name} gives no guarantee for each person, so no ledger can account for it. "
                f"Drop the ledger, or choose a private method: {', '.join(PRIVATE)}."
            )
        return _Perturbing(_estimator(name, settings, flags, PERTURBING))
    _check_known(name, [*_PRIVATE, *PERTURBING])
    given = gather(name, [*private_parameters(name), *_TERMS], flags, settings)
    publisher = make_publisher(name, given)
    epsilon, delta, ledger, seed = map(given.get, _TERMS)
    purpose = "cluster" if name == AUTOMATIC else name
    terms = Terms.of(1.0 if epsilon is None else epsilon, delta, purpose, ledger, seed)
    return _Private(publisher, terms, settings_of(name, **given))


def make_reclusterer(name: str, settings: Mapping[str, Any], **flags: Any) -> Publisher:
    if name in PERTURBING:
        raise ParameterError(
            f"{name} needs the table's rows, which a release does not hold. Run `privclust "
            f"cluster` on the table, or choose from: {', '.join(PRIVATE)}."
        )
    for setting in settings:
        if setting in _SPENDING:
            raise ParameterError(
                f"Reclustering keeps the release's bounds and spends nothing. Drop --set {setting}."
            )
    accepted = [each for each in private_parameters(name) if each not in _SPENDING]
    return make_publisher(name, gather(name, accepted, flags, settings))


def make_protector(name: str, settings: Mapping[str, Any], **flags: Any) -> Any:
    _check_no_declarations(settings)
    given = {*settings, *(flag for flag, value in flags.items() if value is not None)}
    if name == SYNTHETIC and "epsilon" not in given:
        raise ParameterError(
            "A synthetic copy needs its privacy budget. Add --epsilon; 1 is usual."
        )
    if name in OBFUSCATING | GROUPING and (spending := given & {"epsilon", "delta", "ledger"}):
        raise ParameterError(
            f"{name} is not differentially private, so it takes no --{max(spending)}. Drop that, "
            f"or choose --method {SYNTHETIC}."
        )
    return _estimator(name, settings, flags, PROTECTING)


def make_analyzer(settings: Mapping[str, Any], **flags: Any) -> Any:
    name = "density-seeded k-means"
    return _estimator(name, settings, flags, {name: "privclust.protect:DensityKMeans"})


def _check_no_declarations(settings: Mapping[str, Any]) -> None:
    if "bounds" in settings:
        raise ParameterError("Give bounds with --bounds or a schema, and not with --set.")
    if given := {"schema", "person"} & set(settings):
        raise ParameterError(f"Give the {min(given)} with --{min(given)}, and not with --set.")


def _check_known(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise ParameterError(
            f"There is no method {name!r}.{suggestion(name, names)} "
            f"Choose from: {', '.join(names)}."
        )


def _load(name: str, methods: Mapping[str, str]) -> Any:
    _check_known(name, methods)
    return resolve_name(methods[name])


def _estimator(
    name: str, settings: Mapping[str, Any], flags: Mapping[str, Any], methods: Mapping[str, str]
) -> Any:
    kind = _load(name, methods)
    accepted = [parameter for parameter in parameters_of(kind) if parameter not in _DECLARATIONS]
    estimator = kind(**gather(name, accepted, flags, settings))
    with suppress(BudgetError):  # its job asks again, unless an earlier run has paid already
        estimator.check()
    return estimator
