"""Names and settings as TOML that is safe to print."""

import re
from collections.abc import Mapping
from datetime import date


def section(path: tuple[str, ...], settings: Mapping[str, object], *more: str) -> str:
    """A table of settings, and then `more` lines."""
    return "\n".join((f"[{'.'.join(map(_key, path))}]", *assignments(settings), *more))


def assignments(settings: Mapping[str, object]) -> list[str]:
    return [f"{_key(key)} = {literal(v)}" for key, v in settings.items() if v is not None]


def commented(text: str) -> str:
    return "\n".join(f"# {line}" for line in text.split("\n"))


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else literal(name)


def literal(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return f"{{ {', '.join(assignments(value))} }}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    return f'"{"".join(map(_escaped, value))}"' if isinstance(value, str) else repr(value)


def _escaped(character: str) -> str:
    """A character in a form that neither ends a TOML string nor steers a terminal."""
    if character in '"\\':
        return f"\\{character}"
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"
