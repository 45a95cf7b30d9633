"""Text: the headline rows, a paired test and whole processes."""

import functools
import os
import tempfile
import time
from unittest import mock

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, command_line, python, race, values
from benchmarks.inputs import pair, segments
from benchmarks.peers.text import PEERS, fastchrf, fresh, rouge

ROUGES = "rouge1", "rouge2", "rougeL"


@benchmark("bleu, 18k segments", 8)
def bleu():
    return race("bleu", segments(), PEERS["bleu"])


@benchmark("chrf, 18k segments", 18)
def chrf():
    roles = segments()

    def mean_of_segments():
        return np.mean(np.asarray(er.evaluate("chrf", **roles, samples=True).samples()["chrf"]))

    return Race(mean_of_segments, {"fastchrf": fastchrf(**roles)}, tolerance=1e-6)


@benchmark("ter, 2k segments", 150)
def ter():
    return race("ter", segments(2000), PEERS["ter"])


@benchmark("rouge1, rouge2, rougeL, 18k segments", 2.5)
def rouges(stem=False):
    metrics = [f"{name}(ascii_only=true, stem={stem})" for name in ROUGES]
    return race(metrics, segments(), rouge(*ROUGES, stem=stem))


@benchmark("the same, with stems")
def stemmed_rouges():
    return rouges(stem=True)


@benchmark("wer, 18k segments")
def wer():
    return race("wer", segments(), PEERS["wer"])


@benchmark("paired BLEU test with 1,000 resamples, 2k segments", 5)
def paired_bleu():
    from sacrebleu.significance import PairedTest

    (new, references), (old, _) = pair(0), pair(2)
    systems = {"old": old, "new": new}

    def compare():
        named = {name: {"prediction": texts} for name, texts in systems.items()}
        return values(er.compare("bleu", target=references, systems=named, resamples=1000))

    def theirs(test):
        metrics = {"BLEU": fresh("BLEU", references=[references])}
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
    value = run()()

    def compile_and_run():
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=SCRATCH)):
            return run()

    return Race(compile_and_run, {"the limit": lambda: time.sleep(5) or value})
