"""A target as the explorer knows it: TVM's target, a short name and the device's limits."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import dataclass, field
from typing import Any

from tvm_explorer.errors import ExplorerError
from tvm_explorer.targets import present
from tvm_explorer.targets.boards import Boards, take_boards
from tvm_explorer.targets.limits import Limits, limits_for
from tvm_explorer.targets.options import checked_options, did_you_mean, kind_of, literal_of, tags
from tvm_explorer.targets.spelling import Options, read_options, write_options

DEFAULT_CUDA_ARCH = "sm_80"


@dataclass(frozen=True)
class Target:
    name: str
    """Short text that parses back to this target."""
    kind: str
    limits: Limits
    tvm: Any = field(compare=False, repr=False)
    """The `tvm.target.Target`."""
    literal: str | Options = field(compare=False)
    """What an exported script gives to `tvm.target.Target`."""
    device_index: int | None = None
    """The device that the `from_device` option names."""
    boards: Boards | None = None
    """Where it runs, if not on this machine."""

    @property
    def in_browser(self) -> bool:
        return self.kind == "webgpu" and "browser" in self.tvm.keys

    @property
    def is_gpu(self) -> bool:
        return self.kind != "llvm"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_target, (self.name,)


@functools.lru_cache(maxsize=256)
def parse_target(text: str) -> Target:
    """Read a tag, a kind, a dict or the old `opencl -device=mali`, or raise `ExplorerError`."""
    typed = read_options(text)
    boards, remote = take_boards(typed)
    base, stated = checked_options(typed)
    if {"kind", "tag", "keys"} <= typed.keys():
        base, stated = _as_first_written(base, stated)
    kind = kind_of(base)
    index = stated.get("from_device")
    is_local = index is not None and boards is None
    found = present.limits_of_device(kind, stated["from_device"]) if is_local else present.NOTHING
    if "arch" in stated:
        stated["arch"] = _checked_arch(stated["arch"])
    elif base == "cuda" and not found.options:
        # TVM would assume sm_50, which current CUDA compilers refuse. The name shows the choice.
        stated["arch"] = present.cuda_arch() or DEFAULT_CUDA_ARCH
    options = {**found.options, **stated}
    options.pop("from_device", None)
    if kind == "llvm" and "mtriple" in options:
        _check_triple(options["mtriple"])
    if kind == "llvm" and "mcpu" in options:
        options["mcpu"] = _checked_cpu(options["mcpu"], {**tags().get(base, {}), **options})
    literal = literal_of(base, options)
    target = _tvm_target(literal)
    limits = limits_for(json.loads(str(target)), _stated_limits(base, options), found.overrides)
    name = write_options(base, {**stated, **remote})
    return Target(name, kind, limits, target, literal, index, boards)


def _tvm_target(literal: str | Options) -> Any:
    import tvm

    try:
        return tvm.target.Target(literal)
    except Exception as error:
        reason = str(error).strip().splitlines()[0].rstrip(".")
        raise ExplorerError(f"TVM refuses the target {literal}: {reason}.") from None


def _stated_limits(base: str, options: Options) -> Options:
    """What the user or the tag says, without the defaults that TVM fills in."""
    tag = tags().get(base)
    if tag is None or tag["kind"] not in ("cuda", "metal"):  # The other tags state no limits.
        return options
    from_tag = {"max_shared_memory_per_block": tag.get("max_shared_memory_per_block")}
    if "max_num_threads" not in options and "max_threads_per_block" in tag:
        from_tag["max_threads_per_block"] = tag["max_threads_per_block"]
    return {**from_tag, **options}


def _as_first_written(base: str, printed: Options) -> tuple[str, Options]:
    """TVM prints every default, and those must not pass for limits that the user stated."""

    def in_full(options: Options) -> Any:
        return json.loads(str(_tvm_target(literal_of(base, options))))

    wanted = in_full(printed)
    equal_tags = [tag for tag, options in tags().items() if options == wanted]
    if len(equal_tags) == 1:
        return equal_tags[0], {}
    kept = printed
    for key in sorted(printed.keys() - {"arch"}, reverse=True):
        without = {name: value for name, value in kept.items() if name != key}
        if in_full(without) == wanted:
            kept = without
    return base, kept


def _checked_arch(arch: str) -> str:
    match = re.fullmatch(r"(?:sm|compute)?[_-]?([2-9]|1[0-9])\.?([0-9][af]?)", arch)
    if not match:
        raise ExplorerError(f"{arch} is not a CUDA architecture, which is written like sm_80.")
    return f"sm_{match[1]}{match[2]}"


def _check_triple(triple: str) -> None:
    from tvm.target import codegen

    # TVM accepts any triple, and crashes on first using an unknown one.
    if not codegen.llvm_is_valid_cpu("generic", triple):
        raise ExplorerError(
            f"LLVM cannot generate code for {triple}; a triple is written like aarch64-linux-gnu."
        )


def _checked_cpu(cpu: str, options: Options) -> str:
    """TVM would log an unknown CPU and carry on with a generic one."""
    from tvm.target import codegen

    if cpu == "native":
        return str(codegen.llvm_get_system_cpu())
    triple = options.get("mtriple") or str(codegen.llvm_get_system_triple())
    known = codegen.llvm_get_cpu_archlist(_tvm_target({"kind": "llvm", "mtriple": triple}))
    if cpu != "generic" and not codegen.llvm_is_valid_cpu(cpu, triple):
        hint = did_you_mean(cpu, map(str, known)) or "; another architecture needs -mtriple too."
        raise ExplorerError(f"LLVM knows no CPU called {cpu} for {triple}{hint}")
    return cpu
