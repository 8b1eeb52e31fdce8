"""The SQL that gives a column its real type. A later value that does not fit is an error."""

import unicodedata
from typing import Any

from sources import Unclear, note

# These count as blanks among numbers and dates, and as text anywhere else.
GAPS = "('-', '\u2013', 'n/a', 'N/A', '#N/A', 'NA', 'NaN', 'nan', 'null', 'NULL')"
UNIT = r"[€$£¥%]|\b(?:EUR|USD|GBP|CHF)\b"
# A mark before exactly three digits may group thousands. Codes such as 007 are no numbers.
NUMBERS = {
    ".": r"[-+]?([1-9]\d{0,2}(,\d{3})+|[1-9]\d{0,14}|0)?(\.\d+)?([eE][-+]?\d\d?\d?)?",
    ",": r"[-+]?([1-9]\d{0,2}(\.\d{3})+|[1-9]\d{0,14}|0)(,\d+)?([eE][-+]?\d\d?\d?)?",
}
TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%n", " %I:%M %p", " %I:%M:%S %p"]
ZONE = r"(\d:\d\d[\d.]*) ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$"
YEAR_LAST = r"^\d\d?[-./]\d\d?[-./](\d\d|\d{4})\b"
NAMED = ["%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"]
# For each order, what all its values start with, and its forms.
DATES = {
    "year-first": (r"^(\d{4}[-./]|\d\d-\d\d-\d\d\b)", ["%y-%m-%d", "%Y-%m-%d"]),
    "day-first": (YEAR_LAST, ["%d-%m-%y", "%d-%m-%Y"]),
    "month-first": (YEAR_LAST, ["%m-%d-%y", "%m-%d-%Y"]),
    "named": ("[A-Za-z]{3}", NAMED),
}
# The minus sign and full-width forms.
WIDE = "\u2212" + "".join(chr(ord(sign) + 0xFEE0) for sign in "-+.,0123456789")
APOSTROPHE = "\u2019"
MACROS = rf"""
CREATE MACRO bare(x) AS regexp_replace(regexp_replace(
    regexp_replace(translate(x, '{WIDE}', '--+.,0123456789'), '\pZ*({UNIT})\pZ*', '', 'g'),
    '[\pZ''{APOSTROPHE}](\d\d\d)\b', '\1', 'g'), '^\((.+)\)$|^(.+)-$', '-\1\2');
CREATE MACRO local_time(x) AS regexp_replace(regexp_replace(x, '{ZONE}', '\1'),
    '^(\d+)[-./](\d+)[-./](\d+)(?:[T ](\d)|$)', '\1-\2-\3 \4');
"""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Column:
    """`cell` names it in the table `sample`, which holds the file's first rows."""

    def __init__(self, db: Any, cell: str, name: str) -> None:
        self.db, self.cell, self.name = db, cell, name
        self.count = self.ask("count(*)")
        self.marks = [mark for mark in NUMBERS if self.fits(self.is_number(mark))]

    def ask(self, question: str, where: str = "true") -> Any:
        filled = f"{self.cell} NOT IN {GAPS} AND {where}"
        return self.db.sql(f"SELECT {question} FROM sample WHERE {filled}").fetchall()[0][0]

    def fits(self, test: str) -> bool:
        return bool(self.count and self.ask("count(*)", test) == self.count)

    def has(self, pattern: str) -> Any:
        return self.ask(f"first({self.cell})", f"regexp_matches({self.cell}, '{pattern}')")

    def is_number(self, mark: str) -> str:
        has_digit = rf"regexp_matches({self.cell}, '^[^eE]*\p{{Nd}}|EUR')"
        return f"({has_digit} AND regexp_full_match(bare({self.cell}), '{NUMBERS[mark]}'))"

    def typed(self, decimal: str | None, dates: str | None) -> str:
        if value := self.number(decimal) if self.marks else self.moment(dates):
            said = literal(
                f" in {self.name!r} is unlike the values above it. Pass decimal, or text."
            )
            value = f"coalesce({value}, error({self.cell} || {said}))"
            return f"CASE WHEN {self.cell} NOT IN {GAPS} THEN {value} END"
        if 2 * self.ask("count(*)", self.is_number(decimal or ".")) > self.count:
            odd = self.ask(f"first({self.cell})", f"NOT {self.is_number(decimal or '.')}")
            note(f"{self.name!r} stays text" + (f", because of {odd!r}." if odd else "."))
        self.note_spellings()
        # In a code, case may count.
        return f"nfc_normalize({self.cell})" + ("" if self.has(r"\d") else " COLLATE NOCASE")

    def note_spellings(self) -> None:
        usual: dict[str, str] = {}
        for text in self.ask(f"list(DISTINCT nfc_normalize(lower({self.cell})))") or []:
            other = usual.setdefault(unicodedata.normalize("NFKC", text).removesuffix("."), text)
            if other != text:
                note(f"{self.name!r} has both {other!r} and {text!r}, which count as different.")
                return

    def number(self, decimal: str | None) -> str | None:
        unit = f"regexp_extract({self.cell}, '{UNIT}')"
        units = self.ask(f"list(DISTINCT {unit})", f"{unit} != ''") or []
        if units:
            note(f"{self.name!r} is in {' and '.join(units)}.")
        if len(units) > 1:
            return None
        mark = self.marks[0] if len(self.marks) == 1 else decimal
        if mark is None and (unclear := self.has("[.,]")):
            raise Unclear(
                f"{unclear!r} in {self.name!r} could have a decimal or a thousands mark. "
                "Say which mark is decimal, with the option decimal."
            )
        test = self.is_number(mark or ".")
        if mark is None:
            test += f" AND NOT ({self.is_number(',')} AND regexp_matches({self.cell}, '[.,]'))"
        test += f" AND {unit} IN ('', {literal(''.join(units))})" if units else ""
        digits = f"translate(bare({self.cell}), '{'.,' if mark != ',' else ',.'}', '.')"
        # Most numbers need none of that, and are read much faster without it.
        plain = r"-?(0|[1-9]\d{0,14})" + (r"(\.\d+)?" if mark == "." else "")
        is_plain = f"regexp_full_match({self.cell}, '{plain}')"
        return f"(CASE WHEN {is_plain} THEN {self.cell} WHEN {test} THEN {digits} END)::DOUBLE"

    def moment(self, dates: str | None) -> str | None:
        def parsed(order: str) -> str:
            start, forms = DATES[order]
            text = f"trim(local_time({self.cell}))"
            forms = [form + time for time in TIMES for form in forms]
            value = f"try_strptime({text}, {forms})::TIMESTAMP"
            if order == "year-first":
                day = f"CASE WHEN length({self.cell}) = 10 THEN try_cast({self.cell} AS DATE) END"
                value = f"coalesce({day}, {value})"
            return f"CASE WHEN regexp_matches({self.cell}, '{start}') THEN {value} END"

        if not self.fits(rf"regexp_matches({self.cell}, '\d[-./ ].*\d\d')"):
            return None
        orders = [order for order in DATES if self.fits(f"{parsed(order)} IS NOT NULL")]
        if len(orders) > 1 and dates not in orders and self.has(r"^\d+[-/]"):
            raise Unclear(
                f"{self.has('.')!r} in {self.name!r} could be more than one date. "
                f"Set the option dates to {' or '.join(orders)}."
            )
        if orders and self.has(ZONE):
            note(f"The times in {self.name!r} are as written, without their time zones.")
        order = dates if dates and dates in orders else next(iter(orders), None)
        if order and (example := self.has(r"^\d\d?[-./]\d\d?[-./]\d\d\b")):
            note(f"{example!r} in {self.name!r} is read as a {order} date. See the option text.")
        return parsed(order) if order else None
