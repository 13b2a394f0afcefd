"""The integer reasoning against brute force, on random expressions over small ranges."""

import itertools
import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from tvm_explorer.diagnostics.accesses.integers import conditions as conds
from tvm_explorer.diagnostics.accesses.integers.inversion import project, solve
from tvm_explorer.diagnostics.accesses.integers.refutation import refutes
from tvm_explorer.diagnostics.accesses.integers.search import points
from tvm_explorer.diagnostics.accesses.integers.solver import Solver
from tvm_explorer.diagnostics.accesses.integers.terms import INFINITY, Var, below, number
from tvm_explorer.diagnostics.accesses.safety.rolling import lattices

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
VARIABLES = [Var("a", 0, 3), Var("b", 0, 7), Var("c", 0, 2)]
ON_TERMS = {"min": conds.minimum, "max": conds.maximum}
ON_NUMBERS = {"min": min, "max": max}
TESTS = {
    "<": (conds.less, operator.lt),
    "=": (conds.equal, operator.eq),
    "!=": (lambda a, b: ~conds.equal(a, b), operator.ne),
}

scales = st.sampled_from([1, 2, 3, 4, 6, 8, 12, 24, 32])
sums = st.tuples(st.just("sum"), st.lists(st.just(0) | scales, min_size=3, max_size=3))
expressions = st.recursive(
    sums | st.integers(-9, 40),
    lambda inner: (
        st.tuples(st.sampled_from(["add", "add", "sub", "min", "max"]), inner, inner)
        | st.tuples(st.sampled_from(["floordiv", "mod", "mul"]), inner, scales)
        | st.tuples(st.sampled_from(["floordiv", "mod"]), sums, scales)
    ),
    max_leaves=5,
)
comparisons = st.tuples(st.sampled_from(list(TESTS)), expressions, expressions)
conjunctions = st.lists(comparisons, min_size=1, max_size=3)


def evaluate(tree, values, lift=int, functions=ON_NUMBERS):
    if isinstance(tree, int):
        return lift(tree)
    if tree[0] == "sum":
        return sum((value * k for value, k in zip(values, tree[1], strict=True)), lift(0))
    function = functions.get(tree[0]) or getattr(operator, tree[0])
    return function(*(evaluate(side, values, lift, functions) for side in tree[1:]))


def term_of(tree):
    return evaluate(tree, [var.term for var in VARIABLES], number, ON_TERMS)


def cond_of(tests):
    return conds.all_of(TESTS[op][0](term_of(a), term_of(b)) for op, a, b in tests)


def holds(tests, point):
    values = [point.get(var, 0) for var in VARIABLES]
    return all(TESTS[op][1](evaluate(a, values), evaluate(b, values)) for op, a, b in tests)


def grid(variables):
    ranges = [range(var.low, var.high + 1) for var in variables]
    return [dict(zip(variables, values, strict=True)) for values in itertools.product(*ranges)]


@seeded
@given(expressions)
def test_the_normal_form_keeps_values_and_its_bounds_hold(tree):
    term = term_of(tree)
    for point in grid(VARIABLES):
        value = evaluate(tree, list(point.values()))
        assert term.at(point) == term.digits.at(point) == value
        assert term.bounds[0] <= value <= term.bounds[1]


@seeded
@given(conjunctions)
def test_conditions_are_decided_as_by_brute_force(tests):
    cond = cond_of(tests)
    wanted = [point for point in grid(VARIABLES) if holds(tests, point)]
    assert [point for point in grid(VARIABLES) if not (~cond).at(point)] == wanted
    assert not (wanted and refutes(cond))
    example = Solver(10).example(cond)
    assert holds(tests, example) if wanted else example is None
    box = {var: (var.low, var.high) for var in VARIABLES}
    assert list(points(cond, box, VARIABLES)) == wanted[::-1]


@seeded
@given(st.lists(expressions, min_size=1, max_size=2), st.lists(comparisons, max_size=1), st.data())
def test_a_solution_lists_each_iteration_that_hits_an_element_once(trees, guard, data):
    index = [term_of(tree) for tree in trees]
    element = [Var("element", term.bounds[0] - 1, term.bounds[1] + 1) for term in index]
    equations = [term - var.term for term, var in zip(index, element, strict=True)]
    solution = solve(VARIABLES, equations, cond_of(guard))
    some = data.draw(st.sampled_from(grid(VARIABLES)))
    at = {
        var: term.at(some) + data.draw(st.integers(0, 1))
        for term, var in zip(index, element, strict=True)
    }
    box = {var: (x, x) for var, x in at.items()} | {v: (v.low, v.high) for v in solution.free}
    found = [
        tuple(solution.values[var].at(at | free) for var in VARIABLES)
        for free in points(solution.cond, box, solution.free)
    ]
    assert sorted(found) == [
        tuple(point.values())
        for point in grid(VARIABLES)
        if holds(guard, point) and [term.at(point) for term in index] == list(at.values())
    ]


@seeded
@given(conjunctions)
def test_a_projection_never_claims_too_much(tests):
    kept, *hidden = VARIABLES
    cond, exact = project(cond_of(tests), hidden)
    for point in grid([kept]):
        exists = any(holds(tests, point | rest) for rest in grid(hidden))
        assert cond.at(point) == exists if exact else cond.at(point) <= exists


@seeded
@given(st.sets(st.integers(0, 40), min_size=1))
def test_lattices_cover_exactly_the_offsets(offsets):
    terms = list(lattices(sorted(offsets)))
    assert {term.at(point) for term in terms for point in grid(list(term.variables))} == offsets


def test_digits_of_a_symbolic_shape_come_back():
    n = Var("n", 1, INFINITY).term
    i, j = below("i", Var("m", 1, INFINITY).term).term, below("j", n).term
    assert ((i * n + j) // n, (i * n + j) % n) == (i, j)
    assert (i * n + j + 1) // n != i
