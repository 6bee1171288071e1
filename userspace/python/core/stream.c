// SPDX-License-Identifier: MIT
#include "python/core/array.h"
#include "python/core/handle.h"

static int stream_open_alone(struct handle *stream, struct safedma_stream_options *options,
			     int cuda)
{
	struct safedma_stream **made = (struct safedma_stream **)&stream->pointer;
	PyThreadState *thread = PyEval_SaveThread();
	int ret;

	ret = cuda == ON_HOST ? safedma_stream_new(options, made) :
				safedma_cuda_stream_new(options, cuda, made);
	PyEval_RestoreThread(thread);
	return ret;
}

static int stream_open_on(struct handle *stream, struct safedma_stream_options *options)
{
	struct handle *device = stream->root;
	int ret;

	options->device = device->pointer;
	ret = safedma_stream_new(options, (struct safedma_stream **)&stream->pointer);
	if (!ret) {
		stream->next_stream = device->next_stream;
		device->next_stream = stream;
	}
	return ret;
}

/* An end is None, a name as bytes, or a descriptor. */
static int end_import(PyObject *end, const char **name, int32_t *fd)
{
	if (PyLong_Check(end))
		return PyArg_Parse(end, "i", fd);
	return end == Py_None || PyArg_Parse(end, "y", name);
}

static PyObject *stream_new(__maybe_unused PyObject *module, PyObject *args)
{
	struct safedma_stream_options options = { .size = sizeof(options) };
	struct handle *device = NULL, *stream;
	PyObject *source, *sink, *given_device;
	int cuda, ret;

	if (!PyArg_ParseTuple(args, "OOOiIO&O&O&O&O&zzO&O&", &source, &sink, &given_device, &cuda,
			      &options.flags, convert_u64, &options.slot_bytes, convert_u64,
			      &options.out_slot_bytes, convert_u32, &options.slots, convert_u64,
			      &options.limit, convert_timeout, &options.timeout_ns,
			      &options.source_channel, &options.sink_channel, convert_u64,
			      &options.card_offset, convert_u32, &options.window) ||
	    !end_import(source, &options.source, &options.source_fd) ||
	    !end_import(sink, &options.sink, &options.sink_fd) ||
	    (given_device != Py_None && !convert_device(given_device, &device)))
		return NULL;
	options.flags |= PyLong_Check(source) ? SAFEDMA_STREAM_SOURCE_FD : 0;
	options.flags |= PyLong_Check(sink) ? SAFEDMA_STREAM_SINK_FD : 0;
	stream = handle_new(HANDLE_STREAM, device);
	if (!stream)
		return NULL;
	/* Opening a FIFO waits for its other end. */
	do
		ret = device ? CALL(device, stream_open_on(stream, &options)) :
			       stream_open_alone(stream, &options, cuda);
	while (wait_goes_on(&ret, 0));
	return handle_or_raise(stream, ret);
}

static int slot_borrow(struct array *slot, struct safedma_stream *stream, bool is_empty,
		       uint64_t timeout_ns)
{
	if (slot->device == ON_HOST)
		return (is_empty ? safedma_stream_acquire : safedma_stream_take)(stream, timeout_ns,
										 &slot->slot);
	return is_empty ?
		       safedma_cuda_acquire(stream, timeout_ns, &slot->slot) :
		       safedma_cuda_take(stream, SAFEDMA_CUDA_NO_STREAM, timeout_ns, &slot->slot);
}

static PyObject *stream_lend(__maybe_unused PyObject *module, PyObject *args)
{
	struct array *slot = (struct array *)PyType_GenericAlloc(slot_type, 0);
	int is_empty, ret = RESULT_RAISED;
	struct handle *stream;
	uint64_t timeout_ns;
	PyObject *nothing;

	if (!slot)
		return NULL;
	slot->slot.size = sizeof(slot->slot);
	if (PyArg_ParseTuple(args, "O&piO&O&", convert_stream, &stream, &is_empty, &slot->device,
			     convert_layout, &slot->layout, convert_timeout, &timeout_ns))
		ret = WAIT(timeout_ns, CALL_SHARED(stream, slot_borrow(slot, stream->pointer,
								       is_empty, slice_ns)));
	if (ret) {
		nothing = none_or_raise(ret);
		Py_DECREF(&slot->base);
		return nothing;
	}
	slot->data = slot->slot.data;
	slot->bytes = slot->slot.bytes;
	if (is_empty)
		slot->stream = (struct handle *)Py_NewRef(&stream->base);
	return &slot->base;
}

static PyObject *stream_start(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *stream = handle_of(object, HANDLE_STREAM);

	return stream ? none_or_raise(CALL_SHARED(stream, safedma_stream_start(stream->pointer))) :
			NULL;
}

static PyObject *stream_stop(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *stream = handle_of(object, HANDLE_STREAM);

	if (!stream)
		return NULL;
	return none_or_raise(CALL_SHARED(stream, (safedma_stream_stop(stream->pointer), 0)));
}

static PyObject *stream_run(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *stream;
	uint64_t timeout_ns;

	if (!PyArg_ParseTuple(args, "O&O&", convert_stream, &stream, convert_timeout, &timeout_ns))
		return NULL;
	return none_or_raise(WAIT(
		timeout_ns, CALL_SHARED(stream, safedma_stream_run(stream->pointer, slice_ns))));
}

static PyObject *stream_info(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *stream = handle_of(object, HANDLE_STREAM);
	struct safedma_stream_info info = { .size = sizeof(info) };
	int ret = stream ? CALL_SHARED(stream, safedma_stream_get_info(stream->pointer, &info)) :
			   RESULT_RAISED;

	if (ret)
		return raise_result(ret);
	/* clang-format off */
	return Py_BuildValue("{sN sN sN sK sI sI sK sK sK sK sK sK sK sK sK sK sK sK sN sN sN sN sN sN sN sN}",
		TEXT(info, source), TEXT(info, sink), TEXT(info, device), FIELD(info, slot_bytes),
		FIELD(info, slot_count), FIELD(info, neighbours), FIELD(info, slots_in),
		FIELD(info, bytes_in), FIELD(info, slots_out), FIELD(info, bytes_out),
		FIELD(info, lost), FIELD(info, truncated), FIELD(info, maybe_lost),
		FIELD(info, underruns), FIELD(info, elapsed_ns), FIELD(info, latency_median_ns),
		FIELD(info, latency_p99_ns), FIELD(info, latency_max_ns),
		FLAG("live", info.flags & SAFEDMA_STREAM_IS_LIVE),
		FLAG("stopped", info.flags & SAFEDMA_STREAM_IS_STOPPED),
		FLAG("ended", info.flags & SAFEDMA_STREAM_IS_ENDED),
		FLAG("in_place", info.flags & SAFEDMA_STREAM_IS_IN_PLACE),
		FLAG("direct", info.flags & SAFEDMA_STREAM_IS_DIRECT), TEXT(info, detour),
		FLAG("bounced", info.flags & SAFEDMA_STREAM_IS_BOUNCED),
		FLAG("unregistered", info.flags & SAFEDMA_STREAM_IS_UNREGISTERED));
	/* clang-format on */
}

PyMethodDef stream_functions[] = {
	FUNCTION(stream_new, METH_VARARGS),
	FUNCTION(stream_lend, METH_VARARGS),
	FUNCTION(stream_start, METH_O),
	FUNCTION(stream_stop, METH_O),
	FUNCTION(stream_run, METH_VARARGS),
	FUNCTION(stream_info, METH_O),
	{},
};
