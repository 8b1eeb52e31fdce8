"""Makes a CSV file or a sheet, as people save them, a view in DuckDB with the right types."""

import csv
import math
import re
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sources
from columns import GAPS, MACROS, Column, literal
from sources import Unclear, note

try:
    import duckdb
except ModuleNotFoundError:
    sys.exit("ModuleNotFoundError: this needs duckdb. Use run_command, after `pip install duckdb`.")

SAMPLE_ROWS = 10_000
FOOTER_ROWS = 10
TOTAL_WORDS = "totals?|totaal|totale|(gesamt|zwischen)?summe|gesamt|итого|合计|总计|小计|合計|小計"
# In a row's first cell, and then in any other.
TOTAL = rf"(?i)^(.+ |sub-?)?({TOTAL_WORDS}):?$|^(sum|(sub-? ?|grand )?total[ :(].*)$"
BARE_TOTAL = rf"(?im)^(sub-? ?|grand )?({TOTAL_WORDS}):?$"

# A command has one CPU and 512 MiB, of which pandas and matplotlib need some.
db = duckdb.connect(config={"threads": 1, "memory_limit": "220MB", "temp_directory": "/tmp/duckdb"})
db.execute(MACROS)
sql = db.sql
# For each view. A folder goes when its view is replaced, or when Python ends.
scratch: dict[str, Any] = {}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def load(
    file: str,
    name: str = "data",
    *,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    totals: str | None = None,
    text: Sequence[str] = (),
) -> Any:
    scratch[name] = TemporaryDirectory()
    layout = sources.find(Path(file).absolute(), Path(scratch[name].name), sheet, header, encoding)
    names = {
        f"c{place}": unicodedata.normalize("NFC", title)
        for place, title in enumerate(layout.names)
        if title
    }
    rows = without_margins(filled_rows(layout, names), names, totals)
    db.execute(f"CREATE OR REPLACE TABLE sample AS FROM ({rows}) LIMIT {SAMPLE_ROWS}")
    columns = [Column(db, cell, title) for cell, title in names.items()]
    shown = {column.marks[0] for column in columns if len(column.marks) == 1}
    decimal = decimal or layout.decimal or (shown.pop() if len(shown) == 1 else None)
    values = ", ".join(
        f"{it.cell if it.name in text else it.typed(decimal, dates)} AS {quoted(it.name)}"
        for it in columns
    )
    if totals != "keep":
        rows = without_sums(rows, sql(f"SELECT {values} FROM sample").fetchall(), totals)
    db.execute(f"CREATE OR REPLACE VIEW {quoted(name)} AS SELECT {values} FROM ({rows})")
    return db.view(name)


def without_sums(rows: str, sample: list[Any], totals: str | None) -> str:
    """Finds a closing total in any language, or with no label, by its figures."""
    if not 3 <= len(sample) < SAMPLE_ROWS:
        return rows
    *above, last = sample
    sums = [
        (value, [row[place] for row in above if row[place]])
        for place, value in enumerate(last)
        if isinstance(value, float) and value
    ]
    # Two figures add up to a third by chance, as 1, 2 and 3 do.
    least = 2 if last[0] is None else 3
    if not sums or not all(len(it) >= least and math.isclose(v, sum(it)) for v, it in sums):
        return rows
    if totals is None:
        raise Unclear(
            f"The last row, {list(map(plain, last))}, adds up those above it, so it may be a "
            "total. Set the option totals to drop or keep."
        )
    return f"FROM ({rows}) LIMIT {len(above)}"


def filled_rows(layout: sources.Layout, names: dict[str, str]) -> str:
    """Each row below the header that has a value and does not repeat the header, as text."""
    types = {f"c{place}": "VARCHAR" for place in range(len(layout.names))}
    cells = ", ".join(f"nullif(trim({cell}), '') AS {cell}" for cell in names)
    is_header = " AND ".join(f"{cell} = {literal(title)}" for cell, title in names.items())
    return f"""FROM (SELECT {cells} FROM read_csv({literal(str(layout.path))}, columns={types},
        delim={literal(layout.separator)}, skip={layout.header}, header=false, auto_detect=false,
        quote='"', escape='"', null_padding=true, parallel=false, buffer_size=4194304))
        WHERE coalesce({", ".join(names)}) IS NOT NULL AND ({is_header}) IS NOT TRUE"""


def without_margins(rows: str, names: dict[str, str], totals: str | None) -> str:
    """Leaves out a row of units at the top, and a total and a footer at the bottom."""
    cells = ", ".join(names)
    is_total = f"""(regexp_matches(coalesce({cells}), '{TOTAL}')
        OR regexp_matches(concat_ws(chr(10), {cells}), '{BARE_TOTAL}'))"""
    count, total_count = one_row(f"SELECT count(*), count(*) FILTER ({is_total}) FROM ({rows})")
    first = sql(f"FROM ({rows}) LIMIT {FOOTER_ROWS}").fetchall()
    last = sql(
        f"SELECT {is_total}, * FROM ({rows}) OFFSET {max(count - FOOTER_ROWS, 1)}"
    ).fetchall()
    footer = []
    while last and is_footer(last, first[0], totals):
        footer.append(last.pop())
    units = first[:1] if is_units(first) else []
    for row in [*units, *(row[1:] for row in reversed(footer))]:
        note(f"The row {[cell for cell in row if cell]} is not data, so it was left out.")
    body = f"FROM ({rows}) LIMIT {count - len(footer) - len(units)} OFFSET {len(units)}"
    others = total_count - sum(row[0] for row in footer)
    if others and totals is None:
        raise Unclear(
            f"Rows such as {one_row(f'FROM ({body}) WHERE {is_total}')} may be totals, {others} in "
            "all. Set the option totals to drop or keep."
        )
    return f"FROM ({body}) WHERE NOT {is_total}" if totals == "drop" else body


def is_footer(last: list[Any], first: Sequence[str | None], totals: str | None) -> bool:
    """Whether the last of these rows, each of which starts with whether it is a total, is one."""
    is_total, *cells = last[-1]
    filled = [cell for cell in cells if cell]
    if is_total or len(filled) > 1 or len(cells) == 1:
        return bool(is_total) and totals != "keep"
    # Alone in its row, a sentence is a remark. So is any word that follows a total.
    follows_total = any(row[0] for row in last)
    is_sentence = re.search(r"[^\W\d].*(: | .* .* )|^\W+$", filled[0]) is not None
    return follows_total or is_sentence or (is_figure(first[0]) and not is_figure(filled[0]))


def is_figure(cell: str | None) -> bool:
    return re.match(r"\W*\d", cell or "") is not None


def is_units(first: list[Any]) -> bool:
    """A row of units has no digit, and stands only above numbers."""
    places = [place for place, cell in enumerate(first[0]) if cell] if len(first) > 1 else []
    return any(repr(first[0][place]) not in GAPS for place in places) and all(
        not re.search(r"\d", first[0][place])
        and all(is_figure(row[place] or "0") for row in first[1:])
        for place in places
    )


def one_row(query: str) -> Any:
    return sql(query).fetchall()[0]


def show(result: Any, rows: int = 100) -> None:
    """Prints it as CSV, with no column cut short and a blank for each missing value."""
    fetched, out = result.limit(rows + 1).fetchall(), csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(result.columns)
    out.writerows(map(plain, row) for row in fetched[:rows])
    if len(fetched) > rows:
        print(f"[Only the first {rows} rows.]")


def plain(value: object) -> str:
    if isinstance(value, float):
        # A whole number may be an id. Of a fraction, the last digit is the noise of its sums.
        return f"{value:.15g}" if value.is_integer() else f"{value:.14g}"
    return "" if value is None else str(value).removesuffix(" 00:00:00")
