# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Fetches Debian's packages and unpacks them, without root and without installing. After lib.sh.

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
apt_options=() host_options=()

unavailable() {
	note "$wanted is not available: $*"
	[[ -n ${CI:-} ]] || exit "$SKIP_STATUS"
	exit 1
}

# start_apt WANTED FOLDER: comes first. Until the script ends, $work is a new folder in FOLDER.
start_apt() {
	wanted=$1
	command -v apt-get >/dev/null || unavailable "this is not a Debian system"
	work=$(mktemp -d "$2/work.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	use_apt host
	host_options=("${apt_options[@]}")
}

# use_apt NAME [OPTION...]: from now on, apt works on fresh lists of our own. That needs no root.
use_apt() {
	local state=$work/apt-$1
	mkdir -p "$state/lists/partial"
	echo '#clear APT::Update::Post-Invoke-Success;' >"$state/apt.conf"
	apt_options=(-c "$state/apt.conf" -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
		-o Dir::State::status=/dev/null -o Acquire::Languages=none -o APT::Sandbox::User=root
		"${@:2}")
	apt-get "${apt_options[@]}" -qq update &>"$state/log" || cat "$state/log" >&2
}

# use_suite SUITE ARCHITECTURE: from now on, apt asks only that suite of the host's Debian mirror.
use_suite() {
	local label=Debian mirror
	[[ $1 != *-security ]] || label=Debian-Security
	# shellcheck disable=SC2016 # apt expands it.
	mirror=$(apt-get "${host_options[@]}" indextargets --format '$(REPO_URI)' "Label: $label" | sed -n 1p)
	[[ $mirror ]] || unavailable "apt reaches no $label mirror"
	echo "deb [signed-by=$KEYRING] $mirror $1 main" >"$work/sources.list"
	use_apt "$1-$2" -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- \
		-o "APT::Architecture=$2" -o "APT::Architectures=$2"
}

# use_architecture ARCHITECTURE: from now on, apt asks the host's mirrors for that one's packages.
use_architecture() {
	use_apt "$1" -o "APT::Architecture=$1" -o "APT::Architectures=$1"
}

# use_sources: from now on, apt asks the host's Debian mirrors for source packages.
use_sources() {
	# shellcheck disable=SC2016 # apt expands it.
	apt-get "${apt_options[@]}" indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' |
		sort -u | sed "s|.*|deb-src [signed-by=$KEYRING] & main|" >"$work/sources.list"
	use_apt sources -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
}

# unpack FOLDER PACKAGE...
unpack() {
	local folder=$1 package
	shift
	note "fetching $*"
	mkdir -p "$folder" "$work/debs"
	(cd "$work/debs" && apt-get "${apt_options[@]}" -qq download "$@") >&2 ||
		die "the download failed"
	for package in "$work"/debs/*.deb; do
		dpkg -x "$package" "$folder"
		rm "$package"
	done
}
