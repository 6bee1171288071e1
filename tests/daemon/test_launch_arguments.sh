#!/bin/bash
# SPDX-License-Identifier: MIT
# Each kind of argument reaches a kernel as it was meant, or is refused. So do .npy files.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

SAFEDMA_CACHE_DIR=$(mktemp -d)
export SAFEDMA_CACHE_DIR
trap 'rm -rf "$SAFEDMA_CACHE_DIR"' EXIT

# launch DEVICE KERNEL WORD...
launch() {
	local file=$SAFEDMA_CACHE_DIR/arguments.cl
	[[ $1 != cuda:* ]] || file=${file%.cl}.cu
	[[ -e $file ]] || cp "$ROOT/tests/daemon/arguments.cl" "$file"
	safedma launch --device "$1" "$file" "${@:2}"
}

# numpy CODE: runs it with the names of NumPy at hand. Debian's package is for its own Python.
numpy() {
	local python=/usr/bin/python3
	[[ -d /usr/lib/python3/dist-packages/numpy ]] || python=python3
	OPENBLAS_NUM_THREADS=1 "$python" -c "from numpy import *
def expect(path, wanted):
    got = load(path)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape) and (got == wanted).all(), (path, got)
$1"
}

mistyped() {
	pack f 2 'i + 1' >data
	expect_refusal "argument 2" i32 f32 -- launch "$1" scale --global 2 inout:data i32:3 u32:2
	expect_refusal "argument 2" f64 f32 -- launch "$1" scale --global 2 inout:data f64:3.14 u32:2
	expect_refusal "argument 2" u32 f32 -- launch "$1" scale --global 2 inout:data u32:3 u32:2
	expect_refusal "argument 3" f32 int -- launch "$1" scale --global 2 inout:data f32:3 f32:2
	launch "$1" scale --global 2 inout:data f32:3 i32:2
	pack f 2 '3 * (i + 1)' | cmp - data
}
test_a_scalar_of_another_type_is_refused_but_not_another_sign() { on_each_device mistyped; }

compounds() {
	local good=(out:out:20 f32:7 'f32:1,2,3,4' 'i32:5,6,7' bytes:pair null)
	python3 -c 'import struct; open("pair", "wb").write(struct.pack("if", 3, 2.5))'
	launch "$1" gather --global 1 "${good[@]}"
	pack f 5 '[7, 41, 75, 7.5, -1][i]' | cmp - out
	pack i 1 9 >nine
	launch "$1" gather --global 1 "${good[@]::4}" u64:0x4000000000000004 in:nine
	pack f 5 '[7, 41, 75, 8, 9][i]' | cmp - out

	expect_refusal "argument 2" float -- launch "$1" gather --global 1 "${good[0]}" i32:3 "${good[@]:2}"
	expect_refusal float4 -- launch "$1" gather --global 1 "${good[@]::2}" f32:1,2,3 "${good[@]:3}"
	expect_refusal float4 -- launch "$1" gather --global 1 "${good[@]::2}" i32:1,2,3,4 "${good[@]:3}"
	expect_refusal pair "8 bytes" -- launch "$1" gather --global 1 "${good[@]::4}" bytes:nine null
	expect_refusal "argument 2" null -- launch "$1" gather --global 1 "${good[0]}" null "${good[@]:2}"
}
test_vectors_structs_and_null_arrive_or_are_refused() { on_each_device compounds; }

offsets_and_fills() {
	launch "$1" scale --global 1M fill:f32:1.5,2,3,4:out:4M f32:2 u32:0x100000
	pack f 1048576 '[3, 4, 6, 8][i % 4]' | cmp - out
	if [[ $1 == cuda:* ]]; then
		expect_refusal "global offset" -- launch "$1" scale --global 2 --offset 1 out:out:16 f32:2 u32:4
	else
		launch "$1" scale --global 2 --offset 1 fill:f32:1:out:16 f32:2 u32:4
		pack f 4 '[1, 2, 2, 1][i]' | cmp - out
		expect_refusal cooperatively -- launch "$1" scale --global 2 --cooperative out:out:16 f32:2 u32:4
	fi
}
test_a_launch_may_have_an_offset_a_filled_output_and_1m_items() { on_each_device offsets_and_fills; }

images() {
	[[ $1 == opencl:* ]] || return 0
	expect_refusal "parameter 2" "an image (image2d_t)" -- safedma launch --device "$1" k.cl picture --global 1 out:out:4 in:k.cl
	expect_refusal "parameter 1" "a sampler" -- safedma launch --device "$1" k.cl sampled --global 1 u64:1
}
test_images_and_samplers_are_refused_by_name() {
	echo '__kernel void picture(__global int *x, read_only image2d_t p) { *x = get_image_width(p); }
		typedef sampler_t how; __kernel void sampled(how s) {}' >k.cl
	on_each_device images
}

arrays() {
	numpy 'x = arange(12, dtype="f4").reshape(3, 4); save("x", x); save("z", x * (1 + 1j))'
	launch "$1" scale --global 12 inout:x.npy f32:2.5 u32:12
	launch "$1" scale --global 24 inout:- f32:2 u32:24 < <(cat z.npy) >piped.npy
	launch "$1" floor_of --global 12 in:x.npy out:like.npy:48
	launch "$1" floor_of --global 12 in:x.npy fill:i32:1:shaped.npy:2x6xi32
	launch "$1" floor_of --global 5 in:x.npy out:flat.npy:20
	launch "$1" floor_of --global 12 in:x.npy out:raw:48
	numpy 'x = arange(12, dtype="f4").reshape(3, 4); floors = (x * 2.5).astype("i4")
expect("x.npy", x * 2.5); expect("piped.npy", x * (2 + 2j)); expect("like.npy", floors)
expect("shaped.npy", floors.reshape(2, 6) + 1); expect("flat.npy", floors.ravel()[:5])
assert open("raw", "rb").read() == floors.tobytes()'
}
test_arrays_keep_their_type_and_shape() { on_each_device arrays; }

test_a_stream_takes_the_data_of_an_array_and_checks_its_type() {
	local doubling=(-o out --slot 16 k.cl twice --global 4 slot:in)
	echo '__kernel void twice(__global float *x) { x[get_global_id(0)] *= 2; }' >k.cl
	numpy 'save("x", arange(12, dtype="f4")); save("wide", arange(12, dtype="f8"))'
	safedma stream launch x.npy "${doubling[@]}"
	expect_refusal "buffer of f64" -- safedma stream launch wide.npy "${doubling[@]}"
	pack f 12 'i * 2' | cmp - out
}

test_an_array_that_a_kernel_would_misread_is_refused_and_kept() {
	local device case file
	device=$(safedma devices --names | sed -n 1p)
	numpy 'x = arange(12, dtype="f4").reshape(3, 4)
save("x", x); save("wide", x.astype("f8")); save("columns", x.T); save("big", x.astype(">f4"))
save("records", zeros(3, "f4,i4")); save("objects", array([{}])); savez("zip", x)'
	head -c -1 x.npy >cut.npy
	head -c 40 x.npy >header.npy
	cat x.npy x.npy >two.npy
	for case in wide.npy:64 columns.npy:Fortran big.npy:big-endian records.npy:records \
		"objects.npy:'|O'" 'zip.npz:no .npy header' 'cut.npy:takes 48' 'header.npy:too early' 'two.npy:takes 48'; do
		file=${case%%:*}
		cp "$file" before
		expect_refusal "${case#*:}" -- safedma run vadd "$file" "$file" -o "$file"
		expect_refusal "${case#*:}" -- launch "$device" scale --global 12 "inout:$file" f32:2 u32:12
		cmp before "$file"
	done
}

test_vadd_adds_arrays() {
	numpy 'x = arange(3000000, dtype="f4").reshape(1000, 3000); save("x", x); x.tofile("raw")
save("other", x.reshape(3000, 1000)); save("one", float32(2)); save("none", zeros((0, 3), "f4"))'
	safedma run vadd x.npy x.npy -o sum.npy
	safedma run vadd <(cat raw) - -o - < <(cat x.npy) >piped.npy
	safedma run vadd raw raw -o flat.npy
	safedma run vadd x.npy x.npy -o sum.f32
	safedma run vadd one.npy one.npy -o one.npy
	safedma run vadd none.npy none.npy -o none.npy
	numpy 'x = 2 * load("x.npy"); expect("sum.npy", x); expect("piped.npy", x); expect("flat.npy", x.ravel())
expect("one.npy", float32(4)); expect("none.npy", zeros((0, 3), "f4")); assert open("sum.f32", "rb").read() == x.tobytes()'
	expect_refusal "(1000, 3000)" "(3000, 1000)" -- safedma run vadd x.npy other.npy -o bad.npy
	expect_refusal "takes 12000000" -- safedma run vadd <(head -c -4 x.npy) <(head -c -4 x.npy) -o bad.npy
	[[ ! -e bad.npy ]] || fail "a refused sum was written"
}

run_tests "$@"
