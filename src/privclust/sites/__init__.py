"""Several sites publish one set of segments, and nobody sees another's rows."""

from privclust.errors import needs_extra

with needs_extra("cloud", "A study"):
    from privclust.sites.coordinator import coordinate
    from privclust.sites.joining import Joined, join
    from privclust.sites.keys import SiteKey
    from privclust.sites.study import Study

__all__ = ["Joined", "SiteKey", "Study", "coordinate", "join"]
