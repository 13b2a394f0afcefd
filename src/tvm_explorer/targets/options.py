"""Checks typed options against what TVM declares, and says what was probably meant."""

import difflib
import functools
import json
import re
from collections.abc import Iterable
from typing import Any

from tvm_explorer.errors import ExplorerError
from tvm_explorer.targets.spelling import Options, read_options

KINDS = ("cuda", "opencl", "metal", "webgpu", "llvm")

_ALIASES: dict[str, Options] = {
    "cpu": {"kind": "llvm"},
    "browser": {"kind": "webgpu", "device": "browser"},
    "mali": {"kind": "opencl", "device": "mali"},
    "adreno": {"kind": "opencl", "device": "adreno"},
}
_INSTEAD = {"vulkan": "webgpu or opencl", "rocm": "opencl", "nvptx": "cuda", "c": "llvm"}
_RENAMED = {"target": "mtriple"}  # Before TVM 0.7.
_TRUTH = {"1": True, "true": True, "0": False, "false": False}
_CASELESS = {"arch", "device", "keys", "mcpu"}
_POSITIVE = {"max_num_threads", "max_threads_per_block", "thread_warp_size", "max_function_args"}


@functools.cache
def tags() -> dict[str, Options]:
    """Every tag that TVM knows, with all its options."""
    import tvm

    return {str(tag): json.loads(str(target)) for tag, target in tvm.target.list_tags().items()}


def checked_options(typed: Options) -> tuple[str, Options]:
    """The kind or tag, and the other options in TVM's spelling and types."""
    import tvm

    typed = {key.lower(): value for key, value in typed.items()}
    tag, kind = typed.pop("tag", None), typed.pop("kind", None)
    # In a target that TVM printed, the tag is only a label.
    word = tag if tag and (not kind or str(tag) in tags()) else kind
    if not isinstance(word, str) or not isinstance(tag, str | None):
        raise ExplorerError('The target needs a "kind", such as "opencl", or a "tag".')
    word = "-".join(word.lower().split())
    if re.fullmatch(r"sm_?\d+[af]?", word):
        word, typed = "cuda", {"arch": word, **typed}
    typed = {**_ALIASES.get(word, {}), **typed}
    base = _known_base(typed.pop("kind", word))
    kind = kind_of(base)
    _require_generator(kind)
    declared = tvm.target.TargetKind.options_from_name(kind)
    spellings = {name.replace("-", "_"): str(name) for name in declared}
    options = {}
    for key, value in typed.items():
        if key.startswith("feature."):  # TVM derives these, and prints them too.
            continue
        name = spellings.get(_RENAMED.get(key, key).replace("-", "_"))
        if name is None:
            hint = did_you_mean(key, spellings.values())
            raise ExplorerError(f"The target {kind} has no option {key}{hint or '.'}")
        options[name] = _converted(name, value, str(declared[name]))
    return base, options


def kind_of(base: str) -> str:
    return str(tags()[base]["kind"]) if "/" in base else base


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a sentence that offers near matches, or "" if there are none."""
    known = sorted(known, key=lambda name: (len(name), name))
    containing = [name for name in known if len(word) > 2 and word in name]
    near = containing[:3] or difflib.get_close_matches(word, known, n=3)
    return f"; did you mean {' or '.join(near)}?" if near else ""


def _known_base(word: str) -> str:
    import tvm

    if word in tvm.target.Target.list_kinds() or word in tags():
        return word
    # "a100" and "RTX 4090" name one tag each.
    endings = [tag for tag in tags() if tag.endswith((f"/{word}", f"-{word}"))]
    if len(endings) == 1 and len(word) > 1 and not word.isdigit():
        return endings[0]
    hint = did_you_mean(word, [*KINDS, *_ALIASES, *tags()])
    otherwise = f"; use {', '.join(KINDS)} or a tag such as nvidia/nvidia-a100."
    raise ExplorerError(f"There is no target called {word}{hint or otherwise}")


def _require_generator(kind: str) -> None:
    import tvm

    if kind in KINDS:
        return
    instead = _INSTEAD.get(kind, f"one of {', '.join(KINDS)}")
    if tvm.get_global_func(f"target.build.{kind}", allow_missing=True) is None:
        raise ExplorerError(f"This build of TVM cannot generate code for {kind}; use {instead}.")
    raise ExplorerError(f"The explorer does not support {kind} targets; use {instead}.")


def _converted(name: str, value: Any, declared_type: str) -> Any:
    if name == "host":
        return _host(value)
    if declared_type == "bool":
        if str(value).lower() in _TRUTH:
            return _TRUTH[str(value).lower()]
        wanted = "true or false"
    elif declared_type == "int":
        least = int(name in _POSITIVE)
        if re.fullmatch(r"[0-9]{1,18}", str(value)) and int(value) >= least:
            return int(value)
        wanted = "a positive whole number" if least else "a whole number"
    elif declared_type == "str":
        if isinstance(value, str):
            return value.lower() if name in _CASELESS else value
        wanted = "a name"
    else:
        items = value.split(",") if isinstance(value, str) else value
        if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
            return [item.lower() if name in _CASELESS else item for item in items]
        wanted = "a list of names"
    given = "" if value is True else f", not {value!r}"
    raise ExplorerError(f"The target's option {name} needs {wanted}{given}.")


def _host(value: object) -> str | Options:
    if not isinstance(value, str | dict):
        raise ExplorerError(f"The target's host must be a target such as llvm, not {value!r}.")
    base, options = checked_options(read_options(value if isinstance(value, str) else repr(value)))
    if kind_of(base) != "llvm":
        raise ExplorerError(f"The target's host must be a CPU, not {base}.")
    return literal_of(base, options)


def literal_of(base: str, options: Options) -> str | Options:
    return {"tag" if "/" in base else "kind": base, **options} if options else base
