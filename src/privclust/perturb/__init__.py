"""The papers' noisy clustering methods. None gives a per-person guarantee: publish no result."""

from privclust.perturb.affinity import DPAP, DPDisAP
from privclust.perturb.spectral import DPSC, IDPSC

__all__ = ["DPAP", "DPSC", "IDPSC", "DPDisAP"]
