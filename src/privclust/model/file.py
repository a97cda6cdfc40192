"""Reading a release's file."""

import json
import os
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Final, TypeVar

from pydantic import BaseModel, ValidationError

from privclust.errors import FormatError

FORMAT: Final = 3
MAX_BYTES = 512 * 2**20

R = TypeVar("R", bound=BaseModel)


@dataclass(frozen=True)
class Original:
    """The file that a release was loaded from. It plays no part in comparing releases."""

    text: bytes = field(default=b"", compare=False)
    rewritten: bytes = field(default=b"", compare=False)
    """The same in today's format and layout, by which a later change shows."""


def read_release(kind: type[R], path: str | PathLike[str]) -> tuple[R, bytes]:
    """The release, and its file's bytes."""
    homes = (Path(path, name) for name in ("release.json", "confidential/release.json"))
    path = next(filter(os.path.isfile, homes), path)
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MB")
        fields = json.loads(text)
        json.dumps(fields, ensure_ascii=False).encode()  # half a character could not be saved again
        version = fields.get("format") if isinstance(fields, dict) else None
        if not isinstance(version, int):
            raise ValueError("it names no format")
        if version <= FORMAT:
            return kind.model_validate(fields), text
    except OSError as error:
        raise FormatError(f"Cannot read the release {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise FormatError(
            f"{path} is damaged, or is not a release ({_cause(error)}). "
            "Use a release.json as privclust wrote it."
        ) from None
    raise FormatError(
        f"The release {path} has format {version}, and this privclust reads format {FORMAT}. "
        "Upgrade privclust."
    )


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
