"""Sets values, formulas and number formats in a workbook, and keeps the other cells as they are."""

import argparse
import re
import sys
import zipfile
from typing import Any

import workbooks
from workbooks import openpyxl

# Parts of a workbook that openpyxl drops or redraws.
FRAGILE = ("xl/charts/", "xl/media/", "xl/vbaProject", "xl/slicers/")
MAX_CELLS = 1_000_000


def is_fragile(package: zipfile.ZipFile) -> bool:
    # LibreOffice writes an empty drawing for a sheet that has none.
    return any(
        name.startswith(FRAGILE)
        or (name.startswith("xl/drawings/drawing") and b"Anchor" in package.read(name))
        for name in package.namelist()
    )


def cells_in(sheet: Any, place: str) -> list[Any]:
    if not re.fullmatch(r"[A-Za-z]{1,3}[1-9]\d*(:[A-Za-z]{1,3}[1-9]\d*)?", place):
        sys.exit(
            f"{place!r} is not a cell or range. Write B2 or B2:B9, and use --sheet for the sheet."
        )
    left, top, right, bottom = openpyxl.utils.range_boundaries(place)
    if left > right or top > bottom or (right - left + 1) * (bottom - top + 1) > MAX_CELLS:
        sys.exit(f"A range runs from top left to bottom right, over at most {MAX_CELLS} cells.")
    return [cell for row in sheet.iter_rows(top, bottom, left, right) for cell in row]


def assign(cells: list[Any], text: str) -> None:
    for cell in cells:
        if isinstance(cell, openpyxl.cell.MergedCell):
            sys.exit(f"{cell.coordinate} is inside merged cells. Set the top left one of them.")
        if text.startswith("="):
            formula = openpyxl.formula.translate.Translator(text, cells[0].coordinate)
            cell.value = formula.translate_formula(cell.coordinate)
        else:
            cell.value = text[1:] if text.startswith("'") else workbooks.value_of(text)
            if text.startswith("'="):
                cell.data_type = "s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workbook", type=workbooks.existing_file)
    parser.add_argument("result", type=workbooks.workspace_path)
    parser.add_argument("--sheet", help="the first if absent; added if it does not exist")
    parser.add_argument("--set", nargs=2, action="append", default=[], metavar=("RANGE", "VALUE"))
    parser.add_argument(
        "--format", nargs=2, action="append", default=[], metavar=("RANGE", "FORMAT")
    )
    options = parser.parse_args()
    if not zipfile.is_zipfile(options.workbook) or options.result.suffix.lower() != ".xlsx":
        sys.exit("Both files must be xlsx, without a password. convert_file can make one.")
    if is_fragile(zipfile.ZipFile(options.workbook)):
        if options.result.resolve() == options.workbook.resolve():
            sys.exit(
                "It has charts, images or macros, which may be lost. Save it under a new name."
            )
        print("Note: charts, images and macros may be missing from the copy. Tell the user.")

    book = openpyxl.load_workbook(options.workbook)
    wanted = options.sheet or book.worksheets[0].title
    found = [sheet for sheet in book.worksheets if sheet.title.casefold() == wanted.casefold()]
    sheet = found[0] if found else book.create_sheet(wanted)
    for place, text in options.set:
        assign(cells_in(sheet, place), text)
    for place, number_format in options.format:
        for cell in cells_in(sheet, place):
            cell.number_format = number_format
    workbooks.save(book, options.result)


if __name__ == "__main__":
    main()
