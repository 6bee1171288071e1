// SPDX-License-Identifier: MIT
#include "common/type.h"

#include <string.h>

static const struct {
	char name[4];
	unsigned int bytes;
} numbers[] = {
	[SAFEDMA_TYPE_I8] = { "i8", 1 },   [SAFEDMA_TYPE_I16] = { "i16", 2 },
	[SAFEDMA_TYPE_I32] = { "i32", 4 }, [SAFEDMA_TYPE_I64] = { "i64", 8 },
	[SAFEDMA_TYPE_U8] = { "u8", 1 },   [SAFEDMA_TYPE_U16] = { "u16", 2 },
	[SAFEDMA_TYPE_U32] = { "u32", 4 }, [SAFEDMA_TYPE_U64] = { "u64", 8 },
	[SAFEDMA_TYPE_F16] = { "f16", 2 }, [SAFEDMA_TYPE_F32] = { "f32", 4 },
	[SAFEDMA_TYPE_F64] = { "f64", 8 },
};

unsigned int type_bytes(uint32_t type)
{
	return type < ARRAY_SIZE(numbers) ? numbers[type].bytes : 0;
}

enum type_class type_class(uint32_t type)
{
	return type_bytes(type) ? (enum type_class)numbers[type].name[0] : TYPE_NO_NUMBER;
}

const char *type_name(uint32_t type)
{
	return type_bytes(type) ? numbers[type].name : "bytes";
}

enum safedma_type type_find(enum type_class class, uint64_t bytes)
{
	for (uint32_t type = SAFEDMA_TYPE_I8; type < ARRAY_SIZE(numbers); type++) {
		if (type_class(type) == class && numbers[type].bytes == bytes)
			return type;
	}
	return SAFEDMA_TYPE_UNKNOWN;
}

enum safedma_type type_by_name(const char *name, size_t length)
{
	for (uint32_t type = SAFEDMA_TYPE_I8; type < ARRAY_SIZE(numbers); type++) {
		if (strlen(numbers[type].name) == length &&
		    !memcmp(numbers[type].name, name, length))
			return type;
	}
	return SAFEDMA_TYPE_UNKNOWN;
}
