// SPDX-License-Identifier: GPL-2.0-only
/*
 * An accelerator's driver, on standing mappings and buffers of its own. Its "accelerator" is an XDMA
 * core, whose engines walk host memory by themselves, for ever if asked. Bind it by driver_override.
 */
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/iopoll.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/safedma.h>

#include "accel.h"

#define ENGINES		4	/* Two to the card, and then two to the host. */
#define CONTROL		0x04
#define STATUS		0x40
#define FIRST		0x4080
#define RUNNING		BIT(0)
#define ERRORS		(GENMASK(4, 3) | GENMASK(23, 9))
#define MAGIC		0xad4b0000
#define LAST		BIT(0)

/* It needs no lock: grants come one at a time, and never beside their own mapping's revoke(). */
struct engine {
	const struct safedma_mapping *mapping;
	void __iomem *registers;
	struct { __le32 control, bytes; __le64 source, destination, next; } *descriptor;
	dma_addr_t address;
};

struct accel {
	struct safedma_card *card;
	struct miscdevice node;
	struct engine engines[ENGINES];
};

struct client {
	struct safedma_card *card;
	struct engine *engines;	/* They go at unbind, so only safedma's callbacks use them. */
	struct mutex lock;	/* Guards the rest. mmap() takes it, so nothing is pinned under it. */
	struct xarray mappings;
	const struct accel_call *call;
	struct safedma_mapping *mapping;
};

#define for_each_engine(engine, engines) \
	for (struct engine *engine = (engines); engine != (struct engine *)(engines) + ENGINES; engine++)

static int engine_start(void *context, dma_addr_t host)
{
	const struct client *client = context;
	const struct accel_call *call = client->call;
	const bool to_host = call->flags & ACCEL_TO_HOST;
	struct engine *engine = &client->engines[to_host * ENGINES / 2];

	if (cmpxchg(&engine->mapping, NULL, client->mapping) &&
	    cmpxchg(&(++engine)->mapping, NULL, client->mapping))
		return -EBUSY;
	engine->descriptor->control = cpu_to_le32(MAGIC | (call->flags & ACCEL_FOREVER ? 0 : LAST));
	engine->descriptor->bytes = cpu_to_le32(call->length);
	engine->descriptor->source = cpu_to_le64(to_host ? call->card_offset : host);
	engine->descriptor->destination = cpu_to_le64(to_host ? host : call->card_offset);
	engine->descriptor->next = cpu_to_le64(engine->address);
	writel(0, engine->registers + CONTROL);
	lo_hi_writeq(engine->address, engine->registers + FIRST);
	writel(RUNNING | ERRORS, engine->registers + CONTROL);
	return 0;
}

/* Frees one engine that has finished with the mapping, and says how that went. */
static int engine_poll(void *context, dma_addr_t host)
{
	const struct client *client = context;

	for_each_engine(engine, client->engines) {
		u32 status;

		if (READ_ONCE(engine->mapping) != client->mapping)
			continue;
		status = readl(engine->registers + STATUS);
		if (status & RUNNING)
			return status == U32_MAX ? -EIO : -EAGAIN;
		WRITE_ONCE(engine->mapping, NULL);
		if (status & ERRORS)
			return -EIO;
	}
	return 0;
}

/* Also for stop(), with NULL. An engine cannot abort, so this waits for its descriptor's end. */
static int accel_revoke(void *engines, const struct safedma_mapping *mapping)
{
	int error = 0;

	for_each_engine(engine, engines) {
		u32 status;

		if (mapping && READ_ONCE(engine->mapping) != mapping)
			continue;
		writel(0, engine->registers + CONTROL);
		if (readl_poll_timeout(engine->registers + STATUS, status, !(status & RUNNING), 100,
				       2 * USEC_PER_SEC))
			error = -EBUSY;	/* It stays taken until the reset that follows. */
		else
			xchg(&engine->mapping, NULL);
	}
	return error;
}

/* The card's one channel has no transfers. It is there to answer for the descriptors. */
static int accel_stop(void *engines, unsigned int channel)
{
	return accel_revoke(engines, NULL);
}

static int accel_restore(void *engines)
{
	return accel_revoke(engines, NULL);
}

static int memory_add(struct client *client, struct safedma_region *region)
{
	struct safedma_mapping *mapping =
		safedma_map_standing(client->card, region, SAFEDMA_BOTH_WAYS, NULL, NULL);
	u32 handle;
	int error;

	safedma_unpin(region);
	error = PTR_ERR_OR_ZERO(mapping) ?:
		xa_alloc(&client->mappings, &handle, mapping, XA_LIMIT(0, SZ_1M), GFP_KERNEL);
	if (error)
		safedma_unmap(mapping);
	return error ?: handle;
}

static int memory_use(struct client *client, unsigned int command, const struct accel_call *call)
{
	struct safedma_mapping *mapping = xa_load(&client->mappings, call->handle);
	const struct safedma_grant grant = {
		.offset = call->start, .length = call->length, .directions = SAFEDMA_BOTH_WAYS,
		.start = command == ACCEL_RUN ? engine_start : engine_poll, .context = client,
	};

	if (!mapping)
		return -ENOENT;
	client->call = call;
	client->mapping = mapping;
	if (command == ACCEL_POLL)
		return safedma_grant(mapping, &grant, NULL) ?:
		       safedma_sync_for_cpu(mapping, call->start, call->length, NULL);
	return call->length >= SZ_256M ? -EINVAL :
	       safedma_sync_for_card(mapping, call->start, call->length, NULL) ?:
	       safedma_grant(mapping, &grant, NULL);
}

static long accel_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct client *client = file->private_data;
	struct safedma_mapping *freed;
	struct accel_call call;
	int error;

	if (command < ACCEL_PIN || command > ACCEL_FREE)
		return -ENOTTY;
	if (copy_from_user(&call, (const void __user *)argument, sizeof(call)))
		return -EFAULT;
	if (command == ACCEL_PIN)
		return memory_add(client, safedma_pin(u64_to_user_ptr(call.start), call.length,
						      SAFEDMA_BOTH_WAYS, SAFEDMA_WHOLE_PAGES, NULL));
	if (command == ACCEL_IMPORT)
		return memory_add(client, safedma_pin_dmabuf(call.handle, call.start, call.length,
							     SAFEDMA_BOTH_WAYS, 0, NULL));
	if (command == ACCEL_ALLOC)
		return memory_add(client, safedma_region_alloc_user(client->card, call.length, 0, NULL));
	if (mutex_lock_killable(&client->lock))
		return -EINTR;
	freed = command == ACCEL_FREE ? xa_erase(&client->mappings, call.handle) : NULL;
	error = command == ACCEL_FREE ? -ENOENT : memory_use(client, command, &call);
	mutex_unlock(&client->lock);
	/* This can take seconds, so it must not keep mmap() waiting for the lock. */
	error = freed ? safedma_revoke(freed, NULL) : error;
	safedma_unmap(freed);
	return error;
}

static int accel_mmap(struct file *file, struct vm_area_struct *vma)
{
	const unsigned long pages = 1UL << (ACCEL_MMAP_SHIFT - PAGE_SHIFT);
	struct client *client = file->private_data;
	struct safedma_mapping *mapping;
	int error;

	if (mutex_lock_killable(&client->lock))
		return -EINTR;
	mapping = xa_load(&client->mappings, vma->vm_pgoff / pages);
	error = mapping ? safedma_mmap(mapping, vma->vm_pgoff % pages, vma) : -ENOENT;
	mutex_unlock(&client->lock);
	return error;
}

static int accel_open(struct inode *inode, struct file *file)
{
	struct accel *accel = container_of(file->private_data, struct accel, node);
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return -ENOMEM;
	client->card = safedma_card_get(accel->card);
	client->engines = accel->engines;
	mutex_init(&client->lock);
	xa_init_flags(&client->mappings, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	file->private_data = client;
	return 0;
}

/* It never waits. safedma calls accel_revoke(), and keeps the pages until the card is quiet. */
static int accel_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;
	struct safedma_mapping *mapping;
	unsigned long handle;

	xa_for_each(&client->mappings, handle, mapping)
		safedma_unmap(mapping);
	xa_destroy(&client->mappings);
	safedma_card_put(client->card);
	kfree(client);
	return 0;
}

static const struct file_operations accel_operations = {
	.owner = THIS_MODULE,
	.open = accel_open,
	.release = accel_release,
	.mmap = accel_mmap,
	.unlocked_ioctl = accel_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static const struct safedma_card_config accel_config = {
	.api_version = SAFEDMA_API_VERSION,
	.dma_bits = 64,
	.ops = { .stop = accel_stop, .restore = accel_restore },
	.revoke = accel_revoke,
	.channels = &(const struct safedma_channel_config){ "engines", SAFEDMA_CHANNEL_STREAM,
							    SAFEDMA_BOTH_WAYS },
	.nr_channels = 1,
};

static void accel_node_remove(void *node)
{
	misc_deregister(node);
}

static int accel_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct device *dev = &pci->dev;
	struct accel *accel = devm_kzalloc(dev, sizeof(*accel), GFP_KERNEL);
	const char *name = devm_kasprintf(dev, GFP_KERNEL, "accel-%s", dev_name(dev));
	const int error = pcim_enable_device(pci);
	void __iomem *bar = error ? NULL : pcim_iomap(pci, 1, 0);

	if (!accel || !name || !bar)
		return error ?: -ENOMEM;
	for (int i = 0; i < ENGINES; i++)
		accel->engines[i].registers = bar + i / 2 * 0x1000 + i % 2 * 0x100;
	accel->card = devm_safedma_card_register(dev, &accel_config, accel->engines);
	if (IS_ERR(accel->card))
		return PTR_ERR(accel->card);
	for_each_engine(engine, accel->engines) {
		engine->descriptor = safedma_descriptors_alloc(accel->card, 32, &engine->address);
		if (!engine->descriptor)
			return -ENOMEM;
	}
	pci_set_master(pci);
	accel->node = (struct miscdevice){ MISC_DYNAMIC_MINOR, name, &accel_operations };
	return devm_safedma_card_publish(accel->card) ?: misc_register(&accel->node) ?:
	       devm_add_action_or_reset(dev, accel_node_remove, &accel->node);
}

static struct pci_driver accel_driver = {
	.name = KBUILD_MODNAME,
	.probe = accel_probe,
	.err_handler = &safedma_pci_error_handlers,
	.driver.pm = &safedma_pm_ops,
};
module_pci_driver(accel_driver);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("An example of safedma's standing mappings, for the XDMA core");
MODULE_LICENSE("GPL");
