// SPDX-License-Identifier: GPL-2.0-only
/* The h2c and c2h nodes. A channel is claimed from its first open file until its last is closed. */
#include <linux/module.h>
#include <linux/uio.h>

#include "ioctl.h"
#include "xdma.h"

/* Outlasts the stop ladder of an owner that has just died. */
#define CLAIM_WAIT_MS		5000
#define MEASUREMENT_MAX_BYTES	SZ_4M

static unsigned int h2c_timeout = 10;
module_param(h2c_timeout, uint, 0644);
MODULE_PARM_DESC(h2c_timeout, "Seconds that a write may go without progress; 0 is no limit");

static unsigned int c2h_timeout = 10;
module_param(c2h_timeout, uint, 0644);
MODULE_PARM_DESC(c2h_timeout, "Seconds that a read may go without progress; 0 is no limit");

static u32 channel_timeout_ms(const struct xdma_engine *engine)
{
	const u64 seconds = engine->to_host ? READ_ONCE(c2h_timeout) : READ_ONCE(h2c_timeout);

	return min_t(u64, seconds * MSEC_PER_SEC, SAFEDMA_FOREVER_MS) ?: SAFEDMA_FOREVER_MS;
}

/* The errno that AMD's driver gives in the same case, where there is one. */
static int channel_errno(const struct safedma_result *result)
{
	if (result->code == SAFEDMA_CODE_CARD_ERROR && result->asked == EBUSY)
		return -EBUSY;
	if (result->error == ERANGE || result->error == EOVERFLOW || result->error == ECONNRESET)
		return -EIO;
	return -result->error;
}

static ssize_t channel_move(struct file *file, struct kiocb *iocb, const struct iov_iter *iter,
			    u64 card_address, u32 aperture)
{
	const struct xdma_channel *channel = file->private_data;
	const struct xdma_engine *engine = channel->engine;
	struct safedma_io io = {
		.direction = xdma_direction(engine),
		.aperture = aperture,
		.timeout_ms = channel_timeout_ms(engine),
		.iter = iter,
	};

	if (engine->to_host != (iov_iter_rw(iter) == READ) || !iov_iter_count(iter))
		return -EINVAL;
	if (READ_ONCE(engine->xdma->offline))
		return -EBUSY;
	if (engine->stream) {
		io.flags = channel->by_packet ? SAFEDMA_IO_ONE_PACKET : 0;
		return safedma_port_move(channel->port, iocb, &io);
	}
	/* An address below the window wraps, and is refused as one beyond it. */
	io.card_offset = card_address - engine->xdma->base;
	io.flags = READ_ONCE(channel->fixed) ? SAFEDMA_IO_FIXED : 0;
	if (io.flags && !IS_ALIGNED(iov_iter_alignment(iter) | card_address, engine->alignment[true]))
		return -EINVAL;
	return safedma_port_move(channel->port, iocb, &io);
}

/* The file offset is the card address, and stays where it is. */
static ssize_t channel_move_iter(struct kiocb *iocb, struct iov_iter *iter)
{
	return channel_move(iocb->ki_filp, iocb, iter, iocb->ki_pos, 0);
}

static int aperture_move(struct file *file, struct xdma_ioc_aperture __user *theirs, bool to_host)
{
	const struct xdma_channel *channel = file->private_data;
	struct xdma_ioc_aperture call;
	struct iov_iter iter;
	struct iovec memory;
	ssize_t ret;

	if (copy_from_user(&call, theirs, sizeof(call)))
		return -EFAULT;
	if (channel->engine->stream || !call.aperture)
		return -EINVAL;
	memory = (struct iovec){ (void __user *)call.buffer, call.bytes };
	if (!access_ok(memory.iov_base, memory.iov_len))
		return -EFAULT;
	iov_iter_init(&iter, to_host ? READ : WRITE, &memory, 1, call.bytes);
	ret = channel_move(file, NULL, &iter, call.card_address, call.aperture);
	call.error = min_t(ssize_t, ret, 0);
	call.moved = max_t(ssize_t, ret, 0);
	return copy_to_user(theirs, &call, sizeof(call)) ? -EFAULT : call.error;
}

static void measurement_done(struct safedma_io *io)
{
	complete_all(&container_of(io, struct xdma_channel, measurement)->measurement_over);
}

/* One transfer, which the engine repeats until it is cancelled, while its monitor counts cycles. */
static int measurement_start(struct xdma_channel *channel, const struct file *file,
			     const struct xdma_ioc_measurement *call)
{
	struct safedma_card *card = channel->engine->xdma->card;
	struct safedma_io *io = &channel->measurement;
	struct safedma_region *region;
	void *memory;

	/* It could come between two parts of another file's packet. */
	if (channel->measurer || !completion_done(&channel->measurement_over) ||
	    (channel->engine->stream && channel->files > 1))
		return -EBUSY;
	if (call->version != XDMA_MEASUREMENT_VERSION || call->bytes > MEASUREMENT_MAX_BYTES)
		return -EINVAL;
	region = safedma_region_alloc(card, call->bytes, &memory, NULL);
	if (IS_ERR(region))
		return PTR_ERR(region);
	*io = (struct safedma_io){
		.direction = xdma_direction(channel->engine),
		.timeout_ms = SAFEDMA_FOREVER_MS,
		.mapping = safedma_map(card, region, xdma_direction(channel->engine), NULL),
		.length = call->bytes,
		.hint = XDMA_HINT_REPEAT,
		.done = measurement_done,
	};
	safedma_unpin(region);
	if (IS_ERR(io->mapping))
		return PTR_ERR(io->mapping);
	reinit_completion(&channel->measurement_over);
	if (safedma_submit(channel->claim, io))
		measurement_done(io);
	else
		channel->measurer = file;
	safedma_unmap(io->mapping);
	return channel->measurer ? 0 : channel_errno(&io->result);
}

static int measurement_read(struct xdma_channel *channel, struct xdma_ioc_measurement *call)
{
	const unsigned int window = channel->engine->xdma->windows[XDMA_BAR_CONTROL];
	const unsigned int block = xdma_engine_offset(channel->engine);
	struct safedma_card *card = channel->engine->xdma->card;
	u32 low = 0, high = 0;
	int ret;

	call->version = XDMA_MEASUREMENT_VERSION;
	call->bytes = channel->measurement.length;
	call->stopped = completion_done(&channel->measurement_over);
	ret = safedma_registers_read(card, window, block + XDMA_COMPLETED, &call->descriptors);
	for (unsigned int i = 0; !ret && i < ARRAY_SIZE(call->cycles); i++) {
		const unsigned int counter = block + XDMA_MONITOR_COUNTERS + i * sizeof(u64);

		ret = safedma_registers_read(card, window, counter + sizeof(u32), &high) ?:
		      safedma_registers_read(card, window, counter, &low);
		call->cycles[i] = ((u64)high << 32 | low) & XDMA_COUNTER_MASK;
	}
	return ret;
}

static void measurement_cancel(struct xdma_channel *channel)
{
	safedma_io_cancel(channel->claim, &channel->measurement);
	channel->measurer = NULL;
}

static int measurement_ioctl(struct file *file, unsigned int command, void __user *theirs)
{
	struct xdma_channel *channel = file->private_data;
	const bool starts = command == XDMA_IOC_MEASURE_START;
	const bool stops = command == XDMA_IOC_MEASURE_STOP;
	struct xdma_ioc_measurement call = {};
	int ret;

	if (starts && copy_from_user(&call, theirs, sizeof(call)))
		return -EFAULT;
	if (mutex_lock_killable(&channel->lock))
		return -EINTR;
	if (starts)
		ret = measurement_start(channel, file, &call);
	else if (!channel->measurer)
		ret = stops ? -EINVAL : -EPROTO;
	else
		ret = measurement_read(channel, &call);
	if (stops && channel->measurer)
		measurement_cancel(channel);
	mutex_unlock(&channel->lock);
	if (!ret && stops)
		ret = wait_for_completion_killable(&channel->measurement_over);
	return ret ?: !starts && copy_to_user(theirs, &call, sizeof(call)) ? -EFAULT : 0;
}

static long channel_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct xdma_channel *channel = file->private_data;
	const bool may_move = file->f_mode & (channel->engine->to_host ? FMODE_READ : FMODE_WRITE);
	void __user *theirs = (void __user *)argument;
	int fixed = READ_ONCE(channel->fixed);

	switch (command) {
	case XDMA_IOC_FIXED_GET:
		return put_user(fixed, (int __user *)theirs);
	case XDMA_IOC_ALIGNMENT_GET:
		return put_user(channel->engine->alignment[fixed], (int __user *)theirs);
	case XDMA_IOC_FIXED_SET:
		if (get_user(fixed, (int __user *)theirs))
			return -EFAULT;
		if (may_move)
			WRITE_ONCE(channel->fixed, !!fixed);
		return may_move ? 0 : -EBADF;
	case XDMA_IOC_APERTURE_READ:
	case XDMA_IOC_APERTURE_WRITE:
		return may_move ? aperture_move(file, theirs, command == XDMA_IOC_APERTURE_READ) :
				  -EBADF;
	case XDMA_IOC_MEASURE_START:
	case XDMA_IOC_MEASURE_STOP:
	case XDMA_IOC_MEASURE_GET:
		return may_move ? measurement_ioctl(file, command, theirs) : -EBADF;
	default:
		return -EINVAL;
	}
}

static int channel_open(struct inode *inode, struct file *file)
{
	struct xdma_channel *channel = file->private_data;
	struct safedma_claim *claim = safedma_port_open(channel->port, CLAIM_WAIT_MS);

	if (IS_ERR(claim))
		return PTR_ERR(claim);
	mutex_lock(&channel->lock);
	channel->claim = claim;
	channel->files++;
	mutex_unlock(&channel->lock);
	/* It matters only on a stream from the card, which has one opener. */
	WRITE_ONCE(channel->by_packet, file->f_flags & O_TRUNC);
	return 0;
}

static int channel_release(struct inode *inode, struct file *file)
{
	struct xdma_channel *channel = file->private_data;

	mutex_lock(&channel->lock);
	channel->files--;
	if (channel->measurer == file)
		measurement_cancel(channel);
	mutex_unlock(&channel->lock);
	safedma_port_close(channel->port);
	xdma_put(channel->engine->xdma);
	return 0;
}

const struct file_operations xdma_channel_operations = {
	.owner = THIS_MODULE,
	.open = channel_open,
	.release = channel_release,
	.llseek = xdma_node_seek,
	.read_iter = channel_move_iter,
	.write_iter = channel_move_iter,
	.unlocked_ioctl = channel_ioctl,
};

int xdma_channel_init(struct xdma_channel *channel, const struct xdma_engine *engine)
{
	const struct safedma_port_config config = {
		.channel = engine->index,
		.flags = (engine->stream ? SAFEDMA_PORT_RELAY : 0) |
			 (engine->stream && engine->to_host ? SAFEDMA_PORT_EXCLUSIVE : 0),
		.errno_of = channel_errno,
	};

	channel->engine = engine;
	mutex_init(&channel->lock);
	init_completion(&channel->measurement_over);
	complete_all(&channel->measurement_over);
	channel->port = safedma_port_create(engine->xdma->card, &config);
	return PTR_ERR_OR_ZERO(channel->port);
}
