// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads and writes on a stream whose engine cannot give up a piece. It never gets the caller's
 * memory, but only one of two buffers of the kernel's. A call that ends early just stops waiting
 * for that buffer, and the next call takes it over. When the claim goes, the driver parks it.
 *
 * Nothing is read ahead. Many streams never end a packet, and their data shows only when a piece is
 * full, so each piece is as long as what the call still wants.
 *
 * Calls queue, and the first owns the buffers. A call that waits advances in its own task, and an
 * asynchronous one in its work item. No lock is held while user memory is touched.
 */
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "api/port.h"
#include "base/locks.h"
#include "compat/compat.h"
#include "engine/client.h"

#define relay_workqueue (safedma_workqueues[SAFEDMA_WORK_RELAYS])

#define BUFFER_BYTES	SZ_256K
/* A signal does not cut a packet that is still moving at least this often. */
#define SIGNAL_GRACE	(HZ / 4)

struct relay_call {
	struct list_head node;
	struct safedma_port *port;
	struct iov_iter iter;
	unsigned long start_time;
	long timeout;
	size_t moved;
	bool mid_packet;

	/* Reading: the bytes that may still be taken, of so many in all. */
	size_t room;
	size_t length;
	bool one_packet;
	/* Writing: the bytes that wait in the spare buffer, and why no more can be put there. */
	size_t staged;
	int fault;

	/* Only for an asynchronous call. */
	struct kiocb *iocb;
	struct mm_struct *mm;
	const void *segments;
	struct delayed_work work;
	bool cancelled;
};

static void relay_wake_first(struct safedma_relay *relay)
{
	struct relay_call *call = list_first_entry_or_null(&relay->calls, struct relay_call, node);

	lockdep_assert_held(&relay->lock);
	if (call && call->iocb)
		mod_delayed_work(relay_workqueue, &call->work, 0);
	else
		wake_up_all(&relay->wait);
}

/* A reset between two buffers fails neither, but has cut their packet. */
static bool relay_packet_cut(struct safedma_relay *relay)
{
	const struct safedma_card *card = container_of(relay, struct safedma_port, relay)->card;

	return relay->packet_open && relay->climbs != READ_ONCE(card->climbs);
}

static void buffer_done(struct safedma_io *io)
{
	struct safedma_relay *relay = container_of(io, struct safedma_relay, io);
	unsigned long flags;

	if (!io->result.code && relay_packet_cut(relay))
		safedma_fail(&io->result, SAFEDMA_CODE_CARD_RESET);
	/* A write that failed may have left any part of its packet with the card. */
	if (io->result.code && io->direction == SAFEDMA_TO_CARD)
		relay->packet_open |= !!(io->flags & SAFEDMA_IO_MORE);
	else if (io->result.code != SAFEDMA_CODE_CANCELLED)
		relay->packet_open = !io->result.code && (io->flags & SAFEDMA_IO_MORE ||
							  io->packet & SAFEDMA_PACKET_CONTINUES);
	spin_lock_irqsave(&relay->lock, flags);
	WRITE_ONCE(relay->progress_time, jiffies);
	/* Pairs with relay_in_flight(), so that the transfer's results are seen. */
	smp_store_release(&relay->in_flight, false);
	relay_wake_first(relay);
	spin_unlock_irqrestore(&relay->lock, flags);
}

static bool relay_in_flight(const struct safedma_relay *relay)
{
	/* Pairs with buffer_done(). */
	return smp_load_acquire(&relay->in_flight);
}

static struct safedma_relay_buffer *relay_spare(struct safedma_relay *relay)
{
	return &relay->buffers[!relay->latest];
}

/* Hands the spare buffer to the engine. A refusal is collected like any other result. */
static void buffer_submit(struct safedma_port *port, size_t bytes, unsigned int flags)
{
	struct safedma_relay *relay = &port->relay;

	relay->io = (struct safedma_io){
		.direction = port->direction,
		.timeout_ms = SAFEDMA_FOREVER_MS,
		.mapping = relay_spare(relay)->mapping,
		.length = bytes,
		.flags = flags,
		.done = buffer_done,
	};
	relay->latest = !relay->latest;
	relay->uncollected = true;
	if (!relay->packet_open)
		relay->climbs = READ_ONCE(port->card->climbs);
	if (relay_packet_cut(relay)) {
		/* The card may have had the packet's start only after its reset. */
		relay->packet_open = port->direction == SAFEDMA_TO_CARD;
		safedma_fail(&relay->io.result, SAFEDMA_CODE_CARD_RESET);
		return;
	}
	WRITE_ONCE(relay->in_flight, true);
	if (safedma_submit(port->claim, &relay->io))
		WRITE_ONCE(relay->in_flight, false);
}

static void read_ask(struct relay_call *call)
{
	struct safedma_relay *relay = &call->port->relay;

	if (call->room && !relay->uncollected)
		buffer_submit(call->port, min(round_up(call->room, call->port->alignment),
						 relay_spare(relay)->size), 0);
}

/* Copies out what has come, while the engine fills the other buffer. */
static int read_take(struct relay_call *call)
{
	struct safedma_relay *relay = &call->port->relay;
	const size_t bytes = min(relay->unread_bytes, call->room);
	size_t copied;

	call->room -= bytes;
	call->mid_packet = bytes < relay->unread_bytes || !relay->unread_ends_packet;
	/* A packet's end uses up its page, as on a card that is given the caller's pages. */
	if (!call->mid_packet && call->moved + bytes)
		call->room -= call->one_packet ? call->room :
			      min(call->room, -(call->length - call->room) % PAGE_SIZE);
	read_ask(call);

	copied = copy_to_iter(relay->unread, bytes, &call->iter);
	relay->unread += copied;
	relay->unread_bytes -= copied;
	call->moved += copied;
	return copied < bytes ? -EFAULT : 0;
}

static int read_advance(struct relay_call *call)
{
	struct safedma_relay *relay = &call->port->relay;
	int ret = 0;

	while (call->room && !ret) {
		if (!relay->unread_bytes) {
			read_ask(call);
			if (relay_in_flight(relay))
				return -EINPROGRESS;
			/* The failure is left for the next read, so that the gap is never silent. */
			if (relay->io.result.code && call->moved)
				return 0;
			relay->uncollected = false;
			if (relay->io.result.code)
				return call->port->errno_of(&relay->io.result);
			relay->unread = relay->buffers[relay->latest].memory;
			relay->unread_bytes = relay->io.bytes;
			relay->unread_ends_packet = relay->io.packet & SAFEDMA_PACKET_ENDED;
		}
		ret = read_take(call);
	}
	return ret;
}

/* Fills the spare buffer while the engine sends the other. The whole call is one packet. */
static int write_advance(struct relay_call *call)
{
	struct safedma_relay *relay = &call->port->relay;

	for (;;) {
		const struct safedma_relay_buffer *spare = relay_spare(relay);
		const size_t bytes = min(iov_iter_count(&call->iter), spare->size);

		if (!call->staged && !call->fault) {
			call->fault = copy_from_iter_full(spare->memory, bytes, &call->iter) ? 0 : -EFAULT;
			call->staged = call->fault ? 0 : bytes;
		}
		if (relay_in_flight(relay))
			return -EINPROGRESS;
		if (call->mid_packet) {
			call->moved += relay->io.bytes;
			if (relay->io.result.code)
				return call->port->errno_of(&relay->io.result);
		} else if (relay->packet_open) {
			/* An earlier call gave up, and a stop() tells the driver so. */
			relay->packet_open = false;
			safedma_channel_rest(&call->port->card->channels[call->port->channel]);
		}
		if (!call->staged)
			return call->fault;
		buffer_submit(call->port, call->staged,
			      iov_iter_count(&call->iter) ? SAFEDMA_IO_MORE : 0);
		call->staged = 0;
		call->mid_packet = true;
	}
}

static bool call_is_first(const struct relay_call *call)
{
	struct safedma_relay *relay = &call->port->relay;
	bool first;

	spin_lock_irq(&relay->lock);
	first = list_is_first(&call->node, &relay->calls);
	spin_unlock_irq(&relay->lock);
	return first;
}

/* The jiffies until the call, and the stream as a whole, have stood still for @patience. */
static long call_time_left(const struct relay_call *call, long patience)
{
	const unsigned long progress_time = READ_ONCE(call->port->relay.progress_time);
	const unsigned long now = jiffies;

	if (patience == MAX_SCHEDULE_TIMEOUT)
		return patience;
	return max_t(long, 0, patience - min(now - call->start_time, now - progress_time));
}

/* Never waits for the card. Gives -EINPROGRESS until the call is over. */
static int call_advance(struct relay_call *call)
{
	int ret = -EINPROGRESS;

	if (call_is_first(call))
		ret = call->port->direction == SAFEDMA_FROM_CARD ? read_advance(call) : write_advance(call);
	return ret == -EINPROGRESS && !call_time_left(call, call->timeout) ? -ETIMEDOUT : ret;
}

static void call_init(struct relay_call *call, struct safedma_port *port,
		      const struct safedma_io *io)
{
	call->port = port;
	call->length = iov_iter_count(io->iter);
	call->room = call->length;
	call->one_packet = io->flags & SAFEDMA_IO_ONE_PACKET;
	call->start_time = jiffies;
	call->timeout = safedma_wait_jiffies(io->timeout_ms);
	INIT_LIST_HEAD(&call->node);
}

static void call_begin(struct relay_call *call)
{
	struct safedma_relay *relay = &call->port->relay;

	spin_lock_irq(&relay->lock);
	list_add_tail(&call->node, &relay->calls);
	if (call->iocb)
		mod_delayed_work(relay_workqueue, &call->work, 0);
	spin_unlock_irq(&relay->lock);
}

static ssize_t call_end(struct relay_call *call, int error)
{
	struct safedma_relay *relay = &call->port->relay;

	spin_lock_irq(&relay->lock);
	list_del_init(&call->node);
	relay_wake_first(relay);
	spin_unlock_irq(&relay->lock);
	if (call->port->direction == SAFEDMA_FROM_CARD || !error)
		return call->moved ?: error;
	/* The card may yet send more than has moved, so nothing must invite the caller to go on. */
	return error == -EINTR ? -ETIMEDOUT : error;
}

/* The list's head is looked at without its lock, which a waker holds. call_advance() looks again. */
static bool call_may_advance(const struct relay_call *call)
{
	const struct safedma_relay *relay = &call->port->relay;

	return READ_ONCE(relay->calls.next) == &call->node &&
	       (!relay_in_flight(relay) || relay->unread_bytes);
}

ssize_t safedma_relay_run(struct safedma_port *port, const struct safedma_io *io)
{
	struct relay_call *call = &(struct relay_call){ .iter = *io->iter };
	wait_queue_head_t *wait = &port->relay.wait;
	int ret;

	call_init(call, port, io);
	call_begin(call);
	while ((ret = call_advance(call)) == -EINPROGRESS) {
		if (wait_event_interruptible_timeout(*wait, call_may_advance(call),
						     call_time_left(call, call->timeout)) >= 0 &&
		    !fatal_signal_pending(current))
			continue;
		/* Only a call that has left nothing behind may be restarted. */
		if (!call->mid_packet)
			return call_end(call, -ERESTARTNOHAND);
		if (fatal_signal_pending(current) || freezing(current) ||
		    wait_event_killable_timeout(*wait, call_may_advance(call), SIGNAL_GRACE) <= 0)
			return call_end(call, -EINTR);
	}
	return call_end(call, ret);
}

/* The process's memory is held only meanwhile, since its end is what cancels the call. */
static int call_advance_for_owner(struct relay_call *call)
{
	int ret;

	if (READ_ONCE(call->cancelled) || !mmget_not_zero(call->mm))
		return -ECANCELED;
	kthread_use_mm(call->mm);
	ret = call_advance(call);
	kthread_unuse_mm(call->mm);
	mmput_async(call->mm);
	return ret;
}

static void call_work(struct work_struct *work)
{
	struct relay_call *call = container_of(work, struct relay_call, work.work);
	const int ret = call_advance_for_owner(call);

	if (ret == -EINPROGRESS) {
		/* A wake-up since the call advanced has queued the work already, and stands. */
		if (call->timeout != MAX_SCHEDULE_TIMEOUT)
			queue_delayed_work(relay_workqueue, &call->work,
					   call_time_left(call, call->timeout));
		return;
	}
	/* Off the list nothing queues the work again, and after its iocb nothing finds the call. */
	safedma_compat_aio_complete(call->iocb, call_end(call, ret));
	cancel_delayed_work(&call->work);
	mmdrop(call->mm);
	kfree(call->segments);
	kfree(call);
}

static int call_cancel(struct kiocb *iocb)
{
	struct relay_call *call = iocb->private;
	unsigned long flags;

	spin_lock_irqsave(&call->port->relay.lock, flags);
	WRITE_ONCE(call->cancelled, true);
	if (!list_empty(&call->node))
		mod_delayed_work(relay_workqueue, &call->work, 0);
	spin_unlock_irqrestore(&call->port->relay.lock, flags);
	return 0;
}

ssize_t safedma_relay_queue(struct safedma_port *port, struct kiocb *iocb,
			    const struct safedma_io *io)
{
	struct relay_call *call = kzalloc(sizeof(*call), GFP_KERNEL_ACCOUNT);

	if (!call)
		return -ENOMEM;
	call->segments = dup_iter(&call->iter, (struct iov_iter *)io->iter, GFP_KERNEL_ACCOUNT);
	if (!call->segments && !iter_is_ubuf(io->iter)) {
		kfree(call);
		return -ENOMEM;
	}
	call_init(call, port, io);
	call->iocb = iocb;
	call->mm = current->mm;
	mmgrab(call->mm);
	INIT_DELAYED_WORK(&call->work, call_work);
	safedma_port_allow_cancel(iocb, call, call_cancel);
	call_begin(call);
	return -EIOCBQUEUED;
}

/* The mapping is all that keeps the memory. */
static int buffer_alloc(struct safedma_port *port, struct safedma_relay_buffer *buffer, size_t size)
{
	struct safedma_region *region = safedma_region_alloc(port->card, size, &buffer->memory, NULL);
	struct safedma_mapping *mapping;

	if (IS_ERR(region))
		return PTR_ERR(region);
	mapping = safedma_map(port->card, region, port->direction, NULL);
	safedma_unpin(region);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	buffer->mapping = mapping;
	/* One piece, so that it is either finished or parked as a whole. */
	buffer->size = min_t(size_t, size, port->card->channels[port->channel].limits.max_segment_bytes);
	return 0;
}

/* The channel has just been claimed, so the last claim's transfer is ending or over. */
int safedma_relay_open(struct safedma_port *port)
{
	struct safedma_relay *relay = &port->relay;
	int ret = wait_event_killable(relay->wait, !relay_in_flight(relay));

	/* The card finished a cancelled read while it drained. */
	if (!ret && port->direction == SAFEDMA_FROM_CARD && relay->io.bytes &&
	    relay->io.result.code == SAFEDMA_CODE_CANCELLED) {
		relay->io.result.code = SAFEDMA_CODE_OK;
		relay->packet_open = relay->io.packet & SAFEDMA_PACKET_CONTINUES;
	}
	/* Its buffer may be parked, and so still be the engine's. Whatever came goes to the next. */
	if (!ret && relay->io.result.code) {
		safedma_unmap(relay->buffers[relay->latest].mapping);
		relay->buffers[relay->latest].mapping = NULL;
		relay->latest = !relay->latest;
		relay->uncollected = false;
		relay->io.result.code = SAFEDMA_CODE_OK;
	}
	for (unsigned int i = 0; !ret && i < ARRAY_SIZE(relay->buffers); i++) {
		for (size_t size = BUFFER_BYTES; !relay->buffers[i].mapping; size /= 4) {
			ret = buffer_alloc(port, &relay->buffers[i], size);
			if (ret && (ret != -ENOMEM || size <= PAGE_SIZE))
				return ret;
		}
	}
	return ret;
}

void safedma_relay_init(struct safedma_relay *relay)
{
	spin_lock_init(&relay->lock);
	INIT_LIST_HEAD(&relay->calls);
	init_waitqueue_head(&relay->wait);
	relay->progress_time = jiffies;
}

void safedma_relay_uninit(struct safedma_relay *relay)
{
	wait_event(relay->wait, !relay_in_flight(relay));
	/* Waits for buffer_done() to let go of the lock. */
	spin_lock_irq(&relay->lock);
	spin_unlock_irq(&relay->lock);
	for (unsigned int i = 0; i < ARRAY_SIZE(relay->buffers); i++)
		safedma_unmap(relay->buffers[i].mapping);
}
