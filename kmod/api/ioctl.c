// SPDX-License-Identifier: GPL-2.0-only
/* The rules that every ioctl shares, and the table that finds its handler. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "api/ioctl.h"
#include "base/locks.h"

#define MAX_STRUCT_SIZE 4096

struct command {
	int (*run)(struct safedma_call *call);
	u16 size;
	/* Its size in the first release, which no later field changes. */
	u16 min_size;
	/* Where its own reserved fields lie; 0 for one that it lacks. */
	u16 reserved;
	u16 later_reserved;
	bool needs_card;
	/* It changes nothing, so the file may be open in any mode. */
	bool only_looks;
	u64 flags;
};

#define COMMAND(number, handler, type, last, ...)                           \
	[_IOC_NR(SAFEDMA_IOC_##number)] = {                                 \
		.run = (handler),                                           \
		.size = sizeof(struct safedma_ioc_##type),                  \
		.min_size = offsetofend(struct safedma_ioc_##type, last),   \
		__VA_ARGS__                                                 \
	}
#define RESERVED(type) .reserved = offsetof(struct safedma_ioc_##type, reserved)

static const struct command commands[] = {
	COMMAND(REGION_CREATE, safedma_handle_create_region, region, runs, RESERVED(region),
		.later_reserved = offsetof(struct safedma_ioc_region, reserved2),
		.flags = SAFEDMA_REGION_FLAGS),
	COMMAND(REGION_RELEASE, safedma_handle_release_region, release, reserved, RESERVED(release),
		.flags = SAFEDMA_RELEASE_DEFER),
	COMMAND(CARD_INFO, safedma_info_card, card_info, device, .needs_card = true,
		.only_looks = true),
	COMMAND(CHANNEL_INFO, safedma_info_channel, channel_info, name, RESERVED(channel_info),
		.needs_card = true, .only_looks = true),
	COMMAND(WINDOW_INFO, safedma_info_window, window_info, name, .needs_card = true,
		.only_looks = true),
	COMMAND(MAPPING_CREATE, safedma_handle_create_mapping, mapping, reserved, RESERVED(mapping),
		.needs_card = true),
	COMMAND(MAPPING_RELEASE, safedma_handle_release_mapping, release, reserved,
		RESERVED(release), .needs_card = true, .flags = SAFEDMA_RELEASE_DEFER),
	COMMAND(CHANNEL_CLAIM, safedma_ioctl_claim, claim, wait_ms, .needs_card = true,
		.flags = SAFEDMA_CLAIM_ALIKE | SAFEDMA_CLAIM_CHECK),
	COMMAND(CHANNEL_RELEASE, safedma_ioctl_release_channel, channel, reserved, RESERVED(channel),
		.needs_card = true),
	COMMAND(SUBMIT, safedma_ioctl_submit, submit, submitted, .needs_card = true),
	COMMAND(REAP, safedma_ioctl_reap, reap, reaped, .needs_card = true),
	COMMAND(CANCEL, safedma_ioctl_cancel, cancel, cancelled, .needs_card = true,
		.flags = SAFEDMA_CANCEL_ALL),
	COMMAND(ONESHOT, safedma_ioctl_oneshot, oneshot, reserved, RESERVED(oneshot),
		.later_reserved = offsetof(struct safedma_ioc_oneshot, reserved2),
		.needs_card = true, .flags = SAFEDMA_WHOLE_PAGES),
	COMMAND(RING_CREATE, safedma_ioctl_create_ring, ring, reserved, RESERVED(ring),
		.needs_card = true, .flags = SAFEDMA_RING_SHARED),
	COMMAND(RING_RELEASE, safedma_ioctl_release_ring, channel, reserved, RESERVED(channel),
		.needs_card = true),
	COMMAND(RING_TAKE, safedma_ioctl_take, slot, starved, RESERVED(slot), .needs_card = true),
	COMMAND(RING_GIVE, safedma_ioctl_give, slot, starved, RESERVED(slot), .needs_card = true),
	COMMAND(REGISTERS_INFO, safedma_registers_ioctl_info, registers_info, name,
		.needs_card = true, .only_looks = true),
	COMMAND(REGISTER_READ, safedma_registers_ioctl_read, register, value, .needs_card = true),
	COMMAND(REGISTER_WRITE, safedma_registers_ioctl_write, register, value, .needs_card = true),
	COMMAND(INTERRUPT_OPEN, safedma_interrupt_ioctl_open, interrupt, fd, .needs_card = true),
};

int safedma_struct_check_size(size_t their_size, size_t min_size, size_t our_size,
			      struct safedma_result *result)
{
	if (their_size < min_size)
		return safedma_fail_with(result, SAFEDMA_CODE_STRUCT_SIZE, their_size, min_size);
	if (their_size > MAX_STRUCT_SIZE)
		return safedma_fail_with(result, SAFEDMA_CODE_UNKNOWN_FIELD, their_size, our_size);
	return 0;
}

int safedma_struct_read(void *ours, size_t our_size, size_t min_size, const void __user *theirs,
			size_t their_size, struct safedma_result *result)
{
	int ret = safedma_struct_check_size(their_size, min_size, our_size, result);

	if (ret)
		return ret;
	safedma_locks_assert_none();
	ret = copy_struct_from_user(ours, our_size, theirs, their_size);
	if (ret == -E2BIG)
		return safedma_fail_with(result, SAFEDMA_CODE_UNKNOWN_FIELD, their_size, our_size);
	return ret ? safedma_fail(result, SAFEDMA_CODE_BAD_POINTER) : 0;
}

int safedma_call_respond(struct safedma_call *call)
{
	call->responded = true;
	safedma_locks_assert_none();
	if (!copy_to_user(call->user, &call->args, call->size))
		return 0;
	call->reported = false;
	return safedma_fail(call->result, SAFEDMA_CODE_BAD_POINTER);
}

static int call_write_result(const struct safedma_call *call)
{
	struct safedma_header __user *header = call->user;

	return copy_to_user(&header->result, call->result, sizeof(*call->result)) ? -EFAULT : 0;
}

static u32 call_field(const struct safedma_call *call, size_t offset)
{
	return offset ? *(const u32 *)((const u8 *)&call->args + offset) : 0;
}

/* Reads and checks the struct. On failure only the result is written back, if there is room. */
static int call_read(struct safedma_call *call, const struct command *command)
{
	const struct safedma_header *header = &call->args.header;
	u32 size, reserved = 0;
	int ret;

	if (get_user(size, (u32 __user *)call->user))
		return safedma_fail(call->result, SAFEDMA_CODE_BAD_POINTER);
	ret = safedma_struct_read(&call->args, command->size, command->min_size, call->user, size,
				  call->result);
	if (!ret) {
		call->size = min_t(size_t, size, command->size);
		*call->result = (struct safedma_result){};
		reserved = call_field(call, command->reserved) ?:
			   call_field(call, command->later_reserved);
		ret = safedma_check_flags(header->flags, command->flags, call->result);
	}
	if (!ret && (header->reserved || reserved))
		ret = safedma_fail_with(call->result, SAFEDMA_CODE_UNKNOWN_VALUE,
					header->reserved ?: reserved, 0);
	/* Also on success, so that a struct that cannot be written is refused before it acts. */
	if (size >= sizeof(*header) && call_write_result(call) && !ret)
		ret = safedma_fail(call->result, SAFEDMA_CODE_BAD_POINTER);
	return ret;
}

/* The right to read a node must not be enough to write to a card, nor the other way round. */
static int call_check_mode(const struct safedma_call *call, const struct command *command,
			   const struct file *file)
{
	if (command->only_looks || safedma_session_open_both_ways(file))
		return 0;
	return safedma_fail(call->result, SAFEDMA_CODE_OPEN_MODE);
}

long safedma_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	struct safedma_session *session = file->private_data;
	struct safedma_call call = {
		.session = session,
		.client = &session->client,
		.user = (void __user *)argument,
		.result = &call.args.header.result,
	};
	const unsigned int index = number - SAFEDMA_IOC_REGION_CREATE;
	const struct command *command;
	int ret;

	if (index >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = &commands[array_index_nospec(index, ARRAY_SIZE(commands))];
	if (command->needs_card && !call.client->card)
		return -ENOTTY;

	ret = call_read(&call, command);
	if (!ret) {
		ret = call_check_mode(&call, command, file) ?: command->run(&call);
		if (!call.responded)
			ret = safedma_call_respond(&call) ?: ret;
		else if (ret)
			call_write_result(&call);
	}
	if (ret && !call.reported)
		safedma_card_refused(call.client->card, call.result);
	return ret;
}
