// SPDX-License-Identifier: MIT
// guest: --card sim
/* The rules that every netlink command keeps, tried on each with a request that would work. */
#include <stdio.h>

#include "child.h"
#include "netlink_request.h"
#include "subject.h"

#define SPARES 40

static void expect_refusal(struct netlink_request request, int errnum)
{
	const uint64_t resets = subject_counters(&subject_sim).resets;

	assert_int_equal(netlink_request_send(&request), errnum);
	assert_int_equal(request.replies, 0);
	assert_int_equal(subject_counters(&subject_sim).resets, resets);
	netlink_request_free(&request);
}

static void expect_replies(uint8_t command, unsigned int replies)
{
	struct netlink_request request = netlink_request_new_valid(command);

	assert_int_equal(netlink_request_send(&request), 0);
	assert_int_equal(request.replies, replies);
	netlink_request_free(&request);
}

static void only_a_reset_needs_a_capability(void)
{
	expect_replies(SAFEDMA_CMD_CARD_RESET, 0);
	assert_int_equal(subject_counters(&subject_sim).resets, 1);
	child_become(CHILD_UID);
	expect_replies(SAFEDMA_CMD_CARD_GET, 1);
	expect_replies(SAFEDMA_CMD_MODULE_GET, 1);
	expect_refusal(netlink_request_new_valid(SAFEDMA_CMD_CARD_RESET), EPERM);
}

static void a_request_that_is_too_short_is_refused(void)
{
	for (int command = SAFEDMA_CMD_CARD_GET; command < SAFEDMA_CMD_EVENT; command++) {
		const struct netlink_request request = netlink_request_new_valid(command);

		nlmsg_hdr(request.message)->nlmsg_len = NLMSG_HDRLEN + GENL_HDRLEN - 1;
		expect_refusal(request, EINVAL);
	}
}

static void an_unknown_attribute_is_refused(void)
{
	for (int command = SAFEDMA_CMD_CARD_GET; command < SAFEDMA_CMD_EVENT; command++) {
		const struct netlink_request request = netlink_request_new_valid(command);

		assert_int_equal(nla_put_u32(request.message, 1000, 1), 0);
		expect_refusal(request, EINVAL);
	}
}

static void the_reserved_field_must_be_zero(void)
{
	for (int command = SAFEDMA_CMD_CARD_GET; command < SAFEDMA_CMD_EVENT; command++) {
		const struct netlink_request request = netlink_request_new_valid(command);

		genlmsg_hdr(nlmsg_hdr(request.message))->reserved = 1;
		expect_refusal(request, EINVAL);
	}
}

static void unknown_flags_are_refused(void)
{
	for (int command = SAFEDMA_CMD_CARD_GET; command < SAFEDMA_CMD_EVENT; command++) {
		const struct netlink_request request = netlink_request_new_valid(command);

		nlmsg_hdr(request.message)->nlmsg_flags |= NLM_F_CREATE;
		expect_refusal(request, EINVAL);
	}
}

static void expect_reset_refused(const char *device, int bytes, int errnum)
{
	const struct netlink_request request = netlink_request_new(SAFEDMA_CMD_CARD_RESET, 0);

	assert_int_equal(nla_put(request.message, SAFEDMA_A_CARD_DEVICE, bytes, device), 0);
	expect_refusal(request, errnum);
}

static void a_reset_needs_a_whole_name_that_fits(void)
{
	char name[SAFEDMA_DEVICE_SIZE + 1] = "";

	expect_refusal(netlink_request_new(SAFEDMA_CMD_CARD_RESET, 0), EINVAL);
	expect_reset_refused("", 0, EINVAL);
	expect_reset_refused("", 1, ENOENT);
	expect_reset_refused(subject_sim.device, (int)strlen(subject_sim.device), EINVAL);
	expect_reset_refused(memset(name, 'x', SAFEDMA_DEVICE_SIZE - 1), SAFEDMA_DEVICE_SIZE,
			     ENOENT);
	expect_reset_refused(memset(name, 'x', SAFEDMA_DEVICE_SIZE), sizeof(name), EINVAL);
}

static void unknown_commands_and_forms_are_not_taken(void)
{
	expect_refusal(netlink_request_new(0, 0), EOPNOTSUPP);
	expect_refusal(netlink_request_new(SAFEDMA_CMD_EVENT, 0), EOPNOTSUPP);
	expect_refusal(netlink_request_new(SAFEDMA_CMD_CARD_GET, 0), EOPNOTSUPP);
	expect_refusal(netlink_request_new(SAFEDMA_CMD_CARD_RESET, NLM_F_DUMP), EOPNOTSUPP);
}

static void more_cards_than_a_message_holds_are_each_listed_once(void)
{
	struct safedma_card_list *list;
	char text[64];
	size_t place;

	snprintf(text, sizeof(text), "modprobe safedma_misuse spares=%d", SPARES);
	assert_int_equal(guest_run(text), 0);
	expect_replies(SAFEDMA_CMD_CARD_GET, 2 + SPARES);
	assert_succeeds(safedma_card_list_get(&list));
	for (int spare = 0; spare < SPARES; spare++) {
		snprintf(text, sizeof(text), "safedma_misuse.%d", spare);
		assert_succeeds(safedma_card_list_find(list, text, &place));
	}
	assert_int_equal(guest_run("rmmod safedma_misuse"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(only_a_reset_needs_a_capability),
		child_test(a_request_that_is_too_short_is_refused),
		child_test(an_unknown_attribute_is_refused),
		child_test(the_reserved_field_must_be_zero),
		child_test(unknown_flags_are_refused),
		child_test(a_reset_needs_a_whole_name_that_fits),
		child_test(unknown_commands_and_forms_are_not_taken),
		child_test(more_cards_than_a_message_holds_are_each_listed_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
