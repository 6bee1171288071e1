// SPDX-License-Identifier: MIT
/* Holds the transform against GMP, which shares neither code nor method with the kernels. */
#include <errno.h>
#include <gmp.h>
#include <safedma/ntt.h>
#include <sha2.h>
#include <string.h>

#include "lib/testbed.h"

#define MODULUS "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001"

struct element {
	uint64_t word[SAFEDMA_NTT_ELEMENT_BYTES / sizeof(uint64_t)];
};

/* Elements in a shared buffer, to be transformed in place. */
struct vector {
	size_t count;
	struct element *elements;
	struct safedma_queue *queue;
	struct safedma_ntt *ntt;
	struct safedma_ntt_transform transform;
};

static struct safedma_program *program;
static gmp_randstate_t generator;
static mpz_t modulus;

static void element_get(mpz_t number, const struct element *element)
{
	mpz_import(number, ARRAY_SIZE(element->word), -1, sizeof(uint64_t), -1, 0, element);
}

static void element_set(struct element *element, const mpz_t number)
{
	memset(element, 0, sizeof(*element));
	mpz_export(element, NULL, -1, sizeof(uint64_t), -1, 0, number);
}

static void multiply(mpz_t product, const mpz_t factor)
{
	mpz_mul(product, product, factor);
	mpz_mod(product, product, modulus);
}

/* w^power, for the w of @count elements. */
static void root_power(mpz_t root, size_t count, size_t power)
{
	mpz_t seven;

	mpz_init_set_ui(seven, 7);
	mpz_sub_ui(root, modulus, 1);
	mpz_divexact_ui(root, root, count);
	mpz_mul_ui(root, root, power);
	mpz_powm(root, seven, root, modulus);
	mpz_clear(seven);
}

/* Output @index by the definition: the input as a polynomial, at w^index. */
static struct element evaluate(const struct element *in, size_t count, size_t index)
{
	struct element result;
	mpz_t sum, point, term;

	mpz_inits(sum, point, term, NULL);
	root_power(point, count, index);
	for (size_t j = count; j--;) {
		element_get(term, &in[j]);
		mpz_addmul(term, sum, point);
		mpz_mod(sum, term, modulus);
	}
	element_set(&result, sum);
	mpz_clears(sum, point, term, NULL);
	return result;
}

/* Its count is that of all the transforms. */
static struct vector batch_new(struct safedma_device *device, size_t count, size_t batch)
{
	struct vector vector = { .count = count * MAX(batch, 1),
				 .transform = { .size = sizeof(vector.transform),
						.batch = batch } };

	vector.queue = safedma_device_queue(device);
	assert_succeeds(safedma_ntt_new(device, program, count, &vector.ntt));
	assert_succeeds(safedma_buffer_new_shared(device, vector.count * sizeof(struct element),
						  &vector.transform.in));
	vector.transform.out = vector.transform.in;
	vector.elements = safedma_buffer_data(vector.transform.in);
	return vector;
}

static struct vector vector_new(struct safedma_device *device, size_t count)
{
	return batch_new(device, count, 0);
}

static void vector_free(struct vector *vector)
{
	safedma_ntt_free(vector->ntt);
	safedma_buffer_free(vector->transform.in);
}

static int vector_transform(struct vector *vector, uint32_t flags)
{
	vector->transform.flags = flags;
	return safedma_queue_ntt(vector->queue, vector->ntt, &vector->transform, NULL) ?:
		       safedma_ntt_wait(vector->ntt, vector->queue, SAFEDMA_FOREVER);
}

static struct element *vector_copy(const struct vector *vector)
{
	struct element *copy = malloc(vector->count * sizeof(*copy));

	assert_non_null(copy);
	return memcpy(copy, vector->elements, vector->count * sizeof(*copy));
}

/* Long runs of ones and zeros, and numbers just below the modulus, are what carries get wrong. */
static void vector_randomize(struct vector *vector)
{
	mpz_t number;

	mpz_init(number);
	for (size_t i = 0; i < vector->count; i++) {
		mpz_rrandomb(number, generator, random() % 255);
		if (random() % 2)
			mpz_com(number, number);
		mpz_mod(number, number, modulus);
		element_set(&vector->elements[i], number);
	}
	mpz_clear(number);
}

TESTBED_DEVICE_TEST(test_known_digests)
{
	static const struct {
		size_t count;
		const char *digest;
	} cases[] = {
		{ 16, "95b6fc30ab05e3c51cab1dc5fd8d8f9609392dff422805a4baf26a1b1b35681b" },
		{ 65536, "08f36b8fffc678fd1f973a7a61fc35f288e4231e852f8b6d8c3ae244ae3697e9" },
	};
	char digest[SHA256_DIGEST_STRING_LENGTH];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct vector vector = vector_new(device, cases[i].count);

		for (size_t j = 0; j < vector.count; j++)
			vector.elements[j].word[0] = j;
		assert_succeeds(vector_transform(&vector, 0));
		SHA256Data((uint8_t *)vector.elements, vector.count * sizeof(struct element),
			   digest);
		assert_string_equal(digest, cases[i].digest);
		vector_free(&vector);
	}
}

TESTBED_DEVICE_TEST(test_each_output_of_short_transforms)
{
	for (size_t count = 1; count <= test_count(1 << 11, 1 << 13); count *= 2) {
		struct vector vector = vector_new(device, count);
		struct element *in;

		vector_randomize(&vector);
		in = vector_copy(&vector);
		assert_succeeds(vector_transform(&vector, 0));
		for (size_t i = 0; i < count; i++) {
			struct element expected = evaluate(in, count, i);

			assert_memory_equal(&vector.elements[i], &expected, sizeof(expected));
		}
		assert_succeeds(vector_transform(&vector, SAFEDMA_NTT_INVERSE));
		assert_memory_equal(vector.elements, in, count * sizeof(*in));
		free(in);
		vector_free(&vector);
	}
}

/* in[j] = g^j looks random to the kernels, yet out[i] * (g * w^i - 1) = g^count - 1. */
static void check_geometric_series(struct vector *vector, const mpz_t ratio)
{
	mpz_t expected, left, output;

	mpz_inits(expected, left, output, NULL);
	mpz_powm_ui(expected, ratio, vector->count, modulus);
	mpz_sub_ui(expected, expected, 1);
	for (int sample = 0; sample < 2000; sample++) {
		size_t index = (size_t)random() % vector->count;

		root_power(left, vector->count, index);
		multiply(left, ratio);
		mpz_sub_ui(left, left, 1);
		element_get(output, &vector->elements[index]);
		multiply(left, output);
		if (mpz_cmp(left, expected) || mpz_cmp(output, modulus) >= 0)
			fail_msg("output %zu of %zu is wrong", index, vector->count);
	}
	mpz_clears(expected, left, output, NULL);
}

static size_t longest_count(struct safedma_device *device)
{
	struct safedma_device_info info = { .size = sizeof(info) };
	size_t count = test_count(1 << 22, SAFEDMA_NTT_MAX_COUNT);

	assert_succeeds(safedma_device_get_info(device, &info));
	if (info.type == SAFEDMA_DEVICE_CPU)
		count = test_count(1 << 17, 1 << 21);
	while (4 * count * sizeof(struct element) > info.memory_bytes)
		count /= 2;
	print_message("up to 2^%d elements\n", __builtin_ctzll(count));
	return count;
}

TESTBED_DEVICE_TEST(test_long_transforms_and_their_inverses)
{
	size_t longest = longest_count(device);
	struct element *series = calloc(longest, sizeof(*series));
	mpz_t ratio, power;

	assert_non_null(series);
	mpz_init(ratio);
	mpz_urandomm(ratio, generator, modulus);
	mpz_init_set_ui(power, 1);
	for (size_t j = 0; j < longest; j++, multiply(power, ratio))
		element_set(&series[j], power);
	for (size_t count = 1 << 12; count <= longest; count *= 2) {
		struct vector vector = vector_new(device, count);

		memcpy(vector.elements, series, count * sizeof(*series));
		assert_succeeds(vector_transform(&vector, 0));
		check_geometric_series(&vector, ratio);
		assert_succeeds(vector_transform(&vector, SAFEDMA_NTT_INVERSE));
		assert_int_equal(memcmp(vector.elements, series, count * sizeof(*series)), 0);
		vector_free(&vector);
	}
	mpz_clears(ratio, power, NULL);
	free(series);
}

TESTBED_DEVICE_TEST(test_from_staged_to_resident_and_back_at_offsets)
{
	enum {
		COUNT = 64,
		BYTES = COUNT * sizeof(struct element)
	};
	static struct element plain[COUNT + 1], seen[COUNT];
	struct vector vector = vector_new(device, COUNT), other = vector;
	struct safedma_buffer *staged, *resident;

	vector_randomize(&vector);
	memcpy(plain + 1, vector.elements, BYTES);
	assert_succeeds(safedma_buffer_new_staged(device, plain, sizeof(plain), &staged));
	assert_succeeds(safedma_buffer_new_resident(device, BYTES + 96, &resident));
	other.transform =
		(struct safedma_ntt_transform){ sizeof(other.transform), 0,  staged, resident,
						sizeof(plain[0]),	 96, 0 };
	assert_succeeds(vector_transform(&other, 0));
	assert_succeeds(safedma_buffer_read(resident, 96, seen, BYTES));
	assert_succeeds(vector_transform(&vector, 0));
	assert_memory_equal(seen, vector.elements, BYTES);

	memcpy(seen, plain + 1, BYTES);
	other.transform = (struct safedma_ntt_transform){
		sizeof(other.transform), 0, resident, staged, 96, 0, 0
	};
	assert_succeeds(vector_transform(&other, SAFEDMA_NTT_INVERSE));
	assert_succeeds(safedma_queue_wait(vector.queue, SAFEDMA_FOREVER));
	assert_memory_equal(plain, seen, BYTES);
	safedma_buffer_free(staged);
	safedma_buffer_free(resident);
	vector_free(&vector);
}

TESTBED_DEVICE_TEST(test_first_bad_element_is_named_and_nothing_is_written)
{
	for (size_t count = 1; count <= 1 << 14; count <<= 7) {
		struct vector vector = vector_new(device, count);
		size_t index = count * 2 / 3;
		struct element *in;

		vector_randomize(&vector);
		memset(&vector.elements[count - 1], 0xff, sizeof(*in));
		element_set(&vector.elements[index], modulus);
		in = vector_copy(&vector);
		assert_int_equal(vector_transform(&vector, 0), -EDOM);
		assert_int_equal(safedma_error_code(), SAFEDMA_CODE_NTT_ELEMENT);
		assert_int_equal(safedma_error_asked(), index);
		assert_memory_equal(vector.elements, in, count * sizeof(*in));

		vector.elements[index].word[0]--;
		vector.elements[count - 1] = vector.elements[index];
		assert_succeeds(vector_transform(&vector, 0));
		free(in);
		vector_free(&vector);
	}
}

/* The lengths lie on both sides of where the shift's powers take a second table, and a third pass. */
TESTBED_DEVICE_TEST(test_coset_is_the_transform_of_the_shifted_input)
{
	static const size_t counts[] = { 1, 2, 64, 1 << 13, 1 << 14, 1 << 17 };
	mpz_t power, number;

	mpz_inits(power, number, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct vector vector = vector_new(device, counts[i]);
		size_t bytes = vector.count * sizeof(struct element);
		struct element *in, *out;

		vector_randomize(&vector);
		in = vector_copy(&vector);
		assert_succeeds(vector_transform(&vector, SAFEDMA_NTT_COSET));
		out = vector_copy(&vector);
		assert_succeeds(vector_transform(&vector, SAFEDMA_NTT_COSET | SAFEDMA_NTT_INVERSE));
		assert_int_equal(memcmp(vector.elements, in, bytes), 0);
		mpz_set_ui(power, 1);
		for (size_t j = 0; j < vector.count; j++) {
			element_get(number, &in[j]);
			multiply(number, power);
			element_set(&vector.elements[j], number);
			mpz_mul_ui(power, power, 7);
			mpz_mod(power, power, modulus);
		}
		assert_succeeds(vector_transform(&vector, 0));
		assert_int_equal(memcmp(vector.elements, out, bytes), 0);
		free(in);
		free(out);
		vector_free(&vector);
	}
	mpz_clears(power, number, NULL);
}

/*
 * Transforms @in, all of a batch, into a buffer of that @kind which holds @old: in place if the two
 * are the same, and otherwise from a resident one. The vector's elements get the result.
 */
static int batch_transform(struct safedma_device *device, const struct vector *vector,
			   enum safedma_buffer_kind kind, const struct element *in,
			   const struct element *old, uint32_t flags)
{
	size_t bytes = vector->count * sizeof(*in);
	struct safedma_ntt_transform transform = vector->transform;
	struct safedma_job *job;
	int ret;

	if (kind == SAFEDMA_BUFFER_STAGED)
		assert_succeeds(
			safedma_buffer_new_staged(device, vector->elements, bytes, &transform.in));
	if (kind == SAFEDMA_BUFFER_RESIDENT)
		assert_succeeds(safedma_buffer_new_resident(device, bytes, &transform.in));
	transform.out = transform.in;
	transform.flags = flags;
	if (in != old) {
		assert_succeeds(safedma_buffer_write(transform.out, 0, old, bytes));
		assert_succeeds(safedma_buffer_new_resident(device, bytes, &transform.in));
	}
	assert_succeeds(safedma_buffer_write(transform.in, 0, in, bytes));
	ret = safedma_queue_ntt(vector->queue, vector->ntt, &transform, &job);
	if (!ret)
		assert_succeeds(safedma_job_wait(job, SAFEDMA_FOREVER));
	safedma_job_free(job);
	ret = ret ?: safedma_ntt_wait(vector->ntt, vector->queue, SAFEDMA_FOREVER);
	if (kind == SAFEDMA_BUFFER_RESIDENT)
		assert_succeeds(safedma_buffer_read(transform.out, 0, vector->elements, bytes));
	if (kind != SAFEDMA_BUFFER_SHARED)
		safedma_buffer_free(transform.out);
	if (in != old)
		safedma_buffer_free(transform.in);
	return ret;
}

/* Against one transform at a time; then with a bad element, where only those before it are done. */
static void check_batch(struct safedma_device *device, size_t count, size_t batch, uint32_t flags)
{
	struct vector vector = batch_new(device, count, batch), one = vector;
	size_t bad = vector.count - 2 * count - 1, good = bad - bad % count;
	struct element *in, *expected, *other, kept;

	assert_true(batch > 2 && vector.count > bad);
	for (size_t i = 0; i < vector.count; i++)
		vector.elements[i] = (struct element){ { i, random(), ~i, random() } };
	in = vector_copy(&vector);
	kept = vector.elements[bad];
	one.transform.batch = 1;
	one.transform.flags = flags;
	for (size_t i = 0; i < batch; i++) {
		one.transform.in_offset = one.transform.out_offset = i * count * sizeof(*in);
		assert_succeeds(safedma_queue_ntt(one.queue, one.ntt, &one.transform, NULL));
	}
	assert_succeeds(safedma_ntt_wait(one.ntt, one.queue, SAFEDMA_FOREVER));
	expected = vector_copy(&vector);
	other = memset(vector_copy(&vector), 0x5a, vector.count * sizeof(*in));
	for (int kind = SAFEDMA_BUFFER_SHARED; kind <= SAFEDMA_BUFFER_RESIDENT; kind++) {
		element_set(&in[bad], modulus);
		for (int apart = false; apart <= true; apart++) {
			const struct element *old = apart ? other : in;

			assert_int_equal(batch_transform(device, &vector, kind, in, old, flags),
					 -EDOM);
			assert_int_equal(safedma_error_asked(), bad);
			assert_int_equal(memcmp(vector.elements, expected, good * sizeof(*in)), 0);
			assert_int_equal(memcmp(vector.elements + good, old + good,
						(vector.count - good) * sizeof(*in)),
					 0);
		}
		in[bad] = kept;
		assert_succeeds(batch_transform(device, &vector, kind, in, in, flags));
		assert_int_equal(memcmp(vector.elements, expected, vector.count * sizeof(*in)), 0);
	}
	free(in);
	free(expected);
	free(other);
	vector_free(&vector);
}

TESTBED_DEVICE_TEST(test_short_batches_in_each_kind_of_buffer)
{
	check_batch(device, 1, 7, 0);
	check_batch(device, 4, 96, SAFEDMA_NTT_COSET);
	check_batch(device, 32, 5, SAFEDMA_NTT_INVERSE);
	check_batch(device, 1 << 10, 6, SAFEDMA_NTT_COSET | SAFEDMA_NTT_INVERSE);
}

/* Of several chunks, the last of them short. Small transforms keep the arithmetic cheap. */
TESTBED_DEVICE_TEST(test_long_batches_in_each_kind_of_buffer)
{
	check_batch(device, 1 << 4, (1 << 16) + 5, 0);
	if (test_count(false, true))
		check_batch(device, 1 << 18, 7, SAFEDMA_NTT_COSET);
}

TESTBED_DEVICE_TEST(test_a_bad_element_stops_later_calls_until_it_is_reported)
{
	static struct element before[64], after[64];
	struct vector vector = batch_new(device, 16, 4), on_device = vector;
	struct safedma_buffer *resident;

	vector_randomize(&vector);
	element_set(&vector.elements[50], modulus);
	assert_succeeds(safedma_buffer_new_resident(device, sizeof(before), &resident));
	assert_succeeds(safedma_buffer_write(resident, 0, vector.elements, sizeof(before)));
	on_device.transform.in = on_device.transform.out = resident;
	assert_succeeds(safedma_queue_ntt(vector.queue, vector.ntt, &on_device.transform, NULL));
	/* The second call has a good transform, and then a bad element with a lower index. */
	assert_succeeds(safedma_buffer_write(resident, 20 * sizeof(*before), &vector.elements[50],
					     sizeof(*before)));
	assert_succeeds(safedma_buffer_read(resident, 0, before, sizeof(before)));
	assert_int_equal(vector_transform(&on_device, 0), -EDOM);
	assert_int_equal(safedma_error_asked(), 50);
	assert_succeeds(safedma_buffer_read(resident, 0, after, sizeof(after)));
	assert_memory_equal(after, before, sizeof(before));
	safedma_buffer_free(resident);
	vector_free(&vector);
}

TESTBED_DEVICE_TEST(test_an_overlapped_batch_needs_two_free_queues)
{
	struct vector vector = batch_new(device, 2, 1 << 17);
	struct safedma_queue *queues[SAFEDMA_MAX_QUEUES - 2];

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++)
		assert_succeeds(safedma_queue_new(device, 0, &queues[i]));
	vector.elements[vector.count - 2].word[0] = 5;
	assert_int_equal(vector_transform(&vector, 0), -EMFILE);
	safedma_queue_free(queues[0]);
	assert_succeeds(vector_transform(&vector, 0));
	assert_int_equal(vector.elements[vector.count - 1].word[0], 5);
	for (size_t i = 1; i < ARRAY_SIZE(queues); i++)
		safedma_queue_free(queues[i]);
	vector_free(&vector);
}

TESTBED_DEVICE_TEST(test_bad_batches_are_refused)
{
	struct vector vector = batch_new(device, 4, 4);

	vector.transform.batch = 5;
	assert_int_equal(vector_transform(&vector, 0), -ERANGE);
	vector.transform.batch = 1ULL << 62;
	assert_int_equal(vector_transform(&vector, 0), -EINVAL);
	assert_int_equal(safedma_error_allowed(), 1 << 29);
	vector.transform.batch = 2;
	vector.transform.out_offset = 7 * sizeof(struct element);
	assert_int_equal(vector_transform(&vector, 0), -EINVAL);
	vector.transform.out_offset = 8 * sizeof(struct element);
	assert_succeeds(vector_transform(&vector, 0));
	vector_free(&vector);
}

TESTBED_DEVICE_TEST(test_bad_counts_and_ranges_are_refused)
{
	static const uint64_t counts[][2] = { { 0, 1 }, { 1000, 512 }, { 1ULL << 27, 1 << 26 } };
	struct vector vector = vector_new(device, 4);
	struct safedma_ntt *ntt;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		assert_int_equal(safedma_ntt_new(device, program, counts[i][0], &ntt), -EINVAL);
		assert_int_equal(safedma_error_code(), SAFEDMA_CODE_NTT_COUNT);
		assert_int_equal(safedma_error_allowed(), counts[i][1]);
	}
	assert_int_equal(vector_transform(&vector, 4), -EOPNOTSUPP);
	vector.transform.out_offset = 16;
	assert_int_equal(vector_transform(&vector, 0), -EINVAL);
	vector.transform.out_offset = 32;
	assert_int_equal(vector_transform(&vector, 0), -ERANGE);
	vector.transform.out_offset = UINT64_MAX - 31;
	assert_int_equal(vector_transform(&vector, 0), -ERANGE);
	vector_free(&vector);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_known_digests),
		cmocka_unit_test(test_each_output_of_short_transforms),
		cmocka_unit_test(test_long_transforms_and_their_inverses),
		cmocka_unit_test(test_from_staged_to_resident_and_back_at_offsets),
		cmocka_unit_test(test_first_bad_element_is_named_and_nothing_is_written),
		cmocka_unit_test(test_coset_is_the_transform_of_the_shifted_input),
		cmocka_unit_test(test_short_batches_in_each_kind_of_buffer),
		cmocka_unit_test(test_long_batches_in_each_kind_of_buffer),
		cmocka_unit_test(test_a_bad_element_stops_later_calls_until_it_is_reported),
		cmocka_unit_test(test_an_overlapped_batch_needs_two_free_queues),
		cmocka_unit_test(test_bad_batches_are_refused),
		cmocka_unit_test(test_bad_counts_and_ranges_are_refused),
	};
	int failed;

	mpz_init_set_str(modulus, MODULUS, 16);
	gmp_randinit_default(generator);
	failed = safedma_ntt_program(&program) ||
		 cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
	safedma_program_free(program);
	gmp_randclear(generator);
	mpz_clear(modulus);
	return failed;
}
