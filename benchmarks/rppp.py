"""What does an RPPP copy keep, what does it leak, and how fast is it made?

Accuracy is the ARI over all rows, with the filtered ones given their nearest centre. Leakage is
the R² of the selected columns, regressed on the copy from twenty known rows and no key.

With --paper, RPPP meets GCCG, AKA and UPA, whose strength is their group size. Loss is the relative
error of the distances between the published rows, at the best common scale.

With --per-user, one matrix for the table meets a matrix for each user.
"""

import argparse
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from plots import labelled_table, show
from scipy.linalg import null_space, orthogonal_procrustes
from scipy.spatial.distance import cdist, cosine, pdist
from scipy.stats import ortho_group
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, r2_score

from privclust.evaluate.leakage import known_rows_recovery
from privclust.protect import AKA, GCCG, RPPP, UPA, DensityKMeans
from privclust.protect.maps import fuse, user_matrix
from privclust.protect.ranking import symmetric_uncertainty


def clustered(model, rows, clusters, classes=None):
    """The copy, which of its rows are published, and every row's label."""
    copy = np.asarray(model.fit_transform(rows, classes))
    kept = model.kept(rows) if isinstance(model, RPPP) else np.ones(len(rows), bool)
    return copy, kept, DensityKMeans(clusters).fit(copy[kept]).predict(copy)


def labels(model, rows, clusters, classes=None):
    return clustered(model, rows, clusters, classes)[2]


def recovered(model, rows, seed):
    copy, truth = model.transform(rows), rows[model.selected_].to_numpy()
    return known_rows_recovery(truth, copy, 20, np.random.default_rng(seed))


def accuracy(folder, runs):
    rows, classes = labelled_table(folder, "breast-cancer")
    print("| Label | Filter | Strength | Rows kept | Median ARI | Median R² |")
    print("|---" * 6 + "|")
    for label in (None, classes):
        for name, strength in (("moderate", 1), ("moderate", 5), ("strict", 1), ("none", 1)):
            scores = []
            for seed in range(runs):
                model = RPPP(strength=strength, filter=name, random_state=seed)
                ari = adjusted_rand_score(classes, labels(model, rows, 2, label))
                scores.append((ari, recovered(model, rows, seed)))
            ari, leak = np.median(scores, axis=0)
            setting = f"{'no' if label is None else 'yes'} | {name} | {strength}"
            print(f"| {setting} | {model.kept(rows).sum()} | {ari:.2f} | {leak:.2f} |")


def ranking(rows, classes):
    """PCA and LDA rank a column by the size of its weight on their first axis."""
    scores = {
        "SU": symmetric_uncertainty(rows, classes),
        "PCA": PCA(1).fit(rows).components_[0],
        "LDA": LinearDiscriminantAnalysis().fit(rows, classes).coef_[0],
    }
    return pd.DataFrame(scores, rows.columns).abs().sort_values("SU", ascending=False)


def measures(model, rows, classes):
    start = time.process_time()
    copy, kept, found = clustered(model, rows, 2, classes)
    seconds = time.process_time() - start
    likeness = 1 - cosine(pdist(rows[kept]), pdist(copy[kept]))
    return {
        "Loss": np.sqrt(1 - likeness**2),
        "CPU ms": 1000 * seconds,
        "CH on the copy": calinski_harabasz_score(copy[kept], found[kept]),
        "CH on the table": calinski_harabasz_score(rows, found),
    }


def given_half_the_key(model, rows, generator):
    """R² from T and R₂. They fix R₁ up to a rotation: guess it, or fit it to three known rows."""
    copy, truth = np.asarray(model.transform(rows)), rows[model.selected_].to_numpy()
    second = model.extract(np.eye(copy.shape[1]))
    rest, width = null_space(second.T), truth.shape[1]
    known = generator.permutation(len(rows)) < 3
    guessed = ortho_group.rvs(rest.shape[1], random_state=generator)
    fitted = orthogonal_procrustes(truth[known] @ rest[:width], copy[known] @ second)[0]
    for name, turn in ("R², no known row", guessed), ("R², three known rows", fitted):
        first = rest @ turn
        estimate = copy @ second @ first.T + copy @ first @ second.T
        yield name, r2_score(truth[~known], estimate[~known, :width])


def given_two_copies(model, rows):
    """The share of rows whose nearest in a second copy has their values. Twenty pairs are known."""
    one, other = (np.asarray(model.transform(rows)) for _ in range(2))
    truth, width = rows[model.selected_].to_numpy(), one.shape[1]
    quiet = np.linalg.svd((one - other)[:20])[2][width // 2 :].T
    for name, view in ("Linked as they are", np.eye(width)), ("Linked, noise removed", quiet):
        nearest = cdist(one[20:] @ view, other @ view).argmin(axis=1)
        yield name, (truth[nearest] == truth[20:]).all(axis=1).mean()


def security(rows, classes, runs):
    def once(strength, seed):
        model = RPPP(strength=strength, random_state=seed).fit(rows, classes)
        half = given_half_the_key(model, rows, np.random.default_rng([1, seed]))
        return dict([*half, *given_two_copies(model, rows)])

    trials = {s: pd.DataFrame(once(s, seed) for seed in range(runs)) for s in (1, 5)}
    return pd.DataFrame({f"Strength {s}": trial.median() for s, trial in trials.items()})


def paper(folder, runs, plot):
    records = []
    for name in ("breast-cancer", "diabetes"):
        rows, classes = labelled_table(folder, name)
        rows = (rows - rows.min()) / (rows.max() - rows.min())
        print(name, ranking(rows, classes).round(3), security(rows, classes, runs), sep="\n")
        for strength in range(1, 6):
            models = {
                f"RPPP, {mode}": RPPP(strength=strength, filter=mode)
                for mode in ("moderate", "strict")
            }
            if strength > 1:  # groups of one would be the table itself
                models |= {kind.__name__: kind(strength) for kind in (GCCG, AKA, UPA)}
            for method, model in models.items():
                case = {"Table": name, "Method": method, "Strength": strength}
                records += [case | measures(model, rows, classes) for _ in range(runs)]
    show(pd.DataFrame(records).groupby(list(case), sort=False).median(), plot)


def given_one_users_matrix(model, copy, truth):
    """R² on the other rows, when the first row's matrix is used to undo them all."""
    key = model.key_
    matrix = user_matrix(bytes.fromhex(key.users.secret), 0, key.width) if key.users else key.matrix
    # Without noise the map is its own inverse.
    estimate = fuse(copy, np.array(matrix), np.zeros((len(copy), key.width // 2)))
    return r2_score(truth[1:], estimate[1:, : truth.shape[1]])


def views(model, rows, classes, generator):
    """What can be clustered, and what recovered, from a copy and from its lines' lengths."""
    copy, truth = model.fit_transform(rows), rows[model.selected_].to_numpy()
    lengths, analyst = np.linalg.norm(copy, axis=1, keepdims=True), DensityKMeans(len(set(classes)))
    for name, view in ("copy", copy), ("extract", model.extract(copy)), ("lengths", lengths):
        yield f"ARI, {name}", adjusted_rand_score(classes, analyst.fit_predict(view))
    for name, view in ("copy", copy), ("lengths", lengths):
        yield f"R², {name}", known_rows_recovery(truth, view, 20, generator)
    yield "R², one matrix", given_one_users_matrix(model, copy, truth)


def per_user(folder, runs):
    tables = {name: labelled_table(folder, name) for name in ("breast-cancer", "iris", "wine")}
    rows, classes = make_blobs(1000, 20, centers=5, random_state=0)
    tables["five blobs"] = pd.DataFrame(rows).add_prefix("x"), classes
    medians = {}
    for name, (rows, classes) in tables.items():
        rows = (rows - rows.min()) / (rows.max() - rows.min())
        for matrices, own in ("one", False), ("for each user", True):
            models = (RPPP(per_user=own, random_state=seed) for seed in range(runs))
            generator = np.random.default_rng(0)
            trials = pd.DataFrame(dict(views(m, rows, classes, generator)) for m in models)
            medians[name, matrices] = trials.median()
    print(pd.DataFrame(medians).T.round(2).to_string())
    rows = make_blobs(20_000, 20, random_state=0)[0]
    for own in (False, True):
        run = partial(RPPP(per_user=own).fit(rows).transform, rows)
        seconds = np.median(timeit.repeat(run, timer=time.process_time, number=1, repeat=3))
        print(f"Mapping 20,000 × 20 with per_user={own}: {seconds:.3f} s of CPU")


def speed():
    print("| Table | RPPP to labels | KMeans | ARI of each |\n|---|---|---|---|")
    for count, width in ((1_000_000, 50), (5_000, 2_000)):
        rows, classes = make_blobs(count, width, centers=8, cluster_std=3, random_state=0)
        runs = partial(labels, RPPP(), rows, 8), partial(KMeans(8).fit_predict, rows)
        scores = [adjusted_rand_score(classes, run()) for run in runs]  # this compiles, too
        ours, theirs = (np.median(timeit.repeat(run, number=1, repeat=3)) for run in runs)
        both = ", ".join(f"{score:.2f}" for score in scores)
        print(f"| {count:,} × {width:,} | {ours:.1f} s | {theirs:.1f} s | {both} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="holds breast-cancer, diabetes, iris and wine.csv"
    )
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--paper", action="store_true", help="run the paper's experiment instead")
    parser.add_argument("--per-user", action="store_true", help="try a matrix for each user")
    parser.add_argument("--plot", type=Path, help="a PNG file for that experiment's plot")
    options = parser.parse_args()
    if (options.paper or options.per_user) and not options.data:
        parser.error("--paper and --per-user need --data")
    if options.paper:
        paper(options.data, options.runs, options.plot)
    elif options.per_user:
        warnings.filterwarnings("ignore", "With a matrix for each user")
        per_user(options.data, options.runs)
    elif options.data:
        accuracy(options.data, options.runs)
    if options.speed or not options.data:
        speed()
