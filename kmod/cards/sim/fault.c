// SPDX-License-Identifier: GPL-2.0-only
/* The parameter `fault`: the ways in which the card misbehaves, and the pieces that they hit. */
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "sim.h"

static const char *const fault_names[] = {
	[SIM_NEVER_COMPLETES] = "never-completes",
	[SIM_COMPLETES_LATE] = "completes-late",
	[SIM_COMPLETES_TWICE] = "completes-twice",
	[SIM_COMPLETES_SHORT] = "completes-short",
	[SIM_COMPLETES_WITH_ERROR] = "completes-with-error",
	[SIM_TOO_MANY_BYTES] = "too-many-bytes",
	[SIM_CORRUPTS_DATA] = "corrupts-data",
	[SIM_WRITES_PAST_END] = "writes-past-end",
	[SIM_WRITES_AFTER_COMPLETION] = "writes-after-completion",
	[SIM_SUBMIT_FAILS] = "submit-fails",
	[SIM_STOP_FAILS] = "stop-fails",
	[SIM_STOP_LIES] = "stop-lies",
	[SIM_RESET_FAILS] = "reset-fails",
	[SIM_FUNCTION_RESET_FAILS] = "function-reset-fails",
	[SIM_RESTORE_FAILS] = "restore-fails",
	[SIM_VANISHES] = "vanishes",
	[SIM_CANNOT_ABORT] = "cannot-abort",
};

static unsigned long faults;
static atomic64_t latest_serial;
/* Of the piece that fault_piece names, or 0. */
static atomic64_t victim_serial;

static unsigned int fault_length;
module_param(fault_length, uint, 0644);
MODULE_PARM_DESC(fault_length, "Faults hit only pieces of this many bytes; 0 for any length");

static unsigned int fault_piece;

static int sim_fault_store_piece(const char *text, const struct kernel_param *parameter)
{
	int error = param_set_uint(text, parameter);

	if (!error)
		atomic64_set(&victim_serial,
			     fault_piece ? atomic64_read(&latest_serial) + fault_piece : 0);
	return error;
}

static const struct kernel_param_ops piece_ops = {
	.set = sim_fault_store_piece,
	.get = param_get_uint,
};
module_param_cb(fault_piece, &piece_ops, &fault_piece, 0644);
MODULE_PARM_DESC(fault_piece, "Faults hit only the Nth piece that comes from now on; 0 for all");

/* Returns the serial number of a piece that has just come. */
u64 sim_fault_count_piece(void)
{
	return atomic64_inc_return(&latest_serial);
}

/* The set of faults that hit this piece. */
unsigned long sim_faults_of(u64 serial, u32 length)
{
	u64 victim = atomic64_read(&victim_serial);
	u32 victim_length = READ_ONCE(fault_length);

	if ((victim && serial != victim) || (victim_length && length != victim_length))
		return 0;
	return READ_ONCE(faults);
}

bool sim_fault_is_set(enum sim_fault fault)
{
	return READ_ONCE(faults) & BIT(fault);
}

static int sim_fault_parse(char *names, unsigned long *set)
{
	char *name;

	while ((name = strsep(&names, ","))) {
		int fault;

		name = strim(name);
		fault = match_string(fault_names, ARRAY_SIZE(fault_names), name);
		if (fault >= 0)
			*set |= BIT(fault);
		else if (strcmp(name, "none"))
			return -EINVAL;
	}
	return 0;
}

static int sim_fault_store(const char *text, const struct kernel_param *parameter)
{
	char *names = kstrdup(text, GFP_KERNEL);
	unsigned long set = 0;
	int error;

	if (!names)
		return -ENOMEM;
	error = sim_fault_parse(names, &set);
	if (!error)
		WRITE_ONCE(faults, set);
	kfree(names);
	return error;
}

static int sim_fault_show(char *text, const struct kernel_param *parameter)
{
	unsigned long set = READ_ONCE(faults);
	unsigned int fault;
	int length = 0;

	for_each_set_bit(fault, &set, ARRAY_SIZE(fault_names))
		length += sprintf(text + length, "%s%s", length ? "," : "", fault_names[fault]);
	return length + sprintf(text + length, "%s\n", length ? "" : "none");
}

static const struct kernel_param_ops fault_ops = { .set = sim_fault_store, .get = sim_fault_show };
module_param_cb(fault, &fault_ops, NULL, 0644);
MODULE_PARM_DESC(fault, "none, or misbehaviours joined by commas, such as never-completes,stop-fails");
