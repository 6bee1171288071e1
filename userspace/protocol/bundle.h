/* SPDX-License-Identifier: MIT */
/* A program as it travels to a worker: a run of items, each a header, a name and data. */
#ifndef PROTOCOL_BUNDLE_H
#define PROTOCOL_BUNDLE_H

#include "protocol/message.h"

#define BUNDLE_MAX_FORMS 64
#define BUNDLE_MAX_DEFINES 256
#define BUNDLE_MAX_OPTIONS 64
#define BUNDLE_MAX_INSTANCES 256

/* Below these, a kind is an enum safedma_form. */
enum bundle_kind {
	/* A source's own folder has that form's index, in one byte, as its data. */
	BUNDLE_FOLDER = 256,
	BUNDLE_DEFINE = 257,
	/* From version 2: a word for the compiler, and an instance of a template. */
	BUNDLE_OPTION = 258,
	BUNDLE_INSTANCE = 259,
};

struct bundle_form {
	enum safedma_form form;
	const char *name;
	const void *data;
	size_t size;
	/* Its own among the bundle's folders, or NULL. */
	const char *const *folder;
};

/* Points into the bytes that it was parsed from. */
struct bundle {
	struct bundle_form forms[BUNDLE_MAX_FORMS];
	const char *folders[PROTOCOL_MAX_FOLDERS];
	const char *defines[BUNDLE_MAX_DEFINES];
	const char *options[BUNDLE_MAX_OPTIONS];
	const char *instances[BUNDLE_MAX_INSTANCES];
	size_t form_count;
	size_t folder_count;
	size_t define_count;
	size_t option_count;
	size_t instance_count;
};

struct bundle_writer {
	char *bytes;
	size_t size;
};

__must_check int bundle_append(struct bundle_writer *writer, uint32_t kind, const char *name,
			       const void *data, size_t size);

/* Trusts none of the bytes, and does no I/O. */
__must_check int bundle_parse(struct bundle *bundle, const void *bytes, size_t size);

#endif
