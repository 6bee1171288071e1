// SPDX-License-Identifier: MIT
#include "protocol/bundle.h"

#include <string.h>

/* The name, with its NUL, and the data are each padded to this, which suits any binary. */
#define ALIGNMENT 16

struct item_header {
	uint32_t kind;
	uint32_t name_size;
	uint64_t data_size;
};

int bundle_append(struct bundle_writer *writer, uint32_t kind, const char *name, const void *data,
		  size_t size)
{
	struct item_header header = { kind, strlen(name) + 1, size };
	size_t data_at = sizeof(header) + roundup((size_t)header.name_size, ALIGNMENT);
	size_t total = data_at + roundup(size, ALIGNMENT);
	char *item = size < SIZE_MAX / 4 ? realloc(writer->bytes, writer->size + total) : NULL;

	if (!item)
		return error_no_memory();
	writer->bytes = item;
	item += writer->size;
	writer->size += total;

	memset(item, 0, total);
	memcpy(item, &header, sizeof(header));
	memcpy(item + sizeof(header), name, header.name_size);
	if (size)
		memcpy(item + data_at, data, size);
	return 0;
}

static void bundle_add_folder(struct bundle *bundle, const char *name, const uint8_t *form,
			      size_t size)
{
	if (size && *form < bundle->form_count)
		bundle->forms[*form].folder = &bundle->folders[bundle->folder_count];
	bundle->folders[bundle->folder_count++] = name;
}

static bool bundle_add(struct bundle *bundle, const struct item_header *header, const char *name,
		       const void *data)
{
	if (header->kind == BUNDLE_FOLDER && bundle->folder_count < PROTOCOL_MAX_FOLDERS)
		bundle_add_folder(bundle, name, data, header->data_size);
	else if (header->kind == BUNDLE_DEFINE && bundle->define_count < BUNDLE_MAX_DEFINES)
		bundle->defines[bundle->define_count++] = name;
	else if (header->kind == BUNDLE_OPTION && bundle->option_count < BUNDLE_MAX_OPTIONS)
		bundle->options[bundle->option_count++] = name;
	else if (header->kind == BUNDLE_INSTANCE && bundle->instance_count < BUNDLE_MAX_INSTANCES)
		bundle->instances[bundle->instance_count++] = name;
	else if (header->kind >= SAFEDMA_FORM_CUDA_SOURCE &&
		 header->kind <= SAFEDMA_FORM_OPENCL_BINARY &&
		 bundle->form_count < BUNDLE_MAX_FORMS)
		bundle->forms[bundle->form_count++] =
			(struct bundle_form){ header->kind, name, data, header->data_size, NULL };
	else
		return false;
	return true;
}

/* Steps over @size bytes and their padding, and returns where they start, or NULL. */
static const char *take(const char **at, size_t *left, uint64_t size)
{
	const char *start = *at;

	if (size > *left || roundup(size, ALIGNMENT) > *left)
		return NULL;
	*at += roundup(size, ALIGNMENT);
	*left -= roundup(size, ALIGNMENT);
	return start;
}

int bundle_parse(struct bundle *bundle, const void *bytes, size_t size)
{
	const char *at = bytes;

	bundle->form_count = bundle->folder_count = bundle->define_count = 0;
	bundle->option_count = bundle->instance_count = 0;
	while (size) {
		const char *start = take(&at, &size, sizeof(struct item_header));
		struct item_header header;
		const char *name, *data;

		if (!start)
			return protocol_error("a program is cut short");
		memcpy(&header, start, sizeof(header));
		name = take(&at, &size, header.name_size);
		data = take(&at, &size, header.data_size);
		if (!name || !data || !header.name_size || name[header.name_size - 1])
			return protocol_error("a program's item does not fit its sizes");
		if (!bundle_add(bundle, &header, name, data))
			return protocol_error("a program has an unknown item, or too many");
	}
	return bundle->form_count ? 0 : protocol_error("a program has no form");
}
