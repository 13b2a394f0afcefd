"""The analysis of a lowered function's memory accesses. `docs/analysis.md` describes it."""

from tvm_explorer.diagnostics.accesses.analysis import analyse
from tvm_explorer.diagnostics.accesses.findings import Finding, Kind

__all__ = ["Finding", "Kind", "analyse"]
