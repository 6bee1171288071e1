// SPDX-License-Identifier: MIT
#include "worker/backend/compile.h"

#include <string.h>

#define DEFAULT_CACHE_LIMIT (256 * MIB)

static bool step_recall(const struct compile_step *step, int folder, const struct cache_key *key,
			struct cache_entry *entry)
{
	int ret = cache_read(folder, key, entry) ?: step->load(step, entry);

	if (ret && ret != -ENOENT)
		backend_program_note(step->program,
				     "compiled again, since its cache entry was unusable");
	if (ret)
		cache_entry_clear(entry);
	return !ret;
}

static int step_store(const struct compile_step *step, int folder, const struct cache_key *key,
		      const struct cache_entry *entry)
{
	struct cache_key after;
	int ret;

	if (!entry->size)
		return error_set(ENOTSUP, "the driver gives no binary");
	ret = cache_key_make(&after, &step->input);
	if (ret)
		return ret;
	if (memcmp(key, &after, sizeof(after)) != 0)
		return error_set(EAGAIN, "a header changed while it compiled");
	if (cache_write(folder, key, entry, step->build->cache_limit ?: DEFAULT_CACHE_LIMIT))
		return error_context("%s", step->build->cache_folder);
	return 0;
}

/* A program of several steps reports the worst outcome among them. */
static void step_report(const struct compile_step *step, enum backend_cache_use use)
{
	struct backend_program *program = step->program;

	program->info.cache = MAX(program->info.cache, use);
	if (use == BACKEND_CACHE_FAILED)
		backend_program_note(program, "not cached: %s", safedma_error_message());
}

int compile_step_run(const struct compile_step *step)
{
	const char *path = step->build->cache_folder;
	struct cache_entry entry = { 0 };
	struct cache_key key;
	bool keyed = !cache_key_make(&key, &step->input);
	int folder = path && keyed ? cache_folder_open(path) : -1;
	int ret = 0;

	if (path && folder < 0)
		step_report(step, BACKEND_CACHE_FAILED);
	if (folder >= 0 && step_recall(step, folder, &key, &entry)) {
		step_report(step, BACKEND_CACHE_HIT);
	} else {
		backend_program_compiling(step->program, step->build);
		ret = step->compile(step, keyed ? &key : NULL, &entry);
		if (!ret && folder >= 0)
			step_report(step, step_store(step, folder, &key, &entry) ?
						  BACKEND_CACHE_FAILED :
						  BACKEND_CACHE_STORED);
	}
	if (!ret && !step->program->log) {
		step->program->log = entry.log;
		entry.log = NULL;
	}
	cache_entry_clear(&entry);
	if (folder >= 0)
		close(folder);
	return ret;
}
