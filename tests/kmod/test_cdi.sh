#!/bin/bash
# SPDX-License-Identifier: MIT
# long: each container and its daemon take an emulated guest most of a minute
# safedma cdi with two cards, and containers made from what it writes.
# guest: --kernel 6.12 --card edu --card sim
# not on arm64: its guest has no container runtime
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

GROUP=4242
LINK=/dev/safedma/by-path/platform-safedma-sim.0

# As udev and systemd leave a machine.
machine_set_up() {
	chmod 777 .
	standin_use opencl
	chmod -R a+rwX standin
	SIM=$(safedma card info safedma-sim.0 --json | jq -r .card)
	chgrp $GROUP /dev/safedma/*
	chmod 660 /dev/safedma/*
	mkdir "${LINK%/*}"
	ln -s "../$SIM" $LINK
	trap machine_restore EXIT
}

machine_restore() {
	[[ -z ${DAEMON:-} ]] || daemon_stop
	rm -rf "${LINK%/*}" /run/safedma
	chgrp 0 /dev/safedma/*
	chmod 600 /dev/safedma/*
}

service_start() {
	safedmad --cache "$PWD/cache" "$@" 2>daemon.log &
	DAEMON=$!
	eventually test -S /run/safedma/socket
	chgrp $GROUP /run/safedma/socket
}

daemon_stop() {
	kill "$DAEMON"
	wait "$DAEMON"
}

container() {
	"$ROOT/tests/lib/container" cdi.json "$@"
}

# shellcheck disable=SC2016 # The container's shell expands it.
WORK='printf "\0\0\200\77" >one && safedma card write $0 one && safedma card read $0 back --length 4 &&
	safedma run vadd back back -o - | od -An -tf4'

test_a_container_gets_the_card_that_it_names_and_the_daemon_runs_its_job() {
	machine_set_up
	service_start --allow-containers
	expect_status 0 safedma cdi -o cdi.json
	expect_equal "$(<stderr)" ""
	expect_json cdi.json ".cdiVersion == \"0.7.0\" and .containerEdits.additionalGids == [$GROUP] and
		([.devices[].name] | sort | .[1:] == [\"all\", \"card0\", \"card1\", \"daemon\", \"safedma-sim.0\"]
			and (.[0] | test(\"^0000-[0-9a-f]{2}-[0-9a-f]{2}[.]0$\")))"
	expect_status 0 container safedma-sim.0 sh -c "$WORK && ls /dev/safedma" $LINK
	expect_equal "$(xargs <stdout)" "2 by-path $SIM control"
	expect_equal "$(container all ls /dev/safedma | xargs)" "by-path card0 card1 control"
	expect_equal "$(container daemon ls /dev/safedma /run/safedma | xargs)" \
		"/dev/safedma: control /run/safedma: socket"

	safedma cdi --no-group -o cdi.json
	expect_json cdi.json '.cdiVersion == "0.5.0"'
	expect_refusal "no permission" -- container "$SIM" safedma card info "$SIM"
}

test_a_refused_container_is_told_the_remedy_and_gets_in_once_the_daemon_restarts_with_it() {
	machine_set_up
	service_start
	expect_status 0 safedma cdi -o cdi.json
	expect_text stderr "will refuse jobs from containers" "allow-containers = yes"
	mkfifo go
	container daemon sh -c 'safedma devices; echo "ended with $?"; read _; safedma devices --names' \
		<go >log 2>&1 &
	exec 5>go
	eventually grep -q "ended with" log
	expect_text log "ended with 1" allow-containers
	daemon_stop
	service_start --allow-containers 5>&-
	echo >&5
	eventually grep -qx opencl:0 log
}

test_without_a_daemon_the_socket_is_left_out() {
	expect_status 0 safedma cdi
	expect_text stderr "the socket is left out"
	expect_json stdout '.cdiVersion == "0.5.0" and (.containerEdits | keys) == ["deviceNodes"]'
}

# For tests/vm/test_fleet.sh, which fetches podman. Debian 12's knows no CDI 0.7.
podman_runs_a_job() {
	local tools=${SAFEDMA_TEST_PODMAN%/usr/bin/*}
	machine_set_up
	service_start --allow-containers
	mkdir -p /etc/cdi root/tmp
	safedma cdi --no-group -o /etc/cdi/safedma.json
	chmod 1777 root/tmp
	ln -s usr/{bin,lib,lib64} root
	echo "$tools"/{,usr/}lib/x86_64-linux-gnu | tr ' ' '\n' >/etc/ld.so.conf.d/podman.conf
	ldconfig
	expect_status 0 "$SAFEDMA_TEST_PODMAN" --root "$PWD/store" --storage-driver vfs --events-backend none \
		--cgroup-manager cgroupfs --conmon "$tools/usr/bin/conmon" --runtime "$tools/usr/bin/crun" \
		run --rm --network none --user 65534 --group-add $GROUP --device safedma/card=safedma-sim.0 \
		-v /usr:/usr:ro -v "$BUILD:$BUILD:ro" -e PATH -w /tmp --rootfs "$PWD/root" \
		sh -c "$WORK && ls /dev/safedma" $LINK
	expect_equal "$(xargs <stdout)" "2 by-path $SIM control"
}

run_tests "$@"
