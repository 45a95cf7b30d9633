"""The tokenizers, each a few rules over the traits of characters."""

import functools
import re
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_text.tokens import mecab
from evalregistry_text.tokens.code_points import Texts, texts_of
from evalregistry_text.tokens.numbered import Tokens, Vocabulary
from evalregistry_text.tokens.references import references_of
from evalregistry_text.tokens.traits import BLOCK, Trait

Name: TypeAlias = Literal["13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none", "coco"]


class Rules(NamedTuple):
    """How to cut a text into tokens. A field of type `Trait` names the characters that act so."""

    #: Separates tokens, and belongs to none.
    gap: Trait = Trait.SPACE
    #: Is a token of its own.
    alone: Trait = Trait.NONE
    #: Is a token of its own, except between digits.
    stop: Trait = Trait.NONE
    #: Is a token of its own after a digit.
    dash: Trait = Trait.NONE
    digit: Trait = Trait.DIGIT
    #: Is a token of its own at the end of a word, or failing that at its start.
    edge: Trait = Trait.NONE
    #: Whether the text counts as having a space at each end.
    padded: bool = False
    #: Whether spaces around it are dropped first.
    stripped: bool = False


class Tokenizer(NamedTuple):
    rules: Rules = Rules()
    #: What is done first to each text that has a character with the trait ``trigger``.
    prepare: Callable[[str], str] = str
    trigger: Trait = Trait.NONE
    #: The characters to delete before the text is cut, and the tokens to leave out after.
    deleted: Trait = Trait.NONE
    dropped: tuple[str, ...] = ()


def _unescape(text: str) -> str:
    text = text.rstrip().replace("<skipped>", "").replace("-\n", "")
    for entity, character in ("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">"):
        text = text.replace(entity, character)
    return text


_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|d|m|ll|re|ve))\b", re.IGNORECASE)
# Quotes and sentence marks, and a dash or an apostrophe that is not inside a word.
_UNSCORED = re.compile(
    r"""["“”‘`;?!…–—]|--+|(?<!\d):|:(?!\d)|(?<!\w)-(?!\d)|-(?!\w)|(?<!\w)'(?!s\b)|'(?!\w)"""
)
_SYMBOL = re.compile(r"[()\[\]{}$%#*+=<>@]|(?<!\w)[&/]|[&/](?!\w)")


def _as_in_treebank(text: str) -> str:
    """Split off clitics and symbols, and drop the punctuation that COCO's evaluation drops."""
    text = _UNSCORED.sub(" ", text.replace("’", "'"))
    return _CLITIC.sub(r" \1", _SYMBOL.sub(r" \g<0> ", text))


_MTEVAL = Rules(alone=Trait.MTEVAL_MARK, stop=Trait.STOP, dash=Trait.DASH)

TOKENIZERS: dict[Name, Tokenizer] = {
    "13a": Tokenizer(_MTEVAL._replace(padded=True), _unescape, Trait.MARKUP),
    "intl": Tokenizer(Rules(alone=Trait.SYMBOL, stop=Trait.PUNCTUATION, digit=Trait.NUMBER)),
    "zh": Tokenizer(_MTEVAL._replace(alone=Trait.MTEVAL_MARK | Trait.CHINESE, stripped=True)),
    "ja-mecab": Tokenizer(Rules(), functools.partial(mecab.segment, "ja"), Trait.ANY),
    "ko-mecab": Tokenizer(Rules(), functools.partial(mecab.segment, "ko"), Trait.ANY),
    "char": Tokenizer(Rules(alone=Trait.ANY)),
    "none": Tokenizer(),
    "coco": Tokenizer(
        Rules(stop=Trait.STOP, padded=True),
        _as_in_treebank,
        Trait.MTEVAL_MARK | Trait.DASH | Trait.APOSTROPHE | Trait.OTHER_MARK,
        dropped=(".", ","),
    ),
}
BY_LANGUAGE: dict[str | None, Name] = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}


def split(batch: er.Batch, tokenizer: Tokenizer, normalize: str, lowercase: bool) -> Tokens:
    """A batch's tokens, made once for all the metrics that want the same."""
    key = tokenizer, normalize, lowercase

    def tokenize() -> Tokens:
        texts = prepared(batch, *key)
        texts = texts.without(tokenizer.deleted) if tokenizer.deleted else texts
        tokens = cut(texts, tokenizer.rules, references_of(batch))
        return tokens.without(tokenizer.dropped) if tokenizer.dropped else tokens

    return batch.shared(key, tokenize)


def prepared(batch: er.Batch, tokenizer: Tokenizer, normalize: str, lowercase: bool) -> Texts:
    """A batch's texts, normalised, lower-cased and rewritten as the tokenizer needs."""

    def prepare() -> Texts:
        texts = texts_of(batch, normalize)
        if not lowercase:
            return texts.rewrite(tokenizer.trigger, tokenizer.prepare)
        texts = texts.rewrite(Trait.ODD_CASE, str.lower)
        texts = texts.rewrite(tokenizer.trigger, lambda text: _if_changed(tokenizer, text))
        return texts._replace(codes=texts.lowered_codes())

    return batch.shared((*tokenizer[1:], normalize, lowercase), prepare)


def _if_changed(tokenizer: Tokenizer, text: str) -> str:
    """Prepare the lower-cased text, but return the original if that changes only its case.

    A changed string has to be converted to code points again, where a kernel lowers case in bulk.
    """
    lowered = text.lower()
    return text if (changed := tokenizer.prepare(lowered)) == lowered else changed


def cut(texts: Texts, rules: Rules, references: er.Lists) -> Tokens:
    """Cut texts into numbered tokens."""
    from evalregistry_text.kernels import splitting

    codes, offsets = texts.codes, np.zeros_like(texts.offsets)
    if rules.alone == Trait.ANY:
        kept, trim = np.empty_like(codes), int(Trait.SPACE) * rules.stripped
        splitting.keep_characters(
            codes, texts.offsets, texts.traits, int(rules.gap), trim, kept, offsets
        )
        kept = kept[: offsets[-1]]
        return Tokens(references, kept, offsets, lambda: _alphabet(int(kept.max(initial=0)) + 1))
    # Room for a token at every character. Only the pages that are used take memory.
    work, table = np.empty((4, len(codes)), np.uint32), np.empty(3 * len(codes), np.uint32)
    numbers = tuple(map(int, rules))
    distinct = splitting.tokenize(codes, texts.offsets, texts.traits, numbers, work, table, offsets)
    every = Vocabulary(codes, work[0], work[1])
    return Tokens(
        references, work[2, : offsets[-1]], offsets, lambda: every.take(work[3, :distinct])
    )


def _alphabet(size: int) -> Vocabulary:
    starts = np.arange(size, dtype=np.uint32)
    return Vocabulary(np.pad(starts, (0, BLOCK)), starts, starts + 1)
