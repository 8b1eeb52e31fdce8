"""Loads a CSV file or a sheet as people save them, and gives each column its real type."""

import argparse
import csv
import datetime
import io
import re
import subprocess
import sys
import unicodedata
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

try:
    import openpyxl
    import pandas
except ModuleNotFoundError as missing:
    sys.exit(
        f"The Python library {missing.name} is not installed on the server. "
        f"The operator can add it with: apt install python3-{missing.name}"
    )

SAMPLE_BYTES = 64 * 1024
SAMPLE_ROWS = 100
# What programs really write under these names, and what a few Western accents are mistaken for.
LIKELIER = {
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "iso-8859-1": "cp1252",
    "mac-centraleurope": "cp1252",
}
# These count as gaps among numbers and dates, and as text anywhere else.
GAPS = ("-", "\u2013", "n/a", "N/A", "#N/A", "NaN", "nan", "null", "NULL")
# A mark before exactly three digits may group thousands; any other is the decimal mark.
POINT_NUMBER = (
    r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,14}|0|(?=\.\d))(?:\.\d+)?(?:[eE][-+]\d+)?"
)
COMMA_NUMBER = r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|[1-9]\d{0,14}|0)(?:,\d+)?(?:[eE][-+]\d+)?"
UNIT = r"([€$£¥%]|^(?:EUR|USD|GBP|CHF)|(?:EUR|USD|GBP|CHF)$)"
GROUPING = r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))"
# The minus sign and full-width forms.
TO_ASCII = {0x2212: "-"} | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
NAMED_MONTH = rf"(?:\d\d?[ -]{MONTH}|{MONTH} \d\d?,?)[ -]\d{{4}}"
YEAR_FIRST = r"\d{4}[-/]\d\d?[-/]\d\d?(?:[ T]\d\d?:\d\d[\d:.]*(?:Z|[-+]\d\d:?\d\d)?)?"
YEAR_LAST = r"(\d\d?)[-./](\d\d?)[-./](\d{4})((?: \d\d?:\d\d[\d:]*(?: ?[AP]M)?)?)"
TOTAL = r"(?i)(grand )?(total|totaal|totale|sum|summe|gesamt|合计|总计|合計):?"

# What was assumed about the file. Scripts print these, so that nothing is guessed in silence.
notes: list[str] = []
# The currency or percent sign that was taken off each column's numbers.
units: dict[str, str] = {}
warnings.simplefilter("ignore")


def workspace_path(text: str) -> Path:
    """Always absolute, so that no library takes it for a URL."""
    return Path("/workspace", text)


def existing_file(text: str) -> Path:
    if not workspace_path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {workspace_path(text)}")
    return workspace_path(text)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sheet", help="the sheet's name; the first visible one if absent")
    parser.add_argument("--header", type=int, help="the number of the row that names the columns")
    parser.add_argument("--encoding", help="as workspace_read names it")
    parser.add_argument("--decimal", choices=[".", ","], help="the decimal mark")
    parser.add_argument("--dates", choices=["day-first", "month-first"])


def print_notes() -> None:
    for note in notes:
        print(f"Note: {note}")
    for name, unit in units.items():
        print(f"Note: {name!r} is in {unit}.")


def load(path: Path, options: argparse.Namespace | None = None) -> Any:
    """A pandas DataFrame, whose index is each row's number in the file."""
    asked = vars(options) if options else {}
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0" or path.suffix.lower() == ".ods":
        sys.exit(f"{path.name} is not xlsx, or has a password. Use convert_file to make it xlsx.")
    is_workbook = start == b"PK\x03\x04"
    rows = (
        sheet_rows(path, asked.get("sheet"))
        if is_workbook
        else csv_rows(path, asked.get("encoding"))
    )
    table = without_total(without_units(framed(rows, asked.get("header"))))
    decimal = asked.get("decimal") or decimal_mark(table)
    return table.apply(lambda column: typed(column, decimal, asked.get("dates"))).dropna(how="all")


def sheet_rows(path: Path, name: str | None) -> list[list[Any]]:
    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if name is not None and name not in book.sheetnames:
        sys.exit(f"There is no sheet {name!r}. The sheets are {visible}.")
    if name is None and len(visible) > 1:
        notes.append(f"This is the sheet {visible[0]!r} of {visible}. --sheet picks another.")
    sheet = book[name or visible[0]]
    sheet.reset_dimensions()
    return [list(row) for row in sheet.iter_rows(values_only=True)]


def csv_rows(path: Path, encoding: str | None) -> list[list[Any]]:
    text = decoded(path.read_bytes(), encoding).removeprefix("\ufeff")
    declared = re.match(r'"?sep=(.)"?(?=[\r\n])', text)
    text = text[declared.end() :] if declared else text
    csv.field_size_limit(max(len(text), 1))

    def rows(text: str, separator: str) -> list[list[Any]]:
        return list(
            csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        )

    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row in rows(text[:SAMPLE_BYTES], separator) if len(row) > 1)
        return max(widths.values(), default=0)

    # On a tie the comma loses, since it may be a decimal mark.
    return rows(text, declared[1] if declared else max("\t;|,", key=agreement))


def decoded(data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(LIKELIER.get((encoding or "").lower(), encoding or "utf-8"))
    except (UnicodeDecodeError, LookupError) as error:
        if encoding or not isinstance(error, UnicodeDecodeError):
            sys.exit(f"It is not {encoding}. Pass the --encoding that workspace_read names.")
        start = max(0, error.start - SAMPLE_BYTES // 2)
    guess = guessed_encoding(data[start : start + SAMPLE_BYTES])
    notes.append(
        f"Read as {guess}. If letters look wrong, pass the --encoding that workspace_read names."
    )
    return decoded(data, guess)


def guessed_encoding(sample: bytes) -> str:
    try:
        guess = subprocess.check_output(["/usr/bin/uchardet"], input=sample).decode().strip()
    except FileNotFoundError:
        sys.exit("Pass --encoding, or have the operator add a detector: apt install uchardet")
    return LIKELIER.get(guess.lower(), guess)


def framed(rows: list[list[Any]], header: int | None) -> Any:
    def cleaned(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        return unicodedata.normalize("NFC", cell.strip().replace("\xa0", " ")) or None

    cells = [[cleaned(cell) for cell in row] for row in rows]
    table = pandas.DataFrame(cells, index=range(1, len(cells) + 1), dtype=object)
    table = table.dropna(how="all").dropna(how="all", axis="columns")
    if header is None and len(table) > 1:
        # A title above the table fills few of its columns.
        filled = table.head(SAMPLE_ROWS).count(axis="columns")
        header = filled.index[filled > filled.max() / 2][0]
        if header != table.index[0]:
            notes.append(f"Row {header} was taken to name the columns. --header picks another.")
    if header not in table.index[:-1]:
        sys.exit("There is no table: it needs a row of column names with data below it.")
    names: dict[str, None] = {}
    for place, cell in enumerate(table.loc[header], 1):
        name = f"Column {place}" if cell is None else " ".join(str(cell).split())
        names[f"{name} ({place})" if name in names else name] = None
    body = table.loc[table.index > header]
    repeated = body.eq(table.loc[header]).all(axis="columns")
    return body[~repeated].set_axis(list(names), axis="columns")


def without_units(table: Any) -> Any:
    """A row of units has no digit, stands right below the names, and only above numbers."""
    first = table.head(1).dropna(axis="columns")
    cells, below = [str(cell) for cell in first.to_numpy().flat], table[1:SAMPLE_ROWS]
    if len(below) == 0 or set(cells) <= set(GAPS) or re.search(r"\d", "".join(cells)):
        return table
    for name in first:
        if not below[name].count() or not marks_that_fit(texts_of(below[name].dropna().map(str))):
            return table
    notes.append(f"Row {table.index[0]} holds units, {cells}, so it was left out.")
    return table.iloc[1:]


def without_total(table: Any) -> Any:
    if len(table) > 2 and re.fullmatch(TOTAL, str(table.iloc[-1].dropna().iloc[0])):
        notes.append(f"Row {table.index[-1]} is a total, so it was left out.")
        return table.iloc[:-1]
    return table


def texts_of(column: Any) -> Any:
    return column[column.map(lambda cell: isinstance(cell, str) and cell not in GAPS)]


def bare(texts: Any) -> Any:
    """Without currency signs and spaces, and with a minus in front for any way of writing one."""
    texts = texts.str.translate(TO_ASCII).str.replace(f"{UNIT}|{GROUPING}", "", regex=True)
    texts = texts.str.strip().str.replace(r"^(?:\((.+)\)|(.+)-)$", r"-\1\2", regex=True)
    return texts.str.replace(r"^-\s+|\s+$", lambda found: found[0].strip(), regex=True)


def marks_that_fit(texts: Any) -> list[str]:
    numbers = bare(texts.drop_duplicates())
    patterns = {".": POINT_NUMBER, ",": COMMA_NUMBER}
    return [mark for mark, pattern in patterns.items() if numbers.str.fullmatch(pattern).all()]


def decimal_mark(table: Any) -> str | None:
    """The mark on which all columns that show it agree."""
    samples = (texts_of(table[name].head(10 * SAMPLE_ROWS)) for name in table)
    shown = {
        marks[0] for texts in samples if len(texts) and len(marks := marks_that_fit(texts)) == 1
    }
    return shown.pop() if len(shown) == 1 else None


def typed(column: Any, decimal: str | None, dates: str | None) -> Any:
    """Codes with leading zeros or over 15 digits stay text, as does a column with any word."""
    texts, filled = texts_of(column), column.mask(column.isin(GAPS))
    if len(texts) == 0:
        return filled.infer_objects() if filled.count() else column
    kinds = {type(cell) for cell in filled.drop(texts.index).dropna()}
    if kinds <= {int, float} and (marks := marks_that_fit(texts)):
        found_units = texts.str.extract(UNIT)[0].dropna().unique()
        if len(found_units) > 1:
            notes.append(f"{column.name!r} mixes {' and '.join(found_units)}, so it stays text.")
            return column
        if len(found_units):
            units[column.name] = found_units[0]
        return pandas.to_numeric(numbers(texts, marks, decimal).combine_first(filled))
    if kinds <= {datetime.datetime} and (found := moments(texts, dates)) is not None:
        return pandas.to_datetime(found.astype(object).combine_first(filled))
    return column


def numbers(texts: Any, marks: list[str], decimal: str | None) -> Any:
    digits = bare(texts)
    unclear = texts[digits.str.contains("[.,]")]
    if len(marks) > 1 and decimal is None and len(unclear):
        sys.exit(
            f"{unclear.iloc[0]!r} in row {unclear.index[0]} of {texts.name!r} could have a decimal "
            "or a thousands mark. Say which mark is decimal: --decimal . or --decimal ,"
        )
    mark = decimal if decimal in marks else marks[0]
    digits = digits.str.replace("," if mark == "." else ".", "", regex=False)
    return pandas.to_numeric(digits.str.replace(",", ".", regex=False)).astype(object)


def moments(texts: Any, dates: str | None) -> Any:
    if texts.str.fullmatch(YEAR_LAST).all():
        parts = texts.str.extract(YEAR_LAST)
        first, second = (parts[place].astype(int).max() > 12 for place in (0, 1))
        if dates is None and not first and not second and not texts.str.contains(r"\.").all():
            sys.exit(
                f"{texts.iloc[0]!r} in row {texts.index[0]} of {texts.name!r} could be either "
                "of two dates. Pass --dates day-first or --dates month-first."
            )
        day, month = (1, 0) if second or (dates == "month-first" and not first) else (0, 1)
        texts = parts[2] + "-" + parts[month] + "-" + parts[day] + parts[3]
    if not texts.str.fullmatch(f"{YEAR_FIRST}(?: ?[AP]M)?|{NAMED_MONTH}").all():
        return None
    try:
        return pandas.to_datetime(texts, utc=True).dt.tz_localize(None)
    except ValueError:
        return None


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def one_spelling(texts: Any) -> Any:
    """Words that differ only in case, width or a last full stop, in their commonest form."""
    usual: dict[str, str] = {}
    others: dict[str, str] = {}
    for text in texts.value_counts().index:
        # In a code, case may count.
        key = text if re.search(r"\d", text) else folded(text)
        if usual.setdefault(key, text) != text:
            others[text] = usual[key]
    if others:
        odd, meant = next(iter(others.items()))
        notes.append(
            f"In {texts.name!r}, {odd!r} was counted as {meant!r}; {len(others)} such in all."
        )
    return texts.map(lambda text: others.get(text, text))


def column_named(table: Any, name: str) -> str:
    for column in table:
        if column.casefold() == name.strip().casefold():
            return str(column)
    sys.exit(f"There is no column {name!r}. The columns are {list(table)}.")


def is_numeric(column: Any) -> bool:
    return bool(column.dtype.kind in "iuf")


def is_date(column: Any) -> bool:
    return bool(column.dtype.kind == "M")
