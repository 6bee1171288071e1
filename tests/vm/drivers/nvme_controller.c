// SPDX-License-Identifier: GPL-2.0-only
/* The controller as a whole: switching it off and on, and its admin commands, which are polled. */
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/iopoll.h>
#include <linux/string.h>

#include "nvme_card.h"

#define POLL_US		200
#define TIMEOUT_US	(20 * USEC_PER_SEC)
/* Identify pads the field with spaces. */
#define TEST_SERIAL	"safedma-test        "

/* Unplugged, or switched off by a reset of its link. */
static bool controller_cannot_answer(struct nvme_card *nvme)
{
	const u32 status = readl(nvme->registers + NVME_REG_CSTS);

	return status == U32_MAX || !(status & NVME_CSTS_RDY);
}

static int controller_wait_ready(struct nvme_card *nvme, u32 ready)
{
	u32 status;
	int error;

	error = readl_poll_timeout(nvme->registers + NVME_REG_CSTS, status,
				   status == U32_MAX || (status & NVME_CSTS_RDY) == ready,
				   POLL_US, TIMEOUT_US);
	return status == U32_MAX ? -ENODEV : error;
}

/* The controller drops its ready bit once it has ended every command and deleted every queue. */
int controller_disable(struct nvme_card *nvme)
{
	writel(0, nvme->registers + NVME_REG_CC);
	return controller_wait_ready(nvme, 0);
}

int controller_enable(struct nvme_card *nvme)
{
	int error = controller_disable(nvme);

	if (error)
		return error;

	queue_pair_rewind(&nvme->admin);
	nvme->admin_stuck = false;
	pci_set_master(nvme->pci);
	writel((PAIR_ENTRIES - 1) << 16 | (PAIR_ENTRIES - 1), nvme->registers + NVME_REG_AQA);
	lo_hi_writeq(nvme->admin.commands_address, nvme->registers + NVME_REG_ASQ);
	lo_hi_writeq(nvme->admin.completions_address, nvme->registers + NVME_REG_ACQ);
	writel(NVME_CC_ENABLE | NVME_CC_IOSQES | NVME_CC_IOCQES, nvme->registers + NVME_REG_CC);
	return controller_wait_ready(nvme, NVME_CSTS_RDY);
}

static int controller_run(struct nvme_card *nvme, const struct nvme_command *command)
{
	struct queue_pair *admin = &nvme->admin;
	bool answered;
	int error;
	u16 id;

	queue_pair_push(admin, command);
	writel(admin->tail, admin->tail_doorbell);
	read_poll_timeout(queue_pair_pop, answered, answered || controller_cannot_answer(nvme),
			  POLL_US, TIMEOUT_US, false, admin, &id, &error);
	nvme->admin_stuck = !answered;
	return answered ? error : -ETIMEDOUT;
}

int controller_ask(struct nvme_card *nvme, const struct nvme_command *command)
{
	int error;

	mutex_lock(&nvme->admin_lock);
	error = nvme->admin_stuck ? -EIO : controller_run(nvme, command);
	mutex_unlock(&nvme->admin_lock);
	return error;
}

static int controller_describe(struct nvme_card *nvme, u8 what, u32 namespace, dma_addr_t address)
{
	const struct nvme_command command = { .identify = {
		.opcode = nvme_admin_identify,
		.nsid = cpu_to_le32(namespace),
		.dptr.prp1 = cpu_to_le64(address),
		.cns = what,
	} };

	return controller_ask(nvme, &command);
}

/* Refuses every disk but the guest rig's own. */
int controller_identify(struct nvme_card *nvme, u64 *namespace_bytes)
{
	struct device *dev = &nvme->pci->dev;
	union {
		struct nvme_id_ctrl controller;
		struct nvme_id_ns namespace;
	} *id;
	dma_addr_t address;
	int error;

	id = safedma_descriptors_alloc(nvme->card, sizeof(*id), &address);
	if (!id)
		return -ENOMEM;

	error = controller_describe(nvme, NVME_ID_CNS_CTRL, 0, address);
	if (error)
		return error;
	if (memcmp(id->controller.sn, TEST_SERIAL, sizeof(id->controller.sn)))
		return dev_err_probe(dev, -ENODEV, "left alone: its serial is not safedma-test\n");

	error = controller_describe(nvme, NVME_ID_CNS_NS, CARD_NAMESPACE, address);
	if (error)
		return error;
	if (id->namespace.lbaf[id->namespace.flbas & NVME_NS_FLBAS_LBA_MASK].ds != CARD_BLOCK_SHIFT)
		return dev_err_probe(dev, -ENODEV, "left alone: its blocks are not 512 bytes\n");

	*namespace_bytes = le64_to_cpu(id->namespace.nsze) << CARD_BLOCK_SHIFT;
	return 0;
}
