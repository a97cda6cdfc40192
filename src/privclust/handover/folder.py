"""A copy's folder, and what becomes of an earlier copy in it."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from privclust.handover.records import BESIDE, COPY, INDEX, KEY, ROWS, SEGMENTS, STATEMENT, UNITS
from privclust.runs.folder import LABELS, NOTES, only_confidential, spare_inputs
from privclust.runs.views import REPORT
from privclust.support.files import CONFIDENTIAL, DraftFolder, slots_of, write_file

_FILES = (
    COPY,
    STATEMENT,
    REPORT,
    *only_confidential(BESIDE, INDEX, UNITS, ROWS, NOTES, LABELS, SEGMENTS),
)


class CopyFolder:
    def __init__(self, out: Path, inputs: Sequence[Path]) -> None:
        self._out, self._key = out, out / CONFIDENTIAL / KEY
        self._retiring = self._key.is_file() and not any(map(self._key.samefile, inputs))
        self.names = (*_FILES, *only_confidential(KEY)) if self._retiring else _FILES
        spare_inputs(slots_of(out, self.names), inputs)

    def retire(self, draft: DraftFolder) -> list[str]:
        """Keep its key under a name that no run removes, as copies may still depend on it."""
        notes = []
        if (self._out / CONFIDENTIAL / INDEX).exists():
            notes.append(f"The earlier copy in {self._out} can no longer be rejoined.")
        if self._retiring:
            content = self._key.read_bytes()
            name = f"earlier-key-{sha256(content).hexdigest()[:12]}.json"
            with write_file(draft.path(name), private=True) as file:
                file.write(content)
            notes.append(f"The earlier key is kept as {self._out / CONFIDENTIAL / name}.")
        return notes
