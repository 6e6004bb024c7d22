import pytest

from fuserec import cgroups, memory

V1 = "4:memory:/pod/box\n3:cpuset:/\n2:cpu,cpuacct:/pod/box\n0::/\n"
V2 = "0::/pod/box\n"


@pytest.fixture
def container(tmp_path, monkeypatch):
    def container(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}".strip() + "\n")

    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    return container


def v1_cpu(group, quota):
    return {f"cpu/{group}/cpu.cfs_quota_us": quota, f"cpu/{group}/cpu.cfs_period_us": 100_000}


def v1_memory(group, limit):
    stat = "total_cache 600\ntotal_rss 300"
    return {f"memory/{group}/memory.limit_in_bytes": limit, f"memory/{group}/memory.stat": stat}


def v2_memory(group, limit):
    return {f"{group}/memory.max": limit, f"{group}/memory.stat": "anon 300\nfile 600"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        (V2, {"pod/box/cpu.max": "200000 100000", "pod/cpu.max": "400000 100000"}, 2),
        (V2, {"pod/box/cpu.max": "max 100000", "pod/cpu.max": "50000 100000"}, 0.5),
        (V2, {"pod/box/cpu.max": "max 100000", "pod/other/cpu.max": "50000 100000"}, float("inf")),
        (V1, v1_cpu("pod/box", -1) | v1_cpu("pod", 300_000), 3),
        (V1, v1_cpu(".", 200_000), 2),  # Docker mounts the container's own group as the root
        (V1, v1_cpu("pod/box", -1), float("inf")),
    ],
)
def test_the_tightest_quota_of_the_enclosing_groups_counts(container, membership, files, cores):
    container(membership, files)
    assert cgroups.cpu_quota() == cores


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", v2_memory(".", 1000)),
        (V2, v2_memory("pod/box", 1000) | v2_memory("pod", 5000)),
        (V2, v2_memory("pod/box", "max") | v2_memory("pod", 1000)),
        (V1, v1_memory("pod/box", 2**63 - 4096) | v1_memory("pod", 1000)),
        (V1, v1_memory(".", 1000)),
    ],
)
def test_a_limit_on_memory_counts_but_the_page_cache_does_not(container, membership, files):
    container(membership, files)
    assert memory.available() == 700


def test_a_system_without_groups_has_no_limits(container):
    assert cgroups.cpu_quota() == float("inf")
    assert memory.available() > 10**6
