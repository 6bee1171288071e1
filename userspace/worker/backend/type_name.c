// SPDX-License-Identifier: MIT
#include "worker/backend/type_name.h"

#include <string.h>

/* With the typedefs that say what they are. Each is without its spaces. */
static const char *const spellings[] = {
	[SAFEDMA_TYPE_I8] = " char signedchar int8_t s8 i8 ",
	[SAFEDMA_TYPE_I16] = " short int16_t s16 i16 ",
	[SAFEDMA_TYPE_I32] = " int int32_t s32 i32 ",
	[SAFEDMA_TYPE_I64] = " long longlong int64_t s64 i64 ",
	[SAFEDMA_TYPE_U8] = " uchar unsignedchar uint8_t u8 bool ",
	[SAFEDMA_TYPE_U16] = " ushort unsignedshort uint16_t u16 ",
	[SAFEDMA_TYPE_U32] = " uint unsignedint uint32_t u32 ",
	[SAFEDMA_TYPE_U64] = " ulong ulonglong unsignedlong unsignedlonglong uint64_t u64 ",
	[SAFEDMA_TYPE_F16] = " half __half ",
	[SAFEDMA_TYPE_F32] = " float f32 ",
	[SAFEDMA_TYPE_F64] = " double f64 ",
};

static enum safedma_type element_find(const char *name, size_t length)
{
	char word[64];

	snprintf(word, sizeof(word), " %.*s ", (int)length, name);
	for (uint32_t type = SAFEDMA_TYPE_I8; type < ARRAY_SIZE(spellings); type++) {
		if (strstr(spellings[type], word))
			return type;
	}
	return SAFEDMA_TYPE_UNKNOWN;
}

/* Copies the name without its qualifiers, spaces and stars. Returns how many stars it had. */
static unsigned int name_strip(char *bare, const char *name)
{
	unsigned int stars = 0;

	for (size_t length; *name; name += length ?: 1) {
		char word[64];

		stars += *name == '*';
		length = strcspn(name, " *");
		snprintf(word, sizeof(word), " %.*s ", (int)length, name);
		if (!strstr(" const volatile restrict __restrict ", word))
			bare = mempcpy(bare, name, length);
	}
	*bare = '\0';
	return stars;
}

static void number_parse(struct backend_parameter_type *type, const char *bare)
{
	size_t stem = strcspn(bare, "0123456789");
	unsigned long lanes = 1;

	type->element = element_find(bare, strlen(bare));
	if (!type->element && bare[stem]) {
		char *end;

		lanes = strtoul(bare + stem, &end, 10);
		if (!*end && lanes && lanes <= 16 && (lanes == 3 || powerof2(lanes)))
			type->element = element_find(bare, stem);
	}
	if (!type->element)
		return;
	type->lanes = lanes;
	if (!type->is_pointer)
		type->size = type_bytes(type->element) * (lanes + (lanes == 3));
}

void type_name_parse(struct backend_parameter_type *type, const char *name, size_t length)
{
	char bare[sizeof(type->name)];
	unsigned int stars;

	*type = (struct backend_parameter_type){ .is_pointer = !!memchr(name, '*', length) };
	snprintf(type->name, sizeof(type->name), "%.*s", (int)length, name);
	stars = name_strip(bare, type->name);
	/* A class with a pointer among its template's arguments is none itself. */
	if (length && name[length - 1] == '>')
		type->is_pointer = false;
	else if (stars <= 1 && length < sizeof(type->name))
		number_parse(type, bare);
}
