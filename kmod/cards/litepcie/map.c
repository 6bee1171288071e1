// SPDX-License-Identifier: GPL-2.0-only
/*
 * The parameters through which 'safedma card adopt' gives a card's register map, and learns why a card
 * was refused. Documentation/litepcie.md has a map's words.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "litepcie.h"

/* Both are guarded by the parameters' lock. */
static char refusal[400];
static LIST_HEAD(entries);

struct entry {
	struct list_head node;
	char device[20];
	struct litepcie_map map;
};

module_param_string(refusal, refusal, sizeof(refusal), 0444);
MODULE_PARM_DESC(refusal, "The device that was last refused, and why");

int litepcie_refuse(struct pci_dev *pci, int error, const char *format, ...)
{
	va_list arguments;
	struct va_format reason = { format, &arguments };

	va_start(arguments, format);
	dev_err(&pci->dev, "refused: %pV\n", &reason);
	kernel_param_lock(THIS_MODULE);
	snprintf(refusal, sizeof(refusal), "%s: %pV", pci_name(pci), &reason);
	kernel_param_unlock(THIS_MODULE);
	va_end(arguments);
	return error;
}

static struct entry *entry_find(const char *device)
{
	struct entry *entry;

	list_for_each_entry(entry, &entries, node) {
		if (!strcmp(entry->device, device))
			return entry;
	}
	return NULL;
}

static void entry_free(struct entry *entry)
{
	if (entry)
		list_del(&entry->node);
	kfree(entry);
}

/* Takes the next of a word's fields. */
static bool number_take(char **fields, u32 *number)
{
	return *fields && !kstrtou32(strsep(fields, ":"), 0, number) && *number != LITEPCIE_ABSENT;
}

static bool engine_parse(struct litepcie_map *map, const char *name, char **fields)
{
	struct litepcie_engine_map *engine;

	if (map->nr_engines == LITEPCIE_MAX_ENGINES)
		return false;
	engine = &map->engines[map->nr_engines++];
	engine->is_writer = strstarts(name, "writer");
	engine->loopback = LITEPCIE_ABSENT;
	return strscpy(engine->name, name, sizeof(engine->name)) > 0 &&
	       number_take(fields, &engine->registers) && number_take(fields, &engine->interrupt) &&
	       engine->interrupt < 32 &&
	       (!*fields || (engine->is_writer && number_take(fields, &engine->loopback)));
}

static bool word_parse(struct litepcie_map *map, char **fields)
{
	const char *key = strsep(fields, ":");

	if (strstarts(key, "reader") || strstarts(key, "writer"))
		return engine_parse(map, key, fields);
	if (!strcmp(key, "bits"))
		return number_take(fields, &map->dma_bits);
	if (!strcmp(key, "identifier"))
		return number_take(fields, &map->identifier) &&
		       strscpy(map->name, strsep(fields, ":") ?: "", sizeof(map->name)) >= 0;
	if (!strcmp(key, "reset"))
		return number_take(fields, &map->reset);
	if (!strcmp(key, "enable"))
		return number_take(fields, &map->msi_enable) &&
		       number_take(fields, &map->msi_enable_words);
	if (!strcmp(key, "clear"))
		return number_take(fields, &map->msi_clear);
	map->msix |= !strcmp(key, "msix");
	map->looped |= !strcmp(key, "looped");
	return !strcmp(key, "msix") || !strcmp(key, "looped");
}

static bool map_parse(struct litepcie_map *map, char *text)
{
	map->identifier = LITEPCIE_ABSENT;
	map->reset = LITEPCIE_ABSENT;
	map->msi_clear = LITEPCIE_ABSENT;
	while (text) {
		char *fields = strsep(&text, "/");

		if (!word_parse(map, &fields) || fields)
			return false;
	}
	return (map->dma_bits == 32 || map->dma_bits == 64) && map->identifier != LITEPCIE_ABSENT &&
	       (map->msi_enable_words == 1 || map->msi_enable_words == 2) && map->nr_engines;
}

static int entry_set(char *text)
{
	const char *device = strsep(&text, "=");
	struct entry *entry;

	if (!text || !*device)
		return -EINVAL;
	if (!*text) {
		entry_free(entry_find(device));
		return 0;
	}
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	if (strscpy(entry->device, device, sizeof(entry->device)) < 0 || !map_parse(&entry->map, text)) {
		kfree(entry);
		return -EINVAL;
	}
	entry_free(entry_find(device));
	list_add_tail(&entry->node, &entries);
	return 0;
}

static int maps_set(const char *value, const struct kernel_param *parameter)
{
	char *copy = kstrdup(value, GFP_KERNEL);
	const int ret = copy ? entry_set(strim(copy)) : -ENOMEM;

	kfree(copy);
	return ret;
}

static int maps_get(char *buffer, const struct kernel_param *parameter)
{
	const struct entry *entry;
	int length = 0;

	list_for_each_entry(entry, &entries, node)
		length += scnprintf(buffer + length, PAGE_SIZE - length, "%s\n", entry->device);
	return length;
}

/* The kernel calls this as the module goes, also when it has failed to load. */
static void maps_free(void *unused)
{
	while (!list_empty(&entries))
		entry_free(list_first_entry(&entries, struct entry, node));
}

static const struct kernel_param_ops maps_ops = { .set = maps_set, .get = maps_get, .free = maps_free };
module_param_cb(maps, &maps_ops, NULL, 0644);
MODULE_PARM_DESC(maps, "DEVICE=MAP gives a card's registers, before binding; DEVICE= forgets them");

bool litepcie_map_find(const struct pci_dev *pci, struct litepcie_map *map)
{
	const struct entry *entry;

	kernel_param_lock(THIS_MODULE);
	entry = entry_find(pci_name(pci));
	if (entry)
		*map = entry->map;
	kernel_param_unlock(THIS_MODULE);
	return entry;
}

static bool registers_fit(u32 offset, u32 bytes, u64 bar_bytes)
{
	return offset == LITEPCIE_ABSENT || (IS_ALIGNED(offset, 4) && (u64)offset + bytes <= bar_bytes);
}

bool litepcie_map_fits(const struct litepcie_map *map, u64 bar_bytes)
{
	for (unsigned int i = 0; i < map->nr_engines; i++) {
		if (!registers_fit(map->engines[i].registers, LITEPCIE_ENGINE_BYTES, bar_bytes) ||
		    !registers_fit(map->engines[i].loopback, 4, bar_bytes))
			return false;
	}
	return registers_fit(map->identifier, 4 * LITEPCIE_NAME_BYTES, bar_bytes) &&
	       registers_fit(map->reset, 4, bar_bytes) && registers_fit(map->msi_clear, 4, bar_bytes) &&
	       registers_fit(map->msi_enable, 4 * map->msi_enable_words, bar_bytes);
}
