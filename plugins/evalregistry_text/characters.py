"""What the tokenizers know about a code point, looked up when it is first seen."""

import enum
import sys

import numpy as np

import evalregistry as er


class Trait(enum.IntFlag):
    NONE = 0
    UNKNOWN = enum.auto()
    ANY = enum.auto()
    SPACE = enum.auto()
    NOT_WORD = enum.auto()
    NOT_ASCII_WORD = enum.auto()
    NUMBER = enum.auto()
    PUNCTUATION = enum.auto()
    SYMBOL = enum.auto()
    DIGIT = enum.auto()
    STOP = enum.auto()
    DASH = enum.auto()
    ASCII_MARK = enum.auto()
    MTEVAL_MARK = enum.auto()
    CHINESE = enum.auto()
    MARKUP = enum.auto()
    LINE_FEED = enum.auto()
    UNCOMPOSED = enum.auto()
    ODD_CASE = enum.auto()


_PATTERNS = {
    Trait.ANY: r"(?s).",
    Trait.SPACE: r"[\s\x1c-\x1f]",  # What str.split splits at.
    Trait.NOT_WORD: r"[^\p{L}\p{N}\p{M}]|\p{Variation_Selector}",
    Trait.NOT_ASCII_WORD: r"[^A-Za-z0-9]",
    Trait.NUMBER: r"\p{N}",
    Trait.PUNCTUATION: r"\p{P}",
    Trait.SYMBOL: r"\p{S}",
    Trait.DIGIT: r"[0-9]",
    Trait.STOP: r"[.,]",
    Trait.DASH: r"-",
    Trait.ASCII_MARK: r"(?=[!-~])[^A-Za-z0-9]",
    Trait.MTEVAL_MARK: r"(?=[!-~])[^A-Za-z0-9.,'-]",
    # What sacreBLEU takes for Chinese: general punctuation and symbols too, and no astral plane.
    Trait.CHINESE: r"[\u2001-\u2a6d\u2e80-\u2fdf\u2ff0-\u303f\u3100-\u312f\u31a0-\u31ef"
    r"\u3200-\u4db5\u4e00-\u9fbb\uf900-\ufa2d\ufa30-\ufa6a\ufa70-\ufad9\ufe10-\ufe1f"
    r"\ufe30-\ufe4f\uff00-\uffef]",
    Trait.MARKUP: r"[&<\n]",
    Trait.LINE_FEED: r"\n",
    Trait.UNCOMPOSED: r"\P{NFC_QC=Y}|\P{ccc=0}",  # NFC leaves text without these as it is.
    # Their lower case is two code points, depends on the context, or has other traits.
    Trait.ODD_CASE: r"[İΣ\N{OHM SIGN}\N{KELVIN SIGN}\N{ANGSTROM SIGN}]",
}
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
    entries = sum(having(pattern) * trait for trait, pattern in _PATTERNS.items())
    LOWER[points] = [ord(character.lower()[0]) for character in text]
    # The traits come last: once they are known, other threads read both tables.
    TRAITS[points] = entries + (votes << VOTE_SHIFT)
