// SPDX-License-Identifier: MIT
/* Puts images, and why they do not fit, into words. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"
#include "image/image.h"

#define MAX_IMAGES_NAMED 8

struct sentence {
	char text[800];
};

static __printf(2, 3) void sentence_add(struct sentence *sentence, const char *format, ...)
{
	size_t used = strlen(sentence->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence->text + used, sizeof(sentence->text) - used, format, arguments);
	va_end(arguments);
}

static __printf(1, 2) struct image_text text_make(const char *format, ...)
{
	struct image_text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

struct image_text image_version_name(unsigned int version)
{
	return text_make("%u.%u", version / 1000, version % 1000 / 10);
}

struct image_text image_arch_name(const struct image *image)
{
	return text_make("%s_%u%.1s", image->kind == IMAGE_PTX ? "compute" : "sm", image->arch,
			 &image->variant);
}

struct image_text image_name(const struct image *image)
{
	struct image_text arch = image_arch_name(image);

	switch (image->kind) {
	case IMAGE_CUBIN:
		return text_make("%s cubin", arch.text);
	case IMAGE_PTX:
		return text_make("%s PTX %u.%u", arch.text, image->ptx_version / 10,
				 image->ptx_version % 10);
	case IMAGE_LTO:
		return text_make("%s LTO code", arch.text);
	default:
		return text_make("%s image of an unknown kind", arch.text);
	}
}

static struct image_text arch_misfit(const struct image *image, unsigned int arch)
{
	if (image->kind == IMAGE_PTX && !image->variant)
		return text_make("needs sm_%u or later", image->arch);
	if (image->variant == 'a' || image_arch_is_tegra(image->arch))
		return text_make("runs only on sm_%u", image->arch);
	if (image_arch_is_tegra(arch))
		return text_make("does not run on a Tegra");
	return text_make("runs only on sm_%u or a later sm_%ux", image->arch, image->arch / 10);
}

struct image_text image_misfit(const struct image *image, struct image_target target)
{
	struct image_text needed = image_version_name(image_driver_needed(image));

	switch (image_fit(image, target)) {
	case IMAGE_NOT_LOADABLE:
		return text_make(image->kind == IMAGE_LTO ? "must be linked first" :
							    "cannot be loaded");
	case IMAGE_WRONG_ARCH:
		return arch_misfit(image, target.arch);
	case IMAGE_PTX_TOO_NEW:
		return text_make("needs driver %s or later", needed.text);
	case IMAGE_TOOLKIT_TOO_NEW:
		return text_make("comes from toolkit %s and needs driver %s or later",
				 image_version_name(image->toolkit).text, needed.text);
	case IMAGE_COMPRESSION_TOO_NEW:
		return text_make("is compressed in a way that needs driver %s (550) or later",
				 needed.text);
	default:
		return (struct image_text){};
	}
}

/* The first CUDA release that knows @arch; 0 for those before 11.0, and for unknown ones. */
static unsigned int arch_first_release(unsigned int arch)
{
	static const struct {
		unsigned int arch, release;
	} firsts[] = {
		{ 80, 11000 },	{ 86, 11010 },	{ 87, 11040 },	{ 89, 11080 },
		{ 90, 11080 },	{ 100, 12080 }, { 101, 12080 }, { 103, 12090 },
		{ 110, 13000 }, { 120, 12080 }, { 121, 12090 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++) {
		if (firsts[i].arch == arch)
			return firsts[i].release;
	}
	return 0;
}

/* The last major version of the toolkit that builds for @arch, or UINT_MAX. */
static unsigned int arch_last_major(unsigned int arch)
{
	if (arch < 50)
		return arch < 35 ? 10 : 11;
	return arch < 75 ? 12 : UINT_MAX;
}

static void advise_rebuild(struct sentence *remedy, struct image_target target)
{
	unsigned int first = arch_first_release(target.arch), last = arch_last_major(target.arch);
	unsigned int major = target.driver ? MIN(last, target.driver / 1000) : last;

	sentence_add(remedy, "build it with nvcc -gencode arch=compute_%u,code=sm_%u", target.arch,
		     target.arch);
	if (major != UINT_MAX)
		sentence_add(remedy, " from a CUDA %u.x toolkit", major);
	if (first / 1000 == major && first % 1000)
		sentence_add(remedy, " (%s or later)", image_version_name(first).text);
	if (major == UINT_MAX && first)
		sentence_add(remedy, " from CUDA %s or later", image_version_name(first).text);
	if (last != UINT_MAX)
		sentence_add(remedy, " (CUDA %u cannot build for sm_%u)", last + 1, target.arch);
}

static void advise_release(struct sentence *remedy, struct image_target target)
{
	unsigned int first = arch_first_release(target.arch), last = arch_last_major(target.arch);
	unsigned int major = target.driver ? MIN(last, target.driver / 1000) : last;

	sentence_add(remedy, "install a release of this library that supports sm_%u", target.arch);
	if (major != UINT_MAX)
		sentence_add(remedy, ", for CUDA %u.x", major);
	else if (first)
		sentence_add(remedy, ", for CUDA %s or later", image_version_name(first).text);
}

static void advise(const struct image_list *list, struct image_target target, bool can_build)
{
	unsigned int first = arch_first_release(target.arch), driver = UINT_MAX;
	struct sentence remedy = {};
	bool compressed = false;

	for (size_t i = 0; i < list->count; i++) {
		enum image_fit fit = image_fit(&list->images[i], target);

		if (fit != IMAGE_NOT_LOADABLE && fit != IMAGE_WRONG_ARCH)
			driver = MIN(driver, image_driver_needed(&list->images[i]));
		compressed |= fit == IMAGE_COMPRESSION_TOO_NEW;
	}
	if (target.driver && target.driver < first) {
		sentence_add(&remedy, "sm_%u needs driver %s or later; with that, ", target.arch,
			     image_version_name(first).text);
		target.driver = first;
	}
	if (can_build)
		advise_rebuild(&remedy, target);
	else
		advise_release(&remedy, target);
	if (compressed && can_build)
		sentence_add(&remedy, ", with --no-compress");
	if (driver != UINT_MAX && driver > target.driver)
		sentence_add(&remedy, "; or update the driver to one for CUDA %s or later",
			     image_version_name(driver).text);
	error_remedy("%s", remedy.text);
}

int image_explain(const struct image_list *list, struct image_target target)
{
	struct sentence message = {};

	sentence_add(&message, "no image fits sm_%u", target.arch);
	if (target.driver)
		sentence_add(&message, " with driver %s", image_version_name(target.driver).text);
	for (size_t i = 0; i < MIN(list->count, MAX_IMAGES_NAMED); i++) {
		struct image_text misfit = image_misfit(&list->images[i], target);

		sentence_add(&message, "%s %s %s", i ? ";" : ":", image_name(&list->images[i]).text,
			     *misfit.text ? misfit.text : "was refused by the driver");
	}
	if (list->count > MAX_IMAGES_NAMED)
		sentence_add(&message, "; and %zu more", list->count - MAX_IMAGES_NAMED);
	if (!list->count)
		sentence_add(&message, ": the file holds none");
	error_set(ENOEXEC, "%s", message.text);
	advise(list, target, true);
	return -ENOEXEC;
}

void image_advise_release(const struct image_list *list, struct image_target target)
{
	advise(list, target, false);
}
