"""The papers' noisy clustering methods. None gives a per-person guarantee: publish no result."""
