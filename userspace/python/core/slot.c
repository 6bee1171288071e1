// SPDX-License-Identifier: MIT
#include "python/core/array.h"
#include "python/core/handle.h"

#include <structmember.h>

PyTypeObject *slot_type;

static PyObject *slot_release(PyObject *self, __maybe_unused PyObject *ignored)
{
	struct array *array = (struct array *)self;

	array->data = NULL;
	array_settle(array);
	return Py_NewRef(Py_None);
}

static PyObject *slot_enter(PyObject *self, __maybe_unused PyObject *nothing)
{
	return Py_NewRef(self);
}

static void slot_dealloc(PyObject *self)
{
	struct array *array = (struct array *)self;

	array->data = NULL;
	array_settle(array);
	Py_XDECREF((PyObject *)array->stream);
	object_free(self);
}

static int slot_submit(struct array *array)
{
	if (array->device == ON_HOST)
		return safedma_stream_send(array->stream->pointer, &array->slot);
	return safedma_cuda_send(array->stream->pointer, SAFEDMA_CUDA_ALL_STREAMS, &array->slot);
}

static PyObject *slot_send(PyObject *self, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "nbytes", "continues", NULL };
	struct array *array = (struct array *)self;
	uint64_t bytes = array->bytes;
	int continues = 0, ret;
	void *data;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O&$p", names, convert_u64, &bytes,
					 &continues))
		return NULL;
	if (!array->data)
		return raise_error(EBADF, "the slot has been released or sent", "acquire another");
	if (!array->stream)
		return raise_error(EPERM, "the slot holds a result, and cannot be sent",
				   "copy it into one from acquire()");
	if (array->exports)
		return raise_error(EBUSY, "the slot cannot be sent while an array points into it",
				   "delete the array first, since the slot will be used again");
	data = array->data;
	array->slot.bytes = bytes;
	array->slot.flags = continues ? SAFEDMA_STREAM_SLOT_CONTINUES : 0;
	/* Other threads run meanwhile, and must neither export it nor give it back. */
	array->data = NULL;
	array->exports++;
	ret = CALL_SHARED(array->stream, slot_submit(array));
	array->exports--;
	if (ret)
		array->data = data;
	return none_or_raise(ret);
}

/* What does not fit is left for the send to refuse. */
static PyObject *slot_write(PyObject *self, PyObject *object)
{
	struct array *array = (struct array *)self;
	Py_buffer view;

	if (PyObject_GetBuffer(object, &view, PyBUF_SIMPLE))
		return NULL;
	if (array->data && array->device == ON_HOST && (uint64_t)view.len <= array->bytes)
		memmove(array->data, view.buf, view.len);
	return release_and_answer(&view, 0);
}

static PyObject *slot_has_flag(PyObject *self, void *flag)
{
	return PyBool_FromLong(((struct array *)self)->slot.flags & (long)flag);
}

static PyMethodDef slot_methods[] = {
	{ "release", slot_release, METH_NOARGS,
	  "Gives the slot back, now or when the last of its arrays has gone." },
	{ "send", WITH_KEYWORDS(slot_send), "Sends the first nbytes of an acquired slot." },
	{ "_write", slot_write, METH_O, NULL },
	{ "__enter__", slot_enter, METH_NOARGS, NULL },
	{ "__exit__", slot_release, METH_VARARGS, NULL },
	ARRAY_METHODS,
	{},
};

static PyMemberDef slot_members[] = {
	{ "nbytes", T_ULONGLONG, offsetof(struct array, bytes), READONLY, "Its length." },
	{ "sequence", T_ULONGLONG, offsetof(struct array, slot.sequence), READONLY,
	  "How many slots came before it, the lost ones included." },
	{ "lost", T_ULONGLONG, offsetof(struct array, slot.lost), READONLY,
	  "How many of the slots before it were lost." },
	{ "time_ns", T_ULONGLONG, offsetof(struct array, slot.time_ns), READONLY,
	  "When its data arrived, on the clock of time.monotonic_ns()." },
	{},
};

static PyGetSetDef slot_flags[] = {
	{ "truncated", slot_has_flag, NULL, "Its packet was longer, and the card dropped the rest.",
	  (void *)SAFEDMA_STREAM_SLOT_TRUNCATED },
	{ "continues", slot_has_flag, NULL, "Its packet goes on in the next slot.",
	  (void *)SAFEDMA_STREAM_SLOT_CONTINUES },
	{ "ends", slot_has_flag, NULL, "The card ended a packet with it.",
	  (void *)SAFEDMA_STREAM_SLOT_ENDS },
	{ "resumes", slot_has_flag, NULL, "Its first byte is not the first of a packet.",
	  (void *)SAFEDMA_STREAM_SLOT_RESUMES },
	{ "maybe_lost", slot_has_flag, NULL, "Data may have been lost before it, uncounted.",
	  (void *)SAFEDMA_STREAM_SLOT_MAYBE_LOST },
	{},
};

PyType_Spec slot_spec = {
	.name = "safedma.Slot",
	.basicsize = sizeof(struct array),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
	.slots =
		(PyType_Slot[]){
			{ Py_tp_doc,
			  "A stream's slot. It goes back once it and all its arrays have gone." },
			{ Py_tp_dealloc, slot_dealloc },
			{ Py_tp_methods, slot_methods },
			{ Py_tp_members, slot_members },
			{ Py_tp_getset, slot_flags },
			{ Py_bf_getbuffer, array_get_buffer },
			{ Py_bf_releasebuffer, array_release_buffer },
			{},
		},
};
