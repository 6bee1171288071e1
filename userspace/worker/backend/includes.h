/* SPDX-License-Identifier: MIT */
/* The headers that a source could include, found without a compiler. */
#ifndef WORKER_BACKEND_INCLUDES_H
#define WORKER_BACKEND_INCLUDES_H

#include "worker/backend.h"

/* The folder counts too: a file linked into two of them includes different neighbours in each. */
struct include_identity {
	uint64_t device;
	uint64_t inode;
	uint64_t folder_inode;
};

struct include_file {
	struct include_identity identity;
	char *path;
	/* With a NUL after it. */
	char *text;
	size_t size;
};

/* A name as one directive writes it, and a file that it might mean. */
struct include_use {
	char *name;
	size_t file;
	/* 0 for the file that a compiler would take. */
	size_t rank;
};

struct includes {
	struct include_file *files;
	size_t file_count;
	struct include_use *uses;
	size_t use_count;
};

/* Fails when the headers cannot be told, as where a macro names one. Free @includes either way. */
__must_check int includes_collect(struct includes *includes, const struct backend_build *build,
				  const char *source, size_t size);
void includes_free(struct includes *includes);

/* Whether the source may include a "name" that its own folder has, and another of the build too. */
bool includes_own_folder_is_rivalled(const struct backend_build *build,
				     const struct backend_form *source);

bool includes_folders_have(const struct backend_build *build, const char *name);

/* The length of the byte order mark that @text starts with, or 0. */
size_t includes_mark_length(const char *text, size_t size);

#endif
