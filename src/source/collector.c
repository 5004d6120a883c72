// SPDX-License-Identifier: MIT
#include "source/collector.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "model/journal.h"
#include "source/sources.h"
#include "util/file.h"
#include "util/thread.h"

/* With this many unread, no more are made: totals lose nothing, and exits and events wait. */
#define MAX_WAITING 4
/* In a storm of events, this is how often they are taken in. */
#define EVENT_PAUSE_NS (10 * NS_PER_MS)
#define STOP_TIMEOUT_NS (2 * NS_PER_SECOND)
/* A snapshot waits for its reads for half an interval, within these bounds. */
#define LEAST_TIMEOUT_NS (500 * NS_PER_MS)
#define MOST_TIMEOUT_NS (2 * NS_PER_SECOND)
/* With --once and the dumps there is no later snapshot to bring what is late. */
#define ONE_SHOT_TIMEOUT_NS (5 * NS_PER_SECOND)
/* Work that began to stand still this long after the start is not waited for. */
#define STANDSTILL_SLACK_SECONDS 2

struct requests {
	double interval_seconds;
	struct needs needs;
	bool release, snapshot, stop;
};

struct collector {
	/* Only the thread uses these. */
	struct sources sources;
	uint64_t started_ns;
	bool decides_stalls;
	struct snapshot *undecided; /* It was not shown, since it could not tell a hang. */

	int ready_fd, request_fd;

	pthread_mutex_t lock;
	pthread_cond_t finished;
	struct requests requests;
	struct snapshot *waiting[MAX_WAITING];
	size_t waiting_count;
	bool has_finished;
};

static struct requests take_requests(struct collector *collector)
{
	pthread_mutex_lock(&collector->lock);
	struct requests requests = collector->requests;

	collector->requests.release = collector->requests.snapshot = false;
	pthread_mutex_unlock(&collector->lock);
	return requests;
}

static void keep_trace(struct arena *arena, struct rows *kept, const struct snapshot *snapshot)
{
	rows_each(snapshot->trace, row) {
		struct trace_row copy = *row;
		size_t size = row->dependency_count * sizeof(*row->dependencies);

		copy.dependencies =
			size ? memcpy(arena_alloc(arena, size), row->dependencies, size) : NULL;
		copy.owner = trace_owner_copy(arena, row->owner);
		journal_keep_row(arena, kept, &trace_table, &copy);
	}
}

/* A snapshot is the only one to tell of its events, its exits and its lines of a trace. */
static void carry_over(const struct snapshot *from, struct snapshot *to)
{
	struct rows events = { 0 }, trace = { 0 };

	keep_trace(&to->arena, &trace, from);
	keep_trace(&to->arena, &trace, to);
	to->trace.any = trace;
	rows_each(from->events, event)
		journal_keep_row(&to->arena, &events, &event_table, event);
	rows_each(to->events, event)
		journal_keep_row(&to->arena, &events, &event_table, event);
	to->events.any = events;
	rows_each(from->processes, process)
		if (process->exited == 1)
			journal_keep_row(&to->arena, &to->processes.any, &process_table, process);
}

static uint64_t timeout_ns(const struct collector *collector, uint64_t interval_ns)
{
	if (collector->sources.config.devices.one_shot)
		return ONE_SHOT_TIMEOUT_NS;
	return fmin(fmax(interval_ns / 2.0, LEAST_TIMEOUT_NS), MOST_TIMEOUT_NS);
}

static struct snapshot *take_snapshot(struct collector *collector, uint64_t interval_ns)
{
	struct sources *sources = &collector->sources;
	struct snapshot *snapshot = sources_snapshot(sources, timeout_ns(collector, interval_ns));

	if ((sources->tracker.now_ns - collector->started_ns) / 1e9 >
	    sources->config.stall_seconds + STANDSTILL_SLACK_SECONDS)
		snapshot->undecided_seconds = NAN;
	if (collector->undecided)
		carry_over(collector->undecided, snapshot);
	snapshot_free(collector->undecided);
	collector->decides_stalls &= snapshot->undecided_seconds > 0;
	collector->undecided = collector->decides_stalls ? snapshot : NULL;
	return collector->undecided ? NULL : snapshot;
}

static void publish_snapshot(struct collector *collector, uint64_t interval_ns)
{
	pthread_mutex_lock(&collector->lock);
	bool has_room = collector->waiting_count < MAX_WAITING;

	pthread_mutex_unlock(&collector->lock);
	struct snapshot *snapshot = has_room ? take_snapshot(collector, interval_ns) : NULL;

	if (!snapshot)
		return;
	pthread_mutex_lock(&collector->lock);
	collector->waiting[collector->waiting_count++] = snapshot;
	pthread_mutex_unlock(&collector->lock);
	eventfd_write(collector->ready_fd, 1);
}

/* Sleeps until `due_ns`, a request or an event. Returns when to listen for events again. */
static uint64_t wait_for_work(struct collector *collector, uint64_t due_ns, uint64_t listen_ns)
{
	uint64_t now = clock_now_ns();
	uint64_t until = listen_ns > now && listen_ns < due_ns ? listen_ns : due_ns;
	struct timespec wait = timespec_of(until > now ? until - now : 0);
	struct pollfd fds[] = {
		{ .fd = collector->request_fd, .events = POLLIN },
		{ .fd = listen_ns > now ? -1 : collector->sources.attachment.event_fd,
		  .events = POLLIN },
	};
	eventfd_t count;

	ppoll(fds, ARRAY_SIZE(fds), &wait, NULL);
	if (fds[0].revents)
		eventfd_read(collector->request_fd, &count);
	if (!fds[1].revents)
		return listen_ns;
	probes_drain(collector->sources.tracker.probes);
	return clock_now_ns() + EVENT_PAUSE_NS;
}

static void *collect(void *argument)
{
	struct collector *collector = argument;
	struct sources *sources = &collector->sources;

	sources_start(sources);
	uint64_t last_ns = collector->started_ns = sources->tracker.now_ns, listen_ns = 0;

	for (struct requests requests; !(requests = take_requests(collector)).stop;) {
		uint64_t interval_ns = requests.interval_seconds * NS_PER_SECOND;
		uint64_t due_ns = interval_ns ? last_ns + interval_ns : INT64_MAX;

		if (requests.release)
			attachment_release(&sources->attachment);
		sources_set_needs(sources, requests.needs);
		if (!requests.snapshot && clock_now_ns() < due_ns) {
			listen_ns = wait_for_work(collector, due_ns, listen_ns);
			continue;
		}
		uint64_t began_ns = clock_now_ns();

		publish_snapshot(collector, interval_ns);
		/* Late reads do not shift the beat. After a stop, it does not catch up either. */
		last_ns = requests.snapshot || began_ns - due_ns > interval_ns / 2 ? began_ns
										   : due_ns;
		if (clock_now_ns() > last_ns + interval_ns)
			last_ns = clock_now_ns() - interval_ns / 2;
	}
	snapshot_free(collector->undecided);
	sources_close(sources);
	pthread_mutex_lock(&collector->lock);
	collector->has_finished = true;
	pthread_cond_signal(&collector->finished);
	pthread_mutex_unlock(&collector->lock);
	return NULL;
}

static void free_collector(struct collector *collector)
{
	file_close(&collector->ready_fd);
	file_close(&collector->request_fd);
	for (size_t i = 0; i < collector->waiting_count; i++)
		snapshot_free(collector->waiting[i]);
	free(collector);
}

/* Each ROCm process takes eight descriptors, and a node can have hundreds. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int collector_start(const struct collector_config *config, struct collector **started)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	raise_file_limit();
	int error = sources_open(&collector->sources, config);

	if (error) {
		free(collector);
		return error;
	}
	pthread_mutex_init(&collector->lock, NULL);
	pthread_cond_init(&collector->finished, NULL);
	collector->requests.interval_seconds = config->interval_seconds;
	collector->requests.needs = config->needs;
	collector->decides_stalls = config->decides_stalls;
	collector->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	collector->request_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	error = collector->ready_fd < 0 || collector->request_fd < 0
			? -errno
			: thread_start("collector", collect, collector);
	if (error) {
		log_message("cannot start collecting: %s", strerror(-error));
		sources_close(&collector->sources);
		free_collector(collector);
		return error;
	}
	*started = collector;
	return 0;
}

#define REQUEST(collector, member, value)                  \
	do {                                               \
		pthread_mutex_lock(&(collector)->lock);    \
		(collector)->requests.member = (value);    \
		pthread_mutex_unlock(&(collector)->lock);  \
		eventfd_write((collector)->request_fd, 1); \
	} while (0)

void collector_set_interval(struct collector *collector, double seconds)
{
	REQUEST(collector, interval_seconds, seconds);
}

void collector_request_snapshot(struct collector *collector)
{
	REQUEST(collector, snapshot, true);
}

void collector_set_needs(struct collector *collector, struct needs needs)
{
	REQUEST(collector, needs, needs);
}

void collector_release_driver(struct collector *collector)
{
	REQUEST(collector, release, true);
}

void collector_stop(struct collector *collector)
{
	uint64_t deadline = clock_now_ns() + STOP_TIMEOUT_NS;

	REQUEST(collector, stop, true);
	pthread_mutex_lock(&collector->lock);
	while (!collector->has_finished &&
	       thread_wait_until(&collector->finished, &collector->lock, deadline))
		;
	bool has_finished = collector->has_finished;

	pthread_mutex_unlock(&collector->lock);
	if (has_finished)
		free_collector(collector);
}

int collector_fd(const struct collector *collector)
{
	return collector->ready_fd;
}

struct snapshot *collector_take(struct collector *collector)
{
	struct snapshot *snapshot = NULL;
	eventfd_t count;

	pthread_mutex_lock(&collector->lock);
	if (!eventfd_read(collector->ready_fd, &count)) {
		snapshot = collector->waiting[0];
		memmove(collector->waiting, collector->waiting + 1,
			--collector->waiting_count * sizeof(*collector->waiting));
	}
	pthread_mutex_unlock(&collector->lock);
	return snapshot;
}

struct snapshot *collector_await(struct collector *collector)
{
	struct snapshot *snapshot;

	while (!(snapshot = collector_take(collector)))
		poll(&(struct pollfd){ .fd = collector->ready_fd, .events = POLLIN }, 1, -1);
	return snapshot;
}
