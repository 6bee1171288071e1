# SPDX-License-Identifier: MIT
"""PyTorch, CuPy and JAX on a stream's slots. Each case is skipped without its library or a GPU."""

import importlib
import os
import subprocess
import threading
from pathlib import Path
from unittest import SkipTest

import numpy as np

import safedma
from harness import raises

WORDS, SLOTS, LAPS = 4096, 4, 1000
COUNT = SLOTS * LAPS
OPTIONS = dict(slot_bytes=WORDS * 4, slots=SLOTS, dtype="int32")
# About half a millisecond, in which the source could refill every slot many times.
SLOW_CYCLES = 1_000_000


def needs(name):
    if not os.path.exists("/dev/nvidiactl"):
        raise SkipTest("there is no NVIDIA GPU")
    try:
        return importlib.import_module(name)
    except ImportError:
        raise SkipTest(f"{name} is not installed") from None


def numbered_file(count=COUNT):
    np.arange(count, dtype=np.int32).repeat(WORDS).tofile("in")
    return np.arange(count) * WORDS


def test_pytorch_reads_slots_behind_slow_kernels_on_its_own_streams():
    torch = needs("torch")
    expected, sums, sides = numbered_file(), [], [torch.cuda.Stream() for _ in range(3)]
    with safedma.Stream("in", to="cuda:0", **OPTIONS) as stream:
        for slot in stream:
            frame, side = torch.from_dlpack(slot), sides[slot.sequence % 3]
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.cuda._sleep(SLOW_CYCLES)
                sums.append(frame.sum())
    torch.cuda.synchronize()
    assert (torch.stack(sums).cpu().numpy() == expected).all()
    del stream, slot
    assert frame.is_cuda and int(frame[7]) == COUNT - 1


def test_pytorch_fills_slots_behind_slow_kernels():
    torch = needs("torch")
    with safedma.Stream(sink="out", from_="cuda:0", **OPTIONS) as stream:
        for number in range(COUNT):
            slot = stream.acquire()
            torch.cuda._sleep(SLOW_CYCLES // 4)
            torch.from_dlpack(slot).fill_(number)
            slot.send()
    numbered_file()
    assert Path("out").read_bytes() == Path("in").read_bytes()


def test_cupy_reads_slots_behind_slow_kernels():
    cupy = needs("cupy")
    slow = cupy.RawKernel(
        'extern "C" __global__ void slow(int cycles) {'
        "for (long long start = clock64(); clock64() - start < cycles;); }",
        "slow",
    )
    expected, sums = numbered_file(), []
    with safedma.Stream("in", to="cuda:0", **OPTIONS) as stream, cupy.cuda.Stream(
        non_blocking=True
    ):
        for slot in stream:
            frame = cupy.from_dlpack(slot)
            slow((1,), (1,), (np.int32(SLOW_CYCLES),))
            sums.append(frame.sum())
        assert (cupy.stack(sums).get() == expected).all()


def test_jax_reads_slots():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = needs("jax")
    slow_sum = jax.jit(
        lambda frame: jax.lax.fori_loop(0, 50, lambda i, x: (x * x + i) % 7, frame).min() // 7
        + frame.sum()
    )
    expected = numbered_file(400)
    with safedma.Stream("in", to="cuda:0", **OPTIONS) as stream:
        sums = [slow_sum(jax.numpy.from_dlpack(slot)) for slot in stream]
    assert (np.array(sums) == expected).all()


def test_a_device_wide_synchronize_returns_while_a_source_is_silent():
    torch = needs("torch")
    reader, writer = os.pipe()
    with safedma.Stream(reader, slot_bytes=4, to="cuda:0") as stream:
        waiter = threading.Thread(target=stream.take, args=[20])
        waiter.start()
        waiter.join(0.1)
        torch.cuda.synchronize()
        assert waiter.is_alive()
        os.close(writer)
        waiter.join()


def test_a_graph_is_captured_in_mid_stream_and_replayed_on_slots():
    torch = needs("torch")
    expected, sums, graph = numbered_file(50), [], torch.cuda.CUDAGraph()
    fixed = torch.zeros(WORDS, dtype=torch.int32, device="cuda")
    with safedma.Stream("in", to="cuda:0", **OPTIONS) as stream:
        for slot in stream:
            if not slot.sequence:
                with torch.cuda.graph(graph):
                    total = fixed.sum()
            fixed.copy_(torch.from_dlpack(slot))
            graph.replay()
            sums.append(total.clone())
    assert (torch.stack(sums).cpu().numpy() == expected).all()


def test_keeping_every_tensor_raises():
    torch = needs("torch")
    numbered_file(10)
    with raises(safedma.Error, "holds all of its slots"):
        [torch.from_dlpack(slot) for slot in safedma.Stream("in", to="cuda:0", **OPTIONS)]


def test_a_cuda_kernel_takes_tensors_numbers_and_a_table():
    torch = needs("torch")
    source = """__constant__ float table[2];
        template <typename T> __global__ void shift(T *data, int by)
        { data[threadIdx.x] += table[1] + by; }"""
    with safedma.Device("cuda:0") as device:
        program = device.compile(source=source, name="shift.cu", kernels="shift<float>")
        program.variable("table", "float32").write(np.float32([0, 0.5]))
        data = torch.ones(4)
        program.kernel("shift<float>").launch(data, -3, global_size=4)
        with raises(safedma.Error, "argument 2"):
            program.kernel("shift<float>").launch(data, np.float32(-3), global_size=4)
    assert data.tolist() == [-1.5] * 4


def test_a_cuda_kernel_takes_a_vector_a_struct_and_null_and_prints():
    needs("os")
    source = """struct pair { int whole; float part; };
        __global__ void mix(float *out, float2 vector, pair both, int *absent)
        { *out = vector.y + both.whole + both.part + !!absent; printf("%.2f\\n", *out); }"""
    out, pair = np.zeros(1, "f4"), np.array((3, 0.25), "i4,f4")
    with open("printed", "w") as printed, safedma.Device("cuda:0", output=printed) as device:
        program = device.compile(source=source, name="mix.cu", options="--use_fast_math")
        program.kernel("mix").launch(out, (1, 2.5), pair, None, global_size=1)
    assert out[0] == 5.75 and Path("printed").read_text() == "5.75\n"


def test_a_c_program_runs_cufft_on_slots():
    needs("os")
    here, library = Path(__file__).parent, Path(safedma.__file__).parent / "lib"
    includes = [f"-I{here}/../../{path}" for path in ("userspace/lib/include", "kmod/include/uapi")]
    linking = ["-lcufft", f"-Xlinker=-rpath={library},{library}/libsafedma.so.1"]
    subprocess.run(["nvcc", *includes, here / "cufft.cu", *linking], check=True)
    status = subprocess.run(["./a.out"], timeout=60).returncode
    if status == 77:
        raise SkipTest("the spectra are right, but this GPU exports no dma-bufs")
    assert status == 0
