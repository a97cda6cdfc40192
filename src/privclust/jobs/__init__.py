"""Whole jobs, from files to files: read, fit, write."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

Notify: TypeAlias = Callable[[Sequence[str]], None]
"""Told the notices for the holder as soon as they are known, as they may explain a later error."""
