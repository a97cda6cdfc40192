"""The command line: arguments and printing, one module for each command.

A command imports its job only when it runs, so that `--help` does not load the numerical stack.
This module imports the commands only when it runs, so that Ctrl-C is in hand by then.
"""

import gc
import sys
from collections.abc import Sequence

from privclust.cli.signals import CTRL_C, stopping_tidily
from privclust.cli.streams import guarded_streams
from privclust.errors import PrivclustError


def run(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    from typer.main import get_command

    from privclust.cli.app import app
    from privclust.cli.help import hide_types
    from privclust.cli.terminal import show_error

    program = get_command(app)
    hide_types(program)
    try:
        program(arguments, prog_name="privclust")
    except PrivclustError as error:
        show_error(str(error))
        sys.exit(1)


def main() -> None:
    try:
        with stopping_tidily(), guarded_streams():
            # Most of a short run is imports, whose objects the collector would scan over and over.
            gc.set_threshold(100_000)
            run()
    except (KeyboardInterrupt, SystemExit) as stop:
        status = stop.code if isinstance(stop, SystemExit) else CTRL_C
        if status == CTRL_C:
            print("Notice: Stopped by Ctrl-C.", file=sys.stderr)
        sys.exit(status)
    finally:
        gc.freeze()
