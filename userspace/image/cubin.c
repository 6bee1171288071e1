// SPDX-License-Identifier: MIT
/* NVIDIA documents none of this. It is what ptxas 11.8, 12.9 and 13.0 write. */
#include "image/elf.h"
#include "image/formats.h"

/* Toolkit 12.8 brought ABI 8 for sm_100 and later, and 13.0 uses it for all. */
#define ABI_8 8
#define ABI_7_SPECIFIC 0x800
#define ABI_8_SPECIFIC 0x8

#define COMPAT_FORMAT_BLOCK 4
#define COMPAT_SPECIFIC 9

struct compat_record {
	uint8_t format;
	uint8_t attribute;
	/* Of a block: the size of what follows. */
	uint16_t value;
};

struct cuinfo_note {
	Elf64_Nhdr header;
	char owner[12];
	uint16_t version;
	uint16_t virtual_arch;
	uint32_t toolkit;
};

/* A cubin writes 118 for 11.8. */
static unsigned int toolkit_decode(uint32_t tenths)
{
	return tenths >= 20 && tenths < 1000 ? tenths / 10 * 1000 + tenths % 10 * 10 : 0;
}

static bool compat_says_specific(const struct elf_file *elf)
{
	struct compat_record record;
	struct elf_section compat;

	if (!elf_section_find(elf, ".nv.compat", &compat))
		return false;
	for (size_t at = 0; bytes_get(compat.content, at, &record, sizeof(record));
	     at += sizeof(record)) {
		if (record.format == COMPAT_FORMAT_BLOCK)
			at += record.value;
		else if (record.attribute == COMPAT_SPECIFIC)
			return record.value & 0xff;
	}
	return false;
}

static unsigned int cuinfo_toolkit(const struct elf_file *elf)
{
	struct elf_section section;
	struct cuinfo_note note;

	if (!elf_section_find(elf, ".note.nv.cuinfo", &section) ||
	    !bytes_get(section.content, 0, &note, sizeof(note)))
		return 0;
	return toolkit_decode(note.toolkit);
}

static bool holds_code(const struct elf_file *elf)
{
	struct elf_section section;

	for (size_t i = 0; elf_section_get(elf, i, &section); i++) {
		if (section.header.sh_flags & SHF_EXECINSTR)
			return true;
	}
	return false;
}

bool cubin_detect(struct bytes whole)
{
	uint16_t machine = 0;

	return bytes_start_with(whole, ELFMAG) &&
	       bytes_get(whole, offsetof(Elf64_Ehdr, e_machine), &machine, sizeof(machine)) &&
	       machine == EM_CUDA;
}

int cubin_read(struct bytes whole, struct image *image)
{
	struct elf_file elf;
	bool specific;
	int ret = elf_open(&elf, whole);

	if (ret)
		return ret;
	if (!cubin_detect(whole) || !elf.section_count)
		return image_refuse("a cubin is not a CUDA ELF file with sections");
	*image = (struct image){ .kind = IMAGE_CUBIN, .empty = !holds_code(&elf) };
	if (elf.header.e_ident[EI_ABIVERSION] < ABI_8) {
		image->arch = elf.header.e_flags & 0xff;
		image->toolkit = toolkit_decode(elf.header.e_version);
		specific = elf.header.e_flags & ABI_7_SPECIFIC;
	} else {
		image->arch = elf.header.e_flags >> 8 & 0xff;
		image->toolkit = cuinfo_toolkit(&elf);
		specific = elf.header.e_flags & ABI_8_SPECIFIC || compat_says_specific(&elf);
	}
	/* A family cubin bears no mark, and runs where a plain one does. */
	image->variant = specific ? 'a' : 0;
	if (image->arch < IMAGE_MIN_ARCH)
		return image_refuse("a cubin names no architecture");
	return 0;
}
