# SPDX-License-Identifier: MIT
"""Streams from Python, with no device."""

import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np

import safedma
from harness import raises


def counting(slots, words=256):
    np.arange(slots * words, dtype=np.uint32).tofile("in")
    return dict(slot_bytes=words * 4, dtype="uint32")


def test_a_file_reaches_numpy_in_order_with_no_copy():
    with safedma.Stream("in", slots=3, shape=(16, 16), **counting(100)) as stream:
        for count, slot in enumerate(stream):
            frame = np.from_dlpack(slot)
            assert frame.shape == (16, 16) and frame[1, 2] == count * 256 + 18
            assert np.shares_memory(frame, np.asarray(slot))
            assert (slot.sequence, slot.lost, slot.truncated) == (count, 0, False)
            assert 0 < slot.time_ns <= time.monotonic_ns()
        assert count == 99 and stream.info.bytes_out == 102400


def test_an_array_keeps_its_slot_and_outlives_the_stream():
    with safedma.Stream("in", slots=4, **counting(50)) as stream:
        with stream.take() as slot:
            first = np.from_dlpack(slot)[10:]
        second = memoryview(stream.take())
        assert sum(1 for _ in stream) == 48
    with raises(safedma.Error, "released"):
        np.from_dlpack(slot)
    del stream, slot
    gc.collect()
    assert first[0] == 10 and second[255] == 511


def test_a_capsule_that_nobody_takes_gives_its_slot_back():
    with safedma.Stream("in", slots=1, **counting(3)) as stream:
        stream.take().__dlpack__()
        stream.take().__dlpack__(max_version=(1, 0))
        assert stream.take().sequence == 2


def test_keeping_every_slot_raises_and_does_no_harm():
    with safedma.Stream("in", slots=4, **counting(10)) as stream:
        kept = []
        with raises(safedma.Error, "holds all of its slots", "any array made from it"):
            kept.extend(np.from_dlpack(slot) for slot in stream)
        assert [frame[0] for frame in kept] == [0, 256, 512, 768]
        kept.append(kept)
        del kept
        assert [slot.sequence for slot in stream] == list(range(4, 10))


def test_a_short_slot_is_never_seen_in_a_whole_shape():
    Path("in").write_bytes(bytes(70))
    whole, short = safedma.Stream("in", shape=(8, 8))
    assert np.from_dlpack(whole).shape == (8, 8) and short.nbytes == 6
    for convert in (np.from_dlpack, np.asarray):
        with raises(safedma.Error, "has 6 bytes", "needs 64"):
            convert(short)
    assert [len(np.asarray(slot)) for slot in safedma.Stream("in", slot_bytes=64)] == [64, 6]


def test_what_is_sent_is_delivered_by_the_end_of_the_block():
    with safedma.Stream(sink="out", slot_bytes=4, slots=2) as stream:
        for word in (b"one,", b"two", np.frombuffer(b"!", np.uint8)):
            stream.send(word)
        with raises(safedma.Error, "5 bytes do not fit"):
            stream.send(b"12345")
        slot = stream.acquire()
        array = np.asarray(slot)
        array[:] = 46
        with raises(safedma.Error, "an array points into it"):
            slot.send()
        del array
        slot.send(3)
    assert Path("out").read_bytes() == b"one,two!..."
    with raises(safedma.Error, "No space"), safedma.Stream(sink="/dev/full", slot_bytes=4) as full:
        full.send(b"lost")


def test_nothing_wrong_or_partial_is_written_quietly():
    options = counting(3)
    with raises(safedma.Error, "before its end"), safedma.Stream("in", "out", **options):
        pass
    with safedma.Stream("in", "out", **options) as stream:
        stream.run()
    assert Path("out").read_bytes() == Path("in").read_bytes()
    with raises(safedma.Error, "holds uint32, not float64"):
        safedma.Stream(sink="out", **options).send(np.ones(2))


def test_a_wait_lets_threads_run_and_ends_at_ctrl_c_or_a_close():
    reader, writer = os.pipe()
    with safedma.Stream(reader, slot_bytes=4) as stream:
        with raises(safedma.Timeout):
            stream.take(0.01)
        with raises(KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            stream.take(30)
        os.write(writer, b"late")
        assert bytes(stream.take()) == b"late"
        threading.Timer(0.05, stream.close).start()
        with raises(safedma.Error, "closed"):
            stream.take(30)


def test_one_thread_feeds_while_another_takes():
    with safedma.Stream(slot_bytes=4, slots=2, dtype=np.int32, limit=500, threaded=True) as stream:
        feeder = threading.Thread(target=lambda: [stream.send(np.int32(i)) for i in range(500)])
        feeder.start()
        assert [memoryview(slot)[0] for slot in iter(lambda: stream.take(30), None)] == [
            *range(500)
        ]
        feeder.join()


def test_bad_options_name_their_cause():
    for options, kind, text in (
        (dict(source="absent"), safedma.Error, "'absent': No such file"),
        (dict(source=Path("card0")), safedma.Error, "'./card0': No such file"),
        (dict(source="frames.npy"), safedma.Error, "with a header"),
        (dict(sink="frames.npy"), safedma.Error, "with a header"),
        (dict(sink=sys.stdout), safedma.Error, "a path or a descriptor"),
        (dict(sink="out", to="cuda:0"), safedma.Error, "give from_="),
        (dict(dtype=">f4"), safedma.Error, "no dtype"),
        (dict(shape=(3, 3)), safedma.Error, "make it 9 bytes"),
        (dict(to="gpu"), safedma.Error, "cuda:0"),
        (dict(limit=0), safedma.Error, "None for no limit"),
        (dict(slots=1 << 32), OverflowError, "32 bits"),
        (dict(timeout=-1), ValueError, "timeout"),
    ):
        with raises(kind, text):
            safedma.Stream(slot_bytes=8, **options)


def test_no_gpu_library_is_loaded_unasked():
    safedma.Stream(slot_bytes=8).send(b"x")
    assert "libcuda" not in Path("/proc/self/maps").read_text()
