"""METEOR's stages: how many words they match, and which pairs of words they may choose."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from typing import Any, NamedTuple, TypeAlias

Pair: TypeAlias = tuple[str, str]


class Lexicon(NamedTuple):
    """What relates unequal words."""

    stem: Callable[[str], str]
    #: A word's meanings or, for NLTK's alignment, its synonyms.
    look_up: Callable[[str], Set[str]]


class Stages:
    """Equal words match first, then equal stems, then synonyms, each stage as many as it can.

    That fixes how many of each word are left after the first stage, wherever they stand. Words
    that the later stages relate form small families, which do not affect each other.
    """

    def __init__(self, prediction: list[str], reference: list[str], lexicon: Lexicon) -> None:
        self._stem = lexicon.stem
        surplus = Counter(prediction)
        surplus.subtract(reference)
        #: The predicted words, and those of the reference, that the first stage leaves unmatched.
        self.spare, self.lacking = +surplus, -surplus
        #: The other words that each predicted word can match.
        self.partners = _partners(self.spare, self.lacking, lexicon)
        self._family = _families(self.partners)
        self._most = {words: self._later_matches(words, []) for words in set(self._family.values())}
        equal = len(prediction) - self.spare.total()
        self.matches = equal + sum(map(sum, self._most.values()))

    def conflicts(self, pairs: Iterable[Pair]) -> list[set[Pair]]:
        """Find the groups of these pairs of unequal words that cannot all be matched.

        Matching a whole group would leave some stage with fewer matches than it can have.
        """
        chosen = defaultdict(list)
        for pair in pairs:
            chosen[self._family[pair[0]]].append(pair)
        return [
            set(own)
            for key, own in chosen.items()
            if self._later_matches(key, own) != self._most[key]
        ]

    def _later_matches(self, family: frozenset[str], fixed: list[Pair]) -> tuple[int, int]:
        """The most matches by stem, and then by synonym, that include the fixed ones."""
        stem = self._stem
        pairs = [(word, other) for word in family for other in self.partners[word]]
        spare = {word: self.spare[word] for word in family}
        lacking = {other: self.lacking[other] for _, other in pairs}
        for word, other in fixed:
            spare[word] -= 1
            lacking[other] -= 1
        if min(*spare.values(), *lacking.values()) < 0:
            return -1, -1
        surplus: defaultdict[str, int] = defaultdict(int)
        for sign, words in (1, spare), (-1, lacking):
            for word, count in words.items():
                surplus[stem(word)] += sign * count
        stems = sum(spare.values()) - sum(max(count, 0) for count in surplus.values())
        # Synonym matches are a flow: from each stem with spare predicted words, through those words
        # and their synonyms in the reference, to each stem with reference words left unmatched.
        pipes: defaultdict[Any, dict[Any, int]] = defaultdict(dict)
        for word, other in pairs:
            source, sink = stem(word), stem(other)
            if surplus[source] > 0 > surplus[sink]:
                pipes[0][source,], pipes[source,][word] = surplus[source], spare[word]
                pipes[word][other] = spare[word]
                pipes[other][sink,], pipes[sink,][1] = lacking[other], -surplus[sink]
        fixed_stems = sum(stem(word) == stem(other) for word, other in fixed)
        return fixed_stems + stems, len(fixed) - fixed_stems + _greatest_flow(pipes)


def _partners(words: Counter[str], others: Counter[str], lexicon: Lexicon) -> dict[str, list[str]]:
    stem, senses = lexicon
    found: dict[str, list[str]] = {}
    wanted = set().union(*map(senses, words))
    having = defaultdict(list)
    for other in others:
        having[stem(other)].append(other)
        for sense in senses(other) & wanted:
            having[sense].append(other)
    for word in words:
        if stem(word) in having or not having.keys().isdisjoint(senses(word)):
            keys = stem(word), *senses(word)
            found[word] = sorted({other for key in keys for other in having.get(key, ())})
    return found


def _families(partners: dict[str, list[str]]) -> dict[str, frozenset[str]]:
    """For each predicted word, those that compete with it for partners, directly or not."""
    rivals = defaultdict(list)
    for word, others in partners.items():
        for other in others:
            rivals[other].append(word)

    def rivals_of(word: str) -> set[str]:
        return {rival for other in partners[word] for rival in rivals.pop(other, ())}

    return {word: family for family in connected(set(partners), rivals_of) for word in family}


def connected(nodes: set[Any], neighbours: Callable[[Any], Set[Any]]) -> Iterator[frozenset[Any]]:
    """The connected parts of a graph, by their least nodes. It empties ``nodes``."""
    for first in sorted(nodes):
        if first in nodes:
            part = [first]
            nodes.remove(first)
            for node in part:
                found = neighbours(node) & nodes
                part += sorted(found)
                nodes -= found
            yield frozenset(part)


def _greatest_flow(pipes: defaultdict[Any, dict[Any, int]]) -> int:
    """The maximum flow from node 0 to node 1, by Edmonds and Karp. It changes ``pipes``."""
    total = 0
    while True:
        routes, queue = {0: [0]}, [0]
        for node in queue:
            for following, capacity in pipes[node].items():
                if capacity and following not in routes:
                    routes[following] = [*routes[node], following]
                    queue.append(following)
        if 1 not in routes:
            return total
        steps = list(itertools.pairwise(routes[1]))
        flow = min(pipes[start][end] for start, end in steps)
        total += flow
        for start, end in steps:
            pipes[start][end] -= flow
            pipes[end][start] = pipes[end].get(start, 0) + flow
