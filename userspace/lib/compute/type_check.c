// SPDX-License-Identifier: MIT
#include "lib/compute/type_check.h"

#include <inttypes.h>

#include "common/type.h"

/* Signedness makes no difference. */
static bool numbers_agree(uint32_t given, uint32_t wanted)
{
	return type_bytes(given) == type_bytes(wanted) &&
	       (type_class(given) == TYPE_REAL) == (type_class(wanted) == TYPE_REAL);
}

/* Hosts have no half, so it travels as its bits. */
static bool elements_agree(uint32_t given, uint32_t wanted)
{
	return !type_bytes(given) || !type_bytes(wanted) || numbers_agree(given, wanted) ||
	       (given == SAFEDMA_TYPE_U16 && wanted == SAFEDMA_TYPE_F16);
}

uint64_t type_padded_bytes(const struct safedma_arg *arg,
			   const struct backend_parameter_type *parameter)
{
	uint64_t lane = type_bytes(arg_type(arg));

	if (parameter->lanes == 3 && arg->bytes == 3 * lane && parameter->size == 4 * lane)
		return parameter->size;
	return arg->bytes;
}

static bool scalar_fits(const struct safedma_arg *arg,
			const struct backend_parameter_type *parameter)
{
	uint32_t type = arg_type(arg);
	bool is_bits = type_class(type) == TYPE_UNSIGNED && arg->bytes == type_bytes(type);

	/* On CUDA an address may be given as a number. */
	if (parameter->is_pointer)
		return elements_agree(type, SAFEDMA_TYPE_U64);
	if (parameter->size && type_padded_bytes(arg, parameter) != parameter->size)
		return false;
	return elements_agree(type, parameter->element) || (is_bits && parameter->lanes > 1);
}

static bool buffer_fits(const struct safedma_arg *arg,
			const struct backend_parameter_type *parameter)
{
	/* By its size alone, CUDA cannot tell a double from a pointer. */
	if (!parameter->is_pointer)
		return parameter->element != SAFEDMA_TYPE_F64;
	/* As in C, anything may be seen as bytes. */
	return (type_bytes(parameter->element) == 1 && parameter->lanes == 1) ||
	       elements_agree(arg_type(arg), parameter->element);
}

static void remedy_name_type(const struct backend_parameter_type *parameter, bool is_scalar)
{
	const char *element = type_name(parameter->element);

	if (parameter->is_pointer && is_scalar)
		error_remedy("give a buffer, or null");
	else if (parameter->is_pointer)
		error_remedy("convert the data to %s, or change the kernel", element);
	else if (parameter->lanes > 1)
		error_remedy("give %u values of type %s", parameter->lanes, element);
	else if (parameter->element == SAFEDMA_TYPE_F16)
		error_remedy("give the half's bits as u16");
	else if (parameter->lanes)
		error_remedy("give it as %s", element);
	else
		error_remedy("give its %u bytes, padding included", parameter->size);
}

int type_check(const struct safedma_kernel *kernel, uint32_t index, const struct safedma_arg *arg,
	       const struct backend_parameter_type *parameter)
{
	bool is_scalar = arg_kind(arg) == SAFEDMA_ARG_KIND_SCALAR;
	uint32_t type = arg_type(arg), lane = type_bytes(type);
	char given[64], size[32] = "";

	if (type > SAFEDMA_TYPE_F64 || (is_scalar && lane && arg->bytes % lane)) {
		error_set(EINVAL, "argument %u of kernel '%s' is no whole number of a known type",
			  index + 1, kernel->name);
		error_remedy("give an enum safedma_type, and the size of its values in bytes");
		return error_figures(SAFEDMA_CODE_ARGUMENTS, 0, 0);
	}
	if (!parameter->name[0] || (is_scalar ? scalar_fits : buffer_fits)(arg, parameter))
		return 0;

	if (!is_scalar)
		snprintf(given, sizeof(given), "is a buffer of %s", type_name(type));
	else if (lane)
		snprintf(given, sizeof(given), "has %" PRIu64 " bytes of %s", arg->bytes,
			 type_name(type));
	else
		snprintf(given, sizeof(given), "has %" PRIu64 " bytes", arg->bytes);
	if (parameter->size)
		snprintf(size, sizeof(size), "%u bytes of ", parameter->size);
	error_set(EINVAL, "argument %u of kernel '%s' %s, and the kernel takes %s%s", index + 1,
		  kernel->name, given, size, parameter->name);
	remedy_name_type(parameter, is_scalar);
	return error_figures(SAFEDMA_CODE_ARGUMENTS, arg->bytes, parameter->size);
}
