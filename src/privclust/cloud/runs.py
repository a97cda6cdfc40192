"""The owner's jobs: a table to a ciphertext, and a ciphertext to segments or back to a table."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from privclust.cloud.keys import Key, spare_key
from privclust.cloud.nearby import search, searchable
from privclust.cloud.outsourcing import Observer, Runs, outsourced
from privclust.cloud.owner import check_places, decrypt, encrypt_table
from privclust.cloud.schemes import SCHEMES, owner_side
from privclust.cloud.segments import Segments
from privclust.engines import Blocks, Engine
from privclust.engines.threads import Threads
from privclust.errors import ParameterError
from privclust.model.parts import Decrypted
from privclust.privacy.guarantee import Guarantee
from privclust.runs.folder import (
    FILES,
    LABELS,
    RELEASE_FILES,
    only_confidential,
    spare_inputs,
    write_release,
)
from privclust.runs.labels import LabelSheet
from privclust.runs.parameters import FLAGS, gather
from privclust.runs.predict import as_saved
from privclust.support.arrays import Ints
from privclust.support.files import CONFIDENTIAL, write_folder
from privclust.support.progress import Notify
from privclust.tables.cells.selection import block_rows
from privclust.tables.options import ReadOptions, Use
from privclust.tables.read import open_table
from privclust.tables.writing.formats import TableWriter, extension_notices, write_table

if TYPE_CHECKING:
    from privclust.cloud.client import Client

METHODS = ("kmeans", "hierarchical", "dbscan")
_TAKERS = {
    "n_clusters": ("kmeans", "hierarchical"),
    "linkage": ("hierarchical",),
    "eps": ("dbscan",),
    "min_samples": ("dbscan",),
}
"""Which methods get a parameter under `--method all`. Any other parameter is for k-means."""


@dataclass(frozen=True)
class Outsourced:
    segments: dict[str, Segments]
    guarantee: Guarantee
    files: list[Path]


def encrypt_file(
    source: str | Path,
    key: Path,
    out: Path,
    *,
    scheme: str | None,
    scale: bool,
    settings: Mapping[str, Any],
    reading: ReadOptions,
    keep: Sequence[str],
    force: bool,
    engine: Engine,
    notify: Notify,
) -> Key:
    scheme = scheme or SCHEMES[0]
    owner_side(scheme)  # to refuse a wrong name before the table is read
    check_places(key, out, force)
    file = open_table(source, reading, engine, Use(also=keep))
    spare_inputs([out], file.inputs)
    sheet = LabelSheet(file, keep)
    with TemporaryDirectory(prefix=".privclust-") as scratch:  # which has mode 0700
        table = file.table(Path(scratch))
        notify((*table.notices, *file.unit_notices()))

        def make_sheet(places: Blocks[Ints]) -> pl.DataFrame:
            return pl.concat(sheet.frames(places, table.input_sizes).run(pl.DataFrame, "Saving"))

        needed = make_sheet if keep or len(file.files) > 1 else None
        made = encrypt_table(
            table, key, out, scheme, scale, settings, force=force, make_sheet=needed
        )
    notify(made.facts.notes)
    return made


def decrypt_file(
    ciphertext: Path, key_path: Path, out: Path, *, force: bool, notify: Notify
) -> None:
    key = Key.load(key_path)
    spare_inputs([out], [path for path in (ciphertext, key_path) if path.exists()])
    spare_key(out)
    with write_table(out, overwrite=force) as writer:
        writer.check_size(key.facts.units, len(key.columns))
        _write_frame(writer, decrypt(ciphertext, key))
    notify((*key.facts.notes, *extension_notices(out)))


def search_ciphertext(
    ciphertext: Path,
    queries: str | Path,
    key_path: Path,
    out: Path,
    *,
    k: int | None,
    radius: float | None,
    reading: ReadOptions,
    client: "Client | None",
    force: bool,
    observer: Observer,
    notify: Notify,
) -> pl.DataFrame:
    key = searchable(key_path)
    use = Use(also=(), saved=key.facts.declared)
    file = open_table(queries, reading, Threads(progress=observer.progress), use)
    schema = as_saved(file, key.facts.declared, "encrypted table")
    file = replace(file, options=ReadOptions(schema, further=reading.further))
    spare_inputs([out], [path for path in (ciphertext, key_path, *file.inputs) if path.exists()])
    spare_key(out)
    with (
        write_table(out, overwrite=force) as writer,
        TemporaryDirectory(prefix=".privclust-") as scratch,
    ):
        table = file.table(Path(scratch))
        notify((*table.notices, *extension_notices(out)))
        writer.check_size(table.units * min(k or 0, key.facts.units), 0)
        found = search(ciphertext, table, key, k, radius, client, observer)
        writer.write(found.columns, [found])
    return found


def cluster_ciphertext(
    ciphertext: Path | None,
    key_path: Path,
    out: Path,
    *,
    method: str,
    flags: Mapping[str, Any],
    settings: Mapping[str, Any],
    client: "Client | None",
    wait: bool,
    force: bool,
    observer: Observer,
) -> Outsourced:
    key = Key.load(key_path)
    runs = _runs(key, method, gather(method, [*FLAGS, *settings], flags, settings))
    homes = {name: Path(name if method == "all" else "") for name in runs}
    nested = (f"{name}/{file}" for name in METHODS for file in (LABELS, *RELEASE_FILES))
    names = (*FILES, *only_confidential(*nested))
    for name in names:
        spare_key(out / name)
        spare_key(out / CONFIDENTIAL / name)

    # The folder is claimed before the work starts, and filled before the jobs are forgotten.
    with ExitStack() as work, write_folder(out, names, overwrite=force) as draft:
        found = work.enter_context(outsourced(ciphertext, key, runs, client, observer, wait=wait))
        for name, segments in found.items():
            labels = key.rows.with_columns(cluster=segments.labels)
            with write_table(draft.path(str(homes[name] / LABELS)), overwrite=force) as writer:
                _write_frame(writer, labels)
            if segments.release:
                write_release(draft, segments.release, homes[name])
        for home in homes.values():
            (out / CONFIDENTIAL / home).mkdir(mode=0o700, exist_ok=True)
    for name in METHODS:
        with suppress(OSError):  # it goes only if --force emptied it
            (out / CONFIDENTIAL / name).rmdir()
    return Outsourced(found, Decrypted.under(key.side.GUARANTEE), [out / f for f in draft.files])


def _runs(key: Key, method: str, settings: Mapping[str, Any]) -> Runs:
    if method != "all":
        return {method: settings}
    runs: dict[str, dict[str, Any]] = {name: {} for name in key.side.METHODS}
    for setting, value in settings.items():
        takers = [name for name in _TAKERS.get(setting, ("kmeans",)) if name in runs]
        if not takers:
            raise ParameterError(f"No method of {key.scheme} takes {setting!r}. Drop it.")
        for name in takers:
            runs[name][setting] = value
    return runs


def _write_frame(writer: TableWriter, frame: pl.DataFrame) -> None:
    writer.write(frame.columns, frame.iter_slices(block_rows(frame.width)))
