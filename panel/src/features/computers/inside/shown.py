"""What code shows beside its text: figures as images, and data frames as tables."""

import base64
import importlib.abc
import importlib.machinery
import io
import sys
from typing import Any

MAX_FIGURES = 8
MAX_TABLES = 4
MAX_ROWS = 50
MAX_COLUMNS = 30
MAX_SIDE_PIXELS = 1600
DOTS_PER_INCH = 110

figures: list[str] = []
tables: list[dict[str, Any]] = []


def take() -> dict[str, Any]:
    taken = {"figures": figures[:], "tables": tables[:MAX_TABLES]}
    figures.clear()
    tables.clear()
    return taken


def display(*values: Any) -> None:
    for value in values:
        library = type(value).__module__.partition(".")[0]
        if hasattr(value, "savefig") and not isinstance(value, type):
            add_figure(getattr(value, "figure", value))
        elif library == "PIL" and hasattr(value, "thumbnail"):
            picture = value.convert("RGBA")
            picture.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
            add_image(lambda file, picture=picture: picture.save(file, "png"))
        elif library == "pandas" and hasattr(value, "iloc"):
            add_pandas(value)
        elif library == "polars" and hasattr(value, "iter_rows"):
            print(value)
            add_table(value.columns, value.head(MAX_ROWS).rows(), len(value))
        elif not is_drawing(value):
            print(repr(value))


def is_drawing(value: Any) -> bool:
    """What a plotting call returns, whose figure says it better."""
    first = value[0] if isinstance(value, list) and value else value
    return type(first).__module__.startswith("matplotlib.")


def add_pandas(value: Any) -> None:
    import pandas

    with pandas.option_context("display.max_columns", MAX_COLUMNS, "display.width", 200):
        print(value)
    frame = (value.to_frame() if value.ndim == 1 else value).head(MAX_ROWS)
    labels, rows = list(frame.columns), list(frame.itertuples(index=False, name=None))
    if not frame.index.equals(pandas.RangeIndex(len(frame))) or frame.index.name:
        labels.insert(0, tuple(frame.index.names))
        rows = [(label, *row) for label, row in zip(frame.index, rows, strict=False)]
    add_table(labels, rows, len(value))


def add_table(columns: list[Any], rows: list[Any], total_rows: int) -> None:
    def text(cell: Any) -> str:
        if isinstance(cell, tuple):
            return " / ".join(filter(None, map(text, cell)))
        shown = "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        return shown[:1000].encode(errors="replace").decode()

    def texts(cells: Any) -> list[str]:
        return [text(cell) for cell in cells[:MAX_COLUMNS]]

    sizes = {"total_rows": total_rows, "total_columns": len(columns)}
    tables.append({"columns": texts(columns), "rows": [texts(row) for row in rows], **sizes})


def add_figure(figure: Any) -> None:
    dots = min(DOTS_PER_INCH, MAX_SIDE_PIXELS / max(figure.get_size_inches()))
    try:
        add_image(lambda file: figure.savefig(file, format="png", dpi=dots, bbox_inches="tight"))
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)


def add_image(save: Any) -> None:
    if len(figures) == MAX_FIGURES:
        print(f"[A figure was left out. One call shows {MAX_FIGURES} at most.]")
        return
    file = io.BytesIO()
    save(file)
    figures.append(base64.b64encode(file.getvalue()).decode())


def show_figures() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        for number in pyplot.get_fignums():
            add_figure(pyplot.figure(number))


def discard_figures() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def watch_for_pyplot() -> None:
    """Makes `show()` work whichever backend the code picks, without loading matplotlib now."""

    class Loader(importlib.machinery.SourceFileLoader):
        def exec_module(self, module: Any) -> None:
            super().exec_module(module)
            module.show = lambda *_, **__: show_figures()
            module.Figure.show = lambda figure, *_, **__: add_figure(figure)

    class Finder(importlib.abc.MetaPathFinder):
        def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
            if name != "matplotlib.pyplot":
                return None
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            if spec and spec.origin:
                spec.loader = Loader(name, spec.origin)
            return spec

    sys.meta_path.insert(0, Finder())
