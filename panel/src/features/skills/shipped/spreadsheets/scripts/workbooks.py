"""Finds files, reads values, and saves a workbook with the results of its formulas."""

import argparse
import contextlib
import datetime
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

try:
    import openpyxl
except ModuleNotFoundError:
    sys.exit("This needs openpyxl. The operator can add it with: apt install python3-openpyxl")

CALC = Path("/usr/lib/libreoffice/share/registry/calc.xcd")
SHOWN_ERRORS = 20


def workspace_path(text: str) -> Path:
    return Path("/workspace", text)


def existing_file(text: str) -> Path:
    if not workspace_path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {workspace_path(text)}")
    return workspace_path(text)


def value_of(text: str) -> object:
    """Codes with leading zeros or over 15 digits stay text."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", text):
        return float(text) if "." in text else int(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", text):
        with contextlib.suppress(ValueError):
            moment = datetime.datetime.fromisoformat(text)
            return moment if moment.time() != datetime.time() else moment.date()
    return text or None


def cells(book: Any) -> Iterator[Any]:
    return (cell for sheet in book.worksheets for row in sheet.iter_rows() for cell in row)


def save(book: Any, path: Path) -> None:
    """The file at `path` is replaced only by a finished workbook."""
    result = Path(tempfile.mkdtemp(), "book.xlsx")
    book.save(result)
    if any(cell.data_type == "f" for cell in cells(book)):
        result = calculated(result)
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(result, path)
    print(f"Saved {path} with the sheets {book.sheetnames}.")


def calculated(draft: Path) -> Path:
    result = draft.parent / "calculated" / draft.name
    if CALC.exists():
        convert = ["--headless", "--convert-to", "xlsx", "--outdir", str(result.parent), str(draft)]
        subprocess.run(
            ["/usr/bin/soffice", *convert], cwd=draft.parent, capture_output=True, check=False
        )
    if not result.exists():
        cause = (
            "LibreOffice Calc failed to work them out here, perhaps for lack of memory."
            if CALC.exists()
            else "Working them out here takes LibreOffice Calc (apt install libreoffice-calc)."
        )
        print(f"The formulas have no results until the file is opened. {cause}")
        return draft
    errors = [
        cell
        for cell in cells(openpyxl.load_workbook(result, data_only=True))
        if cell.data_type == "e"
    ]
    print(f"The formulas were worked out; {len(errors)} gave an error.")
    for cell in errors[:SHOWN_ERRORS]:
        print(f"{cell.parent.title}!{cell.coordinate}: {cell.value}")
    return result
