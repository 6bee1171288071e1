// SPDX-License-Identifier: MIT
/* NVIDIA's rules as cases, and then as properties of seeded random lists. */
#include "lib/test.h"

#include "common/error.h"
#include "image/image.h"

#define MAX_IMAGES 10

/* clang-format off */
#define CUBIN(number, ...) { .kind = IMAGE_CUBIN, .arch = (number), __VA_ARGS__ }
#define PTX(number, version, ...) { .kind = IMAGE_PTX, .arch = (number), .ptx_version = (version), __VA_ARGS__ }
/* clang-format on */

/* Each driver, oldest first, with the newest PTX that it takes. */
static const struct {
	unsigned int driver, ptx;
} releases[] = {
	{ 11000, 70 }, { 11010, 71 }, { 11020, 72 }, { 11040, 74 }, { 11060, 76 },
	{ 11080, 78 }, { 12000, 80 }, { 12030, 83 }, { 12040, 84 }, { 12050, 85 },
	{ 12060, 85 }, { 12070, 86 }, { 12080, 87 }, { 12090, 88 }, { 13000, 90 },
};

static const unsigned int archs[] = { 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 120, 121 };

static void each_rule_holds(void **state __maybe_unused)
{
	static const struct {
		struct image image;
		struct image_target target;
		enum image_fit fit;
	} cases[] = {
		{ CUBIN(80), { 86, 0 }, IMAGE_FITS },
		{ CUBIN(86), { 80, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(86), { 90, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(100), { 120, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(87), { 87, 0 }, IMAGE_FITS },
		{ CUBIN(87), { 89, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(86), { 87, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(52), { 53, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(61), { 62, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(72), { 75, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(101), { 103, 0 }, IMAGE_WRONG_ARCH },
		{ PTX(101, 88, .variant = 'f'), { 103, 0 }, IMAGE_WRONG_ARCH },
		{ PTX(86, 74), { 87, 0 }, IMAGE_FITS },
		{ PTX(87, 74), { 89, 0 }, IMAGE_FITS },
		{ PTX(50, 60), { 90, 13000 }, IMAGE_FITS },
		{ PTX(100, 90), { 90, 13000 }, IMAGE_WRONG_ARCH },
		{ PTX(90, 80, .variant = 'a'), { 90, 0 }, IMAGE_FITS },
		{ PTX(90, 80, .variant = 'a'), { 100, 0 }, IMAGE_WRONG_ARCH },
		{ CUBIN(100, .variant = 'a'), { 103, 0 }, IMAGE_WRONG_ARCH },
		{ PTX(100, 88, .variant = 'f'), { 103, 0 }, IMAGE_FITS },
		{ PTX(100, 88, .variant = 'f'), { 120, 0 }, IMAGE_WRONG_ARCH },
		{ PTX(75, 99), { 90, 13000 }, IMAGE_PTX_TOO_NEW },
		{ PTX(75, 99), { 90, 13010 }, IMAGE_FITS },
		{ CUBIN(86, .toolkit = 12090), { 86, 12000 }, IMAGE_FITS },
		{ CUBIN(86, .toolkit = 12000), { 86, 11080 }, IMAGE_TOOLKIT_TOO_NEW },
		{ CUBIN(86, .compression = IMAGE_ZSTD), { 86, 12030 }, IMAGE_COMPRESSION_TOO_NEW },
		{ CUBIN(86, .compression = IMAGE_ZSTD), { 86, 12040 }, IMAGE_FITS },
		{ CUBIN(86, .compression = IMAGE_LZ4), { 86, 11010 }, IMAGE_FITS },
		{ { .kind = IMAGE_LTO, .arch = 86 }, { 86, 0 }, IMAGE_NOT_LOADABLE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (image_fit(&cases[i].image, cases[i].target) != cases[i].fit)
			fail_msg("case %zu", i);
	}
}

static void each_driver_takes_ptx_up_to_its_own(void **state __maybe_unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		const struct image newest = PTX(50, releases[i].ptx),
				   newer = PTX(50, releases[i].ptx + 1);
		const struct image_target target = { 75, releases[i].driver };

		assert_int_equal(image_fit(&newest, target), IMAGE_FITS);
		assert_int_equal(image_fit(&newer, target), IMAGE_PTX_TOO_NEW);
	}
}

static void assert_explains(struct image image, struct image_target target, const char *message,
			    const char *remedy)
{
	const struct image_list list = { .images = &image, .count = 1, .units = 1 };

	assert_int_equal(image_explain(&list, target), -ENOEXEC);
	assert_string_equal(safedma_error_message(), message);
	assert_string_equal(safedma_error_remedy(), remedy);
}

static void a_misfit_names_the_flag_the_toolkit_or_the_driver(void **state __maybe_unused)
{
	assert_explains(
		(struct image)CUBIN(86), (struct image_target){ 61, 11060 },
		"no image fits sm_61 with driver 11.6: sm_86 cubin runs only on sm_86 or a later sm_8x",
		"build it with nvcc -gencode arch=compute_61,code=sm_61 from a CUDA 11.x toolkit (CUDA 13 cannot build for sm_61)");
	assert_explains(
		(struct image)PTX(75, 87), (struct image_target){ 89, 12020 },
		"no image fits sm_89 with driver 12.2: compute_75 PTX 8.7 needs driver 12.8 or later",
		"build it with nvcc -gencode arch=compute_89,code=sm_89 from a CUDA 12.x toolkit; or update the driver to one for CUDA 12.8 or later");
	assert_explains(
		(struct image)CUBIN(90, .variant = 'a'), (struct image_target){ 120, 0 },
		"no image fits sm_120: sm_90a cubin runs only on sm_90",
		"build it with nvcc -gencode arch=compute_120,code=sm_120 from CUDA 12.8 or later");
}

static struct image image_random(unsigned int *seed)
{
	struct image image = {
		.kind = rand_r(seed) % 8 ? rand_r(seed) % 2 : IMAGE_LTO,
		.arch = archs[rand_r(seed) % ARRAY_SIZE(archs)],
		.variant = "\0\0af"[rand_r(seed) % 4],
		.compression = rand_r(seed) % 3,
	};
	size_t release = rand_r(seed) % ARRAY_SIZE(releases);

	if (image.kind == IMAGE_PTX)
		image.ptx_version = releases[release].ptx;
	else
		image.toolkit = releases[release].driver;
	return image;
}

/* The rules once more, from the table and with nothing of the product's. */
static bool runs(const struct image *image, unsigned int arch, size_t release)
{
	bool same_major = arch / 10 == image->arch / 10;

	if (image->kind == IMAGE_LTO || arch < image->arch ||
	    (image->variant == 'a' && arch != image->arch) ||
	    (image->variant == 'f' && !same_major))
		return false;
	if (image->compression == IMAGE_ZSTD && releases[release].driver < 12040)
		return false;
	if (image->kind == IMAGE_PTX)
		return image->ptx_version <= releases[release].ptx;
	return same_major && image->toolkit / 1000 <= releases[release].driver / 1000;
}

/* Returns what is wrong, or NULL. */
static const char *choices_check(const struct image_list *list, unsigned int arch, size_t release)
{
	const struct image_target target = { arch, releases[release].driver };
	const struct image *previous = NULL, *each;
	bool chosen[MAX_IMAGES] = {};

	for (; (each = image_choose(list, target, previous)); previous = each) {
		if (chosen[each - list->images])
			return "an image is chosen twice";
		chosen[each - list->images] = true;
		if (previous && previous->kind == IMAGE_PTX && each->kind == IMAGE_CUBIN)
			return "PTX goes before a cubin";
		if (previous && previous->kind == each->kind && previous->arch < each->arch)
			return "a farther architecture goes first";
	}
	for (size_t i = 0; i < list->count; i++) {
		if (chosen[i] != runs(&list->images[i], arch, release))
			return "the images chosen are not those that run";
		if (chosen[i] != !image_misfit(&list->images[i], target).text[0])
			return "an image is passed over without a reason";
	}
	return NULL;
}

static void all_that_runs_is_chosen_once_and_best_first(void **state __maybe_unused)
{
	for (unsigned int round = 0; round < test_count(20000, 2000000); round++) {
		unsigned int seed = round, arch;
		struct image images[MAX_IMAGES];
		struct image_list list = { .images = images,
					   .count = rand_r(&seed) % MAX_IMAGES,
					   .units = 1 };
		const char *fault;

		for (size_t i = 0; i < list.count; i++)
			images[i] = image_random(&seed);
		arch = archs[rand_r(&seed) % ARRAY_SIZE(archs)];
		fault = choices_check(&list, arch, rand_r(&seed) % ARRAY_SIZE(releases));
		if (fault)
			fail_msg("seed %u: %s", round, fault);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_rule_holds),
		cmocka_unit_test(each_driver_takes_ptx_up_to_its_own),
		cmocka_unit_test(a_misfit_names_the_flag_the_toolkit_or_the_driver),
		cmocka_unit_test(all_that_runs_is_chosen_once_and_best_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
