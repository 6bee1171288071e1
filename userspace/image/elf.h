/* SPDX-License-Identifier: MIT */
/* The sections of a 64-bit little-endian ELF file, the only sort that CUDA knows. */
#ifndef IMAGE_ELF_H
#define IMAGE_ELF_H

#include <elf.h>

#include "image/bytes.h"

struct elf_file {
	struct bytes whole;
	Elf64_Ehdr header;
	size_t section_count;
	struct bytes section_names;
};

struct elf_section {
	/* Never NULL. */
	const char *name;
	Elf64_Shdr header;
	/* Empty if it takes no room in the file. */
	struct bytes content;
};

bool elf_is_64_bit_little_endian(struct bytes whole);

/* Refuses, with ENOEXEC, a file whose tables, sections or segments reach past its end. */
__must_check int elf_open(struct elf_file *elf, struct bytes whole);

/* Each returns false if there is no such section. */
__must_check bool elf_section_get(const struct elf_file *elf, size_t index,
				  struct elf_section *section);
__must_check bool elf_section_find(const struct elf_file *elf, const char *name,
				   struct elf_section *section);

/*
 * Returns the next string with @tag (DT_NEEDED, DT_RUNPATH) in the dynamic section, or NULL. Start
 * with *@cursor at 0.
 */
const char *elf_dynamic_string(const struct elf_file *elf, int64_t tag, size_t *cursor);

#endif
