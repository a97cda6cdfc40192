"""What a run has paid for, kept until its folder is complete, so that it never pays twice."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkstemp
from typing import Literal

from pydantic import BaseModel, ValidationError

from privclust.curator.table import values_digest
from privclust.errors import FormatError, OutputError
from privclust.schema.columns import by_kind
from privclust.support.files import UNFINISHED, unfinished_error
from privclust.support.scratch import discard
from privclust.tables.people.kernels import hash_text
from privclust.tables.people.levels import Levels
from privclust.tables.table import Table

_RUN = "run.json"
_DELIVERING = "delivering"
_LEAST_ROOM = 2**20
_DIMENSIONS_OF_A_COLLECTION = 200
_ROOM_PER_DIMENSION = 2**15  # a number for each microcluster, and the segments' figures


class OtherTableError(OutputError):
    """What was paid for is delivered, but it is no result of the table that was given."""


class _Purchase(BaseModel):
    """Confidential, as its digests are exact."""

    format: Literal[1] = 1
    settings: dict[str, str]
    schema_digest: str
    values_digest: int


@dataclass(frozen=True)
class Receipt:
    """The folder `confidential/unfinished`. Its user must hold the lock on the result's folder."""

    out: Path
    name: str
    """Of the file that holds what was paid for."""
    settings: Mapping[str, str] | None
    """All that decides the result, but for the table. None for a run that spends nothing."""

    @property
    def file(self) -> Path:
        return self._folder / self.name

    @property
    def paid(self) -> bool:
        return self.file.exists()

    @property
    def delivering(self) -> bool:
        """Whether any files of a result in the folder are this run's own."""
        return (self._folder / _DELIVERING).exists()

    def check_settings(self) -> None:
        """Refuse to take, or to replace, what another command has paid for."""
        if not self._folder.exists():
            return
        earlier = self._earlier().settings
        if earlier != self.settings:
            changed = [key for key in earlier if earlier[key] != (self.settings or {}).get(key)]
            listing = ", ".join(f"{key} = {earlier[key]}" for key in changed)
            raise unfinished_error(self.out, f" It had other settings: {listing}.")
        if not self.paid:
            raise OutputError(
                f"{self.file} is missing, though it was paid for. Put it there, and run this "
                f"again. To give it up and pay anew, delete {self._folder}."
            )

    def check_table(self, table: Table, skipped: str) -> None:
        """Refuse to go on with a table that was not paid for. `skipped` says what that omits."""
        earlier, now = self._earlier(), self._purchase(table)
        if earlier.schema_digest != now.schema_digest:
            difference = "other columns, bounds or declarations"
        elif earlier.values_digest != now.values_digest:
            difference = "another table, or this one has changed"
        else:
            return
        raise OtherTableError(
            f"No result was made of this table. An earlier run paid for one and did not finish, "
            f"and it had {difference}. Its result, which is of the table as it was then, is now "
            f"in {self.out} and can be used. Nothing more was spent. {skipped} Run that command "
            f"again on the earlier table to add them, or else delete {self._folder}."
        )

    @contextmanager
    def paying(self, table: Table, scratch: Path) -> Iterator[Callable[[bytes], None]]:
        """Reserve room in `scratch`, and yield the function that keeps what the block pays for."""
        draft = scratch / self._folder.name
        draft.mkdir(mode=0o700)
        for name in (_RUN, self.name):
            (draft / name).touch(0o600)
        kinds = by_kind(table.columns)
        dimensions = len(kinds.numbers) + sum(len(c.categories) for c in kinds.categories.values())
        dimensions += _DIMENSIONS_OF_A_COLLECTION * len(kinds.collected)
        room = _LEAST_ROOM + _ROOM_PER_DIMENSION * dimensions
        try:
            _overwrite(draft / self.name, os.urandom(room))  # which no file system can compress
        except OSError as error:
            raise OutputError(
                f"Cannot reserve {room / 1e6:.1f} MB for the result in {self.out}: "
                f"{error.strerror}. Make room, or choose another --out. Nothing was charged."
            ) from error
        _overwrite(draft / _RUN, self._purchase(table).model_dump_json(indent=1).encode())

        def keep(content: bytes) -> None:
            try:
                _overwrite(draft / self.name, content)
                draft.rename(self._folder)
            except OSError as error:
                place = _rescue(content, self.name)
                with suppress(OSError):  # so that the same command does not pay again
                    (draft / self.name).unlink()
                    draft.rename(self._folder)
                raise OutputError(
                    f"The result was paid for, but cannot be written: {error.strerror}. It is "
                    f"{place}. Make room, save it as {self.file}, and run the same command again, "
                    "which finishes it at no new cost."
                ) from error

        yield keep

    def note_delivery(self) -> None:
        if self.paid:
            (self._folder / _DELIVERING).touch(0o600)

    def discard(self) -> None:
        discard(self._folder)

    @property
    def _folder(self) -> Path:
        return self.out / UNFINISHED

    def _earlier(self) -> _Purchase:
        try:
            return _Purchase.model_validate_json((self._folder / _RUN).read_bytes())
        except (OSError, ValidationError):
            raise FormatError(
                f"{self._folder / _RUN} is damaged, or from a newer privclust. Upgrade, or move "
                f"{self._folder} elsewhere: it may hold a result that was paid for."
            ) from None

    def _purchase(self, table: Table) -> _Purchase:
        schema = table.schema.published(table.person, table.columns).model_dump_json()
        digest = values_digest(table)
        if table.undiscovered:
            digest += sum(table.undiscovered.levels.run(_digest_of_levels, "Checking"))
        return _Purchase(
            settings=dict(self.settings or {}),
            schema_digest=hashlib.sha256(schema.encode()).hexdigest(),
            values_digest=digest,
        )


def _digest_of_levels(block: Levels) -> int:
    """The same on any partitioning."""
    return sum(
        int((hash_text(counts["level"]) >> 32) @ counts["units"].to_numpy())
        for counts in block.values()
    )


def _overwrite(path: Path, content: bytes) -> None:
    """In the room that the file has, which no other writer can take meanwhile."""
    with path.open("r+b") as file:
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())


def _rescue(content: bytes, name: str) -> str:
    """Put it wherever it will go, and say where."""
    try:
        with ExitStack() as undo:
            handle, path = mkstemp(f"-{name}", "privclust-")  # mode 0600
            undo.callback(Path(path).unlink)
            os.close(handle)
            _overwrite(Path(path), content)
            undo.pop_all()
    except OSError:
        print(content.decode(), end="", file=sys.stderr)
        return "printed above"
    return f"kept in {path}"
