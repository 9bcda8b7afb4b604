"""A container's limits, read from mock files."""

import math

import pytest

from dualforms._core import container, resources

MIB = 2**20
V2 = "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "22 21 0:1 / /proc rw - proc proc rw\n"
    "33 25 0:28 {0} /sys/fs/cgroup/memory ro master:15 - cgroup cgroup rw,memory\n"
    "34 25 0:29 {0} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
    "35 25 0:30 {0} /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
)
IN_V1 = "5:cpuset:/other\n4:memory:/docker/a1\n3:cpu,cpuacct:/docker/a1\n"


def version_1(folder, limit=600 * MIB, quota=250000):
    return {
        f"memory/{folder}memory.limit_in_bytes": limit,
        f"memory/{folder}memory.usage_in_bytes": 300 * MIB,
        f"memory/{folder}memory.stat": f"inactive_file 1\ntotal_inactive_file {100 * MIB}",
        f"cpu,cpuacct/{folder}cpu.cfs_quota_us": quota,
        f"cpu,cpuacct/{folder}cpu.cfs_period_us": 100000,
    }


CASES = {
    "v2 container": (
        V2,
        "0::/\n",
        {
            "memory.max": 512 * MIB,
            "memory.current": 212 * MIB,
            "memory.stat": f"anon 5\ninactive_file {100 * MIB}",
            "cpu.max": "150000 100000",
        },
        400 * MIB,
        2,
    ),
    "v2 with the limit on a parent": (
        V2,
        "0::/jobs/7/step\n",
        {
            "jobs/7/step/memory.max": "max",
            "jobs/7/step/cpu.max": "800000 100000",
            "jobs/7/memory.high": 64 * MIB,
            "jobs/cpu.max": "20000 100000",
            "other/memory.max": MIB,
        },
        64 * MIB,
        1,
    ),
    "v2 when full": (V2, "0::/\n", {"memory.max": 64 * MIB, "memory.current": 65 * MIB}, 4 * MIB, math.inf),
    "v2 unlimited": (V2, "0::/\n", {"memory.max": "max", "cpu.max": "max 100000"}, math.inf, math.inf),
    "v1 container": (V1.format("/docker/a1"), IN_V1, version_1(""), 400 * MIB, 3),
    "v1 host": (V1.format("/"), IN_V1, version_1("docker/a1/"), 400 * MIB, 3),
    "v1 unlimited": (V1.format("/"), IN_V1, version_1("", 2**62, -1), 2**62 - 200 * MIB, math.inf),
    "garbled": (V2 + "-\n", "0::/\n?\n", {"memory.max": "²", "cpu.max": "5 0"}, math.inf, math.inf),
}


@pytest.mark.parametrize(("mounts", "groups", "files", "memory", "cores"), CASES.values(), ids=CASES)
def test_the_limits_of_control_groups(tmp_path, mounts, groups, files, memory, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/mountinfo": mounts, "proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n", encoding="utf-8")
    assert container.spare_memory(tmp_path) == memory
    assert container.cores(tmp_path) == cores


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert container.spare_memory(tmp_path) == container.cores(tmp_path) == math.inf


def test_the_defaults_follow_the_container(monkeypatch):
    monkeypatch.delenv("DUALFORMS_MEMORY_GIB", raising=False)
    monkeypatch.setattr(container, "spare_memory", lambda: 40 * MIB)
    monkeypatch.setattr(container, "cores", lambda: 3)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(resources.blas, "counts", lambda: [64])
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    for name in ("_default_budget", "_quota"):
        monkeypatch.setattr(resources, name, getattr(resources, name).__wrapped__)
    assert resources.budget() == 10 * MIB
    assert resources.threads() == 3
