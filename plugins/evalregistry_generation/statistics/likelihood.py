"""From log-probabilities or logits to each text's loss and length."""

from collections.abc import Mapping, Sequence, Set
from typing import Literal

import attrs
import numpy as np

import evalregistry as er

_PADDING = -100
_BLOCK = 1 << 17  # So many logits and their exponentials stay in the processor's cache.
_TASK = 1 << 23  # The logits that one thread takes at a time.

_ONE_TOKEN = "rows of one number, read as one token since no length is given"
_LENGTH_UNUSED = "texts counted by their tokens and not their length (see per=length)"


@attrs.frozen
class SumLogProbabilities(er.SumRows[er.Sums]):
    """Finishes to two sums: minus the log of the texts' probability, and their length.

    Until all the data has shown which length is meant, each text gives four numbers: that loss, its
    given length, its tokens, and a mark if it has both a length and a list of tokens.
    """

    #: Whether the length must be given, since it counts bytes and not the model's tokens.
    per_byte: bool
    logits: bool = False
    shift: bool = attrs.field(default=False)
    #: What perplexity divides by. By default it is the tokens, unless the scores are texts' sums.
    per: Literal["token", "length"] | None = None
    #: What log-probabilities of exactly 0 at the start or the end of a text are.
    zeros: Literal["padding", "tokens"] | None = None

    @shift.validator
    def _check_shift(self, _: object, shift: bool) -> None:
        if shift and not self.logits:
            raise ValueError("shift pairs logits with the next token, so it needs logits=true.")

    @property
    def _needs_length(self) -> bool:
        return self.per_byte or self.per == "length"

    @property
    def types(self) -> Mapping[str, er.ColumnType]:  # type: ignore[override]
        if self.logits:
            return {"score": "float", "target": "list[number]", "length": "number"}
        return {"score": "list[number]", "length": "number"}

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        roles = ["target", "score"] if self.logits else ["score"]
        if self._needs_length or "length" in available:
            roles.append("length")
        return er.with_weight(available, *roles)

    def chunk_size(self, batch: er.Batch) -> int:
        if self.logits:
            return max(_TASK // max(np.size(batch["score"][0]), 1), 1)
        return super().chunk_size(batch)

    def measure(self, batch: er.Batch) -> er.Batch:
        def tokens() -> er.Lists:
            return _from_logits(batch, self.shift) if self.logits else _as_given(batch)

        lists = batch.shared((SumLogProbabilities, self.logits, self.shift), tokens)
        is_list = (lists.lengths > 1) | self.logits
        if not self.logits:
            lists = self._unpadded(batch, lists)
        losses = 0.0 - np.bincount(lists.owners, lists.values, batch.size)
        if "length" in batch:
            lengths = _lengths(batch, losses)
            has_both = is_list & (self.per is None and not self.per_byte)
            notes = {_LENGTH_UNUSED: int((has_both & (lengths != lists.lengths)).sum())}
        else:
            lengths, has_both = lists.lengths, np.zeros(batch.size, bool)
            # A text's sum that comes without its length looks just like this.
            notes = {_ONE_TOKEN: int((~is_list & (lists.lengths == 1)).sum())}
        rows = np.column_stack([losses, lengths, lists.lengths, has_both])
        return batch.derive({"rows": rows}, notes)

    def _unpadded(self, batch: er.Batch, lists: er.Lists) -> er.Lists:
        if lists.values.min(initial=0) <= _PADDING:
            lists = _without_padding(batch, lists)
        # Zeros add nothing to a sum, so they matter only where tokens are counted.
        if self._needs_length or self.zeros == "tokens" or lists.values.max(initial=-1) < 0:
            return lists
        is_zero = (lists.values == 0) & (lists.lengths > 1)[lists.owners]
        is_outer = _at_either_end(lists, is_zero)
        if self.zeros == "padding":
            return lists.where(~is_outer)
        _check_zeros(batch, lists, is_zero, is_outer)
        return lists

    def resolve(self, states: Sequence[er.Sums], options: er.Options) -> er.Options:
        has_both = [bool(state.total[3]) for state in states]
        if any(has_both) and not all(has_both):
            raise er.UsageError(
                "One system gives its tokens and a length, and another does not. Say what to "
                "divide by, with per=length or per=token."
            )
        return {"per": "token"} if has_both[0] else {}

    def finish(self, state: er.Sums) -> er.Sums:
        counts_tokens = self.per == "token" and not self.per_byte
        return er.Sums(state.total[[0, 2 if counts_tokens else 1]], state.weight)


def _at_either_end(lists: er.Lists, marked: er.Array) -> er.Array:
    """The marked entries that have only marked ones before them in their row, or after them."""
    others = np.append(0, (~marked).cumsum())  # How many unmarked entries precede each place.
    starts, ends = others[lists.offsets[:-1]][lists.owners], others[lists.offsets[1:]][lists.owners]
    return np.asarray(marked & ((others[:-1] == starts) | (others[:-1] == ends)))


def _without_padding(batch: er.Batch, lists: er.Lists) -> er.Lists:
    is_padding = lists.values == _PADDING
    if "length" in batch:  # A lone number is then a text's sum, which may well be -100.
        is_padding &= (lists.lengths > 1)[lists.owners]
    if (is_inside := is_padding & ~_at_either_end(lists, is_padding)).any():
        raise er.InputError(
            f"{batch.where('score', int(lists.owners[is_inside.argmax()]))} has -100 between other "
            "tokens, which may be a mask or a clipped log-probability. Remove the masked tokens, "
            "or give the log-probabilities unclipped."
        )
    return lists.where(~is_padding)


def _check_zeros(batch: er.Batch, lists: er.Lists, is_zero: er.Array, is_outer: er.Array) -> None:
    """Refuse zeros that may be padding. A token of which the model is sure has 0 too."""
    counts = np.bincount(lists.owners, is_outer, len(lists))
    is_matrix = len(lists) > 1 and lists.lengths.min() == lists.lengths.max()
    # Batches that were padded one by one differ in width, but their zeros still crowd at the ends.
    are_crowded = counts.max() > 1 and counts.sum() > is_zero.sum() / 2
    if counts.any() and lists.values.any() and (is_matrix or are_crowded):
        raise er.InputError(
            f"{batch.where('score', int((counts > 0).argmax()))} starts or ends with 0, which may "
            "be padding or a token of probability 1. Say which, with zeros=padding or "
            "zeros=tokens, or pad with -100."
        )


def _lengths(batch: er.Batch, losses: er.Array) -> er.Array:
    lengths = batch["length"]
    if lengths.ndim != 1:
        raise er.InputError(f"{batch.where('length')} has shape {lengths.shape}. Give one a row.")
    if (is_bad := (lengths < 0) | ((lengths == 0) & (losses > 0))).any():
        raise batch.refuse("length", is_bad, "but a text with a score has a length above 0.")
    return lengths


def _as_given(batch: er.Batch) -> er.Lists:
    lists = batch.lists("score")
    if lists.values.ndim != 1:
        raise er.InputError(
            f"{batch.where('score')} has several numbers for each token. If they are logits, pass "
            "logits=true and the token ids as the target."
        )
    if (is_positive := lists.values > 0).any():
        raise batch.refuse(
            "score",
            _rows_with(lists, is_positive),
            "but a log-probability is never above 0. Negate losses, take the natural log of "
            "probabilities, pass logits=true for logits, and give a length in the role length.",
        )
    return lists


def _rows_with(lists: er.Lists, marked: er.Array) -> er.Array:
    return np.bincount(lists.owners, marked, len(lists)) > 0


def _from_logits(batch: er.Batch, shift: bool) -> er.Lists:
    """The log-probability of each token that counts."""
    tokens, scores = batch.lists("target"), batch["score"]
    if tokens.values.ndim != 1 or (scores.ndim not in (2, 3) and scores.dtype != object):
        raise er.InputError(
            f"With logits=true, {batch.where('score')} has the axes (text, position, vocabulary) "
            "or (token, vocabulary), and the target has the same without the last. A row of the "
            f"score has the shape {scores.shape[1:]}."
        )
    if scores.ndim == 2 and shift:
        raise er.InputError(
            "shift=true needs the axes (text, position, vocabulary). For a single text, give "
            "logits[None] and tokens[None]."
        )
    counts = tokens.values != _PADDING
    if shift:
        counts &= tokens.places > 0
    (entries,) = counts.nonzero()
    kept = tokens.where(counts)
    if scores.ndim == 2:  # All rows are taken together, since each has only one token.
        _check_shapes(batch, tokens.lengths, np.ones(batch.size))
        values = _log_probabilities(batch, scores, kept.owners, kept.values)
    else:
        texts = [np.atleast_2d(er.as_array(text)) for text in scores]
        _check_shapes(batch, tokens.lengths, np.array([len(text) for text in texts]))
        ends = kept.offsets[1:-1]
        places, ids = np.split(tokens.places[entries] - shift, ends), np.split(kept.values, ends)
        values = np.concatenate(
            [_log_probabilities(batch, *text) for text in zip(texts, places, ids, strict=True)]
        )
    if (is_bad := np.isnan(values)).any():
        row = int(kept.owners[is_bad.argmax()])
        raise er.InputError(
            f"{batch.where('score', row)} has NaN, +inf or only -inf among the logits of a token. "
            "Check the model's output, or leave the token out with the id -100."
        )
    return er.Lists.of(kept.lengths, value=values)


def _check_shapes(batch: er.Batch, tokens: er.Array, positions: er.Array) -> None:
    if (differs := tokens != positions).any():
        row = int(differs.argmax())
        raise er.InputError(
            f"{batch.where('target', row)} has {tokens[row]:,} tokens, but the score has logits "
            f"for {positions[row]:,.0f}. Give an id for each position, with the vocabulary last."
        )


def _log_probabilities(
    batch: er.Batch, logits: er.Array, places: er.Array, ids: er.Array
) -> er.Array:
    """The log-softmax of some rows of a matrix, each at one token. Only a block is ever copied."""
    width = logits.shape[1]
    if logits.ndim != 2 or logits.dtype.kind not in "fiu":
        raise er.InputError(f"{batch.where('score')} must hold a row of numbers for each token.")
    if (is_unknown := (ids < 0) | (ids >= width) | (ids % 1 != 0)).any():
        raise er.InputError(
            f"{batch.where('target')} has the token {ids[is_unknown][0]:g}, but the logits are for "
            f"0 to {width - 1:,}. Mark padding with -100, and put the vocabulary's axis last."
        )
    values = logits[places, ids.astype(np.intp)].astype(np.float64)
    step = max(_BLOCK // max(width, 1), 1)
    buffer = np.empty((min(step, len(places)), width), np.result_type(logits, np.float32))
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(places), step):
            rows = places[start : start + step]
            is_run = rows[-1] - rows[0] == len(rows) - 1
            block = logits[rows[0] : rows[-1] + 1] if is_run else logits[rows]
            highest = block.max(axis=1, keepdims=True)
            terms = np.subtract(block, highest, out=buffer[: len(rows)], dtype=buffer.dtype)
            totals = np.exp(terms, out=terms).sum(axis=1)
            values[start : start + step] -= highest[:, 0] + np.log(totals, dtype=np.float64)
    return values
