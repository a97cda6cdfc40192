"""An estimator's parameters, as the command line gives them: by a flag, or by `--set`."""

import difflib
import inspect
import tomllib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from privclust.errors import ParameterError

FLAGS = {
    "n_clusters": "-k",
    "epsilon": "--epsilon",
    "delta": "--delta",
    "ledger": "--ledger",
    "random_state": "--seed",
    "group_size": "--group-size",
    "key": "--key",
    "follow": "--follow",
    "rules": "--rules",
}
_WORDS = {"none": None, "true": True, "false": False}


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """Values are TOML, but a word needs no quotes, and `none` is Python's None.

    >>> parse_settings(["max-iter=50", "damping=.7", "kind=ward", "pair=[1, 2]", "k=None"])
    {'max_iter': 50, 'damping': 0.7, 'kind': 'ward', 'pair': [1, 2], 'k': None}
    """
    settings = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        name = name.replace("-", "_")
        if not name or not value:
            raise ParameterError(
                f"Cannot read --set {text!r}. Write NAME=VALUE, and repeat --set for each."
            )
        if name in settings:
            raise ParameterError(f"--set gives {name!r} twice. Drop one.")
        settings[name] = _value(value)
    return settings


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        pass
    try:
        return float(text)  # TOML has no .5
    except ValueError:
        return _WORDS.get(text.lower(), text)


def parameters_of(estimator: type) -> list[str]:
    return list(inspect.signature(estimator).parameters)


def gather(
    method: str, accepted: Collection[str], flags: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments for a method's constructor. A flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    for name in given:
        if name not in accepted:
            reason = ", as it finds the number of clusters itself" if name == "n_clusters" else ""
            raise ParameterError(
                f"{method} takes no {FLAGS[name]}{reason}. Drop it, or choose another --method."
            )
        if name in settings:
            raise ParameterError(f"{FLAGS[name]} and --set {name} say the same thing. Drop one.")
    for name in settings:
        if name not in accepted:
            raise ParameterError(
                f"{method} has no parameter {name!r}.{suggestion(name, accepted)} "
                f"It takes: {', '.join(accepted)}."
            )
    return {**given, **settings}


def suggestion(name: str, names: Collection[str]) -> str:
    return "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(name, names, 1))
