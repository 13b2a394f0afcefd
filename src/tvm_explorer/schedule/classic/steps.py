"""Turns what a classic schedule declares into ordinary steps.

Stages are derived first, in the script's order. Then, from the outputs back, each one is attached
before its own loops are reshaped, because attaching a stage makes its loops anew.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tvm_explorer.errors import StepRefused
from tvm_explorer.schedule import ir
from tvm_explorer.schedule.classic.declared import (
    Axis,
    CacheRead,
    CacheWrite,
    Call,
    Declared,
    DeclaredStage,
    Factoring,
)
from tvm_explorer.schedule.draft import make_step
from tvm_explorer.schedule.nest import Nest
from tvm_explorer.schedule.replay import Replayer
from tvm_explorer.schedule.steps import UNREPEATABLE, Loop, Stage, Step, Steps
from tvm_explorer.schedule.tree import LoopNode, StageNode

Loops = dict[Axis, Loop]
_PHASES = "software_pipeline_stage"


def steps_of(replayer: Replayer, declared: Declared) -> Steps:
    """A step that TVM refuses is kept, and the calls that need its result are passed over."""
    translator = _Translator(replayer, declared)
    translator.run()
    refused = (
        Step(UNREPEATABLE, (("error", c.value),), c.method, c.line) for c in declared.refused
    )
    return (*translator.steps, *refused)


@dataclass
class _Part:
    """One block of a stage. Only a stage with several outputs has more than one."""

    block: Stage
    slots: dict[Axis, int]
    """The position of each of the stage's own axes among the block's."""
    loops: Loops = field(default_factory=dict)


def _in_order(axes: tuple[Axis, ...]) -> dict[Axis, int]:
    return {axis: slot for slot, axis in enumerate(axes)}


class _Translator:
    def __init__(self, replayer: Replayer, declared: Declared) -> None:
        self._replayer, self._declared = replayer, declared
        self._state = replayer.replay(()).state
        self.steps: list[Step] = []
        self._parts: dict[int, list[_Part]] = {}
        self._doubled: dict[Stage, int | None] = {}
        self._reductions: list[tuple[Stage, int | None]] = []
        blocks = iter(stage for stage in self._nest.stages if stage.scope_stage is None)
        for root in declared.roots:
            self._parts[root.stage] = [
                _Part(next(blocks).ref, _in_order(root.axes)) for _ in range(root.blocks)
            ]

    @property
    def _nest(self) -> Nest:
        return self._state.nest

    def run(self) -> None:
        for derivation in self._declared.derivations:
            with self._unless_refused():
                if isinstance(derivation, CacheRead):
                    self._cache_read(derivation)
                elif isinstance(derivation, CacheWrite):
                    self._cache_write(derivation)
                else:
                    self._factor(derivation)
        stages = [stage for stage in self._declared.stages if stage.number in self._parts]
        for stage in stages:
            if stage.place and stage.place.method == "compute_inline":
                for part in self._parts.pop(stage.number):
                    with self._unless_refused():
                        self._take("compute_inline", stage.place.line, block=part.block)
        for stage in reversed(stages):
            shared: dict[tuple[Loop, ...], Loops] = {}
            for part in self._parts.get(stage.number, ()):
                with self._unless_refused():
                    self._schedule(stage, part, shared)
        for block, line in self._reductions:
            self._initialise_outside(self._nest.stage(block), line)
        for loop in reversed(self._nest.loops):
            with self._unless_refused():
                self._fetch_ahead(self._nest.loop(loop.ref))

    @contextlib.contextmanager
    def _unless_refused(self) -> Iterator[None]:
        try:
            yield
        except (StepRefused, KeyError):
            # A name may be missing only because the step that makes it was refused.
            if not self._replayer.replay(tuple(self.steps)).refusals:
                raise

    def _take(self, primitive: str, line: int | None, **values: Any) -> list[Any]:
        self.steps.append(make_step(self._nest, primitive, values, line))
        self._state = self._replayer.apply(self._state, self.steps[-1])
        return self._state.made()

    def _cache_read(self, cache: CacheRead) -> None:
        if cache.source in self._declared.parameters:
            buffer = self._nest.func.params[self._declared.parameters[cache.source]]
        else:
            writers = [self._nest.stage(part.block) for part in self._parts[cache.source]]
            buffer = [written for stage in writers for written in stage.writes][cache.output]
        wanted = {part.block for reader in cache.readers for part in self._parts[reader]}
        key = ir.identity(buffer)
        reading = [s for s in self._nest.stages if key in s.read_keys and s.scope_stage is None]
        readers = [stage for stage in reading if stage.ref in wanted]
        if not readers:
            return  # TVM has simplified the read away.
        (block,) = self._take(
            "cache_read",
            cache.line,
            block=readers[0].ref,
            read_buffer_index=list(map(ir.identity, readers[0].reads)).index(key),
            storage_scope=cache.scope,
            consumer_blocks=() if readers == reading else tuple(s.ref for s in readers),
        )
        self._parts[cache.stage] = [_Part(block, _in_order(cache.axes))]

    def _cache_write(self, cache: CacheWrite) -> None:
        renamed = dict(zip(cache.source_axes, cache.axes, strict=True))
        computing, copies = self._parts[cache.source], []
        for part in computing:
            for index in range(len(self._nest.stage(part.block).writes)):
                values = {"write_buffer_index": index, "storage_scope": cache.scope}
                (copy,) = self._take("cache_write", cache.line, block=part.block, **values)
                copies.append(_Part(copy, _in_order(cache.source_axes)))
            part.slots = {renamed.get(axis, axis): slot for axis, slot in part.slots.items()}
        self._parts[cache.stage], self._parts[cache.source] = computing, copies

    def _factor(self, factoring: Factoring) -> None:
        (part,) = self._parts[factoring.source]
        loops = self._first_loops(part, attached=False)
        for call in factoring.calls:
            self._reshape(part.block, loops, call, tighten=False)
        chain = [loop.ref for loop in self._nest.stage(part.block).scope_loops]
        values = {"loop": loops[factoring.axis], "factor_axis": factoring.position}
        (block,) = self._take("rfactor", factoring.line, **values)
        # The new block has a copy of each loop, in the same order.
        partial, combining = self._nest.stage(block), self._nest.stage(part.block)
        slots = {
            axis: _slot_of(partial, partial.scope_loops[chain.index(loop)])
            for axis, loop in loops.items()
        }
        self._parts[factoring.stage] = [_Part(block, slots)]
        order = sorted(range(len(combining.axes)), key=lambda slot: combining.axes[slot].reduces)
        part.slots = dict(zip(factoring.source_axes, order, strict=True))

    def _schedule(
        self, stage: DeclaredStage, part: _Part, shared: dict[tuple[Loop, ...], Loops]
    ) -> None:
        self._store(stage, part, ("set_scope", "storage_align"))
        attached = self._attach(stage, part)
        if part.block not in self._nest:
            return
        hosts = any(s.place and s.place.value == stage.number for s in self._declared.stages)
        if stage.reshapes or stage.marks or hosts or not attached:
            loops = self._first_loops(part, attached)
            # The outputs of one stage share their loops until they are attached.
            part.loops = shared.setdefault(tuple(loops.values()), loops)
            if part.loops is loops:
                self._run_loops(stage, part)
        self._store(stage, part, ("double_buffer", "rolling_buffer"))

    def _attach(self, stage: DeclaredStage, part: _Part) -> bool:
        if stage.place is None:
            return False
        node = self._nest.stage(part.block)
        if not self._nest.consumers(node) and not self._nest.is_output(node):
            self._take("compute_inline", stage.place.line, block=part.block)  # Nothing reads it.
            return False
        hosts = any(s.place and s.place.value == stage.number for s in self._declared.stages)
        with self._unless_refused():
            self._take(
                "compute_at",
                stage.place.line,
                block=part.block,
                loop=self._parts[stage.place.value][0].loops[stage.place.axes[0]],
                preserve_unit_loops=bool(stage.reshapes or stage.marks or hosts),
            )
            return True
        return False

    def _first_loops(self, part: _Part, attached: bool) -> Loops:
        node = self._nest.stage(part.block)
        by_slot: list[LoopNode | None]
        if attached:
            by_slot = list(node.scope_loops[-len(node.axes) :])
        else:
            by_slot = [
                next((loop for loop in node.scope_loops if ir.identity(loop.var) in a.uses), None)
                for a in node.axes
            ]
        # A reduction whose range depends on another axis has its loop inside the block.
        by_slot += [inner for inner in node.below() if isinstance(inner, LoopNode)]
        return {axis: loop.ref for axis, slot in part.slots.items() if (loop := by_slot[slot])}

    def _run_loops(self, stage: DeclaredStage, part: _Part) -> None:
        lines = [call.line for call in (*stage.reshapes, *stage.marks, stage.place) if call]
        if not lines:
            return
        bound = {mark.axes[0] for mark in stage.marks if mark.method == "bind"}
        across_threads = [
            m for m in stage.marks if m.method == "bind" and m.axes[0] in stage.reductions
        ]
        for call in reversed(stage.reshapes):
            if bound & set(call.made):
                bound |= set(call.axes)
        before = len(self.steps), self._state, dict(part.loops)
        self._reshape_all(stage, part, bound, lines[0], bool(across_threads))
        if across_threads and self._loses_guard(stage, part):
            del self.steps[before[0] :]
            self._state = before[1]
            part.loops.clear()
            part.loops.update(before[2])
            self._reduce_in_registers(stage, part, bound, across_threads[0].line)
        self._mark(stage.marks, part.loops)
        if across_threads:
            self._give_a_block(part.block, across_threads[0].line)
        if stage.reductions and not across_threads:
            reorders = [call.line for call in stage.reshapes if call.method == "reorder"]
            self._reductions += [(part.block, line) for line in reorders[-1:]]

    def _give_a_block(self, block: Stage, line: int | None) -> None:
        """With no launch around a reduction, TVM would put its scratch in global memory."""
        first = self._nest.stage(block).kernel_loop
        if first and first.role != "spatial":
            outermost = next(loop for loop in (*first.scope_loops, first) if loop.role != "spatial")
            (unit,) = self._take("add_unit_loop", line, block_or_loop=outermost.ref)
            self._take("bind", line, loop=unit, thread_axis="blockIdx.x")

    def _reshape_all(
        self, stage: DeclaredStage, part: _Part, bound: set[Axis], line: int | None, across: bool
    ) -> None:
        self._reorder(part.block, [part.loops[axis] for axis in stage.axes], line)
        for call in stage.reshapes:
            with self._unless_refused():
                self._reshape(part.block, part.loops, call, tighten=not bound & set(call.made))
        if across:
            # Modern TVM combines threads' values only in the innermost loops.
            order = sorted(self._leaves(stage, part), key=lambda axis: axis in stage.reductions)
            self._reorder(part.block, [part.loops[axis] for axis in order], line)

    def _leaves(self, stage: DeclaredStage, part: _Part) -> list[Axis]:
        return sorted(part.loops, key=lambda a: len(self._nest.loop(part.loops[a]).outer_loops))

    def _loses_guard(self, stage: DeclaredStage, part: _Part) -> bool:
        """TVM stores the result of a reduction across threads without the guard of a tail."""
        node = self._nest.stage(part.block)
        guarded = set(map(ir.identity, ir.variables(node.stmt.predicate)))
        loops = node.own_loops if node.scope == "local" else node.scope_loops
        spatial = [loop for loop in loops if loop.role == "spatial" and loop.extent != 1]
        return len(node.writes) == 1 and any(ir.identity(loop.var) in guarded for loop in spatial)

    def _reduce_in_registers(
        self, stage: DeclaredStage, part: _Part, bound: set[Axis], line: int | None
    ) -> None:
        """A copy takes over the spatial loops, and keeps their guard."""
        spatial = tuple(axis for axis in stage.axes if axis not in stage.reductions)
        values = {"write_buffer_index": 0, "storage_scope": "local"}
        (block,) = self._take("cache_write", line, block=part.block, **values)
        copy = _Part(block, _in_order(spatial))
        copy.loops = self._first_loops(copy, attached=True)
        self._reshape_all(_restricted(stage, False), copy, bound, line, False)
        self._mark([m for m in stage.marks if m.axes[0] in copy.loops], copy.loops)
        innermost = copy.loops[self._leaves(stage, copy)[-1]]
        self._take("compute_at", line, block=part.block, loop=innermost, preserve_unit_loops=True)
        inner = self._first_loops(part, attached=True)
        self._reorder(part.block, [inner[axis] for axis in stage.axes], line)
        part.loops.clear()
        part.loops.update({axis: inner[axis] for axis in inner if axis in stage.reductions})
        self._reshape_all(_restricted(stage, True), part, bound, line, False)
        part.loops.update(copy.loops)

    def _reshape(self, block: Stage, loops: Loops, call: Call, tighten: bool) -> None:
        taken = [loops[axis] for axis in call.axes]
        if call.method == "reorder":
            self._reorder(block, taken, call.line)
            return
        if call.method == "split":
            # Classic TVM kept a factor above the extent only for loops that are bound.
            most = (tighten and self._nest.loop(taken[0]).extent) or None
            factors = tuple(factor and min(factor, most or factor) for factor in call.value)
            made = self._take("split", call.line, loop=taken[0], factors=factors)
        elif taken:
            chain = [loop.ref for loop in self._nest.stage(block).scope_loops]
            rest = chain[min(map(chain.index, taken)) :] if set(taken) <= set(chain) else []
            self._reorder(block, [*taken, *(ref for ref in rest if ref not in taken)], call.line)
            made = self._take("fuse", call.line, loops=tuple(taken))
        else:
            around = next(iter(loops.values()), block)
            made = self._take("add_unit_loop", call.line, block_or_loop=around)
        for axis in call.axes:
            del loops[axis]
        loops.update(zip(call.made, made, strict=True))

    def _reorder(self, block: Stage, order: list[Loop], line: int | None) -> None:
        depths = [len(self._nest.loop(ref).outer_loops) for ref in order]
        if depths != sorted(depths):
            self._take("reorder", line, ordered_loops=tuple(order))

    def _mark(self, marks: Any, loops: Loops) -> None:
        for mark in marks:
            with self._unless_refused():
                loop = loops[mark.axes[0]]
                node = self._nest.loop(loop)
                if mark.method == "pragma":
                    key, value = mark.value
                    if key not in node.stmt.annotations:
                        self._take(
                            "annotate", mark.line, block_or_loop=loop, ann_key=key, ann_val=value
                        )
                elif node.kind == "serial":
                    extra = {"thread_axis": mark.value} if mark.method == "bind" else {}
                    self._take(mark.method, mark.line, loop=loop, **extra)

    def _store(self, stage: DeclaredStage, part: _Part, methods: tuple[str, ...]) -> None:
        for call in (call for call in stage.storage if call.method in methods):
            with self._unless_refused():
                if call.method == "double_buffer":
                    self._doubled[part.block] = call.line
                    continue
                for index, buffer in enumerate(self._nest.stage(part.block).writes):
                    self._store_buffer(call, part.block, index, buffer)

    def _store_buffer(self, call: Call, block: Stage, index: int, buffer: Any) -> None:
        if call.method == "rolling_buffer":
            self._take(call.method, call.line, block=block, write_buffer_index=index)
        elif call.method == "storage_align":
            values = dict(zip(("axis", "factor", "offset"), call.value, strict=True))
            self._take(call.method, call.line, block=block, buffer_index=index, **values)
        elif buffer.scope() != call.value:
            self._take(
                call.method, call.line, block=block, buffer_index=index, storage_scope=call.value
            )

    def _initialise_outside(self, stage: StageNode, line: int | None) -> None:
        """As classic TVM did. Otherwise the innermost loop would test for the first turn."""
        loops = stage.own_loops
        first = next((loop for loop in loops if loop.role != "spatial"), None)
        inside = loops[loops.index(first) :] if first else []
        if first and any(loop.role == "spatial" and loop.extent != 1 for loop in inside):
            try:
                self._take("decompose_reduction", line, block=stage.ref, loop=first.ref)
            except StepRefused:
                self.steps.pop()  # The values are the same without it.

    def _fetch_ahead(self, loop: LoopNode) -> None:
        """Double buffering is now a software pipeline of the loop that the stage is computed at."""
        early = [s for s in loop.stages_below if s.ref in self._doubled and s.attached_at is loop]
        if not early or loop.extent == 1:
            return
        line = self._doubled[early[0].ref]
        for stage in early:
            early += [s for s in self._nest.producers(stage) if s in loop.stages_below]
        phases: list[int] = []
        for child in loop.children:
            is_early = any(stage is child or stage in child.stages_below for stage in early)
            # An inner pipeline counts as its start, its loop and its end.
            is_pipeline = isinstance(child, LoopNode) and _PHASES in child.stmt.annotations
            phases += [0 if is_early else 1] * (3 if is_pipeline else 1)
        for key, value in ((_PHASES, phases), ("software_pipeline_order", range(len(phases)))):
            self._take("annotate", line, block_or_loop=loop.ref, ann_key=key, ann_val=tuple(value))


def _slot_of(stage: StageNode, loop: LoopNode) -> int:
    return next(n for n, axis in enumerate(stage.axes) if ir.identity(loop.var) in axis.uses)


def _restricted(stage: DeclaredStage, to_reductions: bool) -> DeclaredStage:
    """The stage with only its reduction axes, or only the others."""

    def kept(axes: tuple[Axis, ...]) -> tuple[Axis, ...]:
        return tuple(axis for axis in axes if (axis in stage.reductions) == to_reductions)

    calls = [replace(call, axes=kept(call.axes)) for call in stage.reshapes if kept(call.axes)]
    return replace(stage, axes=kept(stage.axes), reshapes=tuple(calls))
