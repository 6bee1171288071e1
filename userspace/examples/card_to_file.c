// SPDX-License-Identifier: MIT
/*
 * Card -> kernel -> file. The card writes grey frames into a ring over a shared buffer, the device
 * finds their edges straight from those pages, and the results go to a Y4M file.
 *
 *	cc card_to_file.c -o card_to_file $(pkg-config --cflags --libs safedma)
 *	./card_to_file card0 edges.y4m
 */
#include <safedma.h>
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 320
#define HEIGHT 240
#define FRAME_BYTES ((size_t)WIDTH * HEIGHT)
#define SLOTS 8
#define FRAMES 10

static void check(int ret)
{
	if (!ret)
		return;
	fprintf(stderr, "%s\n  %s\n", safedma_error_message(), safedma_error_remedy());
	exit(EXIT_FAILURE);
}

static struct safedma_ring *ring_start(const char *name, struct safedma_buffer *buffer,
				       struct safedma_channel **channel)
{
	struct safedma_ring_options options = {
		.size = sizeof(options),
		.direction = SAFEDMA_FROM_CARD,
		.slot_bytes = FRAME_BYTES,
		.slots = SLOTS,
	};
	struct safedma_region *region;
	struct safedma_card *card;
	struct safedma_ring *ring;
	uint32_t index;

	check(safedma_card_open(name, &card));
	check(safedma_card_find_channel(card, SAFEDMA_KIND(SAFEDMA_CHANNEL_STREAM),
					SAFEDMA_FROM_CARD, &index));
	check(safedma_channel_claim(card, index, 0, SAFEDMA_CLAIM_WAIT_NS, channel));
	check(safedma_buffer_region(buffer, &region));
	check(safedma_mapping_new(card, region, SAFEDMA_FROM_CARD, &options.mapping));
	check(safedma_ring_new(*channel, &options, &ring));
	/* These live on for as long as the ring needs them. */
	safedma_mapping_free(options.mapping);
	safedma_card_close(card);
	return ring;
}

int main(int argc, char **argv)
{
	struct safedma_canny_frame frame = { .size = sizeof(frame), .low = 50, .high = 100 };
	struct safedma_slot slot = { .size = sizeof(slot) };
	struct safedma_session *session;
	struct safedma_channel *channel;
	struct safedma_device *device;
	struct safedma_canny *canny;
	struct safedma_ring *ring;
	FILE *file;

	/* First, since the library keeps files from the place of a closed stdout or stderr. */
	check(safedma_connect(NULL, &session));
	file = argc == 3 ? fopen(argv[2], "wb") : NULL;
	if (!file) {
		fprintf(stderr, "usage: %s CARD FILE, where FILE can be written\n", argv[0]);
		return EXIT_FAILURE;
	}
	check(safedma_device_open(session, NULL, NULL, &device));
	check(safedma_buffer_new_shared(device, SLOTS * FRAME_BYTES, &frame.in));
	check(safedma_buffer_new_shared(device, FRAME_BYTES, &frame.out));
	check(safedma_canny_new(device, NULL, WIDTH, HEIGHT, &canny));
	ring = ring_start(argv[1], frame.in, &channel);

	fprintf(file, "YUV4MPEG2 W%d H%d F30:1 Cmono\n", WIDTH, HEIGHT);
	for (int i = 0; i < FRAMES; i++) {
		/* The slot is ours from take to give. The card fills the others meanwhile. */
		check(safedma_ring_take(ring, SAFEDMA_FOREVER, &slot));
		frame.in_offset = slot.offset;
		check(safedma_queue_canny(safedma_device_queue(device), canny, &frame, NULL));
		check(safedma_queue_wait(safedma_device_queue(device), SAFEDMA_FOREVER));
		check(safedma_ring_give(ring, slot.index, 0));
		fputs("FRAME\n", file);
		fwrite(safedma_buffer_data(frame.out), 1, FRAME_BYTES, file);
	}
	printf("%d frames, %llu dropped\n", FRAMES, (unsigned long long)slot.sequence + 1 - FRAMES);

	safedma_ring_free(ring);
	safedma_channel_release(channel);
	safedma_canny_free(canny);
	safedma_device_close(device);
	safedma_disconnect(session);
	if (ferror(file) || fclose(file)) {
		perror(argv[2]);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
