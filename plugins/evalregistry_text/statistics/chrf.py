"""chrF and chrF++: the n-grams of characters and of words that the two sides share."""

from typing import Annotated

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import TextStatistic, ratio, reweighted
from evalregistry_text.tokens.numbered import MOST_ORDERS, Tokens, ngram_counts
from evalregistry_text.tokens.references import best
from evalregistry_text.tokens.tokenizers import Rules, Tokenizer, split
from evalregistry_text.tokens.traits import Trait

_WORDS = Tokenizer(Rules(edge=Trait.ASCII_MARK))


@attrs.frozen
class CountCharacterNgrams(TextStatistic[er.Sums, float], er.SumRows[float]):
    """A segment's row: the matched, predicted and expected n-grams of each order."""

    char_order: Annotated[int, er.Within(1, MOST_ORDERS)] = 6
    word_order: Annotated[int, er.Within(0, MOST_ORDERS)] = 0
    beta: Annotated[float, er.Within(0, 1000)] = 2.0
    lowercase: bool = False
    whitespace: bool = False

    def measure(self, batch: er.Batch) -> er.Batch:
        characters = Tokenizer(Rules(Trait.NONE if self.whitespace else Trait.SPACE, Trait.ANY))
        parts = []
        for tokenizer, orders in (characters, self.char_order), (_WORDS, self.word_order):
            if orders:
                tokens = split(batch, tokenizer, self.normalize, self.lowercase)
                parts.append(_counts(self.within_limit(batch, tokens), orders))
        rows = np.hstack(parts)
        if len(rows) > batch.size:
            # Compare percentages, as sacreBLEU does, so that rounding gives the same ties.
            rows = rows[best(tokens.references, 100 * self.score(rows))]
        return batch.derive({"rows": rows})

    def score(self, rows: er.Array) -> er.Array:
        matches, predicted, expected = np.ascontiguousarray(rows.reshape(len(rows), -1, 3).T)
        orders = (predicted > 0).sum(axis=0)
        precision = ratio(ratio(matches, predicted).cumsum(axis=0)[-1], orders)
        recall = ratio(ratio(matches, expected).cumsum(axis=0)[-1], orders)
        weight = self.beta**2
        return ratio((1 + weight) * precision * recall, weight * precision + recall)

    def finish(self, state: er.Sums) -> float:
        return float(self.score(state.total[None])[0])

    def resampler(self, batch: er.Batch) -> er.Resampler[float]:
        return reweighted(batch, lambda sums: self.score(sums).tolist())


def _counts(tokens: Tokens, orders: int) -> er.Array:
    expected = ngram_counts(tokens.expected, orders)
    # N-grams that are longer than the reference do not count against the prediction.
    predicted = ngram_counts(tokens.predicted[tokens.references.owners], orders) * (expected > 0)
    counts = np.stack([tokens.match(orders, pooled=False), predicted, expected], axis=2)
    return counts.reshape(len(counts), -1)
