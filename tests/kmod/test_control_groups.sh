#!/bin/bash
# SPDX-License-Identifier: MIT
# long: it starts daemons in an emulated guest
# guest: --kernel 6.12 --card sim
# not on arm64: the stand-in GPU drivers are not built for it
# Under a scheduler's control groups, a job is told of their limits and keeps to its own GPUs.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

# within GROUP COMMAND...
within() {
	(echo $BASHPID >"$1/cgroup.procs" && exec "${@:2}")
}

test_what_a_memory_limit_has_no_room_for_is_refused() {
	local small=/sys/fs/cgroup/small
	standin_use cuda
	trap 'rmdir /sys/fs/cgroup/small{/inner,}' EXIT
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p $small/inner
	echo 64M >$small/memory.max
	expect_refusal 'memory limit of 64' -- within $small/inner sh -c 'cat /dev/zero | safedma run ntt - -o out'
	truncate -s 128M large
	expect_refusal 'on tmpfs' 'memory limit of 64' -- within $small/inner safedma run ntt large -o out
	expect_text $small/memory.events 'oom_kill 0'
}

test_a_job_whose_group_hides_a_gpu_is_not_served_by_the_daemons_numbers() {
	standin_use cuda
	daemon_start --no-spares
	mkdir groups
	mount -t cgroup -o devices none groups
	trap 'kill $DAEMON; wait; rm /dev/nvidia0; rmdir groups/job; umount groups' EXIT
	mkdir groups/job
	mknod /dev/nvidia0 c 195 0
	echo 'c 195:0 rwm' >groups/job/devices.deny
	export CUDA_VISIBLE_DEVICES=0
	expect_refusal 'control group hides GPUs' -- within groups/job safedma warm "$STANDIN_PTX" --device cuda:0
	expect_status 0 safedma warm "$STANDIN_PTX" --device cuda:0
}

run_tests "$@"
