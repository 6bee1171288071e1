# SPDX-License-Identifier: MIT
# Prints a kernel with its #include "FILE" lines replaced by those files of its folder.

function flatten(path,    line, part, status) {
	if (seen[path]++)
		return
	while ((status = (getline line <path)) > 0) {
		if (line ~ /^#include "/ && split(line, part, "\"") == 3)
			flatten(folder part[2])
		else
			print line
	}
	if (status < 0) {
		print "cannot read " path >"/dev/stderr"
		exit 1
	}
}

BEGIN {
	folder = ARGV[1]
	sub(/[^\/]*$/, "", folder)
	flatten(ARGV[1])
}
