"""The Release value and its file format."""

from privclust.clustering.space import Bounds
from privclust.release.parts import Decrypted, Profile, Summary
from privclust.release.release import Release

__all__ = ["Bounds", "Decrypted", "Profile", "Release", "Summary"]
