"""The confidential file that gives each row's cluster, written a block at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import BinaryIO

import numpy as np
import polars as pl

from privclust.arrays import Ints
from privclust.engines import Blocks
from privclust.tables.csv_output import write_csv
from privclust.tables.names import locate
from privclust.tables.read import TableFile

_ACTIVITY = "Labelling"


class LabelSheet:
    """Made before a fit, so that a mistake in `keep` costs no privacy."""

    def __init__(self, source: TableFile, keep: Sequence[str]) -> None:
        self._source = source
        self._several_files = len(source.files) > 1
        self._kept = [source.names[at] for at in dict.fromkeys(locate(keep, source.names))]
        self._own = ["file", "row", "cluster"] if self._several_files else ["row", "cluster"]
        self._header = list(self._own)
        for name in self._kept:
            while name in self._header:
                name = f"input_{name}"
            self._header.append(name)

    def write(self, file: BinaryIO, labels: Blocks[Ints]) -> None:
        frames = self._numbered(labels.run(np.asarray, _ACTIVITY))
        if self._kept:
            headings = self._header[len(self._own) :]
            kept = self._source.text(self._kept).run(pl.DataFrame.get_columns, _ACTIVITY)
            frames = (
                frame.hstack(list(map(pl.Series.alias, columns, headings)))
                for frame, columns in zip(frames, kept, strict=True)
            )
        write_csv(file, self._header, frames)

    def _numbered(self, blocks: Iterable[Ints]) -> Iterator[pl.DataFrame]:
        """Each block's labels, beside its file and its rows' numbers in that file."""
        files = (
            self._source.block_files().run(str, _ACTIVITY) if self._several_files else repeat("")
        )
        rows_seen: Counter[str] = Counter()
        for labels, file in zip(blocks, files, strict=self._several_files):
            frame = pl.DataFrame({"cluster": labels}).with_row_index("row", rows_seen[file] + 1)
            rows_seen[file] += len(labels)
            yield frame.with_columns(file=pl.lit(file)).select(self._own)
