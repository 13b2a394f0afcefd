"""The names that a variable cannot have in each language that TVM generates.

TVM renames C's commonest keywords itself (`int`, `for`, `register`), so those are not here.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    keywords: re.Pattern[str]
    """With macros: no variable can have such a name."""
    built_ins: re.Pattern[str]
    """Functions and types of the generated code. A variable of such a name hides them."""


def _any_of(*groups: str) -> re.Pattern[str]:
    """Each word in `groups` is a pattern."""
    return re.compile("|".join(word for group in groups for word in group.split()))


_C = """
    auto bool const false inline signed sizeof static true volatile NULL INFINITY CHAR_BIT
    (S?CHAR|SHRT|INT|LONG)_(MIN|MAX) U(CHAR|SHRT|INT|LONG)_MAX FLT_RADIX
    (FLT|DBL)_(DIG|EPSILON|MANT_DIG|(MIN|MAX)(_EXP|_10_EXP)?)
"""
_CPP = """
    alignas alignof and and_eq asm bitand bitor catch char16_t char32_t class compl const_cast
    constexpr decltype delete dynamic_cast explicit export friend mutable namespace new noexcept not
    not_eq nullptr operator or or_eq private protected public reinterpret_cast static_assert
    static_cast template this thread_local throw try typeid typename using virtual wchar_t xor
    xor_eq
"""
_MATH_CONSTANTS = "M_(E|LN2|LN10|LOG2E|LOG10E|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)"
_MATH = "max min floor ceil trunc fabs round exp exp2 log log2 sqrt pow sin sinh cos cosh tanh"

_OPENCL = Language(
    _any_of(
        _C,
        """
        (__)?(kernel|global|local|constant|private|generic|read_only|write_only|read_write)
        half pipe restrict vec_step _Bool _Complex _Generic image3d_t image1d(_array|_buffer)?_t
        image2d(_array)?(_depth)?_t NAN MAXFLOAT HUGE_VALF? FP_ILOGB(0|NAN) CLK_[A-Z]+_MEM_FENCE
        """,
        f"{_MATH_CONSTANTS}(_F)?",
    ),
    _any_of(
        _MATH,
        """
        exp10 log10 erf fmod clz popcount select barrier get_local_id get_group_id uchar ushort uint
        ulong v(load|store)(2|3|4|8|16) (u?(char|short|int|long)|half|float|double)(2|3|4|8|16)
        (convert|as)_(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)?
        """,
    ),
)
_CUDA = Language(
    _any_of(
        _C,
        _CPP,
        """
        uint uchar ushort __(device|global|shared)__ LLONG_(MIN|MAX) ULLONG_MAX SIZE_MAX
        INT(8|16|32|64)_(MIN|MAX) UINT(8|16|32|64)_MAX
        """,
    ),
    _any_of(
        """
        threadIdx blockIdx __syncthreads __activemask __shfl(_up|_down|_xor)?_sync max min half
        u?int64_t nv_bfloat16 (make_)?(u?(char|short|int|longlong)|half|float|double)[234]
        (floor|ceil|trunc|fabs|nearbyint|exp|exp2|exp10|erf|log|log2|log10|pow|fmod)f?
        (sqrt|rsqrt|sin|sinh|cos|cosh|tan|tanh|atan)f?
        """
    ),
)
_METAL = Language(
    _any_of(
        _C,
        _CPP,
        "kernel vertex fragment device constant thread threadgroup half NAN MAXFLOAT HUGE_VAL[FH]",
        f"{_MATH_CONSTANTS}_[FH]",
    ),
    _any_of(
        _MATH,
        """
        exp10 log10 fmod clz popcount select threadgroup_barrier simd_shuffle(_up|_down)? as_type
        uchar ushort uint ulong (u?(char|short|int|long)|half|float)[234]
        """,
    ),
)
_WGSL = Language(
    _any_of(
        """
        __.* alias const_assert continuing diagnostic discard enable false fn loop override requires
        true NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto
        await become cast catch class co_await co_return co_yield coherent column_major common
        compile compile_fragment concept const_cast consteval constexpr constinit crate debugger
        decltype delete demote demote_to_helper dynamic_cast explicit export extends external
        fallthrough filter final finally friend from fxgroup get groupshared highp impl implements
        import inline instanceof interface layout lowp macro macro_rules match mediump meta mod
        module move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent
        noncoherent noperspective null nullptr of operator package packoffset partition pass patch
        pixelfragment precise precision premerge priv protected pub public readonly ref regardless
        reinterpret_cast require resource restrict self set shared sizeof smooth snorm static
        static_assert static_cast subroutine super target template this thread_local throw trait try
        type typeid typename typeof unless unorm unsafe unsized use using varying virtual volatile
        wgsl where with writeonly yield
        """
    ),
    _any_of(
        _MATH.replace("fabs", "abs"),
        "tan fma select bitcast workgroupBarrier i32 u32 f32 f16 bool array vec[234]",
    ),
)
_LANGUAGES = {"cuda": _CUDA, "opencl": _OPENCL, "metal": _METAL, "webgpu": _WGSL}


def is_reserved(kind: str, name: str, source: str | None) -> bool:
    language = _LANGUAGES.get(kind)
    if language is None:
        return False
    name = re.sub("[.:-]", "_", name)  # As TVM does; it lets any other character through.
    if name and (language.keywords.fullmatch(name) or not name.isidentifier()):
        return True
    if not language.built_ins.fullmatch(name):
        return False
    return source is None or _uses_built_in(source, name)


def _uses_built_in(source: str, name: str) -> bool:
    """Whether a kernel has `name` where only a function, a type or `threadIdx` can stand."""
    kernels = source[max(0, source.find('extern "C" __global__')) :]  # Past CUDA's helpers.
    uses = rf"\b{name}(\(|<|\.[xyz]\b|\*| \w)|\(\({name}\)|: {name}\b"
    return re.search(uses, kernels) is not None
