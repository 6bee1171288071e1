/* SPDX-License-Identifier: MIT */
/*
 * The CUDA images in a file, and which of them a device can run. Pure: it needs no driver, reads
 * only the bytes that it is given, and trusts none of them.
 *
 * An architecture is major * 10 + minor (86), a PTX version likewise (90), and a driver or toolkit
 * version is as cuDriverGetVersion() gives it (11060).
 */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include <stdbool.h>

#include "common/util.h"

enum image_format {
	/* Text that is not PTX. */
	IMAGE_FORMAT_SOURCE,
	/* Any other bytes, such as an OpenCL binary. */
	IMAGE_FORMAT_UNKNOWN,
	IMAGE_FORMAT_PTX,
	IMAGE_FORMAT_CUBIN,
	IMAGE_FORMAT_FATBIN,
	/* An executable, a shared library or an object file. It may hold no image. */
	IMAGE_FORMAT_ELF,
	/* A static library, or another archive in its format. */
	IMAGE_FORMAT_ARCHIVE,
};

enum image_kind {
	IMAGE_CUBIN,
	IMAGE_PTX,
	/* These two never load: LTO needs a linker, and the other is newer than this code. */
	IMAGE_LTO,
	IMAGE_OTHER,
};

enum image_compression {
	IMAGE_PLAIN,
	IMAGE_LZ4,
	IMAGE_ZSTD,
};

struct image {
	enum image_kind kind;
	unsigned int arch;
	/* 'a' (this architecture alone), 'f' (its family), or 0. */
	char variant;
	/* Each is 0 where the image does not say. */
	unsigned int ptx_version;
	unsigned int toolkit;
	enum image_compression compression;
	/* A cubin with no code, such as nvcc's link step adds to each executable. */
	bool empty;
	/* Images of one unit are forms of the same code. Each fatbin in a file is a unit. */
	size_t unit;
	/* Its place in the file, with its entry's header if it is in a fatbin. */
	size_t offset;
	size_t size;
};

struct image_list {
	enum image_format format;
	/* In the file's order, and so by unit. */
	struct image *images;
	size_t count;
	size_t units;
};

/* Says what the file claims to be, without checking it. */
enum image_format image_format_detect(const void *data, size_t size);

/* Refuses a cut or corrupt file with ENOEXEC. Source and unknown bytes give an empty list. */
__must_check int image_list_parse(struct image_list *list, const void *data, size_t size);
void image_list_free(struct image_list *list);

/* Returns a view of one unit's images, not to be freed. */
struct image_list image_list_unit(const struct image_list *list, size_t unit);

/* Returns @image alone, to free(), as cuModuleLoadData() takes it; NULL without memory. */
__must_check void *image_extract(const struct image_list *list, const struct image *image,
				 const void *data, size_t *size);

/* A compressed cubin in a fatbin. Its header tells little, so one who can unpack it learns more. */
struct image_packed {
	const void *data;
	size_t size;
	uint64_t unpacked_size;
};

/* False unless @image, of the file @data, is such a cubin. */
bool image_packed_get(const struct image *image, const void *data, struct image_packed *packed);

/* Adds to @image what its unpacked cubin tells, or refuses that as corrupt. */
__must_check int image_refine(struct image *image, const void *cubin, size_t size);

struct image_target {
	unsigned int arch;
	/* 0 takes any image, as a driver newer than this code does. */
	unsigned int driver;
};

enum image_fit {
	IMAGE_FITS,
	IMAGE_NOT_LOADABLE,
	IMAGE_WRONG_ARCH,
	IMAGE_PTX_TOO_NEW,
	IMAGE_TOOLKIT_TOO_NEW,
	IMAGE_COMPRESSION_TOO_NEW,
};

enum image_fit image_fit(const struct image *image, struct image_target target);

bool image_arch_is_tegra(unsigned int arch);

/* Whether a cubin for the architecture @cubin runs on a GPU of @arch. */
bool image_cubin_runs_on(unsigned int cubin, unsigned int arch);

/* The oldest driver that takes @image, as far as the image tells. */
unsigned int image_driver_needed(const struct image *image);

/*
 * Returns the best image of a one-unit list that fits, or NULL: cubins before PTX, then the nearest
 * architecture. If the driver refuses it after all, pass it as @after to get the next best.
 */
const struct image *image_choose(const struct image_list *list, struct image_target target,
				 const struct image *after);

/*
 * For a one-unit list of which nothing fits: sets an error with what it holds, what the target
 * needs, and the flag, toolkit or driver that mends it. Returns -ENOEXEC.
 */
int image_explain(const struct image_list *list, struct image_target target);

/* Gives that error the remedy for a library of NVIDIA's, which nobody else can build again. */
void image_advise_release(const struct image_list *list, struct image_target target);

struct image_text {
	char text[96];
};

/* "sm_86 cubin", "compute_90a PTX 8.5". Use as image_name(image).text, within one expression. */
struct image_text image_name(const struct image *image);

/* "sm_86", "compute_90a". */
struct image_text image_arch_name(const struct image *image);

/* "11.6" for 11060. */
struct image_text image_version_name(unsigned int version);

/* Why it is passed over, to follow its name: "needs driver 12.4 or later". Empty if it fits. */
struct image_text image_misfit(const struct image *image, struct image_target target);

#endif
