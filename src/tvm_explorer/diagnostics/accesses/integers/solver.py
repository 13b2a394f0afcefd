"""Decides conditions within a deadline: by the quick test, by trying corners, and else by Z3."""

import importlib
from contextlib import suppress
from functools import cache
from typing import Any

from tvm_explorer.diagnostics.accesses.integers.clock import (
    check_time,
    seconds_left,
)
from tvm_explorer.diagnostics.accesses.integers.conditions import TRUE, Cond, Test, all_of
from tvm_explorer.diagnostics.accesses.integers.refutation import refutes
from tvm_explorer.diagnostics.accesses.integers.terms import (
    INFINITY,
    Atom,
    Choice,
    Opaque,
    Product,
    Quotient,
    Term,
    Var,
)

Point = dict[Var, int]
_QUERY_SHARE = 0.2
"""The part of the budget that one query may take, so that a hard one does not starve the rest."""


class Undecided(Exception):
    """The question is beyond the analysis. The message says why."""


class Solver:
    def __init__(self, budget_s: float) -> None:
        self._query_s = budget_s * _QUERY_SHARE
        self._answers: dict[Cond, Point | None] = {}
        self.assumed = TRUE
        """What is known of the symbolic sizes."""

    def example(self, cond: Cond) -> Point | None:
        """Values of its variables for which `cond` holds, or None if there are none."""
        if cond.is_false:
            return None
        check_time()
        if cond not in self._answers:
            self._answers[cond] = self._decide(self.assumed & cond)
        return self._answers[cond]

    def is_impossible(self, cond: Cond) -> bool:
        """False also where that could not be decided."""
        try:
            return self.example(cond) is None
        except Undecided:
            return False

    def implies(self, facts: Cond, goal: Cond) -> bool:
        known = facts.conjuncts
        return all(part in known or self.is_impossible(facts & ~part) for part in goal.conjuncts)

    def simplify(self, cond: Cond, facts: Cond) -> Cond:
        """`cond` without the conjuncts that follow from `facts`."""
        return all_of(part for part in cond.conjuncts if not self.implies(facts, part))

    def _decide(self, cond: Cond) -> Point | None:
        with suppress(Undecided):
            if (corner := _holds_at_a_corner(cond)) is not None and not _is_opaque(cond):
                return corner
        if refutes(cond):
            return None
        example = _ask_z3(cond, min(self._query_s, seconds_left()))
        if example is not None and _is_opaque(cond):
            raise Undecided("that depends on the data")
        return example


def _is_opaque(node: Cond | Term | Atom) -> bool:
    match node:
        case Cond():
            return _is_opaque(node.term) or any(map(_is_opaque, node.parts))
        case Term():
            return any(map(_is_opaque, node.parts))
        case Quotient():
            return _is_opaque(node.top) or _is_opaque(node.bottom)
        case Product():
            return any(map(_is_opaque, node.factors))
        case Choice():
            return _is_opaque(node.cond) or _is_opaque(node.then) or _is_opaque(node.other)
    return isinstance(node, Opaque)


def _holds_at_a_corner(cond: Cond) -> Point | None:
    first = {var: int(max(var.low, min(var.high, 0))) for var in cond.variables}
    last = {var: int(var.high) if var.high < INFINITY else first[var] for var in first}
    return next((corner for corner in (first, last) if cond.at(corner)), None)


@cache
def _z3() -> Any:
    # The import takes as long as several verdicts, and most never need it.
    return importlib.import_module("z3")


def _ask_z3(cond: Cond, seconds: float) -> Point | None:
    z3 = _z3()
    script = _Script()
    text = script.text(cond)
    solver = z3.SimpleSolver()
    solver.set("timeout", max(1, int(seconds * 1000)))
    solver.from_string(text)
    answer = solver.check()
    if answer == z3.unsat:
        return None
    if answer != z3.sat:
        raise Undecided("the solver found neither a proof nor a counterexample in time")
    model = solver.model()
    values = {declared.name(): model[declared].as_long() for declared in model.decls()
              if declared.name().startswith("v")}  # fmt: skip
    return {
        var: values.get(script.names.get(var, ""), int(max(var.low, min(var.high, 0))))
        for var in cond.variables
    }


class _Script:
    """A condition in SMT-LIB, which Z3 parses much faster than its Python API builds terms."""

    def __init__(self) -> None:
        self.names: dict[Atom, str] = {}
        self._lines: list[str] = []

    def text(self, cond: Cond) -> str:
        goal = self._cond(cond)
        return "\n".join([*self._lines, f"(assert {goal})"])

    def _cond(self, cond: Cond) -> str:
        if cond.test in (Test.NOT_NEGATIVE, Test.ZERO):
            return f"({cond.test.value} {self._term(cond.term)} 0)"
        unit = "true" if cond.test is Test.ALL else "false"
        return f"({cond.test.value} {unit} {' '.join(map(self._cond, cond.parts))})"

    def _term(self, term: Term) -> str:
        parts = [f"(* {_integer(k)} {self._atom(atom)})" for atom, k in term.parts.items()]
        return f"(+ 0 {_integer(term.constant)} {' '.join(parts)})"

    def _atom(self, atom: Atom) -> str:
        if atom not in self.names:
            name = self.names[atom] = f"{'v' if isinstance(atom, Var) else 'a'}{len(self.names)}"
            facts = self._definition(atom, name)
            if atom.low > -INFINITY:
                facts.append(f"(>= {name} {_integer(int(atom.low))})")
            if atom.high < INFINITY:
                facts.append(f"(<= {name} {_integer(int(atom.high))})")
            self._lines += [f"(declare-const {name} Int)", *(f"(assert {f})" for f in facts)]
        return self.names[atom]

    def _definition(self, atom: Atom, name: str) -> list[str]:
        if isinstance(atom, Quotient):
            top, bottom = self._term(atom.top), self._term(atom.bottom)
            rest = f"(- {top} (* {bottom} {name}))"
            positive = f"(and (<= 0 {rest}) (< {rest} {bottom}))"
            if atom.bottom.bounds[0] >= 1:
                return [positive]
            other = f"(ite (= {bottom} 0) (= {name} 0) (and (>= 0 {rest}) (> {rest} {bottom})))"
            return [f"(ite (> {bottom} 0) {positive} {other})"]
        if isinstance(atom, Product):
            return [f"(= {name} (* {' '.join(map(self._atom, atom.factors))}))"]
        if isinstance(atom, Choice):
            branches = f"{self._term(atom.then)} {self._term(atom.other)}"
            return [f"(= {name} (ite {self._cond(atom.cond)} {branches}))"]
        return []


def _integer(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"
