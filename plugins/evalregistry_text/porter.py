"""Porter's (1980) stemmer for English, with the amendments of NLTK, which ROUGE and METEOR use."""

import functools

_IRREGULAR = {
    **{word: word for word in ("sky", "news", "howe", "proceed", "exceed", "succeed")},
    **{word + end: word for word in ("inning", "outing", "canning") for end in ("", "s")},
    "skies": "sky",
    "dying": "die",
    "lying": "lie",
    "tying": "tie",
}


def _rules(text: str) -> dict[str, str]:
    """From ``suffix>replacement`` or a bare suffix to drop, the longest suffix first."""
    rules = sorted((rule.partition(">") for rule in text.split()), key=lambda rule: -len(rule[0]))
    return {suffix: replacement for suffix, _, replacement in rules}


_DOUBLE_SUFFIXES = _rules(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e "
    "ousli>ous ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous "
    "aliti>al iviti>ive biliti>ble fulli>ful"
)
_DERIVATIONS = _rules("icate>ic ative alize>al iciti>ic ical>ic ful ness")
_ENDINGS = _rules("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


@functools.lru_cache(1 << 17)
def stem(word: str) -> str:
    """The stem of a word in lower case."""
    if word in _IRREGULAR or len(word) < 3:
        return _IRREGULAR.get(word, word)
    word = _without_tense(_singular(word))
    if word.endswith("y") and len(word) > 2 and _shape(word[:-1])[-1] == "c":
        word = word[:-1] + "i"
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    if word.endswith("logi") and _measure(word[:-3]):
        word = word[:-1]
    word = _replace(_replace(word, _DOUBLE_SUFFIXES, 1), _DERIVATIONS, 1)
    word = _replace(word, {"ion": ""} if word.endswith(("sion", "tion")) else _ENDINGS, 2)
    if word.endswith("e") and _measure(word[:-1]) > _is_short_syllable(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


def _singular(word: str) -> str:
    if word.endswith("sses") or (word.endswith("ies") and len(word) != 4):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _without_tense(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word[:-2] if word.endswith("ed") else word.removesuffix("ing")
    if root == word or "v" not in _shape(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if root[-2:-1] == root[-1] and _shape(root)[-1] == "c":
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if _measure(root) == 1 and _is_short_syllable(root) else root


def _replace(word: str, rules: dict[str, str], least: int) -> str:
    """Apply the rule for the longest suffix, if what stands before it is long enough."""
    for suffix in filter(word.endswith, rules):
        root = word.removesuffix(suffix)
        return root + rules[suffix] if _measure(root) >= least else word
    return word


def _shape(word: str) -> str:
    """A c for each consonant and a v for each vowel. After a consonant, y is a vowel."""
    shape = ["v"]
    for letter in word:
        shape.append("v" if letter in "aeiou" or (letter == "y" and shape[-1] == "c") else "c")
    return "".join(shape[1:])


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _is_short_syllable(word: str) -> bool:
    shape = _shape(word)
    return shape == "vc" or (shape.endswith("cvc") and word[-1] not in "wxy")
