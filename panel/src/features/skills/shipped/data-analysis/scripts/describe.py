"""Describes a table: its size, each column's type, gaps and range, and its first rows."""

import argparse
from typing import Any

import tables

SHOWN_ROWS = 5
SHOWN_VALUES = 6


def account(column: Any) -> str:
    values = column.dropna()
    if len(values) == 0:
        return "empty; if it holds formulas, they have no saved results"
    if tables.is_numeric(column):
        figures = values.agg(["min", "median", "mean", "max", "sum"])
        return "number; " + ", ".join(f"{name} {value:.12g}" for name, value in figures.items())
    if tables.is_date(column):
        return f"date; {values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
    counts = tables.one_spelling(values.astype(str)).value_counts()
    common = ", ".join(f"{text[:40]!r} ({n})" for text, n in counts.head(SHOWN_VALUES).items())
    return f"text; {len(counts)} different; most often {common}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=tables.existing_file)
    tables.add_options(parser)
    options = parser.parse_args()
    table = tables.load(options.file, options)
    accounts = {name: account(table[name]) for name in table}
    tables.print_notes()
    print(f"{len(table)} rows, of which {table.duplicated().sum()} repeat an earlier one.\n")
    for name in table:
        gaps = table[name].isna().sum()
        print(f"- {name}: {accounts[name]}" + (f"; {gaps} missing" if gaps else ""))
    print(f"\nThe first rows:\n{table.head(SHOWN_ROWS).to_csv(index=False, float_format='%.12g')}")


if __name__ == "__main__":
    main()
