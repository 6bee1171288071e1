// SPDX-License-Identifier: GPL-2.0-only
/* The /dev/xdmaN_* nodes, and what those for registers, user interrupts and JTAG do. */
#include <linux/module.h>
#include <linux/namei.h>
#include <linux/poll.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "ioctl.h"
#include "xdma.h"

#define JTAG_MAX_BITS	(8 * SZ_1M)
#define JTAG_POLLS	100

/* Within one card's range. Those of a channel add its number, and 4 more for C2H. */
enum {
	MINOR_USER = 0,
	MINOR_CONTROL = 1,
	MINOR_JTAG = 2,
	MINOR_EVENTS = 10,
	MINOR_CHANNELS = 32,
	MINOR_RAW_DESCRIPTORS = 64,
	MINOR_BYPASS = 100,
	MINORS_PER_CARD = 128,
};

static int major;
static struct class node_class = { .name = "xdma" };
static DEFINE_XARRAY_ALLOC(cards);

static unsigned int file_minor(const struct file *file)
{
	return iminor(file_inode(file)) % MINORS_PER_CARD;
}

static int node_release(struct inode *inode, struct file *file)
{
	xdma_put(file->private_data);
	return 0;
}

/* -1, which safedma refuses, if the design has no such BAR. */
static unsigned int file_window(const struct file *file)
{
	const struct xdma *xdma = file->private_data;
	const unsigned int minor = file_minor(file);

	return xdma->windows[minor == MINOR_USER ? XDMA_BAR_USER :
			     minor == MINOR_CONTROL ? XDMA_BAR_CONTROL : XDMA_BAR_BYPASS];
}

/* A call moves one register, however many bytes it names. */
static ssize_t registers_read(struct file *file, char __user *to, size_t count, loff_t *offset)
{
	const struct xdma *xdma = file->private_data;
	u32 value;
	int ret;

	if (count < sizeof(value) || !IS_ALIGNED(*offset, sizeof(value)))
		return -EPROTO;
	ret = safedma_registers_read(xdma->card, file_window(file), *offset, &value) ?:
	      put_user(value, (u32 __user *)to);
	if (ret)
		return ret;
	*offset += sizeof(value);
	return sizeof(value);
}

static ssize_t registers_write(struct file *file, const char __user *from, size_t count,
			       loff_t *offset)
{
	const struct xdma *xdma = file->private_data;
	u32 value;
	int ret;

	if (count < sizeof(value) || !IS_ALIGNED(*offset, sizeof(value)))
		return -EPROTO;
	/* The opener counts too, or a privileged program's output could be led here. */
	if (file_minor(file) == MINOR_CONTROL && !file_ns_capable(file, &init_user_ns, CAP_SYS_RAWIO))
		return -EPERM;
	ret = get_user(value, (const u32 __user *)from) ?:
	      safedma_registers_write(xdma->card, file_window(file), *offset, value);
	if (ret)
		return ret;
	*offset += sizeof(value);
	return sizeof(value);
}

static int registers_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct xdma *xdma = file->private_data;
	const int ret = safedma_registers_mmap(xdma->card, file_window(file), vma->vm_pgoff, vma);

	return ret == -ERANGE ? -EINVAL : ret;
}

static int info_give(const struct pci_dev *pci, struct xdma_ioc_info __user *theirs)
{
	struct xdma_ioc_info info;
	u32 magic;

	if (get_user(magic, &theirs->magic))
		return -EFAULT;
	if (magic != XDMA_INFO_MAGIC)
		return -ENOTTY;
	memset(&info, 0, sizeof(info));
	info.vendor = pci->vendor;
	info.device = pci->device;
	info.subsystem_vendor = pci->subsystem_vendor;
	info.subsystem_device = pci->subsystem_device;
	info.driver_version = XDMA_INFO_DRIVER_VERSION;
	info.domain = pci_domain_nr(pci->bus);
	info.bus = pci->bus->number;
	info.slot = PCI_SLOT(pci->devfn);
	info.function = PCI_FUNC(pci->devfn);
	return copy_to_user(theirs, &info, sizeof(info)) ? -EFAULT : 0;
}

static long registers_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct xdma *xdma = file->private_data;

	switch (command) {
	case XDMA_IOC_INFO:
		return info_give(xdma->pci, (void __user *)argument);
	case XDMA_IOC_OFFLINE:
	case XDMA_IOC_ONLINE:
		/* These end the transfers of every user. */
		return capable(CAP_SYS_ADMIN) ? xdma_set_offline(xdma, command == XDMA_IOC_OFFLINE) :
						-EPERM;
	default:
		return -ENOTTY;
	}
}

static const struct file_operations registers_operations = {
	.owner = THIS_MODULE,
	.release = node_release,
	.llseek = xdma_node_seek,
	.read = registers_read,
	.write = registers_write,
	.mmap = registers_mmap,
	.unlocked_ioctl = registers_ioctl,
};

/* All files of a node share what has been seen, so each interrupt goes to one reader. */
static ssize_t events_read(struct file *file, char __user *to, size_t count, loff_t *offset)
{
	const unsigned int line = file_minor(file) - MINOR_EVENTS;
	struct xdma *xdma = file->private_data;
	s64 raised;

	if (count != sizeof(u32) || !IS_ALIGNED(*offset, sizeof(u32)))
		return -EPROTO;
	raised = safedma_interrupt_take(xdma->card, line, &xdma->lines[line].seen, true);
	return raised < 0 ? raised : put_user(1, (u32 __user *)to) ?: (ssize_t)sizeof(u32);
}

static __poll_t events_poll(struct file *file, poll_table *table)
{
	const unsigned int line = file_minor(file) - MINOR_EVENTS;
	struct xdma *xdma = file->private_data;

	return safedma_interrupt_poll(xdma->card, line, &xdma->lines[line].seen, file, table);
}

static const struct file_operations events_operations = {
	.owner = THIS_MODULE,
	.release = node_release,
	.read = events_read,
	.poll = events_poll,
};

static int jtag_shift(struct xdma *xdma, u32 bits, u32 tms, u32 tdi, u32 *tdo)
{
	const unsigned int window = xdma->windows[XDMA_BAR_USER];
	struct safedma_card *card = xdma->card;
	u32 shifting = 1;
	int ret = safedma_registers_write(card, window, XDMA_JTAG_BITS, bits) ?:
		  safedma_registers_write(card, window, XDMA_JTAG_TMS, tms) ?:
		  safedma_registers_write(card, window, XDMA_JTAG_TDI, tdi) ?:
		  safedma_registers_write(card, window, XDMA_JTAG_SHIFT, shifting);

	for (int polls = 0; !ret && shifting & 1; polls++)
		ret = polls == JTAG_POLLS ? -ETIMEDOUT :
		      safedma_registers_read(card, window, XDMA_JTAG_SHIFT, &shifting);
	return ret ?: safedma_registers_read(card, window, XDMA_JTAG_TDO, tdo);
}

/* @words holds TMS and then TDI, in whose place TDO is left. */
static int jtag_scan(struct xdma *xdma, const struct xdma_ioc_jtag *scan, __le32 *words, u32 count)
{
	int ret = mutex_lock_killable(&xdma->jtag_lock);
	u32 tdo;

	if (ret)
		return ret;
	for (u32 i = 0; !ret && i < count; i++) {
		ret = fatal_signal_pending(current) ? -EINTR :
		      jtag_shift(xdma, min(scan->bits - 32 * i, 32U), le32_to_cpu(words[i]),
				 le32_to_cpu(words[count + i]), &tdo);
		if (!ret && scan->operation == XDMA_JTAG_SCAN)
			words[count + i] = cpu_to_le32(tdo);
		cond_resched();
	}
	mutex_unlock(&xdma->jtag_lock);
	return ret;
}

static long jtag_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct xdma_ioc_jtag scan;
	u32 bytes, count;
	__le32 *words;
	int ret = -EFAULT;

	if (command != XDMA_IOC_JTAG)
		return -ENOTTY;
	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if (copy_from_user(&scan, (void __user *)argument, sizeof(scan)))
		return -EFAULT;
	if ((scan.operation != XDMA_JTAG_SCAN && scan.operation != XDMA_JTAG_ECHO) ||
	    scan.bits > JTAG_MAX_BITS)
		return -EINVAL;
	bytes = DIV_ROUND_UP(scan.bits, BITS_PER_BYTE);
	count = DIV_ROUND_UP(bytes, sizeof(*words));
	words = kvcalloc(2 * count, sizeof(*words), GFP_KERNEL_ACCOUNT);
	if (!words)
		return -ENOMEM;
	if (!copy_from_user(words, (void __user *)scan.tms, bytes) &&
	    !copy_from_user(words + count, (void __user *)scan.tdi, bytes))
		ret = jtag_scan(file->private_data, &scan, words, count);
	if (!ret && copy_to_user((void __user *)scan.tdo, words + count, bytes))
		ret = -EFAULT;
	kvfree(words);
	return ret;
}

static const struct file_operations jtag_operations = {
	.owner = THIS_MODULE,
	.release = node_release,
	.unlocked_ioctl = jtag_ioctl,
};

loff_t xdma_node_seek(struct file *file, loff_t offset, int whence)
{
	return generic_file_llseek_size(file, offset, whence, OFFSET_MAX, U32_MAX);
}

static unsigned int engine_minor(const struct xdma_engine *engine)
{
	return XDMA_CHANNELS_EACH_WAY * engine->to_host + engine->number;
}

static void file_set_operations(struct file *file, const struct file_operations *operations)
{
	replace_fops(file, fops_get(operations));
}

static int channel_node_open(struct xdma *xdma, struct inode *inode, struct file *file)
{
	for (unsigned int i = 0; i < xdma->nr_engines; i++) {
		if (file_minor(file) == MINOR_CHANNELS + engine_minor(&xdma->engines[i])) {
			file->private_data = &xdma->channels[i];
			file_set_operations(file, &xdma_channel_operations);
			return file->f_op->open(inode, file);
		}
	}
	return -ENXIO;
}

static int node_open(struct inode *inode, struct file *file)
{
	struct xdma *xdma;
	int ret = 0;

	xa_lock(&cards);
	xdma = xa_load(&cards, iminor(inode) / MINORS_PER_CARD);
	if (xdma)
		kref_get(&xdma->refs);
	xa_unlock(&cards);
	if (!xdma)
		return -ENODEV;

	file->private_data = xdma;
	switch (file_minor(file)) {
	case MINOR_USER:
	case MINOR_CONTROL:
	case MINOR_BYPASS:
		file_set_operations(file, &registers_operations);
		break;
	case MINOR_JTAG:
		file_set_operations(file, &jtag_operations);
		break;
	case MINOR_EVENTS ... MINOR_EVENTS + XDMA_USER_INTERRUPTS - 1:
		file_set_operations(file, &events_operations);
		break;
	case MINOR_RAW_DESCRIPTORS ... MINOR_RAW_DESCRIPTORS + XDMA_MAX_ENGINES - 1:
		dev_warn_ratelimited(&xdma->pci->dev,
				     "descriptor bypass is refused: a raw descriptor could name any memory\n");
		ret = -EOPNOTSUPP;
		break;
	default:
		ret = channel_node_open(xdma, inode, file);
	}
	if (ret)
		xdma_put(xdma);
	return ret;
}

static const struct file_operations node_operations = {
	.owner = THIS_MODULE,
	.open = node_open,
};

static int node_add(struct xdma *xdma, unsigned int minor, const char *prefix, const char *name)
{
	return PTR_ERR_OR_ZERO(device_create(&node_class, &xdma->pci->dev,
					     MKDEV(major, xdma->index * MINORS_PER_CARD + minor),
					     NULL, "xdma%u_%s%s", xdma->index, prefix, name));
}

static void nodes_remove(void *data)
{
	const struct xdma *xdma = data;

	for (unsigned int minor = 0; minor < MINORS_PER_CARD; minor++)
		device_destroy(&node_class, MKDEV(major, xdma->index * MINORS_PER_CARD + minor));
	xa_erase(&cards, xdma->index);
}

int xdma_nodes_add(struct xdma *xdma)
{
	const bool bypass = xdma->windows[XDMA_BAR_BYPASS] >= 0;
	char line[4];
	int ret = 0;

	mutex_init(&xdma->jtag_lock);
	for (unsigned int i = 0; !ret && i < xdma->nr_engines; i++)
		ret = xdma_channel_init(&xdma->channels[i], &xdma->engines[i]);
	ret = ret ?: xa_alloc(&cards, &xdma->index, xdma, XA_LIMIT(0, XDMA_MAX_CARDS - 1), GFP_KERNEL) ?:
	      devm_add_action_or_reset(&xdma->pci->dev, nodes_remove, xdma) ?:
	      node_add(xdma, MINOR_CONTROL, "", "control");
	if (!ret && xdma->windows[XDMA_BAR_USER] >= 0)
		ret = node_add(xdma, MINOR_USER, "", "user") ?: node_add(xdma, MINOR_JTAG, "", "xvc");
	if (!ret && bypass)
		ret = node_add(xdma, MINOR_BYPASS, "", "bypass");
	for (unsigned int i = 0; !ret && i < XDMA_USER_INTERRUPTS; i++) {
		snprintf(line, sizeof(line), "%u", i);
		ret = node_add(xdma, MINOR_EVENTS + i, "events_", line);
	}
	for (unsigned int i = 0; !ret && i < xdma->nr_engines; i++) {
		const struct xdma_engine *engine = &xdma->engines[i];

		ret = node_add(xdma, MINOR_CHANNELS + engine_minor(engine), "", engine->name);
		if (!ret && bypass)
			ret = node_add(xdma, MINOR_RAW_DESCRIPTORS + engine_minor(engine), "bypass_",
				       engine->name);
	}
	return ret;
}

int xdma_nodes_init(void)
{
	struct path path;
	int ret;

	/* Registering a class twice fails too, but with a stack trace in place of the reason. */
	if (!kern_path("/sys/class/xdma", 0, &path)) {
		path_put(&path);
		pr_err(KBUILD_MODNAME ": another driver owns the class xdma; unload it first\n");
		return -EEXIST;
	}
	ret = class_register(&node_class);
	if (ret)
		return ret;
	major = __register_chrdev(0, 0, XDMA_MAX_CARDS * MINORS_PER_CARD, "xdma", &node_operations);
	if (major < 0)
		class_unregister(&node_class);
	return min(major, 0);
}

void xdma_nodes_uninit(void)
{
	__unregister_chrdev(major, 0, XDMA_MAX_CARDS * MINORS_PER_CARD, "xdma");
	class_unregister(&node_class);
}
