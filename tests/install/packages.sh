#!/bin/bash
# SPDX-License-Identifier: MIT
# timeout: 7200
# The life of the packages on one machine. Each case goes on from the one before; a run that names
# cases keeps the machine, to go on with.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/install/roots.sh
. "$ROOT/tests/install/roots.sh"

MACHINE=$BUILD/install/machine
DEBS=$BUILD/deb
PACKAGES=(safedma safedma-dkms libsafedma1 libsafedma-dev)

# install_debs FILE...
install_debs() {
	rm -f "$MACHINE"/opt/test/*.deb
	install -D -m 644 -t "$MACHINE/opt/test" "$@"
	apt_inside "$MACHINE" install "${@/*\//\/opt\/test\/}"
}

# boot SERIES CHECKS[,CHECKS...] [OPTION...]
boot() {
	tar -c -C "$ROOT" tests/lib/{tap,commands}.sh tests/install/guest | tar -x -C "$MACHINE/opt/test"
	cp "$ROOT/tests/install/guest/install-test@.service" "$MACHINE/etc/systemd/system"
	mv "$MACHINE/usr/sbin/policy-rc.d" .
	local status=0
	"$ROOT/tests/install/boot" "$MACHINE" "$@" || status=$?
	mv policy-rc.d "$MACHINE/usr/sbin"
	return $status
}

# The versions of safedma's symbols that the vendor's module wants, and those that are published.
wanted_versions() {
	modprobe --dump-modversions "$MACHINE"/lib/modules/6.12.*/updates/dkms/edu_library.ko* | grep safedma_
}

expect_vendor_module_fits() {
	wanted_versions >wanted
	cut -f 1,2 "$MACHINE"/usr/lib/safedma/symvers/6.12.*/Module.symvers >published
	expect_equal "$(grep -vxFf published wanted)" ""
}

test_the_packages_build_and_lintian_accepts_them() {
	make -s -C "$ROOT" deb
	lintian --fail-on error,warning "$DEBS"/*.changes
	for deb in "$DEBS"/*.deb; do dpkg-deb --contents "$deb"; done >contents
	expect_equal "$(grep '\.so\b' contents | grep -v libsafedma.so)" ""
}

test_they_install_and_compute_without_the_source() {
	copy_root machine "$MACHINE"
	install_debs "$DEBS"/*.deb
	expect_compute "$MACHINE" /usr/bin
}

test_an_application_builds_and_its_library_finds_the_daemon() {
	cp "$ROOT/tests/install/guest/card_to_kernel.c" "$MACHINE/opt/test"
	# shellcheck disable=SC2016 # The inner shell expands it.
	inside "$MACHINE" sh -ec 'cd /opt/test
		for source in card_to_kernel.c /usr/share/doc/safedma/examples/own_kernel.c; do
			gcc -Wall -Werror $source -o $(basename $source .c) $(pkg-config --cflags --libs safedma)
		done
		HOME=/opt/test ./own_kernel'
}

add_users() {
	inside "$MACHINE" sh -ec 'id member || useradd -m -s /bin/bash -G safedma member
		id outsider || useradd -m -s /bin/bash outsider'
}

test_the_machine_boots_ready() {
	add_users
	boot 6.1 installed
}

test_an_adopted_card_is_ready_after_the_next_boot() {
	add_users
	boot 6.1 adopting,adopted --card=xdma
}

# The vendor's module comes before safedma in the alphabet, and so in DKMS's own order.
test_a_second_kernel_gets_safedma_and_then_a_vendors_module() {
	inside "$MACHINE" dkms add /usr/share/doc/safedma/examples/edu_library
	apt_inside "$MACHINE" install linux-{image,headers}-6.12-amd64
	expect_vendor_module_fits
}

test_both_load_on_the_second_kernel() {
	boot 6.12 vendor --append=modprobe.blacklist=safedma_edu
}

test_an_upgrade_that_grows_the_vendor_api_rebuilds_the_vendors_module() {
	wanted_versions >before
	dpkg-deb --raw-extract "$DEBS"/safedma-dkms_*.deb newer
	sed -i '/^Version:/s/$/+1/' newer/DEBIAN/control
	sed -i '/^struct safedma_card_config {/,/^};/s/^};/\tvoid (*added)(void);\n};/' \
		newer/usr/{share/safedma,src/safedma-*/kmod}/include/linux/safedma.h
	dpkg-deb --build newer newer.deb
	install_debs ./newer.deb
	expect_vendor_module_fits
	if cmp -s before wanted; then fail "no symbol's version has changed"; fi
}

test_a_purge_leaves_nothing() {
	inside "$MACHINE" dkms remove edu-library/1.0 --all
	apt_inside "$MACHINE" purge "${PACKAGES[@]}"
	apt_inside "$MACHINE" clean
	rm -r "$MACHINE"/{opt/test,usr/src/edu-library-1.0}
	cd "$MACHINE"
	expect_equal "$(find . -iname '*safedma*')" ""
	# Names that end in a dash are the backups of the account files.
	expect_equal "$(grep -rl --exclude='*-' safedma etc usr/lib/modules/*/modules.* var/lib/dkms \
		var/lib/dpkg/status var/lib/systemd)" ""
}

((EUID == 0)) || fail "this test makes a root, so it needs root"
if (($#)); then
	run_tests "$@"
else
	trap 'rm -rf --one-file-system "$MACHINE"' EXIT
	run_tests test_the_packages_build_and_lintian_accepts_them \
		test_they_install_and_compute_without_the_source \
		test_an_application_builds_and_its_library_finds_the_daemon \
		test_the_machine_boots_ready \
		test_an_adopted_card_is_ready_after_the_next_boot \
		test_a_second_kernel_gets_safedma_and_then_a_vendors_module \
		test_both_load_on_the_second_kernel \
		test_an_upgrade_that_grows_the_vendor_api_rebuilds_the_vendors_module \
		test_a_purge_leaves_nothing
fi
