"""Line charts as PNG files: the sweep's bands, and seen-unseen curves."""

import io
from collections.abc import Iterable, Mapping
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..schemas.errors import DatasetFactoryError
from ..schemas.metrics import quality_order
from .sweep_bands import MEASURES, Band, sweep_bands

#: Okabe and Ito's colours, which stay apart under colour blindness, and two more.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#7f7f7f", "#8c564b"),
)
_MARKERS = "osD^vPX<>*"
_LINES = ("-", "--", ":")
_DPI = 130


def sweep_png(runs: Iterable[Mapping[str, Any]]) -> bytes:
    """A panel per measure and kind of noise: each method's mean against WALR, in its 95% band."""
    bands = sweep_bands(runs := list(runs))
    keys = [k for k in [*quality_order(runs), "harmonic"] if any(k in b for b in bands.values())]
    if not keys:
        raise DatasetFactoryError("The sweep has no scores to plot.")
    kinds, methods, rates = (list(dict.fromkeys(values)) for values in zip(*bands, strict=True))
    across = len(keys) if len(kinds) > 1 else 2 if len(keys) == 4 else min(len(keys), 3)
    down = -(-len(keys) * len(kinds) // across)
    figure = Figure((min(3.5 * across, 15), 2.8 * down + 0.5), layout="constrained")
    lines, panels = {}, dict[str, Axes]()
    for position, (kind, key) in enumerate(product(kinds, keys), 1):
        axes = panels[key] = figure.add_subplot(down, across, position, sharey=panels.get(key))
        for index, method in enumerate(methods):
            found = ((rate, bands.get((kind, method, rate), {})) for rate in sorted(rates))
            if points := {rate: band[key] for rate, band in found if key in band}:
                lines[method] = _band(axes, points, index)
        title = "GZSL harmonic mean (%)" if key == "harmonic" else f"Novel {MEASURES[key]}"
        _style(axes, _plain(f"WALR, {kind} noise"), title=title)
        if len(rates) <= 7:
            axes.set_xticks(rates, [f"{rate:g}" for rate in rates])
    return _png(figure, lines, min(len(lines), 2 * across))


def curves_png(curves: Mapping[str, Mapping[str, Any]]) -> bytes:
    """Each method's seen accuracy against its unseen accuracy, with a dot at its `point`."""
    legends = [fill(legend, 60) for legend in curves]
    height = 3.8 + 0.2 * sum(1 + legend.count("\n") for legend in legends)
    figure = Figure((5.2, height), layout="constrained")
    axes, lines = figure.add_subplot(), {}
    for index, (legend, curve) in enumerate(zip(legends, curves.values(), strict=True)):
        style = _LINES[index // len(_COLOURS) % len(_LINES)]
        lines[legend] = axes.plot(curve["unseen"], curve["seen"], style, color=_colour(index))[0]
        if None not in (point := curve.get("point", (None, None))):
            axes.plot(*point, "o", color=_colour(index), markersize=5, clip_on=False)
    _style(axes, "U: unseen accuracy (%)", ylabel="S: seen accuracy (%)")
    axes.set(xlim=(0, None), ylim=(0, None))
    return _png(figure, lines, 1)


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


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")


def _png(figure: Figure, lines: Mapping[str, Any], columns: int) -> bytes:
    names = [_plain(name) for name in lines]
    figure.legend(lines.values(), names, loc="outside lower center", ncols=columns, frameon=False)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=_DPI, metadata={"Software": None})
    return content.getvalue()
