"""From the attempts at each question to one value for that question."""

from collections.abc import Mapping, Sequence, Set
from typing import Annotated, ClassVar, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er

_NO_AGREEMENT = "questions on which no two attempts gave the same answer"


class Questions(NamedTuple):
    """A batch's attempts, grouped by question."""

    #: A row for each question, with its weight and slices.
    rows: er.Batch
    #: For each attempt: the number of its question, and its score.
    owners: er.Array
    scores: er.Array
    #: For each question: how many attempts it has, and the sum of their scores.
    attempts: er.Array
    totals: er.Array

    @classmethod
    def of(cls, batch: er.Batch) -> "Questions":
        scores = batch["score"]
        if (is_unscored := np.isnan(scores)).any():  # These come only with missing="wrong".
            scores = np.where(is_unscored, 0, scores)
        if "query" not in batch:
            return cls(batch, np.arange(batch.size), scores, np.ones(batch.size, np.intp), scores)
        owners = batch.labels("query").codes.astype(np.intp, copy=False)
        attempts = np.bincount(owners)
        if not attempts.all():  # Some codes are unused.
            owners, attempts = ((attempts > 0).cumsum() - 1).take(owners), attempts[attempts > 0]
        # Any of a question's rows has its weight and slices.
        chosen = np.empty(len(attempts), np.intp)
        chosen[owners] = np.arange(batch.size)
        rows = batch.derive({}).take(chosen)
        return cls(rows, owners, scores, attempts, np.bincount(owners, scores))

    def measured(self, *columns: er.Array, notes: Mapping[str, int] | None = None) -> er.Batch:
        return self.rows.derive({"rows": np.column_stack(columns)}, notes or {})


@attrs.frozen
class _ByQuestion(er.SumRows[er.Sums]):
    """Each question gives two numbers: its value, and a mark that each subclass describes."""

    key = "query"
    types: ClassVar[Mapping[str, er.ColumnType]] = {"score": "number?"}

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "score", *available & {"query"})

    def check(self, batch: er.Batch) -> None:
        """Refuse the attempts that are bad whatever the other rows are."""
        if (scores := batch["score"]).ndim != 1:
            raise er.InputError(
                f"{batch.where('score')} has {scores[0].size} values a row. Give each attempt a "
                "row of its own, with one score, and name its question with query=... (--query)."
            )

    def questions(self, batch: er.Batch) -> Questions:
        self.check(batch)
        return batch.shared(Questions, lambda: Questions.of(batch))

    def admit(self, units: er.Batch, options: er.Options, memory: None) -> None:
        if "score" in units:  # Rows with a query, which are measured only at the end.
            self.check(units)

    def chunk_size(self, batch: er.Batch) -> int:
        # The rows are held until the end in any case, and each chunk would spell the ids anew.
        return batch.size if "query" in batch else super().chunk_size(batch)


@attrs.frozen
class AverageAttempts(_ByQuestion):
    """The mean score of each question. The mark says that it has a score below 0 or above 1."""

    #: Whether scores lie from 0 to 1. By default, all the data decides, so that a slice of grades
    #: from 1 to 5 that happen to be all 1 is not taken for a share.
    scores: Literal["0-1", "any"] | None = attrs.field(default=None, eq=False)

    def measure(self, batch: er.Batch) -> er.Batch:
        questions = self.questions(batch)
        return questions.measured(questions.totals / questions.attempts, _is_unbounded(questions))

    def resolve(self, states: Sequence[er.Sums], options: er.Options) -> er.Options:
        is_bounded = not any(state.total[1] for state in states)
        if options["scores"] == "0-1" and not is_bounded:
            raise er.InputError("A score is below 0 or above 1. Correct it, or pass scores=any.")
        return {"scores": "0-1" if is_bounded else "any"}


def _is_unbounded(questions: Questions) -> er.Array:
    marks = np.zeros(len(questions.attempts))
    marks[questions.owners[(questions.scores < 0) | (questions.scores > 1)]] = 1
    return marks


@attrs.frozen
class CountVotes(AverageAttempts):
    """The mean score of the attempts that gave a question's most common answers."""

    types: ClassVar[Mapping[str, er.ColumnType]] = {**_ByQuestion.types, "prediction": "text"}

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return (*super().roles(available), "prediction")

    def check(self, batch: er.Batch) -> None:
        super().check(batch)
        cells = batch["prediction"]
        if cells.ndim != 1 or not er.all_text(cells.tolist()):
            is_list = np.array([not isinstance(cell, str) for cell in cells])
            problem = "but a vote is one answer. Give each its row."
            raise batch.refuse("prediction", is_list, problem)

    def measure(self, batch: er.Batch) -> er.Batch:
        questions = self.questions(batch)
        answers = batch.labels("prediction").map(er.as_label)  # 7 and 7.0 are one answer.
        owners = questions.owners
        pairs = owners * len(answers.values) + answers.codes
        _, choices, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        is_answer = np.array([answer is not None for answer in answers.values])[answers.codes]
        votes = counts[choices] * is_answer
        most = np.zeros(len(questions.attempts), np.intp)
        np.maximum.at(most, owners, votes)
        wins = votes == most[owners]
        values = np.bincount(owners, questions.scores * wins) / np.bincount(owners, wins)
        # If this is most questions, the predictions are whole responses and not final answers.
        notes = {_NO_AGREEMENT: int(((most < 2) & (questions.attempts > 1)).sum())}
        return questions.measured(values, _is_unbounded(questions), notes=notes)


@attrs.frozen
class CountPasses(_ByQuestion):
    """The chance that any or all of k attempts pass. The mark says that there are fewer than k."""

    k: Annotated[int, er.Within(1, 10**12)]
    needs_all: bool

    def check(self, batch: er.Batch) -> None:
        super().check(batch)
        scores = batch["score"]
        if (is_partial := (scores != 1) & (np.abs(scores) > 0)).any():  # NaN is a failed attempt.
            problem = "but an attempt passes (1) or fails (0). For other grades, use mean_score."
            raise batch.refuse("score", is_partial, problem)

    def measure(self, batch: er.Batch) -> er.Batch:
        questions = self.questions(batch)
        attempts, passes = questions.attempts, questions.totals.astype(np.intp)
        if self.needs_all:
            chances = _chance_of_only(passes, attempts, self.k)
        else:
            chances = 1 - _chance_of_only(attempts - passes, attempts, self.k)
        return questions.measured(chances, attempts < self.k)


def _chance_of_only(some: er.Array, attempts: er.Array, k: int) -> er.Array:
    """The chance that k attempts, drawn without replacement, are all among ``some`` of them."""
    # Most questions have the same counts as another, so each pair of counts is worked out once.
    base = int(attempts.max()) + 1
    pairs = er.encode(attempts * base + some).compact()
    chances = np.zeros(len(pairs.values))
    for place, (total, among) in enumerate(divmod(pair, base) for pair in pairs.values):
        if among >= k:
            drawn = np.arange(k)
            chances[place] = np.prod((among - drawn) / (total - drawn))
    return chances[pairs.codes]
