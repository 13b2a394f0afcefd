"""The methods of an `Explorer` that run kernels and search for faster ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tvm_explorer.explorer.benchmarks import Benchmarks, as_plain
from tvm_explorer.explorer.results import Result

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


class Running:
    benchmarks: Benchmarks

    @property
    def results(self) -> pandas.DataFrame:
        """One row for each measurement. `restore` takes a row's index."""
        return self.benchmarks.table()

    def benchmark(self, given: Mapping[str, Any] | None = None, /, **more: Any) -> Result | None:
        """Build, check the values and time. Give sizes and inputs by name: `n=512, A=array`.

        On the browser's GPU this, `sweep` and `tune` return None at once, and go on behind.
        """
        return self.benchmarks.run_on_device(self.benchmarks.benchmark(), {**(given or {}), **more})

    def use_inputs(self, **arrays: Any) -> None:
        """Have all later runs, clicked ones too, take these arrays. With none, random ones."""
        self.benchmarks.inputs = as_plain(arrays)

    def auto_schedule(self) -> None:
        """Replace the steps with dlight's, or with plainer ones where those would be faulty."""
        self.benchmarks.run(self.benchmarks.auto_schedule())

    def sweep(
        self, ranges: Mapping[str, Any] | None = None, /, *, sizes: Any = None, **more: Any
    ) -> pandas.DataFrame | None:
        """Time all combinations of split factors, named by loop: `i_1=[8, 16], j_1="4..64"`."""
        job = self.benchmarks.sweep({**(ranges or {}), **more})
        numbers = self.benchmarks.run_on_device(job, sizes)
        return None if numbers is None else self.benchmarks.table(numbers)

    def tune(self, seconds: float = 60, **given: Any) -> Result | None:
        """Search with MetaSchedule, and move to the fastest right schedule."""
        return self.benchmarks.run_on_device(self.benchmarks.tune(seconds), given)

    def restore(self, result: Result | int) -> None:
        """Go to the schedule and target of a result, or of that row of `results`."""
        self.benchmarks.restore(result)

    def plot(self, kind: str = "history") -> Figure:
        """Of the current target's results: "history", "roofline" or "sweep"."""
        return self.benchmarks.plot(kind)
