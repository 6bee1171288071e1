# SPDX-License-Identifier: MIT
VERSION := 0.1.0
BUILD ?= build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# V=1 shows whole commands.
say = $(if $(V),,@printf '  %-7s %s\n' '$(1)' '$(2)';)

include userspace/build.mk
include tests/build.mk

.PHONY: all clean
all: userspace

clean:
	rm -rf $(BUILD)
