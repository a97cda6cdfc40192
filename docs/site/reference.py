"""A Griffe extension that makes the reference show each public name as `help()` does.

Griffe reads the source, and so misses the entries that `sharing` adds to a docstring, the values
of defaults, the signatures that Pydantic makes, and the methods that come from scikit-learn.
"""

import inspect
import re
from importlib import import_module

import griffe

MODULES = [f"privclust{part}" for part in ("", ".perturb", ".protect", ".cloud", ".sites")]
FROM_SCIKIT_LEARN = ("fit_predict", "fit_transform", "get_params", "set_params")


class AsImported(griffe.Extension):
    def on_package(self, *, loader, **_):
        for module in map(import_module, MODULES):
            for thing in (getattr(module, name) for name in module.__all__):
                if callable(thing):
                    read = loader.modules_collection[f"{thing.__module__}.{thing.__name__}"]
                    if inspect.isclass(thing):
                        complete(read, thing)
                    else:
                        read.parameters = parameters_of(thing)


def complete(read, kind):
    read.labels.discard("dataclass")
    text = inspect.cleandoc(kind.__doc__ or "")
    read.docstring = griffe.Docstring(text, parent=read, parser="numpy")
    # A class that lists no parameters is a result, which users do not construct.
    taken = parameters_of(kind) if "\nParameters\n" in text else None
    read.set_member("__init__", griffe.Function("__init__", parameters=taken))
    for name in FROM_SCIKIT_LEARN:
        if hasattr(kind, name) and name not in read.all_members:
            read.set_member(name, borrowed(name, getattr(kind, name)))


def borrowed(name, method):
    # Sphinx's roles and directives mean nothing in Markdown.
    text = re.sub(r":\w+:`~?", "`", inspect.getdoc(method))
    text = re.sub(r"^ *\.\. version.*\n", "", text, flags=re.M)
    docstring = griffe.Docstring(text, parser="numpy")
    last = 10**6
    return griffe.Function(name, parameters=parameters_of(method), docstring=docstring, lineno=last)


def parameters_of(function):
    return griffe.Parameters(
        *(
            griffe.Parameter(
                each.name,
                kind=griffe.ParameterKind(each.kind.description),
                default=None if each.default is each.empty else written(each.default),
            )
            for each in inspect.signature(function).parameters.values()
        )
    )


def written(default):
    return "..." if repr(default).startswith("<") else repr(default)
