# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the checks of all boots share.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

# log_in USER COMMAND-LINE: through PAM.
log_in() {
	su --login "$1" --command "$2"
}

# expect_loaded DRIVER: it is there, from DKMS, and has pulled in safedma.
expect_loaded() {
	eventually test -e "/sys/module/safedma/holders/$1"
	expect_equal "$(modinfo -n safedma "$1" | xargs dirname | uniq)" \
		"/lib/modules/$(uname -r)/updates/dkms"
	expect_equal "$(modinfo -F signer safedma "$1" | uniq)" "DKMS module signing key"
}

service_property() {
	systemctl show --value --property "$1" safedmad.service
}
