"""Turns a table's file into UTF-8 CSV, and finds where the table lies in it. Memory stays flat."""

import csv
import gzip
import io
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

SAMPLE_CHARS = 1 << 18
SAMPLE_ROWS = 100
# What programs really write under these names, and what a few Western accents are mistaken for.
LIKELIER = {
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "iso-8859-1": "cp1252",
    "mac-centraleurope": "cp1252",
}


class Unclear(Exception):
    """Names the cause and the way forward."""


class Layout(NamedTuple):
    path: Path
    separator: str
    header: int
    # For each column its name, or "" for one that is empty.
    names: list[str]
    decimal: str | None


def note(text: str) -> None:
    print(f"Note: {text}")


def find(
    path: Path, scratch: Path, sheet: str | None, header: int | None, encoding: str | None
) -> Layout:
    with path.open("rb") as file:
        is_workbook = file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    if is_workbook:
        path = export(path, sheet, scratch / "sheet.csv")
    path, start = recode(path, encoding, scratch / "table.csv.gz")
    separator = "," if is_workbook else separator_of(start)
    rows = split(start, separator)[:SAMPLE_ROWS]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if header is None and any(filled):
        # A title above the table fills few of its columns.
        header = next(number for number, count in enumerate(filled, 1) if 2 * count > max(filled))
        if any(filled[: header - 1]):
            note(f"Row {header} was taken to name the columns. The option header picks another.")
    if header is None or not 0 < header < len(rows):
        raise Unclear("There is no table: it needs a row of column names with data below it.")
    return Layout(
        path, separator, header, names_of(rows[header - 1 :]), "." if is_workbook else None
    )


def export(workbook: Path, sheet: str | None, target: Path) -> Path:
    command = ["/opt/bulkhead-tools", "read", str(workbook), "--kind=xlsx", "values", "--"]
    with target.open("wb") as file:
        done = subprocess.run(
            [*command, sheet or ""], stdout=file, stderr=subprocess.PIPE, text=True, check=False
        )
    if done.returncode != 0:
        raise Unclear(done.stderr.strip() or "It is too large for a workbook. Ask for a CSV file.")
    for line in done.stderr.splitlines():
        note(line)
    return target


def recode(path: Path, encoding: str | None, target: Path) -> tuple[Path, str]:
    """The file itself if DuckDB can read it, or else a copy; and the start of its text."""
    codec = LIKELIER.get((encoding or "").lower(), encoding or "utf-8")
    try:
        with path.open(encoding=codec) as text:
            start = text.read(SAMPLE_CHARS).removeprefix("\ufeff")
            while text.read(SAMPLE_CHARS):
                pass
            # DuckDB takes a name with one of these for a pattern.
            if (
                codec == "utf-8"
                and text.newlines in ("\n", "\r\n")
                and not set("*?[") & set(str(path))
            ):
                return path, start
            text.seek(0)
            # Compressed, since /tmp counts as memory.
            with gzip.open(target, "wt", compresslevel=1, encoding="utf-8") as copy:
                shutil.copyfileobj(text, copy)
            return target, start
    except (UnicodeDecodeError, LookupError) as error:
        if encoding or not isinstance(error, UnicodeDecodeError):
            raise Unclear(
                f"It is not {encoding}. Pass the encoding that workspace_read names."
            ) from None
        guess = subprocess.check_output(["/usr/bin/uchardet"], input=error.object).decode().strip()
    note(f"Read as {guess}. If letters look wrong, pass the encoding that workspace_read names.")
    return recode(path, guess, target)


def split(text: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(sys.maxsize)
    return list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))


def separator_of(start: str) -> str:
    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row in split(start, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    declared = re.match(r'"?sep=(.)"?\n', start)
    # On a tie the comma loses, since it may be a decimal mark.
    return declared[1] if declared else max("\t;|,", key=agreement)


def names_of(rows: list[list[str]]) -> list[str]:
    names: list[str] = []
    for place in range(max(map(len, rows))):
        cells = [" ".join(row[place].split()) if place < len(row) else "" for row in rows]
        name = cells[0] or (f"Column {place + 1}" if any(cells) else "")
        is_taken = name and name.lower() in map(str.lower, names)
        names.append(f"{name} ({place + 1})" if is_taken else name)
    return names
