// SPDX-License-Identifier: MIT
// guest: --kernel 6.12 --card sim --append memmap=128M!1G
// not on arm64: only x86 makes persistent memory of RAM, with memmap=
/* Device DAX has a file behind it, but no writeback, so a card may write it for as long as it likes. */
#include <fcntl.h>

#include "child.h"
#include "mapped_channel.h"

#define DAX "/sys/bus/nd/devices/dax0.0/"
#define BYTES (2 * HUGE_PAGE)
#define SEED 14

/* What 'ndctl create-namespace --mode devdax' does. */
static int dax_open(void)
{
	assert_int_equal(guest_run("modprobe -a nd_e820 dax_pmem device_dax"), 0);
	assert_eventually(!access(DAX, F_OK));
	guest_write("5afed3a0-0000-4000-8000-000000000001", DAX "uuid");
	guest_write("ram", DAX "mode");
	guest_write("namespace0.0", DAX "namespace");
	guest_write("dax0.0", "/sys/bus/nd/drivers/dax_pmem/bind");
	assert_eventually(!access("/dev/dax0.0", F_OK));
	return open("/dev/dax0.0", O_RDWR | O_CLOEXEC);
}

static void device_dax_can_be_registered_for_a_card_to_write(void)
{
	uint8_t *data = memory_map(dax_open(), BYTES, PROT_READ | PROT_WRITE, MAP_SHARED);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_BOTH_WAYS);

	mapped_channel_load(&mapped, BYTES, SEED);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
	assert_true(pattern_holds(data, BYTES, SEED));
	pattern_fill(data, BYTES, SEED + 1);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, BYTES);
	assert_true(mapped_channel_card_holds(&mapped, BYTES, SEED + 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(device_dax_can_be_registered_for_a_card_to_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
