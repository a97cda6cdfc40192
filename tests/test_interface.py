"""The public interface, found by reflection, against its docstrings and the manual."""

import ast
import inspect
import re
import textwrap
import warnings
from dataclasses import is_dataclass
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from pydantic import BaseModel

from privclust import PrivclustWarning, errors
from privclust.support.checks import sharing

DOCS = Path(__file__).parent.parent / "docs" / "reference"
MODULES = [f"privclust{part}" for part in ("", ".perturb", ".protect", ".cloud", ".sites")]
NAMES = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(import_module, MODULES)
    for name in module.__all__
    if not name.startswith("_")
}
ERRORS = {
    f"privclust.errors.{name}": kind
    for name, kind in vars(errors).items()
    if inspect.isclass(kind) and issubclass(kind, Exception)
}
CLASSES = {name: kind for name, kind in (NAMES | ERRORS).items() if inspect.isclass(kind)}
ESTIMATORS = {name: kind for name, kind in CLASSES.items() if hasattr(kind, "fit")}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("privclust")


def members(kind):
    """Its methods and properties, inherited ones too, but not those of other libraries."""
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        if isinstance(member, property | cached_property):
            function = member.fget if isinstance(member, property) else member.func
        else:
            function = getattr(member, "__func__", member)
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function):
            yield name, function, isinstance(member, property | cached_property)


MEMBERS = [(path, *member) for path, kind in CLASSES.items() for member in members(kind)]
# A method that several classes inherit is checked once.
FUNCTIONS = {name: each for name, each in NAMES.items() if inspect.isfunction(each)} | {
    function.__qualname__: function for _, _, function, is_property in MEMBERS if not is_property
}


def section(thing, title):
    """Each entry of a NumPy section: its name, its type and its description."""
    text = inspect.getdoc(thing) or ""
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", text, re.M | re.S)
    entries = {}
    for entry in re.split(r"\n(?=\S)", found[1].strip()) if found else ():
        head, _, description = entry.partition("\n")
        names, _, kind = head.partition(" : ")
        entries |= dict.fromkeys(names.lstrip("*").split(", "), (kind, description.strip()))
    return entries


def faults(thing, parameters):
    entries = section(thing, "Parameters")
    yield from (f"{name} is no parameter" for name in entries if name not in parameters)
    for name, parameter in parameters.items():
        kind, description = entries.get(name, ("", ""))
        if not description or not (kind or parameter.kind is parameter.VAR_KEYWORD):
            yield f"{name} needs a type and a description"
        elif not states(kind, parameter.default):
            yield f"{name} is `{kind}`, and its default is {parameter.default!r}"


def states(kind, default):
    _, stated, value = kind.partition(", default=")
    if default is inspect.Parameter.empty:
        return not stated and not kind.endswith("optional")
    try:
        ast.literal_eval(repr(default))
    except (SyntaxError, ValueError):  # a function or a factory, which has no value to write
        return bool(stated) or kind.endswith(", optional")
    return bool(stated) and repr(ast.literal_eval(value)) == repr(default)


def described_fields(kind):
    """Those under Attributes, and those with a string below their declaration."""
    names = set(section(kind, "Attributes"))
    for base in filter(is_ours, kind.__mro__):
        (source,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
        for field, below in pairwise(source.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                names.add(field.target.id)
    return names


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_defaults_and_return(name):
    function = FUNCTIONS[name]
    signature = inspect.signature(function)
    parameters = {n: p for n, p in signature.parameters.items() if n not in ("self", "cls")}
    assert function.__doc__
    assert not list(faults(function, parameters))
    returns = section(function, "Returns") | section(function, "Yields")
    assert bool(returns) == (signature.return_annotation not in (None, "None"))


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_documents_its_parameters_or_its_fields(name):
    kind = CLASSES[name]
    assert kind.__doc__
    assert not kind.__doc__.startswith(f"{kind.__name__}("), "Python made this docstring up"
    if issubclass(kind, Exception) and not is_ours(kind.__init__):
        return
    parameters = inspect.signature(kind).parameters
    is_record = is_dataclass(kind) or issubclass(kind, BaseModel | tuple)
    if is_record and name not in ESTIMATORS and not section(kind, "Parameters"):
        fields = kind.model_fields if issubclass(kind, BaseModel) else parameters
        assert not {field for field in fields if field[0] != "_"} - described_fields(kind)
    else:
        assert not list(faults(kind, parameters))


def test_every_property_is_documented():
    assert not [
        f"{path}.{name}"
        for path, name, function, is_property in MEMBERS
        if is_property and not function.__doc__ and name not in section(CLASSES[path], "Attributes")
    ]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_documents_what_a_fit_sets(name):
    model = ESTIMATORS[name]()
    settings = {"bounds": (0, 1), "random_state": 0, "epsilon": 10.0}
    model.set_params(**{key: settings[key] for key in settings if key in model.get_params()})
    with warnings.catch_warnings(action="ignore", category=PrivclustWarning):
        model.fit(np.random.default_rng(0).uniform(size=(300, 4)))
    fitted = {each for each in dir(model) if re.fullmatch(r"[a-z]\w*_", each)}
    assert fitted == set(section(type(model), "Attributes")) - {"feature_names_in_"}


@pytest.mark.parametrize("module", MODULES)
def test_the_page_on_formats_lists_the_public_names(module):
    text = (DOCS / "formats.md").read_text(encoding="utf-8")
    (row,) = re.findall(rf"^\| `{re.escape(module)}` \|(.*)", text, re.M)
    listed = {f"{module}.{name}" for name in re.findall(r"`([A-Za-z]\w*)`", row)}
    assert listed == {name for name in NAMES if name.rpartition(".")[0] == module}


def test_the_reference_has_every_public_name_and_no_other():
    pages = "".join(page.read_text(encoding="utf-8") for page in (DOCS / "api").glob("*.md"))
    listed = set(re.findall(r"^::: (\S+)", pages, re.M))
    listed.remove("privclust.privacy.account.Account")  # which users get, and never import
    assert listed == {*ERRORS, *(name for name in NAMES if NAMES[name] not in ERRORS.values())}


def test_shared_entries_follow_the_signature_and_yield_to_a_class_s_own():
    shared = "Parameters\n----------\na : int\n    Shared.\nb : int\n    Shared.\nc : int\n    No."

    @sharing(shared)
    class Example:
        """An example.

        Parameters
        ----------
        a : int
            Its own.
        """

        def __init__(self, b, a): ...

    entries = section(Example, "Parameters")
    assert list(entries.items()) == [("b", ("int", "Shared.")), ("a", ("int", "Its own."))]


@pytest.mark.parametrize("entry", ["", "a : int", "a : int, default=2", "b : int, default=1"])
def test_a_missing_or_wrong_entry_is_found(entry):
    def example(a=1): ...

    example.__doc__ = f"An example.\n\nParameters\n----------\n{entry}\n    Text."
    assert list(faults(example, inspect.signature(example).parameters))
