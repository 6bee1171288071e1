// SPDX-License-Identifier: MIT
#include "subject.h"

#include <errno.h>
#include <string.h>

#define ROUND_TRIP_BYTES (16 * KIB)

static void sim_hold(bool on)
{
	sim_set("fault", on ? "never-completes" : "none");
}

static void sim_mend(void)
{
	sim_hold(false);
	sim_set("piece_ms", "0");
	sim_set("drain_ms", "0");
	sim_set("dma_bits", "64");
	sim_set("coherent", "1");
	sim_set("library_timeout_ms", "60000");
	sim_set("library_waits", "0");
	sim_set("fault_piece", "0");
	sim_set("fault_length", "0");
	sim_set("frame_lengths", "0");
	sim_set("source_packets", "cut");
	sim_set("stream_piece_bytes", "16777216");
	sim_set("reset_wipes", "0");
}

const struct subject subject_sim = {
	.bus = "platform",
	.device = "safedma-sim.0",
	.module = "safedma_sim",
	.hold = sim_hold,
	.mend = sim_mend,
};

static void nvme_hold(bool on)
{
	guest_set(subject_nvme.module, "hold", on ? "1" : "0");
}

static void nvme_mend(void)
{
	nvme_hold(false);
	guest_set(subject_nvme.module, "fail_stop", "0");
	guest_set(subject_nvme.module, "fail_reset", "0");
	guest_set(subject_nvme.module, "library_tier", "0");
	guest_set(subject_nvme.module, "dma_bits", "64");
	guest_restore_resets(subject_nvme.device);
}

const struct subject subject_nvme = {
	.bus = "pci",
	.device = "0000:01:00.0",
	.module = "safedma_nvme_test",
	.hold = nvme_hold,
	.mend = nvme_mend,
};

static int subject_tell_driver(const struct subject *subject, const char *action)
{
	return guest_try_write(subject->device, "/sys/bus/%s/drivers/%s/%s", subject->bus,
			       subject->module, action);
}

int subject_bind_error(int errnum)
{
	return errnum && guest_is_older_than(5, 14) ? -ENODEV : -errnum;
}

int subject_try_bind(const struct subject *subject)
{
	return subject_tell_driver(subject, "bind");
}

void subject_unbind(const struct subject *subject)
{
	assert_int_equal(subject_tell_driver(subject, "unbind"), 0);
}

void subject_rebind_with(const struct subject *subject, const char *parameter, const char *text)
{
	guest_set(subject->module, parameter, text);
	subject_unbind(subject);
	assert_int_equal(subject_try_bind(subject), 0);
}

void subject_renew(const struct subject *subject)
{
	int error;

	subject->mend();
	error = subject_tell_driver(subject, "unbind");
	assert_true(!error || error == -ENODEV);
	assert_int_equal(subject_try_bind(subject), 0);
	assert_eventually(guest_pinned_pages() == 0);
}

struct safedma_card_status subject_status(const struct subject *subject)
{
	struct safedma_card_status status = { .size = sizeof(status), .state = SAFEDMA_CARD_GONE };
	struct safedma_card_list *list;
	size_t place;

	assert_succeeds(safedma_card_list_get(&list));
	if (!safedma_card_list_find(list, subject->device, &place))
		assert_succeeds(safedma_card_list_status(list, place, &status));
	safedma_card_list_free(list);
	return status;
}

struct safedma_card_counters subject_counters(const struct subject *subject)
{
	struct safedma_card_counters counters = { .size = sizeof(counters) };
	struct safedma_card_list *list;
	size_t place;

	assert_succeeds(safedma_card_list_get(&list));
	assert_succeeds(safedma_card_list_find(list, subject->device, &place));
	assert_succeeds(safedma_card_list_counters(list, place, &counters));
	safedma_card_list_free(list);
	return counters;
}

struct safedma_card *subject_open(const struct subject *subject)
{
	struct safedma_card *card;

	assert_succeeds(safedma_card_open(subject->device, &card));
	return card;
}

void subject_assert_works(const struct subject *subject)
{
	static _Alignas(4096) uint8_t sent[ROUND_TRIP_BYTES], received[ROUND_TRIP_BYTES];
	struct safedma_card *card = subject_open(subject);

	arc4random_buf(sent, sizeof(sent));
	assert_succeeds(safedma_card_write(card, 0, sent, sizeof(sent)));
	assert_succeeds(safedma_card_read(card, 0, received, sizeof(received)));
	assert_memory_equal(sent, received, sizeof(sent));
	safedma_card_close(card);
}
