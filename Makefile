# SPDX-License-Identifier: MIT
VERSION := 0.1.0
BUILD ?= build
# One spelling, however it was given, since the dependency files name their targets by it.
override BUILD := $(patsubst $(CURDIR)/%,%,$(abspath $(BUILD)))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# V=1 shows whole commands.
say = $(if $(V),,@printf '  %-7s %s\n' '$(1)' '$(2)';)

include userspace/build.mk
include tests/build.mk
include scripts/lint.mk

# An empty KDIR leaves the module out.
KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL_RELEASE = $(shell cut -s -d '"' -f 2 $(KDIR)/include/generated/utsrelease.h 2>/dev/null)
MODULES = $(BUILD)/kbuild/$(KERNEL_RELEASE)

PREFIX ?= /usr/local
# The library's folder under PREFIX, such as lib64 or lib/x86_64-linux-gnu.
LIB_FOLDER ?= lib
# Where etc/ and lib/modules/ go. An install under a prefix of one's own stays inside it.
SYSTEM_PREFIX ?= $(filter-out /usr /usr/local,$(PREFIX:%/=%))

JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
# TESTS=PATH... narrows a run.
TESTS ?=
HOST_TESTS = $(or $(TESTS),$(filter-out tests/vm/,$(wildcard tests/*/)))
export BUILD

.PHONY: all modules install uninstall deb portable demo test test-kernels test-full test-install \
	test-sanitize test-asan test-tsan mutants cross-compile clean
all: userspace modules
	@scripts/bundle-libraries

modules:
ifneq ($(KERNEL_RELEASE),)
	$(call say,KBUILD,$(MODULES))scripts/modules $(KDIR) $(MODULES)
else ifeq ($(origin KDIR),file)
	@echo "The module is not built: $(KDIR) is missing. Install this kernel's headers, or set KDIR."
else ifneq ($(KDIR),)
	$(error KDIR=$(KDIR) holds no kernel headers)
endif

install: all
install uninstall:
	$(call say,$@,$(DESTDIR)$(PREFIX))$(foreach name,VERSION DESTDIR PREFIX LIB_FOLDER SYSTEM_PREFIX \
		KERNEL_RELEASE MODULES,$(name)='$($(name))') scripts/install $@

deb:
	$(call say,DEB,$(BUILD)/deb)scripts/deb

portable: test-programs
	$(call say,COPY,$(BUILD)/lib)scripts/bundle-libraries

# These build in a second make, which sees the libraries that the set-up has installed.
demo:
	@scripts/setup
	@$(MAKE) $(JOBS) userspace
	@scripts/demo

test:
	@scripts/setup
	@$(MAKE) $(JOBS) test-programs
	@tests/run $(TESTS)

test-kernels:
	@scripts/setup kernels
	@$(MAKE) $(JOBS) test-programs
	@scripts/test-kernels

# PARTS=NAME... picks among those that scripts/test-full lists.
test-full:
	@scripts/setup full kernels
	@$(MAKE) $(JOBS) test-programs
	@TESTS='$(TESTS)' scripts/test-full $(PARTS)

test-install:
	@scripts/setup deb install
	@mkdir -p $(BUILD)
	@tests/run --jobs 1 $(or $(TESTS),tests/install/packages.sh tests/install/readme.sh)

mutants:
	@scripts/setup full
	@$(MAKE) $(JOBS) test-programs
	@SAFEDMA_TEST_FULL=1 tests/run tests/mutants

test-sanitize:
	@$(MAKE) test-asan
	@$(MAKE) test-tsan

test-asan: sanitizers := address,undefined
test-asan: export LSAN_OPTIONS := suppressions="$(CURDIR)/tests/lib/leaks.supp":print_suppressions=0
test-tsan: sanitizers := thread
# gcc's sanitizers cannot lay out their shadow memory under the wide randomisation of new kernels.
test-asan test-tsan: test-%:
	@scripts/setup
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/$* SANITIZE=$(sanitizers) test-programs
	@BUILD=$(BUILD)/$* setarch -R tests/run --host $(JOURNAL:%=--journal %) $(HOST_TESTS)

cross-compile:
	$(call say,KBUILD,arm64)scripts/lint-module arm64

clean:
	rm -rf $(BUILD)
