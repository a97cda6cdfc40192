"""Where no unit is stated: whether a person seems to have several rows. For the holder alone."""
