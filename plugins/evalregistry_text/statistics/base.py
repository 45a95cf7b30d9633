"""What the text statistics have in common: their options, checks and ways of adding up."""

import abc
import math
import re
from collections.abc import Callable, Iterable, Sequence, Set
from typing import ClassVar, Literal, TypeAlias, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.tokens import tokenizers
from evalregistry_text.tokens.code_points import compose, strings_of, texts_of
from evalregistry_text.tokens.numbered import Tokens
from evalregistry_text.tokens.references import per_segment, references_of

State = TypeVar("State")
Value = TypeVar("Value")
Notes: TypeAlias = dict[str, int]

_COUNTRIES = {"cn": "zh", "jp": "ja", "kr": "ko"}


def language_code(_: object, __: object, language: str | None) -> None:
    """Validate the option ``language``. A country's code is a common slip, and gets a hint."""
    if language is not None and (language in _COUNTRIES or not re.fullmatch("[a-z]{2}", language)):
        raise ValueError(
            f"language cannot be {language!r}. Give the two letters of the references' language, "
            f"such as {_COUNTRIES.get(language, 'de, ja, ko or zh')}."
        )


@attrs.frozen
class TextStatistic(er.Statistic[State, Value]):
    kind = "text"
    #: The most predicted characters in one thread's task.
    chunk_characters: ClassVar[int] = 280_000
    #: The most tokens in one text, where the work on a segment is more than linear.
    limit: ClassVar[int] = 10_000_000

    normalize: Literal["nfc", "none"] = "nfc"
    # The adapter acts on these two, so they make no difference to a statistic.
    ids: Literal["first", "last"] | None = attrs.field(default=None, eq=False, kw_only=True)
    verbatim: bool = attrs.field(default=False, eq=False, kw_only=True)

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "prediction")

    def chunk_size(self, batch: er.Batch) -> int:
        def mean_length() -> int:
            sample = np.asarray(batch.columns["prediction"][:: batch.size // 32 + 1]).tolist()
            return sum(map(len, map(str, sample))) // len(sample)

        length = batch.shared(TextStatistic, mean_length) + 8
        largest = self.chunk_characters // length + 1
        rounds = math.ceil(batch.size / largest / er.threads())
        # Give each thread the same number of chunks, but none so small that a task costs more.
        return max(math.ceil(batch.size / rounds / er.threads()), largest // 8 + 1)

    @property
    def normalized(self) -> Callable[[str], str]:
        return compose if self.normalize == "nfc" else str

    def strings(self, batch: er.Batch) -> Iterable[str]:
        """The normalised predictions, followed by all the references."""
        return map(self.normalized, strings_of(batch))

    def votes(self, batch: er.Batch) -> er.Array:
        """For each segment's references: letters of scripts without spaces, minus other letters."""
        votes = texts_of(batch, self.normalize).votes[batch.size :]
        return per_segment(references_of(batch), np.add, votes)

    def within_limit(self, batch: er.Batch, tokens: Tokens) -> Tokens:
        if tokens.longest <= self.limit:
            return tokens
        text = int(tokens.lengths.argmax())
        if text < batch.size:
            where = batch.where("prediction", text)
        else:
            where = batch.where("target", tokens.references.owners[text - batch.size])
        raise er.InputError(
            f"{where} has {tokens.longest:,} tokens, but this metric takes at most {self.limit:,} "
            "in one segment. Split the text into sentences or paragraphs."
        )


@attrs.frozen
class WordStatistic(TextStatistic[State, Value]):
    """Reads words, and so must be told how to find them in a script without spaces."""

    default_tokenizer: ClassVar[tokenizers.Name] = "13a"

    tokenize: tokenizers.Name | None = None
    language: str | None = attrs.field(default=None, validator=language_code)
    lowercase: bool = False

    @property
    def chosen(self) -> tokenizers.Name | None:
        return self.tokenize or tokenizers.BY_LANGUAGE.get(self.language)

    @property
    def tokenizer(self) -> tokenizers.Tokenizer:
        return tokenizers.TOKENIZERS[self.chosen or self.default_tokenizer]

    def tokens(self, batch: er.Batch) -> Tokens:
        tokens = tokenizers.split(batch, self.tokenizer, self.normalize, self.lowercase)
        return self.within_limit(batch, tokens)

    @abc.abstractmethod
    def total_votes(self, state: State) -> float: ...

    def resolve(self, states: Sequence[State], options: er.Options) -> er.Options:
        if not self.chosen and self.total_votes(states[0]) > 0:
            raise er.InputError(
                "The references are mostly in a script without spaces, so whole sentences would "
                "count as words. Set language=zh or language=ja (-o language=zh), or a tokenizer: "
                "tokenize=char suits any such script and is what WMT22 used for Japanese, and "
                "tokenize=none suits text that is already split into words."
            )
        return {"tokenize": self.chosen or self.default_tokenizer}


@attrs.frozen
class WordRows(WordStatistic[er.Sums, Value], er.SumRows[Value]):
    """Adds up a row of numbers for each segment: the subclass's `columns`, and then `votes`."""

    @abc.abstractmethod
    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        """The numbers, as columns or blocks of columns. It may count things in ``notes``."""

    def measure(self, batch: er.Batch) -> er.Batch:
        notes: Notes = {}
        columns = [*self.columns(batch, self.tokens(batch), notes), self.votes(batch)]
        return batch.derive({"rows": np.column_stack(columns)}, notes)

    def total_votes(self, state: er.Sums) -> float:
        return float(state.total[-1])


@attrs.frozen
class CountVotes(WordRows[er.Sums]):
    """Counts only the votes, which is all that `resolve` needs to refuse text without spaces."""

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        return ()


def reweighted(
    units: er.Batch, finish: Callable[[er.Array], Iterable[Value]]
) -> er.Resampler[Value]:
    """A resampler that finishes the summed rows of many replicates at once."""
    return er.Summed(units["rows"] * units.weights()[:, None], finish)


def ratio(top: er.Array, bottom: er.Array) -> er.Array:
    """A quotient that is 0 where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom, bottom, np.inf))
