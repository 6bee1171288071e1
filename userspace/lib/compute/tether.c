// SPDX-License-Identifier: MIT
#include "lib/compute/tether.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "lib/compute/buffer.h"
#include "lib/compute/output.h"
#include "lib/compute/queue.h"

uint64_t deadline_publish(struct shared_deadline *deadline, uint64_t timeout_ns)
{
	uint64_t at_ns = timeout_ns ? deadline_after(timeout_ns) : 0;

	if (at_ns == SAFEDMA_FOREVER)
		at_ns = 0;
	if (at_ns || atomic_load_explicit(&deadline->at_ns, memory_order_relaxed)) {
		atomic_store_explicit(&deadline->timeout_ns, timeout_ns, memory_order_relaxed);
		atomic_store(&deadline->at_ns, at_ns);
	}
	return at_ns;
}

void tether_watch(struct safedma_device *device, uint64_t at_ns)
{
	static const struct message watch = { .type = MESSAGE_WATCH };
	struct tether *tether = &device->tether;

	if (!at_ns || at_ns >= atomic_load(&tether->shared->watch_ns))
		return;
	/* A full socket holds a WATCH already, and a closed one shows at the next wait. */
	atomic_store(&tether->shared->watch_ns, at_ns);
	wire_send(tether->supervisor, &watch, WIRE_NO_WAIT);
}

void tether_release(struct safedma_device *device)
{
	struct tether *tether = &device->tether;

	if (device->poll_fd >= 0 && tether->supervisor >= 0 &&
	    !session_is_inherited(device->session))
		epoll_ctl(device->poll_fd, EPOLL_CTL_DEL, tether->supervisor, NULL);
	output_detach(device);
	session_hang_up(device->session, &tether->supervisor);
	session_hang_up(device->session, &tether->worker);
	shared_queues_unmap(tether->shared);
	tether->shared = NULL;
}

int tether_lose(struct safedma_device *device)
{
	output_explain_loss(device);
	buffers_report_lost(device);
	error_save(&device->tether.loss);
	for (size_t i = 0; i < SAFEDMA_MAX_QUEUES; i++)
		queue_abandon(&device->queues[i], &device->tether.loss);
	tether_release(device);
	eventfd_write(device->notify_fd, 1);
	return error_restore(&device->tether.loss);
}

/* Only the supervisor knows why a worker has gone, and it always says. */
static int tether_await_verdict(struct safedma_device *device)
{
	struct message verdict;

	if (wire_receive(device->tether.supervisor, &verdict, WIRE_NO_FDS) ||
	    verdict.type != MESSAGE_ERROR)
		session_error_disconnected();
	else
		error_restore(&verdict.error);
	return tether_lose(device);
}

void tether_refresh(struct safedma_device *device)
{
	if (device->tether.shared && atomic_load(&device->tether.shared->lost))
		tether_await_verdict(device);
}

int tether_wait(struct safedma_device *device, int fd, uint64_t until_ns)
{
	struct pollfd fds[] = { { .fd = fd, .events = POLLIN },
				{ .fd = device->tether.supervisor, .events = POLLIN } };
	int ready;

	do {
		uint64_t left = deadline_left(until_ns);
		struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };

		ready = ppoll(fds, ARRAY_SIZE(fds), until_ns == SAFEDMA_FOREVER ? NULL : &timeout,
			      NULL);
	} while (ready < 0 && errno == EINTR);

	if (ready < 0) {
		error_system(errno, "cannot wait for the worker");
		return tether_lose(device);
	}
	if (fds[0].revents)
		return 0;
	return ready ? tether_await_verdict(device) : -EAGAIN;
}

int tether_send(struct safedma_device *device, const struct message *message)
{
	int ret = wire_send(device->tether.worker, message, 0);

	return ret == -ECONNRESET ? tether_await_verdict(device) : ret;
}

int tether_receive(struct safedma_device *device, struct message *message, uint64_t until_ns)
{
	int ret = tether_wait(device, device->tether.worker, until_ns);

	if (ret)
		return ret;
	ret = wire_receive(device->tether.worker, message, 0);
	/* A compiler that crashes soon after it was announced must keep its last words. */
	if (!ret && message->type != MESSAGE_PROGRESS)
		output_forward(device);
	return ret == -ECONNRESET ? tether_await_verdict(device) : ret;
}

int tether_call(struct safedma_device *device, struct message *message,
		enum message_type reply_type)
{
	int ret = tether_send(device, message) ?: tether_receive(device, message, SAFEDMA_FOREVER);

	return ret ?: wire_expect(message, reply_type);
}

int tether_reserve(struct safedma_device *device, bool wanted)
{
	struct message message = {
		.type = MESSAGE_RESERVE,
		.reserve = { atomic_load(&device->tether.shared->worker_id), wanted },
	};

	return session_call(device->session, &message, MESSAGE_DONE);
}

static int tether_enable_polling(struct safedma_device *device)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (epoll_ctl(device->poll_fd, EPOLL_CTL_ADD, device->tether.supervisor, &readable))
		return error_system(errno, "cannot watch the worker");
	atomic_store(&device->tether.shared->notify, 1);
	return 0;
}

static int tether_attach(struct safedma_device *device)
{
	struct message attach = { .type = MESSAGE_ATTACH, .fd_count = ATTACH_FD_COUNT };

	attach.fds[ATTACH_FD_WAKE] = device->wake_fd;
	attach.fds[ATTACH_FD_NOTIFY] = device->notify_fd;
	return (device->poll_fd >= 0 ? tether_enable_polling(device) : 0) ?:
		       tether_call(device, &attach, MESSAGE_DONE);
}

int tether_acquire(struct safedma_device *device, const struct message_open *request,
		   struct message_grant *grant)
{
	struct message message = { .type = MESSAGE_OPEN, .open = *request };
	struct tether *tether = &device->tether;
	int ret = session_call(device->session, &message, MESSAGE_GRANT);

	if (ret)
		return ret;
	*grant = message.grant;
	device->info = grant->info;
	device->limits = grant->limits;
	device->spin_ns = spin_budget_ns(device->info.type == SAFEDMA_DEVICE_CPU);
	tether->generation++;
	tether->worker = wire_take_fd(&message, GRANT_FD_WORKER);
	tether->supervisor = wire_take_fd(&message, GRANT_FD_TETHER);
	ret = shared_queues_map(message.fds[GRANT_FD_QUEUES], &tether->shared) ?:
		      tether_attach(device)				       ?:
		      output_attach(device);
	wire_release(&message);
	if (ret)
		tether_release(device);
	return ret;
}

static int tether_renew(struct safedma_device *device)
{
	struct message_open request = { 0 };
	struct message_grant grant;

	memcpy(request.name, device->info.name, sizeof(request.name));
	return tether_acquire(device, &request, &grant);
}

int tether_ensure(struct safedma_device *device)
{
	int ret = session_check_owner(device->session);

	if (ret)
		return ret;
	tether_refresh(device);
	return device->tether.shared ? 0 : tether_renew(device);
}

int safedma_device_fd(struct safedma_device *device)
{
	struct epoll_event readable = { .events = EPOLLIN };
	int ret = session_check_owner(device->session);

	if (ret || device->poll_fd >= 0)
		return ret ?: device->poll_fd;
	device->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (device->poll_fd < 0 ||
	    epoll_ctl(device->poll_fd, EPOLL_CTL_ADD, device->notify_fd, &readable))
		ret = error_system(errno, "cannot make a descriptor to poll");
	else if (device->tether.shared)
		ret = tether_enable_polling(device);
	if (ret) {
		fd_close(&device->poll_fd);
		return ret;
	}
	/* Jobs may have ended before anybody was told. */
	eventfd_write(device->notify_fd, 1);
	return device->poll_fd;
}

void safedma_device_acknowledge(struct safedma_device *device)
{
	eventfd_t count;

	if (session_is_inherited(device->session))
		return;
	if (device->tether.shared && tether_wait(device, -1, 0) == -EAGAIN)
		tether_refresh(device);
	eventfd_read(device->notify_fd, &count);
}
