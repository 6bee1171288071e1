// SPDX-License-Identifier: GPL-2.0-only
/* What a driver's read_iter() and write_iter() need: a claim for its open files, and AIO. */
#include <linux/aio.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "api/port.h"
#include "compat/compat.h"
#include "core/card.h"

struct queued_transfer {
	struct safedma_io io;
	struct safedma_port *port;
	struct kiocb *iocb;
	unsigned int climbs;
};

static int plain_errno(const struct safedma_result *result)
{
	return safedma_errno(result);
}

struct safedma_port *safedma_port_create(struct safedma_card *card,
					 const struct safedma_port_config *config)
{
	struct safedma_result result;
	const struct safedma_channel *channel = safedma_channel_find(card, config->channel, &result);
	struct safedma_port *port;

	if (IS_ERR(channel))
		return ERR_CAST(channel);
	if (config->flags & ~(SAFEDMA_PORT_EXCLUSIVE | SAFEDMA_PORT_RELAY) ||
	    (config->flags & SAFEDMA_PORT_RELAY &&
	     (channel->kind != SAFEDMA_CHANNEL_STREAM || channel->directions == SAFEDMA_BOTH_WAYS)))
		return ERR_PTR(-EINVAL);
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return ERR_PTR(-ENOMEM);
	port->card = safedma_card_get(card);
	port->channel = config->channel;
	port->direction = channel->directions;
	port->flags = config->flags;
	port->alignment = max(channel->limits.alignment, channel->line_bytes);
	port->errno_of = config->errno_of ?: plain_errno;
	mutex_init(&port->lock);
	safedma_relay_init(&port->relay);
	return port;
}

void safedma_port_destroy(struct safedma_port *port)
{
	if (IS_ERR_OR_NULL(port))
		return;
	safedma_relay_uninit(&port->relay);
	safedma_card_put(port->card);
	kfree(port);
}

static int port_claim(struct safedma_port *port, u32 wait_ms)
{
	int ret;

	port->claim = safedma_claim(port->card, port->channel, wait_ms, NULL);
	if (IS_ERR(port->claim))
		return PTR_ERR(port->claim);
	ret = port->flags & SAFEDMA_PORT_RELAY ? safedma_relay_open(port) : 0;
	if (ret)
		safedma_claim_release(port->claim);
	return ret;
}

struct safedma_claim *safedma_port_open(struct safedma_port *port, u32 wait_ms)
{
	int ret = mutex_lock_interruptible(&port->lock);

	if (ret)
		return ERR_PTR(ret);
	if (!port->files)
		ret = port_claim(port, wait_ms);
	else if (port->flags & SAFEDMA_PORT_EXCLUSIVE)
		ret = -EBUSY;
	port->files += !ret;
	mutex_unlock(&port->lock);
	return ret ? ERR_PTR(ret) : port->claim;
}

/* While a file is open, no opener holds the lock for long. */
void safedma_port_close(struct safedma_port *port)
{
	mutex_lock(&port->lock);
	if (!--port->files)
		safedma_claim_release(port->claim);
	mutex_unlock(&port->lock);
}

/*
 * A count would hide that the card may still touch the memory, or has lost what was written. The code
 * does not tell the latter, since a timeout keeps its own through the reset that it brings about.
 */
static ssize_t transfer_outcome(const struct safedma_port *port, const struct safedma_io *io,
				unsigned int climbs_before)
{
	const bool misleads = io->result.code == SAFEDMA_CODE_QUARANTINED ||
			      (io->direction == SAFEDMA_TO_CARD &&
			       READ_ONCE(port->card->climbs) != climbs_before);

	if (!io->result.code || (io->bytes && !misleads))
		return io->bytes;
	return port->errno_of(&io->result);
}

static void transfer_done(struct safedma_io *io)
{
	struct queued_transfer *transfer = container_of(io, struct queued_transfer, io);

	safedma_compat_aio_complete(transfer->iocb,
				    transfer_outcome(transfer->port, io, transfer->climbs));
	kfree(transfer);
}

static int transfer_cancel(struct kiocb *iocb)
{
	struct queued_transfer *transfer = iocb->private;

	safedma_io_cancel(transfer->port->claim, &transfer->io);
	return 0;
}

void safedma_port_allow_cancel(struct kiocb *iocb, void *call, int (*cancel)(struct kiocb *iocb))
{
	if (!safedma_compat_is_aio(iocb))
		return;
	iocb->private = call;
	kiocb_set_cancel_fn(iocb, cancel);
}

static ssize_t transfer_queue(struct safedma_port *port, struct kiocb *iocb,
			      const struct safedma_io *io)
{
	struct queued_transfer *transfer = kmalloc(sizeof(*transfer), GFP_KERNEL_ACCOUNT);

	if (!transfer)
		return -ENOMEM;
	*transfer = (struct queued_transfer){ .io = *io, .port = port, .iocb = iocb };
	transfer->climbs = READ_ONCE(port->card->climbs);
	transfer->io.done = transfer_done;
	safedma_port_allow_cancel(iocb, transfer, transfer_cancel);
	if (safedma_submit(port->claim, &transfer->io))
		transfer_done(&transfer->io);
	return -EIOCBQUEUED;
}

/* io_uring can cancel a call that waits in one of its workers, but not one that is queued. */
static bool iocb_waits(struct kiocb *iocb)
{
	return !iocb || is_sync_kiocb(iocb) || !current->mm ||
	       (current->flags & PF_IO_WORKER && !(iocb->ki_flags & IOCB_NOWAIT));
}

ssize_t safedma_port_move(struct safedma_port *port, struct kiocb *iocb, struct safedma_io *io)
{
	const unsigned int climbs = READ_ONCE(port->card->climbs);
	const bool waits = iocb_waits(iocb);

	if (!io->iter || !(io->direction & port->direction))
		return -EINVAL;
	/* Nothing could cancel it, so io_uring is sent to a worker. */
	if (port->flags & SAFEDMA_PORT_RELAY && !waits && iocb->ki_flags & IOCB_NOWAIT &&
	    !safedma_compat_is_aio(iocb))
		return -EAGAIN;
	if (port->flags & SAFEDMA_PORT_RELAY)
		return waits ? safedma_relay_run(port, io) : safedma_relay_queue(port, iocb, io);
	if (!waits)
		return transfer_queue(port, iocb, io);
	return safedma_run(port->claim, io) ? transfer_outcome(port, io, climbs) : io->bytes;
}
