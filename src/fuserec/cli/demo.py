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
    print(summary(rec), f"\nOn {len(test):,} held-out interactions:", sep="\n")
    results = {one.info["model"]: fuserec.evaluate(one, test) for one in (rec, fuserec.Popular().fit(train))}
    metrics = "recall@20", "ndcg@20", "hit_rate@20"
    show(
        [{"model": name} | {metric: result[metric] for metric in metrics} for name, result in results.items()]
    )
    for reader in ("reader-1", "reader-2"):
        print(f"\n{reader} has read: {'; '.join(rec.history(reader)['title'].to_pylist()[:5])}; ...")
        show(rec.recommend(reader, k=5).select(["rank", "title", "score"]).to_pylist())
