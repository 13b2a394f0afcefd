"""The edits of `schedule.edits`. They come as fixes or Python calls, and have no menu."""

from tvm_explorer.schedule.primitives import arguments
from tvm_explorer.schedule.primitives.declaration import Parameter, Primitive

PRIMITIVES = (
    Primitive(
        "rename",
        "Rename",
        "Rename the function's loops, sizes, buffers and stages that have a given name.",
        (Parameter("old", arguments.exact_text), Parameter("new", arguments.identifier)),
        "rename {old} to {new}",
        editable="new",
    ),
    Primitive(
        "add_argument",
        "Add a scalar argument",
        "Make a free variable the function's last argument.",
        (Parameter("name", arguments.exact_text),),
        "pass {name} as an argument",
    ),
    Primitive(
        "widen_indices",
        "Widen the indices",
        "Make the function's shapes, loops and indices 64 bits wide.",
        (),
        "use 64-bit indices",
    ),
)
