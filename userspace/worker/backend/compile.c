// SPDX-License-Identifier: MIT
#include "worker/backend/compile.h"

#include <fcntl.h>
#include <string.h>

#include "worker/backend/facts.h"

#define DEFAULT_CACHE_LIMIT (256 * MIB)
/* In an entry's log, the last of these starts the program's facts. */
#define FACTS_MARK '\x1e'
/* It holds only folders with numbers as their names. */
#define FOLDER_WITHOUT_HEADERS "/proc/self/task"

static int entry_give_facts(struct cache_entry *entry, struct backend_program *program)
{
	char *mark = entry->log ? strrchr(entry->log, FACTS_MARK) : NULL;

	if (!mark)
		return 0;
	*mark = '\0';
	return facts_add_lines(program, mark + 1);
}

static bool step_recall(const struct compile_step *step, int folder, const struct cache_key *key,
			struct cache_entry *entry)
{
	int ret = cache_read(folder, key, entry) ?: step->load(step, entry);

	if (!ret)
		ret = entry_give_facts(entry, step->program);
	if (ret && ret != -ENOENT)
		backend_program_note(step->program,
				     "compiled again, since its cache entry was unusable");
	if (ret)
		cache_entry_clear(entry);
	return !ret;
}

static int step_store(const struct compile_step *step, int folder, const struct cache_key *key,
		      const struct cache_entry *entry, size_t first_fact)
{
	const char *facts = step->program->facts ? step->program->facts + first_fact : "";
	struct cache_entry with_facts = *entry;
	struct cache_key after;
	int ret;

	if (!entry->size)
		return error_set(ENOTSUP, "the driver gives no binary");
	ret = cache_key_make(&after, &step->input);
	if (ret)
		return ret;
	if (memcmp(key, &after, sizeof(after)) != 0)
		return error_set(EAGAIN, "a header changed while it compiled");
	if (asprintf(&with_facts.log, "%s%c%s", entry->log ?: "", FACTS_MARK, facts) < 0)
		return error_no_memory();
	ret = cache_write(folder, key, &with_facts,
			  step->build->cache_limit ?: DEFAULT_CACHE_LIMIT);
	free(with_facts.log);
	return ret ? error_context("%s", step->build->cache_folder) : 0;
}

/* Compilers look for headers in the working folder first, and cannot be told not to. */
static int step_compile(const struct compile_step *step, const struct cache_key *key,
			struct cache_entry *entry)
{
	int ret, before = open(".", O_PATH | O_CLOEXEC);

	backend_program_compiling(step->program, step->build);
	if (chdir(FOLDER_WITHOUT_HEADERS))
		ret = error_system(errno, "cannot enter %s to compile", FOLDER_WITHOUT_HEADERS);
	else
		ret = step->compile(step, key, entry);
	if (before >= 0 && fchdir(before) && !ret)
		ret = error_system(errno, "cannot go back to the working folder");
	fd_close(&before);
	return ret;
}

/* A program of several steps reports the worst outcome among them. */
static void step_report(const struct compile_step *step, enum backend_cache_use use)
{
	struct backend_program *program = step->program;

	program->info.cache = MAX(program->info.cache, use);
	if (use == BACKEND_CACHE_FAILED)
		backend_program_note(program, "not cached: %s", safedma_error_message());
}

static void step_note_environment(const struct compile_step *step)
{
	for (char **setting = environ; *setting; setting++) {
		if (environment_adds_options(*setting, step->input.device))
			backend_program_note(step->program, "the daemon's environment has %s",
					     *setting);
	}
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
		size_t first_fact = step->program->facts_size;

		ret = step_compile(step, keyed ? &key : NULL, &entry);
		if (!ret && folder >= 0)
			step_report(step, step_store(step, folder, &key, &entry, first_fact) ?
						  BACKEND_CACHE_FAILED :
						  BACKEND_CACHE_STORED);
	}
	if (step->input.source_build)
		step_note_environment(step);
	if (!ret && !step->program->log) {
		step->program->log = entry.log;
		entry.log = NULL;
	}
	cache_entry_clear(&entry);
	if (folder >= 0)
		close(folder);
	return ret;
}
