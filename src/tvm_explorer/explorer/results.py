"""What was measured, as values, as a table and as the page shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

from tvm_explorer import words
from tvm_explorer.explorer.document import Document
from tvm_explorer.explorer.ids import key_of
from tvm_explorer.runners.results import KernelResources, Measurement
from tvm_explorer.schedule.steps import Steps

if TYPE_CHECKING:
    import pandas

_MEASURED = ("target", "device", "correct", "median_s", "spread_s", "gflop_per_s", "gb_per_s")
_RESOURCES = ("threads", "shared_bytes", "registers", "spill_bytes", "occupancy")


@dataclass(frozen=True, repr=False)
class Result:
    label: str
    target: str
    steps: Steps
    device: str | None = None
    """What really ran it. None if nothing did."""
    correct: bool | None = None
    """None if it was only built."""
    median_s: float | None = None
    spread_s: float | None = None
    note: str | None = None
    step: int | None = None
    """The index of the step that made it wrong."""
    operations: float | None = None
    moved_bytes: int | None = None
    resources: tuple[KernelResources, ...] = ()
    sizes: Mapping[str, Any] = field(default_factory=dict)
    factors: Mapping[str, int] = field(default_factory=dict)
    """Its place in a sweep."""

    @classmethod
    def of(
        cls, label: str, document: Document, measured: Measurement, given: Mapping[str, Any]
    ) -> Result:
        copied = {
            it.name: getattr(measured, it.name) for it in fields(cls) if it.name in vars(measured)
        }
        copied["device"] = measured.device or None
        sizes = {name: value for name, value in given.items() if isinstance(value, Real)}
        return cls(label, document.target, document.steps, sizes=sizes, **copied)

    @property
    def gflop_per_s(self) -> float | None:
        return self._billions_a_second(self.operations)

    @property
    def gb_per_s(self) -> float | None:
        return self._billions_a_second(self.moved_bytes)

    def _billions_a_second(self, count: float | None) -> float | None:
        return count / self.median_s / 1e9 if count is not None and self.median_s else None

    @cached_property
    def for_page(self) -> dict[str, Any]:
        return {
            "key": key_of(self.steps, self.target),
            **{name: getattr(self, name) for name in ("label", *_MEASURED, "note")},
            "resources": [describe(kernel) for kernel in self.resources],
        }

    @property
    def summary(self) -> str:
        if self.median_s is None:
            verdict = "built only" if self.correct is None else "wrong"
            text = f"{verdict} for {self.target}."
        else:
            time = f"{self.median_s * 1e3:.4g} ms ± {(self.spread_s or 0) * 1e3:.2g}"
            rates = f"{self.gflop_per_s or 0:.4g} GFLOP/s, {self.gb_per_s or 0:.4g} GB/s"
            text = f"{time}, {rates}, right values, {self.target} on {self.device}."
        lines = [f"{text} {self.note}" if self.note else text]
        lines += [f"    {kernel.kernel}: {describe(kernel)}" for kernel in self.resources]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in (*_MEASURED, "note", "step")}
        values["resources"] = [asdict(kernel) for kernel in self.resources]
        kept = ("device", "note")
        return {name: it for name, it in values.items() if it is not None or name in kept}

    def __repr__(self) -> str:
        return f"{self.label}: {self.summary}"


def describe(kernel: KernelResources) -> str:
    parts = [
        words.counted(kernel.threads, "thread"),
        f"{words.in_bytes(kernel.shared_bytes)} shared",
    ]
    if kernel.registers is not None:
        parts.append(words.counted(kernel.registers, "register"))
        parts.append(f"{words.in_bytes(kernel.spill_bytes or 0)} spilled")
        if kernel.local_bytes:
            parts.append(f"{words.in_bytes(kernel.local_bytes)} of stack")
        parts.append(f"{kernel.occupancy:.0%} occupancy")
    return ", ".join(parts)


def frame(results: Mapping[int, Result]) -> pandas.DataFrame:
    """Of several kernels, a row holds the most that one takes, and the least occupancy."""
    import pandas

    columns = ["variant", *_MEASURED, *_RESOURCES, "note"]
    rows = []
    for result in results.values():
        row = {"variant": result.label, "note": result.note}
        row |= {name: getattr(result, name) for name in _MEASURED}
        row |= {name: _worst(result.resources, name) for name in _RESOURCES}
        for name, value in {**result.sizes, **result.factors}.items():
            row[f"{name}_" if name in columns else name] = value
        rows.append(row)
    more = dict.fromkeys(name for row in rows for name in row if name not in columns)
    table = pandas.DataFrame(rows, index=list(results), columns=[*columns, *more])
    floats = ("median_s", "spread_s", "gflop_per_s", "gb_per_s", "occupancy")
    return table.astype({**dict.fromkeys(_RESOURCES, "Int64"), **dict.fromkeys(floats, float)})


def _worst(kernels: Sequence[KernelResources], name: str) -> Any:
    values = [value for kernel in kernels if (value := getattr(kernel, name)) is not None]
    return (min if name == "occupancy" else max)(values, default=None)
