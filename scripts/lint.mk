# SPDX-License-Identifier: MIT
# The linters. FILES=PATH... narrows those that read one file at a time.

FILES ?= .ci scripts tests kernels kmod userspace Documentation/man
KERNEL_CODE := kmod/% tests/vm/drivers/% tests/vm/faulty/% tests/vm/mainline/%
lint_files = $(sort $(shell find $(FILES) -type f $(1)))
files_with = $(call lint_files,-exec grep -lIE $(1) {} +)
kernel_files = $(sort $(filter $(KERNEL_CODE),$(call lint_files,-name '*.[ch]')) \
	$(filter %.c,$(call files_with,'^MODULE_LICENSE')))
user_files = $(filter-out $(kernel_files),$(call lint_files,-name '*.[ch]'))
tidy_files = $(filter-out tests/vm/models/% $(if $(CUDA_INCLUDE),,userspace/worker/cuda/%),$(filter %.c,$(user_files)))
shell_files = $(call files_with,'^(#!/bin/(ba)?sh$$|# shellcheck shell=)')
python_files = $(sort $(call lint_files,-regex '.*\.pyi?') $(call files_with,'^#!/usr/bin/(env )?python3'))
man_files = $(call lint_files,-name '*.[1-8]')
# $(call check,NAME,COMMAND,FILES)
check = $(if $(3),$(call say,LINT,$(1))$(2) $(3))

LINTERS := format shell python man layers checkpatch module warnings tidy
.PHONY: lint format $(LINTERS:%=lint-%)
lint:
	@scripts/setup lint
	@$(MAKE) -k $(JOBS) -Otarget $(LINTERS:%=lint-%)

format:
	$(call check,clang-format,clang-format -i,$(user_files))
	$(call check,black,black -q -l 100,$(python_files))

lint-format:
	$(call check,clang-format,clang-format --dry-run -Werror,$(user_files))

lint-shell:
	$(call check,shellcheck,shellcheck -x,$(shell_files))

lint-python:
	$(call check,black,black -q -l 100 --check --diff,$(python_files))
	$(call check,flake8,flake8 --max-line-length 100 --extend-ignore E203,$(filter-out %.pyi,$(python_files)))
	$(call check,mypy,MYPYPATH=tests:userspace/python mypy --strict --no-error-summary --explicit-package-bases \
		--scripts-are-modules --cache-dir $(BUILD)/lint/mypy,$(filter scripts/% userspace/python/% tests/runner/%.py tests/vm/rig/%.py,$(python_files)))

lint-man:
	$(call check,mandoc,mandoc -Tlint -Wwarning,$(man_files))

lint-layers:
	$(call say,LINT,layers)scripts/lint-layers

lint-checkpatch:
	$(call check,checkpatch,scripts/lint-module checkpatch,$(kernel_files))

lint-module:
	$(call say,LINT,sparse and W=1)scripts/lint-module 6.12

lint-warnings:
	@$(MAKE) BUILD=$(BUILD)/lint/warnings WERROR=1 CFLAGS=-O2 userspace python

# Each "object" is a stamp, made with the flags and the dependencies of the real one.
lint-tidy:
	$(if $(tidy_files),@$(MAKE) -s BUILD=$(BUILD)/lint/tidy TIDY=1 \
		$(tidy_files:%.c=$(BUILD)/lint/tidy/obj/%.o))

ifdef TIDY
compile = $(call say,TIDY,$<)mkdir -p $(@D) && \
	clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 -fno-caret-diagnostics && \
	$(CC) $(ALL_CPPFLAGS) -MM -MP -MT $@ -MF $(@:.o=.d) $< && touch $@
$(MAKECMDGOALS): .clang-tidy
endif
