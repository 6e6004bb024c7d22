"""The processor time of the page's search, on made-up titles.

    python benchmarks/finding.py --items 1000000

A title has eight words, from 50,000 whose frequencies follow Zipf's law. One word in a hundred has an accent.
"""

import argparse
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data import Events, Ids, Interactions
from fuserec.serving.finding import Finder

WORDS = 50_000


def timed(name, work):
    start = time.process_time()
    result = work()
    print(f"{name:40} {(time.process_time() - start) * 1e3:7.0f} ms")
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    size = parser.parse_args().items
    random = np.random.default_rng(0)
    words = ["".join(map(chr, random.integers(65, 91, random.integers(3, 10)))) for _ in range(WORDS)]
    words[99::100] = [f"{word}É" for word in words[99::100]]
    shares = 1 / np.arange(1, WORDS + 1)
    drawn = pa.array(words).take(random.choice(WORDS, 8 * size, p=shares / shares.sum()))
    titles = pc.binary_join(pa.ListArray.from_arrays(np.arange(size + 1, dtype=np.int32) * 8, drawn), " ")
    ids = Ids(pa.array(np.arange(size)).cast(pa.string()))
    events = Events.from_columns(size, np.arange(size).repeat(10), random.integers(size, size=10 * size))
    data = Interactions(ids, ids, events, titles)
    data.item_degrees, ids.find(["0"])  # which a server has anyway
    finder = timed("prepare, once for each model", lambda: Finder(data))
    queries = {
        "a rare word": words[5000],
        "two common words": f"{words[0]} {words[1]}",
        "one letter": "e",
        "five letters": "a b c d e",
    }
    for name, query in queries.items():
        timed(name, lambda query=query: finder.items(query))
    timed("customers, who are as many as items", lambda: finder.customers(words[9], finder.items(words[9])))


if __name__ == "__main__":
    main()
