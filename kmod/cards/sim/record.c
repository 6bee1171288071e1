// SPDX-License-Identifier: GPL-2.0-only
/* What the card really saw, in order. It is kept only while its file in debugfs is open. */
#include <linux/crc32.h>
#include <linux/debugfs.h>
#include <linux/kfifo.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "sim.h"

#define RECORD_ENTRIES SZ_32K

struct sim_record {
	struct sim *sim;
	struct mutex read_lock;	/* one read() at a time */
	bool overflowed;
	DECLARE_KFIFO(entries, struct sim_entry, RECORD_ENTRIES);
};

void sim_record_add(struct sim *sim, struct sim_entry *entry)
{
	if (!sim_record_is_open(sim))
		return;
	spin_lock(&sim->record_lock);
	entry->time_ns = ktime_get_ns();
	if (sim->record && !kfifo_put(&sim->record->entries, *entry))
		WRITE_ONCE(sim->record->overflowed, true);
	spin_unlock(&sim->record_lock);
}

static int sim_record_visit(void *context, const struct safedma_piece *piece, u8 *host,
			    u32 position, u32 length)
{
	u32 *checksum = context;

	*checksum = ~crc32_le(~*checksum, host, length);
	return 0;
}

/* Carries @checksum on over the first @length bytes of @piece. */
u32 sim_record_checksum(struct sim *sim, const struct safedma_piece *piece, u32 length,
			u32 checksum)
{
	if (sim_record_is_open(sim))
		sim_bus_walk(sim, piece, 0, length, sim_record_visit, &checksum);
	return checksum;
}

static int sim_record_open(struct inode *inode, struct file *filp)
{
	struct sim_record *record = kvmalloc(sizeof(*record), GFP_KERNEL);
	struct sim *sim = inode->i_private;

	if (!record)
		return -ENOMEM;
	record->sim = sim;
	record->overflowed = false;
	mutex_init(&record->read_lock);
	INIT_KFIFO(record->entries);
	if (cmpxchg(&sim->record, NULL, record)) {
		kvfree(record);
		return -EBUSY;
	}
	filp->private_data = record;
	return stream_open(inode, filp);
}

static int sim_record_release(struct inode *inode, struct file *filp)
{
	struct sim_record *record = filp->private_data;

	spin_lock(&record->sim->record_lock);
	WRITE_ONCE(record->sim->record, NULL);
	spin_unlock(&record->sim->record_lock);
	kvfree(record);
	return 0;
}

static ssize_t sim_record_read(struct file *filp, char __user *buffer, size_t length,
			       loff_t *position)
{
	struct sim_record *record = filp->private_data;
	unsigned int copied;
	int error;

	if (READ_ONCE(record->overflowed))
		return -EOVERFLOW;
	if (mutex_lock_killable(&record->read_lock))
		return -EINTR;
	error = kfifo_to_user(&record->entries, buffer, length, &copied);
	mutex_unlock(&record->read_lock);
	return error ?: (ssize_t)copied;
}

static const struct file_operations sim_record_operations = {
	.owner = THIS_MODULE,
	.open = sim_record_open,
	.release = sim_record_release,
	.read = sim_record_read,
};

void sim_record_init(struct sim *sim)
{
	spin_lock_init(&sim->record_lock);
	sim->debugfs = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("record", 0400, sim->debugfs, sim, &sim_record_operations);
}

void sim_record_uninit(struct sim *sim)
{
	debugfs_remove(sim->debugfs);
}
