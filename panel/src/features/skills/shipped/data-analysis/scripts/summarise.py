"""Filters, groups and totals a table, and draws the result."""

import argparse
import operator
import sys
from typing import Any

import tables

SHOWN_ROWS = 60
PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
TESTS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
COUNTS = ("count", "nunique")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=tables.existing_file)
    parser.add_argument("--by")
    parser.add_argument("--values", nargs="+", default=[])
    parser.add_argument(
        "--using", default="sum", choices=["sum", "mean", "median", "min", "max", *COUNTS]
    )
    parser.add_argument("--per", choices=list(PERIODS))
    parser.add_argument("--split")
    parser.add_argument("--where", nargs=3, action="append", default=[])
    parser.add_argument("--top", type=int)
    parser.add_argument("--save", type=tables.workspace_path)
    parser.add_argument("--chart", type=tables.workspace_path)
    parser.add_argument("--title", default="")
    parser.add_argument("--kind", choices=["bar", "line", "scatter", "histogram"])
    tables.add_options(parser)
    return parser.parse_args()


def matching(column: Any, test: str, wanted: str) -> Any:
    if test == "has":
        return column.fillna("").astype(str).str.contains(wanted, case=False, regex=False)
    if test not in TESTS:
        sys.exit(f"There is no test {test!r}. Use one of {[*TESTS, 'has']}.")
    try:
        if tables.is_numeric(column):
            return TESTS[test](column, float(wanted))
        if tables.is_date(column):
            return TESTS[test](column if ":" in wanted else column.dt.normalize(), wanted)
    except (TypeError, ValueError):
        sys.exit(f"{column.name!r} cannot be compared with {wanted!r}. Write 1234.5 or 2024-12-31.")
    return TESTS[test](column.fillna("").astype(str).map(tables.folded), tables.folded(wanted))


def require_numbers(column: Any) -> None:
    if tables.is_numeric(column):
        return
    texts = tables.texts_of(column).drop_duplicates().head(1000)
    odd = (row for row in texts.index if not tables.marks_that_fit(texts.loc[[row]]))
    example = next((f": row {row} has {texts[row]!r}" for row in odd), "")
    sys.exit(f"{column.name!r} is not all numbers of one form{example}. Mend that in a copy first.")


def labels(column: Any, period: str | None) -> Any:
    if tables.is_date(column):
        return column.dt.to_period(PERIODS[period or "day"])
    if period:
        sys.exit(f"--per needs dates, and {column.name!r} is not all dates.")
    if tables.is_numeric(column):
        return column
    return tables.one_spelling(column.fillna("(blank)").astype(str))


def summary(table: Any, options: argparse.Namespace) -> Any:
    values, using = options.values, options.using
    if not values:
        table, values, using = table.assign(rows=1), ["rows"], "sum"
    if not options.by:
        return table[values].agg([using])
    keys = [labels(table[options.by], options.per)]
    keys += [labels(table[options.split], None)] if options.split else []
    if lost := keys[0].isna().sum() + (keys[-1].isna().sum() if options.split else 0):
        tables.notes.append(f"{lost} rows have no value to be grouped by, and were left out.")
    result = table.groupby(keys)[values].agg(using)
    if options.split:
        result = (result[values[0]] if len(values) == 1 else result).unstack()
    if options.top or (result.index.dtype.kind == "O" and not tables.is_date(table[options.by])):
        order = result.sum(axis="columns").sort_values(ascending=False, kind="stable")
        result = result.loc[order.index[: options.top]]
    return result


def main() -> None:
    options = parse()
    table = tables.load(options.file, options)
    options.values = [tables.column_named(table, name) for name in options.values]
    options.by = options.by and tables.column_named(table, options.by)
    options.split = options.split and tables.column_named(table, options.split)
    for name, test, wanted in options.where:
        table = table[matching(table[tables.column_named(table, name)], test, wanted)]
    if len(table) == 0:
        sys.exit("No row passes --where. See the columns' values with describe.py.")
    for name in [] if options.using in COUNTS else options.values:
        require_numbers(table[name])

    if options.kind in ("scatter", "histogram"):
        if not options.values or (options.kind == "scatter" and not options.by):
            sys.exit("A histogram needs --values, and a scatter plot needs --by too.")
        result = (table.set_index(options.by, drop=False) if options.by else table)[options.values]
        printed = result.describe()
    else:
        printed = result = summary(table, options)
    tables.print_notes()
    print(
        f"From {len(table)} rows:\n{printed.head(SHOWN_ROWS).to_csv(float_format='%.12g')}", end=""
    )
    if len(printed) > SHOWN_ROWS:
        print(f"... and {len(printed) - SHOWN_ROWS} more. --save keeps them all.")
    for path in filter(None, [options.save, options.chart]):
        path.parent.mkdir(parents=True, exist_ok=True)
    if options.save:
        result.to_csv(options.save, float_format="%.15g")
    if options.chart:
        # matplotlib takes a while to load.
        import charts

        is_timeline = options.by and tables.is_date(table[options.by])
        kind = options.kind or ("line" if is_timeline else "bar")
        charts.draw(result, kind, options.title, ", ".join(options.values) or "rows", options.chart)


if __name__ == "__main__":
    main()
