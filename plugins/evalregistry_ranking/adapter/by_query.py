"""One side of the input, its judgments or its rankings, with the query of each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.grouping import Groups


class ByQuery(NamedTuple):
    """A list of documents, with their grades or scores, for each row of ``queries``."""

    queries: er.Array
    lists: er.Lists
    #: Whether the documents came in plain lists, without values.
    is_listed: bool = False
    #: Whether nothing in the input says that a prediction's values are scores.
    may_be_ranks: bool = False

    @classmethod
    def of(cls, queries: er.Array, documents: er.Array, values: er.Array) -> "ByQuery":
        """From three columns with a row for each document, in any order."""
        first, order, starts = Groups.of(queries)
        lengths = np.diff(starts, append=len(queries))
        lists = er.Lists.of(lengths, document=ids.Ids(documents[order]), value=values[order])
        return cls(queries[first], lists)

    @classmethod
    def concatenate(cls, pieces: Sequence["ByQuery"]) -> "ByQuery":
        queries = ids.joined([piece.queries for piece in pieces])
        lists = er.Lists.concatenate([piece.lists for piece in pieces])
        return pieces[0]._replace(queries=queries, lists=lists)

    def joined(self) -> "ByQuery":
        """Join the rows of each query into one."""
        groups = Groups.of(self.queries)
        if len(groups.first) == len(self.queries):
            return self
        if self.is_listed:
            again = np.setdiff1d(np.arange(len(self.queries)), groups.first)[0]
            query = ids.shown(self.queries, again)
            raise er.InputError(f"The query {query} has two lists of documents. Give it one.")
        return self._replace(queries=self.queries[groups.first], lists=groups.join(self.lists))

    def distinct(self) -> "ByQuery":
        """Keep each document of a query once, as for a log in which a user returns to an item."""
        log = self.joined()
        is_first = np.ones(len(log.lists.owners), bool)
        is_first[ids.equal_pairs(log.lists.flat["document"].ids, log.lists.owners)[1]] = False
        return log._replace(lists=log.lists.where(is_first))
