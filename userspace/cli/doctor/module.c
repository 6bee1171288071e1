// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <safedma/card.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "cli/doctor/doctor.h"
#include "common/nodes.h"
#include "common/number.h"
#include "cli/report.h"
#include "cli/status/gather.h"

/* Under this, a few frames of video already do not fit. */
#define USABLE_MEMLOCK (64 * MIB)

static void access_check(struct doctor *doctor, const char *name)
{
	struct stat node;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), NODE_FOLDER "/%s", name);
	if (stat(path, &node) || !S_ISCHR(node.st_mode)) {
		doctor_find(doctor, FINDING_FAILURE, "nodes", "there is no device node %s", path);
		doctor_advise(
			doctor,
			"mount devtmpfs on /dev; a container gets the nodes through 'safedma cdi'");
		return;
	}
	fd = open(path, O_RDWR | O_CLOEXEC);
	/* Why a card itself refuses is for the check of that card to say. */
	if (fd < 0 && (errno == EACCES || errno == EPERM) && !eaccess(path, R_OK | W_OK)) {
		doctor_find(doctor, FINDING_FAILURE, "nodes", "a policy forbids opening %s", path);
		doctor_advise(
			doctor,
			"allow the device: DeviceAllow= for a service, 'safedma cdi' for a container");
	} else {
		doctor_check_rights(doctor, "nodes", path, &node);
	}
	if (fd >= 0)
		close(fd);
}

static bool may_lock_any_amount(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

static void memlock_check(struct doctor *doctor, bool loaded)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (may_lock_any_amount() || limit.rlim_cur == RLIM_INFINITY) {
		doctor_find(doctor, FINDING_OK, "memlock", "this user may pin any amount");
	} else if (limit.rlim_cur >= USABLE_MEMLOCK || !loaded) {
		doctor_find(doctor, FINDING_OK, "memlock", "the limit is %s%s",
			    number_format_size(limit.rlim_cur).text,
			    loaded ? "" : ", and only the module's regions count against it");
	} else {
		doctor_find(
			doctor, FINDING_WARNING, "memlock",
			"this user's registered regions and rings may pin only %s in all; one-shot transfers and jobs are not affected",
			number_format_size(limit.rlim_cur).text);
		doctor_advise(
			doctor,
			"raise 'memlock' in /etc/security/limits.d/ and log in again; for a service set LimitMEMLOCK=");
	}
}

static void state_check(struct doctor *doctor, const json_t *card, const char *name)
{
	const char *state = report_text(card, "state"), *device = report_text(card, "bus_device");

	if (!strcmp(state, safedma_card_state_name(SAFEDMA_CARD_READY))) {
		doctor_find(doctor, FINDING_OK, "card", "%s (%s at %s) is ready", name,
			    report_text(card, "name"), device);
	} else if (!strcmp(state, safedma_card_state_name(SAFEDMA_CARD_QUARANTINED))) {
		doctor_find(doctor, FINDING_FAILURE, "quarantine",
			    "%s could not be proven quiet, so %s stay pinned", name,
			    number_format_size(report_number(card, "quarantined_bytes")).text);
		doctor_advise(
			doctor,
			"as root, run 'safedma card reset %s'; if that fails too, power the card off and on",
			device);
	} else if (!strcmp(state, safedma_card_state_name(SAFEDMA_CARD_PAUSED))) {
		doctor_find(doctor, FINDING_WARNING, "card",
			    "%s is being reset, suspended or recovered", name);
		doctor_advise(doctor,
			      "look again in a minute; 'safedma monitor' shows how it ends");
	} else {
		doctor_find(doctor, FINDING_FAILURE, "card", "%s is %s", name, state);
		doctor_advise(
			doctor,
			"as root, run 'safedma card reset %s'; dmesg may say what happened to it",
			device);
	}
}

static void addressing_check(struct doctor *doctor, const json_t *card, const char *name)
{
	unsigned long long bounced =
		report_number(json_object_get(card, "counters"), "bounced_bytes");

	if (report_flag(card, "iommu")) {
		doctor_find(doctor, FINDING_OK, "iommu", "an IOMMU confines %s to its mappings",
			    name);
	} else {
		doctor_find(doctor, FINDING_WARNING, "iommu",
			    "no IOMMU translates for %s, so a faulty card can reach any memory",
			    name);
		doctor_advise(
			doctor,
			"enable VT-d or AMD-Vi in the firmware, and boot with intel_iommu=on (on Intel) and without iommu=pt");
	}
	if (!bounced && !report_flag(card, "may_bounce")) {
		doctor_find(doctor, FINDING_OK, "bouncing",
			    "%s reaches memory with no bounce buffer", name);
		return;
	}
	doctor_find(
		doctor, FINDING_WARNING, "bouncing",
		"the CPU may have to copy the data of %s, which has %llu address bits; %s has bounced so far",
		name, report_number(card, "dma_bits"), number_format_size(bounced).text);
	doctor_advise(doctor, "enable the IOMMU, and boot without swiotlb=force");
}

static void card_check(struct doctor *doctor, const json_t *card)
{
	const char *name = report_text(card, "card");

	/* A quarantine that has outlived its driver has only its bus device. */
	state_check(doctor, card, *name ? name : report_text(card, "bus_device"));
	if (!*name)
		return;
	access_check(doctor, name);
	addressing_check(doctor, card, name);
}

static void absence_explain(struct doctor *doctor)
{
	if (access("/sys/module/safedma", F_OK)) {
		doctor_find(doctor, FINDING_NOTE, "module",
			    "safedma.ko is not loaded; cards need it, and jobs do not");
		doctor_advise(
			doctor,
			"run 'sudo modprobe safedma'; if that fails, install this kernel's headers, which DKMS needs (or run 'sudo make install' for this kernel) and, under Secure Boot, sign the module");
		return;
	}
	doctor_find(
		doctor, FINDING_NOTE, "module",
		"safedma.ko is loaded, but its events and its list of cards do not reach this network namespace");
	doctor_advise(doctor, "run 'safedma doctor' on the host to check the cards");
	access_check(doctor, "control");
}

void doctor_check_module(struct doctor *doctor)
{
	json_auto_t *report = json_object();
	const json_t *module, *cards, *card;
	size_t i;

	if (status_gather_module(report)) {
		doctor_find_error(doctor, FINDING_FAILURE, "module");
		return;
	}
	module = json_object_get(report, "module");
	cards = json_object_get(report, "cards");
	if (json_is_null(module)) {
		absence_explain(doctor);
	} else {
		doctor_find(doctor, FINDING_OK, "module", "safedma.ko is loaded, and has pinned %s",
			    number_format_size(report_number(module, "pinned_bytes")).text);
		access_check(doctor, "control");
	}
	memlock_check(doctor, !json_is_null(module));
	if (!json_is_null(module) && !json_array_size(cards)) {
		doctor_find(doctor, FINDING_NOTE, "card", "no driver has registered a card");
		doctor_advise(doctor, "if there is a card, load its driver, and look in dmesg");
	}
	json_array_foreach(cards, i, card)
		card_check(doctor, card);
}
