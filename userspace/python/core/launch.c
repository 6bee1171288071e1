// SPDX-License-Identifier: MIT
/* Jobs: launches, copies and fills, on a device's own queue or in a stream's chain. */
#include "python/core/handle.h"

struct planned_launch {
	struct safedma_launch launch;
	struct safedma_arg args[SAFEDMA_MAX_ARGS];
};

/* None past the last. */
static PyObject *kernel_parameter(__maybe_unused PyObject *module, PyObject *args)
{
	struct safedma_parameter_info info = { .size = sizeof(info) };
	struct handle *kernel;
	uint32_t index;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&", convert_kernel, &kernel, convert_u32, &index))
		return NULL;
	ret = CALL(kernel, safedma_kernel_get_parameter(kernel->pointer, index, &info));
	if (ret)
		return none_or_raise(ret == -EINVAL ? 0 : ret);
	return Py_BuildValue("(NIIN)", PyBool_FromLong(info.flags & SAFEDMA_PARAMETER_POINTER),
			     info.type, info.lanes, text_of(info.type_name));
}

/* Another device's buffer may have been freed with it, so the library must not even look. */
static int buffer_import(PyObject *object, const struct handle *on, struct safedma_buffer **buffer)
{
	const struct handle *handle = handle_of(object, HANDLE_BUFFER);

	if (handle && handle->root != on->root)
		raise_error(EINVAL, "the buffer belongs to another open device",
			    "use a buffer that was made on this one");
	else if (handle)
		*buffer = handle->pointer;
	return !PyErr_Occurred();
}

/* From (kind, type, a buffer or a scalar's bytes or None, the size of local memory). */
static int argument_import(PyObject *tuple, const struct handle *kernel, struct safedma_arg *arg)
{
	uint32_t kind, type;
	PyObject *value;
	Py_ssize_t bytes;

	if (!PyArg_ParseTuple(tuple, "IIOO&", &kind, &type, &value, convert_u64, &arg->bytes))
		return 0;
	arg->kind = kind | SAFEDMA_ARG_TYPE(type);
	if (kind == SAFEDMA_ARG_KIND_BUFFER)
		return buffer_import(value, kernel, &arg->buffer);
	if (kind != SAFEDMA_ARG_KIND_SCALAR)
		return 1;
	if (PyBytes_AsStringAndSize(value, (char **)&arg->value, &bytes))
		return 0;
	arg->bytes = bytes;
	return 1;
}

/* The plan points into the tuple, which cannot change. */
static int launch_import(PyObject *tuple, const struct handle *kernel, struct planned_launch *plan)
{
	struct safedma_launch *launch = &plan->launch;
	uint64_t *global = launch->global, *offset = launch->global_offset;
	uint32_t *local = launch->local;
	PyObject *arguments;

	*plan = (struct planned_launch){ .launch = { .size = sizeof(*launch),
						     .args = plan->args } };
	if (!PyArg_ParseTuple(tuple, "O!(O&O&O&)(O&O&O&)(O&O&O&)I", &PyTuple_Type, &arguments,
			      convert_u64, global, convert_u64, global + 1, convert_u64, global + 2,
			      convert_u32, local, convert_u32, local + 1, convert_u32, local + 2,
			      convert_u64, offset, convert_u64, offset + 1, convert_u64, offset + 2,
			      &launch->flags))
		return 0;
	if (PyTuple_Size(arguments) > SAFEDMA_MAX_ARGS) {
		raise_error(EINVAL,
			    "a launch has at most " Py_STRINGIFY(SAFEDMA_MAX_ARGS) " arguments",
			    "pass some of them in a struct");
		return 0;
	}
	for (; launch->arg_count < PyTuple_Size(arguments); launch->arg_count++) {
		if (!argument_import(PyTuple_GetItem(arguments, launch->arg_count), kernel,
				     &plan->args[launch->arg_count]))
			return 0;
	}
	return 1;
}

static struct safedma_queue *queue_of(const struct handle *job)
{
	return safedma_device_queue(job->root->pointer);
}

static struct safedma_job **place_of(struct handle *job)
{
	return (struct safedma_job **)&job->pointer;
}

static PyObject *kernel_launch(__maybe_unused PyObject *module, PyObject *args)
{
	struct planned_launch plan;
	struct handle *kernel, *job;
	PyObject *tuple;

	if (!PyArg_ParseTuple(args, "O&O", convert_kernel, &kernel, &tuple) ||
	    !launch_import(tuple, kernel, &plan))
		return NULL;
	job = handle_new(HANDLE_JOB, kernel->root);
	if (!job)
		return NULL;
	/* Freeing a buffer waits for its jobs. */
	job->kept = Py_NewRef(tuple);
	return handle_or_raise(job,
			       CALL(kernel, safedma_queue_launch(queue_of(job), kernel->pointer,
								 &plan.launch, place_of(job))));
}

static PyObject *stream_add_kernel(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *stream, *kernel;
	struct planned_launch plan;
	PyObject *tuple, *kept;

	if (!PyArg_ParseTuple(args, "O&O&O", convert_stream, &stream, convert_kernel, &kernel,
			      &tuple) ||
	    !launch_import(tuple, kernel, &plan))
		return NULL;
	if (stream->root != kernel->root)
		return raise_error(EINVAL, "the kernel is not on the stream's device",
				   "make the stream with device= the kernel's device");
	kept = PyTuple_Pack(3, &kernel->base, tuple, stream->kept ?: Py_None);
	if (!kept)
		return NULL;
	Py_XDECREF(stream->kept);
	stream->kept = kept;
	return none_or_raise(CALL(
		stream, safedma_stream_add_kernel(stream->pointer, kernel->pointer, &plan.launch)));
}

static PyObject *buffer_copy(__maybe_unused PyObject *module, PyObject *args)
{
	struct safedma_buffer *from = NULL;
	struct handle *to, *job;
	PyObject *source;
	uint64_t bytes;

	if (!PyArg_ParseTuple(args, "O&OO&", convert_buffer, &to, &source, convert_u64, &bytes) ||
	    !buffer_import(source, to, &from))
		return NULL;
	job = handle_new(HANDLE_JOB, to->root);
	if (!job)
		return NULL;
	return handle_or_raise(job, CALL(to, safedma_queue_copy(queue_of(job), to->pointer, 0, from,
								0, bytes, place_of(job))));
}

static PyObject *buffer_fill(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *buffer, *job;
	const char *pattern;
	Py_ssize_t bytes;

	if (!PyArg_ParseTuple(args, "O&y#", convert_buffer, &buffer, &pattern, &bytes))
		return NULL;
	job = handle_new(HANDLE_JOB, buffer->root);
	if (!job)
		return NULL;
	return handle_or_raise(
		job, CALL(buffer, safedma_queue_fill_pattern(queue_of(job), buffer->pointer, 0,
							     safedma_buffer_size(buffer->pointer),
							     pattern, bytes, place_of(job))));
}

static PyObject *job_wait(__maybe_unused PyObject *module, PyObject *args)
{
	uint64_t timeout_ns;
	struct handle *job;

	if (!PyArg_ParseTuple(args, "O&O&", convert_job, &job, convert_timeout, &timeout_ns))
		return NULL;
	return none_or_raise(WAIT(timeout_ns, CALL(job, safedma_job_wait(job->pointer, slice_ns))));
}

PyMethodDef launch_functions[] = {
	FUNCTION(kernel_parameter, METH_VARARGS),
	FUNCTION(kernel_launch, METH_VARARGS),
	FUNCTION(stream_add_kernel, METH_VARARGS),
	FUNCTION(buffer_copy, METH_VARARGS),
	FUNCTION(buffer_fill, METH_VARARGS),
	FUNCTION(job_wait, METH_VARARGS),
	{},
};
