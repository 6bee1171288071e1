#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma inspect. PTX is written here; the other files come from nvcc, where there is one.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

PATH=$PATH:/usr/local/cuda/bin

ptx() {
	printf '.version %s\n.target %s\n.address_size 64\n.visible .entry k()\n{\n\tret;\n}\n' "$1" "$2"
}

# cuda_build OPTION...
cuda_build() {
	command -v nvcc >/dev/null || skip "no nvcc"
	echo '__global__ void k(float *p) { *p = 1; } void run(float *p) { k<<<1, 1>>>(p); }' >k.cu
	nvcc "$@" k.cu
}

test_ptx_runs_by_jit_on_later_cards_with_a_driver_that_takes_it() {
	ptx 7.8 sm_75 >k.ptx
	expect_status 0 safedma inspect k.ptx --for sm_86 --driver 11.8
	expect_text stdout "compute_75 PTX 7.8 after a JIT compile"
	expect_status 0 safedma inspect - --for 9.0 --json < <(sed '1s/^/\xef\xbb\xbf/; s/$/\r/' k.ptx)
	expect_json stdout '.format == "ptx" and .images[0].ptx_version == "7.8" and
		(.targets[0] | .verdict == "jit" and .architecture == "sm_90" and .needs_driver == "11.8")'
	expect_status 1 safedma inspect k.ptx --for sm_86 --driver 11.6
	expect_text stdout "needs driver 11.8" "update the driver"
	expect_status 1 safedma inspect k.ptx --for sm_86 --for sm_61
	expect_text stdout "arch=compute_61,code=sm_61" "CUDA 12.x toolkit"
	expect_text stderr "nothing in 'k.ptx' fits sm_61"
}

test_it_lists_images_with_no_card_named() {
	ptx 8.0 sm_999 >k.ptx
	expect_status 0 safedma inspect k.ptx
	expect_text stdout "compute_999 PTX 8.0"
}

test_with_no_card_named_each_of_this_machine_s_is_judged() {
	standin_use cuda
	export STANDIN_CARDS="Quadro P5000:61,RTX A5000:86" STANDIN_DRIVER=11.6
	ptx 7.6 sm_86 >k.ptx
	expect_status 0 safedma inspect k.ptx
	expect_text stdout "cuda:0, sm_61, driver 11.6: nothing fits" "code=sm_61" \
		"cuda:1, sm_86, driver 11.6: runs compute_86 PTX 7.6"
	expect_status 0 safedma inspect k.ptx --driver 11.4 --json
	expect_json stdout '[.targets[].verdict] == ["none", "none"]'
}

test_a_specific_cubin_runs_on_its_own_architecture_alone() {
	cuda_build -cubin -arch=sm_90a -o k.cubin
	expect_status 0 safedma inspect k.cubin --for sm_90
	expect_text stdout "runs sm_90a cubin with no JIT"
	expect_status 1 safedma inspect k.cubin --for sm_100
	expect_text stdout "runs only on sm_90" "code=sm_100"
	expect_status 1 safedma inspect k.cubin --for sm_90 --driver 11.0
	head -c -1 k.cubin >cut.cubin
	expect_refusal "'cut.cubin'" "cut or corrupt" -- safedma inspect cut.cubin
}

test_a_program_s_own_images_and_its_libraries_are_judged_and_nothing_runs() {
	mkdir 'lib dir'
	cuda_build -c -Xcompiler -fPIC -gencode 'arch=compute_86,code=[sm_86,compute_86]' -o k.o
	# Linking for another architecture adds a cubin without code, which must not count.
	nvcc -shared -arch=sm_80 k.o -o 'lib dir/libk.so' -Xlinker -soname,libk.so
	echo 'int creat(const char *, int); int main(void) {}
		__attribute__((constructor)) void mark(void) { creat("ran", 0600); }' >main.c
	cc main.c -o app -Wl,--no-as-needed -L'lib dir' -lk -Wl,-rpath,\$ORIGIN/'lib dir'

	expect_status 0 safedma inspect 'lib dir/libk.so' --for sm_89 --for sm_90 --json
	expect_json stdout '[.targets[].verdict] == ["native", "jit"]'
	expect_status 1 safedma inspect 'lib dir/libk.so' --for sm_80
	expect_refusal "holds no CUDA image" --libraries -- safedma inspect app --for sm_86
	expect_status 0 safedma inspect app --for sm_86 --libraries --json
	expect_json stdout '.missing_libraries == [] and any(.libraries[]; .path | test("/libc.so"))'
	expect_status 1 safedma inspect app --for sm_61 --driver 11.6 --libraries
	expect_text stdout "sm_86 cubin runs only on" "code=sm_61 from a CUDA 11.x toolkit"
	expect_text stderr libk.so
	rm -r 'lib dir'
	expect_status 0 safedma inspect app --libraries
	expect_text stdout "linked but not found: libk.so"
	[[ ! -e ran ]] || fail "the file was run"
}

# fatbin FILE ARCHITECTURE [OPTION...]: of one cubin.
fatbin() {
	command -v fatbinary >/dev/null || skip "no fatbinary"
	ptx 8.7 "sm_$2" >k.ptx
	ptxas -arch "sm_$2" k.ptx -o k.cubin
	fatbinary --create="$1" "${@:3}" --image3=kind=elf,sm="$2",file=k.cubin
}

test_a_compressed_cubin_is_judged_as_a_plain_one() {
	[[ $(ptxas --version) == *"release 13."* ]] || skip "no toolkit 13"
	local mode
	for mode in none speed size; do
		fatbin k.fatbin 120 --compress-all --compress-mode=$mode
		expect_status 1 safedma inspect k.fatbin --for sm_120 --driver 12.8 --json
		expect_json stdout '.targets[0].verdict == "none" and .images[0].needs_driver == "13.0"'
	done
	printf damage | dd of=k.fatbin bs=1 seek=134 conv=notrunc status=none
	expect_refusal 'cut or corrupt' -- safedma inspect k.fatbin
}

test_a_static_library_is_read_and_nvidias_own_is_not_to_be_rebuilt() {
	cuda_build -c -gencode arch=compute_86,code=sm_86 -o kernels-with-a-long-name.o
	printf odd >notes
	ar rc libk.a notes kernels-with-a-long-name.o
	expect_status 0 safedma inspect libk.a --for sm_89 --json
	expect_json stdout '.format == "archive" and .targets[0].verdict == "native"'
	expect_status 1 safedma inspect libk.a --for sm_61
	expect_text stdout 'build it with nvcc'
	cp libk.a libcublas_static.a
	expect_status 1 safedma inspect libcublas_static.a --for sm_61
	expect_text stdout 'install a release of this library that supports sm_61, for CUDA 12.x'
	head -c -9 libk.a >cut.a
	expect_refusal 'cut or corrupt' -- safedma inspect cut.a
	ar rcT thin.a kernels-with-a-long-name.o
	expect_refusal 'thin archive' -- safedma inspect thin.a
}

test_fatbins_are_found_among_a_library_s_other_data() {
	expect_status 0 safedma inspect "$BUILD/lib/libsafedma.so.1" --json
	jq -e '.units > 0' stdout || skip "built without nvcc"
	expect_status 0 safedma inspect "$BUILD/lib/libsafedma.so.1" --for sm_86 --json
	expect_json stdout '.targets[0] | .verdict == "native" and .image == "sm_80 cubin"'
}

test_other_files_are_refused() {
	: >empty
	echo '__global__ void k() {}' >k.cu
	ptx 8.0 sm_75 | head -n -1 >cut.ptx
	head -c 20000 "$BUILD/bin/safedma" >cut.exe
	printf '\x50\xed\x55\xba\1\0\x10\0\xff\xff\xff\xff\xff\xff\xff\xff' >huge.fatbin
	gzip -k k.cu
	expect_refusal "'empty' is empty" -- safedma inspect empty
	expect_refusal "not PTX" "safedma warm" -- safedma inspect k.cu
	expect_refusal "unpack it" -- safedma inspect k.cu.gz
	expect_refusal "No such file" -- safedma inspect missing
	for file in cut.ptx cut.exe huge.fatbin; do
		expect_refusal "'$file'" "cut or corrupt" -- safedma inspect "$file" --json
		[[ ! -s stdout ]] || fail "a refused file has a report"
	done
}

test_wrong_usage_exits_with_2() {
	expect_status 2 safedma inspect
	expect_status 2 safedma inspect k.ptx --for pascal
	expect_status 2 safedma inspect k.ptx --driver 550.54
	expect_text stderr nvidia-smi
}

run_tests "$@"
