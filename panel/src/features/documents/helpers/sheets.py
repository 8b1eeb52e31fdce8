"""Workbooks as rows of text."""

import csv
import datetime
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from programs import kind_of, library, office


class Sheet(NamedTuple):
    name: str
    hidden: bool
    rows: Iterable[list[str]]


def load(path: Path) -> list[Sheet]:
    if kind_of(path) == "xls":
        return old_sheets(path)
    return new_sheets(office(path, "xlsx") if kind_of(path) == "ods" else path)


def new_sheets(path: Path) -> list[Sheet]:
    def worksheets(values: bool) -> Any:
        return (
            library("openpyxl.reader.excel")
            .load_workbook(path, read_only=True, data_only=values)
            .worksheets
        )

    return [
        Sheet(values.title, values.sheet_state != "visible", new_rows(values, formulas))
        for values, formulas in zip(worksheets(True), worksheets(False), strict=True)
    ]


def new_rows(values: Any, formulas: Any) -> Iterator[list[str]]:
    # Many programs write a wrong size, which would cut the sheet short or pad it without end.
    values.reset_dimensions()
    formulas.reset_dimensions()
    for saved, written in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        yield trimmed([cell_text(*cells) for cells in zip(saved, written, strict=True)])


def cell_text(saved: Any, written: Any) -> str:
    # A formula has no saved value until a spreadsheet program has opened the file.
    if saved.value is None and saved.data_type != "str" and written.data_type == "f":
        return str(getattr(written.value, "text", written.value))
    if type(saved.value) in (int, float) and (saved.number_format or "").endswith("0%"):
        return shown(saved.value * 100.0) + "%"
    return shown(saved.value)


def old_sheets(path: Path) -> list[Sheet]:
    xlrd = library("xlrd")
    book = xlrd.open_workbook(path, logfile=io.StringIO())

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def rows(sheet: Any) -> Iterator[list[str]]:
        return (trimmed([shown(value(cell)) for cell in row]) for row in sheet.get_rows())

    return [Sheet(sheet.name, sheet.visibility != 0, rows(sheet)) for sheet in book.sheets()]


def shown(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            # Spreadsheets show 15 digits; those after them are noise.
            return f"{value:.15g}"
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(value)


def trimmed(row: list[str]) -> list[str]:
    while row and not row[-1]:
        row.pop()
    return row


def without_empty_end(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """Empty rows in between stay, so that a row's place is its number."""
    held = 0
    for row in rows:
        if row:
            yield from itertools.repeat([], held)
            yield row
        held = 0 if row else held + 1


def csv_lines(sheet: Sheet) -> Iterator[str]:
    for row in without_empty_end(sheet.rows):
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(row)
        yield line.getvalue()


def as_text(path: Path) -> Iterator[str]:
    sheets = load(path)
    if len(sheets) > 1:
        yield f"Sheets: {json.dumps([sheet.name for sheet in sheets], ensure_ascii=False)}\n\n"
    for sheet in sheets:
        yield f"## Sheet: {sheet.name}{' (hidden)' if sheet.hidden else ''}\n"
        yield from csv_lines(sheet)
        yield "\n"


def as_json(path: Path, max_rows: int, max_columns: int) -> bytes:
    def start_of(sheet: Sheet) -> dict[str, object]:
        rows = list(itertools.islice(without_empty_end(sheet.rows), max_rows + 1))
        cut = len(rows) > max_rows or any(len(row) > max_columns for row in rows)
        kept = [row[:max_columns] for row in rows[:max_rows]]
        return {"name": sheet.name, "rows": kept, "cut": cut}

    return json.dumps([start_of(sheet) for sheet in load(path) if not sheet.hidden]).encode()
