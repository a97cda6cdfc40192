"""Dask frames and arrays, as parts that the workers compute for themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from privclust.engines import Blocks, Engine
from privclust.engines.threads import Threads
from privclust.support.arrays import Ints
from privclust.tables.cells.series import is_instance


def is_partitioned(data: Any) -> bool:
    return is_instance(data, "dask.dataframe", "DataFrame") or is_instance(
        data, "dask.array", "Array"
    )


def empty_like(data: Any) -> Any:
    """A frame or array with the same columns and index, and no rows. Nothing is computed."""
    if hasattr(data, "columns"):
        import pandas as pd
        from dask.dataframe.dispatch import make_meta

        return pd.DataFrame(columns=data.columns, index=make_meta(data).index).astype(data.dtypes)
    return np.empty((0, *data.shape[1:]), data.dtype)


def partitions(data: Any, engine: Engine | None) -> Blocks[Any]:
    """pandas frames or NumPy arrays: on the current Dask client's cluster, or else on threads."""
    if is_instance(data, "dask.array", "Array"):
        parts: Sequence[Any] = data.rechunk({1: -1}).to_delayed().ravel().tolist()
    else:
        parts = data.to_delayed()
    engine = engine or _current_engine()
    return engine.blocks(parts) if engine.remote else engine.blocks(parts).map(_compute)


def gather_labels(labels: Blocks[Ints]) -> Any:
    """An array of all labels. On a cluster it is a lazy Dask array, so they stay where they are."""
    if not labels.engine.remote:
        return np.concatenate(list(labels.run(np.asarray, "Labelling")))
    from privclust.engines.dask import as_array

    return as_array(labels, np.int32)


def _current_engine() -> Engine:
    try:
        from distributed import default_client

        from privclust.engines.dask import Dask

        return Dask(default_client())
    except (ImportError, ValueError):
        return Threads()


def _compute(part: Any) -> Any:
    return part.compute(scheduler="synchronous")
