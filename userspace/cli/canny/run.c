// SPDX-License-Identifier: MIT
/* safedma run canny */
#include "cli/canny/file.h"
#include "cli/canny/options.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "common/error.h"
#include "picture/format.h"

/* The highest that 14-bit data reaches. */
#define DIM_LEVEL 63

/* A camera's 10 to 14 bits are often stored unscaled, which leaves little in the high byte. */
static void picture_note_if_dim(const char *name, const struct picture *picture)
{
	uint8_t peak = 0;

	for (size_t i = 0; peak <= DIM_LEVEL && i < (size_t)picture->width * picture->height; i++)
		peak = MAX(peak, picture->pixels[i]);
	if (peak <= DIM_LEVEL)
		command_note(
			"'%s' has 16-bit samples, and the high byte, which is all that is used, reaches only %u of 255; scale them first, as with: convert FILE -auto-level scaled.png",
			name, peak);
}

static __must_check int picture_load(const char *path, struct picture *picture)
{
	struct input input;
	FILE *file;
	int ret = input_open(&input, path);

	if (ret)
		return ret;
	progress_start(0, "reading %s", input.name);
	ret = canny_file_open(input.fd, "r", &file);
	if (!ret) {
		ret = format_read(file, picture);
		fclose(file);
	}
	if (ret)
		error_context("'%s'", input.name);
	progress_stop();
	if (!ret && picture->was_deep)
		picture_note_if_dim(input.name, picture);
	input_close(&input);
	return ret;
}

static __must_check int picture_store(struct output *output, format_writer *writer,
				      const struct picture *picture)
{
	FILE *file;
	int ret = canny_file_open(output->fd, "w", &file);

	if (ret)
		return ret;
	progress_start(0, "writing %s", output->name);
	ret = writer(file, picture);
	if (fclose(file) && !ret)
		ret = error_system(errno, "cannot write");
	return ret ? error_context("'%s'", output->name) : output_commit(output);
}

static __must_check int picture_detect_edges(const struct canny_options *options,
					     struct picture *picture)
{
	struct safedma_canny_frame frame = {
		.size = sizeof(frame),
		.low = options->low,
		.high = options->high,
	};
	struct safedma_program *program = NULL;
	struct safedma_device *device = NULL;
	struct safedma_canny *canny = NULL;
	int ret = canny_device_open(options, &program, &device);

	progress_start(0, "finding edges");
	ret = ret ?: safedma_canny_new(device, program, picture->width, picture->height, &canny);
	ret = ret   ?:
		      safedma_buffer_new_staged(device, picture->pixels,
						(uint64_t)picture->width * picture->height,
						&frame.in);
	frame.out = frame.in;
	ret = ret ?: safedma_queue_canny(safedma_device_queue(device), canny, &frame, NULL);
	ret = ret ?: safedma_queue_wait(safedma_device_queue(device), SAFEDMA_FOREVER);
	safedma_canny_free(canny);
	safedma_device_close(device);
	safedma_program_free(program);
	return ret;
}

static int run_canny(int argc, char **argv)
{
	struct canny_options options = CANNY_OPTIONS_DEFAULT;
	const struct option_row rows[] = { CANNY_OPTIONS(&options), {} };
	struct picture picture = {};
	struct output output = {};
	format_writer *writer;
	int ret;

	if (canny_options_parse(&options, argc, argv, rows))
		return EXIT_USAGE;
	writer = format_writer_for(options.output);
	if (!writer)
		return command_usage(
			"cannot write the format of '%s': end the name in .png or .pgm",
			options.output);

	ret = picture_load(options.input, &picture);
	ret = ret ?: output_open(&output, options.output);
	ret = ret ?: picture_detect_edges(&options, &picture);
	ret = ret ?: picture_store(&output, writer, &picture);
	output_close(&output);
	picture_uninit(&picture);
	return command_finish(ret);
}

static const struct command command = {
	.name = "run canny",
	.synopsis = "IN -o OUT [--low N] [--high N] [--device NAME] [--timeout SECONDS]",
	.summary = "Find the edges in a PNG, PGM or PPM picture",
	.help = "  -o, --output OUT   the edges, as PNG or PGM by the name's ending; '-' is stdout\n" CANNY_HELP,
	.run = run_canny,
};
COMMAND_REGISTER(command);
