"""METEOR's alignments: the one with the fewest chunks, and NLTK's."""

import bisect
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple, TypeAlias

from evalregistry_text.alignment.stages import Lexicon, Stages, connected

#: ``(i, j)``: predicted words i and i + 1 match reference words j and j + 1, which saves a chunk.
Joint: TypeAlias = tuple[int, int]

_MOST_JOINTS = 200_000
_STEPS_PER_WORD = 2_000


class Alignment(NamedTuple):
    matches: int
    chunks: int
    #: False if the search gave up, so that fewer chunks may be possible.
    proven: bool = True


def last_first(prediction: list[str], reference: list[str], lexicon: Lexicon) -> Alignment:
    """In each stage, from the last word back, take the last free word that fits.

    As in NLTK, the synonym stage looks up stems rather than words.
    """
    stem, lemmas = lexicon
    stems = list(map(stem, prediction)), list(map(stem, reference))
    links: dict[int, int] = {}
    for (own, theirs), fitting in ((prediction, reference), None), (stems, None), (stems, lemmas):
        free, taken = defaultdict(list), set(links.values())
        for j, word in enumerate(theirs):
            if j not in taken:
                free[word].append(j)
        for i in reversed(range(len(own))):
            if i not in links:
                words = fitting(own[i]) if fitting else [own[i]]
                if places := [*filter(None, map(free.get, words))]:
                    links[i] = max(places, key=lambda positions: positions[-1]).pop()
    return Alignment(len(links), sum(links.get(i - 1) != j - 1 for i, j in links.items()))


def fewest_chunks(prediction: list[str], reference: list[str], lexicon: Lexicon) -> Alignment:
    stages = Stages(prediction, reference, lexicon)
    search = _Search(prediction, reference, stages)
    joints = search.allowed(set(search.rank))
    return Alignment(stages.matches, stages.matches - len(joints), search.proven)


class _Search:
    """Finds the most joints that go together: an independent set in their graph of conflicts.

    That is NP-hard, but on language simple reductions leave little to branch on. When the steps
    run out, what remains is settled greedily.
    """

    def __init__(self, prediction: list[str], reference: list[str], stages: Stages) -> None:
        self.prediction, self.reference, self.stages = prediction, reference, stages
        self.steps, self.proven = _STEPS_PER_WORD * min(len(prediction) + 50, 1000), True
        self.known: dict[Joint, set[Joint]] = {}
        self.solved: dict[frozenset[Joint], set[Joint]] = {}
        runs: dict[Joint, list[Joint]] = {}
        for i, j in sorted(self._candidates()):
            runs[i, j] = run = runs.get((i - 1, j - 1)) or []
            run.append((i, j))
        longest = [run for joint, run in runs.items() if run[0] == joint]
        longest.sort(key=len, reverse=True)
        #: The joints of the longest runs come first.
        self.rank = dict(zip(itertools.chain(*longest), itertools.count()))

    @functools.cached_property
    def _lines(self) -> defaultdict[tuple[int, int], list[Joint]]:
        """The joints at each position of the prediction (side 0) and of the reference (side 1)."""
        lines = defaultdict(list)
        for joint in self.rank:
            for place in enumerate(joint):
                lines[place].append(joint)
        return lines

    def _candidates(self) -> Iterator[Joint]:
        places = defaultdict(list)
        for j, pair in enumerate(itertools.pairwise(self.reference)):
            places[pair].append(j)
        fitting = [(word, *self.stages.partners.get(word, ())) for word in self.prediction]
        reach = _MOST_JOINTS // (2 * len(fitting) + 1)
        for i, (firsts, seconds) in enumerate(itertools.pairwise(fitting)):
            for pair in itertools.product(firsts, seconds):
                found = places.get(pair, [])
                if len(found) > 2 * reach:  # In very repetitive text, try only the nearest.
                    middle = bisect.bisect(found, i * len(self.reference) / len(fitting))
                    found, self.proven = found[max(middle - reach, 0) : middle + reach], False
                for j in found:
                    yield i, j

    def allowed(self, joints: set[Joint], known: int = 0) -> set[Joint]:
        """Choose the most joints that still leave every stage all of its matches.

        If that is no more than ``known``, the size of an earlier answer, it may return none.
        """
        chosen = self._most(joints)
        best = set(chosen) if len(chosen) > known else set()
        conflicts = self._conflicts(best)
        culprits = min(conflicts, key=len, default=[])
        rounds = 0
        # First get any valid answer: drop links, more in each round, until no conflict is left.
        while conflicts:
            dropped = [link for links in conflicts for link in links[-(1 << rounds // 4) :]]
            best.difference_update(*map(_through, dropped))
            conflicts, rounds = self._conflicts(best), rounds + 1
        # The best answer lacks some link of the smallest conflict, so try it without each in turn.
        for link in culprits:
            known = max(known, len(best))
            if known < len(chosen) and self._spend(20 * len(joints)):
                best = max(best, self.allowed(joints - _through(link), known), key=len)
        return best

    def _conflicts(self, joints: set[Joint]) -> list[list[tuple[int, int]]]:
        own, theirs = self.prediction, self.reference
        links = {(i + k, j + k) for i, j in joints for k in (0, 1) if own[i + k] != theirs[j + k]}
        pairs = {(i, j): (own[i], theirs[j]) for i, j in sorted(links)}
        groups = self.stages.conflicts(pairs.values())
        return [[link for link in pairs if pairs[link] in group] for group in groups]

    def _most(self, joints: Set[Joint]) -> set[Joint]:
        greedy = self._greedy(joints)
        if len(greedy) == _bound(joints):
            return greedy
        # Connected parts are solved one by one. Once the steps run out, all the rest is one part.
        left = self._reduced(joints)
        parts = connected(left, lambda joint: self._near(joint) if self.steps > 0 else left)
        return max(greedy, set().union(*map(self._solve, parts)), key=len)

    def _solve(self, part: frozenset[Joint]) -> set[Joint]:
        if part not in self.solved:
            best = self._greedy(part)
            if len(best) < _bound(part) and self._spend(20 * len(part)):
                busiest = max(sorted(part), key=lambda joint: len(self._near(joint) & part))
                best = max(best, self._most(part - {busiest}), key=len)
                if len(best) <= _bound(rest := part - self._near(busiest)):
                    best = max(best, {busiest} | self._most(rest), key=len)
            self.solved[part] = best
        return self.solved[part]

    def _greedy(self, joints: Iterable[Joint]) -> set[Joint]:
        own: dict[int, int] = {}
        theirs: dict[int, int] = {}
        chosen = set()
        for i, j in sorted(joints, key=self.rank.__getitem__):
            shift = j - i
            taken = own.get(i, shift), own.get(i + 1, shift)
            if {*taken, theirs.get(j, shift), theirs.get(j + 1, shift)} == {shift}:
                own[i] = own[i + 1] = theirs[j] = theirs[j + 1] = shift
                chosen.add((i, j))
        return chosen

    def _reduced(self, joints: Set[Joint]) -> set[Joint]:
        """Drop the joints that a best answer never needs.

        If A and B exclude each other, and B also excludes all that A does, A can take B's place.
        """
        left, size = set(joints), None
        while size != len(left):
            size = len(left)
            for joint in sorted(left, key=self.rank.__getitem__):
                if joint in left and self.steps > 0:
                    near = self._near(joint) & left
                    self.steps -= len(near)
                    for other in sorted(near - {joint}):
                        if self.steps > 0 and near <= self._near(other):
                            left.remove(other)
        return left

    def _near(self, joint: Joint) -> set[Joint]:
        """Return a joint and those that it excludes, as they match one of its words elsewhere."""
        if joint not in self.known:
            i, j = joint
            lines = [
                line for k in (-1, 0, 1) for line in (self._lines[0, i + k], self._lines[1, j + k])
            ]
            self.known[joint] = set().union(*lines) - {(i - 1, j - 1), (i + 1, j + 1)}
            self.steps -= len(self.known[joint])
        return self.known[joint]

    def _spend(self, steps: int) -> bool:
        self.steps -= steps
        self.proven &= self.steps > 0
        return self.steps > 0


def _through(link: tuple[int, int]) -> set[Joint]:
    """The two joints that need this pair of words to be matched."""
    return {link, (link[0] - 1, link[1] - 1)}


def _bound(joints: Set[Joint]) -> int:
    """An upper bound on how many of these joints go together."""
    return min(len({i for i, _ in joints}), len({j for _, j in joints}))
