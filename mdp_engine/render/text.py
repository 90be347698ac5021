"""Blocks as plain text for a terminal."""

from collections.abc import Iterator, Sequence

from mdp_engine.render.blocks import Block, Heading, Table, Verbatim, View

_BOLD, _DIM, _RED, _PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[0m"


def as_text(block: Block, view: View) -> str:
    if isinstance(block, Table):
        title = [_styled(printable(block.title), _BOLD, view)] if block.title else []
        return "\n".join([*title, *_table_lines(block, view)])
    if isinstance(block, Heading):
        return _styled(printable(block.text), _BOLD, view)
    return "\n".join(map(printable, (block.text if isinstance(block, Verbatim) else block).split("\n")))


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot command the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _table_lines(table: Table, view: View) -> Iterator[str]:
    columns = [
        _padded([heading, *texts], right)
        for heading, texts, right in zip(
            table.header, table.texts(view.digits), table.right_aligned(), strict=True
        )
    ]
    if view.colour:
        columns = [_coloured(column, table.is_grid and not index) for index, column in enumerate(columns)]
    return map(str.rstrip, map("  ".join, zip(*columns, strict=True)))


def _padded(cells: Sequence[str], right: bool) -> list[str]:
    pad = str.rjust if right else str.ljust
    if (joined := "".join(cells)).isascii() and joined.isprintable():
        width = max(map(len, cells))
        return [pad(cell, width) for cell in cells]
    from rich.cells import cell_len

    cells = [printable(cell) for cell in cells]
    width = max(map(cell_len, cells))
    return [pad(cell, width + len(cell) - cell_len(cell)) for cell in cells]


def _coloured(column: list[str], is_label: bool) -> list[str]:
    """Labels are dim, and negative numbers red."""
    if is_label:
        return [f"{_DIM}{cell}{_PLAIN}" for cell in column]
    cells = (f"{_RED}{cell}{_PLAIN}" if cell.lstrip().startswith("-") else cell for cell in column[1:])
    return [f"{_DIM}{column[0]}{_PLAIN}", *cells]


def _styled(text: str, code: str, view: View) -> str:
    return f"{code}{text}{_PLAIN}" if view.colour else text
