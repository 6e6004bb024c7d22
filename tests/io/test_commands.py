"""`fuserec inspect`, and the writing of results."""

import csv
import gzip
import json
import subprocess
import sys

import pyarrow as pa
import pytest

from fuserec.cli import main
from fuserec.cli.output import write

SHOP = """Order,Stock Code,Description,Quantity,Invoice Date,Customer ID
1,85123A,Lamp\x1b[31m,6,2010-12-01 08:26,17850.0
2,85123A,Lamp,1,2010-12-02 09:00,17850.0
3,007,Mug,2,2010-12-03 10:00,
4,007,Mug,-2,2010-12-04 11:00,13047.0
5,007,Mug,2,2010-12-05 12:00,13047.0
"""


def test_inspect_as_json(save, capsys):
    main(["inspect", str(save(SHOP)), "--json"])
    out, err = capsys.readouterr()
    summary = json.loads(out)
    assert [summary[key] for key in ("users", "items", "interactions", "density")] == [2, 2, 2, 0.5]
    assert summary["dropped"] == {"no user": 1, "quantity is zero or less": 1}
    assert [summary[key] for key in ("events", "repeats", "baskets", "kinds")] == [3, 1, 3, None]
    assert "user = 'Customer ID', item = 'Stock Code', time = 'Invoice Date'" in err


def test_inspect_as_text(save, capsys):
    main(["inspect", str(save(SHOP)), "--quantity", "none"])
    out = capsys.readouterr().out
    assert "2010-12-01 08:26:00 to 2010-12-05 12:00:00" in out
    assert "repeats         2" in out
    assert "Lamp\\x1b[31m" in out


def test_a_mistake_gets_one_message(save, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", str(save("who,\x1b[2J\n1,2\n"))])
    out, err = capsys.readouterr()
    assert (out, err.count("error"), "\x1b" in err, "--user" in err) == ("", 1, False, True)


def test_compressed_standard_input():
    command = [sys.executable, "-m", "fuserec", "inspect", "-", "--json"]
    assert json.loads(subprocess.check_output(command, input=gzip.compress(SHOP.encode())))["users"] == 2


def test_a_spreadsheet_runs_no_formula(tmp_path):
    write([pa.table({"title": ["=1+1", "@a", "+a", "-a", "-5", "a\x1b"]})], tmp_path / "out.csv")
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines())]
    assert cells[1:] == ["'=1+1", "'@a", "'+a", "'-a", "-5", "a␛"]


def test_a_failed_write_leaves_the_old_file(save):
    def tables():
        yield pa.table({"a": [1]})
        raise KeyboardInterrupt

    path = save("old")
    with pytest.raises(KeyboardInterrupt):
        write(tables(), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])
