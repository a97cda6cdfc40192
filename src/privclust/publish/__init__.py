"""The route to publishing: differentially private clustering on one private summary."""
