/* SPDX-License-Identifier: MIT */
/* Programs and their kernels: safedma_program(3). */
#ifndef SAFEDMA_PROGRAM_H
#define SAFEDMA_PROGRAM_H

#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_buffer;
struct safedma_device;
struct safedma_kernel;

/* The same kernels in one or more forms. It belongs to no device; each takes what fits it best. */
struct safedma_program;

enum safedma_form {
	/* Binaries and PTX are told by content, and source by its name's ending or else by content. */
	SAFEDMA_FORM_DETECT = 0,
	SAFEDMA_FORM_CUDA_SOURCE = 1,
	SAFEDMA_FORM_PTX = 2,
	SAFEDMA_FORM_CUBIN = 3,
	SAFEDMA_FORM_FATBIN = 4,
	SAFEDMA_FORM_OPENCL_SOURCE = 5,
	SAFEDMA_FORM_OPENCL_BINARY = 6,
};

/* "CUDA source", "PTX" and so on. */
const char *safedma_form_name(uint32_t form);

SAFEDMA_MUST_CHECK int safedma_program_new(struct safedma_program **program);

/* Open devices keep what they compiled of it, until they close. */
void safedma_program_free(struct safedma_program *program);

/*
 * These copy what they are given, and fail with EBUSY once a device has seen the program. @name is
 * for messages. Headers are looked for as a C compiler does: in a source file's own folder, and in
 * those that are added. Source from memory has no folder, so the working folder comes last for it.
 */
SAFEDMA_MUST_CHECK int safedma_program_add(struct safedma_program *program, enum safedma_form form,
					   const char *name, const void *data, size_t bytes);
SAFEDMA_MUST_CHECK int safedma_program_add_file(struct safedma_program *program, const char *path);
SAFEDMA_MUST_CHECK int safedma_program_add_include(struct safedma_program *program,
						   const char *folder);
/* "NAME" or "NAME=VALUE". */
SAFEDMA_MUST_CHECK int safedma_program_add_define(struct safedma_program *program,
						  const char *definition);
/*
 * Options for the compiler, parted by spaces: "--use_fast_math", "-cl-std=CL2.0". In a program with
 * source for both back ends, those that start with -cl- go to OpenCL and the others to CUDA.
 */
SAFEDMA_MUST_CHECK int safedma_program_add_options(struct safedma_program *program,
						   const char *options);
/*
 * Names a kernel that is going to be opened, so that an instance of a CUDA template, such as
 * "scale<float>", is compiled with the rest. Any other name needs nothing, and changes nothing.
 */
SAFEDMA_MUST_CHECK int safedma_program_add_kernel(struct safedma_program *program,
						  const char *name);

struct safedma_compile_options {
	uint32_t size;
	uint32_t reserved;
	/* 0 for no deadline. */
	uint64_t timeout_ns;
	/*
	 * Called on the caller's thread when a step starts ("compiling scale.cu for sm_90") and ten
	 * times a second while it lasts. It must not use the device.
	 */
	void (*progress)(void *context, const char *step, uint64_t elapsed_ns);
	void *context;
	/* Asked as often. If it says yes the worker is ended, as at the deadline. */
	bool (*is_cancelled)(void *context);
};

enum safedma_compile_flags {
	/* Source or PTX was compiled just now. */
	SAFEDMA_COMPILE_JIT = 1 << 0,
	/* The cache held the result of an earlier compile. */
	SAFEDMA_COMPILE_CACHED = 1 << 1,
	/* The device was opened through OpenCL since nothing fitted it through CUDA. */
	SAFEDMA_COMPILE_CHANGED_BACKEND = 1 << 2,
};

struct safedma_compile_report {
	uint32_t size;
	uint32_t form; /* enum safedma_form, of the image that was taken */
	uint64_t flags; /* enum safedma_compile_flags */
	uint64_t elapsed_ns;
	/* Such as "PTX for compute_75 in ntt.fatbin". */
	char image[256];
	/* Images passed over and why, or a cache that cannot be written; usually empty. */
	char notice[512];
	/* The compiler's warnings. Never NULL, and good until the device closes. */
	const char *log;
};

/*
 * Chooses an image for @device and loads it, compiling if it must. A second call only repeats the
 * report. @options and @report may be NULL. A failed compile leaves safedma_error_log().
 */
SAFEDMA_MUST_CHECK int safedma_program_compile(struct safedma_program *program,
					       struct safedma_device *device,
					       const struct safedma_compile_options *options,
					       struct safedma_compile_report *report);

struct safedma_kernel_info {
	uint32_t size;
	/* -1 where the driver cannot tell. */
	int32_t arg_count;
	uint32_t max_group_size;
	/* Group sizes that are a multiple of this run best. */
	uint32_t group_multiple;
	/* The local size that the kernel requires, or zeroes. */
	uint32_t required_local[3];
	uint32_t reserved;
	/* Local memory that the kernel declares itself, and what arguments may add. */
	uint64_t static_local_bytes;
	uint64_t max_local_arg_bytes;
};

/*
 * Compiles the program first, with no deadline, if that has not been done. An instance of a template
 * that was not added to the program costs a compile of its own.
 */
SAFEDMA_MUST_CHECK int safedma_kernel_open(struct safedma_device *device,
					   struct safedma_program *program, const char *name,
					   struct safedma_kernel **kernel);
/* Jobs that are queued still run. */
void safedma_kernel_close(struct safedma_kernel *kernel);

SAFEDMA_MUST_CHECK int safedma_kernel_get_info(const struct safedma_kernel *kernel,
					       struct safedma_kernel_info *info);

/* Of a scalar, of a vector's lanes, or of the elements of a buffer. */
enum safedma_type {
	/* Of an argument: it is not to be checked. Of a parameter: the driver does not tell. */
	SAFEDMA_TYPE_UNKNOWN = 0,
	/* A struct, or any other bytes of which only the size is known. */
	SAFEDMA_TYPE_BYTES = 1,
	SAFEDMA_TYPE_I8 = 2,
	SAFEDMA_TYPE_I16 = 3,
	SAFEDMA_TYPE_I32 = 4,
	SAFEDMA_TYPE_I64 = 5,
	SAFEDMA_TYPE_U8 = 6,
	SAFEDMA_TYPE_U16 = 7,
	SAFEDMA_TYPE_U32 = 8,
	SAFEDMA_TYPE_U64 = 9,
	SAFEDMA_TYPE_F16 = 10,
	SAFEDMA_TYPE_F32 = 11,
	SAFEDMA_TYPE_F64 = 12,
};

enum safedma_parameter_flags {
	/* The type is that of what it points to. */
	SAFEDMA_PARAMETER_POINTER = 1 << 0,
};

struct safedma_parameter_info {
	uint32_t size;
	uint32_t flags; /* enum safedma_parameter_flags */
	uint32_t type; /* enum safedma_type */
	/* 1 unless it is a vector; 0 unless the type is a number's. */
	uint32_t lanes;
	/* Of a value, with its padding; 0 where that is not known. */
	uint64_t bytes;
	/* As the source writes it, such as "real*"; empty where that is not known. */
	char type_name[64];
};

/* What is known of a parameter. The first has @index 0. */
SAFEDMA_MUST_CHECK int safedma_kernel_get_parameter(const struct safedma_kernel *kernel,
						    uint32_t index,
						    struct safedma_parameter_info *info);

/*
 * Gives a __constant__ or __device__ variable of a CUDA program as a resident buffer, for copies,
 * fills and launches. Freeing the buffer leaves the variable as it is.
 */
SAFEDMA_MUST_CHECK int safedma_variable_open(struct safedma_device *device,
					     struct safedma_program *program, const char *name,
					     struct safedma_buffer **buffer);

/*
 * What the device's kernels print goes to the caller's stderr, or to a copy of @fd after this call.
 * -1 discards it. A job's text has been written by the time that a wait sees the job end.
 */
SAFEDMA_MUST_CHECK int safedma_device_set_output(struct safedma_device *device, int fd);

SAFEDMA_END_DECLS

#endif
