# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The manual's examples, as a reader would copy and run them. Source it after tap.sh.

# A block that builds or installs, or that needs systemd or a container runtime, has its own test.
MANUAL_NOT_RUN='^(make|sudo|systemctl|journalctl|podman|docker) '
MANUAL_NEEDS_A_CARD='card[0-9]|safedma (card|cdi)'

# manual_split PAGE: writes each as N.sh, and as N.says the plain block that follows it at once.
manual_split() {
	awk '/^```/ && inside { inside = 0; ended = NR; next }
		/^```/ {
			inside = 1
			file = $0 == "```sh" ? NR ".sh" : $0 == "```" && ended == NR - 1 && file ~ /sh$/ ? \
				(file + 0) ".says" : "/dev/null"
			next
		}
		inside { print >file }' "$ROOT/Documentation/$1"
}

manual_block_run() {
	local line status=0 says=${1%.sh}.says lines=()
	# shellcheck disable=SC2162 # A backslash continues a line.
	while read line; do
		[[ "$line " =~ $MANUAL_NOT_RUN ]] || lines+=("$line")
	done < <(sed 's/\\\(.\)/\\\\\1/g' "$1")
	for line in "${lines[@]}"; do
		((status == 0)) || break
		echo "\$ $line"
		bash -o pipefail -c "$line" >said 2>&1 </dev/null || status=$?
		cat said
		MANUAL_COUNT=$((MANUAL_COUNT + 1))
	done
	# Only a last command may fail, and only with the message that the page shows.
	((status == 0)) || [[ $line == "${lines[-1]}" && $(head -c 9 "$says") == "safedma: " ]] ||
		fail "it ended with $status"
	[[ ! -e $says || ${#lines[@]} == 0 ]] || expect_text said "$(<"$says")"
}

# manual_run with|without PAGE...: runs the blocks that need a card, or the others, in this folder.
manual_run() {
	local page block needs
	for page in "${@:2}"; do
		MANUAL_COUNT=0
		rm -f -- *.sh *.says
		manual_split "$page"
		for block in $(printf '%s\n' *.sh | sort -n); do
			grep -qE "$MANUAL_NEEDS_A_CARD" "$block" && needs=with || needs=without
			[[ $needs == "$1" ]] || continue
			echo "$page:${block%.sh}"
			manual_block_run "$block"
		done
		((MANUAL_COUNT)) || fail "$page has no command that runs $1 a card"
	done
}

# manual_block PAGE LANGUAGE [N]: prints the page's first block in that language, or its Nth.
manual_block() {
	awk -v start='```'"$2" -v wanted="${3:-1}" '/^```/ { inside = $0 == start && ++seen == wanted; next }
		inside' "$ROOT/Documentation/$1" | grep '' || fail "$1 has no block of $2"
}
