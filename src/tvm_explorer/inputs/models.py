"""Whole models: modules with several kernels, and Relax modules."""

from collections import Counter
from typing import Any

import tvm
from tvm import relax, s_tir, tirx

from tvm_explorer.errors import ExplorerError
from tvm_explorer.schedule import ir


def kernels_of(module: tvm.IRModule) -> dict[str, tirx.PrimFunc]:
    """Without the functions that Relax runs on the host, to work out shapes."""
    return {
        str(name.name_hint): func
        for name, func in module.functions_items()
        if isinstance(func, tirx.PrimFunc) and not func.attrs.get("tirx.is_host_func")
    }


def model_in(obj: Any) -> tvm.IRModule | None:
    module = obj.mod if isinstance(obj, s_tir.Schedule) else obj
    if isinstance(module, tvm.IRModule) and (_graphs(module) or len(kernels_of(module)) > 1):
        return module
    return None


def legalised(obj: Any) -> Any:
    """Turns a Relax module's operators into fused kernels. Anything else comes back as it is."""
    if isinstance(obj, relax.Function):
        obj = tvm.IRModule({"main": obj})
    graphs = _graphs(obj).values() if isinstance(obj, tvm.IRModule) else ()
    operators = (call.op for graph in graphs for call in ir.collect(graph, tvm.ir.Call))
    if not any(isinstance(op, tvm.ir.Op) and op.get_attr("FLegalize") for op in operators):
        return obj
    try:
        return relax.get_pipeline("zero")(relax.transform.DecomposeOpsForInference()(obj))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise ExplorerError(f"TVM cannot turn this model into kernels: {reason}") from None


def call_counts(module: tvm.IRModule) -> dict[str, int]:
    """How often each function is called, if each entry runs once and every branch is taken."""
    callees = {
        name: Counter(str(used.name_hint) for used in _functions_used(graph))
        for name, graph in _graphs(module).items()
    }
    counts: Counter[str] = Counter()

    def enter(name: str, times: int, callers: tuple[str, ...]) -> None:
        counts[name] += times
        for callee, count in callees.get(name, {}).items():
            if callee not in callers:
                enter(callee, times * count, (*callers, callee))

    for name in callees:
        if not any(name in used for caller, used in callees.items() if caller != name):
            enter(name, 1, (name,))
    return dict(counts)


def _functions_used(graph: relax.Function) -> list[Any]:
    parts = (part for call in ir.collect(graph, tvm.ir.Call) for part in (call.op, *call.args))
    return [part for part in parts if isinstance(part, tvm.ir.GlobalVar)]


def _graphs(module: tvm.IRModule) -> dict[str, relax.Function]:
    items = module.functions_items()
    return {str(name.name_hint): func for name, func in items if isinstance(func, relax.Function)}
