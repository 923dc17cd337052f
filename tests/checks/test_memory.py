import sys

import psutil
import pytest

from nbboot import InputError
from nbboot.checks import limits
from nbboot.checks import limits as memory

MB = 10**6
V1 = {
    "memory.limit_in_bytes": 100 * MB,
    "memory.usage_in_bytes": 70 * MB,
    "memory.stat": f"inactive_file 1\ntotal_inactive_file {10 * MB}",
}
V2 = {"memory.max": 100 * MB, "memory.current": 70 * MB, "memory.stat": f"inactive_file {10 * MB}"}


@pytest.mark.parametrize(
    ("own", "folders"),
    [
        ("0::/", {".": V2}),
        ("0::/job/step", {"job": V2, "job/step": V2 | {"memory.max": "max"}}),
        ("5:cpu:/\n4:memory:/job\n0::/", {"memory/job": V1}),
        ("4:memory:/docker/out-of-sight", {"memory": V1}),
    ],
)
def test_a_containers_limit_holds(tmp_path, monkeypatch, own, folders):
    for folder, files in folders.items():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (tmp_path / folder / name).write_text(f"{content}\n")
    (tmp_path / "own").write_text(own)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    assert memory.free_memory() == 40 * MB
    with pytest.raises(InputError, match="free memory"):
        limits.require_memory(21 * MB, "The cube", "Give fewer replicates.")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("name", "use"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_ulimit_holds(name, use):
    process, kind = psutil.Process(), getattr(psutil, name)
    earlier = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), use) + 200 * MB, earlier[1]))
    try:
        free, draws = memory.free_memory(), memory.can_draw_pictures()
    finally:
        process.rlimit(kind, earlier)
    assert free == pytest.approx(200 * MB, rel=0.05)
    assert draws == (name == "RLIMIT_DATA")
