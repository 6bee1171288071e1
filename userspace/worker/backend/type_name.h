/* SPDX-License-Identifier: MIT */
/* Types as OpenCL C and CUDA C++ write them. */
#ifndef WORKER_BACKEND_TYPE_NAME_H
#define WORKER_BACKEND_TYPE_NAME_H

#include "common/backend_info.h"
#include "common/type.h"

/*
 * Describes a parameter whose type is written as the @length bytes at @name, such as "float4" or
 * "unsigned int const*". A vector's size is OpenCL's. The element of any other type is unknown.
 */
void type_name_parse(struct backend_parameter_type *type, const char *name, size_t length);

#endif
