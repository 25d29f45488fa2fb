"""Finding real text that a release has reworded, and real rows quoted in its titles or remarks."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from leaklab.data.dataset import as_categories
from leaklab.data.matching.recognition import Words
from leaklab.utils.arrays import Array

NORMAL, TIMES = 0.01, 4
"""Thresholds for finding that many released texts are too similar to real ones.

A text is close if it is more similar to a real text than all but the share `NORMAL` of real texts
are to each other. Close texts are reported if their share is significantly above `TIMES * NORMAL`.
"""
STANDS_OUT = 0.15
"""A single text is reported if its similarity exceeds that of any two real texts by this much."""
RARE = 0.02
_MIN_TEXTS, _REAL_SAMPLE, _RELEASED_SAMPLE, _AT_ONCE = 50, 2_000, 20_000, 250
_VALUE = re.compile(r"[^\s;,=()\"']*[^\s;,=()\"'.:]")


def reworded(real: Sequence[Words], released: Sequence[Words]) -> Array:
    """Return the positions of the real texts that a released text repeats, in any word order.

    Similarity is the cosine of TF-IDF vectors. The baseline is the similarity of each real text to
    its nearest real neighbour, so no holdout is needed.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    if len(real) < _MIN_TEXTS or not released:
        return np.zeros(0, int)
    words, rng = TfidfVectorizer(analyzer=list, binary=True), np.random.default_rng(0)
    vectors = words.fit_transform(real)
    # Common words say little, and would make nearly every pair of texts worth storing.
    rare = np.bincount(vectors.indices) <= max(200, RARE * len(real))
    by_word = vectors.multiply(rare).T.tocsr()
    by_word.eliminate_zeros()

    def nearest(texts: Sequence[Words], chosen: Array, skip_self: bool) -> tuple[Array, Array]:
        found = []
        for part in np.array_split(chosen, len(chosen) // _AT_ONCE + 1):
            cosines = (words.transform([texts[k] for k in part]) @ by_word).tocoo()
            cosines.data *= (cosines.col != part[cosines.row]) | (not skip_self)
            found.append([cosines.max(axis=1).toarray().ravel(), np.ravel(cosines.argmax(axis=1))])
        similarity, place = np.hstack(found)
        return similarity, place.astype(int)

    normal = nearest(real, rng.permutation(len(real))[:_REAL_SAMPLE], True)[0]
    own, source = nearest(released, rng.permutation(len(released))[:_RELEASED_SAMPLE], False)
    close = own > np.quantile(normal, 1 - NORMAL) + 1e-9
    many = scipy.special.bdtrc(close.sum() - 1, len(own), TIMES * NORMAL) < 1e-4
    return np.unique(source[close if many else own > normal.max() + STANDS_OUT])


def quotes_a_row(lines: Sequence[str], real: pd.DataFrame) -> bool:
    """Whether a line of text quotes too many rare values of one real row for chance (p < 0.001)."""
    columns = [as_categories(values).cat for _, values in real.items() if lines]
    for line in lines:
        evidence, written = np.zeros(len(real)), _VALUE.findall(line)
        for column in columns:
            quoted = np.append(column.categories.isin(written), False)[column.codes]
            if 0 < quoted.mean() <= RARE:
                evidence -= quoted * np.log(quoted.mean())
        if evidence.max() > np.log(1_000 * len(real)):
            return True
    return False
