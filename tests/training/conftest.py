import pytest

from fuserec.datasets.synthetic import synthetic


@pytest.fixture(scope="session")
def data():
    """Just large enough to be validated, with nodes that two processes cannot share equally."""
    return synthetic(241, 96, 4000)


@pytest.fixture(scope="session")
def log(data, tmp_path_factory):
    path, rows = tmp_path_factory.mktemp("log") / "log.csv", zip(*data.to_scipy().nonzero(), strict=True)
    path.write_text("user,item\n" + "".join(f"{user},{item}\n" for user, item in rows))
    return path
