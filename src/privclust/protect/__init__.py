"""The route to handing over a copy: RPPP, RBT and k-anonymity."""
