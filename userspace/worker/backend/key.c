// SPDX-License-Identifier: MIT
#include "worker/backend/key.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "worker/backend/includes.h"

/* The length keeps neighbouring parts from running into each other. */
static void digest_add(SHA2_CTX *digest, const void *data, size_t size)
{
	uint64_t length = size;

	SHA256Update(digest, (const uint8_t *)&length, sizeof(length));
	SHA256Update(digest, data, size);
}

static void digest_add_text(SHA2_CTX *digest, const char *text)
{
	digest_add(digest, text, strlen(text));
}

/* Version numbers miss a patch release; the library's file does not. */
static void digest_add_library(SHA2_CTX *digest, const void *address)
{
	struct stat status = { 0 };
	int64_t identity[2] = { 0 };
	Dl_info library;

	if (address && dladdr(address, &library) && !stat(library.dli_fname, &status)) {
		identity[0] = status.st_size;
		identity[1] = status.st_mtime;
	}
	digest_add(digest, identity, sizeof(identity));
}

static int digest_add_source(SHA2_CTX *digest, const struct cache_key_input *input)
{
	const struct backend_build *build = input->source_build;
	struct includes includes;
	int ret = includes_collect(&includes, build, input->data, input->size);
	const uint64_t counts[] = { build->define_count, includes.use_count, includes.file_count };

	digest_add(digest, counts, sizeof(counts));
	for (size_t i = 0; i < build->define_count; i++)
		digest_add_text(digest, build->defines[i]);
	for (size_t i = 0; !ret && i < includes.use_count; i++) {
		const uint64_t meaning[] = { includes.uses[i].file, includes.uses[i].rank };

		digest_add_text(digest, includes.uses[i].name);
		digest_add(digest, meaning, sizeof(meaning));
	}
	for (size_t i = 0; !ret && i < includes.file_count; i++)
		digest_add(digest, includes.files[i].text, includes.files[i].size);
	includes_free(&includes);
	return ret;
}

int cache_key_make(struct cache_key *key, const struct cache_key_input *input)
{
	const struct backend_device_info *device = input->device;
	SHA2_CTX digest;
	int ret = 0;

	SHA256Init(&digest);
	/* Our own version stands for the options that the back ends add. */
	digest_add_text(&digest, SAFEDMA_VERSION);
	digest_add_text(&digest, device->platform);
	digest_add_text(&digest, device->name);
	digest_add_text(&digest, device->driver_version);
	digest_add_text(&digest, input->source_build ? device->compiler : "");
	digest_add(&digest, &device->architecture, sizeof(device->architecture));
	digest_add_library(&digest, input->driver);
	digest_add_library(&digest, input->compiler);
	digest_add(&digest, input->data, input->size);
	if (input->source_build)
		ret = digest_add_source(&digest, input);
	SHA256Final(key->bytes, &digest);
	return ret;
}

void cache_key_format(const struct cache_key *key, char text[CACHE_KEY_TEXT_SIZE])
{
	for (size_t i = 0; i < sizeof(key->bytes); i++)
		snprintf(text + 2 * i, 3, "%02x", key->bytes[i]);
}
