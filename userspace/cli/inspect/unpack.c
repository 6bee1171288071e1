// SPDX-License-Identifier: MIT
#include "cli/inspect/unpack.h"

#include <lz4.h>
#include <zstd.h>

#include "image/formats.h"

/* A cubin that claims more is judged by its header, so that a small file cannot cost much. */
#define MAX_UNPACKED_BYTES (128 * MIB)
#define MAX_RATIO 256

static bool unpack(enum image_compression compression, const struct image_packed *packed, char *to)
{
	if (compression == IMAGE_ZSTD)
		return ZSTD_decompress(to, packed->unpacked_size, packed->data, packed->size) ==
		       packed->unpacked_size;
	return LZ4_decompress_safe(packed->data, to, (int)packed->size,
				   (int)packed->unpacked_size) == (int)packed->unpacked_size;
}

static int unpack_image(struct image *image, const struct image_packed *packed)
{
	char *cubin = malloc(packed->unpacked_size);
	int ret;

	if (!cubin)
		return error_no_memory();
	ret = unpack(image->compression, packed, cubin) ?
		      image_refine(image, cubin, packed->unpacked_size) :
		      image_refuse("a compressed cubin does not unpack");
	free(cubin);
	return ret;
}

/* NVIDIA scrambles some. Those are taken to be no older than the others for their architecture. */
static void toolkits_infer(struct image_list *list)
{
	unsigned int oldest[IMAGE_MAX_ARCH + 1] = { 0 };
	struct image *end = list->images + list->count;

	for (struct image *each = list->images; each < end; each++) {
		if (each->kind == IMAGE_CUBIN && each->toolkit)
			oldest[each->arch] = MIN(oldest[each->arch] ?: UINT_MAX, each->toolkit);
	}
	for (struct image *each = list->images; each < end; each++) {
		if (each->kind == IMAGE_CUBIN && !each->toolkit)
			each->toolkit = oldest[each->arch];
	}
}

int unpack_images(struct image_list *list, const void *data)
{
	struct image_packed packed;
	int ret = 0;

	for (size_t i = 0; !ret && i < list->count; i++) {
		if (image_packed_get(&list->images[i], data, &packed) && packed.unpacked_size &&
		    packed.unpacked_size <= MIN(MAX_UNPACKED_BYTES, MAX_RATIO * packed.size))
			ret = unpack_image(&list->images[i], &packed);
	}
	if (list->count)
		toolkits_infer(list);
	return ret;
}
