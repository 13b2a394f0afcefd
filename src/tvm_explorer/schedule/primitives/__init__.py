"""Every primitive and recipe, in menu order. Importing this imports no TVM."""

from tvm_explorer.schedule.primitives import (
    function,
    loops,
    memory,
    placement,
    pragmas,
    recipes,
    reductions,
)
from tvm_explorer.schedule.primitives.declaration import Primitive

PRIMITIVES: dict[str, Primitive] = {
    primitive.name: primitive
    for module in (loops, placement, memory, recipes, reductions, pragmas, function)
    for primitive in module.PRIMITIVES
}
