"""A metric for captions of images."""

from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_text.intervals import student
from evalregistry_text.statistics.cider import Captions, ScoreCaptions


@er.metric(
    higher_is_better=True,
    known_as=["cider_d", "ciderd"],
    samples=lambda evidence: evidence.finished.scores,
    **student(lambda captions: captions.scores, 10),
)
def cider(captions: Annotated[Captions, ScoreCaptions]) -> float:
    """CIDEr-D: how well a caption agrees with its references on the n-grams that are rare.

    It averages the cosines of TF-IDF vectors of 1 to 4 words, with counts clipped and a penalty for
    a difference in length. The weights come from the references given, so compare it only on the
    same images. It equals pycocoevalcap's on the same words, and tokenize=coco comes within about
    0.001 of its Treebank tokenizer. Papers print 100 times the value.

    Vedantam et al. 2015.
    """
    if captions.scores is None:
        raise er.Undefined("it needs at least two images, with different references")
    return float(np.average(captions.scores, weights=captions.weights))
