#!/bin/bash
# SPDX-License-Identifier: MIT
# The daemon as a service: what its manager and its log are told, and an upgrade under it.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/daemon.sh
. "$ROOT/tests/lib/daemon.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

# listen NAME: writes each datagram at ./NAME to ./NAME.json, as an array of its lines.
listen() {
	python3 -uc 'import json, socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1])
while True:
    print(json.dumps(listener.recv(65536).decode().splitlines()))' "$1" >"$1.json" &
	LISTENER=$!
	trap 'kill $(jobs -p); wait' EXIT
	eventually test -S "$1"
}

has_worker() {
	safedma status --json | jq -e '.workers[0].pid'
}

test_the_manager_is_told_each_state_by_the_service_alone() {
	standin_use cuda
	listen manager
	export NOTIFY_SOCKET=$PWD/manager
	standin_vadd any
	: >safedma.conf
	daemon_start --config safedma.conf
	eventually has_worker >worker
	[[ $(tr '\0' ' ' <"/proc/$(tail -n 1 worker)/environ") != *NOTIFY_SOCKET* ]]
	echo nonsense >safedma.conf
	daemon_reload
	: >safedma.conf
	daemon_reload
	kill "$DAEMON"
	eventually grep -q STOPPING=1 manager.json
	jq -r 'join(" ")' manager.json >told
	expect_equal "$(sed 's/USEC=[0-9]\+/USEC/; s/: .nonsense.*//' told)" 'READY=1 STATUS=
RELOADING=1 MONOTONIC_USEC
READY=1 STATUS=the old settings stay: safedma.conf:1
RELOADING=1 MONOTONIC_USEC
READY=1 STATUS=
STOPPING=1'
}

# The daemon gets a /run of its own, in which the journal's socket is ./journal.
start_under_journal() {
	unshare -rm true || skip "a mount namespace is not allowed"
	standin_use opencl
	listen journal
	: >log
	: >safedma.conf
	export SAFEDMA_SOCKET=$PWD/socket
	# shellcheck disable=SC2016,SC2094 # stat does not read the log.
	JOURNAL_STREAM=${1:-$(stat -c %d:%i log)} unshare -rm sh -ec 'mount -t tmpfs run /run
		mkdir -p /run/systemd/journal
		ln -s "$PWD/journal" /run/systemd/journal/socket
		exec safedmad --socket socket --config safedma.conf --no-spares --max-memory 1' 2>>log &
	DAEMON=$!
	trap 'kill -CONT $LISTENER; kill $(jobs -p); wait' EXIT
	eventually safedma devices >/dev/null 2>&1
}

# journal_has FIELD=VALUE...: one entry has them all.
journal_has() {
	jq -se 'any($ARGS.positional - . == [])' journal.json --args "$@" >/dev/null
}

test_the_journal_gets_fields_and_text_stays_text() {
	start_under_journal
	eventually journal_has SAFEDMA_EVENT=device-found SAFEDMA_SUBJECT=opencl:0 PRIORITY=6 \
		MESSAGE_ID=330c88ef2ff74679a1c13c76c2f2b101 SYSLOG_IDENTIFIER=safedmad
	pack f 1 i >a
	expect_status 1 safedma run vadd a a -o sum
	eventually journal_has SAFEDMA_EVENT=refused PRIORITY=4 ERRNO=122 SAFEDMA_CODE=memory-limit \
		SAFEDMA_ALLOWED=1 SAFEDMA_UID=0 MESSAGE_ID=330c88ef2ff74679a1c13c76c2f2b108
	printf 'a\033\377%%s\n' >safedma.conf
	kill -HUP "$DAEMON"
	eventually journal_has PRIORITY=3 'SAFEDMA_REMEDY=write KEY = VALUE, or start a comment with #' \
		"MESSAGE=reload-refused: the old settings stay: safedma.conf:1: 'a\x1b\xff%s' is neither a key with its value nor a section"
	expect_equal "$(<log)" ''
}

test_stderr_that_is_not_the_journal_gets_lines() {
	start_under_journal 1:1
	expect_text log 'safedmad: device-found opencl:0'
	expect_equal "$(<journal.json)" ''
}

test_a_journal_that_is_behind_holds_nothing_up() {
	start_under_journal
	kill -STOP "$LISTENER"
	timeout 60 python3 -c 'import socket
for _ in range(5000):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect("socket")
        client.send(b"?")
        client.recv(4096)'
	kill -CONT "$LISTENER"
	eventually grep -q SAFEDMA_EVENT=refused journal.json
	eventually tells_of_drops
	expect_equal "$(<log)" ''
}

tells_of_drops() {
	kill -HUP "$DAEMON"
	grep -q SAFEDMA_DROPPED= journal.json
}

test_a_log_that_nobody_reads_holds_nothing_up() {
	standin_use
	mkfifo pipe
	exec 9<>pipe
	dd if=/dev/zero of=pipe oflag=nonblock bs=4096 2>/dev/null || true
	safedmad --socket socket --config /dev/null 2>pipe &
	DAEMON=$!
	trap 'kill -KILL $(jobs -p); wait' EXIT
	eventually test -S socket
	kill -HUP "$DAEMON"
	SAFEDMA_SOCKET=socket timeout 60 safedma status
	dd if=pipe of=/dev/null iflag=nonblock 2>/dev/null || true
	cat pipe >log &
	eventually test -e log
	daemon_reload
	expect_text log 'entries that the log had no room for: 1'
}

# NVIDIA's program makes one family of nodes a run, and lists its GPUs only once it is loaded.
test_the_unit_makes_every_node_on_a_headless_nvidia_machine() {
	cat >nvidia-modprobe <<-'END'
		#!/bin/bash
		for minor in 0 3; do
			mkdir -p "gpus/$minor"
			printf 'Model: \t\t GPU\nDevice Minor: \t %s\n' $minor >"gpus/$minor/information"
		done
		for word; do
			case $*:$word in
			*--unified-memory*) touch dev/nvidia-uvm ;;
			*=255) touch dev/nvidiactl ;;
			*) touch "dev/nvidia${word#--create-nvidia-device-file=}" ;;
			esac
		done
	END
	chmod +x nvidia-modprobe
	mkdir dev
	sed -n 's|/proc/driver/nvidia/||; s/^ExecStartPre=-+//p' "$ROOT/udev/safedmad.service" >lines
	PATH=$PWD:$PATH sh -e lines
	expect_equal "$(find dev -type f -printf '%f\n' | LC_ALL=C sort | xargs)" \
		'nvidia-uvm nvidia0 nvidia3 nvidiactl'
}

start_a_copy() {
	standin_use cuda
	mkdir -p old/bin old/lib/safedma
	cp "$BUILD/bin/safedmad" old/bin
	cp "$BUILD/lib/safedma/safedma-worker" old/lib/safedma
	PATH=$PWD/old/bin:$PATH LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$BUILD/lib daemon_start --no-spares
}

test_a_worker_that_was_overwritten_in_place_asks_for_a_restart() {
	start_a_copy
	eventually cp /bin/false old/lib/safedma/safedma-worker
	standin_scale 1 "$STANDIN_PTX" --device cuda:0
	expect_text stderr 'safedmad needs a restart'
}

test_an_upgrade_leaves_a_running_daemon_its_own_worker() {
	start_a_copy
	cp /bin/false new-worker
	mv new-worker old/lib/safedma/safedma-worker
	standin_vadd cuda:0
	rm -r old
	standin_vadd cuda:0
}

run_tests "$@"
