"""The arithmetic of a trace, from ASCII to mathematics."""

import re

LONGEST_STACKED = 24
"""In digits. A fraction with a longer part keeps its slash, so that it can run over several lines."""
_PART = rf"(\d{{1,{LONGEST_STACKED}}})"
_DECIMAL = re.compile(rf"-?{_PART}(?:\.{_PART})?")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"sqrt\(log\((\d+)\)/(\d+)\)", r"\\sqrt{\\frac{\\ln \1}{\2}}"),
        # Stacked, a fraction needs brackets only under a power.
        (rf"\({_PART}/{_PART}\)(?!\^)", r"\\frac{\1}{\2}"),
        (rf"(?<![\d.]){_PART}/{_PART}(?![\d.])", r"\\frac{\1}{\2}"),
        (r"(?<=\d)e\+?(-?)0*(\d+)", r"\\times10^{\1\2}"),
        (r"([_^])(\d+)", r"\1{\2}"),
        (r"\*", r" \\cdot "),
        (r"->", r"\\to"),
        (r"\binf\b", r"\\infty "),
        (r"\b(undetermined|nan)\b", r"\\mbox{\1}"),
        (
            rf"\d{{{LONGEST_STACKED + 1},}}",
            lambda digits: r"\allowbreak ".join(re.findall(".{1,5}", digits[0])),
        ),
    )
]


def as_mathematics(formula: str) -> str:
    """Without dollar signs. Brackets keep their size, since TeX cannot break a line between tall ones."""
    if _DECIMAL.fullmatch(formula):  # As is nearly every cell of a large table.
        return formula
    for pattern, replacement in _REWRITES:
        formula = pattern.sub(replacement, formula)
    before, after = ("{}" if end == " " else "" for end in (formula[:1], formula[-1:]))
    return before + " ".join(formula.split()) + after
