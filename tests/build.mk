# SPDX-License-Identifier: MIT
# Each test_*.c is one cmocka program; the other C files of its folder and of tests/lib help it.

TEST_FOLDERS := unit daemon kmod
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard $(TEST_FOLDERS:%=tests/%/test_*.c)))
# Tests lie a folder deeper than the programs, and must find a moved build's libraries too.
TEST_LIBS := -Wl,-rpath,'$$ORIGIN/../../lib' -lcmocka -lm
test_helpers = $(filter-out $(BUILD)/obj/tests/$(1)/test_%,$(call objects,tests/$(1)))

$(BUILD)/obj/tests/%.o: ALL_CPPFLAGS += -Itests

define test_folder
$$(BUILD)/tests/$(1)/test_%: $$(BUILD)/obj/tests/$(1)/test_%.o $$(call test_helpers,$(1)) \
		$$(call test_helpers,lib) $$(LIB_ARCHIVE)
	$$(call link,$$(TEST_LIBS) $$(LIB_LIBS))
endef
$(foreach folder,$(TEST_FOLDERS),$(eval $(call test_folder,$(folder))))

include $(wildcard tests/*/build.mk)

.PHONY: test-programs
test-programs: userspace $(TEST_PROGRAMS)
