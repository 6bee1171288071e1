// SPDX-License-Identifier: MIT
// guest: --kernel debug --card nvme --card sim
// timeout: 1800
/* What drivers ask of the module, with each allocation and user copy failing in turn. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "mapped_channel.h"
#include "sweep.h"

#define LIBRARY_BYTES (4 * PAGE)
#define OVERRIDE "/sys/bus/pci/devices/%s/driver_override"

static const struct subject tour = {
	.bus = "pci",
	.device = "0000:01:00.0",
	.module = "safedma_tour",
};

/* Pins, maps, begins and ends, and then does the same as a one-shot, each on untouched pages. */
static void library_attempt(const void *what __maybe_unused)
{
	uint8_t *memory = memory_new(2 * LIBRARY_BYTES);
	struct sim_ioc map = { .address = (uintptr_t)memory,
			       .length = LIBRARY_BYTES,
			       .directions = SAFEDMA_FROM_CARD };
	struct sim_ioc piece = { .length = LIBRARY_BYTES,
				 .directions = SAFEDMA_FROM_CARD,
				 .timeout_ms = PATIENCE_NS / NS_PER_MS };
	const int fd = open("/dev/" SIM_NODE_NAME, O_RDWR | O_CLOEXEC);
	bool failed;

	sweep_arm();
	failed = ioctl(fd, SIM_IOC_MAP, &map) || ioctl(fd, SIM_IOC_BEGIN, &piece) < 0 ||
		 ioctl(fd, SIM_IOC_END, &piece) < 0 ||
		 read(fd, memory + LIBRARY_BYTES, LIBRARY_BYTES) < 0;
	sweep_judge(failed ? errno : 0);
	close(fd);
	munmap(memory, 2 * LIBRARY_BYTES);
}

static void the_library_tier_survives_each_fault(void **state __maybe_unused)
{
	sweep(library_attempt, NULL);
}

static void bind_attempt(const void *what)
{
	const struct subject *subject = what;
	char path[64];
	int fd, errnum;

	snprintf(path, sizeof(path), "/sys/bus/%s/drivers/%s/bind", subject->bus, subject->module);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	sweep_arm();
	errnum = sweep_judge(write(fd, subject->device, strlen(subject->device)) < 0 ? errno : 0);
	close(fd);
	if (!errnum)
		subject_unbind(subject);
	assert_int_equal(subject_status(subject).state, SAFEDMA_CARD_GONE);
}

static void registering_an_engine_tier_card_survives_each_fault(void **state __maybe_unused)
{
	subject_unbind(&subject_sim);
	sweep(bind_attempt, &subject_sim);
	subject_renew(&subject_sim);
	subject_assert_works(&subject_sim);
}

static void tour_set(const char *parameter, uint64_t number)
{
	char text[32];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)number);
	guest_set(tour.module, parameter, text);
}

static void each_vendor_call_survives_each_fault_behind_an_iommu(void **state __maybe_unused)
{
	struct safedma_region_info info = { .size = sizeof(info) };
	uint8_t *page = memory_new(PAGE);
	struct safedma_region *region;

	assert_succeeds(safedma_region_new(page, PAGE, SAFEDMA_TO_CARD, 0, &region));
	assert_succeeds(safedma_region_get_info(region, &info));
	assert_int_equal(guest_run("modprobe safedma_tour"), 0);
	tour_set("address", (uintptr_t)page);
	tour_set("region_fd", info.fd);
	tour_set("region_id", info.id);
	subject_unbind(&subject_nvme);
	guest_write(tour.module, OVERRIDE, tour.device);

	sweep(bind_attempt, &tour);
	tour_set("accelerator", 1);
	sweep(bind_attempt, &tour);

	guest_write("\n", OVERRIDE, tour.device);
	assert_int_equal(guest_run("rmmod safedma_tour"), 0);
	safedma_region_free(region);
	subject_renew(&subject_nvme);
	subject_assert_works(&subject_nvme);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_library_tier_survives_each_fault),
		cmocka_unit_test(registering_an_engine_tier_card_survives_each_fault),
		cmocka_unit_test(each_vendor_call_survives_each_fault_behind_an_iommu),
	};

	return cmocka_run_group_tests(tests, sweep_setup, sweep_teardown);
}
