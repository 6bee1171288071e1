// SPDX-License-Identifier: MIT
#include "standin/assembler.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#define MAX_KERNELS 64
#define MAX_RECORDS 80
#define FIRST_INFO_SECTION 3

/* A record of .nv.info with twelve bytes of content. */
struct record {
	uint8_t format;
	uint8_t attribute;
	uint16_t size;
	uint32_t words[3];
};

struct cubin {
	Elf64_Ehdr header;
	Elf64_Shdr sections[FIRST_INFO_SECTION + MAX_KERNELS];
	Elf64_Sym symbols[1 + MAX_KERNELS];
	struct record records[MAX_KERNELS][MAX_RECORDS];
	char names[16 * KIB];
};

static uint32_t name_add(struct cubin *cubin, const char *prefix, const char *name, size_t length)
{
	Elf64_Xword *used = &cubin->sections[1].sh_size;
	uint32_t start = *used;

	if (start + strlen(prefix) + length >= sizeof(cubin->names))
		abort();
	*used += sprintf(cubin->names + start, "%s%.*s", prefix, (int)length, name) + 1;
	return start;
}

/* ".param .u32 n" or ".param .align 8 .b8 s[16]" */
static uint32_t parameter_size(const char *text)
{
	const char *end = text + strcspn(text, ",)");
	const char *array = memchr(text, '[', end - text);

	if (array)
		return strtoul(array + 1, NULL, 10);
	return strtoul(text + strcspn(text, "0123456789"), NULL, 10) / 8;
}

/* @text is what lies between a kernel's name and its body. */
static size_t records_make(struct record *records, const char *text)
{
	const char *required = strstr(text, ".reqntid");
	uint32_t count = 0;

	for (; count < MAX_RECORDS - 1 && (text = strstr(text, ".param")); text++, count++)
		records[count] =
			(struct record){ 4, 0x17, 12, { 0, count, parameter_size(text) << 18 } };
	if (required)
		records[count++] = (struct record){
			4, 0x10, 12, { strtoul(required + strlen(".reqntid"), NULL, 10), 1, 1 }
		};
	return count;
}

static void kernel_add(struct cubin *cubin, size_t index, const char *text)
{
	const char *name = text + strspn(text, " \t");
	size_t length = strcspn(name, "( \n");
	uint32_t section_name = name_add(cubin, ".nv.info.", name, length);
	char *head = strndup(name, strcspn(name, "{"));

	if (!head)
		abort();
	cubin->symbols[1 + index] = (Elf64_Sym){ .st_name = section_name + strlen(".nv.info."),
						 .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
						 .st_other = 0x10 };
	cubin->sections[2].sh_size += sizeof(Elf64_Sym);
	cubin->sections[cubin->header.e_shnum++] = (Elf64_Shdr){
		.sh_name = section_name,
		.sh_type = SHT_LOPROC,
		.sh_offset = (char *)cubin->records[index] - (char *)cubin,
		.sh_size = records_make(cubin->records[index], head) * sizeof(struct record),
	};
	free(head);
}

void *assembler_run(const char *ptx, unsigned int architecture, unsigned int toolkit, size_t *size)
{
	struct cubin *cubin = strstr(ptx, "syntax_error") ? NULL : calloc(1, sizeof(*cubin));

	if (!cubin)
		return NULL;
	cubin->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0x33, 7 },
		.e_type = ET_EXEC,
		.e_machine = EM_CUDA,
		.e_version = toolkit / 1000 * 10 + toolkit % 1000 / 10,
		.e_shoff = offsetof(struct cubin, sections),
		.e_flags = architecture,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = FIRST_INFO_SECTION,
		.e_shstrndx = 1,
	};
	cubin->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					   .sh_offset = offsetof(struct cubin, names),
					   .sh_size = 1 };
	cubin->sections[2] = (Elf64_Shdr){ .sh_name = name_add(cubin, ".symtab", "", 0),
					   .sh_type = SHT_SYMTAB,
					   .sh_offset = offsetof(struct cubin, symbols),
					   .sh_size = sizeof(Elf64_Sym),
					   .sh_link = 1 };
	for (size_t i = 0; i < MAX_KERNELS && (ptx = strstr(ptx, ".entry")); i++) {
		ptx += strlen(".entry");
		kernel_add(cubin, i, ptx);
	}
	*size = offsetof(struct cubin, names) + cubin->sections[1].sh_size;
	return cubin;
}
