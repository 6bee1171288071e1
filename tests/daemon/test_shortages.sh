#!/bin/bash
# SPDX-License-Identifier: MIT
# Closed descriptors, low limits, a stuck spare, a deleted cache: the job is right, or is told why not.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

# Their library needs their runtime, and terabytes of addresses.
skip_under_sanitizers() {
	! grep -qa '__[at]san_init' "$BUILD/bin/safedma" || skip "built with a sanitizer"
}

test_no_output_takes_the_place_of_a_closed_descriptor() {
	standin_use cuda
	local closed
	for closed in '2>&-' '<&- 2>&-' '>&- 2>&-' '<&- >&- 2>&-'; do
		rm -rf cache o
		# The note of the compile is what would land in the file.
		sh -c "safedma launch '$STANDIN_PTX' scale --global 4 out:o:16 f32:2 u32:4 $closed"
		head -c 16 /dev/zero | cmp - o
	done
}

test_a_closed_input_or_output_that_is_named_is_an_error() {
	standin_use cuda
	pack f 4 i >a
	expect_refusal 'is closed' -- sh -c 'safedma run vadd a - -o sum <&-'
	expect_refusal 'is closed' -- sh -c 'safedma run vadd a a -o - >&-'
	expect_status 1 sh -c 'safedma run vadd a a -o /dev/stdout >&-'
	expect_status 1 sh -c 'safedma devices >&-'
	pack f 4 i | cmp - a
}

# Makes ./client, with standard input as the body of its main().
build_client() {
	skip_under_sanitizers
	printf '%s\n' '#include <'{safedma/compute,safedma/stream,stdio,unistd}'.h>' 'int main(void) {' \
		'struct safedma_session *session; struct safedma_device *device; struct safedma_buffer *buffer;' \
		"$(cat)" '}' >client.c
	cc client.c -o client -I"$ROOT/userspace/lib/include" -I"$ROOT/kmod/include/uapi" \
		-L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -lsafedma
}

test_the_library_keeps_what_a_program_prints_out_of_its_sockets_and_buffers() {
	standin_use cuda
	build_client <<-'END'
		close(1);
		if (safedma_connect(NULL, &session) || safedma_device_open(session, NULL, NULL, &device))
			return 1;
		close(2);
		if (safedma_buffer_new_shared(device, 4096, &buffer))
			return 2;
		return write(1, "x", 1) > 0 ? 3 : write(2, "x", 1) > 0 ? 4 : 0;
	END
	expect_status 0 ./client
}

test_a_streams_files_do_not_take_the_place_of_a_closed_descriptor() {
	echo data >in
	build_client <<-'END'
		struct safedma_stream_options options = { .size = sizeof(options), .source = "./in",
							  .sink = "./out", .slot_bytes = 4096 };
		struct safedma_stream *stream;

		close(0);
		close(1);
		close(2);
		if (safedma_stream_new(&options, &stream))
			return 1;
		return write(2, "x", 1) > 0 || read(2, &options, 1) > 0 ? 2 : 0;
	END
	expect_status 0 ./client
}

test_a_daemon_with_closed_descriptors_logs_into_nothing_of_its_own() {
	standin_use cuda
	export SAFEDMA_SOCKET=$PWD/socket
	safedmad --socket socket <&- >&- 2>&- &
	trap 'kill $!; wait' EXIT
	eventually daemon_answers
	standin_scale 0 "$STANDIN_PTX"
	expect_equal "$(readlink /proc/$!/fd/[012] | xargs)" '/ / /'
}

test_a_daemon_short_of_descriptors_says_so_at_each_limit() {
	standin_use cuda
	daemon_start --no-spares
	standin_scale 0 "$STANDIN_PTX"
	local limit held=("/proc/$DAEMON/fd"/*) refused=0
	for ((limit = ${#held[@]} - 2; limit < ${#held[@]} + 16; limit++)); do
		prlimit --pid "$DAEMON" --nofile=$limit:
		timeout 20 safedma launch "$STANDIN_PTX" scale --global 4 out:o:16 f32:2 u32:4 2>stderr && continue
		expect_text stderr "limit of $limit open files" LimitNOFILE
		refused=$limit
	done
	((refused > 0 && refused < limit - 1)) || fail "the last refusal was at $refused of $limit"
}

test_a_private_daemon_short_of_descriptors_says_so_at_each_limit() {
	standin_use cuda
	local limit
	for limit in {8..30}; do
		prlimit --nofile="$limit" timeout 20 safedma launch "$STANDIN_PTX" scale --global 4 out:o:16 \
			f32:2 u32:4 2>stderr || expect_text stderr 'ulimit -n'
	done
	[[ -e o ]]
}

test_a_limit_on_the_size_of_files_is_named() {
	standin_use cuda
	pack f 4 i >a
	expect_refusal "limit on a file's size is 1000 bytes" 'ulimit -f' -- \
		prlimit --fsize=1000 safedma run vadd a a -o sum
	daemon_start
	prlimit --pid "$DAEMON" --fsize=100000
	expect_refusal safedmad 'is 100000 bytes' LimitFSIZE -- safedma run vadd a a -o sum
	daemon_answers
}

test_a_limit_on_addresses_is_named_where_a_driver_does_not_load() {
	skip_under_sanitizers
	standin_use pocl
	pack f 4 i >a
	expect_refusal 'ulimit -v' -- prlimit --as=$((64 << 20)) safedma run vadd a a -o sum
}

# with_room BYTES COMMAND...: among made-up files of a control group, which enforce nothing.
with_room() {
	# shellcheck disable=SC2016 # For that shell.
	unshare -rm sh -ec 'mount -t tmpfs none /sys/fs/cgroup
		echo "$0" >/sys/fs/cgroup/memory.max
		echo 0 >/sys/fs/cgroup/memory.swap.max
		exec "$@"' "$@"
}

test_buffers_that_a_control_group_has_no_room_for_are_refused() {
	unshare -rm grep -q ^0:: /proc/self/cgroup || skip "no mount namespace, or no cgroup2"
	standin_use pocl
	build_client <<-'END'
		if (safedma_connect(NULL, &session) || safedma_device_open(session, NULL, NULL, &device))
			return 1;
		if (safedma_buffer_new_shared(device, 128 << 20, &buffer))
			printf("%s; %s\n", safedma_error_message(), safedma_error_remedy());
		if (safedma_buffer_new_resident(device, 128 << 20, &buffer))
			puts(safedma_error_message());
		return safedma_buffer_new_shared(device, 16 << 20, &buffer);
	END
	expect_status 0 with_room $((64 << 20)) ./client
	expect_text stdout 'a shared buffer of 134217728' 'in the daemon, a buffer of 134217728' \
		'limit of 64 MiB' MemoryMax
}

spare_pid() {
	safedma status --json | jq -e '.workers[] | select(.state == "spare") | .pid'
}

test_a_spare_that_does_not_answer_is_replaced() {
	standin_use cuda
	daemon_start --driver-timeout 100
	eventually spare_pid >pid
	kill -STOP "$(<pid)"
	pack f 4 i >data
	timeout 30 safedma launch "$STANDIN_PTX" scale --global 4 inout:data f32:2 u32:4
	pack f 4 '2 * i' | cmp - data
	expect_text daemon.log 'is replaced'
}

test_a_cache_that_is_deleted_under_a_spare_costs_only_a_compile() {
	standin_use pocl
	standin_source scale.cl
	unset POCL_CACHE_DIR
	XDG_CACHE_HOME=$PWD/caches daemon_start --cache "$PWD/caches"
	eventually spare_pid
	rm -r caches
	standin_scale 0 scale.cl
	[[ -n $(ls "caches/$EUID") ]]
}

test_another_users_deleted_cache_comes_back_and_that_user_gets_a_view() {
	((EUID == 0)) || skip "only root serves other users"
	standin_use cuda
	local user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	cp -r "$BUILD/bin" "$BUILD/lib" "$STANDIN/cuda" "$STANDIN_PTX" .
	chmod -R a+rX .
	export PATH=$PWD/bin:$PATH LD_LIBRARY_PATH=$PWD/cuda STANDIN_CARDS=A:86,B:86 CUDA_VISIBLE_DEVICES=1
	umask 077
	CUDA_VISIBLE_DEVICES=0,1 daemon_start --cache "$PWD/caches"
	chmod 666 socket
	"${user[@]}" safedma warm kernels.ptx
	eventually has_spare_of 65534
	rm -r caches
	expect_status 0 "${user[@]}" safedma warm kernels.ptx
	[[ -n $(ls caches/65534) ]] || fail "nothing was cached: $(<stderr)"
}

has_spare_of() {
	safedma status --json | jq -e "any(.workers[]; .state == \"spare\" and .uid == $1 and .device == \"cuda:1\")"
}

# bytes_taken COMMAND...: how much it read. Call it in a subshell, which counts its children's reads.
bytes_taken() {
	{ "$@" >stdout 2>stderr || true; } && sed -n 's/^rchar: //p' /proc/$BASHPID/io
}

test_endless_input_is_refused_after_little() {
	standin_use cuda
	(($(bytes_taken safedma inspect /dev/zero) < 1 << 20))
	expect_text stderr 'is no cubin'
	(($(bytes_taken safedma inspect <(yes)) < 1 << 20))
	expect_text stderr 'not PTX'
	(($(bytes_taken safedma launch "$STANDIN_PTX" scale --global 4 in:/dev/zero f32:2 u32:4) < 32 << 20))
	expect_text stderr 'goes on past 16'
}

test_doctor_finds_a_compiler_that_does_not_work() {
	standin_use pocl
	expect_status 0 safedma doctor --json
	expect_finding compiler ok 'compiles and runs a kernel'
	POCL_EXTRA_BUILD_FLAGS=-Dget_global_id=missing expect_status 1 safedma doctor --json
	expect_finding compiler failure 'opencl:0 cannot compile and run a kernel'
}

run_tests "$@"
