// SPDX-License-Identifier: GPL-2.0-only
/*
 * A library-tier driver for a stream with no hardware. Loading it plays the scenario that its
 * parameter names, and fails with the line of the first expectation that does not hold in the log.
 */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/safedma.h>

#define PIECE_BYTES PAGE_SIZE
#define PACKET_BYTES (2 * PIECE_BYTES)

static char *scenario = "";
module_param(scenario, charp, 0444);
MODULE_PARM_DESC(scenario, "What to play");

static struct platform_device *owner, *engines[2];
static struct safedma_card *card;
static struct safedma_mapping *mappings[2];
static DEFINE_MUTEX(driver_lock);
static unsigned int stops, stops_at_start;
static int start_error, stop_error, verdict;

#define expect(condition)                                                    \
	do {                                                                 \
		if (!(condition)) {                                          \
			pr_info("scenario: line %d: %s\n", __LINE__, #condition); \
			verdict = -EPROTO;                                   \
		}                                                            \
	} while (0)

static int scenario_stop(void *data, unsigned int channel)
{
	stops++;
	return stop_error;
}

static int scenario_reset(void *data)
{
	return stop_error;
}

static int scenario_start(void *context, const struct safedma_piece *piece)
{
	mutex_lock(&driver_lock);
	stops_at_start = stops;
	mutex_unlock(&driver_lock);
	return start_error;
}

static long packet_begin(struct safedma_mapping *mapping, u64 offset, u64 *ticket)
{
	const struct safedma_request request = {
		.direction = SAFEDMA_TO_CARD,
		.offset = offset,
		.length = PACKET_BYTES - offset,
		.start = scenario_start,
	};

	return safedma_begin(mapping, &request, ticket, NULL);
}

/* Sends the piece at @offset of a packet, and ends it under the lock that start() takes. */
static int piece_send(struct safedma_mapping *mapping, u64 offset)
{
	u64 ticket;
	long ret = packet_begin(mapping, offset, &ticket);

	if (ret < 0)
		return ret;
	mutex_lock(&driver_lock);
	ret = safedma_end(card, ticket, ret, NULL);
	mutex_unlock(&driver_lock);
	return ret;
}

static void whole_packets(void)
{
	for (int i = 0; i < 4; i++)
		expect(!piece_send(mappings[0], i % 2 * PIECE_BYTES));
	expect(stops_at_start == 0);
}

static void refused_at(u64 offset, unsigned int expected_stops)
{
	if (offset)
		expect(!piece_send(mappings[0], 0));
	start_error = -EBUSY;
	expect(piece_send(mappings[0], offset) == -EIO);
	start_error = 0;
	expect(!piece_send(mappings[0], 0));
	expect(stops_at_start == expected_stops);
}

static void refused_first_piece(void)
{
	refused_at(0, 0);
}

static void refused_last_piece(void)
{
	refused_at(PIECE_BYTES, 1);
}

static void packet_begun_again(void)
{
	expect(!piece_send(mappings[0], 0));
	expect(!piece_send(mappings[0], 0));
	expect(stops_at_start == 1);
}

static void packet_parted_by_another(void)
{
	expect(!piece_send(mappings[0], 0));
	expect(!piece_send(mappings[1], 0));
	expect(stops_at_start == 1);
	expect(piece_send(mappings[0], PIECE_BYTES) == -ECONNRESET);
	expect(!piece_send(mappings[1], PIECE_BYTES));
	expect(stops_at_start == 1);
}

static long scenario_wait(void *context)
{
	return PIECE_BYTES;
}

static void packet_parted_by_a_move(void)
{
	const struct safedma_request request = {
		.direction = SAFEDMA_TO_CARD,
		.length = PACKET_BYTES,
		.start = scenario_start,
		.wait = scenario_wait,
	};

	expect(!piece_send(mappings[0], 0));
	expect(safedma_move(mappings[1], &request, NULL) == PACKET_BYTES);
	expect(stops_at_start == 1);
	expect(piece_send(mappings[0], PIECE_BYTES) == -ECONNRESET);
}

static struct safedma_mapping *mapping_new(void)
{
	void *memory;
	struct safedma_region *region = safedma_region_alloc(card, PACKET_BYTES, &memory, NULL);
	struct safedma_mapping *mapping;

	if (IS_ERR(region))
		return NULL;
	mapping = safedma_map(card, region, SAFEDMA_TO_CARD, NULL);
	safedma_unpin(region);
	return IS_ERR(mapping) ? NULL : mapping;
}

static int card_bind(struct platform_device *engine)
{
	static const struct safedma_channel_config channel = {
		.kind = SAFEDMA_CHANNEL_STREAM,
		.directions = SAFEDMA_TO_CARD,
		.limits.max_piece_bytes = PIECE_BYTES,
	};
	const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.dma_bits = 64,
		.ops = { .stop = scenario_stop, .reset = scenario_reset },
		.channels = &channel,
		.nr_channels = 1,
		.dma_device = &engine->dev,
	};
	int error;

	if (!devres_open_group(&owner->dev, &card, GFP_KERNEL))
		return -ENOMEM;
	card = devm_safedma_card_register(&owner->dev, &config, NULL);
	error = PTR_ERR_OR_ZERO(card) ?: devm_safedma_card_publish(card);
	for (int i = 0; i < ARRAY_SIZE(mappings); i++) {
		mappings[i] = error ? NULL : mapping_new();
		if (!error && !mappings[i])
			error = -ENOMEM;
	}
	return error;
}

static void card_unbind(void)
{
	device_lock(&owner->dev);
	devres_release_group(&owner->dev, &card);
	device_unlock(&owner->dev);
	for (int i = 0; i < ARRAY_SIZE(mappings); i++)
		safedma_unmap(mappings[i]);
}

static void quarantine_of_another_engine(void)
{
	u64 ticket;

	expect(packet_begin(mappings[0], 0, &ticket) > 0);
	stop_error = -EIO;
	card_unbind();
	stop_error = 0;
	expect(card_bind(engines[1]) == -ENOTRECOVERABLE);
	card_unbind();
	expect(!card_bind(engines[0]));
}

static const struct {
	const char *name;
	void (*play)(void);
} scenarios[] = {
	{ "whole_packets", whole_packets },
	{ "refused_first_piece", refused_first_piece },
	{ "refused_last_piece", refused_last_piece },
	{ "packet_begun_again", packet_begun_again },
	{ "packet_parted_by_another", packet_parted_by_another },
	{ "packet_parted_by_a_move", packet_parted_by_a_move },
	{ "quarantine_of_another_engine", quarantine_of_another_engine },
};

static struct platform_device *device_new(int id)
{
	return platform_device_register_full(&(struct platform_device_info){
		.name = "scenario", .id = id, .dma_mask = DMA_BIT_MASK(64) });
}

static int __init scenarios_init(void)
{
	int error = -ENOENT;

	owner = device_new(0);
	engines[0] = device_new(1);
	engines[1] = device_new(2);
	for (int i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(scenarios[i].name, scenario) || IS_ERR(owner) || IS_ERR(engines[0]) ||
		    IS_ERR(engines[1]))
			continue;
		error = card_bind(engines[0]);
		if (!error)
			scenarios[i].play();
		card_unbind();
	}
	platform_device_unregister(engines[1]);
	platform_device_unregister(engines[0]);
	platform_device_unregister(owner);
	return error ?: verdict;
}
module_init(scenarios_init);

static void __exit scenarios_exit(void)
{
}
module_exit(scenarios_exit);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("Plays a library-tier driver's calls on a stream, for tests");
MODULE_LICENSE("GPL");
