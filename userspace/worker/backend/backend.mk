# SPDX-License-Identifier: MIT
# The objects and libraries that a program using worker/backend.h needs.
BACKEND_FOLDERS := userspace/worker/backend userspace/worker/opencl
BACKEND_LIBS := -lmd -ldl

BACKEND_OBJECTS := $(call objects,$(BACKEND_FOLDERS))
