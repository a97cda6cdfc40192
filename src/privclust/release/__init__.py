"""The Release value and its file format."""

from privclust.release.parts import Bounds, Profile, Summary
from privclust.release.release import Release

__all__ = ["Bounds", "Profile", "Release", "Summary"]
