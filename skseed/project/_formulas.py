"""Keep a spreadsheet from running a cell of a CSV file as a formula."""

import re

# Apostrophes that were there already count too, so that `unguard` undoes `guard` exactly.
_FORMULA = re.compile(r"(?!-[0-9]+([.,][0-9]+)?\Z)'*\s*[=+\-@]")


def guard(cell: str) -> str:
    """Put an apostrophe before what starts like a formula, unless it is a negative number."""
    return "'" + cell if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell
