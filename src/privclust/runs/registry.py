"""Every method by its name. Each is imported on use, so that `--help` can list them."""

PRIVATE = {
    "kmeans": "privclust.publish.methods.kmeans:KMeans",
    "spectral": "privclust.publish.methods.spectral:Spectral",
    "affinity": "privclust.publish.methods.affinity:Affinity",
    "dbscan": "privclust.publish.methods.dbscan:Dbscan",
    "hierarchical": "privclust.publish.methods.hierarchical:Hierarchical",
    "mixture": "privclust.publish.methods.mixture:LatentClasses",
}
"""Each is a `Method`. The other tables hold scikit-learn estimators."""
AUTOMATIC = "auto"
"""In place of a private method's name, to have the columns choose it."""
PERTURBING = {
    "dp-sc": "privclust.perturb:DPSC",
    "idp-sc": "privclust.perturb:IDPSC",
    "dp-ap": "privclust.perturb:DPAP",
    "dp-disap": "privclust.perturb:DPDisAP",
}
OBFUSCATING = {"rppp": "privclust.protect:RPPP", "rbt": "privclust.protect:RBT"}
GROUPING = {
    "mdav": "privclust.protect:MDAV",
    "gccg": "privclust.protect:GCCG",
    "aka": "privclust.protect:AKA",
    "upa": "privclust.protect:UPA",
}
SYNTHETIC = "synthetic"
PROTECTING = {SYNTHETIC: "privclust:PrivateSynthesizer"} | OBFUSCATING | GROUPING
