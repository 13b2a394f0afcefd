"""Random schedules from MetaSchedule's sketches, with tiles of a size that a GPU can hold.

TVM's own sampler spreads an extent evenly over all levels of a tiling. On a 4096³ matmul, hardly
any of its schedules then fit the registers and the shared memory.
"""

import contextlib
import math
import random
from collections.abc import Sequence
from typing import Any

from tvm import s_tir

_ATTEMPTS = 60
_LARGEST_TILE = 256
_LARGEST_SUM_TILE = 32
_THREAD_LEVEL = -3
"""In each GPU tiling of a spatial loop, two levels lie inside that of the threads."""
_FAVOURED_WEIGHT = 4


def sample(
    mod: Any, sketch: Any, postprocs: Sequence[Any], is_gpu: bool, rng: random.Random
) -> s_tir.Schedule | None:
    """None if no attempt passes `postprocs`."""

    def decide(instruction: Any, inputs: Any, attributes: Any, earlier: Any) -> list[int] | None:
        if is_gpu and instruction.kind.name == "SamplePerfectTile":
            return _tiling(math.prod(map(int, earlier)), len(earlier), int(attributes[1]), rng)
        return None

    for _ in range(_ATTEMPTS):
        sch = s_tir.Schedule(mod, seed=rng.randrange(1, 2**31 - 1), error_render_level="none")
        with contextlib.suppress(s_tir.ScheduleError, RuntimeError):
            sketch.trace.apply_to_schedule(sch, True, decide)
            sch.enter_postproc()
            if all(postproc.apply(sch) for postproc in postprocs):
                return sch
    return None


def _tiling(extent: int, levels: int, widest: int, rng: random.Random) -> list[int]:
    """Choose a block's tile, larger ones more often, and deal its primes to the inner levels."""
    is_spatial = levels > -_THREAD_LEVEL
    largest = min(extent, _LARGEST_TILE if is_spatial else _LARGEST_SUM_TILE)
    tiles = [size for size in range(1, largest + 1) if extent % size == 0]
    (tile,) = rng.choices(tiles, [math.log2(size + 1) for size in tiles])
    factors, weights = [extent // tile] + [1] * (levels - 1), [0] + [1] * (levels - 1)
    if is_spatial:
        # Some devices want many threads, and others wide vectors.
        weights[rng.choice([_THREAD_LEVEL, -1])] = _FAVOURED_WEIGHT
    prime = 2
    while tile > 1:
        if tile % prime:
            prime += 1
            continue
        tile //= prime
        (level,) = rng.choices(range(levels), weights)
        is_too_wide = level == levels - 1 and 0 < widest < factors[level] * prime
        factors[level - is_too_wide] *= prime
    return factors
