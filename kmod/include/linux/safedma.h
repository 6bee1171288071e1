/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * safedma's interface to card drivers.
 *
 * A driver describes its card, and gives a stop() that tells the truth. safedma pins and maps
 * user memory, checks every range, cuts transfers into pieces that fit the card, and releases a
 * page only when the card has been proven quiet.
 *
 * Engine tier: a channel with a submit(). safedma supplies the node, queues and deadlines, and
 * the driver calls safedma_complete(). A driver with a node of its own as well can claim such a
 * channel, as a program does. Library tier: a channel without a submit(), which only the driver's
 * own node uses, through safedma_oneshot() and safedma_move(). An accelerator, which walks host
 * memory by itself, gives a revoke() and uses safedma_map_standing().
 *
 * Calls may sleep unless they say otherwise. They fail with a negative errno, or with ERR_PTR() in
 * place of a card, a region or a mapping. A call that takes a @result fills it (it may be NULL) and
 * reports a failure as an event; its errno is fit to return to user space.
 *
 * Structs grow only at their ends, by fields for which zero means what it means today. So leave
 * every field that you do not name zero, as an initializer does.
 */
#ifndef _LINUX_SAFEDMA_H
#define _LINUX_SAFEDMA_H

#include <linux/compiler.h>
#include <linux/pm.h>
#include <linux/types.h>
#include <uapi/linux/safedma.h>

/* Rises when a struct grows. Drivers are then rebuilt, from unchanged source. */
#define SAFEDMA_API_VERSION 2

/* The exports are in a namespace. Kernels differ in how it is spelled, and this suits them all. */
#define SAFEDMA_IMPORT() MODULE_INFO(import_ns, "SAFEDMA")

struct device;
struct file;
struct iov_iter;
struct kiocb;
struct pci_error_handlers;
struct poll_table_struct;
struct safedma_card;
struct safedma_claim;
struct safedma_mapping;
struct safedma_port;
struct safedma_region;
struct vm_area_struct;

struct safedma_segment {
	dma_addr_t address;
	u32 length;
};

/**
 * struct safedma_piece - as much of a transfer as the channel's limits allow at once
 * @ticket: names the piece to safedma_complete() or safedma_end(); never 0, and never reused
 * @channel: the channel's index
 * @direction: SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD
 * @window: the window's index; 0 on a stream
 * @card_offset: into the window, which the piece lies within; 0 on a stream
 * @length: the sum of the segments' lengths
 * @last: no more of this transfer follows. To a stream, it is the end of a packet.
 * @nr_segments: at least 1
 * @segments: in order; each obeys the channel's limits
 * @fixed: every byte goes through @card_offset, as on a fixed channel or with SAFEDMA_IO_FIXED
 * @hint: that of its struct safedma_io; otherwise 0
 *
 * The piece and its segments are valid throughout the call that hands them out, and after it until
 * the driver completes or ends the piece or the channel's stop() returns.
 */
struct safedma_piece {
	u64 ticket;
	unsigned int channel;
	unsigned int direction;
	unsigned int window;
	u64 card_offset;
	u32 length;
	bool last;
	unsigned int nr_segments;
	const struct safedma_segment *segments;
	bool fixed;
	u32 hint;
};

/**
 * struct safedma_limits - what one DMA engine can take; 0 means no limit, or the default given
 * @alignment: of addresses, card offsets and lengths; a power of two up to 4096. On a fixed
 *	channel it is also the width of the register.
 * @max_segment_bytes: the longest segment
 * @boundary: no segment crosses a multiple of this power of two
 * @max_segments: in one piece; default 256, at most 65536
 * @max_piece_bytes: the longest piece; default and at most 1 GiB
 * @queue_depth: pieces that submit() may have outstanding; default 1
 */
struct safedma_limits {
	u32 alignment;
	u32 max_segment_bytes;
	u64 boundary;
	u32 max_segments;
	u32 max_piece_bytes;
	u32 queue_depth;
};

/**
 * struct safedma_check_config - how 'safedma card check' may drive a channel of the library tier
 * @start: the start() that the driver's requests have. It runs as for a request without a wait(),
 *	so it must take no lock that is held around a sleeping call into safedma.
 * @wait: their wait(), but only if the driver never calls safedma_complete() for this channel. It
 *	then runs in a work item, stop() should wake it, and the queue depth must be 1.
 * @context: for both; the driver's data if NULL
 *
 * While a check has the channel, the driver's own requests on it fail with EBUSY.
 */
struct safedma_check_config {
	int (*start)(void *context, const struct safedma_piece *piece);
	long (*wait)(void *context);
	void *context;
};

/**
 * struct safedma_channel_config - one DMA engine
 * @name: optional
 * @kind: enum safedma_channel_kind
 * @directions: SAFEDMA_TO_CARD, SAFEDMA_FROM_CARD or SAFEDMA_BOTH_WAYS
 * @limits: what pieces are cut to
 * @submit: NULL for the library tier. Starts @piece and returns 0, or returns an errno with the
 *	hardware untouched. It may sleep briefly, but must not wait for the piece or touch user
 *	memory. Never runs beside another submit() or a stop() of this channel, or beside reset().
 *	The completion may come before it returns.
 * @properties: SAFEDMA_CHANNEL_UNCOUNTED for a stream that cannot tell what it loses
 * @congruence: a power of two up to 4096, modulo which host and card address must be equal. Unlike
 *	the alignment, it leaves lengths free. With SAFEDMA_IO_FIXED it is an alignment.
 * @doorbell: optional. It follows each run of submit() calls, under their rules, unless a stop()
 *	comes first. So submit() may only queue its piece, and leave telling the card to this. A
 *	stop() that parks a piece rings for it itself, if that has yet to be done.
 * @check: optional, and only without a submit()
 */
struct safedma_channel_config {
	const char *name;
	enum safedma_channel_kind kind;
	unsigned int directions;
	struct safedma_limits limits;
	int (*submit)(void *driver_data, const struct safedma_piece *piece);
	unsigned int properties;
	u32 congruence;
	void (*doorbell)(void *driver_data, unsigned int channel);
	struct safedma_check_config check;
};

/**
 * struct safedma_window_config - card memory that transfers may name
 * @name: optional
 * @size: bytes
 * @directions: SAFEDMA_TO_CARD, SAFEDMA_FROM_CARD or SAFEDMA_BOTH_WAYS
 */
struct safedma_window_config {
	const char *name;
	u64 size;
	unsigned int directions;
};

/**
 * struct safedma_registers_config - registers or memory that programs may read, write and map
 * @name: optional
 * @address: the physical address, such as a BAR's. It can be mapped only if it fills its pages.
 * @size: bytes, up to 64 GiB; both are multiples of 4
 * @properties: SAFEDMA_REGISTERS_PRIVILEGED, which any window that can start DMA must have
 */
struct safedma_registers_config {
	const char *name;
	phys_addr_t address;
	u64 size;
	unsigned int properties;
};

/**
 * struct safedma_card_ops - how a card is made quiet, in the order in which safedma tries
 * @stop: required with channels. Returns 0 only when the channel will touch no memory again until its next
 *	piece. Whatever it returns, the driver forgets the channel's pieces; completions for them
 *	are ignored. It is called on idle channels too: at unbind, at suspend, before a reset, and
 *	on a stream whose owner or ring has gone, or whose packet was left half sent.
 * @reset: optional. Returns 0 only when the whole card will touch no memory again. The driver
 *	forgets all pieces. On a quarantined card it may be called from within registration.
 * @function_reset: optional. The bus's own reset, in place of the PCI function reset.
 * @restore: optional. Makes a quiet, published card work again after any reset, and on resume.
 * @present: optional. False only if the card is physically gone. The default asks PCI.
 *
 * All run in process context and may sleep, but must end by themselves, also when every register
 * reads as all ones. They must not touch user memory, take the device lock, or take a lock that
 * is held around a sleeping call into safedma. Stops of different channels may run at once, and
 * present() beside them; the others run alone.
 *
 * They run when safedma needs them, not only within the driver's calls: after a caller that was
 * killed has left safedma_oneshot(), and after a probe() that failed has returned. So what they use
 * must last until safedma_card_withdraw() returns, after which none runs. Either take it with
 * devm_ before registering, or withdraw the card before freeing it, on probe()'s error paths too.
 */
struct safedma_card_ops {
	int (*stop)(void *driver_data, unsigned int channel);
	int (*reset)(void *driver_data);
	int (*function_reset)(void *driver_data);
	int (*restore)(void *driver_data);
	bool (*present)(void *driver_data);
};

/**
 * struct safedma_card_config - a card; registration copies all of it
 * @api_version: SAFEDMA_API_VERSION, never a number: it says how the driver's structs are laid out
 * @name: what users see; the driver's name if NULL. Every name is cut to 31 bytes.
 * @dma_bits: the width of the card's DMA addresses, 20 to 64; safedma sets the device's masks
 * @drain_ms: how long pieces get to finish by themselves before stop(); at most 60000
 * @ops: the callbacks
 * @channels: up to 4096 of them. A card with no DMA engine has none, and needs no @dma_bits.
 * @nr_channels: their number
 * @windows: up to 4096; none are needed if every channel is a stream
 * @nr_windows: their number
 * @dma_device: optional. The device that does the DMA, if it is not the one that is registered. Its
 *	own driver has set its masks, and must stay bound until the card is withdrawn. Only @ops can
 *	then prove the card quiet: safedma neither resets a PCI function nor asks PCI if it is there.
 * @registers: up to 16 register windows
 * @nr_registers: their number
 * @nr_interrupts: how many user interrupts the driver raises, up to 2048
 * @unmask: optional, for a driver that masks a level interrupt when it raises it. It is called in
 *	process context whenever a program looks for a new one, while the card is ready.
 * @mute: optional, under the rules of @ops. It follows the stops of the whole card, which may next be
 *	reset or lose power. Until restore(), the driver's handlers and timers leave the registers alone.
 * @revoke: for a card with standing mappings, which needs @dma_bits even with no channels. Returns 0
 *	only when the card will not touch @mapping again, and should leave its other work running.
 *	Whatever it returns, the driver forgets the mapping, which only names itself here. It is
 *	called once for each, under the rules of @ops, and never beside another revoke().
 */
struct safedma_card_config {
	unsigned int api_version;
	const char *name;
	unsigned int dma_bits;
	unsigned int drain_ms;
	struct safedma_card_ops ops;
	const struct safedma_channel_config *channels;
	unsigned int nr_channels;
	const struct safedma_window_config *windows;
	unsigned int nr_windows;
	struct device *dma_device;
	const struct safedma_registers_config *registers;
	unsigned int nr_registers;
	unsigned int nr_interrupts;
	void (*unmask)(void *driver_data, unsigned int line);
	void (*mute)(void *driver_data);
	int (*revoke)(void *driver_data, const struct safedma_mapping *mapping);
};

/*
 * In probe(): map the registers; register; take descriptor memory, request interrupts and enable
 * bus mastering; publish. Unbinding undoes these in reverse, so a driver that uses devm_ throughout
 * needs no remove(). One that has a remove() calls safedma_card_withdraw() first in it.
 */

/*
 * Fails with EINVAL, and the reason in the kernel's log, if @config is wrong; with ENOTRECOVERABLE
 * if the device is quarantined and no reset ends that.
 */
struct safedma_card *__must_check
devm_safedma_card_register(struct device *dev, const struct safedma_card_config *config,
			   void *driver_data);

/* For a size that is learnt from the running card. Only before publishing. */
int __must_check safedma_window_set_size(struct safedma_card *card, unsigned int window, u64 size);

/* Makes the node and lets transfers start. */
int __must_check devm_safedma_card_publish(struct safedma_card *card);

/*
 * Runs the stop ladder, undoes every mapping and removes the node. It waits for the card, never for
 * user space. The caller holds the device lock, as remove() does. A second call does nothing.
 */
void safedma_card_withdraw(struct safedma_card *card);

/* For a driver whose open files outlive unbinding. Calls on a withdrawn card give ENODEV. */
struct safedma_card *safedma_card_get(struct safedma_card *card);
void safedma_card_put(struct safedma_card *card);

/*
 * Zeroed, page-aligned, coherent memory for descriptors and queues, or NULL. It lasts until the
 * driver is unbound and the card is quiet. stop() must work from the first such call on. A card with
 * no channels has no stop() to answer for such memory, and gets none.
 */
void *__must_check safedma_descriptors_alloc(struct safedma_card *card, size_t size,
					     dma_addr_t *address);

/*
 * The card has finished with a piece, and touches its memory no more. @error is 0 or a negative
 * errno; @bytes is how many moved. Any context, hard interrupts too. A late or repeated ticket is
 * reported and does no harm. For a request with a wait(), and after safedma_begin(), it is optional
 * and safedma_end() still follows; there it lets a piece drain after its owner has gone.
 */
void safedma_complete(struct safedma_card *card, u64 ticket, int error, size_t bytes);

/*
 * The same for a stream from the card that knows its packets. @packet is SAFEDMA_PACKET_ENDED,
 * SAFEDMA_PACKET_CONTINUES or SAFEDMA_PACKET_TRUNCATED. If a packet can go on across a stop(), add
 * SAFEDMA_PACKET_RESUMED to each piece that begins within one. A transfer goes on only after a full
 * piece that continues. Without this call, a packet that ends with a piece runs into the next.
 */
void safedma_complete_packet(struct safedma_card *card, u64 ticket, int error, size_t bytes,
			     unsigned int packet);

/*
 * For the stop() of an engine that cannot abort, and waits without end on one piece. If this gives
 * true, the piece is parked: stop() may return 0 once the engine will touch nothing but that piece,
 * and the driver still completes it. No other piece is submitted until then, and what it receives
 * goes to the channel's next transfer. It gives false unless the memory is SAFEDMA_EXPENDABLE and
 * only this channel is being stopped; stop() must then fail. No doorbell() follows for a parked
 * piece, so ring for it here if that is still to do. Any context.
 */
bool __must_check safedma_park(struct safedma_card *card, u64 ticket);

/* A stream had @count packets with no piece to put them in, or none to send. Any context. */
void safedma_report_lost(struct safedma_card *card, unsigned int channel, unsigned int count);

/* Tells programs of a user interrupt. Any context. */
void safedma_interrupt_raise(struct safedma_card *card, unsigned int line);

/* For a pci_driver's .err_handler and .driver.pm: each stops the card, and later restores it. */
extern const struct pci_error_handlers safedma_pci_error_handlers;
extern const struct dev_pm_ops safedma_pm_ops;

/*
 * The same for a driver with handlers of its own, which hold the device lock. Pausing runs the stop
 * ladder; on a PCI device that is frozen, and must not be touched, that is left to the resume.
 * @why is SAFEDMA_CODE_SUSPENDED, SAFEDMA_CODE_BUS_ERROR or SAFEDMA_CODE_CARD_RESET.
 */
void safedma_card_pause(struct safedma_card *card, enum safedma_code why);
int safedma_card_resume(struct safedma_card *card);

/* Memory, and transfers that the driver asks for. Only those for mmap() may have mmap_lock held. */

/*
 * Registers the calling process's memory, charged to its user. @flags: SAFEDMA_WHOLE_PAGES,
 * SAFEDMA_EXPENDABLE.
 */
struct safedma_region *__must_check safedma_pin(const void __user *address, u64 length,
						unsigned int directions, u64 flags,
						struct safedma_result *result);

/*
 * The same for part of the calling process's dma-buf @fd. If its exporter revokes a mapping of it,
 * safedma runs the stop ladder, and the mapping's transfers fail with ESTALE from then on.
 */
struct safedma_region *__must_check safedma_pin_dmabuf(int fd, u64 offset, u64 length,
						       unsigned int directions, u64 flags,
						       struct safedma_result *result);

/* Shares a region that the caller made on the safedma node @fd, such as a shared buffer's. */
struct safedma_region *__must_check safedma_pin_shared(int fd, u32 id,
						       struct safedma_result *result);

/*
 * A region of zeroed, contiguous kernel memory, which the CPU reaches at @memory until
 * safedma_unpin(). It is SAFEDMA_EXPENDABLE, and charged to nobody. Large ones are hard to come by.
 */
struct safedma_region *__must_check safedma_region_alloc(struct safedma_card *card, size_t size,
							 void **memory,
							 struct safedma_result *result);

/* The buffer's standing mappings lie below 4 GiB, or are refused, whatever the card's @dma_bits. */
#define SAFEDMA_BELOW_4_GIB		BIT_ULL(0)

/*
 * A region of zeroed memory for the calling process, charged to its user as a pin is. The card sees
 * one address range, so without an IOMMU it is one block of the page allocator's at most.
 * @flags: SAFEDMA_BELOW_4_GIB.
 */
struct safedma_region *__must_check safedma_region_alloc_user(struct safedma_card *card, u64 length,
							      u64 flags,
							      struct safedma_result *result);

/* From any task. The pages go once their last mapping has gone. Accepts NULL or an error. */
void safedma_unpin(struct safedma_region *region);

/* The mapping keeps the region and the card alive, and serves any number of pieces. */
struct safedma_mapping *__must_check safedma_map(struct safedma_card *card,
						 struct safedma_region *region,
						 unsigned int directions,
						 struct safedma_result *result);

/*
 * From any task. With a begin open it starts the stop ladder, and a mapping that stands is revoked.
 * It waits for neither. Accepts NULL or an error.
 */
void safedma_unmap(struct safedma_mapping *mapping);

/*
 * For mmap(): shows the process a buffer from safedma_region_alloc() or safedma_region_alloc_user(),
 * from its page @page on. The VMA keeps the memory and its charge, but not the mapping. EINVAL for
 * another kind of memory or for MAP_PRIVATE, and ERANGE past the buffer's end.
 */
int __must_check safedma_mmap(const struct safedma_mapping *mapping, unsigned long page,
			      struct vm_area_struct *vma);

/*
 * A mapping that the card may use by itself, as one range from @address (which may be NULL) on, until
 * the driver's revoke() for it. That comes after safedma_revoke() or safedma_unmap(), when a
 * dma-buf's exporter wants its memory back, and before a reset, a pause or an unbind. It may come
 * before this returns. ENOSPC if the region cannot be one range, or would be bounced.
 * A @region that is an error is returned as it is.
 */
struct safedma_mapping *__must_check safedma_map_standing(struct safedma_card *card,
							  struct safedma_region *region,
							  unsigned int directions,
							  dma_addr_t *address,
							  struct safedma_result *result);

/**
 * struct safedma_grant - part of a standing mapping that the driver is about to tell its card of
 * @offset: into the mapping
 * @length: bytes
 * @directions: what the card will do with them
 * @start: programs the card with the address of the first byte, and returns 0 or an errno. It may
 *	sleep briefly, but must not touch user memory or call into safedma. It never runs after the
 *	mapping's revoke() has begun, or beside another grant on the card.
 * @context: for start()
 */
struct safedma_grant {
	u64 offset;
	u64 length;
	unsigned int directions;
	int (*start)(void *context, dma_addr_t address);
	void *context;
};

/* Checks the range and calls start(). An errno of start()'s is returned as it is, with no @result. */
int __must_check safedma_grant(struct safedma_mapping *mapping, const struct safedma_grant *grant,
			       struct safedma_result *result);

/*
 * Hand a range of a standing mapping to the card after the CPU has used it, and back. A new one is
 * the card's. On one that no longer stands they still sync, and then give the reason as an errno.
 */
int __must_check safedma_sync_for_card(struct safedma_mapping *mapping, u64 offset, u64 length,
				       struct safedma_result *result);
int __must_check safedma_sync_for_cpu(struct safedma_mapping *mapping, u64 offset, u64 length,
				      struct safedma_result *result);

/*
 * Takes a standing mapping from the card, and waits killably. After 0 the card has let go of it, and
 * safedma_unmap() releases it at once. ENOTRECOVERABLE if the card is quarantined with it.
 */
int __must_check safedma_revoke(struct safedma_mapping *mapping, struct safedma_result *result);

/**
 * struct safedma_request - a transfer in the library tier
 * @channel: one without a submit()
 * @direction: SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD
 * @offset: into the mapping, or from safedma_oneshot()'s address
 * @length: bytes
 * @window: the window's index; 0 on a stream
 * @card_offset: into the window; 0 on a stream
 * @start: programs the card, under submit()'s rules. It is a callback so that the stop ladder
 *	cannot run between handing out the segments and ringing the doorbell.
 * @wait: best left NULL. safedma then queues the channel's requests, keeps to its queue depth,
 *	calls start() from any task, and waits for safedma_complete(). The driver needs no lock
 *	around the call, so one process's stalled page fault holds up no other.
 *	Such a start() must take no lock that is held around a sleeping call into safedma.
 *	With a wait(), and for safedma_begin(), the caller's task starts each piece and nothing is
 *	queued. wait() then waits for the piece just started: for a bounded time, and in the state
 *	TASK_KILLABLE | TASK_FREEZABLE (TASK_FREEZABLE_UNSAFE under a lock), or the system cannot
 *	suspend. It returns the bytes moved if the card has finished; otherwise an errno, such as
 *	-ETIMEDOUT, and the stop ladder runs.
 * @context: for the two callbacks, neither of which runs after the call has returned
 * @timeout_ms: without a wait(), for each slice; 0 takes the module's default_timeout_ms
 */
struct safedma_request {
	unsigned int channel;
	unsigned int direction;
	u64 offset;
	u64 length;
	unsigned int window;
	u64 card_offset;
	int (*start)(void *context, const struct safedma_piece *piece);
	long (*wait)(void *context);
	void *context;
	u32 timeout_ms;
};

/*
 * Checks the whole request, and starts its first piece. Returns that piece's length, or an errno.
 * It waits, killably and for a bounded time, for a channel that is being stopped. A begin for just
 * the rest continues the same transfer, and fails if the card has been reset in between.
 */
long __must_check safedma_begin(struct safedma_mapping *mapping,
				const struct safedma_request *request, u64 *ticket,
				struct safedma_result *result);

/*
 * The card has finished with the piece, of which it moved @bytes; on return the CPU sees them.
 * Gives an errno if the piece failed or the stop ladder took it. Never waits for the ladder.
 */
int __must_check safedma_end(struct safedma_card *card, u64 ticket, size_t bytes,
			     struct safedma_result *result);

/*
 * In place of safedma_end(), when the card may not have finished: runs the stop ladder, and waits
 * for it killably. @why is the errno of the driver's wait. Returns the errno for user space.
 */
int safedma_cancel(struct safedma_card *card, u64 ticket, int why, struct safedma_result *result);

/*
 * A whole read() or write(): pins, maps, starts, waits and releases, a slice at a time and
 * uncharged. Returns the bytes moved, which are fewer only on a stream, or an errno, also
 * if some had moved. A caller that is killed returns at once, and stop() may follow.
 */
ssize_t __must_check safedma_oneshot(struct safedma_card *card, const void __user *address,
				     const struct safedma_request *request,
				     struct safedma_result *result);

/* The same on a mapping. */
ssize_t __must_check safedma_move(struct safedma_mapping *mapping,
				  const struct safedma_request *request,
				  struct safedma_result *result);

/*
 * Becomes the only owner of a channel that has a submit(), as SAFEDMA_IOC_CHANNEL_CLAIM does. Any
 * signal ends the wait. The claim keeps the card's memory alive, and may outlive unbinding.
 */
struct safedma_claim *__must_check safedma_claim(struct safedma_card *card, unsigned int channel,
						 u32 wait_ms, struct safedma_result *result);

/*
 * Cancels its transfers, and does not wait for the card: their done() still comes. After both this
 * and safedma_card_withdraw(), every done() has returned. No other call on the claim may still run,
 * but for safedma_io_cancel() on a transfer that is not done. Accepts NULL.
 */
void safedma_claim_release(struct safedma_claim *claim);

/* On an addressed channel whose engine can do so: every byte goes through the one card offset. */
#define SAFEDMA_IO_FIXED		BIT(0)
/* For safedma_run(): any signal cancels the transfer. The call still waits for the card. */
#define SAFEDMA_IO_INTERRUPTIBLE	BIT(1)
/* For safedma_submit() on a mapping: do not sleep. Such transfers keep their order among them. */
#define SAFEDMA_IO_ATOMIC		BIT(2)
/* No piece is the last. It is then for the driver to fail the packet's rest after a stop(). */
#define SAFEDMA_IO_MORE			BIT(3)
/* For safedma_port_move() on a relay: a read ends with its packet. */
#define SAFEDMA_IO_ONE_PACKET		BIT(4)

/**
 * struct safedma_io - a transfer on a channel that the driver has claimed
 * @direction: SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD
 * @flags: SAFEDMA_IO_ flags
 * @window: the window's index; 0 on a stream
 * @card_offset: into the window; 0 on a stream
 * @aperture: on an addressed channel, the card offset wraps after this many bytes; 0 for never
 * @timeout_ms: 0 takes the module's default_timeout_ms. On a mapping it may be SAFEDMA_FOREVER_MS.
 *	With @iter it holds for each slice, and is cut to SAFEDMA_MAX_ONESHOT_MS.
 * @hint: comes back in each piece; safedma does not read it
 * @iter: the memory of a read_iter() or write_iter(), which is pinned a slice at a time and
 *	uncharged. Its segments follow each other on the card. It is not advanced.
 * @mapping: the memory, if @iter is NULL
 * @offset: into @mapping
 * @length: bytes of @mapping
 * @done: for safedma_submit(). It runs once, in any task, and must not sleep. Of safedma's calls it
 *	may make only those that are legal in any context.
 * @result: out: all zero on success
 * @bytes: out: how many bytes, from the first on, are known to have moved; also on failure
 * @time_ns: out: as in struct safedma_completion
 * @packet: out: SAFEDMA_PACKET_ flags
 * @pending: safedma's own
 */
struct safedma_io {
	unsigned int direction;
	unsigned int flags;
	unsigned int window;
	u64 card_offset;
	u32 aperture;
	u32 timeout_ms;
	u32 hint;
	const struct iov_iter *iter;
	struct safedma_mapping *mapping;
	u64 offset;
	u64 length;
	void (*done)(struct safedma_io *io);

	struct safedma_result result;
	u64 bytes;
	u64 time_ns;
	unsigned int packet;

	void *pending;
};

/* Runs a transfer to its end, and returns 0 or its errno. Only a kill returns before the card. */
int __must_check safedma_run(struct safedma_claim *claim, struct safedma_io *io);

/*
 * Queues a transfer. If this returns 0, done() follows, perhaps before the return; after an errno
 * it does not. As with O_DIRECT, a long @iter keeps the caller until its last slice is pinned.
 */
int __must_check safedma_submit(struct safedma_claim *claim, struct safedma_io *io);

/* Asks for an early end of a submitted transfer, unless it has ended. Any context; it only asks. */
void safedma_io_cancel(struct safedma_claim *claim, struct safedma_io *io);

/* For the file operations of a driver's own nodes. These too may be called after unbinding. */

/* The port has one open file at a time. */
#define SAFEDMA_PORT_EXCLUSIVE		BIT(0)
/*
 * For a one-way stream whose engine cannot abort: the bytes are copied through buffers of the
 * kernel's, so a call that ends early resets nothing, and what comes later goes to the next read.
 * A read ends when its buffer is used up, where each packet uses whole pages. A write is one packet,
 * and gives its whole length or an errno. One that leaves its packet open is followed by a stop().
 */
#define SAFEDMA_PORT_RELAY		BIT(1)

/**
 * struct safedma_port_config - a channel as read_iter() and write_iter() use it
 * @channel: one with a submit()
 * @flags: SAFEDMA_PORT_ flags
 * @errno_of: optional. The negative errno that programs expect for a failure. It must not sleep.
 */
struct safedma_port_config {
	unsigned int channel;
	unsigned int flags;
	int (*errno_of)(const struct safedma_result *result);
};

struct safedma_port *__must_check safedma_port_create(struct safedma_card *card,
						      const struct safedma_port_config *config);

/* Once no file is open, and the card is withdrawn. Accepts NULL. */
void safedma_port_destroy(struct safedma_port *port);

/* For open() and release(). The port's files share one claim, which lasts until the last close. */
struct safedma_claim *__must_check safedma_port_open(struct safedma_port *port, u32 wait_ms);
void safedma_port_close(struct safedma_port *port);

/*
 * Moves @io's iter for @iocb, which may be NULL, and returns what read_iter() should: the count,
 * also after a failure that follows some progress; an errno; or -EIOCBQUEUED. AIO can cancel it.
 * On a relay, @io's timeout is the time that the stream may stand still, and 0 is no time at all.
 */
ssize_t __must_check safedma_port_move(struct safedma_port *port, struct kiocb *iocb,
				       struct safedma_io *io);

/* One 32-bit register, under the rules of SAFEDMA_IOC_REGISTER_READ and for the calling process. */
int __must_check safedma_registers_read(struct safedma_card *card, unsigned int window, u64 offset,
					u32 *value);
int __must_check safedma_registers_write(struct safedma_card *card, unsigned int window, u64 offset,
					 u32 value);

/* For mmap(): maps the window from its page @page on, as the card's node does. */
int __must_check safedma_registers_mmap(struct safedma_card *card, unsigned int window,
					unsigned long page, struct vm_area_struct *vma);

/*
 * Gives how many interrupts @line has had beyond the count in @seen, which starts at 0, and moves that
 * on. With none, it waits interruptibly or gives -EAGAIN; on a card that is gone, -ENODEV.
 */
s64 __must_check safedma_interrupt_take(struct safedma_card *card, unsigned int line,
					atomic64_t *seen, bool waits);
__poll_t safedma_interrupt_poll(struct safedma_card *card, unsigned int line, const atomic64_t *seen,
				struct file *file, struct poll_table_struct *table);

#endif
