# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For test_*.sh, after tap.sh: puts stand-in drivers in place of the machine's own. Describe the
# fleet with the variables that fleet.h lists.

STANDIN=$BUILD/tests/standin
STANDIN_PTX=$ROOT/tests/standin/kernels.ptx

# standin_use [cuda] [opencl] [pocl]: these drivers and no others, with state and cache in ./
standin_use() {
	local driver
	mkdir -p standin/vendors
	unset OCL_ICD_FILENAMES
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
