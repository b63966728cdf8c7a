import pytest

import edacore as eda
from edacore import memory

MIB = 2**20
V1 = {
    "memory/job/memory.limit_in_bytes": 200 * MIB,
    "memory/job/memory.usage_in_bytes": 150 * MIB,
    "memory/job/memory.stat": f"total_rss 9\ntotal_inactive_file {50 * MIB}",
}
V2 = {
    "job/step/memory.max": "max",
    "job/step/memory.current": 1,
    "job/memory.max": 200 * MIB,
    "job/memory.current": 150 * MIB,
    "job/memory.stat": f"anon 9\ninactive_file {50 * MIB}",
}
AT_THE_ROOT = {"memory.max": 200 * MIB, "memory.current": 100 * MIB}


@pytest.mark.parametrize(
    ("membership", "files"),
    [("3:cpu:/\n4:memory:/job/step", V1), ("0::/job/step", V2), ("0::/hidden", AT_THE_ROOT)],
)
def test_a_containers_limit_counts_but_not_its_file_cache(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    eda.require_memory(99 * MIB, "this")
    with pytest.raises(eda.Unfit, match=r"0\.1 GiB is available"):
        eda.require_memory(101 * MIB, "this")
