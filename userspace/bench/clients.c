// SPDX-License-Identifier: MIT
/* The rows that show what a client costs among ten times as many, on a daemon of their own. */
#include "bench/service.h"
#include "bench/tally.h"
#include "common/error.h"

/* Ten times each of these fits the daemon's default limits, and a limit of 1,024 descriptors. */
#define FEW_SESSIONS 80
#define FEW_WORKERS 2

#define LEAVE_NS (60 * NS_PER_S)
#define LEAVE_STEP_US 2000

struct member {
	struct safedma_session *session;
	struct engine *engine;
	struct tally tally;
};

/* Its members come one by one and stay until all are there, @rounds times. */
struct crowd {
	const struct bench *bench;
	const struct service *service;
	/* One more client, which counts the others. */
	struct safedma_session *observer;
	struct member *members;
	size_t count;
	unsigned int rounds;
};

static clockid_t supervisor_clock_id;

static uint64_t supervisor_clock(void)
{
	struct timespec used = {};

	clock_gettime(supervisor_clock_id, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

static int member_join(const struct crowd *crowd, struct member *member)
{
	int ret = service_connect(crowd->service->socket, &member->session);

	if (ret || !crowd->bench->row->needs_device)
		return ret;
	ret = engine_safedma_open(member->session, &crowd->bench->options, &member->engine);
	ret = ret ?: tally_new(&member->tally, member->engine);
	ret = ret ?: tally_run(&member->tally, 1);
	return ret ?: tally_check(&member->tally, 1);
}

static void member_leave(struct member *member)
{
	tally_free(&member->tally);
	engine_close(member->engine);
	safedma_disconnect(member->session);
	*member = (struct member){};
}

static int crowd_check(const struct crowd *crowd, uint32_t count)
{
	uint32_t workers = crowd->bench->row->needs_device ? count : 0;
	struct safedma_status_daemon daemon;
	int ret = service_describe(crowd->observer, &daemon);

	if (ret || (daemon.client_count == count + 1 && daemon.worker_count == workers))
		return ret;
	return error_set(EBUSY, "the daemon has %u clients and %u workers, not %u and %u",
			 daemon.client_count, daemon.worker_count, count + 1, workers);
}

static int crowd_await_empty(const struct crowd *crowd)
{
	uint64_t deadline = monotonic_ns() + LEAVE_NS;
	int ret;

	while ((ret = crowd_check(crowd, 0)) == -EBUSY && monotonic_ns() < deadline)
		usleep(LEAVE_STEP_US);
	return ret;
}

static int crowd_work(void *context)
{
	const struct crowd *crowd = context;
	int ret = 0;

	for (unsigned int round = 0; !ret && round < crowd->rounds; round++) {
		for (size_t i = 0; !ret && i < crowd->count; i++)
			ret = member_join(crowd, &crowd->members[i]);
		ret = ret ?: crowd_check(crowd, crowd->count);
		for (size_t i = 0; i < crowd->count; i++)
			member_leave(&crowd->members[i]);
		ret = ret ?: crowd_await_empty(crowd);
	}
	return ret;
}

static int crowds_compare(struct bench *bench, size_t few)
{
	struct service service = {};
	struct crowd large = { bench, &service, .count = BENCH_GROWTH * few, .rounds = 1 }, small;
	const struct bench_side sides[] = {
		{ .context = &large, .work = crowd_work },
		{ .name = "a tenth as many at a time", .context = &small, .work = crowd_work },
	};
	int ret = service_start(&service, false);

	large.members = calloc(large.count, sizeof(*large.members));
	if (!ret && !large.members)
		ret = error_no_memory();
	ret = ret ?: service_settle(&service);
	ret = ret ?: service_connect(service.socket, &large.observer);
	if (!ret && clock_getcpuclockid(service.pid, &supervisor_clock_id))
		ret = error_set(ESRCH, "cannot read the daemon's CPU time");
	small = large;
	small.count = few;
	small.rounds = BENCH_GROWTH;
	ret = ret ?: bench_compare(bench, sides, ARRAY_SIZE(sides), large.count);
	safedma_disconnect(large.observer);
	free(large.members);
	service_close(&service);
	return ret;
}

static int clients_run(struct bench *bench)
{
	return crowds_compare(bench, bench_scale(bench, FEW_SESSIONS));
}

static int workers_run(struct bench *bench)
{
	if (bench->device.flags & SAFEDMA_DEVICE_EXCLUSIVE)
		return bench_skip("%s allows one process", bench->device.name);
	return crowds_compare(bench, bench_scale(bench, FEW_WORKERS));
}

static const struct bench_row clients_row = {
	.name = "growth-clients",
	.summary = "the supervisor's CPU time for a client among 800, not among 80",
	.unit = BENCH_US,
	.target = 1.2,
	.clock = supervisor_clock,
	.run = clients_run,
};
BENCH_REGISTER(clients_row);

static const struct bench_row workers_row = {
	.name = "growth-workers",
	.summary = "a client's worker, first result and end among 20, not among 2",
	.unit = BENCH_MS,
	.target = 1.2,
	.samples = 3,
	.needs_device = true,
	.run = workers_run,
};
BENCH_REGISTER(workers_row);
