import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

from runner.data.cleaning import clean
from runner.data.datasets.kazsandra import published_reviews
from runner.data.folding import fold
from runner.systems.llm.prompting.shots.neighbours import NGRAM_RANGE, Neighbours, distinct_texts


def nearest(pool, queries, count):
    return Neighbours(pool).nearest(queries, count)


def made_up(count, seed):
    words_from, generator = random.Random(0), random.Random(seed)
    words = ["".join(words_from.choices("абеқмнорстыіaq😍!", k=words_from.randint(1, 9))) for _ in range(900)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(generator.choices(words, weights, k=generator.randint(1, 12))) for _ in range(count)]


def assert_as_near_as_scikit_learn(pool, queries, count):
    kept = list(distinct_texts(pool).values())
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=NGRAM_RANGE, preprocessor=fold)
    index = NearestNeighbors(metric="cosine", algorithm="brute").fit(vectorizer.fit_transform(pool[i] for i in kept))
    pool_vectors, query_vectors = vectorizer.transform(pool), vectorizer.transform(queries)
    expected = zip(*index.kneighbors(query_vectors, count + 1), strict=True)
    for row, (found, (distances, places)) in enumerate(zip(nearest(pool, queries, count), expected, strict=True)):
        others = [d for d, p in zip(distances, places, strict=True) if clean(pool[kept[p]]) != clean(queries[row])]
        ours = 1 - (pool_vectors[found] @ query_vectors[row].T).toarray().ravel()
        np.testing.assert_allclose(ours, others[:count], atol=1e-12)


@pytest.mark.parametrize(("pool_size", "count"), [(20, 5), (300, 1), (300, 40), (3000, 5)])
def test_neighbours_are_scikit_learns_up_to_ties(pool_size, count):
    assert_as_near_as_scikit_learn(made_up(pool_size, 1), made_up(300, 2), count)


@pytest.mark.real_data
def test_neighbours_are_scikit_learns_on_kazsandra(kazsandra_dir):
    pool, valid = ([review.text for review in published_reviews("sc", part)] for part in ("train_rus", "valid"))
    assert_as_near_as_scikit_learn(pool, valid[::20], 5)


def test_a_result_does_not_depend_on_the_other_queries():
    pool, queries = made_up(1500, 1), made_up(600, 2)
    together = nearest(pool, queries, 8)
    assert nearest(pool, queries[::-1], 8) == together[::-1]
    assert [nearest(pool, [query], 8)[0] for query in queries[::100]] == together[::100]


@pytest.mark.parametrize("query", ["Jetkizu öte jyldam", "zhetkizu ote zhyldam", "жеткизу оте жылдам"])
def test_other_spellings_find_their_kazakh_cyrillic_neighbour(query):
    pool = ["oiyn ote nashar", "Жеткізу өте жылдам", "жеткизбеди", "кітап қызық"]
    assert nearest(pool, [query], 1) == [[1]]


def test_twins_never_appear_and_duplicates_do_not_cost_a_shot():
    pool = ["Керемет!", "керемет 👍", "КЕРЕМЕТ", *["керемет ойын", "Керемет, ойын!"] * 10, "керемет кітап", "нашар"]
    [found] = nearest(pool, ["керемет..."], 3)
    assert sorted(clean(pool[index]) for index in found) == ["керемет кітап", "керемет ойын", "нашар"]


@pytest.mark.parametrize("query", ["", "   ", "🙂", "ъ", "zzzz", "\ud83d"])
def test_a_query_with_no_overlap_is_filled_up(query):
    [found] = nearest(["бір", "екі", "үш", "төрт"], [query], 3)
    assert len(set(found)) == 3


def test_fewer_come_only_when_the_pool_runs_out():
    assert nearest(["жақсы", "Жақсы!", "жаман"], ["жақсы"], 5) == [[2]]
    assert nearest([], ["жақсы"], 5) == [[]]
    assert nearest([""], ["", "жақсы"], 5) == [[], [0]]
    assert nearest(["жақсы"], [], 5) == []
    assert nearest(["жақсы"], ["жаман"], 0) == [[]]


def test_a_pool_sorted_by_label_favours_neither_end_among_twins_or_ties():
    texts = [f"пікір {number}" for number in range(200)]
    [found] = nearest(texts + texts, ["zzzz"], 100)
    assert 30 < sum(index < len(texts) for index in found) < 70
