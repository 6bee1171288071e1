// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>

#include "common/error.h"
#include "common/sized.h"
#include "lib/card/card.h"
#include "lib/card/code.h"

int safedma_card_get_registers(struct safedma_card *card, uint32_t window,
			       struct safedma_registers_info *info)
{
	struct safedma_ioc_registers_info call = { .window = window };
	int ret = node_call(&card->node, SAFEDMA_IOC_REGISTERS_INFO, &call);
	struct safedma_registers_info ours = { .properties = call.properties, .bytes = call.size };

	memcpy(ours.name, call.name, sizeof(ours.name) - 1);
	return ret ?: sized_export(info, &ours, sizeof(ours), "safedma_registers_info");
}

int safedma_card_peek(struct safedma_card *card, uint32_t window, uint64_t offset, uint32_t *value)
{
	struct safedma_ioc_register call = { .window = window, .offset = offset };
	int ret = node_call(&card->node, SAFEDMA_IOC_REGISTER_READ, &call);

	*value = call.value;
	return ret;
}

int safedma_card_poke(struct safedma_card *card, uint32_t window, uint64_t offset, uint32_t value)
{
	struct safedma_ioc_register call = { .window = window, .offset = offset, .value = value };

	return node_call(&card->node, SAFEDMA_IOC_REGISTER_WRITE, &call);
}

int safedma_card_map_registers(struct safedma_card *card, uint32_t window, uint32_t directions,
			       void **address)
{
	const int protection = PROT_READ | (directions & SAFEDMA_TO_CARD ? PROT_WRITE : 0);
	struct safedma_ioc_registers_info call = { .window = window };
	int ret = node_call(&card->node, SAFEDMA_IOC_REGISTERS_INFO, &call);
	void *mapped;

	*address = NULL;
	if (ret)
		return ret;
	if (!directions || directions & ~SAFEDMA_BOTH_WAYS)
		return code_refuse(SAFEDMA_CODE_BAD_DIRECTION, EINVAL, directions, 0);
	if (!call.mmap_offset) {
		error_set(EOPNOTSUPP, "register window %u does not fill its pages", window);
		return error_remedy("use safedma_card_peek() and safedma_card_poke()");
	}
	mapped = mmap(NULL, call.size, protection, MAP_SHARED, card->node.fd,
		      (off_t)call.mmap_offset);
	if (mapped == MAP_FAILED && errno == EPERM)
		return code_refuse(SAFEDMA_CODE_REGISTERS_PRIVILEGED, EPERM, window, 0);
	if (mapped == MAP_FAILED)
		return error_system(errno, "cannot map register window %u", window);
	*address = mapped;
	return 0;
}

int safedma_card_open_interrupt(struct safedma_card *card, uint32_t line)
{
	struct safedma_ioc_interrupt call = { .line = line };

	return node_call(&card->node, SAFEDMA_IOC_INTERRUPT_OPEN, &call) ?: call.fd;
}
