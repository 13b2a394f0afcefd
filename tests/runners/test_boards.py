"""A real tracker and real servers, on loopback. TVM's wheel gives them only the CPU."""

import importlib.util
import socket
import tarfile
import time

import kernels
import pytest
import tvm
from support import require
from tvm import rpc

from tvm_explorer.errors import ExplorerError
from tvm_explorer.runners.rpc import for_board
from tvm_explorer.targets import parse_target

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def farm():
    require(importlib.util.find_spec("cloudpickle"), "needs the rpc extra")
    from tvm.rpc.tracker import Tracker

    tracker = Tracker(LOOPBACK, 19190, 19290, silent=True)
    address = (LOOPBACK, tracker.port)
    servers = [
        rpc.Server(LOOPBACK, 19300, 19400, tracker_addr=address, key="board", silent=True)
        for _ in range(2)
    ]
    try:
        deadline = time.monotonic() + 60
        while len(rpc.connect_tracker(*address).summary()["server_info"]) < len(servers):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        yield f"-tracker={LOOPBACK}:{tracker.port}", [server.port for server in servers]
    finally:
        for process in (*servers, tracker):
            process.terminate()


def test_a_sweep_uses_every_board_under_the_key(farm):
    tracker, ports = farm
    explorer = kernels.opened(kernels.matmul(), f"llvm {tracker} -key=board")
    explorer.split("j", 4)
    table = explorer.sweep(j_1="2..16")
    assert table.correct.all() and (table.median_s > 0).all()
    assert set(table.device) == {f"CPU (RPC board at {LOOPBACK}:{port})" for port in ports}
    assert "tracker" not in explorer.export()


def test_what_is_missing_is_said(farm):
    explorer = kernels.opened(kernels.add_one(), f"mali {farm[0]} -key=board")
    explorer.bind_to_grid("i")
    assert "USE_OPENCL=ON" in explorer.benchmark().note
    explorer.set_target(f"mali {farm[0]} -key=other")
    assert "no board other; it has board" in explorer.benchmark().note
    with socket.socket() as unused:
        unused.bind((LOOPBACK, 0))
        explorer.set_target(f"mali -tracker={unused.getsockname()[1]} -key=board")
        assert "No RPC tracker answers" in explorer.benchmark().note


def test_a_server_needs_no_tracker():
    require(importlib.util.find_spec("cloudpickle"), "needs the rpc extra")
    server = rpc.Server(LOOPBACK, 19400, 19500, silent=True)
    try:
        explorer = kernels.opened(kernels.add_one(), f"llvm -rpc={server.port}")
        result = explorer.benchmark()
    finally:
        server.terminate()
    assert result.correct and str(server.port) in result.device


def test_a_mali_module_is_packed_for_an_arm_board(tmp_path):
    explorer = kernels.opened(kernels.add_one(), "mali")
    explorer.bind_to_grid("i")
    target = for_board(parse_target("mali -key=rk3399"), "aarch64-linux-gnu")
    tvm.tirx.build(explorer.mod, target).export_library(str(tmp_path / "kernel.tar"))
    with tarfile.open(tmp_path / "kernel.tar") as archive:
        objects = [archive.extractfile(member).read() for member in archive]
    assert {data[18] for data in objects} == {0xB7}  # ELF's number for AArch64.
    assert any(b"__kernel" in data for data in objects)


def test_addresses_default_to_loopback(monkeypatch):
    monkeypatch.delenv("TVM_TRACKER_HOST", raising=False)
    monkeypatch.delenv("TVM_TRACKER_PORT", raising=False)
    target = parse_target("mali -key=odroid")
    assert target.name == "opencl -device=mali -tracker=127.0.0.1:9190 -key=odroid"
    assert parse_target(target.name) == target
    for text in ("llvm -tracker=9190", "llvm -rpc=:port", "llvm -rpc -tracker -key=a"):
        with pytest.raises(ExplorerError):
            parse_target(text)
