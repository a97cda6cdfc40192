"""The tables of methods. Each is imported on use, so that `--help` can list them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from os.path import realpath
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from privclust.errors import BudgetError, ParameterError
from privclust.publish import PRIVATE as PRIVATE
from privclust.runs.parameters import gather, parameters_of, suggestion

if TYPE_CHECKING:
    from privclust.engines import Blocks
    from privclust.estimators.clusterer import PrivateClusterer
    from privclust.release import Release
    from privclust.support.arrays import Ints
    from privclust.tables.table import Table

PERTURBING = {
    "dp-sc": "privclust.perturb:DPSC",
    "idp-sc": "privclust.perturb:IDPSC",
    "dp-ap": "privclust.perturb:DPAP",
    "dp-disap": "privclust.perturb:DPDisAP",
}
METHODS = PRIVATE | PERTURBING
OBFUSCATING = {"rppp": "privclust.protect:RPPP", "rbt": "privclust.protect:RBT"}
GROUPING = {
    "mdav": "privclust.protect:MDAV",
    "gccg": "privclust.protect:GCCG",
    "aka": "privclust.protect:AKA",
    "upa": "privclust.protect:UPA",
}
SYNTHETIC = "synthetic"
PROTECTING = {SYNTHETIC: "privclust:PrivateSynthesizer"} | OBFUSCATING | GROUPING
DEFAULT_METHOD = "kmeans"
_SPENDING = ("epsilon", "delta", "bounds", "schema", "person", "ledger", "describe_share")


class Convergence(NamedTuple):
    iterations: int
    converged: bool


class Fit(NamedTuple):
    release: "Release"
    labels: "Blocks[Ints]"
    """In the input's blocks."""
    convergence: Convergence | None = None


class Method(Protocol):
    """An estimator of either family, with its parameters checked."""

    @property
    def settings(self) -> Mapping[str, str] | None:
        """What tells its run from another on the same table. None if it spends no privacy."""

    def check_funds(self) -> None:
        """Refuse a run that its ledger cannot pay for."""

    def fit(self, table: "Table") -> Fit: ...


@dataclass(frozen=True)
class _Private:
    estimator: "PrivateClusterer"

    @property
    def settings(self) -> dict[str, str]:
        return settings_of(self.estimator.method, **vars(self.estimator))

    def check_funds(self) -> None:
        self.estimator.check()

    def fit(self, table: "Table") -> Fit:
        return Fit(*self.estimator.publish_with_labels(table))


@dataclass(frozen=True)
class _Perturbing:
    estimator: Any
    settings: None = None

    def check_funds(self) -> None:
        """It has no ledger."""

    def fit(self, table: "Table") -> Fit:
        release, labels = self.estimator.fit_table(table)
        return Fit(release, labels, Convergence(self.estimator.n_iter_, self.estimator.converged_))


def settings_of(method: str, **parameters: Any) -> dict[str, str]:
    """As text, with a ledger by its file and a release by its digest."""
    if ledger := parameters.get("ledger"):
        parameters["ledger"] = realpath(getattr(ledger, "path", ledger))
    texts = {name: ascii(getattr(value, "digest", value)) for name, value in parameters.items()}
    return {"method": method, **texts}


def make_method(name: str, settings: Mapping[str, Any], **flags: Any) -> Method:
    _check_no_declarations(settings)
    if name in PERTURBING and (flags.get("ledger") or "ledger" in settings):
        raise ParameterError(
            f"{name} gives no guarantee for each person, so no ledger can account for it. "
            f"Drop the ledger, or choose a private method: {', '.join(PRIVATE)}."
        )
    estimator = _estimator(name, settings, flags)
    return _Private(estimator) if name in PRIVATE else _Perturbing(estimator)


def make_reclusterer(name: str, settings: Mapping[str, Any], **flags: Any) -> "PrivateClusterer":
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
    estimator: PrivateClusterer = _estimator(name, settings, flags, without=_SPENDING)
    return estimator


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
    return _estimator(name, settings, flags, methods=PROTECTING)


def make_analyzer(settings: Mapping[str, Any], **flags: Any) -> Any:
    name = "density-seeded k-means"
    return _estimator(name, settings, flags, methods={name: "privclust.protect:DensityKMeans"})


def _check_no_declarations(settings: Mapping[str, Any]) -> None:
    if "bounds" in settings:
        raise ParameterError("Give bounds with --bounds or a schema, and not with --set.")
    if given := {"schema", "person"} & set(settings):
        raise ParameterError(f"Give the {min(given)} with --{min(given)}, and not with --set.")


def _estimator(
    name: str,
    settings: Mapping[str, Any],
    flags: Mapping[str, Any],
    without: tuple[str, ...] = ("bounds", "schema", "person"),
    methods: Mapping[str, str] = METHODS,
) -> Any:
    if name not in methods:
        raise ParameterError(
            f"There is no method {name!r}.{suggestion(name, methods)} "
            f"Choose from: {', '.join(methods)}."
        )
    kind = resolve_name(methods[name])
    accepted = [parameter for parameter in parameters_of(kind) if parameter not in without]
    estimator = kind(**gather(name, accepted, flags, settings))
    with suppress(BudgetError):  # its job asks again, unless an earlier run has paid already
        estimator.check()
    return estimator
