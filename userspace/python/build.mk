# SPDX-License-Identifier: MIT
# The Python package, laid out as it is installed. The library finds the daemon and the worker by
# their places relative to itself, so the package has the same folders as a prefix.

PYTHON ?= python3
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
PACKAGE := $(BUILD)/python/safedma
WHEEL_FOLDER ?= $(BUILD)/wheel

PACKAGE_SOURCES := $(patsubst userspace/%,$(BUILD)/%,$(wildcard userspace/python/safedma/*.py*)) \
	$(PACKAGE)/py.typed
PACKAGE_PROGRAMS := $(addprefix $(PACKAGE)/,lib/libsafedma.so.1 bin/safedmad lib/safedma/safedma-worker)

$(BUILD)/obj/userspace/python/%.o: ALL_CPPFLAGS += -isystem $(PYTHON_INCLUDE)
$(BUILD)/obj/userspace/python/%.o: ALL_CFLAGS += -fvisibility=hidden

$(PACKAGE)/_core.abi3.so: ALL_LDFLAGS := -Wl,--disable-new-dtags -Wl,-rpath,'$$ORIGIN/lib' $(LDFLAGS)
$(PACKAGE)/_core.abi3.so: $(call objects,userspace/python/core) $(BUILD)/lib/libsafedma.so
	$(call link,-shared -L$(BUILD)/lib -lsafedma)

$(PACKAGE_SOURCES): $(BUILD)/%: userspace/%
	$(call say,COPY,$@)install -D -m 644 $< $@

$(PACKAGE_PROGRAMS): $(PACKAGE)/%: $(BUILD)/%
	$(call say,COPY,$@)install -D -s $< $@

.PHONY: python wheel
python: $(PACKAGE)/_core.abi3.so $(PACKAGE_SOURCES) $(PACKAGE_PROGRAMS)
test-programs: python

wheel: python
	$(call say,WHEEL,$(WHEEL_FOLDER))BUILD=$(PACKAGE) scripts/bundle-libraries && mkdir -p $(WHEEL_FOLDER) && \
		$(PYTHON) userspace/python/backend.py $(PACKAGE) $(VERSION) $(WHEEL_FOLDER)
