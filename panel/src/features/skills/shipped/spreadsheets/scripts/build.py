"""Makes a formatted workbook from tables, one to a sheet."""

import argparse
import csv
import datetime
import re
import sys
import unicodedata
from pathlib import Path
from typing import Any

import workbooks
from workbooks import openpyxl

HEADER_COLOUR = "24426B"
MIN_WIDTH, MAX_WIDTH = 9, 60
MEASURED_ROWS = 500
MAX_NAME_CHARS = 31
# openpyxl holds every cell in memory.
MAX_BYTES = 4 << 20
NOT_CLEAN = (
    "is not a plain table: UTF-8, with commas, one row of distinct names, and rows of that length. "
    "Load it with the data-analysis skill, and save a clean copy."
)


def source(text: str) -> tuple[str, Path]:
    is_named = "=" in text and not workbooks.workspace_path(text).is_file()
    name, file = text.split("=", 1) if is_named else (Path(text).stem, text)
    return re.sub(r"[\\/*?:\[\]]", " ", name)[:MAX_NAME_CHARS], workbooks.existing_file(file)


def columns_of(path: Path) -> dict[str, list[Any]]:
    """A column is numbers or dates only if all of its values are."""
    if path.stat().st_size > MAX_BYTES:
        sys.exit(
            f"{path.name} is over {MAX_BYTES >> 20} MiB. Total it first, or deliver it as CSV."
        )
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            names, *rows = [row for row in csv.reader(file, strict=True) if any(row)]
    except (ValueError, csv.Error):
        sys.exit(f"{path.name} {NOT_CLEAN}")
    is_clean = len(set(names)) == len(names) and all(len(row) == len(names) for row in rows)
    if not rows or not is_clean or re.search("[;\t\0]", names[0]):
        sys.exit(f"{path.name} {NOT_CLEAN}")
    columns: dict[str, list[Any]] = {}
    for name, *texts in zip(names, *rows, strict=True):
        values = [workbooks.value_of(text.strip()) for text in texts]
        columns[name] = texts if any(isinstance(value, str) for value in values) else values
    return columns


def usual_format(column: list[Any]) -> str:
    if any(isinstance(value, datetime.date) for value in column):
        has_times = any(isinstance(value, datetime.datetime) for value in column)
        return "yyyy-mm-dd hh:mm" if has_times else "yyyy-mm-dd"
    fractions = [value for value in column if isinstance(value, float) and value % 1]
    is_money = fractions and all(round(value, 2) == value for value in fractions)
    return "#,##0.00" if is_money else "General"


def width(value: object) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in str(value))


def put(sheet: Any, row: int, place: int, value: object) -> Any:
    if not isinstance(value, str):
        return sheet.cell(row, place, value)
    cell = sheet.cell(row, place, openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("", value))
    # Text from a file must never become a formula.
    cell.data_type = "s"
    return cell


def fill(
    sheet: Any, table: dict[str, list[Any]], totals: list[str], formats: dict[str, str]
) -> None:
    styles, last = openpyxl.styles, max(map(len, table.values())) + 1
    for place, name in enumerate(table, 1):
        column, letter = table[name], openpyxl.utils.get_column_letter(place)
        header = put(sheet, 1, place, name)
        header.font = styles.Font(bold=True, color="FFFFFF")
        header.fill = styles.PatternFill("solid", fgColor=HEADER_COLOUR)
        number_format = formats.get(name) or usual_format(column)
        for row, value in enumerate(column, 2):
            if value not in (None, ""):
                put(sheet, row, place, value).number_format = number_format
        widest = max(map(width, [name, *column[:MEASURED_ROWS]]))
        sheet.column_dimensions[letter].width = min(max(widest + 4, MIN_WIDTH), MAX_WIDTH)
        if name in totals and not all(isinstance(it, int | float | None) for it in column):
            sys.exit(f"{name!r} is not all numbers, so it has no total.")
        if name in totals or (place == 1 and any(total in table for total in totals)):
            content = f"=SUM({letter}2:{letter}{last})" if name in totals else "Total"
            total = sheet.cell(last + 1, place, content)
            total.font, total.number_format = styles.Font(bold=True), number_format
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{openpyxl.utils.get_column_letter(len(table))}{last}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workbook", type=workbooks.workspace_path)
    parser.add_argument("sources", nargs="+", type=source, metavar="[NAME=]FILE")
    parser.add_argument("--totals", nargs="+", default=[], metavar="COLUMN")
    parser.add_argument("--format", nargs=2, action="append", default=[])
    options = parser.parse_args()
    if options.workbook.suffix.lower() != ".xlsx":
        sys.exit("Name the new workbook first, ending in .xlsx, and then the tables.")
    loaded = [(name, columns_of(path)) for name, path in options.sources]
    columns = [column for _, table in loaded for column in table]
    for name in [*options.totals, *dict(options.format)]:
        if name not in columns:
            sys.exit(f"There is no column {name!r}. The columns are {columns}.")
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, table in loaded:
        fill(book.create_sheet(name), table, options.totals, dict(options.format))
    workbooks.save(book, options.workbook)


if __name__ == "__main__":
    main()
