/* SPDX-License-Identifier: GPL-2.0-only */
/* The parameter `windows`, by which `safedma card adopt` tells a driver of a card's memory. */
#ifndef SAFEDMA_CARDS_WINDOW_H
#define SAFEDMA_CARDS_WINDOW_H

#include <linux/kernel.h>
#include <linux/string.h>

struct card_window {
	char device[48];
	u64 base;
	/* 0 if there is none. */
	u64 size;
};

/* Takes DEVICE=BASE:BYTES, or DEVICE= for no window. */
static inline int card_window_parse(struct card_window *window, const char *value)
{
	char copy[128], *text;
	const char *device;

	if (strscpy(copy, value, sizeof(copy)) < 0)
		return -EINVAL;
	*window = (struct card_window){};
	text = strim(copy);
	device = strsep(&text, "=");
	if (!text || strchr(device, '/') || strscpy(window->device, device, sizeof(window->device)) <= 0)
		return -EINVAL;
	if (*text && (kstrtou64(strsep(&text, ":"), 0, &window->base) || !text ||
		      kstrtou64(text, 0, &window->size) || !window->size ||
		      window->size - 1 > U64_MAX - window->base))
		return -EINVAL;
	return 0;
}

/* Appends to the parameter's page, and gives its new length. */
static inline int card_window_show(const struct card_window *window, char *page, int length)
{
	if (!window->size)
		return length;
	return length + scnprintf(page + length, PAGE_SIZE - length, "%s=%#llx:%llu\n",
				  window->device, window->base, window->size);
}

#endif
