"""Line charts as PNG files: the sweep's bands, and seen-unseen curves."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..schemas.errors import DatasetFactoryError
from .sweep_bands import MEASURES, Band, sweep_bands

#: Okabe and Ito's colours, which stay apart under colour blindness, and two more.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#7f7f7f", "#8c564b"),
)
_MARKERS = "osD^vPX<>*"
_DPI = 130


def sweep_png(runs: Iterable[Mapping[str, Any]]) -> bytes:
    """One panel per measure: each method's mean against WALR, in its 95% band over seeds."""
    bands = sweep_bands(runs)
    keys = [key for key in MEASURES if any(key in found for found in bands.values())]
    if not keys:
        raise DatasetFactoryError("The sweep has no scores to plot.")
    methods = list(dict.fromkeys(method for method, _ in bands))
    across = 2 if len(keys) == 4 else min(len(keys), 3)
    down = -(-len(keys) // across)
    figure = Figure((3.5 * across, 2.8 * down + 0.5), layout="constrained")
    lines = {}
    for position, key in enumerate(keys, 1):
        axes = figure.add_subplot(down, across, position)
        for index, method in enumerate(methods):
            points = {w: b[key] for (m, w), b in bands.items() if m == method and key in b}
            if points:
                lines[method] = _band(axes, points, index)
        title = "GZSL harmonic mean (%)" if key == "harmonic" else f"Novel {MEASURES[key]}"
        _style(axes, "WALR", title=title)
        if len(rates := sorted({walr for _, walr in bands})) <= 7:
            axes.set_xticks(rates, [f"{rate:g}" for rate in rates])
    return _png(figure, lines, min(len(lines), 2 * across))


def curves_png(curves: Mapping[str, Mapping[str, Any]]) -> bytes:
    """Each method's seen accuracy against its unseen accuracy, as the seen classes are damped."""
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.add_subplot()
    lines = {
        method: axes.plot(curve["unseen"], curve["seen"], color=_colour(index))[0]
        for index, (method, curve) in enumerate(curves.items())
    }
    _style(axes, "U: unseen accuracy (%)", ylabel="S: seen accuracy (%)")
    axes.set(xlim=(0, None), ylim=(0, None))
    return _png(figure, lines, 2)


def _band(axes: Axes, points: Mapping[float, Band], index: int) -> Any:
    walr = list(points)
    mean = np.array([band.mean for band in points.values()])
    half = np.array([band.half_width or 0 for band in points.values()])
    colour, marker = _colour(index), _MARKERS[index % len(_MARKERS)]
    if len(walr) > 1:
        axes.fill_between(walr, mean - half, mean + half, color=colour, alpha=0.18, linewidth=0)
    else:
        axes.vlines(walr, mean - half, mean + half, color=colour, alpha=0.3, linewidth=6)
    return axes.plot(walr, mean, color=colour, marker=marker, markersize=4)[0]


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _style(axes: Axes, xlabel: str, ylabel: str = "", title: str = "") -> None:
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.set_title(title, fontsize=11)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.ticklabel_format(useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)


def _png(figure: Figure, lines: Mapping[str, Any], columns: int) -> bytes:
    names = [name.replace("$", r"\$") for name in lines]
    figure.legend(lines.values(), names, loc="outside lower center", ncols=columns, frameon=False)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=_DPI, metadata={"Software": None})
    return content.getvalue()
