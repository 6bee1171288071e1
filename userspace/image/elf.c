// SPDX-License-Identifier: MIT
#include "image/elf.h"

#include "image/formats.h"

bool elf_is_64_bit_little_endian(struct bytes whole)
{
	return bytes_start_with(whole, ELFMAG "\2\1");
}

static bool section_header_get(const struct elf_file *elf, size_t index, Elf64_Shdr *header)
{
	return bytes_get(bytes_from(elf->whole, elf->header.e_shoff), index * sizeof(*header),
			 header, sizeof(*header));
}

static bool section_content_get(const struct elf_file *elf, const Elf64_Shdr *header,
				struct bytes *content)
{
	*content = (struct bytes){ elf->whole.data, 0 };
	if (header->sh_type == SHT_NULL || header->sh_type == SHT_NOBITS)
		return true;
	/* Some of CUDA's own types are like SHT_NOBITS. */
	return bytes_slice(elf->whole, header->sh_offset, header->sh_size, content) ||
	       header->sh_type >= SHT_LOPROC;
}

static int sections_check(struct elf_file *elf)
{
	size_t names_index = elf->header.e_shstrndx;
	struct bytes content;
	Elf64_Shdr header;

	if (elf->header.e_shentsize != sizeof(header) || !section_header_get(elf, 0, &header))
		return image_refuse("its ELF section table is missing");
	/* Figures too large for the file's header stand in section 0. */
	elf->section_count = elf->header.e_shnum ?: header.sh_size;
	if (names_index == SHN_XINDEX)
		names_index = header.sh_link;
	if (names_index >= elf->section_count)
		return image_refuse("its ELF sections' names are missing");
	for (size_t i = 0; i < elf->section_count; i++) {
		if (!section_header_get(elf, i, &header) ||
		    !section_content_get(elf, &header, &content))
			return image_refuse("ELF section %zu reaches past the end", i);
		if (i == names_index)
			elf->section_names = content;
	}
	/* With that, no name needs a search for its end. */
	content = elf->section_names;
	if (content.size && content.data[content.size - 1])
		return image_refuse("its ELF sections' names have no end");
	return 0;
}

static int segments_check(const struct elf_file *elf)
{
	struct bytes table = bytes_from(elf->whole, elf->header.e_phoff), content;
	Elf64_Phdr header;

	for (size_t i = 0; i < elf->header.e_phnum; i++) {
		if (elf->header.e_phentsize != sizeof(header) ||
		    !bytes_get(table, i * sizeof(header), &header, sizeof(header)) ||
		    (header.p_filesz &&
		     !bytes_slice(elf->whole, header.p_offset, header.p_filesz, &content)))
			return image_refuse("ELF segment %zu reaches past the end", i);
	}
	return 0;
}

int elf_open(struct elf_file *elf, struct bytes whole)
{
	int ret = 0;

	*elf = (struct elf_file){ .whole = whole };
	if (!elf_is_64_bit_little_endian(whole) ||
	    !bytes_get(whole, 0, &elf->header, sizeof(elf->header)))
		return image_refuse("it lacks a 64-bit little-endian ELF header");
	if (elf->header.e_shoff)
		ret = sections_check(elf);
	return ret ?: segments_check(elf);
}

bool elf_section_get(const struct elf_file *elf, size_t index, struct elf_section *section)
{
	struct bytes name;

	if (index >= elf->section_count || !section_header_get(elf, index, &section->header))
		return false;
	name = bytes_from(elf->section_names, section->header.sh_name);
	section->name = name.size ? (const char *)name.data : "";
	return section_content_get(elf, &section->header, &section->content);
}

bool elf_section_find(const struct elf_file *elf, const char *name, struct elf_section *section)
{
	for (size_t i = 0; elf_section_get(elf, i, section); i++) {
		if (!strcmp(section->name, name))
			return true;
	}
	return false;
}

const char *elf_dynamic_string(const struct elf_file *elf, int64_t tag, size_t *cursor)
{
	struct elf_section dynamic, strings;
	Elf64_Dyn entry;

	if (!elf_section_find(elf, ".dynamic", &dynamic) ||
	    !elf_section_get(elf, dynamic.header.sh_link, &strings))
		return NULL;
	while (bytes_get(dynamic.content, *cursor, &entry, sizeof(entry)) &&
	       entry.d_tag != DT_NULL) {
		*cursor += sizeof(entry);
		if (entry.d_tag == tag)
			return bytes_string(strings.content, entry.d_un.d_val);
	}
	return NULL;
}
