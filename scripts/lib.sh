# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # The scripts that source this file use its variables.
# What the build and test scripts share.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/safedma
SKIP_STATUS=77
PATH=$PATH:/usr/sbin:/sbin
# A make that a script starts has nothing to do with a make that started the script.
unset MAKEFLAGS MAKELEVEL MFLAGS

note() {
	printf '%s: %s\n' "${0#"$ROOT"/}" "$*" >&2
}

die() {
	note "$@"
	exit 1
}

# usage MESSAGE: the manual of a script is the comment at its head.
usage() {
	note "$@"
	sed -n '3,/^[^#]/s/^# \?//p' "$0" >&2
	exit 2
}

# lock FILE: held until the shell or subshell ends.
lock() {
	mkdir -p "$(dirname "$1")"
	exec 9>"$1"
	flock 9
}

# logged FILE COMMAND...: shows the end of the command's output only if it fails.
logged() {
	local log=$1
	shift
	"$@" >"$log" 2>&1 || {
		tail -n 40 "$log" >&2
		die "'$*' failed"
	}
}
