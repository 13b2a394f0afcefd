import linecache

import pytest
import tvm
from tvm import s_tir, te, topi
from tvm.script import tirx

from tvm_explorer.diagnostics.accesses import analyse
from tvm_explorer.lowering.pipeline import lower


class Script:
    """A case, run: its original function and its lowering."""

    def __init__(self, source, target=None):
        originals = []
        start = s_tir.Schedule.__init__

        def remember(schedule, *args, **options):
            start(schedule, *args, **options)
            originals.append(schedule.mod["main"])

        # TVMScript reads a function's text back from its file.
        name = f"<case {hash(source)}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        names = {"__name__": "__main__", "tvm": tvm, "te": te, "topi": topi, "T": tirx}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(s_tir.Schedule, "__init__", remember)
            exec(compile(source, name, "exec"), names)
        self.original = originals[0]
        target = tvm.target.Target(target or names.get("target", "opencl"))
        self.lowering = lower(names["sch"].mod["main"], target)

    def findings(self, budget_s=60):
        """The budget is generous, so that a busy machine changes no result."""
        return analyse(self.original, self.lowering, budget_s)


@pytest.fixture(scope="session")
def script():
    return Script
