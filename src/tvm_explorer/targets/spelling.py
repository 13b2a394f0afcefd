"""Targets as people write them, to and from plain options. Knows nothing of TVM."""

import ast
import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

from tvm_explorer.errors import ExplorerError

Options = dict[str, Any]

_STRAIGHTEN = str.maketrans("“”\u2018’–—\u2212", "\"\"''---")
_WORD = re.compile(r"[\w.+/:,=-]+")


def target_text(value: object) -> str:
    """A string, a dict or a TVM target as text for `parse_target`. Nothing is validated."""
    if isinstance(value, Mapping):
        return json.dumps(dict(value), default=_plain)
    return str(value)


def _plain(value: object) -> object:
    """A TVM target inside a dict, as its host, prints as JSON."""
    text = str(value)
    return json.loads(text) if text.startswith("{") else text


def read_options(text: str) -> Options:
    """The options in `text`. A leading word, be it a kind or a tag, is given as "kind"."""
    text = text.translate(_STRAIGHTEN).strip()
    while len(text) > 1 and text[0] == text[-1] and text[0] in "\"'`":
        text = text[1:-1].strip()
    return _read_dict(text) if text.startswith("{") else _read_flags(text)


def _read_dict(text: str) -> Options:
    for read in (json.loads, ast.literal_eval):
        try:
            options = read(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(options, dict) and all(isinstance(key, str) for key in options):
            return options
    raise ExplorerError(
        f'The target {text} is not a dict of plain values such as {{"kind": "opencl"}}.'
    )


def _read_flags(text: str) -> Options:
    try:
        words = shlex.split(re.sub(r"\s*([=,])\s*", r"\1", text))
    except ValueError:
        raise ExplorerError(f"The target {text} has a quote that is not closed.") from None
    if not words:
        raise ExplorerError("The target is empty; give one such as opencl or nvidia/nvidia-a100.")
    first_flag = next(
        (at for at, word in enumerate(words) if at and (word.startswith("-") or "=" in word)),
        len(words),
    )
    options: Options = {"kind": " ".join(words[:first_flag])}
    awaits_value = None
    for word in words[first_flag:]:
        if word.startswith("-") or "=" in word:
            key, equals, value = word.lstrip("-").partition("=")
            options[key] = value if equals else True
            awaits_value = None if equals else key
        elif awaits_value:
            options[awaits_value], awaits_value = word, None
        else:
            raise ExplorerError(f"{word} in the target is not an option, written as -name=value.")
    return options


def write_options(base: str, options: Options) -> str:
    """The short form, `opencl -device=mali`, or JSON where that cannot hold the values."""
    flags = [_write_flag(key, value) for key, value in options.items()]
    if all(flags):
        return " ".join([base, *flags])
    return json.dumps({"tag" if "/" in base else "kind": base, **options})


def _write_flag(key: str, value: object) -> str:
    if isinstance(value, list):
        if any("," in item for item in value):
            return ""
        value = ",".join(value)
    text = str(int(value) if isinstance(value, bool) else value)
    return f"-{key}={text}" if _WORD.fullmatch(text) else ""
