"""Printing. Names, paths and messages may hold users' text, so all of it goes through `plain`."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from privclust.support.progress import Progress

stdout = Console()
stderr = Console(stderr=True)
"""For the holder of the data alone: errors, progress and notices, which may hold exact facts."""

_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def plain(text: str, style: str = "") -> Text:
    """One line of text, with no markup read and with control characters spelled out."""
    shown = (ascii(c)[1:-1] if unicodedata.category(c) in _UNPRINTABLE else c for c in text)
    return Text("".join(shown), style=style)


def say(text: str = "", style: str = "", *, console: Console = stdout) -> None:
    for line in text.split("\n"):
        # Only a terminal gets wrapped lines: in a log, a sentence should stay searchable.
        console.print(plain(line, style), soft_wrap=not console.is_terminal)


def show_bullet(sentence: str) -> None:
    lines = textwrap.wrap(sentence, stdout.width - 2) if stdout.is_terminal else [sentence]
    say("- " + "\n  ".join(lines))


def show_error(message: str) -> None:
    say(f"Error: {message}", "red", console=stderr)


def show_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        say(f"Notice: {notice}", "yellow", console=stderr)


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """One bar that follows the current pass over the rows, if a terminal is there to show it."""
    if not stderr.is_interactive:
        yield None
        return
    from rich import progress

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        console=stderr,
        transient=True,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def advance(activity: str, done: int, total: int | None) -> None:
            nonlocal task
            if done == 1:  # a new pass needs a new task, as Rich cannot make a total unknown again
                bar.remove_task(task)
                task = bar.add_task(activity, total=total)
            bar.update(task, completed=done)

        yield advance
