"""Draws a table as a plain chart: each row is a place on the axis, each column a series."""

import sys
from pathlib import Path
from typing import Any

try:
    from matplotlib import pyplot, ticker
except ModuleNotFoundError:
    sys.exit("Charts need matplotlib. The operator can add it with: apt install python3-matplotlib")

# Okabe and Ito's colours, which people with any colour vision can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#444444"]
MAX_BARS = 120
MAX_LABEL_CHARS = 32
STYLE = {
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlepad": 14,
    "figure.constrained_layout.h_pad": 0.15,
    "figure.constrained_layout.w_pad": 0.15,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
}


def plain(label: object) -> str:
    """Between two dollar signs matplotlib would see a formula."""
    if isinstance(label, tuple):
        return ", ".join(map(plain, label))
    return (f"{label:.12g}" if isinstance(label, float) else str(label)).replace("$", r"\$")


def figure_text(value: float, _position: object = None) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def draw(table: Any, kind: str, title: str, measure: str, path: Path) -> None:
    if len(table.columns) > len(COLOURS) or (kind == "bar" and table.size > MAX_BARS):
        sys.exit(
            f"A chart can show {len(COLOURS)} series and {MAX_BARS} bars. "
            "Narrow it with --top, --where or --per."
        )
    pyplot.rcParams.update(STYLE)
    table = table.set_axis([plain(name) for name in table.columns], axis="columns")
    colours, across = COLOURS[: len(table.columns)], plain(table.index.name or "")
    height = max(3, 1.4 + 0.3 * table.size) if kind == "bar" else 4.5
    figure, axes = pyplot.subplots(figsize=(8, height), constrained_layout=True)
    if kind == "bar":
        bars(axes, table, colours)
        axes.set(xlabel=plain(measure), ylabel="")
    elif kind == "histogram":
        table.plot.hist(ax=axes, bins=30, color=colours, alpha=0.8, legend=False)
        axes.set(xlabel=plain(measure), ylabel="rows")
    else:
        if kind == "line":
            marker = "o" if len(table) < 40 else ""
            table.plot(ax=axes, color=colours, marker=marker, legend=False, clip_on=False)
        else:
            for name, colour in zip(table.columns, colours, strict=True):
                axes.scatter(table.index, table[name], color=colour, s=18, alpha=0.7, label=name)
        axes.set(xlabel=across, ylabel=plain(measure))
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(figure_text))
    axes.grid(axis="x" if kind == "bar" else "y")
    axes.set_title(plain(title))
    if len(table.columns) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path, dpi=150)


def bars(axes: Any, table: Any, colours: list[str]) -> None:
    """Lying down, so that long names stay readable."""
    named = table.set_axis([plain(name)[:MAX_LABEL_CHARS] for name in table.index])
    named.plot.barh(ax=axes, color=colours, width=0.75, legend=False)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(figure_text))
    for series, name in zip(axes.containers, table.columns, strict=True):
        figures = table[name].map(figure_text, na_action="ignore").fillna("")
        axes.bar_label(series, list(figures), padding=4, fontsize=9)
