"""The Release value and its file format."""

from privclust.release.parts import Bounds, Decrypted, Profile, Summary
from privclust.release.release import Release

__all__ = ["Bounds", "Decrypted", "Profile", "Release", "Summary"]
