// SPDX-License-Identifier: MIT
#include "standin/fleet.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

struct setting {
	char text[1024];
};

static int state_open(const char *name, int flags)
{
	const char *folder = getenv("STANDIN_FOLDER");
	char path[PATH_MAX];

	if (!folder)
		return -1;
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return open(path, flags | O_CLOEXEC, 0666);
}

static struct setting setting_get(const char *name, const char *fallback)
{
	struct setting setting = { "" };
	int fd = state_open(name, O_RDONLY);

	if (fd < 0 || read(fd, setting.text, sizeof(setting.text) - 1) < 0)
		snprintf(setting.text, sizeof(setting.text), "%s", getenv(name) ?: fallback);
	if (fd >= 0)
		close(fd);
	setting.text[strcspn(setting.text, "\n")] = '\0';
	return setting;
}

static void card_add(struct fleet *fleet, const char *text, unsigned int slot)
{
	const char *colon = strchrnul(text, ':');
	char *rest = NULL;
	struct fleet_card card = { .architecture = *colon ? strtoul(colon + 1, &rest, 10) : 0,
				   .is_amd = !strcmp(colon, ":amd"),
				   .pci_bus = 0xe0 + slot };
	unsigned int instances = rest && *rest == ':' ? strtoul(rest + 1, NULL, 10) : 0;

	snprintf(card.name, sizeof(card.name), "%.*s", (int)(colon - text), text);
	for (card.instance = !!instances;
	     card.instance <= instances && fleet->card_count < FLEET_MAX_CARDS; card.instance++) {
		memset(card.uuid, (int)(slot + 0x10 * card.instance), sizeof(card.uuid));
		if (instances)
			snprintf(card.name, sizeof(card.name), "%.*s MIG %u", (int)(colon - text),
				 text, card.instance);
		fleet->cards[fleet->card_count++] = card;
	}
}

static int cards_compare_speed(const void *first, const void *second)
{
	const struct fleet_card *a = first, *b = second;

	return (int)b->architecture - (int)a->architecture ?: a->uuid[0] - b->uuid[0];
}

/* By its number, or by the start of its UUID. */
static const struct fleet_card *card_find(const struct fleet *fleet, const char *word)
{
	for (unsigned int i = 0; i < fleet->card_count; i++) {
		const struct fleet_card *card = &fleet->cards[i];
		char number[16], uuid[16];

		snprintf(number, sizeof(number), "%u", i);
		snprintf(uuid, sizeof(uuid), "%s-%02x", card->instance ? "MIG" : "GPU",
			 card->uuid[0]);
		if (!strcmp(word, number) || !strncmp(word, uuid, strlen(uuid)))
			return card;
	}
	return NULL;
}

/* The list ends at the first word that names no card. */
static void cards_keep_visible(struct fleet *fleet)
{
	const char *list =
		getenv(fleet->cards->is_amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
	const struct fleet all = *fleet;
	const struct fleet_card *card;
	char words[1024], *rest = words;

	if (!list)
		return;
	snprintf(words, sizeof(words), "%s", list);
	for (fleet->card_count = 0; rest && fleet->card_count < FLEET_MAX_CARDS &&
				    (card = card_find(&all, strsep(&rest, ",")));)
		fleet->cards[fleet->card_count++] = *card;
}

/* Before driver 570, a process that could see a MIG instance sees only the first. */
static void cards_keep_one_instance(struct fleet *fleet)
{
	for (unsigned int i = 0; fleet->driver < 12080 && i < fleet->card_count; i++) {
		if (!fleet->cards[i].instance)
			continue;
		fleet->cards[0] = fleet->cards[i];
		fleet->card_count = 1;
	}
}

static void cards_load(struct fleet *fleet)
{
	struct setting cards = setting_get("STANDIN_CARDS", "Stand-in GPU:86");
	unsigned int slot = 1;
	char *rest;

	for (char *text = strtok_r(cards.text, ",", &rest); text;
	     text = strtok_r(NULL, ",", &rest), slot++) {
		if (strcmp(text, "-") != 0)
			card_add(fleet, text, slot);
	}
	/* Unlike NVIDIA's driver, it keeps to the order of the bus unless it is asked. */
	if (!strcmp(getenv("CUDA_DEVICE_ORDER") ?: "", "FASTEST_FIRST"))
		qsort(fleet->cards, fleet->card_count, sizeof(*fleet->cards), cards_compare_speed);
	cards_keep_visible(fleet);
	cards_keep_one_instance(fleet);
}

void fleet_load(struct fleet *fleet, const char *faults)
{
	struct setting driver = setting_get("STANDIN_DRIVER", "13.0");
	char *minor;

	*fleet = (struct fleet){
		.driver = strtoul(driver.text, &minor, 10) * 1000,
		.memory = strtoull(setting_get("STANDIN_MEMORY_MIB", "1024").text, NULL, 10) * MIB,
		.jit_ms = strtoul(setting_get("STANDIN_JIT_MS", "0").text, NULL, 10),
	};
	fleet->driver += *minor ? strtoul(minor + 1, NULL, 10) * 10 : 0;
	snprintf(fleet->faults, sizeof(fleet->faults), " %.250s ", setting_get(faults, "").text);
	cards_load(fleet);
	if (fleet_has_fault(fleet, "crash")) {
		/* A sanitizer's handler would turn this into a report and an ordinary exit. */
		signal(SIGSEGV, SIG_DFL);
		raise(SIGSEGV);
	}
	while (fleet_has_fault(fleet, "hang"))
		pause();
}

bool fleet_has_fault(const struct fleet *fleet, const char *fault)
{
	char word[64];

	snprintf(word, sizeof(word), " %s ", fault);
	return strstr(fleet->faults, word);
}

bool fleet_claim(unsigned int card)
{
	char name[32];
	int fd;

	snprintf(name, sizeof(name), "card%u.lock", card);
	fd = state_open(name, O_RDWR | O_CREAT);
	if (fd < 0 || !flock(fd, LOCK_EX | LOCK_NB))
		return true;
	close(fd);
	return false;
}

void fleet_record(const char *call)
{
	int fd = state_open("calls", O_WRONLY | O_CREAT | O_APPEND);

	if (fd < 0)
		return;
	dprintf(fd, "%s\n", call);
	close(fd);
}
