"""Porter's (1980) stemmer for English, with the amendments of NLTK, which ROUGE and METEOR use."""

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel

# What a rule may ask of the root before its suffix. The measure is how often a consonant follows a
# vowel, and a short syllable is that of "hop" or "at".
ANY, EMPTY, ONE_LETTER, VOWEL, CONSONANT_LAST, DOUBLED, MEASURE_1, MEASURE_2, SHORT, LONG = (
    1 << bit for bit in range(10)
)

# A rule is ``suffix>replacement``, or a bare suffix to drop. The root must end in what precedes a
# ``|``. Each step applies the first rule that holds among those for the longest matching ending.
_STEPS = [
    {
        EMPTY: "sky>sky skies>sky dying>die lying>lie tying>tie news>news howe>howe "
        "inning>inning innings>inning outing>outing outings>outing canning>canning "
        "cannings>canning proceed>proceed exceed>exceed succeed>succeed"
    },
    {ONE_LETTER: "ies>ie", ANY: "sses>ss ies>i ss>ss s"},
    {
        ONE_LETTER: "ied>ie",
        ANY: "ied>i",
        MEASURE_1: "eed>ee",
        DOUBLED: "ed ing",
        SHORT: "ed>e ing>e",
        VOWEL: "ed ing at|ed>e at|ing>e bl|ed>e bl|ing>e iz|ed>e iz|ing>e",
    },
    {CONSONANT_LAST: "y>i"},
    {MEASURE_1: "alli>al l|ogi>og"},
    {
        MEASURE_1: "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble entli>ent eli>e "
        "ousli>ous ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous "
        "aliti>al iviti>ive biliti>ble fulli>ful"
    },
    {MEASURE_1: "icate>ic ative alize>al iciti>ic ical>ic ful ness"},
    {
        MEASURE_2: "al ance ence er ic able ible ant ement ment ent s|ion t|ion ou ism ate iti ous "
        "ive ize"
    },
    {LONG: "e"},
    {MEASURE_2: "l|l"},
]


def _packed(letters: str) -> int:
    return int.from_bytes(letters.encode())


def _row(rule: str, needs: int) -> tuple[int, ...]:
    """Letters are packed into whole numbers, so that trying a rule is one comparison."""
    ending, _, replacement = rule.partition(">")
    suffix, ending = ending.rpartition("|")[2], ending.replace("|", "")
    mask = (1 << 8 * len(ending)) - 1
    return mask, _packed(ending), len(suffix), needs, _packed(replacement[::-1])


def _rows(step: dict[int, str]) -> list[tuple[int, ...]]:
    rows = [_row(rule, needs) for needs, rules in step.items() for rule in rules.split()]
    return sorted(rows, key=lambda row: -row[0])


_RULES = [np.array(_rows(step), np.uint64) for step in _STEPS]
_MASKS, _ENDINGS, _LENGTHS, _NEEDS, _REPLACEMENTS = np.concatenate(_RULES).T.copy()
_FIRST_RULES = np.cumsum([0, *map(len, _RULES)])
_VOWELS, _NOT_SHORT, _STAY_DOUBLE, _Y = (
    np.isin(np.arange(128), list(letters)) for letters in (b"aeiou", b"wxy", b"lsz", b"y")
)


@kernel()
def _describe(codes: Array, start: np.int64, end: np.int64) -> int:
    """Which of the conditions a root meets. After a consonant, y is a vowel."""
    measure = vowels = letter = 0
    shape = 0  # A bit for each letter, the last lowest: 1 for a consonant.
    for i in range(start, end):
        letter = min(codes[i], 127)
        is_vowel = _VOWELS[letter] | (_Y[letter] & shape & 1)
        measure += (vowels > 0) & ~shape & ~is_vowel & 1
        vowels, shape = vowels + is_vowel, shape << 1 | is_vowel ^ 1
    size = end - start
    is_short = (size == 2 and shape == 0b01) or (shape & 7 == 0b101 and not _NOT_SHORT[letter])
    ends_in_consonant = size > 1 and shape & 1 == 1
    is_doubled = ends_in_consonant and codes[end - 1] == codes[end - 2] and not _STAY_DOUBLE[letter]
    return (  # type: ignore[no-any-return]
        ANY
        | EMPTY * (size == 0)
        | ONE_LETTER * (size == 1)
        | VOWEL * (vowels > 0)
        | CONSONANT_LAST * ends_in_consonant
        | DOUBLED * (is_doubled & (vowels > 0))
        | MEASURE_1 * (measure >= 1)
        | MEASURE_2 * (measure >= 2)
        | SHORT * (is_short & (measure == 1))
        | LONG * (measure > is_short)
    )


@kernel()
def stem(codes: Array, starts: Array, ends: Array, shortest: int) -> None:
    """Stem in place the lower-case words that have at least so many letters."""
    for word in range(len(starts)):
        start, end = np.int64(starts[word]), np.int64(ends[word])
        if end - start < shortest:
            continue
        # The tail holds the word's last eight letters, a byte each, or 0 if they must be read.
        tail = needs = at(0)
        for step in range(len(_FIRST_RULES) - 1):
            for i in range(end if tail else max(start, end - 8), end):
                tail = tail << at(8) | at(min(codes[i], 127) or 127)
            longest = at(0)
            for rule in range(at(_FIRST_RULES[step]), at(_FIRST_RULES[step + 1])):
                if tail & _MASKS[rule] == _ENDINGS[rule] and _MASKS[rule] >= longest:
                    longest, root = _MASKS[rule], end - np.int64(_LENGTHS[rule])
                    if _describe(codes, start, root) & _NEEDS[rule]:
                        needs, letters, tail = _NEEDS[rule], _REPLACEMENTS[rule], at(0)
                        end = root - (needs == DOUBLED)
                        while letters:
                            codes[end], letters, end = letters & at(255), letters >> at(8), end + 1
                        break
            if needs == EMPTY:  # An irregular word.
                break
        ends[word] = end
