# SPDX-License-Identifier: MIT
include userspace/worker/backend/backend.mk

WORKER := $(BUILD)/lib/safedma/safedma-worker
WORKER_LIBS := $(shell pkg-config --libs libseccomp) -Wl,-rpath,'$$ORIGIN/..'

$(WORKER): $(call objects,userspace/worker) $(BACKEND_OBJECTS) $(LIB_ARCHIVE)
	$(call link,$(WORKER_LIBS) $(BACKEND_LIBS))

USERSPACE += $(WORKER)
