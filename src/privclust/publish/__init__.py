"""The route to publishing: differentially private clustering on one private summary."""

PRIVATE = {
    "kmeans": "privclust.publish.kmeans:PrivateKMeans",
    "spectral": "privclust.publish.spectral:PrivateSpectralClustering",
    "affinity": "privclust.publish.affinity:PrivateAffinityPropagation",
    "dbscan": "privclust.publish.dbscan:PrivateDBSCAN",
    "hierarchical": "privclust.publish.hierarchical:PrivateAgglomerativeClustering",
}
"""The estimators by name, to be imported on use."""
