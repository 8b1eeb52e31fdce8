"""Describes a table: each column's type, blanks and range, and its first and last rows."""

import argparse
import os
import sys
from typing import Any

import tables
from sources import Unclear

SHOWN_ROWS = 4
FIGURES = {
    "DOUBLE": (
        "number",
        {"min": "min({})", "mean": "avg({})", "max": "max({})", "sum": "fsum({})"},
    ),
    "TIMESTAMP": ("date", {"from": "min({})", "to": "max({})"}),
    "VARCHAR": (
        "text",
        {
            "different, roughly": "approx_count_distinct({})",
            "most often": "approx_top_k({}[:40], 6)",
        },
    ),
}


def describe(table: Any) -> None:
    kinds = {
        name: FIGURES[str(kind)] for name, kind in zip(table.columns, table.types, strict=True)
    }
    questions = [
        question.format(tables.quoted(name))
        for name, (_, figures) in kinds.items()
        for question in ("count({})", *figures.values())
    ]
    count, *answers = table.aggregate(", ".join(["count(*)", *questions])).fetchall()[0]
    print(f"{count} rows.")
    for name, (kind, figures) in kinds.items():
        blanks = count - answers.pop(0)
        account = ", ".join(f"{figure} {tables.plain(answers.pop(0))}" for figure in figures)
        print(f"- {name}: {kind}; {account}" + (f"; {blanks} blank" if blanks else ""))
    print("\nThe first rows:")
    tables.show(table.limit(SHOWN_ROWS))
    if count > SHOWN_ROWS:
        print("\nThe last rows:")
        tables.show(table.limit(SHOWN_ROWS, max(count - SHOWN_ROWS, SHOWN_ROWS)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--sheet")
    parser.add_argument("--header", type=int)
    parser.add_argument("--encoding")
    parser.add_argument("--decimal", choices=[".", ","])
    parser.add_argument("--dates", choices=["day-first", "month-first", "year-first"])
    parser.add_argument("--totals", choices=["drop", "keep"])
    parser.add_argument("--text", nargs="+", default=[], metavar="COLUMN")
    options = parser.parse_args()
    # As a skill's script, this starts in the skill's own folder.
    if os.getcwd().startswith("/skills/"):
        os.chdir("/workspace")
    try:
        describe(tables.load(**vars(options)))
    except (Unclear, OSError, tables.duckdb.Error) as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
