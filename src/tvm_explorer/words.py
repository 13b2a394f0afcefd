"""Small pieces of English that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """Join as "a, b and c"."""
    *rest, last = [str(item) for item in items] or ["nothing"]
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_bytes(count: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.4g} {unit}"
    return f"{count} B"


def unknown(kind: str, name: object, known: Sequence[str]) -> str:
    """Say that there is no such thing, and what there is."""
    names = list(dict.fromkeys(known))
    near = names if len(names) <= 12 else get_close_matches(str(name), names, 5, 0)
    hint = f"; try {listed(near, 'or')}" if near else ""
    return f"There is no {kind} called {name}{hint}."
