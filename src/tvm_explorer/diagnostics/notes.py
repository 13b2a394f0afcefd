"""Rules that report what was noticed while the user's code ran."""

from collections.abc import Iterator

from tvm_explorer.diagnostics.case import Case
from tvm_explorer.diagnostics.rule import Problem, Rule


def noted(name: str) -> Rule:
    def check(case: Case) -> Iterator[Problem]:
        for note in case.replayer.program.notes:
            if note.rule == name:
                yield Problem(note.message, subject=note, line=note.line)

    return Rule(name, "warning", check, needs_lowering=False)
