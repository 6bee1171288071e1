// SPDX-License-Identifier: MIT
/* NVIDIA's rules for which image runs where. */
#include "image/image.h"

/* Driver 550. */
#define FIRST_ZSTD_DRIVER 12040
#define LAST_KNOWN_DRIVER 13000

/* Each CUDA release brought one PTX version, except 12.6. */
static unsigned int driver_for_ptx(unsigned int version)
{
	unsigned int major = version / 10 + 4, minor = version % 10;

	if (major == 12 && minor > 5)
		minor++;
	return major * 1000 + minor * 10;
}

static unsigned int driver_for_code(const struct image *image)
{
	if (image->kind == IMAGE_PTX)
		return driver_for_ptx(image->ptx_version);
	return image->toolkit / 1000 * 1000;
}

unsigned int image_driver_needed(const struct image *image)
{
	return MAX(driver_for_code(image),
		   image->compression == IMAGE_ZSTD ? FIRST_ZSTD_DRIVER : 0);
}

bool image_arch_is_tegra(unsigned int arch)
{
	return arch == 53 || arch == 62 || arch == 72 || arch == 87 || arch == 101;
}

/* Machine code passes neither to a Tegra nor from one. */
bool image_cubin_runs_on(unsigned int cubin, unsigned int arch)
{
	if (image_arch_is_tegra(cubin) || image_arch_is_tegra(arch))
		return arch == cubin;
	return arch >= cubin && arch / 10 == cubin / 10;
}

static bool arch_fits(const struct image *image, unsigned int arch)
{
	if (image->variant == 'a')
		return arch == image->arch;
	if (image->variant == 'f' || image->kind == IMAGE_CUBIN)
		return image_cubin_runs_on(image->arch, arch);
	return arch >= image->arch;
}

enum image_fit image_fit(const struct image *image, struct image_target target)
{
	if (image->kind != IMAGE_CUBIN && image->kind != IMAGE_PTX)
		return IMAGE_NOT_LOADABLE;
	if (!arch_fits(image, target.arch))
		return IMAGE_WRONG_ARCH;
	if (!target.driver || target.driver >= image_driver_needed(image))
		return IMAGE_FITS;
	if (target.driver >= driver_for_code(image))
		return IMAGE_COMPRESSION_TOO_NEW;
	if (image->kind == IMAGE_CUBIN)
		return IMAGE_TOOLKIT_TOO_NEW;
	/* Which PTX a later driver takes is not known, so it is worth a try. */
	return target.driver > LAST_KNOWN_DRIVER ? IMAGE_FITS : IMAGE_PTX_TOO_NEW;
}

/* A total order on the images of one list. */
static bool image_is_better(const struct image *a, const struct image *b)
{
	if (a->kind != b->kind)
		return a->kind == IMAGE_CUBIN;
	if (a->arch != b->arch)
		return a->arch > b->arch;
	if (a->variant != b->variant)
		return a->variant == 'a' || !b->variant;
	return a < b;
}

const struct image *image_choose(const struct image_list *list, struct image_target target,
				 const struct image *after)
{
	const struct image *best = NULL;

	for (size_t i = 0; i < list->count; i++) {
		const struct image *each = &list->images[i];

		if (image_fit(each, target) == IMAGE_FITS &&
		    (!after || image_is_better(after, each)) &&
		    (!best || image_is_better(each, best)))
			best = each;
	}
	return best;
}
