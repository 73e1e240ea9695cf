"""Kept models hold hashed columns, so the features must stay those that scikit-learn's own vectoriser gives."""

import random

import numpy as np
import pytest
import regex
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

import runner
from runner.data.datasets.kazsandra import published_reviews
from runner.data.folding import fold
from runner.systems.baselines.linear.features import ngrams
from runner.systems.baselines.linear.model import LinearModel


def by_scikit_learn(texts):
    def hashed(texts, **settings):
        plain = {"binary": True, "norm": None, "alternate_sign": False, "lowercase": False, "dtype": np.float32}
        return HashingVectorizer(n_features=2**22, **plain, **settings).transform(texts)

    shortened = (regex.sub(r"(.)\1\1+", r"\1\1", fold(text)) for text in texts)
    spaced = [" " + " ".join(regex.findall(r"[\p{L}\p{N}]+|[^\s\p{M}\p{Cf}]", text)) + " " for text in shortened]
    words = hashed([f"<s>{text}</s>" for text in spaced], token_pattern=r"\S+", ngram_range=(1, 2))
    return sparse.hstack([hashed(spaced, analyzer="char", ngram_range=(1, 6)), words], format="csr")


def assert_same(texts):
    ours, theirs = ngrams(texts), by_scikit_learn(texts)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    for part in "indptr", "indices", "data":
        assert np.array_equal(getattr(ours, part), getattr(theirs, part))


@pytest.mark.parametrize(
    "texts",
    [
        [""],
        ["", " ", "\u200d", "a", "", "👍👍👍👍👍👍👍", "𐐀𐐁𐐂𐐃𐐄𐐅𐐆", "好极了"],
        ["!"] * 1500,
        ["қысқа", "Өте ұзын пікір. " * 3000, "тағы"],
    ],
    ids=["empty", "odd", "many", "long"],
)
def test_texts_at_the_edges(texts):
    assert_same(texts)


def test_random_texts_with_characters_of_every_width():
    draw = random.Random(0)
    letters = "aaбббәқ   shch'019.!\t\n\r\x00\x85\xa0\u0301\u200d\u2028\u3000好€👍𐐀İ<s>/\x1c\x1f"
    assert_same(["".join(draw.choices(letters, k=draw.randrange(40))) for _ in range(2000)])


def test_a_model_weighs_the_columns_that_it_kept():
    result = runner.baseline("svm", data="sample", task="sc")
    model, texts = LinearModel.load(next(result.folder.rglob("*-linear-*"))), ["", *result.predictions.text]
    logits = model.margins.of(by_scikit_learn(texts)[:, model.columns]) @ model.link + model.offsets
    odds = np.exp(logits.astype(float))
    assert model.probabilities(texts) == pytest.approx(odds / odds.sum(axis=1, keepdims=True), abs=1e-12)


@pytest.mark.real_data
def test_real_reviews(kazsandra_dir):
    assert_same([review.text for review in published_reviews("sc", "test")])
