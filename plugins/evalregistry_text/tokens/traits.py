"""What the tokenizers know about a code point, looked up when it is first seen."""

import enum
import sys

import numpy as np

import evalregistry as er

_PATTERNS: dict[int, str] = {}


def _matching(pattern: str) -> int:
    """The next free bit, which `learn` sets for the characters that match the pattern."""
    bit = 2 << len(_PATTERNS)
    _PATTERNS[bit] = pattern
    return bit


class Trait(enum.IntFlag):
    NONE = 0
    UNKNOWN = 1
    ANY = _matching(r"(?s).")
    SPACE = _matching(r"[\s\x1c-\x1f]")  # What str.split splits at.
    NOT_WORD = _matching(r"[^\p{L}\p{N}\p{M}]|\p{Variation_Selector}")
    NOT_ASCII_WORD = _matching(r"[^A-Za-z0-9]")
    NUMBER = _matching(r"\p{N}")
    PUNCTUATION = _matching(r"\p{P}")
    SYMBOL = _matching(r"\p{S}")
    DIGIT = _matching(r"[0-9]")
    STOP = _matching(r"[.,]")
    DASH = _matching(r"-")
    ASCII_MARK = _matching(r"(?=[!-~])[^A-Za-z0-9]")
    MTEVAL_MARK = _matching(r"(?=[!-~])[^A-Za-z0-9.,'-]")
    # What sacreBLEU takes for Chinese: general punctuation and symbols too, and no astral plane.
    CHINESE = _matching(
        r"[\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u303f\u3100-\u312f\u31a0-\u31ef"
        r"\u3200-\u4db5\u4e00-\u9fbb\uf900-\ufa2d\ufa30-\ufa6a\ufa70-\ufad9\ufe10-\ufe1f"
        r"\ufe30-\ufe4f\uff00-\uffef]"
    )
    APOSTROPHE = _matching(r"'")
    OTHER_MARK = _matching(r"[^\p{L}\p{N}\s!-~]")  # No letter, digit, space or ASCII mark.
    MARKUP = _matching(r"[&<\n]")
    LINE_FEED = _matching(r"\n")
    UNCOMPOSED = _matching(r"\P{NFC_QC=Y}|\P{ccc=0}")  # NFC leaves text without these as it is.
    # Their lower case is two code points, depends on the context, or has other traits.
    ODD_CASE = _matching(r"[İΣ\N{OHM SIGN}\N{KELVIN SIGN}\N{ANGSTROM SIGN}]")


_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"

#: The bits of an entry from here up hold its vote: 1 for a script without spaces, -1 for any other
#: letter, and 0 for the rest. A text whose votes add up to more than 0 is mostly without spaces.
VOTE_SHIFT = 24
#: How many code points the kernels read at once, and so how many spare ones follow a text.
BLOCK = 64

#: The traits and the lower case of each code point. Real text uses few of the million there are,
#: so `learn` fills in only those that occur.
TRAITS = np.full(sys.maxunicode + 1, Trait.UNKNOWN, np.uint32)
LOWER = np.zeros(sys.maxunicode + 1, np.uint32)


def learn(codes: er.Array) -> None:
    """Fill in the tables for these code points."""
    import regex

    points = np.flatnonzero(np.bincount(codes[TRAITS[codes] == Trait.UNKNOWN]))
    text = "".join(map(chr, points))

    def having(pattern: str) -> er.Array:
        found = np.zeros(len(text), np.int32)
        found[[match.start() for match in regex.finditer(pattern, text)]] = 1
        return found

    votes = np.where(having(_UNSPACED), 1, -having(r"\p{L}"))
    entries = sum(having(pattern) * bit for bit, pattern in _PATTERNS.items())
    LOWER[points] = [ord(character.lower()[0]) for character in text]
    # The traits come last: once they are known, other threads read both tables.
    TRAITS[points] = entries + (votes << VOTE_SHIFT)
