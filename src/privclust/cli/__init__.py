"""The command line: arguments and printing, one module for each command.

A command imports its job only when it runs, so that `--help` does not load the numerical stack.
"""

import gc
import sys
from collections.abc import Sequence

from privclust.cli import terminal
from privclust.cli.app import app
from privclust.cli.signals import stopping_tidily
from privclust.errors import PrivclustError
from privclust.publish.bases import do_without_scikit_learn


def run(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    try:
        app(arguments, prog_name="privclust")
    except PrivclustError as error:
        terminal.show_error(str(error))
        sys.exit(1)


def main() -> None:
    terminal.tolerate_any_encoding()
    # Most of a short run is imports, whose objects the collector would scan again and again.
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["cluster"]:
        do_without_scikit_learn()
    try:
        with stopping_tidily():
            run()
    finally:
        gc.freeze()
