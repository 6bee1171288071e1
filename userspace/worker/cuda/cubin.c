// SPDX-License-Identifier: MIT
/* NVIDIA documents none of this. It is what ptxas writes. */
#include "worker/cuda/cubin.h"

#include "image/formats.h"

#define SYMBOL_IS_KERNEL 0x10
#define INFO_PREFIX ".nv.info."

#define FORMAT_BLOCK 4
#define ATTRIBUTE_REQUIRED_THREADS 0x10
#define ATTRIBUTE_PARAMETER 0x17
/* For a kernel with more than 4 KiB of parameters. */
#define ATTRIBUTE_LARGE_PARAMETER 0x45

struct info_record {
	uint8_t format;
	uint8_t attribute;
	/* Of a block: the size of what follows. */
	uint16_t value;
};

struct parameter_block {
	uint32_t unused;
	uint16_t ordinal;
	uint16_t offset;
	/* The size is in bits 18 and up, or for a large parameter in the low 16. */
	uint32_t packed;
};

bool cubin_open(struct elf_file *cubin, const void *image, size_t size)
{
	struct bytes rest = { image, size };
	uint32_t entry_header_size;

	if (bytes_start_with(rest, FATBIN_MAGIC)) {
		rest = bytes_from(rest, sizeof(struct fatbin_header));
		if (!bytes_get(rest, 4, &entry_header_size, sizeof(entry_header_size)))
			return false;
		rest = bytes_from(rest, entry_header_size);
	}
	return cubin_detect(rest) && !elf_open(cubin, rest);
}

static bool is_kernel(__maybe_unused const struct elf_file *cubin, const Elf64_Sym *symbol,
		      __maybe_unused const char *name)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_other & SYMBOL_IS_KERNEL;
}

static bool is_variable(const struct elf_file *cubin, const Elf64_Sym *symbol, const char *name)
{
	struct elf_section section;

	if (!symbol->st_size || ELF64_ST_TYPE(symbol->st_info) == STT_SECTION || *name == '$' ||
	    !strncmp(name, "__", 2) || !elf_section_get(cubin, symbol->st_shndx, &section))
		return false;
	return !strcmp(section.name, ".nv.constant3") ||
	       !strncmp(section.name, ".nv.global", strlen(".nv.global"));
}

static const char *symbol_next(const struct elf_file *cubin, size_t *cursor,
			       bool (*wanted)(const struct elf_file *cubin, const Elf64_Sym *symbol,
					      const char *name))
{
	struct elf_section symbols, names;
	Elf64_Sym symbol;

	if (!elf_section_find(cubin, ".symtab", &symbols) ||
	    !elf_section_get(cubin, symbols.header.sh_link, &names))
		return NULL;
	while (bytes_get(symbols.content, (*cursor)++ * sizeof(symbol), &symbol, sizeof(symbol))) {
		const char *name = bytes_string(names.content, symbol.st_name);

		if (name && wanted(cubin, &symbol, name))
			return name;
	}
	return NULL;
}

const char *cubin_kernel_next(const struct elf_file *cubin, size_t *cursor)
{
	return symbol_next(cubin, cursor, is_kernel);
}

const char *cubin_variable_next(const struct elf_file *cubin, size_t *cursor)
{
	return symbol_next(cubin, cursor, is_variable);
}

static void block_read(uint8_t attribute, struct bytes block, struct backend_kernel_info *info)
{
	struct parameter_block parameter;
	uint32_t threads[3];

	if (attribute == ATTRIBUTE_REQUIRED_THREADS &&
	    bytes_get(block, 0, threads, sizeof(threads)) && threads[0] && threads[1] && threads[2])
		memcpy(info->required_local, threads, sizeof(threads));
	if ((attribute != ATTRIBUTE_PARAMETER && attribute != ATTRIBUTE_LARGE_PARAMETER) ||
	    !bytes_get(block, 0, &parameter, sizeof(parameter)))
		return;
	info->parameter_count = MAX(info->parameter_count, parameter.ordinal + 1U);
	if (parameter.ordinal < BACKEND_MAX_PARAMETERS)
		info->parameters[parameter.ordinal].size = attribute == ATTRIBUTE_PARAMETER ?
								   parameter.packed >> 18 :
								   parameter.packed & 0xffff;
}

static void records_read(struct bytes rest, struct backend_kernel_info *info)
{
	struct info_record record;
	struct bytes block;

	info->parameter_count = 0;
	while (bytes_get(rest, 0, &record, sizeof(record)) &&
	       bytes_slice(rest, sizeof(record), record.format == FORMAT_BLOCK ? record.value : 0,
			   &block)) {
		block_read(record.attribute, block, info);
		rest = bytes_from(rest, sizeof(record) + block.size);
	}
}

void cubin_kernel_describe(const struct elf_file *cubin, const char *name,
			   struct backend_kernel_info *info)
{
	const size_t prefix = strlen(INFO_PREFIX);
	struct elf_section section;

	for (size_t i = 0; elf_section_get(cubin, i, &section); i++)
		if (!strncmp(section.name, INFO_PREFIX, prefix) &&
		    !strcmp(section.name + prefix, name))
			records_read(section.content, info);
}
