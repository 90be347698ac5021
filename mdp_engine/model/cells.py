"""Names in CSV files: a spreadsheet must show them, never run them, and they must read back unchanged."""

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def as_text_cell(name: str) -> str:
    """With a leading apostrophe where a spreadsheet would see a formula. A negative number is harmless."""
    return f"'{name}" if _is_formula(name.lstrip("'")) else name


def from_text_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_formula(cell.lstrip("'")) else cell


def _is_formula(text: str) -> bool:
    is_negative_number = text[:1] == "-" and text[1:].replace(".", "", 1).isdecimal()
    return text.lstrip(" ").startswith(_FORMULA_SIGNS) and not is_negative_number
