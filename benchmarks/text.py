"""Text metrics beside their fastest peers, on WMT22 if it is at hand and else on seeded text."""

import functools
import gc
import os
import tempfile
import time
from unittest import mock

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, command_line, python, values
from tests.reference import DATA

WMT = DATA / "text" / "wmt22"
# Nine pairs of a system and a reference: 18k segments.
PAIRS = [
    *(
        (f"de-en.hyp.{name}.en", f"de-en.ref.{ref}.en")
        for name in ("Online-W", "LT22")
        for ref in "AB"
    ),
    *(
        (f"en-de.hyp.{name}.de", f"en-de.ref.{ref}.de")
        for name in ("Online-B", "OpenNMT")
        for ref in "AB"
    ),
    ("en-de.hyp.JDExploreAcademy.de", "en-de.ref.A.de"),
]


@functools.cache
def pair(number):
    """The predictions and references of about 2k segments. Pairs 0 and 2 share their references."""
    from tests.plugins.text import oracles

    if WMT.is_dir():
        return tuple(oracles.lines(WMT / name) for name in PAIRS[number])
    random = np.random.default_rng(0)
    letters = list("etaoinshrdlcumwfgypbvk")
    words = np.array(
        ["".join(random.choice(letters, random.integers(2, 10))) for _ in range(20_000)]
    )
    draw = lambda size: words[random.zipf(1.2, size) % len(words)]  # noqa: E731
    random = np.random.default_rng([1, 0 if number == 2 else number])
    references = [draw(random.integers(4, 32)) for _ in range(2000)]
    random = np.random.default_rng([2, number])
    edited = [
        np.where(random.random(len(each)) < 0.3, draw(len(each)), each) for each in references
    ]
    moved = [np.roll(each, random.integers(3)) for each in edited]
    return tuple(
        [" ".join(each).capitalize() + "." for each in side] for side in (moved, references)
    )


def corpus(size):
    parts = [pair(number) for number in range(len(PAIRS))]
    return tuple([text for part in parts for text in part[side]][:size] for side in (0, 1))


def ours(metrics, predictions, references):
    return lambda: values(er.evaluate(metrics, target=references, prediction=predictions))


def fresh(metric, **options):
    """A sacreBLEU metric that has not seen the text before: its tokenizers remember every line."""
    from sacrebleu.tokenizers import tokenizer_13a, tokenizer_re, tokenizer_ter

    tokenizer_13a.Tokenizer13a.__call__.cache_clear()
    tokenizer_re.TokenizerRegexp.__call__.cache_clear()
    tokenizer_ter.TercomTokenizer.__call__.cache_clear()
    return metric(**options)


def bleu(predictions, references):
    import bleuscore

    listed = [[each] for each in references]
    return Race(
        ours("bleu", predictions, references),
        {"bleuscore": lambda: bleuscore.compute(listed, predictions, max_order=4)["bleu"]},
    )


def chrf(predictions, references):
    import fastchrf

    # fastchrf has no corpus score, so the race compares the mean of the segments' scores.
    nested = [[each] for each in predictions], [[each] for each in references]

    def segments():
        result = er.evaluate("chrf", target=references, prediction=predictions, samples=True)
        return np.mean(np.asarray(result.samples()["chrf"]))

    def theirs():
        return np.mean([each[0][0] for each in fastchrf.pairwise_chrf(*nested)]) / 100

    return Race(segments, {"fastchrf": theirs}, tolerance=1e-6)


def ter(predictions, references):
    from sacrebleu import TER

    return Race(
        ours("ter", predictions, references),
        {"sacreBLEU": lambda: fresh(TER).corpus_score(predictions, [references]).score / 100},
    )


def rouge(predictions, references, names=("rouge1", "rouge2", "rougeL"), stem=False):
    from rouge_score_rs import rouge_scorer

    scorer = rouge_scorer.RougeScorer(list(names), use_stemmer=stem)

    scores = scorer.score_batch(references, predictions)
    means = [np.mean([each[name].fmeasure for each in scores]) for name in names]

    def theirs():
        """Timed without taking the means, and without the collections that its tuples set off."""
        gc.disable()
        scorer.score_batch(references, predictions)
        gc.enable()
        return means

    metrics = [f"{name}(ascii_only=true, stem={stem})" for name in names]
    return Race(ours(metrics, predictions, references), {"rouge-score-rs": theirs})


def wer(predictions, references):
    import werx

    return Race(
        ours("wer", predictions, references), {"werx": lambda: werx.wer(references, predictions)}
    )


def cer(predictions, references):
    import jiwer

    return Race(
        ours("cer(normalize=none)", predictions, references),
        {"jiwer": lambda: jiwer.cer(references, predictions)},
    )


def exact_match(predictions, references):
    from sklearn.metrics import accuracy_score

    sides = [[text.strip() for text in side] for side in (references, predictions)]
    return Race(ours("exact_match", *sides[::-1]), {"scikit-learn": lambda: accuracy_score(*sides)})


def nist(predictions, references):
    from nltk.translate.nist_score import corpus_nist

    def theirs():
        from sacrebleu import BLEU

        split = fresh(BLEU).tokenizer
        listed = [[split(each).split()] for each in references]
        return corpus_nist(listed, [split(each).split() for each in predictions])

    return Race(ours("nist", predictions, references), {"NLTK": theirs})


def meteor(predictions, references, align="nltk"):
    from tests.plugins.text import oracles

    wordnet = oracles.nltk_wordnet(tempfile.mkdtemp(dir=SCRATCH))

    def theirs():
        pairs = zip(predictions, references, strict=True)
        return np.mean([oracles.meteor(own, [each], wordnet) for own, each in pairs])

    # The two alignments are two scores, a few hundredths apart.
    tolerance = 1e-9 if align == "nltk" else 0.05
    return Race(
        ours(f"meteor(align={align})", predictions, references), {"NLTK": theirs}, tolerance
    )


def bertscore(predictions, references):
    from bert_score import BERTScorer

    model = "distilbert/distilbert-base-uncased"
    scorer = BERTScorer(model_type=model, num_layers=5)
    ours(f"bertscore(model={model})", ["load"], ["first"])()
    return Race(
        ours(f"bertscore(model={model})", predictions, references),
        {"bert-score": lambda: scorer.score(predictions, references)[2].mean().item()},
        tolerance=1e-5,
    )


def enter(title, target, race, size, **options):
    def build():
        return race(*corpus(size), **options)

    benchmark(title, target)(build)


enter("bleu, 18k segments", 6, bleu, None)
enter("chrf, 18k segments", 15, chrf, None)
enter("ter, 2k segments", 20, ter, 2000)
enter("rouge1, rouge2, rougeL, 18k segments", 2, rouge, None)
enter("rouge1, rouge2, rougeL with stems, 18k segments", 2, rouge, None, stem=True)
enter("rougeLsum, 18k segments", 2, rouge, None, names=["rougeLsum"])
enter("wer, 18k segments", 2, wer, None)
enter("cer, 18k segments", 2, cer, None)
enter("exact_match, 18k segments", 2, exact_match, None)
enter("nist, 2k segments", 2, nist, 2000)
enter("meteor(align=nltk), 2k segments", 2, meteor, 2000)
enter("meteor, 2k segments", 2, meteor, 2000, align="chunks")
enter("bertscore, 50 segments, DistilBERT on the CPU", 2, bertscore, 50)
for small in bleu, chrf, ter, rouge, wer, cer:
    enter(f"{small.__name__}, small: 100 segments", 2, small, 100)


@benchmark("paired BLEU test with 1,000 resamples, 2k segments", 5)
def paired_bleu():
    from sacrebleu import BLEU
    from sacrebleu.significance import PairedTest

    (new, references), (old, _) = pair(0), pair(2)
    systems = {"old": old, "new": new}

    def compare():
        named = {name: {"prediction": texts} for name, texts in systems.items()}
        return values(er.compare("bleu", target=references, systems=named, resamples=1000))

    def theirs(test):
        metrics = {"BLEU": fresh(BLEU, references=[references])}
        results = PairedTest(list(systems.items()), metrics, None, test, n_samples=1000)()[1]
        return [result.score / 100 for result in results["BLEU"]]

    return Race(
        compare,
        {f"sacreBLEU --paired-{test}": functools.partial(theirs, test) for test in ("ar", "bs")},
    )


def whole_process(metrics):
    """Our command, and sacreBLEU's as a peer."""
    files = [SCRATCH / "system.txt", SCRATCH / "reference.txt"]
    for file, texts in zip(files, pair(4), strict=True):
        file.write_text("\n".join(texts) + "\n", "utf-8")

    def theirs():
        printed = python(
            "-m", "sacrebleu", files[1], "-i", files[0], "-m", *metrics, "-b", "-w", 10
        )
        return [float(word.strip("[],")) / 100 for word in printed.split() if word.strip("[],")]

    flags = [flag for metric in metrics for flag in ("-m", metric)]
    arguments = "run", "--target", files[1], "--prediction", files[0], *flags
    return lambda: command_line(*arguments), {"sacrebleu": theirs}


@benchmark("whole process: bleu, chrf, ter on one WMT system", 2.5)
def command():
    return Race(*whole_process(["bleu", "chrf", "ter"]))


@benchmark("whole process: the first bleu after an install, against five seconds", 1)
def first_run():
    run, _ = whole_process(["bleu"])
    value = run()

    def compile_and_run():
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=SCRATCH)):
            return run()

    return Race(compile_and_run, {"the limit": lambda: time.sleep(5) or value})
