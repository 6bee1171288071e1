// SPDX-License-Identifier: MIT
/* Cards, and the module's events. */
#include "python/core/handle.h"

static PyObject *card_list(__maybe_unused PyObject *module, __maybe_unused PyObject *nothing)
{
	struct safedma_card_list *list;
	int ret = safedma_card_list_get(&list);
	PyObject *names = ret ? raise_result(ret) : PyList_New(0);

	for (size_t i = 0; names && i < safedma_card_list_count(list); i++) {
		struct safedma_card_status status = { .size = sizeof(status) };

		ret = safedma_card_list_status(list, i, &status);
		if (ret || status.index != SAFEDMA_NO_INDEX)
			list_add(&names, ret ? raise_result(ret) :
					       PyUnicode_FromFormat("card%u", status.index));
	}
	safedma_card_list_free(list);
	return names;
}

static PyObject *card_open(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *card;
	const char *name;

	if (!PyArg_ParseTuple(args, "y", &name))
		return NULL;
	card = handle_new(HANDLE_CARD, NULL);
	if (!card)
		return NULL;
	return handle_or_raise(card,
			       safedma_card_open(name, (struct safedma_card **)&card->pointer));
}

static PyObject *channel_describe(struct handle *card, uint32_t index)
{
	struct safedma_channel_info info = { .size = sizeof(info) };
	int ret = CALL_SHARED(card, safedma_card_get_channel(card->pointer, index, &info));

	if (ret)
		return raise_result(ret);
	/* clang-format off */
	return Py_BuildValue("{sN ss sN sN sI}",
		TEXT(info, name), "kind", safedma_channel_kind_name(info.kind),
		FLAG("to_card", info.directions & SAFEDMA_TO_CARD),
		FLAG("from_card", info.directions & SAFEDMA_FROM_CARD), FIELD(info, alignment));
	/* clang-format on */
}

static PyObject *window_measure(struct handle *card, uint32_t index)
{
	struct safedma_window_info info = { .size = sizeof(info) };
	int ret = CALL_SHARED(card, safedma_card_get_window(card->pointer, index, &info));

	return ret ? raise_result(ret) : PyLong_FromUnsignedLongLong(info.bytes);
}

static PyObject *card_gather(struct handle *card, uint32_t count, typeof(window_measure) *describe)
{
	PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0);

	for (uint32_t i = 0; list && i < count; i++)
		list_add(&list, describe(card, i));
	return list;
}

static PyObject *card_info(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *card = handle_of(object, HANDLE_CARD);
	struct safedma_card_info info = { .size = sizeof(info) };
	int ret = card ? CALL_SHARED(card, safedma_card_get_info(card->pointer, &info)) :
			 RESULT_RAISED;

	if (ret)
		return raise_result(ret);
	/* clang-format off */
	return Py_BuildValue("{sI sN sN ss sN sN}",
		FIELD(info, index), TEXT(info, name), TEXT(info, device),
		"state", safedma_card_state_name(info.state),
		"channels", card_gather(card, info.channel_count, channel_describe),
		"window_bytes", card_gather(card, info.window_count, window_measure));
	/* clang-format on */
}

static PyObject *card_move(PyObject *args, bool reads)
{
	struct handle *card;
	uint64_t offset;
	Py_buffer view;
	int ret;

	if (!PyArg_ParseTuple(args, reads ? "O&O&w*" : "O&O&y*", convert_card, &card, convert_u64,
			      &offset, &view))
		return NULL;
	ret = CALL_SHARED(card,
			  reads ? safedma_card_read(card->pointer, offset, view.buf, view.len) :
				  safedma_card_write(card->pointer, offset, view.buf, view.len));
	return release_and_answer(&view, ret);
}

static PyObject *card_read(__maybe_unused PyObject *module, PyObject *args)
{
	return card_move(args, true);
}

static PyObject *card_write(__maybe_unused PyObject *module, PyObject *args)
{
	return card_move(args, false);
}

static PyObject *card_peek(__maybe_unused PyObject *module, PyObject *args)
{
	uint32_t window, value = 0;
	struct handle *card;
	uint64_t offset;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&O&", convert_card, &card, convert_u32, &window,
			      convert_u64, &offset))
		return NULL;
	ret = CALL_SHARED(card, safedma_card_peek(card->pointer, window, offset, &value));
	return ret ? raise_result(ret) : PyLong_FromUnsignedLong(value);
}

static PyObject *card_poke(__maybe_unused PyObject *module, PyObject *args)
{
	uint32_t window, value;
	struct handle *card;
	uint64_t offset;

	if (!PyArg_ParseTuple(args, "O&O&O&O&", convert_card, &card, convert_u32, &window,
			      convert_u64, &offset, convert_u32, &value))
		return NULL;
	return none_or_raise(
		CALL_SHARED(card, safedma_card_poke(card->pointer, window, offset, value)));
}

static PyObject *card_open_interrupt(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *card;
	uint32_t line;
	int fd;

	if (!PyArg_ParseTuple(args, "O&O&", convert_card, &card, convert_u32, &line))
		return NULL;
	fd = CALL_SHARED(card, safedma_card_open_interrupt(card->pointer, line));
	return fd < 0 ? raise_result(fd) : PyLong_FromLong(fd);
}

static PyObject *events_open(__maybe_unused PyObject *module, __maybe_unused PyObject *nothing)
{
	struct handle *events = handle_new(HANDLE_EVENTS, NULL);

	if (!events)
		return NULL;
	return handle_or_raise(events,
			       safedma_events_open((struct safedma_events **)&events->pointer));
}

static PyObject *events_fd(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *events = handle_of(object, HANDLE_EVENTS);
	int fd = events ? CALL(events, safedma_events_fd(events->pointer)) : RESULT_RAISED;

	return fd < 0 ? raise_result(fd) : PyLong_FromLong(fd);
}

static PyObject *number_if(bool applies, uint32_t number)
{
	return applies ? PyLong_FromUnsignedLong(number) : Py_NewRef(Py_None);
}

static PyObject *events_read(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *events = handle_of(object, HANDLE_EVENTS);
	struct safedma_event event = { .size = sizeof(event) };
	int ret =
		events ? CALL(events, safedma_events_read(events->pointer, &event)) : RESULT_RAISED;

	if (ret)
		return none_or_raise(ret == -EAGAIN ? 0 : ret);
	/* clang-format off */
	return Py_BuildValue("{ss sK sK sK sN sN sN sN sN sN}",
		"type", safedma_event_name(event.type), FIELD(event, sequence),
		FIELD(event, realtime_ns), FIELD(event, dropped),
		"card", number_if(event.flags & SAFEDMA_EVENT_HAS_CARD, event.card),
		"channel", number_if(event.flags & SAFEDMA_EVENT_HAS_CHANNEL, event.channel),
		"pid", number_if(event.flags & SAFEDMA_EVENT_HAS_PROCESS, event.pid),
		TEXT(event, device), TEXT(event, message), TEXT(event, remedy));
	/* clang-format on */
}

PyMethodDef card_functions[] = {
	FUNCTION(card_list, METH_NOARGS),   FUNCTION(card_open, METH_VARARGS),
	FUNCTION(card_info, METH_O),	    FUNCTION(card_read, METH_VARARGS),
	FUNCTION(card_write, METH_VARARGS), FUNCTION(card_peek, METH_VARARGS),
	FUNCTION(card_poke, METH_VARARGS),  FUNCTION(card_open_interrupt, METH_VARARGS),
	FUNCTION(events_open, METH_NOARGS), FUNCTION(events_fd, METH_O),
	FUNCTION(events_read, METH_O),	    {},
};
