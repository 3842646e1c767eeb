"""Memory limits other than the machine's."""

import psutil
import pytest

from comfyui_mixsa.mixsa_core.errors import MixSAError, require_within_limits


def test_a_containers_memory_limit_is_heeded(monkeypatch, tmp_path):
    for name, text in (
        ("max", 3 * 10**9),
        ("current", 2 * 10**9),
        ("stat", "inactive_file 500000000"),
    ):
        (tmp_path / f"memory.{name}").write_text(f"{text}\n")
    monkeypatch.setattr("comfyui_mixsa.mixsa_core.memory.CGROUPS", tmp_path)
    with pytest.raises(MixSAError, match=r"need 1\.6 GB, and 1\.5 GB are free"):
        require_within_limits(1, 10_000, 10_000)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such limit")
def test_a_processes_memory_limit_is_heeded():
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**9, before[1]))
    try:
        with pytest.raises(MixSAError, match=r"need 1\.6 GB, and 1\.0 GB are free"):
            require_within_limits(1, 10_000, 10_000)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
