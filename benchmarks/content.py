"""The default model with a catalogue and without. `train` gets no other options.

    python benchmarks/content.py DATA [TASK ...] [--inner] [--summaries]

DATA holds events/NAME/log.csv.gz and items.csv.gz. With --inner, the test part is never read: the same split
is made again within the training part. LightFM is run if it is installed (pip install lightfm-next).
"""

import argparse
import importlib.util
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from measuring import command, timed
from pyarrow import parquet
from scipy import sparse

import fuserec
from fuserec.datasets.synthetic import shop
from fuserec.evaluation import Holdout
from fuserec.io.reading import as_log
from fuserec.io.writing import log_table
from fuserec.ranking import Weighting
from fuserec.ranking.weighting import weigh

K = 10
GENRES = 71  # of a made-up shop with 20,000 items
LIGHTFM_EPOCHS = 10, 20, 40, 80


class Bench:
    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch

    def items(self, name):
        return self.options.data / "events" / name / "items.csv.gz"

    def split(self, name, by):
        log = fuserec.read(self.options.data / "events" / name / "log.csv.gz", ordered=by == "last")
        train, test = log.split(0.1, by)
        return train.split(0.1, by) if self.options.inner else (train, test)

    def fit(self, train, items=None):
        log, model = self.scratch / "train.parquet", self.scratch / "model"
        parquet.write_table(log_table(train), log)
        flags = [] if items is None else ["--items", items]
        cost = command("train", log, *flags, "-o", model, quiet=not self.options.summaries)
        return fuserec.load(model), cost

    def with_and_without(self, title, train, test, items):
        for name, file in (("with the catalogue", items), ("without", None)):
            rec, cost = self.fit(train, file)
            row(title, name, fuserec.evaluate(rec, test, k=K)[f"ndcg@{K}"], cost)

    def written(self, **columns):
        parquet.write_table(pa.table(columns), self.scratch / "items.parquet")
        return self.scratch / "items.parquet"


def row(title, name, score, cost=None):
    costs = "| |" if cost is None else f"{cost.seconds:.0f} | {cost.processor:.0f} | {cost.peak / 1e9:.2f}"
    print(f"| {title} | {name} | {score:.4f} | {costs} |", flush=True)


def beauty(bench):
    bench.with_and_without("Beauty, last event", *bench.split("beauty", "last"), bench.items("beauty"))


def movies(bench):
    bench.with_and_without("MovieLens 1M, last event", *bench.split("ml-1m", "last"), bench.items("ml-1m"))


def new_items(bench):
    """Items whose id divides by 10 lose their events, and are then ranked among themselves."""
    train, test = bench.split("beauty", "last")

    def is_chosen(log):
        return np.array(log.items.text.to_pylist(), int) % 10 == 0

    train = train.select(~is_chosen(train)[train.events.items])
    test = test.select(is_chosen(test)[test.events.items])
    rec, cost = bench.fit(train, bench.items("beauty"))
    holdout, allowed = Holdout.of(rec.data, test), is_chosen(rec.data)
    lists = rec.pipeline("new").rank(holdout.histories, K, "new", allowed)[0]
    title = "Beauty, new items among themselves"
    row(title, "with the catalogue", holdout.ndcg(lists, K), cost)
    row(title, "its first stage", holdout.ndcg(rec.scorer.rank(holdout.histories, K, "new", allowed)[0], K))

    words, history = tf_idf(rec.data), weigh(holdout.histories, [Weighting(0.8)])
    profiles = history.past.to_scipy(len(allowed), history.amounts[:, 0]) @ words
    best = np.argsort(-(profiles @ words[allowed].T).toarray(), kind="stable")[:, :K]
    row(title, "TF-IDF", holdout.ndcg(np.flatnonzero(allowed)[best], K))


def by_time(bench):
    train, test = bench.split("beauty", "time")
    title = "Beauty, the latest tenth"
    bench.with_and_without(title, train, test, bench.items("beauty"))
    if importlib.util.find_spec("lightfm"):
        lightfm(title, as_log(train, items=bench.items("beauty")), test)


def noise(bench):
    """A catalogue that says nothing: random words, categories, numbers and vectors."""
    rng = np.random.default_rng(0)
    for name in ("lastfm", "yoochoose"):
        train, test = bench.split(name, "last")
        count = len(train.items)
        items = bench.written(
            item=train.items.text,
            title=random_text(count, 8, 2000),
            brand=rng.integers(50, size=count).astype(str),
            price=rng.random(count),
            embedding=list(rng.standard_normal((count, 16))),
        )
        bench.with_and_without(f"{name}, last event, noise", train, test, items)


def million(bench):
    """A million made-up items of 30 words, of which 20,000 have events."""
    train, test = shop(10_000, 20_000, 400_000).split(0.1, "time")
    # The last word is the item's genre in the made-up shop, so that the column is learned from.
    titles = [f"{text} g{item % GENRES}" for item, text in enumerate(random_text(10**6, 29, 200_000))]
    rec, cost = bench.fit(train, bench.written(item=np.arange(10**6), title=titles))
    assert "content_vectors" in rec.scorer.tables
    row("A million items", "with the catalogue", fuserec.evaluate(rec, test, k=K)[f"ndcg@{K}"], cost)


def random_text(count, length, vocabulary):
    """The nth commonest word has about 1/n of the commonest's count."""
    words = (vocabulary ** np.random.default_rng(0).random((count, length))).astype(int)
    return [" ".join(f"w{word}" for word in one.tolist()) for one in words]


def tf_idf(data):
    bags = data.attributes.words.bags
    matrix = bags.to_scipy(int(bags.indices.max()) + 1)
    matrix = matrix * np.log(matrix.shape[0] / matrix.sum(0))
    return (matrix / np.maximum(np.sqrt((matrix * matrix).sum(1)), 1e-9)[:, None]).tocsr()


def lightfm(title, train, test):
    """WARP, with an id and the TF-IDF words for each item. Its epochs are chosen on validation."""
    from lightfm import LightFM

    def fit(log, stages):
        features = sparse.csr_matrix(sparse.hstack([sparse.diags_array(1.0 * ~log.is_new), tf_idf(log)]))
        model, pairs = LightFM(128, loss="warp", random_state=0), sparse.coo_matrix(log.to_scipy())
        for epochs in np.diff([0, *stages]):
            yield model.fit_partial(pairs, item_features=features, epochs=epochs, num_threads=2), features

    def score(log, held, model, features):
        holdout, (biases, vectors) = Holdout.of(log, held), model.get_item_representations(features)
        scores = model.user_embeddings[holdout.histories.users] @ vectors.T + biases
        seen = holdout.histories.seen
        scores[seen.owners(), seen.indices] = -np.inf
        return holdout.ndcg(np.argsort(-scores)[:, :K], K)

    earlier, held = train.split(0.1, "time")
    scores = [score(earlier, held, *fitted) for fitted in fit(earlier, LIGHTFM_EPOCHS)]
    epochs = LIGHTFM_EPOCHS[np.argmax(scores)]
    fitted, seconds = timed(next, fit(train, [epochs]))
    row(title, f"LightFM, {epochs} epochs in {seconds:.0f} s", score(train, test, *fitted))


TASKS = {task.__name__: task for task in (beauty, new_items, by_time, movies, noise, million)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--inner", action="store_true")
    parser.add_argument("--summaries", action="store_true", help="show what train prints")
    options = parser.parse_args()
    print(f"| Work | Model | NDCG@{K} | Seconds | Processor seconds | Peak GB |")
    print("|---|---|--:|--:|--:|--:|")
    for name in options.tasks:
        with tempfile.TemporaryDirectory() as scratch:
            TASKS[name](Bench(options, Path(scratch)))


if __name__ == "__main__":
    main()
