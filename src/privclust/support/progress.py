"""Progress for Python's users: a bar on a terminal or in a notebook, once the work proves long."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Told the activity, the blocks done, and the blocks in all where that is known."""
Notify: TypeAlias = Callable[[Sequence[str]], None]
"""Told the notices for the holder as soon as they are known, as they may explain a later error."""

current_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
"""What an engine reports to, unless it is told otherwise."""
_DELAY = 2  # seconds


@contextmanager
def shown_progress() -> Iterator[None]:
    """The bar shows no count, which would tell the table's size."""
    watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    if current_progress.get() or not watched:
        yield
        return
    from tqdm import tqdm

    form = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed}"
    with tqdm(total=1, delay=_DELAY, leave=False, miniters=0, bar_format=form) as bar:

        def advance(activity: str, done: int, total: int | None) -> None:
            bar.set_description_str(activity, refresh=False)
            bar.update((round(done / total, 1) if total else 0) - bar.n)

        token = current_progress.set(advance)
        try:
            yield
        finally:
            current_progress.reset(token)
