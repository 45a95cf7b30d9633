"""BERTScore: each token's greatest similarity to a token of the other text."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import TextStatistic, language_code, ratio
from evalregistry_text.statistics.corpus import KeepRows
from evalregistry_text.tokens.references import lengths_of, per_segment, references_of, segments_of

if TYPE_CHECKING:
    from evalregistry_text.encoder import Encoded

_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_BY_LANGUAGE: dict[str | None, str] = {
    "en": "FacebookAI/roberta-large",
    "zh": "google-bert/bert-base-chinese",
}
# The layers that BERTScore's authors tuned on WMT16.
_LAYERS = {
    "bert-base-chinese": 8,
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "bert-large-uncased": 18,
    "deberta-large-mnli": 18,
    "deberta-xlarge-mnli": 40,
    "distilbert-base-multilingual-cased": 5,
    "distilbert-base-uncased": 5,
    "distilroberta-base": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "roberta-large-mnli": 19,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}


class _Side(NamedTuple):
    """One text's tokens, and each one's greatest similarity to a token of the other text."""

    ids: er.Array
    own: er.Array
    similarity: er.Array


def _compare(prediction: "Encoded", reference: "Encoded") -> tuple[_Side, _Side]:
    if prediction.own.any() and reference.own.any():
        cosines = np.clip(prediction.vectors @ reference.vectors.T, -1, 1)
        across, down = cosines.max(axis=1), cosines.max(axis=0)
    else:
        across, down = np.zeros(len(prediction.ids)), np.zeros(len(reference.ids))
    return _Side(*prediction[:2], across), _Side(*reference[:2], down)


@attrs.frozen
class MatchEmbeddings(TextStatistic[list[er.Batch], er.Array], KeepRows[er.Array]):
    """A segment's row: each token's similarity, since idf weights come from all the references."""

    model: str | None = None
    layer: Annotated[int, er.Within(0)] | None = None
    language: str | None = attrs.field(default=None, validator=language_code)
    idf: bool = attrs.field(default=False, eq=False)

    def __attrs_post_init__(self) -> None:
        self._choice()

    def _choice(self) -> tuple[str, int]:
        model = self.model or _BY_LANGUAGE.get(self.language, _MULTILINGUAL)
        tuned = _LAYERS.get(model.rstrip("/").rpartition("/")[2])
        layer = tuned if self.layer is None else self.layer
        if layer is None:
            raise ValueError(
                f"no layer is known to suit the model {model!r}. Choose one with layer=N; about "
                "three quarters of the way up is usual."
            )
        return model, layer

    def resolve(self, states: Sequence[list[er.Batch]], options: er.Options) -> er.Options:
        return dict(zip(("model", "layer"), self._choice(), strict=True))

    def measure(self, batch: er.Batch) -> er.Batch:
        try:
            from evalregistry_text.encoder import encode
        except ImportError as error:
            raise er.UsageError(
                f"It needs the package {error.name}: pip install 'evalregistry[bertscore]'."
            ) from None
        # A tokenizer takes no lone surrogates.
        texts = [text.strip().encode(errors="replace").decode() for text in self.strings(batch)]
        segments = segments_of(references_of(batch), encode(*self._choice(), texts))
        pairs = [[_compare(own, other) for other in theirs] for own, theirs in segments]
        cut = sum(any(text.truncated for text in (own, *theirs)) for own, theirs in segments)
        notes = {"segments cut off at the longest input that the model takes": cut}
        return batch.derive({"pairs": er.objects(pairs)}, notes)

    def scorer(self, units: er.Batch) -> Callable[[er.Array], er.Array]:
        """Return a function from the segments' weights to their precision, recall and F.

        The weights matter only to idf, where a segment of weight 2 counts as two documents.
        """
        segments = units["pairs"].tolist()
        references = er.Lists.of(lengths_of(segments))
        sides = [side for pairs in segments for pair in pairs for side in pair]
        ids, own, similarity = map(np.concatenate, zip(*sides, strict=True))
        texts = np.arange(len(sides)).repeat([len(side.ids) for side in sides])
        have_words = (np.bincount(texts, own, len(sides)) > 0).reshape(-1, 2).all(axis=1).repeat(2)

        def scores(importance: er.Array) -> er.Array:
            matched = np.bincount(texts, importance * similarity, len(sides))
            total = np.bincount(texts, importance, len(sides))
            # An empty text scores 0. Words that all weigh nothing have no mean.
            means = np.where(have_words & (total == 0), np.nan, ratio(matched, total))
            precision, recall = means.reshape(-1, 2).T
            f1 = ratio(2 * precision * recall, precision + recall)
            return per_segment(references, np.fmax, np.column_stack([precision, recall, f1]))

        if not self.idf:
            plain = scores(own)
            return lambda weights: plain
        size = int(ids.max(initial=0)) + 1
        documents, contained = np.divmod(np.unique((texts // 2 * size + ids)[texts % 2 == 1]), size)

        def with_idf(weights: er.Array) -> er.Array:
            copies = weights[references.owners]
            having = np.bincount(contained, copies[documents], size)
            idf = np.log((copies.sum() + 1) / (having + 1))
            # A token of every reference has an idf of 0, even if the two sums round differently.
            return scores(np.where(idf > 1e-12, idf, 0)[ids] * own)

        return with_idf

    def weigh(self, units: er.Batch) -> Callable[[er.Array], er.Array]:
        scores = self.scorer(units)

        def means(weights: er.Array) -> er.Array:
            drawn = weights > 0  # A segment that a replicate lacks cannot make it undefined.
            return np.asarray(weights[drawn] @ scores(weights)[drawn] / weights.sum())

        return means
