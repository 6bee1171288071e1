/* SPDX-License-Identifier: MIT */
/* A design under Verilator, as a thing that takes and sends PCIe packets. */
#ifndef LITEPCIE_LOGIC_H
#define LITEPCIE_LOGIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct logic;

/* Both are called from within logic_tick(). A packet may have a word of padding. */
struct logic_listener {
	void (*packet)(void *context, const uint32_t *words, size_t count);
	void (*interrupt)(void *context);
	void *context;
};

struct logic *logic_new(bool dual, struct logic_listener listener);
void logic_free(struct logic *logic);

void logic_send(struct logic *logic, const uint32_t *words, size_t count);
bool logic_has_input(const struct logic *logic);

/* One clock cycle. True if anything crossed the link. */
bool logic_tick(struct logic *logic);

#ifdef __cplusplus
}
#endif

#endif
