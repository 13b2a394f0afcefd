"""MetaSchedule's evolutionary search, as a source of candidates. The caller measures them."""

import importlib.util
import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import tvm
from cachetools import LRUCache
from tvm import s_tir
from tvm.s_tir import meta_schedule as ms

from tvm_explorer.diagnostics.case import Case, Cases
from tvm_explorer.lowering.arithmetic import Number
from tvm_explorer.lowering.launch_plan import size_variables
from tvm_explorer.runners.signature import specialized
from tvm_explorer.schedule.draft import make_step
from tvm_explorer.schedule.steps import Steps
from tvm_explorer.tuning import spaces
from tvm_explorer.tuning.adopting import adopt, unscheduled
from tvm_explorer.tuning.candidates import Candidate, Outcome
from tvm_explorer.tuning.sampling import sample

_BATCH = 8
_EVOLVED = 6
"""Of each batch, once there are parents. The rest are random, to find other kinds of schedule."""
_WARM_UP = 12
_PARENTS = 6
_POPULATION = 32
_FAILED_S = 1e10
_searches: LRUCache[int, "_Search"] = LRUCache(2)


def propose(
    case: Case, sizes: Mapping[str, Number], seed: int, outcomes: Sequence[Outcome]
) -> list[Candidate]:
    """The next candidates of the search with this seed. A new worker resumes from `outcomes`."""
    if seed not in _searches:
        _searches[seed] = _Search(unscheduled(case), sizes, seed + len(outcomes))
    search = _searches[seed]
    search.learn(outcomes)
    return search.propose()


class _Search:
    def __init__(self, start: Case, sizes: Mapping[str, Number], seed: int) -> None:
        self._edits = start.steps
        is_symbolic = any(loop.extent is None for loop in start.nest.loops)
        if size_variables(start.nest.func):  # MetaSchedule tiles only constant extents.
            fixed = tvm.ir.save_json(specialized(start.nest.func, sizes))
            program = replace(start.replayer.program, function=fixed, reference=None)
            start = Cases(program).get((), start.target)
        self._start = start
        self._mod = tvm.IRModule({"main": start.nest.func})
        self._random = random.Random(seed)
        self._target = spaces.search_target(start.target)
        generators = spaces.generators(start.target, is_symbolic)
        self._sketches = [
            sketch
            for generator in generators
            for sketch in self._context(generator).generate_design_space()
        ]
        self._database = ms.database.MemoryDatabase()
        self._workload = self._database.commit_workload(self._mod)
        self._model = _cost_model()
        self._learnt = 0
        self._evolving = self._context(generators[0], _evolution(self._model is not None))
        self._evolving.pre_tuning(2**30, _EVOLVED, self._sketches, self._database, self._model)

    def learn(self, outcomes: Sequence[Outcome]) -> None:
        candidates, results = [], []
        for outcome in outcomes[self._learnt :]:
            sch = s_tir.Schedule(self._mod)
            s_tir.schedule.Trace.apply_json_to_schedule(json.loads(outcome.trace), sch)
            seconds = [outcome.seconds or _FAILED_S]
            if outcome.seconds:
                record = ms.database.TuningRecord(sch.trace, self._workload, seconds, self._target)
                self._database.commit_tuning_record(record)
            candidates.append(ms.MeasureCandidate(sch, []))
            results.append(ms.runner.RunnerResult(seconds, None))
        self._learnt = len(outcomes)
        if self._model is not None and len(self._database):
            self._model.update(self._evolving, candidates, results)

    def propose(self) -> list[Candidate]:
        schedules = []
        if len(self._database) >= _WARM_UP:
            schedules = [it.sch for it in self._evolving.generate_measure_candidates() or ()]
        postprocs, is_gpu = self._evolving.space_generator.postprocs, self._start.target.is_gpu
        for sketch in self._random.choices(self._sketches, k=_BATCH - len(schedules)):
            schedules.append(sample(self._mod, sketch, postprocs, is_gpu, self._random))
        candidates = []
        for sch in schedules:
            if sch is not None and (steps := adopt(self._start, sch)) is not None:
                trace = json.dumps(sch.trace.as_json(), default=lambda number: number.value)
                candidates.append(Candidate(self._of_the_function(steps), trace))
        return candidates

    def _of_the_function(self, steps: Steps) -> Steps:
        """With each split's outer factor left open, so that it can be edited and fits any size."""
        opened = list(self._edits)
        for move in self._start.replayer.replay(steps).moves:
            step, factors = move.step, move.step.get("factors")
            if step.primitive == "split" and None not in factors:
                values = {**dict(step.arguments), "factors": (None, *factors[1:])}
                step = make_step(move.before.nest, "split", values)
            opened.append(step)
        return tuple(opened)

    def _context(self, generator: Any, strategy: Any = None) -> Any:
        """`ms.TuneContext()` would first import all of TVM's tensor intrinsics, slowly."""
        threads, seed, logger = 1, self._random.randrange(1, 2**31 - 1), lambda *_: None
        context = ms._ffi_api.TuneContext(
            self._mod, self._target, generator.clone(), strategy, "main", threads, seed, logger
        )
        ms._ffi_api.TuneContextInitialize(context)
        return context


def _cost_model() -> Any:
    if importlib.util.find_spec("xgboost") is None:
        return None
    return ms.cost_model.XGBModel(num_warmup_samples=_WARM_UP, early_stopping_rounds=10)


def _evolution(has_model: bool) -> Any:
    """TVM's population of 512 takes minutes a round. With no model, the best are mutated once."""
    population = _POPULATION if has_model else 2 * _PARENTS
    return ms.search_strategy.EvolutionarySearch(
        population_size=population,
        init_measured_ratio=(_PARENTS if has_model else _PARENTS // 2) / population,
        init_min_unmeasured=0,
        genetic_num_iters=3 if has_model else 1,
        eps_greedy=0,
    )
