"""Makes a formatted workbook from tables, one to a sheet."""

import argparse
import re
import sys
import unicodedata
from pathlib import Path
from typing import Any

import tables
import workbooks
from tables import openpyxl

HEADER_COLOUR = "24426B"
MIN_WIDTH, MAX_WIDTH = 9, 60
MEASURED_ROWS = 500
MAX_NAME_CHARS = 31


def source(text: str) -> tuple[str, Path]:
    is_named = "=" in text and not tables.workspace_path(text).is_file()
    name, file = text.split("=", 1) if is_named else (Path(text).stem, text)
    return re.sub(r"[\\/*?:\[\]]", " ", name)[:MAX_NAME_CHARS], tables.existing_file(file)


def usual_format(column: Any) -> str:
    values = column.dropna()
    if tables.is_date(column):
        return "yyyy-mm-dd" if values.eq(values.dt.normalize()).all() else "yyyy-mm-dd hh:mm"
    is_money = (
        tables.is_numeric(column) and (values % 1 != 0).any() and values.round(2).eq(values).all()
    )
    unit = f'" {tables.units[column.name]}"' if column.name in tables.units else ""
    return ("#,##0.00" if is_money else "General") + unit


def width(value: object) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in str(value))


def put(sheet: Any, row: int, place: int, value: object) -> Any:
    if not isinstance(value, str):
        return sheet.cell(row, place, value)
    cell = sheet.cell(row, place, openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("", value))
    # Text from a file must never become a formula.
    cell.data_type = "s"
    return cell


def fill(sheet: Any, table: Any, totals: list[str], formats: dict[str, str]) -> None:
    styles, last = openpyxl.styles, len(table) + 1
    for place, name in enumerate(table, 1):
        column, letter = table[name], openpyxl.utils.get_column_letter(place)
        header = put(sheet, 1, place, name)
        header.font = styles.Font(bold=True, color="FFFFFF")
        header.fill = styles.PatternFill("solid", fgColor=HEADER_COLOUR)
        number_format = formats.get(name) or usual_format(column)
        for row, (value, missing) in enumerate(zip(column, column.isna(), strict=True), 2):
            if not missing:
                put(sheet, row, place, value).number_format = number_format
        widest = max(map(width, [name, *column.head(MEASURED_ROWS)]))
        sheet.column_dimensions[letter].width = min(max(widest + 4, MIN_WIDTH), MAX_WIDTH)
        if name in totals and not tables.is_numeric(column):
            sys.exit(f"{name!r} is not all numbers, so it has no total.")
        if name in totals or (place == 1 and any(total in table for total in totals)):
            content = f"=SUM({letter}2:{letter}{last})" if name in totals else "Total"
            total = sheet.cell(last + 1, place, content)
            total.font, total.number_format = styles.Font(bold=True), number_format
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{openpyxl.utils.get_column_letter(len(table.columns))}{last}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workbook", type=tables.workspace_path)
    parser.add_argument("sources", nargs="+", type=source, metavar="[NAME=]FILE")
    parser.add_argument("--totals", nargs="+", default=[], metavar="COLUMN")
    parser.add_argument("--format", nargs=2, action="append", default=[])
    tables.add_options(parser)
    options = parser.parse_args()
    if options.workbook.suffix.lower() != ".xlsx":
        sys.exit("Name the new workbook first, ending in .xlsx, and then the tables.")
    loaded = [(name, tables.load(path, options)) for name, path in options.sources]
    columns = [column for _, table in loaded for column in table]
    for name in [*options.totals, *dict(options.format)]:
        if name not in columns:
            sys.exit(f"There is no column {name!r}. The columns are {columns}.")
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, table in loaded:
        fill(book.create_sheet(name), table, options.totals, dict(options.format))
    tables.print_notes()
    workbooks.save(book, options.workbook)


if __name__ == "__main__":
    main()
