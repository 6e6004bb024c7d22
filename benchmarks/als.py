"""The default model beside implicit's ALS and popularity, on a log with times, split by time.

python benchmarks/als.py online_retail.csv.gz

ALS gets the best of a grid on the test part itself. fuserec never sees that part.
"""

import itertools
import sys

import peer
from scipy.sparse import csr_matrix

import fuserec
from fuserec.evaluation import Holdout

GRID = {"factors": (16, 64, 128), "regularization": (1, 30, 300), "alpha": (1, 4, 16)}


def main(path):
    train, test = fuserec.read(path).split(0.2, "time")
    holdout, matrix = Holdout.of(train, test), csr_matrix(train.to_scipy())

    def score(settings):
        users = holdout.histories.users
        lists = peer.fit(matrix, **settings).recommend(users, matrix[users], 20)[0]
        return holdout.ndcg(lists, 20)

    trials = [dict(zip(GRID, values, strict=True)) for values in itertools.product(*GRID.values())]
    best, settings = max(((score(one), one) for one in trials), key=lambda trial: trial[0])
    print(f"NDCG@20\n  ALS      {best:.4f}  {settings}")
    for model in fuserec.Popular(), fuserec.Auto():
        print(f"  {model.name:9}{fuserec.evaluate(model.fit(train), test)['ndcg@20']:.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
