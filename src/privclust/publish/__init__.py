"""The route to publishing: differentially private clustering on one private summary."""

PRIVATE = {
    "kmeans": "privclust.publish.methods.kmeans:PrivateKMeans",
    "spectral": "privclust.publish.methods.spectral:PrivateSpectralClustering",
    "affinity": "privclust.publish.methods.affinity:PrivateAffinityPropagation",
    "dbscan": "privclust.publish.methods.dbscan:PrivateDBSCAN",
    "hierarchical": "privclust.publish.methods.hierarchical:PrivateAgglomerativeClustering",
}
"""The estimators by name, to be imported on use."""
