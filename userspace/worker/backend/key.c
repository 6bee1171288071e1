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

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
		starts++;
	return *starts;
}

bool environment_adds_options(const char *setting, const struct backend_device_info *device)
{
	static const char *const names[] = {
		"POCL_EXTRA_BUILD_FLAGS=",
		"AMD_OCL_BUILD_OPTIONS",
		"AMD_OCL_LINK_OPTIONS",
		"IGC_ExtraOCLOptions=",
		"CLOVER_EXTRA_BUILD_OPTIONS=",
		"CLOVER_EXTRA_COMPILE_OPTIONS=",
		NULL,
	};

	return device->type == BACKEND_OPENCL && starts_with_any(setting, names) &&
	       strchrnul(setting, '=')[0] && strchrnul(setting, '=')[1];
}

/* Drivers have too many settings to list, so all of theirs count but those known not to matter. */
static bool environment_counts(const char *setting)
{
	static const char *const drivers[] = { "POCL_",	  "AMD_OCL_", "IGC_",	    "CL_CONFIG_",
					       "CLOVER_", "RUSTICL_", "CLC_DEBUG=", NULL };
	static const char *const harmless[] = {
		"POCL_CACHE_DIR=",   "POCL_DEBUG",	   "POCL_TRACING",
		"POCL_AFFINITY=",    "POCL_CPU_M",	   "POCL_MAX_PTHREAD_",
		"POCL_PTHREAD_MIN_", "POCL_MEMORY_LIMIT=", NULL,
	};

	return starts_with_any(setting, drivers) && !starts_with_any(setting, harmless);
}

/* The order of the settings makes no difference. */
static int digest_add_environment(SHA2_CTX *digest, const struct backend_device_info *device)
{
	struct cache_key all = { 0 }, one;
	SHA2_CTX own;

	for (char **setting = environ; device->type == BACKEND_OPENCL && *setting; setting++) {
		if (environment_adds_options(*setting, device) &&
		    (strstr(*setting, "-I") || strstr(*setting, "-include")))
			return error_set(ENOTSUP, "the environment tells the compiler of headers");
		if (!environment_counts(*setting))
			continue;
		SHA256Init(&own);
		digest_add_text(&own, *setting);
		SHA256Final(one.bytes, &own);
		for (size_t i = 0; i < sizeof(all.bytes); i++)
			all.bytes[i] += one.bytes[i];
	}
	digest_add(digest, &all, sizeof(all));
	return 0;
}

static void digest_add_words(SHA2_CTX *digest, const char *const *words, uint64_t count)
{
	digest_add(digest, &count, sizeof(count));
	for (size_t i = 0; i < count; i++)
		digest_add_text(digest, words[i]);
}

static int digest_add_source(SHA2_CTX *digest, const struct cache_key_input *input)
{
	const struct backend_build *build = input->source_build;
	struct includes includes;
	int ret = includes_collect(&includes, build, input->data, input->size);
	const uint64_t counts[] = { includes.use_count, includes.file_count };

	digest_add(digest, counts, sizeof(counts));
	digest_add_words(digest, build->defines, build->define_count);
	digest_add_words(digest, build->options, build->option_count);
	digest_add_words(digest, build->instances, build->instance_count);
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
	int ret;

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
	ret = digest_add_environment(&digest, device);
	if (!ret && input->source_build)
		ret = digest_add_source(&digest, input);
	SHA256Final(key->bytes, &digest);
	return ret;
}

void cache_key_format(const struct cache_key *key, char text[CACHE_KEY_TEXT_SIZE])
{
	for (size_t i = 0; i < sizeof(key->bytes); i++)
		snprintf(text + 2 * i, 3, "%02x", key->bytes[i]);
}
