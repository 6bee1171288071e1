// SPDX-License-Identifier: MIT
#include "cli/inspect/verdict.h"

#include <string.h>

#include "cli/report.h"
#include "common/error.h"

static int image_compare(const void *left, const void *right)
{
	const struct image *a = left, *b = right;
	const int differences[] = {
		(int)a->kind - (int)b->kind,
		(a->arch > b->arch) - (a->arch < b->arch),
		a->variant - b->variant,
		(int)a->ptx_version - (int)b->ptx_version,
		(int)a->toolkit - (int)b->toolkit,
		(int)a->compression - (int)b->compression,
		a->empty - b->empty,
	};

	for (size_t i = 0; i < ARRAY_SIZE(differences); i++) {
		if (differences[i])
			return differences[i];
	}
	return 0;
}

static json_t *version_json(unsigned int version)
{
	return version ? json_string(image_version_name(version).text) : json_null();
}

static json_t *sort_json(const struct image *image, size_t count, size_t bytes)
{
	static const char *const kinds[] = {
		[IMAGE_CUBIN] = "cubin",
		[IMAGE_PTX] = "ptx",
		[IMAGE_LTO] = "lto",
		[IMAGE_OTHER] = "other",
	};
	static const char *const compressions[] = { [IMAGE_LZ4] = "lz4", [IMAGE_ZSTD] = "zstd" };
	unsigned int ptx = image->ptx_version;

	/* clang-format off */
	return json_pack("{ss ss ss so so so ss? sb sI sI}",
		"name", image_name(image).text,
		"kind", kinds[image->kind],
		"architecture", image_arch_name(image).text,
		"ptx_version", ptx ? json_sprintf("%u.%u", ptx / 10, ptx % 10) : json_null(),
		"toolkit", version_json(image->toolkit),
		"needs_driver", version_json(image_driver_needed(image)),
		"compression", compressions[image->compression],
		"empty", image->empty,
		"count", (json_int_t)count,
		"bytes", (json_int_t)bytes);
	/* clang-format on */
}

json_t *verdict_images(const struct image_list *list)
{
	struct image *sorted = calloc(list->count + 1, sizeof(*sorted));
	json_auto_t *sorts = json_array();
	size_t first = 0, bytes = 0;
	int ret = 0;

	if (!sorted)
		return NULL;
	if (list->count)
		memcpy(sorted, list->images, list->count * sizeof(*sorted));
	qsort(sorted, list->count, sizeof(*sorted), image_compare);
	for (size_t i = 0; !ret && i < list->count; i++) {
		bytes += sorted[i].size;
		if (i + 1 < list->count && !image_compare(&sorted[i], &sorted[i + 1]))
			continue;
		ret = report_append(sorts, sort_json(&sorted[i], i + 1 - first, bytes));
		first = i + 1;
		bytes = 0;
	}
	free(sorted);
	return ret ? NULL : json_incref(sorts);
}

struct tally {
	size_t native, jit, unfit;
	unsigned int driver_needed;
	/* One that runs: PTX, if any unit needs that. */
	const struct image *image;
	struct image_list first_unfit;
};

static bool images_hold_code(const struct image_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!list->images[i].empty)
			return true;
	}
	return false;
}

static void tally_add(struct tally *tally, const struct image_list *unit,
		      struct image_target target)
{
	const struct image *image = image_choose(unit, target, NULL);

	if (!image) {
		if (!tally->unfit++)
			tally->first_unfit = *unit;
		return;
	}
	if (image->kind == IMAGE_PTX)
		tally->jit++;
	else
		tally->native++;
	if (!tally->image || (image->kind == IMAGE_PTX && tally->jit == 1))
		tally->image = image;
	tally->driver_needed = MAX(tally->driver_needed, image_driver_needed(image));
}

static const char *tally_name(const struct tally *tally)
{
	if (!tally->image)
		return "none";
	if (tally->unfit)
		return "partial";
	return tally->jit ? "jit" : "native";
}

json_t *verdict_for(const struct binary *binary, struct image_target target, const char *device)
{
	const struct image_list *list = &binary->images;
	bool has_code = images_hold_code(list), failing;
	struct tally tally = {};

	for (size_t i = 0; i < list->units; i++) {
		struct image_list unit = image_list_unit(list, i);

		if (!has_code || images_hold_code(&unit))
			tally_add(&tally, &unit, target);
	}
	failing = tally.unfit || !tally.image;
	if (failing)
		image_explain(&tally.first_unfit, target);
	if (failing && binary_is_nvidias(binary))
		image_advise_release(&tally.first_unfit, target);
	/* clang-format off */
	return json_pack("{so so so ss sb sb so so sI sI sI ss? ss?}",
		"device", report_text_or_null(device),
		"architecture", json_sprintf("sm_%u", target.arch),
		"driver", version_json(target.driver),
		"verdict", tally_name(&tally),
		"fits", !!tally.image,
		"jit", !!tally.jit,
		"image", tally.image ? json_string(image_name(tally.image).text) : json_null(),
		"needs_driver", version_json(tally.driver_needed),
		"units_native", (json_int_t)tally.native,
		"units_jit", (json_int_t)tally.jit,
		"units_unfit", (json_int_t)tally.unfit,
		"problem", failing ? safedma_error_message() : NULL,
		"remedy", failing ? safedma_error_remedy() : NULL);
	/* clang-format on */
}
