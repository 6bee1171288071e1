// SPDX-License-Identifier: MIT
/* NVIDIA documents none of this. It is what its toolkits write, in little-endian order. */
#include "image/formats.h"

#define FATBIN_VERSION 1

#define KIND_PTX 1
#define KIND_CUBIN 2
#define KIND_LTO 8

#define FLAG_ZSTD 0x8000
#define FLAG_OBFUSCATED 0x10000
#define FLAG_SPECIFIC 0x100000
#define FLAG_FAMILY 0x200000

/* In an entry's header. */
#define UNPACKED_SIZE_OFFSET 56

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

struct fatbin_entry {
	uint16_t kind;
	uint16_t version;
	uint32_t header_size;
	uint64_t payload_size;
	/* 0 if it is not compressed. */
	uint32_t compressed_size;
	uint32_t options_offset;
	/* The version of PTX, or of a cubin's ABI. */
	uint16_t minor;
	uint16_t major;
	uint32_t arch;
	uint32_t name_offset;
	uint32_t name_size;
	uint64_t flags;
};

struct fatbin_header fatbin_header_make(uint64_t entries_size)
{
	struct fatbin_header header = {
		.version = FATBIN_VERSION,
		.header_size = sizeof(header),
		.entries_size = entries_size,
	};

	memcpy(header.magic, FATBIN_MAGIC, sizeof(header.magic));
	return header;
}

int fatbin_open(struct bytes rest, struct bytes *entries)
{
	struct fatbin_header header;

	if (!bytes_start_with(rest, FATBIN_MAGIC) || !bytes_get(rest, 0, &header, sizeof(header)) ||
	    header.version != FATBIN_VERSION || header.header_size != sizeof(header))
		return image_refuse("a fatbin has no valid header");
	if (!bytes_slice(rest, sizeof(header), header.entries_size, entries))
		return image_refuse("a fatbin claims %llu bytes of images, and only %zu follow",
				    (unsigned long long)header.entries_size,
				    rest.size - sizeof(header));
	return 0;
}

static enum image_kind entry_kind(const struct fatbin_entry *entry)
{
	switch (entry->kind) {
	case KIND_PTX:
		return IMAGE_PTX;
	case KIND_CUBIN:
		return IMAGE_CUBIN;
	case KIND_LTO:
		return IMAGE_LTO;
	default:
		return IMAGE_OTHER;
	}
}

static struct image entry_describe(const struct fatbin_entry *entry)
{
	struct image image = {
		.kind = entry_kind(entry),
		.arch = entry->arch,
		.size = entry->header_size + entry->payload_size,
	};

	if (entry->flags & (FLAG_SPECIFIC | FLAG_FAMILY))
		image.variant = entry->flags & FLAG_SPECIFIC ? 'a' : 'f';
	if (entry->flags & FLAG_ZSTD)
		image.compression = IMAGE_ZSTD;
	else if (entry->compressed_size)
		image.compression = IMAGE_LZ4;
	if (image.kind == IMAGE_PTX)
		image.ptx_version = entry->major * 10 + entry->minor;
	/* Only toolkit 13 and later give the older architectures ABI 8. */
	if (image.kind == IMAGE_CUBIN && entry->minor >= 8 && entry->arch < 100)
		image.toolkit = 13000;
	return image;
}

int image_refine(struct image *image, const void *cubin, size_t size)
{
	struct image inner;
	int ret = cubin_read((struct bytes){ cubin, size }, &inner);

	if (ret)
		return ret;
	if (inner.arch != image->arch)
		return image_refuse("a fatbin's entry for sm_%u holds a cubin for sm_%u",
				    image->arch, inner.arch);
	image->empty = inner.empty;
	image->toolkit = inner.toolkit ?: image->toolkit;
	return 0;
}

bool image_packed_get(const struct image *image, const void *data, struct image_packed *packed)
{
	const struct bytes whole = { (const uint8_t *)data + image->offset, image->size };
	struct fatbin_entry entry;

	if (image->kind != IMAGE_CUBIN || !image->compression ||
	    !bytes_get(whole, 0, &entry, sizeof(entry)) || entry.flags & FLAG_OBFUSCATED)
		return false;
	*packed = (struct image_packed){ whole.data + entry.header_size, entry.compressed_size, 0 };
	return entry.header_size > UNPACKED_SIZE_OFFSET &&
	       bytes_get(whole, UNPACKED_SIZE_OFFSET, &packed->unpacked_size,
			 sizeof(packed->unpacked_size));
}

/* A compressed payload is left to the driver: only its frame is looked at. */
static int payload_check(struct bytes payload, struct image *image)
{
	struct image inner;

	if (image->compression == IMAGE_ZSTD && !bytes_start_with(payload, ZSTD_MAGIC))
		return image_refuse("a compressed image in a fatbin has no zstd frame");
	if (image->compression)
		return 0;
	if (image->kind == IMAGE_PTX)
		return ptx_read(payload, &inner);
	return image_refine(image, payload.data, payload.size);
}

int fatbin_entry_read(struct bytes entries, struct image *image)
{
	struct fatbin_entry entry;
	struct bytes payload;

	if (!bytes_get(entries, 0, &entry, sizeof(entry)) || entry.header_size < sizeof(entry) ||
	    !bytes_slice(entries, entry.header_size, entry.payload_size, &payload) ||
	    entry.compressed_size > payload.size)
		return image_refuse("an image reaches past the end of its fatbin");
	*image = entry_describe(&entry);
	if (image->kind != IMAGE_PTX && image->kind != IMAGE_CUBIN)
		return 0;
	if (image->arch < IMAGE_MIN_ARCH || image->arch > IMAGE_MAX_ARCH || !payload.size)
		return image_refuse("an image in a fatbin has no architecture or no code");
	return entry.flags & FLAG_OBFUSCATED ? 0 : payload_check(payload, image);
}
