"""The results as matplotlib figures. Importing this is slow, so it waits for the first plot."""

import io
import re
import threading
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tvm_explorer import words
from tvm_explorer.errors import ExplorerError
from tvm_explorer.explorer.benchmarks import Benchmarks
from tvm_explorer.explorer.results import Result

# Nearly black, and unlike any other colour here, so that the page can put its theme's in its place.
_INK = "#010203"
_MARK = "#2b83d6"
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "grid.color"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), _INK),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "grid.alpha": 0.15,
    "font.size": 8.5,
    "svg.fonttype": "none",
    "text.parse_math": False,
}
_MOST_LABELS = 12
_MOST_CELL_LABELS = 100
_drawing = threading.RLock()  # matplotlib's settings are the whole process's.


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook would otherwise show it only once pyplot has been used."""
        image = io.BytesIO()
        with _drawing, matplotlib.rc_context(_STYLE):
            self.savefig(image, format="png")
        return image.getvalue()


def figure(benchmarks: Benchmarks, target: str, kind: str) -> Figure:
    if kind not in _PLOTS:
        raise ExplorerError(words.unknown("plot", kind, list(_PLOTS)))
    with _drawing, matplotlib.rc_context(_STYLE):
        made = _Figure(figsize=(8.4, 2.7), layout="constrained")
        _PLOTS[kind](made.add_subplot(), benchmarks, target)
    return made


def svg(benchmarks: Benchmarks, target: str, kind: str) -> str:
    """The mark of result 3 is the element with the id "result-3"."""
    text = io.StringIO()
    with _drawing, matplotlib.rc_context(_STYLE):
        figure(benchmarks, target, kind).savefig(text, format="svg", transparent=True)
    # Inside a page, its style sheet would apply to every element there.
    drawing = re.sub(r"^.*?(?=<svg)|<style.*?</style>", "", text.getvalue(), flags=re.DOTALL)
    return drawing.replace(_INK, "currentColor")


def _timed(benchmarks: Benchmarks, target: str) -> dict[int, Result]:
    results = enumerate(benchmarks.results)
    timed = {number: it for number, it in results if it.median_s and it.target == target}
    if not timed:
        raise ExplorerError(f"Nothing has been timed for {target} yet.")
    return timed


def _mark(axes: Axes, number: int, x: float, y: float) -> None:
    axes.plot(x, y, "o", color=_MARK, markersize=7, gid=f"result-{number}", clip_on=False)


def _history(axes: Axes, benchmarks: Benchmarks, target: str) -> None:
    timed = _timed(benchmarks, target)
    last = timed[max(timed)]
    # Times at other sizes say nothing about the schedule.
    timed = {n: it for n, it in timed.items() if it.moved_bytes == last.moved_bytes}
    results = list(timed.values())
    times = np.array([it.median_s for it in results], float)
    spreads = np.array([it.spread_s or 0 for it in results], float)
    gains, places = times[0] / times, np.arange(len(times))
    axes.step(places, np.maximum.accumulate(gains), where="post", color=_INK, alpha=0.4, lw=1)
    axes.errorbar(places, gains, gains * spreads / times / 2, fmt="none", color=_MARK, lw=1)
    for place, number in enumerate(timed):
        _mark(axes, number, place, gains[place])
    shown = places[:: -(-len(places) // _MOST_LABELS)]
    labels = [_short(results[place].label) for place in shown]
    axes.set_xticks(shown, labels, rotation=20, ha="right", rotation_mode="anchor")
    axes.set(ylabel="speed-up", ylim=(0, 1.12 * gains.max()), xlim=(-0.5, len(places) - 0.5))
    axes.set_title(f"Against {_short(results[0].label)}, on {_short(last.device or '', 100)}")
    axes.grid(axis="y")


def _roofline(axes: Axes, benchmarks: Benchmarks, target: str) -> None:
    points = {
        number: (it.gflop_per_s / it.gb_per_s, it.gflop_per_s)
        for number, it in _timed(benchmarks, target).items()
        if it.gflop_per_s and it.gb_per_s
    }
    if not points:
        raise ExplorerError("The function does no arithmetic, so it has no place on a roofline.")
    if (ceilings := benchmarks.ceilings.get(target)) is None:
        raise ExplorerError("The device's ceilings have not been measured yet.")
    peak, bandwidth = ceilings.flops / 1e9, ceilings.bandwidth / 1e9
    intensities = [peak / bandwidth, *(x for x, _ in points.values())]
    xs = np.array([min(intensities) / 8, peak / bandwidth, max(intensities) * 4])
    axes.loglog(xs, np.minimum(xs * bandwidth, peak), color=_INK, lw=1.2)
    above: dict[str, Any] = {"textcoords": "offset points"}
    axes.annotate(f"{peak:,.0f} GFLOP/s", (xs[2], peak), (0, 4), ha="right", **above)
    middle = np.sqrt(xs[0] * xs[1])
    axes.annotate(
        f"{bandwidth:,.3g} GB/s", (middle, middle * bandwidth), (-4, 4), ha="right", **above
    )
    for number, (x, y) in points.items():
        _mark(axes, number, x, y)
    axes.margins(x=0, y=0.15)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axis.set_minor_formatter(ticker.NullFormatter())
    axes.set(xlabel="operations for each byte of the parameters", ylabel="GFLOP/s")
    axes.set_title(f"Measured float32 ceilings of {_short(ceilings.device, 100)}")
    axes.grid()


def _sweep(axes: Axes, benchmarks: Benchmarks, target: str) -> None:
    results = {number: benchmarks.results[number] for number in benchmarks.last_sweep}
    times = [it.median_s * 1e3 for it in results.values() if it.median_s]
    if not times:
        raise ExplorerError("No sweep has timed anything yet.")
    across, *others = next(iter(results.values())).factors
    down = others[0] if others else ""
    columns, rows = (
        sorted({it.factors.get(name, 0) for it in results.values()}) for name in (across, down)
    )
    # Over any further factors, a cell shows its fastest result.
    slowest_first = sorted(results.items(), key=lambda item: -(item[1].median_s or np.inf))
    cells = {
        (columns.index(it.factors[across]), rows.index(it.factors.get(down, 0))): (number, it)
        for number, it in slowest_first
    }
    scale, palette = (
        colors.LogNorm(min(times), max(times) * 1.001),
        matplotlib.colormaps["viridis_r"],
    )
    for (x, y), (number, result) in cells.items():
        share = float(scale(result.median_s * 1e3)) if result.median_s else None
        fill = (0.5, 0.5, 0.5, 0.15) if share is None else palette(share)
        axes.add_patch(Rectangle((x - 0.48, y - 0.47), 0.96, 0.94, fc=fill, gid=f"result-{number}"))
        if len(cells) <= _MOST_CELL_LABELS:
            text = f"{result.median_s * 1e3:.3g}" if result.median_s else "×"
            ink = _INK if share is None else "black" if share < 0.5 else "white"
            axes.text(x, y, text, ha="center", va="center", color=ink)
    axes.set(
        xlim=(-0.5, len(columns) - 0.5), ylim=(-0.5, len(rows) - 0.5), xlabel=across, ylabel=down
    )
    axes.set_xticks(range(len(columns)), list(map(str, columns)))
    axes.set_yticks(range(len(rows)), [str(row) if down else "" for row in rows])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    over = f", the least over {words.listed(others[1:])}" if others[1:] else ""
    axes.set_title(f"Time in ms{over}; brighter is faster, and × has no time")


def _short(text: str, most: int = 24) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


_PLOTS: dict[str, Callable[[Axes, Benchmarks, str], None]] = {
    "history": _history,
    "roofline": _roofline,
    "sweep": _sweep,
}
