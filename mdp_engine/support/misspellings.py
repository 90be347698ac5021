"""Names that are a slip of the hand away from others, as against names that follow a system."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])")
_SPACING = re.compile(
    r"(?<=[^\W\d])[ \t_-]+(?=[^\W\d])|(?<=[^\W\d])[ _]+(?=\d)|[\u0300-\u036f]|(?<=\w)[.,;:?!]$"
    r"|(?<=[^\W\d]{3})[*']$",
    re.M,
)
_MARKUP = re.compile(
    r"\x1b\[[\d;]*m|</?\w+>|&nbsp;|\*\*|[`()\[\]\u201c\u201d]|^['\u2018](.+)['\u2019]$", re.M
)
STAND_IN = re.compile(r"""(?i)same|self|itself|unchanged|any|all|ditto|[*?"]|''|#[A-Z/0]+[!?]|#N/A""")
"""What people, or spreadsheets that have lost a cell, write in place of a state's name."""
_ENDING = re.compile(
    "bust|dead|died|done|draw|end|exit|fail|failed|goal|gone|home|lose|loss|lost|over|paid|pass|quit|ruin"
    "|sold|stop|win|won"
)
"""Words that name terminal states so often that only two swapped letters are taken for a slip."""
_BEGINNINGS = frozenset(("begin", "enter", "entry", "init", "start"))
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
_ZERO_FOR_O = re.compile(r"(?<=[a-z])0(?=[a-z]{2})|(?<=[a-z]{2})0(?=[a-z])")
_LEADING_ZEROS = re.compile(r"^0+(?=\d)", re.M)
_SHORTEST, _LONG, _LONGEST = 3, 8, 40
_MOST_COMPARISONS = 100_000
_MOST_STARTS = 50
"""They are compared in pairs, which for so many takes milliseconds."""
_MOST_TYPED = 1_000
"""More new words than this were made by a program, and hold no slips."""


def misspellings(names: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """For each of `names` that is a near miss, the known name that it misses.

    A near miss differs in letter case, accents, markup or spacing, or by a slip in one word. A number or
    a single letter is no word, so `room2` does not miss `room1`, nor `B` miss `A`.
    """
    if not names:
        return {}
    by_key = dict(zip(_keys(known), known, strict=True))
    found = {name: by_key[key] for name, key in zip(names, _keys(names), strict=True) if key in by_key}
    words = _words(known)
    new = {word for word in _words(names) - words if len(word) <= _LONGEST}
    slips = _slips(new, words) if 0 < len(new) <= _MOST_TYPED else {}
    for name in names if slips else ():
        mended = [
            name[: word.start()] + meant + name[word.end() :]
            for word in _WORD.finditer(name)
            for meant in slips.get(word[0].lower(), ())
        ]
        for key in filter(by_key.__contains__, _keys(mended)):
            found.setdefault(name, by_key[key])
    return found


def misspelt_sources(unreached: Sequence[str], reached: Sequence[str]) -> dict[str, str]:
    """As `misspellings`, for the states that no other leads to. They may miss each other too."""
    found = misspellings(unreached, reached)
    for at, name in enumerate(unreached if len(unreached) <= _MOST_STARTS else ()):
        found = misspellings([name], unreached[:at]) | found
    # Names as short as `a` and `A` may well be meant.
    return {own: meant for own, meant in found.items() if len(own) >= _SHORTEST and own not in _BEGINNINGS}


def differ_in_case(names: Sequence[str]) -> bool:
    return len(set(map(str.casefold, names))) < len(names)


def _keys(names: Sequence[str]) -> list[str]:
    """Without letter case, accents, markup or spacing. All at once, since there may be millions."""
    if not names:
        return []
    text = unicodedata.normalize("NFKD", "\0".join(names).replace("\n", " ").replace("\0", "\n")).casefold()
    text = _ZERO_FOR_O.sub("o", _MARKUP.sub(r"\1", text))
    keys = _LEADING_ZEROS.sub("", _SPACING.sub("", text)).split("\n")
    return keys if len(keys) == len(names) else list(names)


def _words(names: Sequence[str]) -> set[str]:
    return set(map(str.lower, set(_WORD.findall("\n".join(names)))))


def _slips(typed: Collection[str], words: set[str]) -> dict[str, list[str]]:
    """For each typed word, those that it may be with a letter added, lost, changed or moved."""
    by_remnant, near = defaultdict(list), defaultdict(set)
    for word in typed:
        for remnant in _remnants(word):
            by_remnant[remnant].append(word)
    lengths = {len(word) + change for word in typed for change in (-1, 0, 1)}
    for meant in (word for word in words if len(word) in lengths and len(word) >= _SHORTEST):
        for word in {word for remnant in _remnants(meant) for word in by_remnant.get(remnant, ())}:
            near[word].add(meant)
    long, long_words = ([word for word in own if len(word) >= _LONG] for own in (typed, words))
    for word in long if len(long) * len(long_words) <= _MOST_COMPARISONS else ():
        # A long word has room for two slips, but `uninfected` does not miss `infected`.
        near[word].update(
            get_close_matches(word, [own for own in long_words if own[:3] == word[:3]], 1, 0.86)
        )
    return {
        word: sorted(meant for meant in own if not _is_another_word(word, meant))
        for word, own in near.items()
        if not _is_systematic(word, own, words)
    }


def _remnants(word: str) -> Iterator[str]:
    yield word
    yield from (word[:at] + word[at + 1 :] for at in range(len(word)))


def _is_systematic(word: str, near: set[str], words: set[str]) -> bool:
    is_code = len(near) > 2 or len(set(word).union(*near)) <= max(2, len(word) // 2)  # HHT, xoxxo
    is_lettered = sum(own[:-1] == word[:-1] for own in near) > 1  # rooma, roomb, roomc
    is_path = word[:-1] in near and word[:-2] in words  # AB, ABC, ABCD
    return is_code or is_lettered or is_path


def _is_another_word(word: str, near: str) -> bool:
    """Changing a first letter, or the last of three, makes another word, unless the keys are side by side."""
    if len(word) != len(near):
        is_outcome = near.endswith("e") and word == f"{near}d"  # retire, retired
        return is_outcome or bool(_ENDING.fullmatch(word))
    changed = [own + other for own, other in zip(word, near, strict=True) if own != other]
    if len(changed) == 2 and changed[0] == changed[1][::-1]:
        return False
    if _ENDING.fullmatch(word):
        return True
    is_next_key = changed[0] in _KEYBOARD or changed[0][::-1] in _KEYBOARD
    is_at_an_end = word[0] != near[0] or (len(word) == _SHORTEST and word[-1] != near[-1])
    return len(changed) == 1 and not is_next_key and is_at_an_end
