/* SPDX-License-Identifier: MIT */
/* The checks of safedma doctor, and what they find. */
#ifndef CLI_DOCTOR_DOCTOR_H
#define CLI_DOCTOR_DOCTOR_H

#include <jansson.h>
#include <safedma/device.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "common/util.h"

enum finding_level {
	FINDING_OK,
	/* Something is absent that many machines do without. */
	FINDING_NOTE,
	/* Work gets done, but more slowly or less safely than it could. */
	FINDING_WARNING,
	FINDING_FAILURE,
};

struct doctor {
	json_t *findings;
	unsigned int failures;
	bool out_of_memory;
};

/* @check is a fixed word for scripts. Each finding that is not FINDING_OK needs a remedy next. */
void doctor_find(struct doctor *doctor, enum finding_level level, const char *check,
		 const char *format, ...) __printf(4, 5);
void doctor_advise(struct doctor *doctor, const char *format, ...) __printf(2, 3);

/* Both in one, from the thread's error. */
void doctor_find_error(struct doctor *doctor, enum finding_level level, const char *check);

/* Of a node or a socket. Returns whether its mode lets this user open it. */
bool doctor_check_rights(struct doctor *doctor, const char *check, const char *path,
			 const struct stat *file);

/* The module, its nodes, memlock and each card. */
void doctor_check_module(struct doctor *doctor);

/* Cards that are adopted or could be, and options that no longer apply. */
void doctor_check_adoptions(struct doctor *doctor);

/* The configuration, the units and the socket. Returns false if a daemon is out of reach. */
__must_check bool doctor_check_service(struct doctor *doctor);

/* What it makes on the device stays there until that is closed. */
__must_check int doctor_run_kernel(struct safedma_device *device, uint32_t backend);

/* Whether each card can reach the device's memory. It moves no data. */
void doctor_check_direct(struct doctor *doctor, struct safedma_device *device,
			 const struct safedma_device_info *info);

/* The daemon, each driver and each device. */
void doctor_check_compute(struct doctor *doctor);

#endif
