import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import fuserec
from fuserec import FuserecError
from fuserec.cli import main
from fuserec.datasets import download
from fuserec.datasets.known import BENCHMARKS, Benchmark, recognise

TRAIN, TEST = b"0 1 2 3\n1 2 4\n2 0 1 4\n", b"0 4\n1 0 3\n2 2\n"
# From `git hash-object`.
BLOBS = "ca29c1bc17d540838d480392d4a55e3679f9195f", "cd6d018ea281fb8fd8c2b74c1c12f3269d777a3d"


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.add(self.path.rpartition("/")[2])

    def copyfile(self, source, target):
        target.write(source.read(self.server.cut_at))


@pytest.fixture
def toy(monkeypatch, read):
    prints = tuple(read(pairs, format="adjacency").fingerprint for pairs in (TRAIN, TEST))
    monkeypatch.setitem(BENCHMARKS, "toy", Benchmark("Made up", "owner/toy", BLOBS, 3, 5, 8, 4, prints))
    return BENCHMARKS["toy"]


@pytest.fixture
def server(toy, save, tmp_path, monkeypatch):
    save(TRAIN, "site/owner/toy/train.txt"), save(TEST, "site/owner/toy/test.txt")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path / "site")) as server:
        server.asked, server.cut_at, server.url = set(), -1, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_get_saves_a_split_that_is_then_recognised(server, tmp_path, capsys):
    main(["datasets", "get", "toy", "--mirror", server.url])
    paths = [tmp_path / "toy" / name for name in ("train.txt", "test.txt")]
    assert [path.read_bytes() for path in paths] == [TRAIN, TEST]
    assert "Made up" in capsys.readouterr().out
    assert recognise(*map(fuserec.read, paths)) == "toy"


def test_only_what_is_missing_is_fetched(server, save):
    save(TRAIN, "toy/train.txt")
    download.download("toy", "toy", server.url)
    assert server.asked == {"test.txt"}


@pytest.mark.parametrize("fault", ["altered", "absent", "cut short", "too large"])
def test_a_bad_download_leaves_no_file(server, tmp_path, monkeypatch, fault):
    served, words = tmp_path / "site/owner/toy/train.txt", "checksum"
    if fault == "altered":
        served.write_bytes(TRAIN.replace(b"3", b"4"))
    elif fault == "absent":
        served.unlink()
        words = "not found"
    elif fault == "cut short":
        server.cut_at = 5
    else:
        monkeypatch.setattr(download, "LARGEST", 10)
        words = "over 10 bytes"
    with pytest.raises(FuserecError, match=words):
        download.download("toy", "toy", server.url)
    assert not list(tmp_path.glob("toy/*"))


def test_a_server_that_never_answers_is_given_up(server, monkeypatch):
    server.shutdown()  # it still listens
    monkeypatch.setattr(download, "PATIENCE_SECONDS", 0.05)
    with pytest.raises(FuserecError, match="timed out"):
        download.download("toy", "toy", server.url)


def test_another_file_is_never_replaced(server, save):
    mine = save("my own work", "toy/test.txt")
    with pytest.raises(FuserecError, match="is not toy's"):
        download.download("toy", "toy", server.url)
    assert mine.read_text() == "my own work" and not server.asked


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "Say which"), (["yelp"], "Choose from: yelp2018"), (["toy"], "starts with http")],
)
def test_mistakes_are_named(toy, capsys, words, message):
    with pytest.raises(SystemExit, match="2"):
        main(["datasets", "get", *words, "--mirror", "a-folder"])
    assert message in capsys.readouterr().err


def test_the_list_has_the_papers_data_sets(capsys):
    main(["datasets"])
    names = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert {"yelp2018", "amazon-book", "tmall"} <= names


def test_a_benchmark_is_known_by_its_pairs_in_any_form(toy, read):
    rows = "user,item\n2,4\n0,3\n1,4\n0,1\n2,0\n0,2\n1,2\n2,1\n0,3\n"
    assert recognise(read(rows)) == "toy"
    assert recognise(read(rows.replace("2,0", "1,0"))) is None
    assert recognise(read(rows), read(TEST.replace(b"2 2", b"2 3"), format="adjacency")) is None


def test_with_no_fingerprint_the_counts_decide(toy, read, monkeypatch):
    monkeypatch.setitem(BENCHMARKS, "toy", toy._replace(fingerprints=None))
    assert recognise(read(TRAIN)) == "toy"
    assert recognise(read(TRAIN.replace(b"2 0 1", b"2 3 1"))) is None


def test_the_fingerprint_is_computed_as_when_the_benchmarks_were_recorded(read):
    assert read(TRAIN).fingerprint == "0e37f6f781d0d251"
