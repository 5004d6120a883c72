// SPDX-License-Identifier: MIT
#include "util/workqueue.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <utlist.h>

#include "util/file.h"
#include "util/thread.h"

/* The manager looks at the workers when an item is this late. */
#define LATE_NS (20 * NS_PER_MS)
/* It looks again this soon after it has added workers, and this late if it saw no need to. */
#define GROWING_NS (5 * NS_PER_MS)
#define COMPUTING_NS (60 * NS_PER_MS)
/* A worker that spins in the driver looks runnable, so one item may take only this long. */
#define SPINNING_NS (250 * NS_PER_MS)
/* A fast ring passes the items that have waited less than this, and so starves none. */
#define HEAD_START_NS (30 * NS_PER_MS)
#define RETIRE_NS (3 * NS_PER_SECOND)
#define NEVER UINT64_MAX

/* A blocked item keeps its worker, so a cap is how many may block before the rest must wait. */
static const unsigned int caps[] = {
	[WORK_SENSORS] = 128, [WORK_REGISTERS] = 64, [WORK_PROCESSES] = 1024,
	[WORK_QUEUES] = 256,  [WORK_RINGS] = 256,    [WORK_SYMBOLS] = 64,
	[WORK_STACKS] = 128,  [WORK_USERS] = 8,	     [WORK_OUTPUT] = 16,
};
_Static_assert(ARRAY_SIZE(caps) == WORK_CLASS_COUNT, "a cap for each class");

struct worker {
	struct worker *prev, *next;
	sem_t wake;
	pid_t tid;
	bool is_idle;
	bool is_blocked;	   /* The manager has found it blocked in its present item. */
	_Atomic uint64_t began_ns; /* When it took that item; 0 between items. */
	uint64_t wake_ns;	   /* When it wakes by itself, while it is idle. */
};

/* Workers may outlive every owner, and all of the program shares them, so the queue is static. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t batch_done;
	struct work *waiting[WORK_CLASS_COUNT]; /* Each list is in the order of due times. */
	unsigned int running[WORK_CLASS_COUNT];
	/* The first idle worker is the latest, and wakes for the next item. The others retire. */
	struct worker *idle, *busy;
	struct worker *retired; /* They are used again and never freed, as a wake-up may be late. */
	unsigned int unblocked; /* How many of the busy workers are not known to be blocked. */
	int timer_fd, shortage;
	bool has_manager;
	uint64_t timer_ns;
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER,
	    .batch_done = PTHREAD_COND_INITIALIZER,
	    .timer_fd = -1,
	    .timer_ns = NEVER };

/* The item that is due first among the classes that are below their caps, or NULL. */
static struct work *next_work(void)
{
	struct work *first = NULL;

	for (int i = 0; i < WORK_CLASS_COUNT; i++) {
		struct work *work = queue.waiting[i];

		if (work && queue.running[i] < caps[i] && (!first || work->due_ns < first->due_ns))
			first = work;
	}
	return first;
}

/* `first` is due, and was so before all others. */
static struct work *most_pressing(struct work *first, uint64_t now)
{
	struct work *ring = queue.waiting[WORK_RINGS];
	bool passes = ring && ring->due_ns <= now && ring->due_ns < first->due_ns + HEAD_START_NS &&
		      queue.running[WORK_RINGS] < caps[WORK_RINGS];

	return passes ? ring : first;
}

/* The manager sleeps on a timer that the workers keep pushing back, so it costs no wake-ups. */
static void set_timer(uint64_t ns)
{
	struct itimerspec when = { .it_value = timespec_of(ns == NEVER ? 0 : ns) };

	if (ns != queue.timer_ns &&
	    !timerfd_settime(queue.timer_fd, TFD_TIMER_ABSTIME, &when, NULL))
		queue.timer_ns = ns;
}

static uint64_t late_at(const struct work *work)
{
	return work ? work->due_ns + LATE_NS : NEVER;
}

static void enqueue(struct work *work, uint64_t due_ns)
{
	struct work **list = &queue.waiting[work->class];

	if (work->state == WORK_WAITING) {
		if (work->due_ns <= due_ns)
			return;
		DL_DELETE(*list, work);
	}
	struct work *before = *list ? (*list)->prev : NULL;

	while (before && before->due_ns > due_ns)
		before = before == *list ? NULL : before->prev;
	work->state = WORK_WAITING;
	work->due_ns = due_ns;
	DL_APPEND_ELEM(*list, before, work);
}

/* Returns whether that was the last item of its batch. */
static bool leave_batch(struct work *work)
{
	struct work_batch *batch = work->batch;

	if (!batch)
		return false;
	DL_DELETE2(batch->pending, work, batch_prev, batch_next);
	work->batch = NULL;
	return !batch->pending;
}

static long count_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* Returns whether the worker is one too many: its item never slept, and another can go on. */
static bool run_work(struct worker *worker, struct work *work, uint64_t now)
{
	bool has_company = queue.unblocked > 1;
	enum work_class class = work->class;

	DL_DELETE(queue.waiting[class], work);
	queue.running[class]++;
	work->state = WORK_RUNNING;
	work->due_ns = NEVER;
	worker->began_ns = now;
	if (queue.timer_ns == NEVER)
		set_timer(late_at(next_work()));
	pthread_mutex_unlock(&queue.lock);
	long sleeps = has_company ? count_sleeps() : 0;
	uint64_t again_ns = work->run(work);
	bool is_spare = has_company && count_sleeps() == sleeps;

	/* A wait for the lock is not to look like a blocked item. */
	worker->began_ns = 0;
	pthread_mutex_lock(&queue.lock);
	queue.running[class]--;
	queue.unblocked += worker->is_blocked;
	worker->is_blocked = false;
	work->state = WORK_IDLE;
	bool was_resubmitted = work->due_ns != NEVER;

	if (again_ns == WORK_DONE || work->due_ns < again_ns)
		again_ns = work->due_ns;
	if (work->released) {
		pthread_mutex_unlock(&queue.lock);
		work->destroy(work);
		pthread_mutex_lock(&queue.lock);
		return false;
	}
	if (again_ns != NEVER)
		enqueue(work, again_ns);
	if (!was_resubmitted && leave_batch(work)) {
		/* With the lock held, the thread that is woken would only go on to wait for it. */
		pthread_mutex_unlock(&queue.lock);
		pthread_cond_broadcast(&queue.batch_done);
		pthread_mutex_lock(&queue.lock);
	}
	return is_spare && queue.unblocked > 1;
}

static void set_idle(struct worker *worker, bool is_idle)
{
	struct worker **from = is_idle ? &queue.busy : &queue.idle;
	struct worker **to = is_idle ? &queue.idle : &queue.busy;

	DL_DELETE(*from, worker);
	DL_PREPEND(*to, worker);
	queue.unblocked += is_idle ? -1 : 1;
	worker->is_idle = is_idle;
}

/* Returns true when the worker has something to do, and false when it is to retire. */
static bool rest(struct worker *worker, uint64_t now)
{
	uint64_t retire_ns = now + RETIRE_NS;

	set_idle(worker, true);
	for (; worker->is_idle; now = clock_now_ns()) {
		const struct work *work = next_work();
		bool keeps_time = queue.idle == worker && !queue.unblocked;

		if (keeps_time && work && work->due_ns <= now) {
			set_idle(worker, false);
			break;
		}
		if (!keeps_time && now >= retire_ns)
			return false;
		worker->wake_ns = !keeps_time ? retire_ns : work ? work->due_ns : NEVER;
		if (keeps_time)
			set_timer(late_at(work));
		struct timespec until = timespec_of(worker->wake_ns);

		pthread_mutex_unlock(&queue.lock);
		sem_clockwait(&worker->wake, CLOCK_MONOTONIC, &until);
		pthread_mutex_lock(&queue.lock);
	}
	return true;
}

static void *work_until_retired(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&queue.lock);
	worker->tid = gettid();
	for (bool stays = true; stays;) {
		struct work *work = next_work();
		uint64_t now = clock_now_ns();

		if (work && work->due_ns <= now) {
			if (!run_work(worker, most_pressing(work, now), now))
				continue;
			work = next_work();
		}
		/* The worker that kept time until now may be asleep for good, and never retire. */
		if (queue.idle && queue.idle->wake_ns > now + RETIRE_NS)
			sem_post(&queue.idle->wake);
		/* The others that are busy may all block, and then only the manager is left. */
		if (late_at(work) < queue.timer_ns)
			set_timer(late_at(work));
		stays = rest(worker, now);
	}
	DL_DELETE(queue.idle, worker);
	DL_PREPEND(queue.retired, worker);
	pthread_mutex_unlock(&queue.lock);
	return NULL;
}

/* Takes an idle worker, which the caller wakes, or else starts one. NULL if neither can be done. */
static struct worker *add_worker(void)
{
	struct worker *worker = queue.idle;

	if (worker) {
		set_idle(worker, false);
		return worker;
	}
	if (!queue.retired) {
		worker = xcalloc(1, sizeof(*worker));
		sem_init(&worker->wake, 0, 0);
		DL_PREPEND(queue.retired, worker);
	}
	worker = queue.retired;
	queue.shortage = -thread_start("worker", work_until_retired, worker);
	if (queue.shortage)
		return NULL;
	worker->is_idle = false;
	DL_DELETE(queue.retired, worker);
	DL_PREPEND(queue.busy, worker);
	queue.unblocked++;
	return worker;
}

static bool wake(struct worker *worker)
{
	return worker && !sem_post(&worker->wake);
}

/* A worker that only lacks a CPU gains nothing from company, so the scheduler is asked. */
static bool seems_blocked(const struct worker *worker, uint64_t now)
{
	uint64_t began_ns = worker->began_ns;
	char stat[64];

	if (!began_ns)
		return false;
	file_read(AT_FDCWD, stat, sizeof(stat), "/proc/self/task/%d/stat", worker->tid);
	return worker->began_ns && (!strstr(stat, ") R ") || now - began_ns > SPINNING_NS);
}

static unsigned int count_due(uint64_t now, unsigned int most)
{
	unsigned int count = 0;

	for (int i = 0; i < WORK_CLASS_COUNT; i++) {
		unsigned int room = caps[i] - queue.running[i];

		for (const struct work *work = queue.waiting[i];
		     work && work->due_ns <= now && room && count < most; work = work->next, room--)
			count++;
	}
	return count;
}

/* Adds up to `spares` workers if all are blocked while items are late. Returns how many. */
static unsigned int relieve(unsigned int spares)
{
	uint64_t now = clock_now_ns(), late_ns = late_at(next_work());
	unsigned int added = 0;
	struct worker *worker;

	if (late_ns > now) {
		set_timer(late_ns);
		return 0;
	}
	DL_FOREACH(queue.busy, worker) {
		if (!worker->is_blocked && seems_blocked(worker, now)) {
			worker->is_blocked = true;
			queue.unblocked--;
		}
	}
	spares = queue.unblocked ? 0 : count_due(now, spares);
	while (added < spares && wake(add_worker()))
		added++;
	set_timer(clock_now_ns() + (added ? GROWING_NS : COMPUTING_NS));
	return added;
}

/* With every worker blocked and no thread to be had, the warning of that must still get out. */
static void run_output(void)
{
	struct worker manager = { 0 };
	uint64_t now = clock_now_ns();

	for (struct work *work; (work = queue.waiting[WORK_OUTPUT]) && work->due_ns <= now;)
		run_work(&manager, work, now);
}

/* The spares double at each look, so that hundreds of blocked items take only a few looks. */
static void *manage(void *unused)
{
	uint64_t expirations;

	for (unsigned int spares = 1; read(queue.timer_fd, &expirations, sizeof(expirations));) {
		pthread_mutex_lock(&queue.lock);
		queue.timer_ns = NEVER;
		unsigned int added = relieve(spares);

		if (added)
			spares = 2 * added;
		else if (late_at(next_work()) > clock_now_ns())
			spares = 1;
		if (queue.shortage && !queue.unblocked)
			run_output();
		pthread_mutex_unlock(&queue.lock);
	}
	return unused;
}

static void start_manager(void)
{
	if (queue.timer_fd < 0)
		queue.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	queue.shortage = queue.timer_fd < 0 ? errno : -thread_start("manager", manage, NULL);
	queue.has_manager = !queue.shortage;
}

/*
 * Sees to it that the next item will be taken in time. Returns a worker to wake once the lock is
 * dropped, since until then it would only wait for that.
 */
static struct worker *kick(void)
{
	const struct work *work = next_work();

	if (!work)
		return NULL;
	if (!queue.has_manager)
		start_manager();
	if (late_at(work) < queue.timer_ns)
		set_timer(late_at(work));
	if (queue.unblocked || (queue.idle && queue.idle->wake_ns <= work->due_ns))
		return NULL;
	return add_worker();
}

void work_submit(struct work *work, uint64_t due_ns)
{
	uint64_t now = clock_now_ns();
	struct worker *worker = NULL;

	due_ns = due_ns > now ? due_ns : now;
	pthread_mutex_lock(&queue.lock);
	if (work->state != WORK_RUNNING) {
		enqueue(work, due_ns);
		worker = kick();
	} else if (due_ns < work->due_ns) {
		work->due_ns = due_ns;
	}
	pthread_mutex_unlock(&queue.lock);
	wake(worker);
}

bool work_is_idle(struct work *work)
{
	pthread_mutex_lock(&queue.lock);
	bool is_idle = work->state == WORK_IDLE;

	pthread_mutex_unlock(&queue.lock);
	return is_idle;
}

static void join_batch(struct work_batch *batch, struct work *work)
{
	if (work->batch)
		return;
	batch->added++;
	work->batch = batch;
	DL_APPEND2(batch->pending, work, batch_prev, batch_next);
}

bool work_wait(struct work *work, uint64_t deadline_ns)
{
	struct work_batch batch = { 0 };

	pthread_mutex_lock(&queue.lock);
	if (work->state != WORK_IDLE)
		join_batch(&batch, work);
	pthread_mutex_unlock(&queue.lock);
	bool has_run = work_batch_wait(&batch, deadline_ns);

	work_batch_abandon(&batch);
	return has_run;
}

void work_release(struct work *work)
{
	pthread_mutex_lock(&queue.lock);
	bool is_running = work->state == WORK_RUNNING;

	if (work->state == WORK_WAITING)
		DL_DELETE(queue.waiting[work->class], work);
	leave_batch(work);
	work->released = true;
	pthread_mutex_unlock(&queue.lock);
	if (!is_running)
		work->destroy(work);
}

bool work_batch_add(struct work_batch *batch, struct work *work)
{
	pthread_mutex_lock(&queue.lock);
	bool is_running = work->state == WORK_RUNNING;

	if (!is_running) {
		enqueue(work, clock_now_ns());
		join_batch(batch, work);
	}
	pthread_mutex_unlock(&queue.lock);
	return !is_running;
}

void work_batch_add_again(struct work_batch *batch, struct work *work)
{
	pthread_mutex_lock(&queue.lock);
	if (work->state == WORK_RUNNING)
		work->due_ns = clock_now_ns();
	else
		enqueue(work, clock_now_ns());
	join_batch(batch, work);
	pthread_mutex_unlock(&queue.lock);
}

bool work_batch_wait(struct work_batch *batch, uint64_t deadline_ns)
{
	pthread_mutex_lock(&queue.lock);
	struct worker *worker = kick();

	pthread_mutex_unlock(&queue.lock);
	wake(worker);
	pthread_mutex_lock(&queue.lock);
	while (batch->pending && thread_wait_until(&queue.batch_done, &queue.lock, deadline_ns))
		;
	bool is_done = !batch->pending;

	pthread_mutex_unlock(&queue.lock);
	return is_done;
}

void work_batch_abandon(struct work_batch *batch)
{
	pthread_mutex_lock(&queue.lock);
	while (batch->pending)
		leave_batch(batch->pending);
	pthread_mutex_unlock(&queue.lock);
}

int work_shortage(void)
{
	pthread_mutex_lock(&queue.lock);
	if (queue.has_manager && late_at(next_work()) > clock_now_ns())
		queue.shortage = 0;
	/* The manager may be stuck in a write of its own. */
	if (queue.shortage && !queue.unblocked)
		wake(add_worker());
	int shortage = queue.shortage;

	pthread_mutex_unlock(&queue.lock);
	return shortage;
}
