"""What the text statistics have in common: their options, checks and ways of adding up."""

import abc
import math
import re
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Annotated, ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text import tokenizers
from evalregistry_text.references import per_segment, references_of
from evalregistry_text.texts import texts_of
from evalregistry_text.tokens import Tokens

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

    def within_limit(self, batch: er.Batch, tokens: Tokens) -> Tokens:
        if (longest := tokens.lengths.max()) <= self.limit:
            return tokens
        text = int(tokens.lengths.argmax())
        if text < batch.size:
            where = batch.where("prediction", text)
        else:
            where = batch.where("target", tokens.references.owners[text - batch.size])
        raise er.InputError(
            f"{where} has {longest:,} tokens, but this metric takes at most {self.limit:,} in one "
            "segment. Split the text into sentences or paragraphs."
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

    def votes(self, batch: er.Batch) -> er.Array:
        """For each segment's references: letters of scripts without spaces, minus other letters."""
        votes = texts_of(batch, self.normalize).votes[batch.size :]
        return per_segment(references_of(batch), np.add, votes)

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


@attrs.frozen
class KeepRows(er.KeepParts[er.Batch, Value]):
    """Keeps the measured rows, for a value in which each segment depends on all the others."""

    @abc.abstractmethod
    def weigh(self, units: er.Batch) -> Callable[[er.Array], Value]:
        """Return a function from the segments' weights to the value.

        Resampling calls that function many times, so work that needs no weights belongs here.
        """

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [batch.take(slice(None))]

    def finish(self, state: list[er.Batch]) -> Value:
        units = er.Batch.concatenate(state)
        return self.weigh(units)(units.weights())

    def resampler(self, batch: er.Batch) -> er.Resampler[Value]:
        value, weights = self.weigh(batch), batch.weights()
        return lambda counts: (value(drawn * weights) for drawn in counts)


def reweighted(
    units: er.Batch, finish: Callable[[er.Array], Iterable[Value]]
) -> er.Resampler[Value]:
    """A resampler that finishes the summed rows of many replicates at once."""
    return er.Summed(units["rows"] * units.weights()[:, None], finish)


class Segment(NamedTuple):
    """The words of one prediction, and those of each of its references.

    A metric's parameter that is annotated with `Words` receives a list of these::

        @er.mean_metric(higher_is_better=False)
        def invented_words(segments: Words):
            return [len(set(own).difference(*references)) for own, references in segments]
    """

    prediction: list[str]
    references: list[list[str]]


@attrs.frozen
class KeepWords(WordStatistic[list[er.Batch], Value], KeepRows[Value]):
    """Keeps each segment's words as strings."""

    def measure(self, batch: er.Batch) -> er.Batch:
        segments = er.objects(map(Segment._make, self.tokens(batch).segments))
        return batch.derive({"words": segments, "votes": self.votes(batch)})

    def total_votes(self, state: list[er.Batch]) -> float:
        return float(sum(units["votes"] @ units.weights() for units in state))


@attrs.frozen
class ListWords(KeepWords[list[Segment]]):
    """Gives a formula the words of every segment. See `Words`."""

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return "target", "prediction"

    def resolver(self) -> CountVotes:
        return CountVotes(**attrs.asdict(self))

    def weigh(self, units: er.Batch) -> Callable[[er.Array], list[Segment]]:
        return lambda counts: units["words"].repeat(counts.astype(np.intp)).tolist()

    def finish(self, state: list[er.Batch]) -> list[Segment]:
        return [segment for units in state for segment in units["words"]]


#: Tokenised segments, with the options ``tokenize``, ``language``, ``lowercase`` and ``normalize``.
Words = Annotated[list[Segment], ListWords]


def ratio(top: er.Array, bottom: er.Array) -> er.Array:
    """A quotient that is 0 where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom, bottom, np.inf))
