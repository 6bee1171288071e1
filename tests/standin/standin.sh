# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For test_*.sh, after tap.sh and commands.sh: puts stand-in drivers in place of the real ones.
# Describe the fleet with the variables that fleet.h lists.

STANDIN=$BUILD/tests/standin
STANDIN_PTX=$ROOT/tests/standin/kernels.ptx

# standin_use [cuda] [opencl] [pocl]: these drivers and no others, with state and cache in ./
standin_use() {
	local driver
	mkdir -p standin/vendors
	unset OCL_ICD_FILENAMES CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER ROCR_VISIBLE_DEVICES
	export STANDIN_FOLDER=$PWD/standin OCL_ICD_VENDORS=$PWD/standin/vendors
	export SAFEDMA_CACHE_DIR=$PWD/cache LD_LIBRARY_PATH=$STANDIN/cuda${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
	export STANDIN_CUDA_FAULTS=no-device
	for driver; do
		case $driver in
		cuda)
			[[ -e $STANDIN/cuda/libcuda.so.1 ]] || skip "built without the CUDA toolkit"
			STANDIN_CUDA_FAULTS=
			;;
		opencl) echo "$STANDIN/libstandin-opencl.so" >standin/vendors/1-standin.icd ;;
		pocl) echo libpocl.so.2 >standin/vendors/2-pocl.icd ;;
		esac
	done
}

# standin_ptx VERSION TARGET: kernels.ptx as another toolkit would have written it.
standin_ptx() {
	sed "s/^\.version .*/.version $1/; s/^\.target .*/.target $2/" "$STANDIN_PTX"
}

# standin_cubin ARCHITECTURE TOOLKIT: the same as a cubin, such as `standin_cubin 86 11060`.
standin_cubin() {
	"$STANDIN/ptxas" "$1" "$2" <"$STANDIN_PTX"
}

# standin_calls NAME: how often the drivers have seen that call.
standin_calls() {
	grep -csx "$1" "$STANDIN_FOLDER/calls" || [[ -e $STANDIN_FOLDER/calls ]] || echo 0
}

# standin_fatbin FILE VERSION:ARCHITECTURE... [OPTION...]: a fatbin of those versions of the PTX.
standin_fatbin() {
	local file=$1 word words=()
	shift
	command -v fatbinary >/dev/null || skip "the CUDA toolkit's fatbinary is not on PATH"
	for word; do
		if [[ $word == -* ]]; then
			words+=("$word")
		else
			standin_ptx "${word%:*}" "sm_${word#*:}" >"part${word#*:}.ptx"
			words+=("--image3=kind=ptx,sm=${word#*:},file=part${word#*:}.ptx")
		fi
	done
	fatbinary --create="$file" "${words[@]}"
}

# standin_scale STATUS FILE [OPTION...]: runs FILE's kernel `scale`, and on success checks its work.
standin_scale() {
	pack f 100 i >data
	expect_status "$1" safedma launch "${@:3}" "$2" scale --global 100 inout:data f32:2 u32:100
	(($1)) || pack f 100 'i * 2' | cmp - data
}

# standin_vadd DEVICE: runs the built-in vadd there, or with "any" anywhere, and checks its work.
standin_vadd() {
	local options=(--device "$1")
	[[ $1 != any ]] || options=()
	pack f 1001 i >a
	expect_status 0 safedma run vadd a a -o sum "${options[@]}"
	pack f 1001 'i * 2' | cmp - sum
}

# standin_source FILE: the kernel `scale` as source, in the language that the name ends in.
standin_source() {
	if [[ $1 == *.cu ]]; then
		echo '__global__ void scale(float *data, float factor, unsigned count) {
			unsigned i = blockIdx.x * blockDim.x + threadIdx.x;'
	else
		echo '__kernel void scale(__global float *data, float factor, uint count) {
			uint i = get_global_id(0);'
	fi >"$1"
	echo 'if (i < count) data[i] *= factor; }' >>"$1"
}
