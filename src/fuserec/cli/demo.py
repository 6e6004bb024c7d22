"""`fuserec demo`."""

import fuserec


def demo() -> None:
    """Train on built-in synthetic data and show the result."""
    from fuserec.cli.output import show
    from fuserec.cli.summary import summary
    from fuserec.datasets.synthetic import bookshop

    train, test = bookshop().split(test=0.2)
    print("Synthetic data: a made-up bookshop, whose readers each like two genres.")
    print("The first run on a machine also compiles the kernels.\n", flush=True)
    rec = fuserec.Auto().fit(train, device="cpu")
    print(summary(rec))
    print(f"\nOn {len(test):,} held-out interactions:")
    rows = []
    for one in (rec, fuserec.Popular().fit(train)):
        result = fuserec.evaluate(one, test)
        scores = {metric: result[metric] for metric in ("recall@20", "ndcg@20", "hit_rate@20")}
        rows.append({"model": one.info["model"]} | scores)
    show(rows)
    for reader in ("reader-1", "reader-2"):
        titles = rec.history(reader)["title"].to_pylist()
        print(f"\n{reader} has read: {'; '.join(titles[:5])}; ...")
        show(rec.recommend(reader, k=5).select(["rank", "title", "score"]).to_pylist())
