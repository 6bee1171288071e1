// SPDX-License-Identifier: GPL-2.0-only
/*
 * safedma's library tier, on QEMU's edu card. The driver keeps its own node, interrupt and ioctls,
 * and has no code that pins, maps, checks a range, queues, waits or cleans up after a process.
 */
#include <linux/fs.h>
#include <linux/interrupt.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/iopoll.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/safedma.h>
#include <linux/uaccess.h>

#include "edu_library.h"

#define EDU_IRQ_STATUS		0x24
#define EDU_IRQ_ACK		0x64
#define EDU_DMA_SOURCE		0x80
#define EDU_DMA_DESTINATION	0x88
#define EDU_DMA_COUNT		0x90
#define EDU_DMA_COMMAND		0x98
#define  EDU_DMA_RUN		BIT(0)
#define  EDU_DMA_TO_HOST	BIT(1)
#define  EDU_DMA_INTERRUPT	BIT(2)
#define EDU_MEMORY		0x40000
/* The card has 4096 bytes, but some versions of QEMU abort at the last one. */
#define EDU_MEMORY_BYTES	4095
#define EDU_TIMEOUT_MS		10000

/* Open files keep this after the card has gone. Only safedma's callbacks use the registers. */
struct edu {
	struct kref references;
	struct safedma_card *card;
	struct miscdevice node;
	char name[32];
	void __iomem *registers;
	int irq;

	/* Not 0 while the card runs a piece that nobody has completed or stopped. */
	atomic64_t ticket;
	u32 length;
};

/* A copy keeps its buffer, since another thread may replace it meanwhile. */
struct edu_mapped_buffer {
	struct kref references;
	struct safedma_mapping *mapping;
};

struct edu_file {
	struct edu *edu;
	spinlock_t lock;	/* guards buffer */
	struct edu_mapped_buffer *buffer;
};

static irqreturn_t edu_interrupt(int irq, void *data)
{
	struct edu *edu = data;
	u32 status = readl(edu->registers + EDU_IRQ_STATUS);
	u64 ticket;

	if (!status || status == U32_MAX)
		return IRQ_NONE;
	writel(status, edu->registers + EDU_IRQ_ACK);
	ticket = atomic64_xchg(&edu->ticket, 0);
	if (ticket)
		safedma_complete(edu->card, ticket, 0, edu->length);
	return IRQ_HANDLED;
}

/* The channel's queue depth is 1, so safedma calls this only while the card is idle. */
static int edu_start(void *context, const struct safedma_piece *piece)
{
	bool to_host = piece->direction == SAFEDMA_FROM_CARD;
	u64 host = piece->segments[0].address, card = EDU_MEMORY + piece->card_offset;
	struct edu *edu = context;

	edu->length = piece->length;
	atomic64_set_release(&edu->ticket, piece->ticket);
	writeq(to_host ? card : host, edu->registers + EDU_DMA_SOURCE);
	writeq(to_host ? host : card, edu->registers + EDU_DMA_DESTINATION);
	writeq(piece->length, edu->registers + EDU_DMA_COUNT);
	writel(EDU_DMA_RUN | EDU_DMA_INTERRUPT | (to_host ? EDU_DMA_TO_HOST : 0),
	       edu->registers + EDU_DMA_COMMAND);
	return 0;
}

/* The card has no abort, so this waits for it. */
static int edu_stop(void *data, unsigned int channel)
{
	struct edu *edu = data;
	u32 command;
	int error;

	atomic64_set(&edu->ticket, 0);
	error = readl_poll_timeout(edu->registers + EDU_DMA_COMMAND, command,
				   !(command & EDU_DMA_RUN) || command == U32_MAX, USEC_PER_MSEC,
				   EDU_TIMEOUT_MS * USEC_PER_MSEC);
	if (error || command == U32_MAX)
		return -EIO;

	/* This piece's interrupt must not pass for the next one's. */
	writel(U32_MAX, edu->registers + EDU_IRQ_ACK);
	readl(edu->registers + EDU_IRQ_STATUS);
	synchronize_irq(edu->irq);
	return 0;
}

static struct safedma_request edu_request(struct edu *edu, unsigned int direction, u64 length,
					  u64 card_offset)
{
	return (struct safedma_request) {
		.direction = direction,
		.length = length,
		.card_offset = card_offset,
		.start = edu_start,
		.context = edu,
		.timeout_ms = EDU_TIMEOUT_MS,
	};
}

static ssize_t edu_transfer(struct file *filp, const char __user *buffer, size_t length,
			    loff_t *position, unsigned int direction)
{
	struct edu_file *file = filp->private_data;
	const struct safedma_request request = edu_request(file->edu, direction, length, *position);
	ssize_t moved = safedma_oneshot(file->edu->card, buffer, &request, NULL);

	if (moved > 0)
		*position += moved;
	return moved;
}

static ssize_t edu_read(struct file *filp, char __user *buffer, size_t length, loff_t *position)
{
	return edu_transfer(filp, buffer, length, position, SAFEDMA_FROM_CARD);
}

static ssize_t edu_write(struct file *filp, const char __user *buffer, size_t length,
			 loff_t *position)
{
	return edu_transfer(filp, buffer, length, position, SAFEDMA_TO_CARD);
}

static void edu_buffer_free(struct kref *references)
{
	struct edu_mapped_buffer *buffer =
		container_of(references, struct edu_mapped_buffer, references);

	safedma_unmap(buffer->mapping);
	kfree(buffer);
}

static void edu_buffer_put(struct edu_mapped_buffer *buffer)
{
	if (buffer)
		kref_put(&buffer->references, edu_buffer_free);
}

static struct edu_mapped_buffer *edu_buffer_get(struct edu_file *file)
{
	struct edu_mapped_buffer *buffer;

	spin_lock(&file->lock);
	buffer = file->buffer;
	if (buffer)
		kref_get(&buffer->references);
	spin_unlock(&file->lock);
	return buffer;
}

static int edu_set_buffer(struct edu_file *file, const void __user *argument)
{
	struct edu_mapped_buffer *buffer;
	struct safedma_mapping *mapping;
	struct safedma_region *region;
	struct edu_buffer range;

	if (copy_from_user(&range, argument, sizeof(range)))
		return -EFAULT;
	region = safedma_pin(u64_to_user_ptr(range.address), range.length, SAFEDMA_BOTH_WAYS, 0,
			     NULL);
	if (IS_ERR(region))
		return PTR_ERR(region);
	mapping = safedma_map(file->edu->card, region, SAFEDMA_BOTH_WAYS, NULL);
	safedma_unpin(region);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);

	buffer = kmalloc(sizeof(*buffer), GFP_KERNEL_ACCOUNT);
	if (!buffer) {
		safedma_unmap(mapping);
		return -ENOMEM;
	}
	kref_init(&buffer->references);
	buffer->mapping = mapping;
	spin_lock(&file->lock);
	swap(file->buffer, buffer);
	spin_unlock(&file->lock);
	edu_buffer_put(buffer);
	return 0;
}

static int edu_copy(struct edu_file *file, const void __user *argument, unsigned int direction)
{
	struct edu_mapped_buffer *buffer;
	struct safedma_request request;
	struct edu_copy copy;
	ssize_t moved;

	if (copy_from_user(&copy, argument, sizeof(copy)))
		return -EFAULT;
	request = edu_request(file->edu, direction, copy.length, copy.card_offset);
	request.offset = copy.buffer_offset;

	buffer = edu_buffer_get(file);
	if (!buffer)
		return -ENOBUFS;
	moved = safedma_move(buffer->mapping, &request, NULL);
	edu_buffer_put(buffer);
	return moved < 0 ? moved : 0;
}

static long edu_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	const void __user *user = (const void __user *)argument;
	struct edu_file *file = filp->private_data;

	switch (command) {
	case EDU_SET_BUFFER:
		return edu_set_buffer(file, user);
	case EDU_TO_CARD:
		return edu_copy(file, user, SAFEDMA_TO_CARD);
	case EDU_FROM_CARD:
		return edu_copy(file, user, SAFEDMA_FROM_CARD);
	default:
		return -ENOTTY;
	}
}

static void edu_free(struct kref *references)
{
	struct edu *edu = container_of(references, struct edu, references);

	if (edu->card)
		safedma_card_put(edu->card);
	kfree(edu);
}

static void edu_put(void *data)
{
	struct edu *edu = data;

	kref_put(&edu->references, edu_free);
}

static int edu_open(struct inode *inode, struct file *filp)
{
	struct edu_file *file = kzalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return -ENOMEM;
	file->edu = container_of(filp->private_data, struct edu, node);
	kref_get(&file->edu->references);
	spin_lock_init(&file->lock);
	filp->private_data = file;
	return 0;
}

static int edu_release(struct inode *inode, struct file *filp)
{
	struct edu_file *file = filp->private_data;

	edu_buffer_put(file->buffer);
	edu_put(file->edu);
	kfree(file);
	return 0;
}

static const struct file_operations edu_operations = {
	.owner = THIS_MODULE,
	.open = edu_open,
	.release = edu_release,
	.read = edu_read,
	.write = edu_write,
	.llseek = no_seek_end_llseek,
	.unlocked_ioctl = edu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static void edu_node_remove(void *node)
{
	misc_deregister(node);
}

static int edu_node_add(struct edu *edu, struct device *dev)
{
	snprintf(edu->name, sizeof(edu->name), "edu-%s", dev_name(dev));
	edu->node = (struct miscdevice) {
		.minor = MISC_DYNAMIC_MINOR,
		.name = edu->name,
		.fops = &edu_operations,
		.parent = dev,
	};
	return misc_register(&edu->node) ?:
	       devm_add_action_or_reset(dev, edu_node_remove, &edu->node);
}

/* With no submit(), the channel is the driver's to run. It only lends it to 'safedma card check'. */
static const struct safedma_channel_config edu_channel = {
	.kind = SAFEDMA_CHANNEL_ADDRESSED,
	.directions = SAFEDMA_BOTH_WAYS,
	.limits = { .max_segments = 1 },
	.check.start = edu_start,
};

static const struct safedma_window_config edu_window = {
	.size = EDU_MEMORY_BYTES,
	.directions = SAFEDMA_BOTH_WAYS,
};

static const struct safedma_card_config edu_config = {
	.api_version = SAFEDMA_API_VERSION,
	.name = "edu-library",
	.dma_bits = 28,
	.ops = { .stop = edu_stop },
	.channels = &edu_channel,
	.nr_channels = 1,
	.windows = &edu_window,
	.nr_windows = 1,
};

static int edu_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct edu *edu = kzalloc(sizeof(*edu), GFP_KERNEL);
	struct device *dev = &pci->dev;
	struct safedma_card *card;
	int error;

	if (!edu)
		return -ENOMEM;
	kref_init(&edu->references);
	error = devm_add_action_or_reset(dev, edu_put, edu) ?: pcim_enable_device(pci);
	if (error)
		return error;
	edu->irq = pci->irq;
	edu->registers = pcim_iomap(pci, 0, 0);
	if (!edu->registers)
		return -ENOMEM;

	card = devm_safedma_card_register(dev, &edu_config, edu);
	if (IS_ERR(card))
		return PTR_ERR(card);
	edu->card = safedma_card_get(card);

	error = devm_request_irq(dev, edu->irq, edu_interrupt, IRQF_SHARED, KBUILD_MODNAME, edu);
	if (error)
		return error;
	pci_set_master(pci);
	return devm_safedma_card_publish(card) ?: edu_node_add(edu, dev);
}

static const struct pci_device_id edu_ids[] = {
	{ PCI_DEVICE(0x1234, 0x11e8) },
	{}
};
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.err_handler = &safedma_pci_error_handlers,
	.driver.pm = &safedma_pm_ops,
};
module_pci_driver(edu_driver);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("An example of safedma's library tier, for QEMU's edu card");
MODULE_LICENSE("GPL");
