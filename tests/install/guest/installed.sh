#!/bin/bash
# SPDX-License-Identifier: MIT
# The first boot after the packages were installed.
# shellcheck source=tests/install/guest/machine.sh
. "$(dirname "$0")/machine.sh"

# Of systemd-analyze security, in tenths. A service with no confinement has 96.
MAX_EXPOSURE=40

# has_logged EVENT: leaves the last such entry of the journal in the file entry.
has_logged() {
	journalctl --unit safedmad.service --output json --lines 1 "SAFEDMA_EVENT=$1" >entry
	[[ -s entry ]]
}

# First, since any client would start the daemon too.
test_the_module_is_loaded_and_udev_has_started_the_daemon() {
	expect_loaded safedma_edu
	[[ ! -e /sys/module/safedma_sim ]] || fail "the software card was loaded unasked"
	eventually systemctl -q is-active safedmad.service
	expect_equal "$(systemctl --failed --no-legend)" ""
}

test_the_nodes_have_their_rights_and_names() {
	local address
	udevadm settle
	expect_equal "$(stat -c '%U:%G %a' /dev/safedma/{control,card0} /run/safedma/socket | uniq)" \
		"root:safedma 660"
	address=$(basename "$(realpath /sys/class/safedma/card0/device)")
	expect_equal "$(realpath "/dev/safedma/by-path/pci-$address")" /dev/safedma/card0
}

test_the_daemon_answers_and_hears_the_module() {
	expect_status 0 log_in member 'safedma status --json'
	expect_json stdout ".daemon | .pid == $(service_property MainPID) and .hears_module"
}

test_a_member_runs_card_to_kernel() {
	expect_equal "$(log_in member 'ulimit -l')" unlimited
	expect_status 0 log_in member /opt/test/card_to_kernel
	expect_text stdout "1000 of 1000 sums are right"
	expect_equal "$(stat -c '%U %a' "/var/cache/safedma/$(id -u member)")" "member 700"
	expect_status 0 log_in member 'safedma doctor --json'
	expect_json stdout '.findings | all(.level == "ok" or .level == "note")'
}

test_a_worker_is_its_client_and_reads_files_at_home() {
	install -o member -m 600 -t ~member "$ROOT"/tests/install/guest/{scale.cl,factor.h}
	printf '\0\0\0\100' >~member/two
	expect_status 0 log_in member 'safedma launch scale.cl scale --global 1 in:two out:six:4'
	printf '\0\0\300\100' | cmp - ~member/six

	local spare
	eventually pgrep -u member safedma-worker
	spare=$(pgrep -n -u member safedma-worker)
	expect_text "/proc/$spare/cgroup" safedmad.service
	expect_equal "$(awk '/locked memory/ { print $4 }' "/proc/$spare/limits")" $((4 << 30))
}

test_a_user_outside_the_group_is_refused_with_the_remedy() {
	expect_refusal "usermod -aG safedma" -- log_in outsider 'safedma card read card0 data --length 16'
	expect_refusal "usermod -aG safedma" -- log_in outsider 'safedma devices'
}

test_the_service_is_confined_but_reaches_any_device() {
	local pid
	expect_status 0 systemd-analyze verify --man=no safedmad.service safedmad.socket
	expect_equal "$(cat stdout stderr)" ""
	expect_status 0 systemd-analyze security --threshold $MAX_EXPOSURE safedmad.service
	pid=$(service_property MainPID)
	expect_status 1 nsenter --mount --target "$pid" touch /etc/written
	expect_text stderr "Read-only file system"
	# The card's node stands in for a GPU's, which no setting of the unit names either.
	(echo $BASHPID >"/sys/fs/cgroup$(service_property ControlGroup)/cgroup.procs" &&
		exec nsenter --mount --target "$pid" sh -c ': <>/dev/safedma/card0')
}

test_a_reload_takes_a_good_file_and_refuses_a_bad_one() {
	local pid
	pid=$(service_property MainPID)
	printf '%s\n' 'version = 1' '[daemon]' 'max-workers = 7' >/etc/safedma.conf
	systemctl reload safedmad.service
	eventually has_logged reloaded
	expect_status 0 safedma status --json
	expect_json stdout ".daemon | .pid == $pid and .max_workers == 7"

	echo 'nonsense' >>/etc/safedma.conf
	expect_status 1 systemctl reload safedmad.service
	sed -i '$d' /etc/safedma.conf
	journalctl --sync
	journalctl --unit safedmad.service --output cat >log
	expect_text log /etc/safedma.conf:4
	expect_status 0 safedma status --json
	expect_json stdout ".daemon | .pid == $pid and .max_workers == 7"
}

test_the_journal_has_fields() {
	eventually has_logged device-found
	expect_json entry '.SAFEDMA_SUBJECT == "opencl:0"'
	eventually has_logged paired
	expect_json entry '.SAFEDMA_SUBJECT == "card0"'
}

test_the_socket_starts_a_stopped_daemon() {
	systemctl stop safedmad.service
	expect_status 0 log_in member 'safedma status --json'
	expect_json stdout ".daemon.pid == $(service_property MainPID)"
}

test_a_purge_and_an_install_need_no_reboot() {
	dpkg --purge safedma
	expect_equal "$(pgrep -x 'safedmad|safedma-worker' || getent group safedma || true)" ""
	expect_equal "$(find /etc /run/safedma* /var/cache -iname '*safedma*' 2>/dev/null || true)" ""
	expect_equal "$(stat -c %G /dev/safedma/* | uniq)" root
	expect_equal "$(find /dev/safedma -type l)" ""

	dpkg --install /opt/test/safedma_*.deb
	eventually systemctl -q is-active safedmad.service
	test_the_nodes_have_their_rights_and_names
}

run_tests test_the_module_is_loaded_and_udev_has_started_the_daemon \
	test_the_nodes_have_their_rights_and_names \
	test_the_daemon_answers_and_hears_the_module \
	test_a_member_runs_card_to_kernel \
	test_a_worker_is_its_client_and_reads_files_at_home \
	test_a_user_outside_the_group_is_refused_with_the_remedy \
	test_the_service_is_confined_but_reaches_any_device \
	test_a_reload_takes_a_good_file_and_refuses_a_bad_one \
	test_the_journal_has_fields \
	test_the_socket_starts_a_stopped_daemon \
	test_a_purge_and_an_install_need_no_reboot
