// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <safedma/canny.h>
#include <sha2.h>
#include <string.h>

#include "lib/canny_reference.h"
#include "lib/testbed.h"

/* A picture in a shared buffer, with the plan for its size. */
struct scene {
	int width, height;
	uint8_t *pixels, *edges;
	struct safedma_queue *queue;
	struct safedma_canny *canny;
	struct safedma_canny_frame frame;
};

static struct safedma_program *program;

static struct scene scene_new(struct safedma_device *device, int width, int height)
{
	struct scene scene = { .width = width,
			       .height = height,
			       .frame.size = sizeof(scene.frame) };

	scene.queue = safedma_device_queue(device);
	assert_succeeds(safedma_canny_new(device, program, width, height, &scene.canny));
	assert_succeeds(safedma_buffer_new_shared(device, (size_t)width * height, &scene.frame.in));
	assert_succeeds(
		safedma_buffer_new_shared(device, (size_t)width * height, &scene.frame.out));
	scene.pixels = safedma_buffer_data(scene.frame.in);
	scene.edges = safedma_buffer_data(scene.frame.out);
	return scene;
}

static void scene_free(struct scene *scene)
{
	safedma_canny_free(scene->canny);
	safedma_buffer_free(scene->frame.in);
	safedma_buffer_free(scene->frame.out);
}

/* Holds the device's edges against the reference, and returns their count. */
static size_t scene_check(struct scene *scene, double low, double high)
{
	size_t size = (size_t)scene->width * scene->height, count = 0;
	uint8_t *expected = canny_reference(scene->pixels, scene->width, scene->height, low, high);

	memset(scene->edges, 0xa5, size);
	scene->frame.low = low;
	scene->frame.high = high;
	assert_succeeds(safedma_queue_canny(scene->queue, scene->canny, &scene->frame, NULL));
	assert_succeeds(safedma_queue_wait(scene->queue, SAFEDMA_FOREVER));
	for (size_t i = 0; i < size; i++) {
		if (scene->edges[i] != expected[i])
			fail_msg("%d x %d, thresholds %g and %g: (%zu, %zu) is %d, not %d",
				 scene->width, scene->height, low, high, i % scene->width,
				 i / scene->width, scene->edges[i], expected[i]);
		count += expected[i] != 0;
	}
	free(expected);
	return count;
}

/* Few levels make ties between neighbours, and small steps make long weak edges. */
static void draw_noise(struct scene *scene, int levels, int step)
{
	for (int i = 0; i < scene->width * scene->height; i++)
		scene->pixels[i] = (uint8_t)(random() % levels * step);
}

/* One line, wound inwards. It is faint, except that it rises to @peak at the inner end. */
static int draw_spiral(struct scene *scene, int peak)
{
	const int gap = 6, faint = 20;
	int x = gap, y = gap, dx = 1, dy = 0, total = 0;

	memset(scene->pixels, 0, (size_t)scene->width * scene->height);
	for (int arm = 0, length = scene->width - 2 * gap; length > 20 * gap; arm++) {
		int turned = -dy, last = length - gap <= 20 * gap && arm % 2 == 0;

		for (int i = 0; i < length; i++, x += dx, y += dy, total++)
			scene->pixels[y * scene->width + x] =
				(uint8_t)(faint + last * (peak - faint) * i / length);
		dy = dx;
		dx = turned;
		length -= arm && arm % 2 == 0 ? gap : 0;
	}
	return total;
}

/* OpenCV gives this count and this digest. */
TESTBED_DEVICE_TEST(test_known_picture)
{
	struct scene scene = scene_new(device, 720, 480);
	char digest[SHA256_DIGEST_STRING_LENGTH];

	for (int y = 0; y < scene.height; y++) {
		for (int x = 0; x < scene.width; x++)
			scene.pixels[y * scene.width + x] = (uint8_t)((x * x + 3 * y * y) >> 7);
	}
	assert_int_equal(scene_check(&scene, 50, 100), 47146);
	assert_string_equal(SHA256Data(scene.edges, (size_t)720 * 480, digest),
			    "ff6082da0a96d41ad31f2cb21972f24cf1acc5b52129b32b2a0ff79e37962f62");
	scene_free(&scene);
}

TESTBED_DEVICE_TEST(test_random_pictures_from_one_pixel_up)
{
	size_t count = 0;

	for (int i = 0; i < (int)test_count(100, 1200); i++) {
		int width = i < 36 ? i % 6 + 1 : (int)(random() % 300) + 1;
		int height = i < 36 ? i / 6 + 1 : (int)(random() % 70) + 1;
		struct scene scene = scene_new(device, width, height);

		draw_noise(&scene, 256, 1);
		count += scene_check(&scene, (double)(random() % 4000) / 4,
				     (double)(random() % 4000) / 4);
		draw_noise(&scene, 3, 10);
		count += scene_check(&scene, (double)(random() % 40), (double)(random() % 40 + 60));
		scene_free(&scene);
	}
	assert_true(count > 0);
}

TESTBED_DEVICE_TEST(test_4k_and_the_longest_sides)
{
	static const int sizes[][2] = { { 3840, 2160 },
					{ SAFEDMA_CANNY_MAX_SIDE, 3 },
					{ SAFEDMA_CANNY_MAX_SIDE - 3, 35 },
					{ 4, SAFEDMA_CANNY_MAX_SIDE },
					{ 3, SAFEDMA_CANNY_MAX_SIDE } };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct scene scene = scene_new(device, sizes[i][0], sizes[i][1]);

		draw_noise(&scene, 32, 1);
		assert_true(scene_check(&scene, 10, 130) > 0);
		scene_free(&scene);
	}
}

TESTBED_DEVICE_TEST(test_weak_spiral_is_kept_by_one_strong_end)
{
	struct scene scene = scene_new(device, 1001, 1001);
	size_t length = draw_spiral(&scene, 60);

	assert_true(length > 50000);
	assert_true(scene_check(&scene, 30, 200) > length);
	draw_spiral(&scene, 20);
	assert_int_equal(scene_check(&scene, 30, 200), 0);
	scene_free(&scene);
}

TESTBED_DEVICE_TEST(test_thresholds_of_any_value)
{
	static const double values[] = { -INFINITY, -0.5, 0, 79.999, 80, 2039, 1e30 };
	struct scene scene = scene_new(device, 61, 47);

	draw_noise(&scene, 4, 20);
	for (size_t i = 0; i < ARRAY_SIZE(values) * ARRAY_SIZE(values); i++)
		scene_check(&scene, values[i / ARRAY_SIZE(values)], values[i % ARRAY_SIZE(values)]);
	scene.frame.low = NAN;
	assert_int_equal(safedma_queue_canny(scene.queue, scene.canny, &scene.frame, NULL),
			 -EINVAL);
	scene_free(&scene);
}

TESTBED_DEVICE_TEST(test_part_of_a_larger_picture_in_place)
{
	enum {
		SIDE = 50,
		LEFT = 7,
		TOP = 3,
		WIDTH = 33,
		HEIGHT = 21
	};
	static uint8_t whole[SIDE][SIDE], expected[SIDE][SIDE];
	struct scene scene = scene_new(device, WIDTH, HEIGHT);
	struct safedma_canny_frame frame = { .size = sizeof(frame), .low = 200, .high = 500 };

	draw_noise(&scene, 256, 1);
	assert_true(scene_check(&scene, frame.low, frame.high) > 0);
	memset(whole, 0x5a, sizeof(whole));
	memset(expected, 0x5a, sizeof(expected));
	for (size_t y = 0; y < HEIGHT; y++) {
		memcpy(&whole[TOP + y][LEFT], scene.pixels + y * WIDTH, WIDTH);
		memcpy(&expected[TOP + y][LEFT], scene.edges + y * WIDTH, WIDTH);
	}
	assert_succeeds(safedma_buffer_new_staged(device, whole, sizeof(whole), &frame.in));
	frame.out = frame.in;
	frame.in_offset = frame.out_offset = TOP * SIDE + LEFT;
	frame.in_pitch = frame.out_pitch = SIDE;
	assert_succeeds(safedma_queue_canny(scene.queue, scene.canny, &frame, NULL));
	assert_succeeds(safedma_queue_wait(scene.queue, SAFEDMA_FOREVER));
	assert_memory_equal(whole, expected, sizeof(whole));
	safedma_buffer_free(frame.in);
	scene_free(&scene);
}

/* Some of these the kernels use as they are. Nothing but the frame's own pixels may change. */
TESTBED_DEVICE_TEST(test_resident_frames_of_any_layout)
{
	enum {
		HEIGHT = 19,
		BYTES = 64 * HEIGHT
	};
	static const struct {
		size_t width, pitch, offset;
	} layouts[] = { { 40, 40, 0 }, { 40, 52, 0 }, { 40, 43, 0 }, { 38, 52, 0 }, { 40, 52, 8 } };
	static uint8_t whole[BYTES], expected[BYTES];
	struct safedma_buffer *buffers[2];

	assert_succeeds(safedma_buffer_new_resident(device, BYTES, &buffers[0]));
	assert_succeeds(safedma_buffer_new_resident(device, BYTES, &buffers[1]));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(layouts); i++) {
		size_t width = layouts[i / 2].width, pitch = layouts[i / 2].pitch;
		size_t offset = layouts[i / 2].offset;
		struct safedma_canny_frame frame = {
			.size = sizeof(frame),
			.in = buffers[0],
			.out = buffers[i % 2],
			.in_offset = offset,
			.out_offset = offset,
			.in_pitch = pitch,
			.out_pitch = pitch,
			.low = 200,
			.high = 500,
		};
		struct scene scene = scene_new(device, (int)width, HEIGHT);
		struct safedma_job *job;

		draw_noise(&scene, 256, 1);
		assert_true(scene_check(&scene, frame.low, frame.high) > 0);
		memset(whole, 0x5a, BYTES);
		memset(expected, 0x5a, BYTES);
		assert_succeeds(safedma_buffer_write(frame.out, 0, whole, BYTES));
		for (size_t y = 0; y < HEIGHT; y++) {
			memcpy(whole + offset + y * pitch, scene.pixels + y * width, width);
			memcpy(expected + offset + y * pitch, scene.edges + y * width, width);
		}
		assert_succeeds(safedma_buffer_write(frame.in, 0, whole, BYTES));
		assert_succeeds(safedma_queue_canny(scene.queue, scene.canny, &frame, &job));
		assert_succeeds(safedma_job_wait(job, SAFEDMA_FOREVER));
		assert_succeeds(safedma_buffer_read(frame.out, 0, whole, BYTES));
		assert_memory_equal(whole, expected, BYTES);
		frame.out_pitch = 80;
		assert_int_equal(safedma_queue_canny(scene.queue, scene.canny, &frame, NULL),
				 -ERANGE);
		safedma_job_free(job);
		scene_free(&scene);
	}
	safedma_buffer_free(buffers[0]);
	safedma_buffer_free(buffers[1]);
}

/* The kernels move these frames themselves. A second frame must see nothing of the first. */
TESTBED_DEVICE_TEST(test_frames_inside_larger_shared_buffers)
{
	enum {
		WIDTH = 204,
		HEIGHT = 75,
		BYTES = 256 * HEIGHT
	};
	static uint8_t expected[BYTES];
	struct scene scene = scene_new(device, WIDTH, HEIGHT);
	struct safedma_canny_frame frame = {
		.size = sizeof(frame),
		.in_offset = 36,
		.out_offset = 100,
		.in_pitch = 212,
		.out_pitch = 240,
		.low = 10,
		.high = 130,
	};
	uint8_t *in, *out;

	assert_succeeds(safedma_buffer_new_shared(device, BYTES, &frame.in));
	assert_succeeds(safedma_buffer_new_shared(device, BYTES, &frame.out));
	in = safedma_buffer_data(frame.in);
	out = safedma_buffer_data(frame.out);
	for (int round = 0; round < 2; round++) {
		draw_noise(&scene, 32, 1);
		assert_true(scene_check(&scene, frame.low, frame.high) > 0);
		memset(out, 0x5a, BYTES);
		memset(expected, 0x5a, BYTES);
		for (size_t y = 0; y < HEIGHT; y++) {
			memcpy(in + frame.in_offset + y * frame.in_pitch, scene.pixels + y * WIDTH,
			       WIDTH);
			memcpy(expected + frame.out_offset + y * frame.out_pitch,
			       scene.edges + y * WIDTH, WIDTH);
		}
		draw_noise(&scene, 256, 1);
		scene_check(&scene, frame.low, frame.high);
		assert_succeeds(safedma_queue_canny(scene.queue, scene.canny, &frame, NULL));
		assert_succeeds(safedma_queue_wait(scene.queue, SAFEDMA_FOREVER));
		assert_memory_equal(out, expected, BYTES);
	}
	frame.out_offset = BYTES - WIDTH;
	assert_int_equal(safedma_queue_canny(scene.queue, scene.canny, &frame, NULL), -ERANGE);
	safedma_buffer_free(frame.in);
	safedma_buffer_free(frame.out);
	scene_free(&scene);
}

TESTBED_DEVICE_TEST(test_bad_sizes_are_refused)
{
	struct scene scene = scene_new(device, 8, 8);
	struct safedma_canny *canny;

	assert_int_equal(safedma_canny_new(device, program, 0, 8, &canny), -EINVAL);
	assert_int_equal(safedma_canny_new(device, program, 65535, 65535, &canny), -EFBIG);
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_PICTURE_SIZE);
	scene.frame.in_offset = 1;
	assert_int_equal(safedma_queue_canny(scene.queue, scene.canny, &scene.frame, NULL),
			 -ERANGE);
	scene_free(&scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_known_picture),
		cmocka_unit_test(test_random_pictures_from_one_pixel_up),
		cmocka_unit_test(test_4k_and_the_longest_sides),
		cmocka_unit_test(test_weak_spiral_is_kept_by_one_strong_end),
		cmocka_unit_test(test_thresholds_of_any_value),
		cmocka_unit_test(test_part_of_a_larger_picture_in_place),
		cmocka_unit_test(test_resident_frames_of_any_layout),
		cmocka_unit_test(test_frames_inside_larger_shared_buffers),
		cmocka_unit_test(test_bad_sizes_are_refused),
	};
	int failed = safedma_canny_program(&program) ||
		     cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);

	safedma_program_free(program);
	return failed;
}
