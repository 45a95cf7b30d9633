"""Short answers to questions: equal texts, cleaned words, numbers and near spellings."""

import abc
import re
import string
from collections.abc import Sequence
from typing import Annotated

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import Notes, TextStatistic, language_code, ratio
from evalregistry_text.statistics.edits import LONGEST_EDITED
from evalregistry_text.statistics.extraction import Extracting
from evalregistry_text.statistics.numerals import last_number
from evalregistry_text.tokens.code_points import Texts, strings_of
from evalregistry_text.tokens.numbered import Tokens
from evalregistry_text.tokens.references import lengths_of, per_segment, references_of
from evalregistry_text.tokens.tokenizers import Rules, Tokenizer, cut, split
from evalregistry_text.tokens.traits import Trait

# Korean, and the languages that are written without spaces.
_BY_CHARACTER = frozenset({"ko", "zh", "ja", "th", "lo", "km", "my", "bo"})

_ARTICLES = "a", "an", "the"
_ARTICLE = re.compile(rf"\b(?:{'|'.join(_ARTICLES)})\b")
_WITHOUT_MARKS = dict.fromkeys(map(ord, string.punctuation))
_KOREAN_MARKS = _WITHOUT_MARKS | dict.fromkeys(map(ord, "'\"‘’《》〈〉<>()"), " ")


def _without_attached_articles(text: str) -> str:
    """SQuAD also drops an article that touches a mark outside ASCII, as in “the end”."""
    bare = text.translate(_WITHOUT_MARKS)
    cleaned, count = _ARTICLE.subn(" ", bare)
    return cleaned if count > sum(word in _ARTICLES for word in bare.split()) else text


def _without_korean_marks(text: str) -> str:
    return text.translate(_KOREAN_MARKS)


_SQUAD = Tokenizer(
    Rules(), _without_attached_articles, Trait.OTHER_MARK, Trait.ASCII_MARK, _ARTICLES
)
_KORQUAD = Tokenizer(Rules(), _without_korean_marks, Trait.ASCII_MARK | Trait.OTHER_MARK)
_CHARACTERS = Rules(alone=Trait.ANY)


def _with_empty_answers(batch: er.Batch) -> er.Batch:
    """A question whose list of references is empty has the empty text for its answer."""

    def replaced() -> er.Batch | None:
        target = batch["target"]
        if target.ndim > 1 and target.shape[1]:
            return None
        is_filled = target.astype(bool) if target.ndim == 1 else np.zeros(batch.size, bool)
        if is_filled.all():
            return None
        cells = np.full(batch.size, "", object)
        cells[is_filled] = target[is_filled].ravel()
        return batch.with_columns({"target": cells})

    return batch.shared(_with_empty_answers, replaced) or batch


@attrs.frozen
class ScoreAnswers(Extracting[list[er.Array], er.Array], er.KeepParts[er.Array, er.Array]):
    """Gives each question the score of its best reference."""

    limit = LONGEST_EDITED

    @abc.abstractmethod
    def scores(self, batch: er.Batch, notes: Notes) -> er.Array:
        """A score for each reference. It may count things in ``notes``."""

    def measure(self, batch: er.Batch) -> er.Batch:
        answers, has_answer, notes = self.extracted(_with_empty_answers(batch))
        scores = self.scores(answers, notes).astype(np.float64)
        best = per_segment(references_of(answers), np.maximum, scores)
        return batch.derive({"scores": best * has_answer}, notes)

    def summarize(self, batch: er.Batch) -> list[er.Array]:
        return [batch["scores"]]

    def finish(self, state: list[er.Array]) -> er.Array:
        return np.concatenate(state)

    def resolver(self) -> "RefuseUnspaced | None":
        return None


@attrs.frozen
class MatchTexts(ScoreAnswers):
    chunk_characters = 10_000_000  # Its work holds the GIL, so more threads would not help.

    lowercase: bool = False

    def scores(self, batch: er.Batch, notes: Notes) -> er.Array:
        strings = map(str.lower, self.strings(batch)) if self.lowercase else self.strings(batch)
        texts = er.objects(map(str.strip, strings))
        return np.asarray(texts[references_of(batch).owners] == texts[batch.size :])


@attrs.frozen
class MatchWords(ScoreAnswers):
    language: str | None = attrs.field(default=None, validator=language_code)

    def tokens(self, batch: er.Batch, rules: Rules) -> Tokens:
        """The cleaned texts. ``rules`` cuts them in the languages that KorQuAD's rule is for."""
        tokenizer = _KORQUAD._replace(rules=rules) if self.language in _BY_CHARACTER else _SQUAD
        return self.within_limit(batch, split(batch, tokenizer, self.normalize, lowercase=True))

    def scores(self, batch: er.Batch, notes: Notes) -> er.Array:
        tokens = self.tokens(batch, Rules())
        return _with_empty_rule(tokens, tokens.edit_distances() == 0)


@attrs.frozen
class OverlapWords(MatchWords):
    def scores(self, batch: er.Batch, notes: Notes) -> er.Array:
        tokens = self.tokens(batch, _CHARACTERS)
        shared = tokens.match(1, pooled=False)[:, 0]
        together = tokens.predicted[tokens.references.owners] + tokens.expected
        return _with_empty_rule(tokens, ratio(2 * shared, together))

    def resolver(self) -> "RefuseUnspaced | None":
        return None if self.language else RefuseUnspaced(self.normalize)


def _with_empty_rule(tokens: Tokens, scores: er.Array) -> er.Array:
    """Saying nothing is right only if all the references clean to nothing too."""
    owners = tokens.references.owners
    is_unanswerable = tokens.per_segment(np.add, tokens.expected) == 0
    return np.where(tokens.predicted[owners] == 0, is_unanswerable[owners], scores)


@attrs.frozen
class RefuseUnspaced(TextStatistic[er.Sums, er.Sums], er.SumRows[er.Sums]):
    """Counts the references' letters in scripts without spaces, minus their other letters."""

    def measure(self, batch: er.Batch) -> er.Batch:
        return batch.derive({"rows": self.votes(_with_empty_answers(batch))})

    def resolve(self, states: Sequence[er.Sums], options: er.Options) -> er.Options:
        if states[0].total > 0:
            raise er.InputError(
                "The references are mostly in a script without spaces, so whole answers would "
                "count as words. Set language=zh, ja or th (-o language=zh) to count characters, "
                "or language=en for the numbers of SQuAD's script."
            )
        return {}


@attrs.frozen
class MatchNumbers(ScoreAnswers):
    chunk_characters = 10_000_000  # Its work holds the GIL, so more threads would not help.

    def scores(self, batch: er.Batch, notes: Notes) -> er.Array:
        numbers = er.objects(map(last_number, strings_of(batch)))
        is_lacking = np.array([number is None for number in numbers])
        references = references_of(batch)
        # A reference in words, such as "five", may stand beside one that has the digits.
        if (unusable := per_segment(references, np.minimum, is_lacking[batch.size :])).any():
            problem = "which has no number. Write it in digits, or use answer_match for words."
            raise batch.refuse("target", unusable, problem)
        # Where extract found nothing, its own note has counted the prediction.
        is_counted = batch["prediction"] == "" if self.extract else False
        if count := int(np.count_nonzero(is_lacking[: batch.size] > is_counted)):
            notes["predictions without a number, counted as wrong"] = count
        is_equal = numbers[references.owners] == numbers[batch.size :]
        return np.asarray(is_equal & ~is_lacking[batch.size :])


@attrs.frozen
class CompareSpellings(ScoreAnswers):
    threshold: Annotated[float, er.Within(0, 1)] = 0.5

    def scores(self, batch: er.Batch, notes: Notes) -> er.Array:
        references = references_of(batch)
        strings = [" ".join(text.lower().split()) for text in self.strings(batch)]
        tokens = cut(Texts.of(strings), _CHARACTERS._replace(gap=Trait.NONE), references)
        # The official scripts take the lengths in upper case, where ß is two letters.
        lengths = lengths_of(list(map(str.upper, strings)))
        longer = np.maximum(lengths[references.owners], lengths[batch.size :])
        distances = ratio(self.within_limit(batch, tokens).edit_distances(), longer)
        return np.where(distances < self.threshold, 1 - distances, 0)
