"""The `%%tvm_schedule` cell magic."""

# IPython's decorators have no types.
# mypy: allow-untyped-decorators

import shlex
from typing import Any

import tvm
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments
from tvm import te, topi
from tvm.script import ir, tirx

from tvm_explorer.inputs.code import outcome_of
from tvm_explorer.inputs.intrinsics import note_registrations
from tvm_explorer.inputs.pasted import unwrapped
from tvm_explorer.jupyter.opening import Widget, widget_for_cell

_READY_NAMES = {"tvm": tvm, "te": te, "topi": topi, "T": tirx, "I": ir}
_OPTIONS = ("--target", "--name", "--function")


@magics_class
class ExplorerMagics(Magics):
    @no_var_expand
    @magic_arguments()
    @argument("--target", help='such as nvidia/nvidia-a100, llvm or "opencl -device=mali"')
    @argument(
        "--name",
        help="a variable or a schedule's number; by default sch, s, mod or the last",
    )
    @argument("--function", help="which function of a module to open")
    @cell_magic
    def tvm_schedule(self, line: str, cell: str) -> Widget:
        """Run the cell, and open the computation or schedule that it makes in an explorer."""
        __tracebackhide__ = True
        shell: Any = self.shell
        options = ExplorerMagics.tvm_schedule.parser.parse_args(_words(line, shell))
        for name, module in _READY_NAMES.items():
            shell.user_ns.setdefault(name, module)
        cell = unwrapped(cell)
        # The magic's own line counts, so that line numbers are those that the user sees.
        source = "\n" + _blank_lines_above(cell) + shell.transform_cell(cell)
        filename = shell.compile.cache(source, shell.execution_count, raw_code=source)
        outcome = outcome_of(source, filename, shell.user_ns, options.name)
        return widget_for_cell(outcome, options.target, options.function)


def _blank_lines_above(cell: str) -> str:
    """IPython drops them."""
    return "\n" * cell[: len(cell) - len(cell.lstrip())].count("\n")


def _words(line: str, shell: Any) -> list[str]:
    """A target may have flags of its own, with or without quotes around it all."""
    try:
        words = shlex.split(shell.var_expand(line) if "$" in line else line)
    except ValueError as error:
        raise UsageError(f"{error} in the options.") from None
    joined: list[str] = []
    for word in words:
        in_target = joined and joined[-1].startswith("--target")
        if in_target and not word.startswith(_OPTIONS):
            joined[-1] += f" {word}" if "=" in joined[-1] else f"={word}"
        else:
            joined.append(word)
    return joined


def register(shell: Any) -> None:
    note_registrations()
    shell.register_magics(ExplorerMagics)
