"""The Release value and its file format."""

from privclust.clustering.space import Bounds
from privclust.release.description import Description, Profile
from privclust.release.parts import Decrypted, Summary
from privclust.release.release import Release

__all__ = ["Bounds", "Decrypted", "Description", "Profile", "Release", "Summary"]
