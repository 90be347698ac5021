"""Blocks as Markdown, LaTeX and HTML, with every name escaped."""

import re
from collections.abc import Callable
from html import escape

from mdp_engine.render.blocks import Block, Heading, Table, Verbatim, View
from mdp_engine.render.text import printable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]|^[-+](?= |$)")
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def as_markdown(block: Block, view: View) -> str:
    if isinstance(block, Verbatim):
        return "\n".join(f"    {printable(line)}" for line in block.text.split("\n"))
    if isinstance(block, Heading):
        return f"### {_markdown(block.text)}"
    if isinstance(block, str):
        return "  \n".join(map(_markdown, block.split("\n")))
    header, *rows = _cells(block, view, _markdown)
    rule = tuple("--:" if right else ":--" for right in block.right_aligned())
    title = f"**{_markdown(block.title)}**\n\n" if block.title else ""
    return title + "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def as_latex(block: Block, view: View) -> str:
    if isinstance(block, Verbatim):
        lines = (_latex(line).replace(" ", "~") for line in block.text.split("\n"))
        return "\n".join(rf"\noindent\texttt{{{line}}}\par" for line in lines)
    if isinstance(block, Heading):
        return rf"\subsection*{{{_latex(block.text)}}}"
    if isinstance(block, str):
        return "\\\\\n".join(_latex(line) for line in block.split("\n") if line)
    header, *rows = (" & ".join(row) + r" \\" for row in _cells(block, view, _latex))
    columns = "".join("r" if right else "l" for right in block.right_aligned())
    title = [rf"\noindent\textbf{{{_latex(block.title)}}}\par"] if block.title else []
    return "\n".join([*title, rf"\begin{{tabular}}{{{columns}}}", header, r"\hline", *rows, r"\end{tabular}"])


def as_html(block: Block, view: View) -> str:
    if isinstance(block, Verbatim):
        return f"<pre>{escape(block.text)}</pre>"
    if isinstance(block, Heading):
        return f"<h4>{escape(block.text)}</h4>"
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>".replace("\n", "<br>")
    header, *rows = _cells(block, view, escape)
    caption = f"<caption>{escape(block.title)}</caption>" if block.title else ""
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    head = f"<thead><tr><th>{'</th><th>'.join(header)}</th></tr></thead>"
    return f'<table class="tex2jax_ignore mathjax_ignore">{caption}{head}<tbody>{body}</tbody></table>'


def _cells(table: Table, view: View, escaped: Callable[[str], str]) -> list[tuple[str, ...]]:
    columns = [
        list(map(escaped, texts)) if texts is column else texts
        for column, texts in zip(table.columns, table.texts(view.digits), strict=True)
    ]
    return [tuple(map(escaped, table.header)), *zip(*columns, strict=True)]


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX_ESCAPES)
