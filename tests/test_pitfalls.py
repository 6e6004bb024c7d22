"""Faults that other recommenders have had between their parts, from a file to a result.

Those within one part are with its tests: evaluation, ranking, data, ops and models/test_training.py.
"""

import ast
import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import eye_array

import fuserec
from fuserec.cli import main
from fuserec.evaluation.metrics import metrics
from fuserec.testing.logs import planted

TRAIN = "train train.txt -o model --model hfgcl --preset paper --dim 8 --device cpu"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Write files, named without their .txt, and run a command beside them. Gives its output."""
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, text in files.items():
            Path(f"{name}.txt").write_text(text)
        main(line.split())
        return capsys.readouterr().out

    return run


def as_csv(pairs):
    return "user,item\n" + "".join(f"{user},{item}\n" for user, item in pairs)


def pairs_of(data):
    users, items = data.users.take(data.pairs.owners()), data.items.take(data.pairs.indices)
    return list(zip(users.to_pylist(), items.to_pylist(), strict=True))


def test_an_extra_hit_never_lowers_a_metric():
    hits = np.array(list(product([False, True], repeat=5)))
    for relevant, place in product((5, 9), range(5)):
        counts = np.full(len(hits), relevant)
        before, after = metrics(hits, counts, 5), metrics(hits | (np.arange(5) == place), counts, 5)
        assert all((after[name] >= before[name]).all() for name in before)


def test_test_users_with_no_items_are_not_averaged(run):
    run(f"{TRAIN} --format adjacency", train="0 0\n1 1 2\n2 0 2\n")
    result = json.loads(run("evaluate model test.txt --format adjacency --json", test="0 1 2\n1 \n2\n"))
    assert (result["users"], result["recall@20"]) == (1, 1)


def test_a_user_and_an_item_that_are_only_in_the_test(run):
    run(TRAIN, train=as_csv([("u1", "a")]))
    result = json.loads(run("evaluate model test.txt --json", test=as_csv([("u2", "a"), ("u1", "z")])))
    assert [result[name] for name in ("users", "unknown_users", "unknown_items", "recall@20")] == [1, 1, 1, 0]


def test_a_user_and_an_item_may_have_the_same_id(run):
    run(TRAIN, train=as_csv([(1, 2), (1, 3), (2, 1), (3, 4), (3, 5)]))
    assert sorted(line.split(",")[1] for line in run("recommend model 1").splitlines()[1:]) == [*"145"]


def test_a_saved_model_keeps_its_own_numbering(run):
    run(TRAIN, train=as_csv(pairs_of(planted())))
    best = [line.split(",")[:2] for line in run("recommend model --all -k 1").splitlines()[1:]]
    Path("train.txt").unlink()
    result = json.loads(run("evaluate model test.txt -k 1 --json", test=as_csv(best[:0:-1])))
    assert (result["users"], result["recall@1"]) == (len(best) - 1, 1)


def test_nothing_of_an_earlier_file_survives_an_edit_in_place(run, monkeypatch):
    whole, part = as_csv(pairs_of(planted())), as_csv(pairs_of(planted().split(0.1)[0]))
    run(TRAIN, train=part)
    expected = run("recommend model --all")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # which leaves its checkpoints
        patch.setattr(fuserec.Recommender, "save", lambda *_: sys.exit(1))
        run(f"{TRAIN} --checkpoint-seconds 0", train=whole)
    assert list(Path().glob("model/.checkpoints/*"))
    run(f"{TRAIN} --resume", train=part)
    assert run("recommend model --all") == expected


def test_a_model_that_loses_to_popularity_says_so(run):
    popular = np.random.default_rng(0).random((300, 100)) < 0.8 / np.arange(1, 101) ** 0.6
    line = "train train.txt -o model --model itemknn --neighbours 1"
    assert "loses to popularity" in run(line, train=as_csv(zip(*popular.nonzero(), strict=True)))
    assert "loses to popularity" not in run(line, train=as_csv(pairs_of(planted())))


def test_memory_follows_the_pairs_in_training_too():
    """An array of users by items would take 160 GB."""
    data = fuserec.read(eye_array(200_000, format="csr"))
    rec = fuserec.HFGCL(preset="paper", dim=8, epochs=0.02).fit(data, device="cpu")
    assert len(rec.recommend(range(10_000))) == 100_000


def test_no_private_module_of_a_library_is_imported():
    for file in Path(fuserec.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names):
                    assert name.startswith("fuserec") or "._" not in name.replace(".__", ""), (file, name)
