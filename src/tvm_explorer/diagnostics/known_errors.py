"""Error messages that the rules' own phrases do not settle.

These come from older versions of TVM or from a driver, hold names, or have several causes. The
first that matches wins. In a sentence, `{names}` stands for the names found.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tvm_explorer.diagnostics.bindings import SAME_EXTENT
from tvm_explorer.diagnostics.undefined import UNDEFINED_PHRASES
from tvm_explorer.schedule.refusals import legend_of
from tvm_explorer.targets import parse_target


@dataclass(frozen=True)
class Known:
    rule: str
    pattern: str
    """Its groups are the names, unless `names` finds them."""
    meaning: str | None = None
    """By default, the rule's own description."""
    advice: str | None = None
    names: Callable[[str], list[str]] | None = None
    applies: Callable[[list[str]], object] = lambda names: True
    unnamed: str = "a variable"


ADVICE = {
    "axis-bound-twice": "Give each of the nested loops an axis of its own, or fuse them.",
    "barrier-in-condition": (
        "Choose split factors that divide their loops, or compute the shared stage further out."
    ),
    "cross-thread-reduction": (
        "Reorder the reduction loops innermost, attach nothing after the reduction inside them, and"
        " keep them apart from spatial loops; or rfactor the bound loop first."
    ),
    "free-variable": (
        "Add {names} to the function's arguments, or give each a dimension of its own in an"
        " argument's shape, or write constants."
    ),
    "global-allocation": "Use set_scope to make that stage's buffer local or shared.",
    "grid-too-large": "Put the longest loop on blockIdx.x, or give each block more work.",
    "index-overflow": 'Make the shapes 64 bits wide, as with te.var("n", "int64").',
    "nested-parallel": "Fuse the loops, and make the one fused loop parallel.",
    "nested-vectorize": "Vectorize only the innermost loop, and attach no stage inside it.",
    "reserved-name": "Rename {names}, in the name= of its tensor or axis or in its lambda.",
    "shared-memory-limit": "Make the tiles smaller, or compute them at a loop further in.",
    "symbolic-buffer-size": "Compute that stage at a loop where it needs a part of constant size.",
    "symbolic-extent": "Split the loop by a constant factor, and use the inner loop.",
    "thread-extent-mismatch": "Split each loop that is bound to this axis to the same extent.",
    "thread-variable-escapes": (
        "Bind the outer loop to a block axis, or reorder it inside the bound loops, or leave it"
        " serial. Do not add an argument."
    ),
    "too-many-threads": "Split the bound loops further, so that each block has fewer threads.",
    "unbound-loop": (
        "Fuse the stage's spatial loops, split them by 256, and bind the parts to blockIdx.x and"
        " threadIdx.x. For a Relax model, use Schedule all, or build with"
        " relax_pipeline=relax.get_default_pipeline(target), after"
        " mod, params = relax.frontend.detach_params(mod)."
    ),
    "unsupported-dtype": "Compute in a type that the target has, such as float32.",
    "vector-width": "Split the loop by 4, and vectorize the inner loop.",
    "vthread-domain": (
        "Bind the matching loop of the stage that it is computed in, or attach the stage outside"
        " that loop, or remove the binding."
    ),
}

_UNDEFINED = "|".join(["Not all Vars are passed in api_args", *UNDEFINED_PHRASES])
_THREAD = re.compile(r"(thread|block)Idx")
_MADE_BY_TVM = re.compile(r"fused|[._](outer|inner)|_\d+$|^red_|^cse_")
_COMPILER = (
    r"Compilation (?:failed|error)|OpenCL build error|BUILD_PROGRAM_FAILURE|\berror: expected"
)
_USED_AS_NAME = re.compile(
    r"(?:\*\s*|\b(?:restrict|__restrict__|u?int|long|float\d*|half|double)\s+)(\w+)\s*[,)=;]"
    r"|(\w+)\)?\["
)


def _undefined_names(text: str) -> list[str]:
    found = re.search(
        r"api_args:((?:\s*'[^']+')+)"
        r"|variables\s+[(\[]([^)\]]*)|(?:variable|buffer)\s+(\S+)\s+has\s+been",
        text,
    )
    return re.findall(r"[\w.]+", found[found.lastindex or 0]) if found else []


def _reserved_names(text: str) -> list[str]:
    language = "cuda" if re.search(r"nvcc|nvrtc|\.cu\b|__global__", text, re.I) else "opencl"
    limits = parse_target(language).limits
    used = (declared or indexed for declared, indexed in _USED_AS_NAME.findall(text))
    return [name for name in used if limits.is_reserved(name)]


def _all(pattern: str) -> Callable[[str], list[str]]:
    return re.compile(pattern).findall


def _refusal(pattern: str, meaning: str, advice: str) -> Known:
    def names(text: str) -> list[str]:
        return list(legend_of(text).values())

    return Known("refused-step", pattern, f"TVM refuses the step. {meaning}", advice, names)


KNOWN = (
    Known(
        "thread-variable-escapes",
        _UNDEFINED,
        "No argument is missing. An unrolled or virtual-thread loop lies outside the bound loops,"
        " so the launch is copied, and a pass lifts {names} out of the kernel.",
        names=_undefined_names,
        applies=lambda names: any(map(_THREAD.match, names)),
    ),
    Known(
        "cross-thread-reduction",
        _UNDEFINED,
        "No argument is missing. TVM made {names} itself, and a pass uses it outside its loop. The"
        " usual cause is a reduction loop that is bound to threads; the other is a bound loop whose"
        " extent depends on an outer loop.",
        names=_undefined_names,
        applies=lambda names: names and all(map(_MADE_BY_TVM.search, names)),
    ),
    Known(
        "free-variable",
        _UNDEFINED,
        "The function uses {names}, which no argument provides. TVM reads a symbolic size from a"
        " shape only where it can solve for it, and from a sum of sizes it learns none. If the name"
        " is a thread index, an unrolled loop lies outside the bound loops instead.",
        names=_undefined_names,
    ),
    Known(
        "vthread-domain",
        r"is_zero\(dom->min\)(?:.*?iter_var\(\"?([\w.]+))?",
        "A loop that is bound to a thread or virtual thread does not start at 0. After compute_at,"
        " a stage's axis covers only what one turn of the outer loop needs, such as [n, n + 1).",
    ),
    Known(
        "unbound-loop",
        "Did you forget to bind|Memory verification failed|Direct host side access",
        "A stage has no loop bound to a block or thread, so the CPU would access {names} in GPU"
        " memory. In a model, some kernel has no GPU schedule.",
        names=_all(r"Variable\s+`([^`]+)`"),
        unnamed="its buffers",
    ),
    Known("global-allocation", "cannot be declared in global address space"),
    Known(
        "reserved-name",
        _COMPILER,
        "The kernel uses {names} as a name, which its language reserves. TVM writes names into the"
        " source as they are, so the build passes and the device's compiler fails.",
        names=_reserved_names,
        applies=bool,
    ),
    _refusal(
        "cannot be fulfilled with regard to block|Cannot vectorize on",
        "It would run a reduction loop in parallel, and all would update one result at once.",
        "Use a spatial loop, or rfactor this one first. Only threadIdx can combine a reduction.",
    ),
    _refusal(
        "is an output block|Output must be attached at root",
        "An output has no reader to be computed in, and must be stored.",
        "Use reverse_compute_at or reverse_compute_inline, or cache_write the output.",
    ),
    _refusal(
        r"requires all the (?:consumer|producer)\(s\)|cannot find the producer",
        "The stage has a reader, or an input, outside the loop that it is to be computed at.",
        "Attach those stages to that loop first, or give each reader a cache of its own.",
    ),
    _refusal(
        "does not have compact dataflow",
        "Several stages under the loop write one buffer, as after decompose_reduction.",
        "Bind, vectorize or parallelize the loop before decompose_reduction.",
    ),
    _refusal("for multiple times", "A loop is listed twice.", "List each loop once."),
    _refusal(
        "doesn't match the tensor intrin",
        "The loops differ from the intrinsic's description, in extents, body or memory scopes.",
        "Split to the intrinsic's extents without a tail, and cache each buffer in its scope.",
    ),
    _refusal(
        "Operate on iter var|Cannot find the axis",
        "The axis belongs to another stage, or a split or fuse has replaced it.",
        "After cache_write or rfactor, take the axes from s[T].op.axis and s[T].op.reduce_axis.",
    ),
    _refusal(
        "An error occurred in the schedule primitive",
        "The reason follows “Error message”, at the end.",
        "The explorer says it in your own names.",
    ),
    Known("vector-width", r"Cannot convert type (\w+\dx\d+)|Ramp of more than \d+ lanes"),
    Known("unsupported-dtype", r"Cannot convert type (\w+)"),
    Known("symbolic-extent", r"Failed to vectorize loop with extent (\S+)|Cannot unroll non-const"),
    Known("nested-vectorize", r"kVectorized|Detect vectorize inside vectorized"),
    Known(
        "thread-extent-mismatch",
        f"{SAME_EXTENT}|domain already inferred",
        names=_all(r"(?:threadIdx|blockIdx|vthread)\.[xyz]"),
    ),
    Known("cross-thread-reduction", r"block (\S+) needs cross-thread reduction"),
    Known("shared-memory-limit", "uses too much shared data|exceeds available local memory"),
    Known(
        "too-many-threads",
        "CL_INVALID_WORK_(?:GROUP|ITEM)_SIZE|LAUNCH_OUT_OF_RESOURCES"
        r"|CUDA_ERROR_INVALID_VALUE grid=\(",
    ),
    Known(
        "no-equivalent",
        r"(?:has no attribute|No module named|cannot import name) '(?:tvm\.)?"
        r"(create_schedule|lower|nd|tir|size_var|placeholder|topi|relay|autotvm|auto_scheduler)'",
        "The script was written for an older TVM, and {names} has since been removed.",
        "A classic TE script runs unchanged here, and tvm-explorer export writes the modern one.",
    ),
)
