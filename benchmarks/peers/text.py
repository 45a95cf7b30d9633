"""The Rust and C++ scorers where there is one, and otherwise sacreBLEU, NLTK and bert-score."""

import gc

from benchmarks.peers import find, sklearn

DISTILBERT = "distilbert/distilbert-base-uncased"


def mean(numbers):
    return sum(numbers := list(numbers)) / len(numbers)


def fresh(name, **options):
    """A sacreBLEU metric that has not seen the text before: its tokenizers remember every line."""
    for tokenizer in "13a.Tokenizer13a", "re.TokenizerRegexp", "ter.TercomTokenizer":
        find(f"sacrebleu.tokenizers.tokenizer_{tokenizer}").__call__.cache_clear()
    return find(f"sacrebleu.{name}")(**options)


def bleuscore(target, prediction):
    compute, listed = find("bleuscore.compute"), [[each] for each in target]
    return lambda: compute(listed, prediction, max_order=4)["bleu"]


def fastchrf(target, prediction):
    """It has no corpus score: this is the mean of the segments' scores."""
    chrf = find("fastchrf.pairwise_chrf")
    nested = [[each] for each in prediction], [[each] for each in target]
    return lambda: mean(each[0][0] for each in chrf(*nested)) / 100


def sacrebleu_ter(target, prediction):
    return lambda: fresh("TER").corpus_score(prediction, [target]).score / 100


def rouge(*names, stem=False):
    def prepare(target, prediction):
        scorer = find("rouge_score_rs.rouge_scorer.RougeScorer")(list(names), use_stemmer=stem)

        def call():
            """Without taking the means, and without the collections that its tuples set off."""
            gc.disable()
            scores = scorer.score_batch(target, prediction)
            gc.enable()
            return lambda: [mean(each[name].fmeasure for each in scores) for name in names]

        return call

    return {"rouge-score-rs": prepare}


def error_rate(path):
    def prepare(target, prediction):
        rate = find(path)
        return lambda: rate(target, prediction)

    return {path.partition(".")[0]: prepare}


def nltk_nist(target, prediction):
    nist = find("nltk.translate.nist_score.corpus_nist")

    def call():
        split = fresh("BLEU").tokenizer
        listed = [[split(each).split()] for each in target]
        return nist(listed, [split(each).split() for each in prediction])

    return call


def nltk_meteor(target, prediction):
    from tests.plugins.text import oracles

    folder = find("tempfile.TemporaryDirectory")()
    wordnet, pairs = oracles.nltk_wordnet(folder.name), list(zip(prediction, target, strict=True))
    # The reader opens its files late, so the call keeps the folder.
    return lambda _=folder: mean(oracles.meteor(own, [each], wordnet) for own, each in pairs)


def bert_score(target, prediction):
    scorer = find("bert_score.BERTScorer")(model_type=DISTILBERT, num_layers=5)
    return lambda: scorer.score(prediction, target)[2].mean().item()


PEERS = {
    "bleu": {"bleuscore": bleuscore},
    "chrf": {"fastchrf": fastchrf},
    "ter": {"sacreBLEU": sacrebleu_ter},
    "nist": {"NLTK": nltk_nist},
    "meteor": {"NLTK": nltk_meteor},
    "meteor(align=nltk)": {"NLTK": nltk_meteor},
    **{f"rouge{n}(ascii_only=true)": rouge(f"rouge{n}") for n in ("1", "2", "L", "Lsum")},
    "wer": error_rate("werx.wer"),
    "cer(normalize=none)": error_rate("jiwer.cer"),
    "exact_match": sklearn("accuracy_score"),
    f"bertscore(model={DISTILBERT})": {"bert-score": bert_score},
}
