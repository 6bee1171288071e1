// SPDX-License-Identifier: MIT
#include <ar.h>
#include <stdarg.h>
#include <stdio.h>

#include "image/elf.h"
#include "image/formats.h"

struct builder {
	struct bytes file;
	struct image_list *list;
	size_t capacity;
};

int image_refuse(const char *format, ...)
{
	char cause[160];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	error_set(ENOEXEC, "the file is cut or corrupt: %s", cause);
	return error_remedy("copy or build it again");
}

static int image_add(struct builder *builder, struct image image, const uint8_t *start)
{
	struct image_list *list = builder->list;

	if (list->count == builder->capacity) {
		size_t capacity = MAX(builder->capacity * 2, 16);
		struct image *grown = reallocarray(list->images, capacity, sizeof(image));

		if (!grown)
			return error_no_memory();
		list->images = grown;
		builder->capacity = capacity;
	}
	image.unit = list->units;
	image.offset = start - builder->file.data;
	list->images[list->count++] = image;
	return 0;
}

/* Adds the fatbin at the start of @rest and steps over it, or else changes nothing. */
static int fatbin_add(struct builder *builder, struct bytes *rest)
{
	size_t first = builder->list->count;
	struct bytes entries, left;
	struct image image;
	int ret = fatbin_open(*rest, &entries);

	if (ret)
		return ret;
	for (left = entries; left.size; left = bytes_from(left, image.size)) {
		ret = fatbin_entry_read(left, &image) ?: image_add(builder, image, left.data);
		if (ret) {
			builder->list->count = first;
			return ret;
		}
	}
	builder->list->units += builder->list->count > first;
	*rest = bytes_from(*rest, sizeof(struct fatbin_header) + entries.size);
	return 0;
}

/* @rest holds fatbins and the zeroes that align them, and nothing else. */
static int fatbins_add(struct builder *builder, struct bytes rest)
{
	int ret = 0;

	while (!ret && rest.size) {
		if (rest.data[0])
			ret = fatbin_add(builder, &rest);
		else
			rest = bytes_from(rest, 1);
	}
	return ret;
}

/* Programs on the driver API keep their fatbins among other data, where the magic may be chance. */
static int fatbins_search(struct builder *builder, struct bytes rest)
{
	/* Each false start can cost a pass over the file. */
	int false_starts_left = 256;
	const uint8_t *found;

	while (rest.size && false_starts_left &&
	       (found = memmem(rest.data, rest.size, FATBIN_MAGIC "\1", sizeof(FATBIN_MAGIC)))) {
		int ret;

		rest = bytes_from(rest, found - rest.data);
		ret = fatbin_add(builder, &rest);
		if (ret == -ENOMEM)
			return ret;
		if (ret) {
			rest = bytes_from(rest, 1);
			false_starts_left--;
		}
	}
	return 0;
}

static int section_add(struct builder *builder, const struct elf_section *section)
{
	if (!strcmp(section->name, ".nv_fatbin") || !strcmp(section->name, "__nv_relfatbin"))
		return fatbins_add(builder, section->content);
	if (section->header.sh_flags & SHF_ALLOC && !(section->header.sh_flags & SHF_EXECINSTR))
		return fatbins_search(builder, section->content);
	return 0;
}

static int elf_add(struct builder *builder, struct bytes object)
{
	size_t room = object.size;
	struct elf_section section;
	struct elf_file elf;
	int ret;

	if (object.size >= sizeof(Elf32_Ehdr) && !elf_is_64_bit_little_endian(object))
		return fatbins_search(builder, object);
	ret = elf_open(&elf, object);
	if (!ret && !elf.section_count)
		return fatbins_search(builder, object);
	for (size_t i = 0; !ret && elf_section_get(&elf, i, &section); i++) {
		/* Or a small file could name the same bytes until memory runs out. */
		if (__builtin_sub_overflow(room, section.content.size, &room))
			return image_refuse("its ELF sections overlap");
		ret = section_add(builder, &section);
	}
	return ret;
}

/* Steps over the member at the start of @rest, and gives its content. */
static bool member_take(struct bytes *rest, struct bytes *member)
{
	struct ar_hdr header;
	char digits[sizeof(header.ar_size) + 1] = "";

	if (!bytes_get(*rest, 0, &header, sizeof(header)) ||
	    memcmp(header.ar_fmag, ARFMAG, sizeof(header.ar_fmag)) != 0)
		return false;
	memcpy(digits, header.ar_size, sizeof(header.ar_size));
	if (!bytes_slice(*rest, sizeof(header), strtoull(digits, NULL, 10), member))
		return false;
	*rest = bytes_from(*rest, sizeof(header) + roundup(member->size, 2));
	return true;
}

static int archive_add(struct builder *builder)
{
	struct bytes rest = bytes_from(builder->file, SARMAG), member;
	int ret = 0;

	while (!ret && rest.size) {
		if (!member_take(&rest, &member))
			return image_refuse(
				"a member of the archive has no header, or reaches past the end");
		if (bytes_start_with(member, ELFMAG))
			ret = elf_add(builder, member);
		else if (bytes_start_with(member, FATBIN_MAGIC))
			ret = fatbins_add(builder, member);
	}
	return ret;
}

static int single_add(struct builder *builder, int (*reader)(struct bytes, struct image *))
{
	struct image image;
	int ret = reader(builder->file, &image);

	if (ret)
		return ret;
	image.size = builder->file.size;
	ret = image_add(builder, image, builder->file.data);
	builder->list->units = 1;
	return ret;
}

enum image_format image_format_detect(const void *data, size_t size)
{
	const struct bytes file = { data, size };
	struct bytes text = ptx_trim(file);

	if (bytes_start_with(file, FATBIN_MAGIC))
		return IMAGE_FORMAT_FATBIN;
	if (bytes_start_with(file, ELFMAG))
		return cubin_detect(file) ? IMAGE_FORMAT_CUBIN : IMAGE_FORMAT_ELF;
	if (bytes_start_with(file, ARMAG))
		return IMAGE_FORMAT_ARCHIVE;
	if (ptx_detect(file))
		return IMAGE_FORMAT_PTX;
	return text.size && !memchr(text.data, '\0', text.size) ? IMAGE_FORMAT_SOURCE :
								  IMAGE_FORMAT_UNKNOWN;
}

static int images_add(struct builder *builder)
{
	switch (builder->list->format) {
	case IMAGE_FORMAT_PTX:
		return single_add(builder, ptx_read);
	case IMAGE_FORMAT_CUBIN:
		return single_add(builder, cubin_read);
	case IMAGE_FORMAT_FATBIN:
		return fatbins_add(builder, builder->file);
	case IMAGE_FORMAT_ELF:
		return elf_add(builder, builder->file);
	case IMAGE_FORMAT_ARCHIVE:
		return archive_add(builder);
	default:
		return 0;
	}
}

int image_list_parse(struct image_list *list, const void *data, size_t size)
{
	struct builder builder = { .file = { data, size }, .list = list };
	int ret;

	*list = (struct image_list){ .format = image_format_detect(data, size) };
	ret = images_add(&builder);
	if (ret)
		image_list_free(list);
	return ret;
}

void image_list_free(struct image_list *list)
{
	free(list->images);
	*list = (struct image_list){};
}

static size_t unit_start(const struct image_list *list, size_t unit)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->images[middle].unit < unit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct image_list image_list_unit(const struct image_list *list, size_t unit)
{
	struct image_list view = { .format = list->format };
	size_t start = unit_start(list, unit);

	if (unit < list->units) {
		view.images = list->images + start;
		view.count = unit_start(list, unit + 1) - start;
		view.units = 1;
	}
	return view;
}

void *image_extract(const struct image_list *list, const struct image *image, const void *data,
		    size_t *size)
{
	const struct fatbin_header header = fatbin_header_make(image->size);
	bool bare = list->format == IMAGE_FORMAT_PTX || list->format == IMAGE_FORMAT_CUBIN;
	struct bytes body = { (const uint8_t *)data + image->offset, image->size };
	size_t header_size = bare ? 0 : sizeof(header);
	char *copy;

	if (list->format == IMAGE_FORMAT_PTX)
		body = ptx_trim(body);
	*size = header_size + body.size;
	copy = malloc(*size + 1);
	if (!copy)
		return NULL;
	memcpy(copy, &header, header_size);
	memcpy(copy + header_size, body.data, body.size);
	copy[*size] = '\0';
	return copy;
}
