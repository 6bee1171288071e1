# SPDX-License-Identifier: MIT
"""Devices, buffers and kernels from Python, on OpenCL."""

import array
import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

import safedma
from harness import raises


class Pair(ctypes.Structure):
    _fields_ = [("whole", ctypes.c_int), ("part", ctypes.c_float)]


def opened(**options):
    names = [device.name for device in safedma.devices() if device.name.startswith("opencl")]
    device = safedma.Device(names[-1], **options)
    return device, device.compile(Path(__file__).with_suffix(".cl"), defines={"OFFSET": 100})


DEVICE, PROGRAM = opened()
SCALE, ADD = PROGRAM.kernel("scale"), PROGRAM.kernel("add")


def test_a_shared_buffer_is_its_arrays_and_they_outlive_the_device():
    device, program = opened()
    with device:
        x = device.shared((10, 100), np.float32)
        written, seen = np.asarray(x), np.from_dlpack(x)
        written[:] = 4
        scale = program.kernel("scale")
        job = scale.launch(x, np.float32(2.5), global_size=1000)
    for call in (job.wait, lambda: scale.launch(x, 1, global_size=1), lambda: x.fill(1)):
        with raises(safedma.Error, "closed"):
            call()
    with raises(safedma.Error, "another open device"):
        SCALE.launch(x, 1, global_size=1)
    device = program = x = scale = job = call = None
    gc.collect()
    assert seen.shape == (10, 100) and (seen == 10).all()


def test_ordinary_arrays_are_staged_both_ways():
    a, total = np.arange(8, dtype=np.float32), array.array("f", [0] * 8)
    fixed = np.frombuffer(a.tobytes(), np.float32)
    ADD.launch(a, fixed, total, global_size=8)
    assert list(total) == list(a * 2)
    ADD.launch(a, a, a, global_size=8)
    assert list(a) == list(total)
    shared = DEVICE.shared(8, "float32")
    for arguments in ((a, a, a[4:]), (np.asarray(shared), a, shared)):
        with raises(safedma.Error, "overlap"):
            ADD.launch(*arguments, global_size=4)


def test_resident_buffers_are_written_copied_filled_and_read():
    first, second, out = DEVICE.resident(4, "int32"), DEVICE.resident(4, "int32"), np.ones(4, "i4")
    first.read(out)
    assert not out.any()
    first.write(np.arange(4, dtype="i4"))
    second.copy_from(first)
    first.fill(-7)
    assert [(buffer.read(out), out[3])[1] for buffer in (first, second)] == [-7, 3]
    with raises(safedma.Error, "holds int32, not float32"):
        first.write(np.ones(4, "f4"))
    with raises(safedma.Error, "read-only"):
        first.read(bytes(16))
    with raises(safedma.Error, "Python objects"):
        first.read(np.zeros(2, [("field", "O")]))
    first.read(np.zeros(4, [("One", "i4")]))
    with raises(safedma.Error, "with read()"):
        np.asarray(first)
    with raises(safedma.Error, "2.5 is no int32"):
        first.fill(2.5)


def test_each_kind_of_argument_arrives_and_printf_comes_back():
    with open("printed", "w") as printed:
        device, program = opened(output=printed)
    out, kernel = np.zeros(1, "f4"), program.kernel("mix_all")
    for vector, pair in (((1, 2.5), Pair(3, 0.25)), (np.float32([1, 2.5]), bytes(Pair(3, 0.25)))):
        out[0] = 0
        kernel.launch(out, 200, vector, pair, None, safedma.Local(16), global_size=1)
        assert out[0] == 305.75
    assert Path("printed").read_text() == "small is 200\n" * 2
    for small in (256, -1, 1.0):
        with raises(safedma.Error, "argument 2", "takes uchar"):
            kernel.launch(out, small, (1, 2), Pair(), None, safedma.Local(16), global_size=1)


def test_no_mistyped_argument_reaches_a_kernel():
    good = np.ones(4, "f4")
    for arguments, text in (
        ((good, np.float64(2)), "takes 4 bytes of float"),
        ((good, np.int32(2)), "takes 4 bytes of float"),
        ((good, 1e39), "1e+39 is none"),
        ((good, 2**24 + 1), "would become"),
        ((good, "2"), "cannot take this str"),
        ((good, good), "argument 2"),
        ((np.ones(4), 2), "buffer of f64"),
        ((DEVICE.shared(4, "int32"), 2), "buffer of i32"),
        ((np.ones(4, "f8,i8"), 2), "takes float*, not records"),
        ((good, np.ones(1, "i2,i2")[0]), "takes float, not records"),
        ((np.ones(4, ">f4"), 2), "byte order"),
        ((np.ones(8, "f4")[::2], 2), "ascontiguousarray"),
        ((0, 2), "give a buffer"),
        ((good,), "2 arguments"),
        ((good, 2, 3), "2 arguments"),
    ):
        with raises(safedma.Error, text):
            SCALE.launch(*arguments, global_size=4)
    with raises(safedma.Error, "global size cannot be (4, 0)"):
        SCALE.launch(good, 2, global_size=(4, 0))
    with raises(safedma.Error, "100352", "pad=True"):
        SCALE.launch(good, 2, global_size=100000, local_size=512)
    assert (good == 1).all()


def test_options_headers_and_typedefs_are_the_program_s_own():
    os.mkdir("project")
    Path("project/value.h").write_text("#define VALUE 11\ntypedef float real;")
    Path("value.h").write_text("#define VALUE 99\ntypedef double real;")
    Path("project/k.cl").write_text(
        """#include "value.h"
        __kernel void k(__global float *out, real x)
        { *out = VALUE + x + get_global_offset(0) + __FAST_RELAXED_MATH__; }"""
    )
    out = np.zeros(1, "f4")
    kernel = DEVICE.compile("project/k.cl", options="-cl-fast-relaxed-math").kernel("k")
    kernel.launch(out, 0.5, global_size=1, global_offset=100)
    assert out[0] == 112.5
    with raises(safedma.Error, "4 bytes of real"):
        kernel.launch(out, np.float64(0.5), global_size=1)


def test_a_file_that_took_a_closed_descriptor_s_place_is_left_alone():
    program = f"""files = [open(name, "w") for name in ("one", "two")]
assert [file.fileno() for file in files] == [1, 2]
import contextlib, safedma
with contextlib.suppress(safedma.Error), safedma.Stream(sink="-", slot_bytes=1) as stream:
    stream.send(b"!")
with safedma.Device("{DEVICE.name}") as device:
    program = device.compile(r"{Path(__file__).with_suffix(".cl")}", defines=dict(OFFSET=100))
    arguments = device.shared(1, "float32"), 1, (1, 2), bytes(8), None, safedma.Local(16)
    program.kernel("mix_all").launch(*arguments, global_size=1)"""
    subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", sys.executable, "-c", program], check=True)
    assert Path("one").read_text() == Path("two").read_text() == ""


def test_an_error_carries_the_cause_the_remedy_and_the_log():
    try:
        DEVICE.compile(source="__kernel void k() { nonsense; }", name="bad.cl")
    except safedma.Error as caught:
        error = pickle.loads(pickle.dumps(caught))
    assert error.code == "compile" and "nonsense" in error.log and error.remedy in str(error)


def test_a_job_s_wait_ends_at_ctrl_c():
    word = DEVICE.shared(1, "int32")
    job = PROGRAM.kernel("await_word").launch(word, global_size=1)
    try:
        with raises(safedma.Timeout):
            job.wait(0.01)
        with raises(KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            job.wait(30)
    finally:
        np.asarray(word)[0] = 1
    job.wait(30)


def test_a_compile_ends_at_ctrl_c_and_the_device_goes_on():
    device, program = opened()
    doubling = "".join(f"#define A{n + 1} (A{n} + A{n})\n" for n in range(40))
    start = time.monotonic()
    with raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        device.compile(source=f"{doubling}#if A40\n#endif\n", name="endless.cl", timeout=30)
    assert time.monotonic() - start < 25
    data = np.ones(1, "f4")
    program.kernel("scale").launch(data, 3, global_size=1)
    assert data[0] == 3


def test_a_chain_keeps_its_state_and_its_slots_outlive_the_device():
    device, program = opened()
    np.ones(5, "f4").tofile("in")
    stream = safedma.Stream("in", slot_bytes=4, dtype="float32", slots=8, device=device)
    arguments = safedma.SLOT_IN, device.resident(1, "float32"), safedma.SLOT_SEQUENCE
    stream.add_kernel(program.kernel("total"), *arguments, global_size=1)
    del arguments
    sums = [np.from_dlpack(stream.take()) for _ in range(4)]
    device.close()
    assert stream.closed and [each[0] for each in sums] == [0, 1, 3, 6]


def test_a_chain_s_slots_have_the_stream_s_dtype():
    np.ones(4, "f4").tofile("floats")
    arguments = safedma.SLOT_IN, safedma.SLOT_IN, safedma.SLOT_OUT
    for ends, place in ((("floats", None), 3), ((None, None), 1), (("floats", "sums"), 1)):
        stream = safedma.Stream(*ends, slot_bytes=16, dtype="float64", device=DEVICE)
        with raises(safedma.Error, f"argument {place}", "buffer of f64"):
            stream.add_kernel(ADD, *arguments, global_size=4)
        stream.close()
    for dtype in ("float32", "uint8"):
        with safedma.Stream("floats", slot_bytes=16, dtype=dtype, device=DEVICE) as stream:
            stream.add_kernel(ADD, *arguments, global_size=4)
            assert [list(np.from_dlpack(slot).view("f4")) for slot in stream] == [[2] * 4]
