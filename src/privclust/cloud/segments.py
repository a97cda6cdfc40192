"""A scheme's decrypted answer, as labels for the input's rows and a confidential release."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from privclust.cloud.keys import Key
from privclust.cloud.schemes import Clustering
from privclust.clustering.scaling import unbent
from privclust.errors import ServerError
from privclust.model.parts import Decrypted
from privclust.release import Release
from privclust.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Segments:
    """What `cluster` found, decrypted. All of it is confidential.

    Attributes
    ----------
    labels : array of (rows,)
        For each input row, its cluster, largest first; or -1.
    centers : array of (clusters, columns)
        In the columns' own units.
    release : Release or None
        The centres and sizes, with no noise, or None if no cluster was found.
    notes : tuple of str
        Notices about the table and the run.
    iterations : int or None
        Those of k-means.
    converged : bool
        False if k-means stopped before it settled.
    tree : array or None
        For hierarchical clustering, the merges of the encrypted rows, in SciPy's form.
    """

    labels: Ints
    centers: Floats
    release: Release | None
    notes: tuple[str, ...]
    iterations: int | None
    converged: bool
    tree: Floats | None

    @classmethod
    def of(cls, key: Key, method: str, found: Clustering) -> Self:
        """Check a scheme's answer, and put it in the table's terms.

        Parameters
        ----------
        key : Key
            The table's key.
        method : str
            The method's name.
        found : Clustering
            The scheme's decrypted answer.

        Returns
        -------
        Segments
            Its clusters, numbered by size.
        """
        _check(key, found)
        sizes = np.bincount(found.labels + 1, minlength=len(found.centres) + 1)[1:]
        order = np.argsort(-sizes, kind="stable")
        # The last place of each array is where -1 leads.
        labels = np.append(np.append(np.argsort(order), -1)[found.labels], -1)
        order = order[: np.count_nonzero(sizes)]
        centres = unbent(found.centres[order].reshape(-1, len(key.columns)), key.facts.knees)
        notes = (*key.facts.notes, *found.notes)
        release = None
        if len(order):
            release = _release(key, method, centres, sizes[order], notes, found.iterations)
        else:
            notes += (f"{method} found no cluster, so every label is -1. Try other parameters.",)
        labels = labels[key.rows["cluster"].to_numpy()]
        return cls(labels, centres, release, notes, found.iterations, found.converged, found.tree)


def _check(key: Key, found: Clustering) -> None:
    labels, centres = found.labels, found.centres
    if not (
        labels.shape == (key.facts.units,)
        and -1 <= labels.min() <= labels.max() < len(centres)
        and centres.size == len(centres) * len(key.columns)
        and np.isfinite(centres).all()
    ):
        raise ServerError("The server's answer does not fit the table. Tell its operator.")


def _release(
    key: Key,
    method: str,
    centres: Floats,
    sizes: Ints,
    notes: tuple[str, ...],
    iterations: int | None,
) -> Release:
    facts, zeros = key.facts, np.zeros(len(sizes))
    return Release(
        method=method,
        columns=key.columns,
        centers=centres.tolist(),
        margins=np.zeros_like(centres).tolist(),
        sizes=sizes.tolist(),
        size_margins=zeros.tolist(),
        notes=notes,
        guarantee=Decrypted.under(key.side.GUARANTEE),
        bounds=facts.bounds,
        schema=facts.declared,
        iterations=iterations,
    )
