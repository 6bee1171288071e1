// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/doctor/doctor.h"
#include "cli/fleet.h"
#include "cli/progress.h"
#include "common/error.h"

static void daemon_check(struct doctor *doctor, struct safedma_session *session)
{
	struct safedma_status_daemon daemon = { .size = sizeof(daemon) };
	struct safedma_status *status = NULL;

	if (safedma_status_get(session, &status) || safedma_status_get_daemon(status, &daemon)) {
		doctor_find_error(doctor, FINDING_FAILURE, "daemon");
	} else if (daemon.flags & SAFEDMA_DAEMON_PRIVATE) {
		doctor_find(doctor, FINDING_NOTE, "daemon",
			    "none is running, so each program starts a private one, which works");
		doctor_advise(
			doctor,
			"for quicker starts and limits for each user, run 'sudo systemctl enable --now safedmad.socket'");
	} else if (strcmp(daemon.version, SAFEDMA_VERSION) != 0) {
		doctor_find(doctor, FINDING_WARNING, "daemon",
			    "safedmad is version %s, and this command is " SAFEDMA_VERSION,
			    daemon.version);
		doctor_advise(doctor,
			      "after an upgrade, restart it: sudo systemctl restart safedmad");
	} else {
		doctor_find(doctor, FINDING_OK, "daemon", "safedmad %s answers at %s",
			    daemon.version, daemon.socket);
	}
	safedma_status_free(status);
}

static void driver_check(struct doctor *doctor, const struct safedma_driver_info *driver)
{
	const char *check = driver->backend == SAFEDMA_BACKEND_CUDA ? "cuda" : "opencl";
	bool named = strstr(driver->problem, driver->library);

	if (driver->health == SAFEDMA_HEALTH_OK) {
		doctor_find(doctor, FINDING_OK, check, "%s%s%s has %u device%s", driver->library,
			    *driver->version ? " " : "", driver->version, driver->device_count,
			    driver->device_count == 1 ? "" : "s");
		return;
	}
	doctor_find(doctor,
		    driver->health == SAFEDMA_HEALTH_ABSENT ? FINDING_NOTE : FINDING_FAILURE, check,
		    "%s%s%s", named ? "" : driver->library, named ? "" : ": ",
		    *driver->problem ? driver->problem : "it has no device");
	doctor_advise(doctor, "%s",
		      *driver->remedy ?
			      driver->remedy :
			      "if this machine has such a device, install its driver again");
}

static void compiler_check(struct doctor *doctor, struct safedma_device *device,
			   const struct safedma_device_info *info)
{
	if (!(info->flags & SAFEDMA_DEVICE_COMPILER)) {
		doctor_find(doctor, FINDING_NOTE, "compiler", "%s cannot compile source",
			    info->name);
		doctor_advise(
			doctor, "%s",
			info->backend == SAFEDMA_BACKEND_CUDA ?
				"install NVRTC from a CUDA toolkit that supports this card, or give it cubins or PTX" :
				"give it binaries made with its vendor's tools");
	} else if (doctor_run_kernel(device, info->backend)) {
		error_context("%s cannot compile and run a kernel", info->name);
		doctor_find_error(doctor, FINDING_FAILURE, "compiler");
	} else {
		doctor_find(doctor, FINDING_OK, "compiler", "%s compiles and runs a kernel",
			    info->name);
	}
}

/* A worker tests itself on the device before it is handed over. */
static void device_check(struct doctor *doctor, struct safedma_session *session,
			 const struct safedma_device_info *info)
{
	struct safedma_device *device;

	if (info->health != SAFEDMA_HEALTH_OK) {
		error_set(ENODEV, "%s (%s): %s", info->name, info->model, info->problem);
		error_remedy("%s", info->remedy);
		doctor_find_error(doctor, FINDING_FAILURE, "device");
		return;
	}
	progress_start(0, "testing %s", info->name);
	if (safedma_device_open(session, info->name, NULL, &device)) {
		uint32_t code = safedma_error_code();
		bool busy = code == SAFEDMA_CODE_DEVICE_IN_USE || code == SAFEDMA_CODE_WORKER_LIMIT;

		doctor_find_error(doctor, busy ? FINDING_WARNING : FINDING_FAILURE, "device");
		return;
	}
	/* An FPGA is tested only once it has a binary. */
	doctor_find(doctor, FINDING_OK, "device", "%s (%s) %s", info->name, info->model,
		    info->type == SAFEDMA_DEVICE_ACCELERATOR &&
				    !(info->flags & SAFEDMA_DEVICE_COMPILER) ?
			    "opens" :
			    "passes its self-test");
	compiler_check(doctor, device, info);
	doctor_check_direct(doctor, device, info);
	safedma_device_close(device);
}

static void fleet_check(struct doctor *doctor, struct safedma_session *session)
{
	struct fleet fleet;

	if (fleet_get(&fleet, session)) {
		doctor_find_error(doctor, FINDING_FAILURE, "daemon");
		return;
	}
	for (size_t i = 0; i < fleet.driver_count; i++)
		driver_check(doctor, &fleet.drivers[i]);
	for (size_t i = 0; i < fleet.device_count; i++)
		device_check(doctor, session, &fleet.devices[i]);
	progress_stop();
	if (!fleet.device_count) {
		doctor_find(doctor, FINDING_WARNING, "device",
			    "there is no CUDA or OpenCL device, so no job can run");
		doctor_advise(
			doctor,
			"install the GPU's driver, or the package pocl-opencl-icd to run jobs on the CPU");
	}
	fleet_free(&fleet);
}

void doctor_check_compute(struct doctor *doctor)
{
	struct safedma_session *session;

	if (safedma_connect(NULL, &session)) {
		doctor_find_error(doctor, FINDING_FAILURE, "daemon");
		return;
	}
	daemon_check(doctor, session);
	fleet_check(doctor, session);
	safedma_disconnect(session);
}
