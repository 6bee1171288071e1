// SPDX-License-Identifier: MIT
#include "fuzz/fuzz.h"
#include "image/elf.h"
#include "image/image.h"

/* What a worker gives the driver must be the image that it chose. */
static void extract_check(const struct image_list *list, const struct image *image,
			  const uint8_t *data)
{
	struct image_packed packed;
	struct image_list alone;
	size_t size;
	void *copy = image_extract(list, image, data, &size);

	fuzz_require(copy && !image_list_parse(&alone, copy, size) && alone.count == 1);
	fuzz_require(!strcmp(image_name(image).text, image_name(alone.images).text));
	if (image_packed_get(image, data, &packed))
		fuzz_require((const uint8_t *)packed.data + packed.size <=
			     data + image->offset + image->size);
	image_list_free(&alone);
	free(copy);
}

static void needed_walk(struct bytes file)
{
	struct elf_file elf;
	const char *name;
	size_t cursor = 0;

	if (elf_open(&elf, file))
		return;
	while ((name = elf_dynamic_string(&elf, DT_NEEDED, &cursor)))
		fuzz_require(strlen(name) < file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct image_target target = { 86, 12020 };
	struct image_list list;
	size_t seen = 0;

	needed_walk((struct bytes){ data, size });
	if (image_list_parse(&list, data, size))
		return 0;
	for (size_t i = 0; i < list.units; i++) {
		struct image_list unit = image_list_unit(&list, i);

		fuzz_require(unit.count);
		seen += unit.count;
		extract_check(&list, image_choose(&unit, target, NULL) ?: unit.images, data);
		image_explain(&unit, target);
	}
	fuzz_require(seen == list.count);
	image_list_free(&list);
	return 0;
}
