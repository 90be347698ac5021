"""A LaTeX `tabular`, as it is copied from the source of a handout or a paper."""

import re

_IS_TABULAR = re.compile(r"\s*+(?:[%\\].*+\s*+)*?\\begin\{tabular\}")
_REWRITES = (
    (r"(?<!\\)%.*", ""),
    (r"\\caption\{(.*)\}", r"# \1"),
    (r"\\gamma\b", "gamma"),
    (r"\\(?:begin|end|label)\b.*|\\(?:hline|(?:top|mid|bottom)rule|centering)\b|\\cline\{[\d-]+\}", ""),
    (r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2"),
    (r"\\(?:text(?:bf|it|tt)?|emph|mathrm)\{([^{}]*)\}|(?<=_)\{(\w+)\}", r"\1\2"),
    (r"(?m)\\\\ *$|(?<!\\)\$", ""),
    (r" *(?<!\\)& *", "\t"),
    (r"\\([%&$_#])", r"\1"),
)
"""In order. Every line keeps its number, and a command that is not among these stays as it was typed."""


def without_tabular_markup(text: str) -> str:
    """With tabs between the cells. Any other text stays as it is."""
    for pattern, replacement in _REWRITES if _IS_TABULAR.match(text) else ():
        text = re.sub(pattern, replacement, text)
    return text
