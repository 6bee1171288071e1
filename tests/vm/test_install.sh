#!/bin/bash
# SPDX-License-Identifier: MIT
# long: it builds everything again, the modules included
# `make install` and `make uninstall`, into a staging folder.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

project_make() {
	MAKEFLAGS='' make -s -C "$ROOT" "$@"
}

test_moved_install_runs_and_links() {
	project_make install DESTDIR="$PWD/stage dir" PREFIX=/opt/safedma LIB_FOLDER=lib/machine
	mv "stage dir/opt/safedma" moved
	expect_equal "$(find "stage dir" ! -type d)" ""

	printf '\0\0\200\77' >one
	moved/bin/safedma run vadd one one -o sum
	printf '\0\0\0\100' | cmp - sum

	cat >user.c <<-'END'
		#include <safedma.h>
		int main(void)
		{
			struct safedma_connect_options options = { .size = sizeof(options),
								   .flags = SAFEDMA_CONNECT_PRIVATE };
			struct safedma_session *session;

			return safedma_connect(&options, &session);
		}
	END
	local flags
	read -ra flags < <(PKG_CONFIG_PATH=moved/lib/machine/pkgconfig pkg-config --cflags --libs safedma)
	cc -Wall -Werror user.c "${flags[@]}" -o user
	LD_LIBRARY_PATH=moved/lib/machine ./user
}

test_uninstall_removes_all_but_changed_settings() {
	local limits=stage/etc/security/limits.d/safedma.conf
	project_make install DESTDIR="$PWD/stage"
	project_make uninstall DESTDIR="$PWD/stage"
	expect_equal "$(find stage ! -type d -o -name '*safedma*')" ""

	printf '%s\n' '# SPDX-License-Identifier: MIT' \
		'# Registered regions count against memlock, for each user. This allows 4 GiB, in KiB.' \
		'@safedma - memlock 4194304' >$limits
	project_make install DESTDIR="$PWD/stage"
	cmp $limits "$ROOT/udev/limits.conf"

	echo "@safedma - memlock 1024" >$limits
	project_make install DESTDIR="$PWD/stage"
	project_make uninstall DESTDIR="$PWD/stage"
	expect_equal "$(<$limits)" "@safedma - memlock 1024"
}

test_wrong_settings_are_refused() {
	expect_status 2 project_make install DESTDIR="$PWD/stage" PREFIX=relative
	expect_text stderr "absolute path"
	expect_status 2 project_make install DESTDIR="$PWD/stage" KDIR="$PWD"
	expect_text stderr "holds no kernel headers"
	expect_status 2 project_make install DESTDIR="$PWD/stage" LIB_FOLDER=/usr/lib64
	expect_text stderr "one or two folders under PREFIX"
	[[ ! -e stage ]] || fail "a refused install left files"
}

test_the_packages_have_the_programs_version() {
	local version
	version=$(safedma --version | grep -oE -m 1 '[0-9]+(\.[0-9]+){2}')
	expect_text "$ROOT/dkms.conf" "PACKAGE_VERSION=\"$version\""
	expect_equal "$(sed -n '1s/ .*(\(.*\)).*/ \1/p' "$ROOT/debian/changelog")" "safedma $version"
}

# In the guest: swaps the rig's modules for the staged ones, and lets udev do its work.
use_staged_install() {
	rmmod safedma_edu safedma
	rm /lib/modules/*/safedma*.ko
	tar -x --keep-directory-symlink -C /
	depmod
	groupadd --system safedma
	/lib/systemd/systemd-udevd --daemon
	modprobe safedma
	modprobe safedma_edu
	udevadm settle
	modinfo -n safedma
	stat -c '%n %G %a' /dev/safedma/{control,card0}
	realpath /dev/safedma/by-path/pci-0000:*
	if vm-user test -r /dev/safedma/card0; then exit 1; fi
	echo '* - memlock unlimited' >>/etc/security/limits.conf
	useradd --groups safedma member
	runuser -u member -- bash -c 'ulimit -l'
}

test_modprobe_and_udev_work_after_an_install() {
	local kernel
	kernel=$("$ROOT/scripts/kernel" distro) || skip "the distribution's kernel is not available"
	project_make install DESTDIR="$PWD/stage" KDIR="$kernel/build"
	expect_equal "$(find stage -name '*nvme*')" ""
	grep -q safedma_card_register stage/usr/local/lib/safedma/symvers/*/Module.symvers

	tar -c -C stage --owner 0 --group 0 etc lib usr/local/lib/udev >stage.tar
	expect_status 0 "$ROOT/tests/vm/run" -- bash -ec \
		"$(declare -f use_staged_install); use_staged_install" <stage.tar
	expect_equal "$(<stdout)" "/lib/modules/$(<"$kernel/release")/updates/safedma/safedma.ko
/dev/safedma/control safedma 660
/dev/safedma/card0 safedma 660
/dev/safedma/card0
unlimited"
}

run_tests "$@"
