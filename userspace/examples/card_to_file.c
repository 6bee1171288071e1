// SPDX-License-Identifier: MIT
/*
 * Card -> built-in kernel -> file. A stream takes the card's grey frames through Canny, and the
 * program writes the results as Y4M. The manual's page on streams has the same with your own kernels.
 *
 *	cc card_to_file.c -o card_to_file $(pkg-config --cflags --libs safedma)
 *	./card_to_file card0 edges.y4m
 */
#include <safedma.h>
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 320
#define HEIGHT 240
#define FRAMES 10

static int check(int ret)
{
	if (ret >= 0)
		return ret;
	fprintf(stderr, "%s\n  %s\n", safedma_error_message(), safedma_error_remedy());
	exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct safedma_stream_options options = {
		.size = sizeof(options),
		.flags = SAFEDMA_STREAM_ALLOW_LOSS | SAFEDMA_STREAM_COPY,
		.source = argv[1],
		.slot_bytes = (size_t)WIDTH * HEIGHT,
		.limit = FRAMES,
	};
	struct safedma_canny_frame frame = { .size = sizeof(frame), .low = 50, .high = 100 };
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	struct safedma_session *session;
	struct safedma_stream *stream;
	struct safedma_canny *canny;
	struct safedma_queue *queue;
	FILE *file;

	/* First, since the library keeps files from the place of a closed stdout or stderr. */
	check(safedma_connect(NULL, &session));
	file = argc == 3 ? fopen(argv[2], "wb") : NULL;
	if (!file) {
		fprintf(stderr, "usage: %s CARD FILE, where FILE can be written\n", argv[0]);
		return EXIT_FAILURE;
	}
	check(safedma_device_open(session, NULL, NULL, &options.device));
	check(safedma_canny_new(options.device, NULL, WIDTH, HEIGHT, &canny));
	check(safedma_stream_new(&options, &stream));
	/* What goes to this queue is not run now, but once for each slot. */
	check(safedma_stream_record(stream, &queue, &frame.in, &frame.out));
	check(safedma_queue_canny(queue, canny, &frame, NULL));

	fprintf(file, "YUV4MPEG2 W%d H%d F30:1 Cmono\n", WIDTH, HEIGHT);
	while (check(safedma_stream_take(stream, SAFEDMA_FOREVER, &slot)) != SAFEDMA_STREAM_END) {
		fputs("FRAME\n", file);
		fwrite(slot.data, 1, slot.bytes, file);
		safedma_stream_give(&slot);
	}
	printf("%d frames, %llu dropped\n", FRAMES, (unsigned long long)slot.lost);

	safedma_stream_free(stream);
	safedma_canny_free(canny);
	safedma_device_close(options.device);
	safedma_disconnect(session);
	if (ferror(file) || fclose(file)) {
		perror(argv[2]);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
