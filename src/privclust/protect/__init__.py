"""The route to handing over a copy: RPPP, RBT and k-anonymity."""

from privclust.clustering.seeded import DensityKMeans
from privclust.protect.anonymity import AKA, GCCG, MDAV, UPA
from privclust.protect.rbt import RBT
from privclust.protect.rppp import RPPP

__all__ = ["AKA", "GCCG", "MDAV", "RBT", "RPPP", "UPA", "DensityKMeans"]
