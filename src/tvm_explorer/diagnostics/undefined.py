"""TVM has one message for every variable that lacks a definition. These tell the causes apart."""

import re

from tvm import tirx

from tvm_explorer.diagnostics.case import Case

UNDEFINED_PHRASES = ("are not passed in as API arguments", "has been used before definition")


def undefined_names(case: Case) -> set[str]:
    failure = case.lowering.failure
    found = re.search(
        r"variables? \(?(.*?)\)? (?:are|has been) used", failure.text if failure else ""
    )
    return {name.strip() for name in found[1].split(",")} if found else set()


def pass_that_frees(case: Case, name: str) -> str:
    """The pass since which a variable has been used outside its definition."""
    culprit = "TVM"
    for output in reversed(case.lowering.passes):
        func = output.mod["main"]
        try:
            free = tirx.analysis.undefined_vars(func.body, func.params)
        except Exception:
            # It refuses a variable that is used before it is defined, which is this very fault.
            culprit = output.name
            continue
        if name not in [var.name.replace(".", "_") for var in free]:
            break
        culprit = output.name
    return culprit
