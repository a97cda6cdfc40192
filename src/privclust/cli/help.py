"""Help without Python's names for types, which Typer shows as `<bool>`, `<str>` or `<path>`."""

from typing import Any

import typer


def hide_types(command: Any) -> None:
    """For the switches and arguments of a command and all below it. Options have a `metavar`."""
    for parameter in command.get_params(typer.Context(command)):
        if parameter.param_type_name == "argument" or parameter.is_flag:
            parameter.display_type = lambda ctx: ""
    for below in getattr(command, "commands", {}).values():
        hide_types(below)
