"""The option ``clean`` of the error rates: rewrites transcripts so that only the words count."""

import functools
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_text.tokens.code_points import compose, strings_of
from evalregistry_text.tokens.references import references_of

Cleaning: TypeAlias = Literal["basic", "whisper"]


def cleaned(batch: er.Batch, cleaning: Cleaning | None, normalize: str) -> er.Batch:
    """The batch with both sides cleaned, once for all the metrics that want the same."""
    if cleaning is None:
        return batch

    def rewrite() -> er.Batch:
        clean, normal = _CLEANERS[cleaning](), compose if normalize == "nfc" else str
        texts = er.objects(" ".join(clean(normal(text)).split()) for text in strings_of(batch))
        references = er.Lists.of(references_of(batch).lengths, value=texts[batch.size :])
        target = references.values if len(texts) == 2 * batch.size else np.asarray(references)
        return batch.with_columns({"prediction": texts[: batch.size], "target": target})

    return batch.shared((cleaned, cleaning, normalize), rewrite)


@functools.cache
def _basic() -> Callable[[str], str]:
    import regex

    # The joiners and selectors of an emoji go with it. Other marks are part of their letters.
    marks = regex.compile(r"[\p{P}\p{S}][\p{Variation_Selector}\u200d]*")
    return lambda text: marks.sub("", text.lower())


@functools.cache
def _whisper() -> Callable[[str], str]:
    try:
        from whisper_normalizer.english import EnglishTextNormalizer
    except ImportError:
        raise er.UsageError(
            "clean=whisper needs the package whisper-normalizer. Install it with "
            "pip install 'evalregistry[whisper]', or use clean=basic."
        ) from None
    return EnglishTextNormalizer()  # type: ignore[no-any-return]


_CLEANERS = {"basic": _basic, "whisper": _whisper}
