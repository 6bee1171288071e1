# SPDX-License-Identifier: MIT
"""Cards from Python, and direct streams: the stand-in CUDA driver exports through udmabuf."""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from unittest import SkipTest, mock

import numpy as np

import safedma
from harness import raises
from safedma import check_direct

MEMORY, LOOP = (f"0000:0{slot}:00.0" for slot in (1, 2))
SIM = "safedma-sim.0"
SLOT = 65536
# The model raises a user interrupt at a write to this register.
PULSE = 0x10004


def needs_standin():
    if not Path(os.environ["LD_LIBRARY_PATH"].split(":")[0], "libcuda.so.1").exists():
        raise SkipTest("built without the CUDA toolkit")


def needs_workers():
    needs_standin()
    if not os.environ.get("SAFEDMA_TEST_FULL"):
        raise SkipTest("a guest is slow to start workers: make test-full")


def on_gpu(slot):
    """The stand-in's device pointers are the host's, and a tensor starts with its pointer."""
    capsule, pointer_of = slot.__dlpack__(), ctypes.pythonapi.PyCapsule_GetPointer
    pointer_of.restype = ctypes.POINTER(ctypes.c_void_p)
    assert slot.__dlpack_device__() == (2, 0)
    address = pointer_of(ctypes.py_object(capsule), b"dltensor")[0]
    return np.frombuffer((ctypes.c_char * slot.nbytes).from_address(address), np.uint8)


def flushes():
    calls = Path(os.environ["STANDIN_FOLDER"], "calls")
    return calls.read_text().count("cuFlushGPUDirectRDMAWrites") if calls.exists() else 0


def report(*command):
    return json.loads(
        subprocess.run(["safedma", *command, "--json"], stdout=subprocess.PIPE).stdout
    )


@contextlib.contextmanager
def frame_rate(rate):
    parameter = Path("/sys/module/safedma_sim/parameters/frame_rate")
    parameter.write_text(str(rate))
    try:
        yield
    finally:
        parameter.write_text("30")


def test_frames_reach_numpy_and_a_kept_one_is_out_of_the_card_s_reach():
    with frame_rate(0), safedma.Stream(SIM, slot_bytes=76800, slots=4, limit=30) as stream:
        first = np.from_dlpack(stream.take())
        copy = first.copy()
        numbers = [np.from_dlpack(slot)[:4].view("<u4")[0] for slot in stream]
    assert numbers == list(range(1, 30)) and (first == copy).all()


def test_a_loss_is_raised_at_the_end_or_warned_of_before_it():
    for limit, kind in ((3, safedma.Error), (None, safedma.LossWarning)):
        with frame_rate(1000), warnings.catch_warnings(action="error"), raises(kind, "lost"):
            with safedma.Stream(SIM, slot_bytes=76800, slots=1, limit=limit) as stream:
                for _ in range(4):
                    slot = stream.take()
                    time.sleep(0.05)
                    slot.release()


def test_registers_memory_interrupts_and_events():
    assert len(safedma.cards()) == 3
    with safedma.Card(MEMORY) as card, safedma.Events() as events:
        assert card.info.channels[0].kind == "addressed" and card.info.window_bytes == [256 << 20]
        card.poke(8, 0xFEEDBEEF)
        assert card.peek(8) == 0xFEEDBEEF
        with raises(OverflowError):
            card.poke(8, 1 << 32)
        with card.interrupt(0) as interrupt:
            with raises(safedma.Timeout):
                interrupt.wait(0)
            card.poke(PULSE, 1)
            assert interrupt.wait(30) == 1
        sent, came = np.arange(5000), np.zeros(5000, int)
        card.write(4096, sent)
        card.read(4096, came)
        assert (sent == came).all()
        with raises(safedma.Error, "Python objects"):
            card.read(4096, np.array([None]))
        subprocess.run(["safedma", "card", "reset", MEMORY], check=True, capture_output=True)
        assert events.read(30).card == card.info.index


def test_a_card_reads_and_writes_the_caller_s_gpu_memory():
    needs_standin()
    for host_slots in (False, True):
        options = dict(slot_bytes=5056, slots=4, host_slots=host_slots, timeout=30)
        source = safedma.Stream(LOOP, to="cuda:0", limit=20, **options)
        before = flushes()
        with source, safedma.Stream(sink=LOOP, from_="cuda:0", **options) as sink:
            assert source.info.direct == sink.info.direct != host_slots, source.info.detour
            source.start()
            for number in range(20):
                slot, data = sink.acquire(), np.random.randint(0, 256, 5000 - number, np.uint8)
                on_gpu(slot)[: len(data)] = data
                slot.send(len(data))
                with source.take() as slot:
                    assert np.array_equal(on_gpu(slot), data)
        assert flushes() - before == (0 if host_slots else 20)


def test_the_caller_s_stream_takes_host_slots_where_it_must_and_says_why():
    needs_standin()
    safedma.Card(MEMORY).write(0, b"data" * 16)
    limit = Path("/sys/module/safedma/parameters/max_dmabuf_kib")
    usual = limit.read_text()
    limit.write_text("128")
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            stream = safedma.Stream(MEMORY, slot_bytes=64, slots=4, to="cuda:0")
    finally:
        limit.write_text(usual)
    assert not stream.info.direct and "over the limit of 128" in str(caught[0].message)
    with stream, stream.take() as slot:
        assert bytes(on_gpu(slot)) == b"data" * 16


def test_a_card_writes_the_worker_s_gpu_memory():
    needs_workers()
    data = np.arange(10 * SLOT // 4, dtype="f4")
    safedma.Card(MEMORY).write(0, data)
    with safedma.Device("cuda:0") as device:
        scale = device.compile(os.environ["STANDIN_PTX"]).kernel("scale")
        options = dict(slot_bytes=SLOT, slots=3, limit=10, device=device)
        assert "where they lie" in safedma.Stream(MEMORY, **options).info.detour
        before = flushes()
        with safedma.Stream(MEMORY, "out", copy=True, **options) as stream:
            stream.add_kernel(scale, safedma.SLOT_IN, 2, SLOT // 4, global_size=SLOT // 4)
            stream.run()
            assert stream.info.direct and flushes() - before == 10
        assert np.array_equal(np.fromfile("out", "f4"), data * 2)
        for card in (MEMORY, LOOP):
            with contextlib.redirect_stdout(sys.stderr):
                check_direct.check(card, device, 6)
    findings = [it for it in report("doctor")["findings"] if it["check"] == "direct"]
    assert [it["level"] for it in findings] == ["ok"] * 3, findings


def test_what_cannot_be_direct_goes_through_the_host_and_says_why():
    needs_workers()
    data = os.urandom(3 * SLOT)
    safedma.Card(MEMORY).write(0, data)
    for fault, reason in (("no-export", "does not export"), ("false-export", "dma-buf")):
        with mock.patch.dict(os.environ, STANDIN_CUDA_FAULTS=fault), safedma.Device() as device:
            with safedma.Stream(
                MEMORY, slot_bytes=SLOT, limit=3, copy=True, device=device
            ) as stream:
                assert not stream.info.direct and reason in stream.info.detour
                assert b"".join(bytes(slot) for slot in stream) == data
            with raises(safedma.Error, "does not reach", reason):
                check_direct.check(MEMORY, device, 1)
            findings = [it for it in report("doctor")["findings"] if it["check"] == "direct"]
            assert [reason in it["message"] for it in findings] == [True] * 3, findings


def test_status_tells_which_way_a_pair_and_a_stream_go():
    needs_workers()
    daemon = subprocess.Popen(["safedmad", "--socket", "socket"], stderr=subprocess.DEVNULL)
    try:
        while not os.path.exists("socket") and daemon.poll() is None:
            time.sleep(0.05)
        with mock.patch.dict(os.environ, SAFEDMA_SOCKET="socket"), safedma.Device() as device:
            with safedma.Stream(MEMORY, slot_bytes=SLOT, copy=True, device=device) as stream:
                stream.start()
                status = report("status")
    finally:
        daemon.terminate()
        daemon.wait()
    assert [it["may_be_direct"] for it in status["pairings"]] == [True] * 3
    assert [(it["direct"], it["detour"]) for it in status["streams"]] == [(True, None)]
