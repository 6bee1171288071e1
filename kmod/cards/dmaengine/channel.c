// SPDX-License-Identifier: GPL-2.0-only
/*
 * dmaengine cannot take a descriptor back: terminating succeeds whether or not the engine has
 * stopped, and it discards the completions that would have told. So the provider gets one piece at
 * a time, and the others wait here, where stop() can drop them. A channel is quiet when that one
 * piece has completed. Each completion starts the next piece, without a wait for a process.
 */
#include <linux/module.h>

#include "bridge.h"

#define STOP_PATIENCE HZ

static void jobs_start(struct bridge_channel *channel);

void bridge_channel_init(struct bridge_channel *channel)
{
	spin_lock_init(&channel->lock);
	init_waitqueue_head(&channel->changed);
}

static struct bridge_job *job_at(struct bridge_channel *channel, unsigned int place)
{
	return &channel->jobs[(channel->first + place) % BRIDGE_QUEUE_DEPTH];
}

static enum dma_transfer_direction slave_direction(const struct bridge_channel *channel)
{
	return channel->directions == SAFEDMA_TO_CARD ? DMA_MEM_TO_DEV : DMA_DEV_TO_MEM;
}

int bridge_channel_configure(struct bridge_channel *channel, u64 address)
{
	const enum dma_slave_buswidth width =
		channel->mode == BRIDGE_FIFO ? channel->bridge->size : DMA_SLAVE_BUSWIDTH_UNDEFINED;
	struct dma_slave_config config = {
		.direction = slave_direction(channel),
		.src_addr = address,
		.dst_addr = address,
		.src_addr_width = width,
		.dst_addr_width = width,
		.src_maxburst = 1,
		.dst_maxburst = 1,
	};

	return dmaengine_slave_config(channel->chan, &config);
}

/* Unloading then releases the channel, which waits for a callback that is just returning. */
static void module_unpin(struct bridge_channel *channel)
{
	lockdep_assert_held(&channel->lock);
	if (channel->pins_module)
		module_put(THIS_MODULE);
	channel->pins_module = false;
}

void bridge_channel_expect_no_call(struct bridge_channel *channel)
{
	spin_lock_irq(&channel->lock);
	module_unpin(channel);
	spin_unlock_irq(&channel->lock);
}

/* Makes the caller the one who starts the first job, if there is one. */
static bool job_claim(struct bridge_channel *channel)
{
	lockdep_assert_held(&channel->lock);
	channel->starting = channel->count;
	channel->unfinished = 0;
	channel->error = 0;
	channel->residue = 0;
	if (!channel->count)
		module_unpin(channel);
	return channel->starting;
}

/* Ends the first job if the provider is done with it. True if the caller is to start another. */
static bool job_settle(struct bridge_channel *channel)
{
	const struct bridge_job *job = job_at(channel, 0);
	int error = channel->error;

	lockdep_assert_held(&channel->lock);
	wake_up(&channel->changed);
	if (channel->starting || channel->unfinished || !channel->count)
		return false;
	/* A copy's residues do not tell which of its bytes are missing. */
	if (channel->residue > (channel->mode == BRIDGE_COPY ? 0 : job->length))
		error = -EIO;
	/* Under the lock, so that stop() cannot park a piece whose completion has been ignored. */
	if (job->ticket)
		safedma_complete(channel->bridge->card, job->ticket, error,
				 error ? 0 : job->length - channel->residue);
	channel->first = (channel->first + 1) % BRIDGE_QUEUE_DEPTH;
	channel->count--;
	return job_claim(channel);
}

static void descriptor_done(void *context, const struct dmaengine_result *result)
{
	struct bridge_channel *channel = context;
	unsigned long flags;
	bool more = false;

	spin_lock_irqsave(&channel->lock, flags);
	if (channel->unfinished) {
		channel->unfinished--;
		if (result && result->result != DMA_TRANS_NOERROR)
			channel->error = -EIO;
		else if (result)
			channel->residue = max(channel->residue, result->residue);
		more = job_settle(channel);
	}
	spin_unlock_irqrestore(&channel->lock, flags);
	if (more)
		jobs_start(channel);
}

/* Before Linux 5.16, some providers call only this one. */
static void descriptor_done_plainly(void *context)
{
	descriptor_done(context, NULL);
}

static void descriptors_expect(struct bridge_channel *channel, int change)
{
	unsigned long flags;

	spin_lock_irqsave(&channel->lock, flags);
	channel->unfinished += change;
	spin_unlock_irqrestore(&channel->lock, flags);
}

static int descriptor_submit(struct bridge_channel *channel,
			     struct dma_async_tx_descriptor *descriptor)
{
	if (IS_ERR_OR_NULL(descriptor))
		return -ENOMEM;
	descriptor->callback = descriptor_done_plainly;
	descriptor->callback_result = descriptor_done;
	descriptor->callback_param = channel;
	descriptors_expect(channel, 1);
	if (!dma_submit_error(dmaengine_submit(descriptor)))
		return 0;
	descriptors_expect(channel, -1);
	return -EIO;
}

static int job_submit(struct bridge_channel *channel, struct bridge_job *job)
{
	const unsigned long flags = DMA_PREP_INTERRUPT | DMA_CTRL_ACK;
	struct dma_chan *chan = channel->chan;
	dma_addr_t card = job->address;
	int ret = 0;

	if (channel->mode == BRIDGE_ADVANCING)
		ret = bridge_channel_configure(channel, job->address);
	if (channel->mode != BRIDGE_COPY)
		return ret ?: descriptor_submit(channel,
						dmaengine_prep_slave_sg(chan, job->segments,
									job->nr_segments,
									slave_direction(channel), flags));
	for (unsigned int i = 0; !ret && i < job->nr_segments; i++) {
		const dma_addr_t host = sg_dma_address(&job->segments[i]);
		const u32 length = sg_dma_len(&job->segments[i]);

		ret = descriptor_submit(channel,
					dmaengine_prep_dma_memcpy(chan, job->to_card ? card : host,
								  job->to_card ? host : card, length,
								  flags));
		card += length;
	}
	return ret;
}

/* After job_claim(). A job that fails half-way still waits for the descriptors that it has. */
static void jobs_start(struct bridge_channel *channel)
{
	unsigned long flags;
	bool more;

	do {
		const int error = job_submit(channel, job_at(channel, 0));

		dma_async_issue_pending(channel->chan);
		spin_lock_irqsave(&channel->lock, flags);
		channel->error = channel->error ?: error;
		channel->starting = false;
		more = job_settle(channel);
		spin_unlock_irqrestore(&channel->lock, flags);
	} while (more);
}

static void job_fill(struct bridge_job *job, const struct safedma_piece *piece, u64 base)
{
	job->ticket = piece->ticket;
	job->address = base + piece->card_offset;
	job->length = piece->length;
	job->to_card = piece->direction == SAFEDMA_TO_CARD;
	job->nr_segments = piece->nr_segments;
	sg_init_table(job->segments, piece->nr_segments);
	for (unsigned int i = 0; i < piece->nr_segments; i++) {
		sg_dma_address(&job->segments[i]) = piece->segments[i].address;
		sg_dma_len(&job->segments[i]) = piece->segments[i].length;
		/* Some providers read the CPU's length. */
		job->segments[i].length = piece->segments[i].length;
	}
}

int bridge_channel_submit(void *driver_data, const struct safedma_piece *piece)
{
	struct bridge *bridge = driver_data;
	struct bridge_channel *channel = bridge->channels[piece->channel];
	bool starts = false;
	int ret = 0;

	if (piece->fixed && channel->mode != BRIDGE_FIFO)
		return -EOPNOTSUPP;
	spin_lock_irq(&channel->lock);
	channel->pins_module = channel->pins_module || try_module_get(THIS_MODULE);
	if (!channel->pins_module) {
		ret = -ENODEV;
	} else if (channel->count < BRIDGE_QUEUE_DEPTH) {
		job_fill(job_at(channel, channel->count), piece,
			 channel->mode == BRIDGE_COPY ? bridge->mapped : bridge->base);
		starts = !channel->count++ && job_claim(channel);
	} else {
		ret = -EBUSY;
	}
	spin_unlock_irq(&channel->lock);
	if (starts)
		jobs_start(channel);
	return ret;
}

bool bridge_channel_is_idle(struct bridge_channel *channel)
{
	bool idle;

	spin_lock_irq(&channel->lock);
	idle = !channel->count;
	spin_unlock_irq(&channel->lock);
	return idle;
}

/* With no job behind the first, nobody can begin to start one after the wait. */
static int channel_terminate(struct bridge_channel *channel)
{
	if (!wait_event_timeout(channel->changed, !READ_ONCE(channel->starting), STOP_PATIENCE) ||
	    dmaengine_terminate_sync(channel->chan))
		return -EIO;
	/* A callback that is on its way must not be counted for the next job. */
	synchronize_rcu();
	spin_lock_irq(&channel->lock);
	channel->count = 0;
	job_claim(channel);
	spin_unlock_irq(&channel->lock);
	return 0;
}

int bridge_channel_stop(void *driver_data, unsigned int index)
{
	struct bridge *bridge = driver_data;
	struct bridge_channel *channel = bridge->channels[index];
	struct bridge_job *job;
	bool quiet;

	spin_lock_irq(&channel->lock);
	job = job_at(channel, 0);
	channel->count = min(channel->count, 1U);
	quiet = !channel->count ||
		(channel->mode == BRIDGE_STREAM && safedma_park(bridge->card, job->ticket));
	if (!quiet)
		job->ticket = 0;
	spin_unlock_irq(&channel->lock);

	if (quiet || (bridge->trusts_terminate && !channel_terminate(channel)))
		return 0;
	return wait_event_timeout(channel->changed, bridge_channel_is_idle(channel), STOP_PATIENCE) ?
		       0 : -ETIMEDOUT;
}
