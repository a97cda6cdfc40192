"""The Release value and its file format."""

from privclust.release.parts import Bounds, Summary
from privclust.release.release import Release

__all__ = ["Bounds", "Release", "Summary"]
