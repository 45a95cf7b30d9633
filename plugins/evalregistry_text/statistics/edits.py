"""The edits that turn a prediction into its nearest reference, for TER, WER and CER."""

from collections.abc import Iterable

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import Notes, TextStatistic, WordRows
from evalregistry_text.tokens.cleaning import Cleaning, cleaned
from evalregistry_text.tokens.numbered import Tokens
from evalregistry_text.tokens.references import best
from evalregistry_text.tokens.tokenizers import Rules, Tokenizer, split
from evalregistry_text.tokens.traits import Trait

LONGEST_EDITED = 500_000


@attrs.frozen
class CountShiftsAndEdits(WordRows[er.Sums]):
    default_tokenizer = "none"
    chunk_characters = 40_000
    limit = 50_000

    lowercase: bool = True

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        fewest = tokens.per_segment(np.minimum, tokens.edits_with_shifts())
        return fewest, tokens.per_segment(np.add, tokens.expected) / tokens.references.lengths


@attrs.frozen
class CountWordEdits(WordRows[er.Sums]):
    default_tokenizer = "none"
    limit = LONGEST_EDITED

    clean: Cleaning | None = None

    def measure(self, batch: er.Batch) -> er.Batch:
        return super().measure(cleaned(batch, self.clean, self.normalize))

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        return _edits_to_nearest(tokens)


@attrs.frozen
class CountCharacterEdits(TextStatistic[er.Sums, er.Sums], er.SumRows[er.Sums]):
    limit = LONGEST_EDITED

    lowercase: bool = False
    whitespace: bool = True
    clean: Cleaning | None = None

    def measure(self, batch: er.Batch) -> er.Batch:
        batch = cleaned(batch, self.clean, self.normalize)
        rules = Rules(Trait.NONE if self.whitespace else Trait.SPACE, Trait.ANY, stripped=True)
        tokens = split(batch, Tokenizer(rules), self.normalize, self.lowercase)
        columns = _edits_to_nearest(self.within_limit(batch, tokens))
        return batch.derive({"rows": np.column_stack(columns)})


def _edits_to_nearest(tokens: Tokens) -> tuple[er.Array, ...]:
    """Each segment's fewest edits, that reference's length, and the edits of each kind.

    In a tie the longer reference counts. A segment that is too long to align has none of any kind.
    """
    edits, deletions = tokens.edits_and_deletions()
    nearest = best(tokens.references, tokens.expected - edits * (LONGEST_EDITED + 1))
    edits, deletions, length = edits[nearest], deletions[nearest], tokens.expected[nearest]
    insertions = deletions + tokens.predicted - length
    kinds = edits - deletions - insertions, deletions, insertions
    return edits, length, *(counts * (deletions >= 0) for counts in kinds)
