"""English synonyms, from the files of WordNet 3.0."""

import functools
import os
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import evalregistry as er

# The endings that WordNet's morphy tries for each part of speech, as ``ending>replacement``.
_ENDINGS = {
    "noun": "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y",
    "verb": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "adj": "er> est> er>e est>e",
    "adv": "",
}
_REMEDY = (
    "Install it with 'apt install wordnet-base' or 'python -m nltk.downloader wordnet', name the "
    "folder of its index.noun with wordnet=FOLDER, or do without synonyms: meteor(synonyms=false)."
)

Folder = Path | zipfile.Path


class _PartOfSpeech:
    def __init__(self, folder: Folder, name: str) -> None:
        self.name = name
        self.endings = [rule.split(">") for rule in _ENDINGS[name].split()]
        index, irregular = (
            (folder / file).read_text("utf-8").splitlines()
            for file in (f"index.{name}", f"{name}.exc")
        )
        self.index = {line.partition(" ")[0]: line for line in index if line[:1] != " "}
        self.irregular = {form: bases for form, *bases in map(str.split, irregular)}
        self.data = (folder / f"data.{name}").read_bytes()

    def senses(self, word: str) -> Iterator[int]:
        """Where the data file describes each meaning of a word or of its base forms."""
        bases = self.irregular.get(word) or [
            word.removesuffix(ending) + base
            for ending, base in self.endings
            if word.endswith(ending)
        ]
        for line in filter(None, map(self.index.get, [word, *bases])):
            fields = line.split()
            yield from map(int, fields[-int(fields[2]) :])

    def lemmas(self, sense: int) -> list[str]:
        fields = self.data[sense : self.data.index(b"\n", sense)].decode().split()
        return [word.partition("(")[0] for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]


class WordNet:
    def __init__(self, folder: Folder) -> None:
        self._parts = [_PartOfSpeech(folder, name) for name in _ENDINGS]
        self.senses = functools.lru_cache(1 << 17)(self._senses)
        self.lemmas = functools.lru_cache(1 << 17)(self._lemmas)

    def _senses(self, word: str) -> frozenset[str]:
        """Return the word's meanings. Two words are synonyms if they have one in common.

        A meaning's name has a space in it, so it can share a dict with stems without a clash.
        """
        return frozenset(
            f"{part.name} {sense}" for part in self._parts for sense in part.senses(word)
        )

    def _lemmas(self, word: str) -> frozenset[str]:
        """The single words that stand for any of its meanings, in their base forms."""
        found = (part.lemmas(sense) for part in self._parts for sense in part.senses(word))
        return frozenset(lemma for lemmas in found for lemma in lemmas if "_" not in lemma)


@functools.cache
def load(given: Path | None) -> WordNet:
    """The copy in a folder or zip file, or else the first that is installed."""
    places = [given.expanduser()] if given else list(_usual_places())
    for place in places:
        try:
            folder = zipfile.Path(place, "wordnet/") if place.is_file() else place
            with (folder / "index.adv").open("rb") as file:
                if b"WordNet 3.0" in file.read(4096):
                    return WordNet(folder)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile):
            continue
    where = f"in {given}" if given else "installed"
    raise er.UsageError(f"Synonyms need WordNet 3.0, and no whole copy is {where}. {_REMEDY}")


def _usual_places() -> Iterator[Path]:
    yield Path("/usr/share/wordnet")
    shared = [sys.prefix, f"{sys.prefix}/share", "/usr/share", "/usr/local/share"]
    homes = [os.path.expanduser("~"), os.environ.get("APPDATA", ""), *shared]  # noqa: PTH111
    roots = [Path(home, "nltk_data") for home in homes if home]
    named = [Path(root) for root in os.environ.get("NLTK_DATA", "").split(os.pathsep) if root]
    for root in named + roots:
        yield from (root / "corpora" / name for name in ("wordnet", "wordnet.zip"))
