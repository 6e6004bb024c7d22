"""The content parts, against dense float64 forms."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.linalg import eigh

import fuserec
from fuserec.arrays import Rows
from fuserec.data.words import split_words
from fuserec.models.content import correlation, tfidf
from fuserec.models.content.links import links
from fuserec.ranking.attributes import attribute_tables, compare

ITEMS, NEW, GENRES = 60, 8, 4


def shop(seed, ordered=True):
    """Users keep to one genre, which titles and vectors show and the column `noise` does not."""
    rng = np.random.default_rng(seed)
    users = rng.integers(300, size=3000)
    items = rng.integers((ITEMS - NEW) // GENRES, size=len(users)) * GENRES + users % GENRES
    genres = np.arange(ITEMS) % GENRES
    catalogue = {
        "item": np.arange(ITEMS),
        "title": [f"g{genre} w{genre}x{rng.integers(3)} W{rng.integers(6)}" for genre in genres],
        "noise": [f"n{number}" for number in rng.integers(5, size=ITEMS)],
        "embedding": list(np.eye(GENRES)[genres] + rng.standard_normal((ITEMS, GENRES)) / 3),
    }
    log = pa.table({"user": users, "item": items})
    return fuserec.read(log, ordered=ordered, items=pa.table(catalogue))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café CRÈME, 2-pack", ["cafe", "creme", "2", "pack"]),
        ("Красная кружка", ["красная", "кружка"]),
        ("iPhone手机壳", ["iphone", "手", "手机", "机壳", "壳"]),
        ("ＡＢＣ ねこ", ["abc", "ね", "ねこ", "こ"]),
        ("แมว", ["แ", "แม", "มว", "ว"]),
        ("हिंदी किताब", ["हिंदी", "किताब"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert [word for word in split_words(pa.array([text]))[0].as_py() if word] == words


@pytest.mark.parametrize("seed", range(3))
def test_cosines_are_the_largest_of_dense_tf_idf(seed, monkeypatch):
    monkeypatch.setattr(tfidf, "LEAST_COLUMN_WEIGHT", 1.0)
    data = shop(seed)
    titles, noise = (data.attributes.columns[name].values.to_pylist() for name in ("title", "noise"))
    bags = [{*title.lower().split(), word} for title, word in zip(titles, noise, strict=True)]
    matrix = np.array([[word in bag for word in set().union(*bags)] for bag in bags], float)
    matrix = matrix[:, matrix.sum(0) > 1]
    matrix *= np.log((ITEMS + 1) / matrix.sum(0))
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    expected = matrix @ matrix.T * (1 - np.eye(ITEMS))

    table = tfidf.TfIdf.of(data, links(data)).cosines(data.is_new, 3)
    found = table.rows.to_scipy(ITEMS, table.weights).toarray()
    np.testing.assert_allclose(found, expected * (found > 0), atol=1e-6)
    for among in (data.is_new, ~data.is_new):
        best = [np.sort(one[:, among])[:, -3:] for one in (found, expected)]
        np.testing.assert_allclose(*best, atol=1e-6)
        assert (found[:, among] > 0).sum(1).max() == 3


@pytest.mark.parametrize("ordered", [True, False])
def test_a_column_of_noise_hardly_counts(ordered):
    data = shop(0, ordered)
    weights, columns = tfidf.TfIdf.of(data, links(data)).word_weights, data.catalogue.words.columns
    assert weights[columns == 1].max() < weights[columns == 0].min() / 2


@pytest.mark.parametrize("seed", range(3))
def test_vectors_solve_the_dense_eigenproblem(seed):
    data = shop(seed)
    together = links(data)
    features = correlation.Features.of(data, together)
    dense = np.hstack([features.words.toarray(), features.vectors]).astype(float)
    shares = together.toarray().astype(float) / together.sum()
    dense -= shares.sum(1) @ dense
    covariance = dense.T @ np.diag(shares.sum(1)) @ dense + correlation.RIDGE * np.eye(dense.shape[1])
    values, directions = eigh(dense.T @ shares @ dense, covariance)
    expected = dense @ directions[:, -3:] * values[-3:] ** 0.5
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    found = correlation.canonical_vectors(features, together, 3)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=2e-3)


def test_trees_see_a_candidate_beside_the_past_items():
    items = pa.table({"item": range(5), "price": [1, 2, None, 3, 50], "brand": ["a", "a", "b", None, "a"]})
    data = fuserec.read(pa.table({"user": [0], "item": [0]}), items=items)
    price, brand = attribute_tables(data.attributes).values()
    past, candidates = Rows.from_sizes([3], [0, 1, 2]), Rows.from_sizes([3], [4, 3, 2])
    out = np.zeros((3, 4), np.float32)
    compare(*past, price, False, *candidates, out, 0)
    compare(*past, brand, True, *candidates, out, 2)
    np.testing.assert_allclose(out, [[1, 5 / 8, 2, 2 / 3], [0.75, 3 / 8, 0, 0], [0, 0, 1, 1 / 3]], atol=1e-6)
