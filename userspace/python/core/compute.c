// SPDX-License-Identifier: MIT
/* Devices, programs and buffers. */
#include "python/core/handle.h"

static PyObject *device_describe(const struct safedma_device_info *info)
{
	/* clang-format off */
	return Py_BuildValue("{sN sN sN sN sK sI sI sN sN}",
		TEXT(*info, name), TEXT(*info, model), TEXT(*info, driver), TEXT(*info, bus_address),
		FIELD(*info, memory_bytes), FIELD(*info, compute_units), FIELD(*info, max_group_size),
		TEXT(*info, problem), TEXT(*info, remedy));
	/* clang-format on */
}

static int options_connect(const char *socket, struct safedma_session **session)
{
	const struct safedma_connect_options options = { .size = sizeof(options),
							 .socket = socket };

	return safedma_connect(&options, session);
}

static PyObject *device_list(__maybe_unused PyObject *module, PyObject *args)
{
	struct safedma_device_list *list = NULL;
	struct safedma_session *session;
	PyThreadState *thread;
	const char *socket;
	PyObject *devices;
	int ret;

	if (!PyArg_ParseTuple(args, "z", &socket))
		return NULL;
	thread = PyEval_SaveThread();
	ret = options_connect(socket, &session) ?: safedma_device_list_get(session, &list);
	safedma_disconnect(session);
	PyEval_RestoreThread(thread);
	devices = ret ? raise_result(ret) : PyList_New(0);
	for (size_t i = 0; devices && i < safedma_device_list_count(list); i++) {
		struct safedma_device_info info = { .size = sizeof(info) };

		ret = safedma_device_list_device(list, i, &info);
		list_add(&devices, ret ? raise_result(ret) : device_describe(&info));
	}
	safedma_device_list_free(list);
	return devices;
}

static PyObject *device_open(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *program = NULL, *device;
	struct safedma_session *session;
	const char *name, *socket;
	PyThreadState *thread;
	int ret;

	if (!PyArg_ParseTuple(args, "zz|O&", &name, &socket, convert_program, &program))
		return NULL;
	device = handle_new(HANDLE_DEVICE, NULL);
	if (!device)
		return NULL;
	thread = PyEval_SaveThread();
	ret = options_connect(socket, &session) ?:
		      safedma_device_open(session, name, program ? program->pointer : NULL,
					  (struct safedma_device **)&device->pointer);
	safedma_disconnect(session);
	PyEval_RestoreThread(thread);
	return handle_or_raise(device, ret);
}

static int device_look(struct safedma_device *device, struct safedma_device_info *info,
		       char notice[BUFSIZ])
{
	snprintf(notice, BUFSIZ, "%s", safedma_device_notice(device));
	return safedma_device_get_info(device, info);
}

static PyObject *device_info(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *device = handle_of(object, HANDLE_DEVICE);
	struct safedma_device_info info = { .size = sizeof(info) };
	char notice[BUFSIZ];
	int ret =
		device ? CALL(device, device_look(device->pointer, &info, notice)) : RESULT_RAISED;

	return ret ? raise_result(ret) :
		     Py_BuildValue("(NN)", device_describe(&info), text_of(notice));
}

static int device_configure_now(struct safedma_device *device, int output, uint64_t timeout_ns)
{
	safedma_queue_set_timeout(safedma_device_queue(device), timeout_ns);
	return output == STDERR_FILENO ? 0 : safedma_device_set_output(device, output);
}

static PyObject *device_configure(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *device;
	uint64_t timeout_ns;
	int output;

	if (!PyArg_ParseTuple(args, "O&iO&", convert_device, &device, &output, convert_timeout,
			      &timeout_ns))
		return NULL;
	return none_or_raise(
		CALL(device, device_configure_now(device->pointer, output, timeout_ns)));
}

static PyObject *device_wait(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *device;
	uint64_t timeout_ns;

	if (!PyArg_ParseTuple(args, "O&O&", convert_device, &device, convert_timeout, &timeout_ns))
		return NULL;
	return none_or_raise(WAIT(
		timeout_ns,
		CALL(device, safedma_queue_wait(safedma_device_queue(device->pointer), slice_ns))));
}

static int program_add_each(struct safedma_program *program, PyObject *texts,
			    typeof(safedma_program_add_file) *add)
{
	int ret = 0;

	for (Py_ssize_t i = 0; !ret && i < PyList_Size(texts); i++) {
		const char *text;

		ret = PyArg_Parse(PyList_GetItem(texts, i), "y", &text) ? add(program, text) :
									  RESULT_RAISED;
	}
	return ret;
}

static PyObject *program_new(__maybe_unused PyObject *module, PyObject *args)
{
	PyObject *files, *includes, *defines, *options, *kernels;
	struct safedma_program *made;
	struct handle *program;
	const char *name, *data;
	Py_ssize_t bytes;
	int ret;

	if (!PyArg_ParseTuple(args, "O!sz#O!O!O!O!", &PyList_Type, &files, &name, &data, &bytes,
			      &PyList_Type, &includes, &PyList_Type, &defines, &PyList_Type,
			      &options, &PyList_Type, &kernels))
		return NULL;
	program = handle_new(HANDLE_PROGRAM, NULL);
	if (!program)
		return NULL;
	ret = safedma_program_new(&made);
	program->pointer = made;
	if (!ret && data)
		ret = safedma_program_add(made, SAFEDMA_FORM_DETECT, name, data, bytes);
	ret = ret ?: program_add_each(made, files, safedma_program_add_file);
	ret = ret ?: program_add_each(made, includes, safedma_program_add_include);
	ret = ret ?: program_add_each(made, defines, safedma_program_add_define);
	ret = ret ?: program_add_each(made, options, safedma_program_add_options);
	ret = ret ?: program_add_each(made, kernels, safedma_program_add_kernel);
	return handle_or_raise(program, ret);
}

/* It only looks: the signal's handler must not run before the turn has ended. */
static bool has_ctrl_c_come(__maybe_unused void *context)
{
	PyGILState_STATE state = PyGILState_Ensure();
	bool has_come = PyOS_InterruptOccurred();

	if (has_come)
		PyErr_SetInterrupt();
	PyGILState_Release(state);
	return has_come;
}

static int program_compile_now(struct handle *program, struct handle *device, uint64_t timeout_ns,
			       struct safedma_compile_report *report)
{
	const struct safedma_compile_options options = { .size = sizeof(options),
							 .timeout_ns = timeout_ns,
							 .is_cancelled = has_ctrl_c_come };
	int ret = safedma_program_compile(program->pointer, device->pointer, &options, report);

	/* Another thread may close the device as soon as this turn ends. */
	report->log = ret ? NULL : strdup(report->log);
	return ret;
}

static PyObject *program_compile(__maybe_unused PyObject *module, PyObject *args)
{
	struct safedma_compile_report report = { .size = sizeof(report) };
	struct handle *program, *device;
	uint64_t timeout_ns;
	PyObject *result;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&O&", convert_program, &program, convert_device, &device,
			      convert_timeout, &timeout_ns))
		return NULL;
	ret = CALL(device, program_compile_now(program, device, timeout_ns, &report));
	if (ret)
		return ret == -ECANCELED && PyErr_CheckSignals() ? NULL : raise_result(ret);
	result = Py_BuildValue("(NNNN)", text_of(report.image), text_of(report.notice),
			       text_of(report.log ?: ""),
			       PyBool_FromLong(!!(report.flags & SAFEDMA_COMPILE_JIT)));
	free((char *)report.log);
	return result;
}

static PyObject *kernel_open(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *device, *program, *kernel;
	const char *name;

	if (!PyArg_ParseTuple(args, "O&O&s", convert_device, &device, convert_program, &program,
			      &name))
		return NULL;
	kernel = handle_new(HANDLE_KERNEL, device);
	if (!kernel)
		return NULL;
	return handle_or_raise(
		kernel,
		CALL(device, safedma_kernel_open(device->pointer, program->pointer, name,
						 (struct safedma_kernel **)&kernel->pointer)));
}

static PyObject *variable_open(__maybe_unused PyObject *module, PyObject *args)
{
	struct handle *device, *program, *buffer;
	const char *name;

	if (!PyArg_ParseTuple(args, "O&O&s", convert_device, &device, convert_program, &program,
			      &name))
		return NULL;
	buffer = handle_new(HANDLE_BUFFER, device);
	if (!buffer)
		return NULL;
	return handle_or_raise(
		buffer,
		CALL(device, safedma_variable_open(device->pointer, program->pointer, name,
						   (struct safedma_buffer **)&buffer->pointer)));
}

static PyObject *buffer_new(__maybe_unused PyObject *module, PyObject *args)
{
	typeof(safedma_buffer_new_shared) *new;
	struct handle *device, *buffer;
	uint64_t bytes;
	int is_shared;

	if (!PyArg_ParseTuple(args, "O&O&p", convert_device, &device, convert_u64, &bytes,
			      &is_shared))
		return NULL;
	new = is_shared ? safedma_buffer_new_shared : safedma_buffer_new_resident;
	buffer = handle_new(HANDLE_BUFFER, device);
	if (!buffer)
		return NULL;
	return handle_or_raise(buffer,
			       CALL(device, new (device->pointer, bytes,
						 (struct safedma_buffer **)&buffer->pointer)));
}

static PyObject *buffer_info(__maybe_unused PyObject *module, PyObject *object)
{
	struct handle *buffer = handle_of(object, HANDLE_BUFFER);
	struct safedma_buffer_info info = { .size = sizeof(info) };
	int ret = buffer ? CALL(buffer, safedma_buffer_get_info(buffer->pointer, &info)) :
			   RESULT_RAISED;

	return ret ? raise_result(ret) : Py_BuildValue("(KN)", info.bytes, text_of(info.notice));
}

static PyObject *buffer_move(PyObject *args, bool reads)
{
	struct handle *buffer;
	uint64_t offset;
	Py_buffer view;
	int ret;

	if (!PyArg_ParseTuple(args, reads ? "O&O&w*" : "O&O&y*", convert_buffer, &buffer,
			      convert_u64, &offset, &view))
		return NULL;
	ret = CALL(buffer,
		   reads ? safedma_buffer_read(buffer->pointer, offset, view.buf, view.len) :
			   safedma_buffer_write(buffer->pointer, offset, view.buf, view.len));
	return release_and_answer(&view, ret);
}

static PyObject *buffer_read(__maybe_unused PyObject *module, PyObject *args)
{
	return buffer_move(args, true);
}

static PyObject *buffer_write(__maybe_unused PyObject *module, PyObject *args)
{
	return buffer_move(args, false);
}

static PyObject *view_address(__maybe_unused PyObject *module, PyObject *object)
{
	Py_buffer view;
	void *address;

	if (PyObject_GetBuffer(object, &view, PyBUF_SIMPLE))
		return NULL;
	address = view.buf;
	PyBuffer_Release(&view);
	return PyLong_FromVoidPtr(address);
}

PyMethodDef compute_functions[] = {
	FUNCTION(device_list, METH_VARARGS),
	FUNCTION(device_open, METH_VARARGS),
	FUNCTION(device_info, METH_O),
	FUNCTION(device_configure, METH_VARARGS),
	FUNCTION(device_wait, METH_VARARGS),
	FUNCTION(program_new, METH_VARARGS),
	FUNCTION(program_compile, METH_VARARGS),
	FUNCTION(kernel_open, METH_VARARGS),
	FUNCTION(variable_open, METH_VARARGS),
	FUNCTION(buffer_new, METH_VARARGS),
	FUNCTION(buffer_info, METH_O),
	FUNCTION(buffer_read, METH_VARARGS),
	FUNCTION(buffer_write, METH_VARARGS),
	FUNCTION(view_address, METH_O),
	{},
};
