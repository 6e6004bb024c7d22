"""Each of fuserec's jobs as a user of implicit and pandas would write it.

python benchmarks/peer.py JOB ... runs one as a whole process, to stand beside the command of that name.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import sparse

TUNED = {"factors": 64, "regularization": 0.01, "alpha": 10.0}


def read(path):
    import pandas as pd

    frame = pd.read_csv(path, dtype=str)
    (rows, users), (columns, items) = pd.factorize(frame["user"]), pd.factorize(frame["item"])
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns))), users, items


def fit(matrix, **settings):
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):  # as implicit advises
        model = AlternatingLeastSquares(random_state=0, **TUNED | settings)
        model.fit(matrix, show_progress=False)
    return model


def save(folder, model, matrix, users, items):
    Path(folder).mkdir(exist_ok=True)
    model.save(f"{folder}/model")
    sparse.save_npz(f"{folder}/history", matrix, compressed=False)
    np.savez(f"{folder}/ids", users=np.asarray(users, str), items=np.asarray(items, str))


def load(folder):
    from implicit.cpu.als import AlternatingLeastSquares

    ids, model = np.load(f"{folder}/ids.npz"), AlternatingLeastSquares.load(f"{folder}/model")
    return model, sparse.load_npz(f"{folder}/history.npz"), ids["users"], ids["items"]


def held_out(path, users, items):
    import pandas as pd

    frame = pd.read_csv(path, dtype=str)
    rows, columns = pd.Index(users).get_indexer(frame["user"]), pd.Index(items).get_indexer(frame["item"])
    known = (rows >= 0) & (columns >= 0)
    return sparse.csr_matrix((np.ones(known.sum()), (rows[known], columns[known])), (len(users), len(items)))


def evaluate(model, matrix, test):
    from implicit.evaluation import ranking_metrics_at_k

    return ranking_metrics_at_k(model, matrix, test, K=20, show_progress=False)["ndcg"]


def recommend(model, matrix, users, items, rows, k):
    found, scores = model.recommend(rows, matrix[rows], k)
    return {"user": users[np.repeat(rows, k)], "item": items[found.ravel()], "score": scores.ravel()}


def main(job, path, other=None):
    if job == "inspect":
        return read(path)
    if job == "train":
        log = read(path)
        return save(other, fit(log[0]), *log)
    model, matrix, users, items = saved = load(path)
    if job == "evaluate":
        return evaluate(model, matrix, held_out(other, users, items))
    if job == "one":
        return recommend(*saved, np.flatnonzero(users == other)[0], 10)
    import pandas as pd

    return pd.DataFrame(recommend(*saved, np.arange(len(users)), 20)).to_csv(other, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
