"""A Griffe extension that makes the reference show each public name as `help()` does.

Griffe reads the source, and so misses the entries that `sharing` adds to a docstring, the values
of defaults, the signatures that Pydantic makes, and the methods that come from scikit-learn.
Fields and properties become one list, so that a class's methods are not buried under them.
"""

import inspect
import re
from importlib import import_module

import griffe

MODULES = [f"privclust{part}" for part in ("", ".perturb", ".protect", ".cloud", ".sites")]
FROM_SCIKIT_LEARN = ("fit_predict", "fit_transform", "get_params", "set_params")


class AsImported(griffe.Extension):
    def on_package(self, *, loader, **_):
        classes = [loader.modules_collection["privclust.privacy.account.Account"]]
        for module in map(import_module, MODULES):
            for thing in (getattr(module, name) for name in module.__all__):
                if callable(thing):
                    read = loader.modules_collection[f"{thing.__module__}.{thing.__name__}"]
                    if inspect.isclass(thing):
                        complete(read, thing)
                        classes.append(read)
                    else:
                        read.parameters = parameters_of(thing)
        # Classes share members, so all are listed before any is hidden.
        for member in [member for read in classes for member in list_attributes(read)]:
            member.docstring = None


def complete(read, kind):
    read.labels.discard("dataclass")
    text = inspect.cleandoc(kind.__doc__ or "")
    read.docstring = griffe.Docstring(text, parent=read, parser="numpy")
    # A class that lists no parameters is a result, which users do not construct.
    if "\nParameters\n" in text:
        read.set_member("__init__", griffe.Function("__init__", parameters=parameters_of(kind)))
    else:
        read.members.pop("__init__", None)
    for name in FROM_SCIKIT_LEARN:
        if hasattr(kind, name) and name not in read.all_members:
            read.set_member(name, borrowed(name, getattr(kind, name)))


def list_attributes(read):
    """Add the fields and properties to the docstring's Attributes, and return them."""
    members = {n: m for n, m in read.all_members.items() if m.is_attribute and m.docstring}
    sections = read.docstring.parsed
    lists = [each.value for each in sections if each.kind.value == "attributes"]
    told = {name for entries in lists for entry in entries for name in entry.name.split(", ")}
    entries = [
        griffe.DocstringAttribute(
            name, description=each.docstring.value, annotation=each.annotation
        )
        for name, each in members.items()
        if name not in told and not name.startswith("_")
    ]
    if lists:
        lists[0].extend(entries)
    elif entries:
        sections.append(griffe.DocstringSectionAttributes(entries))
    return members.values()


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
