"""Keep a spreadsheet from running users' text as a formula when it opens a CSV file."""

import polars as pl

# A cell is run if it starts with `=`, or with `-`, `+` or `@` and then calls something. `-5` and `@ann` call nothing.
# Leading apostrophes are matched too, so that escaping and unescaping give back any text.
_FORMULA = r"('*\s*(?:=|[-+@](?s:.*)[(|!]))"


def escape_formulas(cells: pl.Expr) -> pl.Expr:
    """Put an apostrophe before each cell that a spreadsheet would run."""
    return cells.str.replace(f"^{_FORMULA}", "'$1")


def unescape_formulas(cells: pl.Expr) -> pl.Expr:
    """Undo `escape_formulas`."""
    return cells.str.replace(f"^'{_FORMULA}", "$1")
