// SPDX-License-Identifier: MIT
#include "source/queue/sampler.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "source/queue/counting.h"
#include "source/queue/sampled_time.h"
#include "source/queue/waves.h"
#include "util/ticks.h"

/* A sample that takes this long is blocked. */
#define BLOCKED_NS NS_PER_SECOND
/* By then the probes' news of a copy's buffers has come. */
#define COPY_SETTLES_NS (100 * NS_PER_MS)
/* A short job's kernels are then named while it lives, and a trace has finer times. */
#define CLOSE_PERIOD_NS (25 * NS_PER_MS)
#define CLOSE_FOR_NS (10 * NS_PER_SECOND)

struct queue_sampler {
	struct work work;
	pthread_mutex_t lock;
	struct queue_samples samples;
	bool wants_all;	   /* The next sample is to read the resting queues too. */
	uint64_t began_ns; /* Of the sample that is being taken, or 0. */

	/* The rest is the worker's. */
	int sys;
	struct address_space space;
	struct sampled_queue *copies;
	size_t copy_count, copy_capacity;
	struct sampled_time time;
	struct counting counting;
	bool is_close;
};

static void copy_queues(struct queue_sampler *sampler)
{
	size_t count = HASH_COUNT(sampler->samples.queues);

	if (count > sampler->copy_capacity) {
		sampler->copies = xreallocarray(sampler->copies, count, sizeof(*sampler->copies));
		sampler->copy_capacity = count;
	}
	sampler->copy_count = 0;
	hash_each(sampler->samples.queues, queue)
		sampler->copies[sampler->copy_count++] = *queue;
}

static bool is_resting(const struct sampled_queue *queue, uint64_t now)
{
	return queue->progress.activity == ACTIVITY_IDLE &&
	       (queue->progress.settled || queue->record.type != QUEUE_AQL) &&
	       now - queue->sampled_ns < sample_rate_rest_ns(now - queue->changed_ns);
}

/* Called with the lock, and drops it for the read. */
static void read_queue(struct queue_sampler *sampler, struct sampled_queue *copy,
		       struct sample_moment moment)
{
	uint64_t now = moment.now_ns;
	struct sampled_device *device = hash_find(sampler->samples.devices, &copy->record.device);
	struct address_space *space = &sampler->space;
	struct wave_count waves = device->waves;
	struct wave_question question = {
		.sys = sampler->sys,
		.pid = space->pid,
		.device = device,
		.is_evicted = sampler->samples.is_evicted,
		.now_ns = now,
		.queues = sampler->copies,
		.count = sampler->copy_count,
		.queue = copy,
		.waves = &waves,
	};
	enum activity before = copy->progress.activity;

	space->guard = device->guard;
	space->is_evicted = question.is_evicted;
	copy->progress.timing = device->timing;
	pthread_mutex_unlock(&sampler->lock);
	address_space_open(space);
	address_space_begin_sample(space);
	counting_sample(&sampler->counting, copy, device, moment,
			&(struct wave_probe){ waves_ask, &question });
	address_space_end_sample(space);
	pthread_mutex_lock(&sampler->lock);
	/* The guard keeps us out of an evicted process's buffers, but its queues cannot move. */
	if (space->is_evicted && copy->progress.activity == ACTIVITY_UNREADABLE)
		copy->progress.activity = before;
	copy->sampled_ns = now;
	waves.works |= device->waves.works;
	device->waves = waves;
	if (!sampler->samples.is_evicted)
		device->timing = copy->progress.timing;
}

static void free_ending(struct queue_samples *samples, struct queue_ending *ending)
{
	LL_DELETE(samples->endings, ending);
	free(ending->tail.bytes);
	free(ending);
}

/* Called with the lock, and drops it meanwhile. */
static void read_endings(struct queue_sampler *sampler, uint64_t now)
{
	struct queue_samples *samples = &sampler->samples;

	for (struct queue_ending *ending; (ending = samples->endings);) {
		struct sampled_device *device = hash_find(samples->devices, &ending->record.device);

		sampled_time_end(&sampler->time, samples, ending, now);
		pthread_mutex_unlock(&sampler->lock);
		counting_end(&sampler->counting, ending, device);
		pthread_mutex_lock(&sampler->lock);
		free_ending(samples, ending);
	}
}

static uint64_t next_sample_ns(struct queue_sampler *sampler, uint64_t now)
{
	uint64_t due = sample_rate_next_ns(&sampler->time.rate, now, sampler->time.flow);
	uint64_t sooner = counting_due_ns(&sampler->counting, now);

	sampler->work.class = sooner < due ? WORK_RINGS : WORK_QUEUES;
	due = sooner < due ? sooner : due;
	if (!sampler->is_close || now - sampler->time.rate.last_change_ns > CLOSE_FOR_NS)
		return due;
	sooner = tick_after(now, CLOSE_PERIOD_NS);
	return sooner < due ? sooner : due;
}

static uint64_t take_sample(struct work *work)
{
	struct queue_sampler *sampler = container_of(work, struct queue_sampler, work);
	uint64_t now = clock_now_ns();
	bool is_readable = false;

	pthread_mutex_lock(&sampler->lock);
	struct sample_moment moment = { now, sampler->wants_all, 0 };

	sampler->wants_all = false;
	sampler->began_ns = now;
	/* It has had no queues since the last sample, which is no gap in what we know. */
	if (!sampler->copy_count)
		sampler->time.last_sample_ns = now;
	read_endings(sampler, now);
	copy_queues(sampler);
	for (size_t i = 0; i < sampler->copy_count; i++)
		moment.busy_queues += sampler->copies[i].progress.backlog_bytes > 0;
	for (size_t i = 0; i < sampler->copy_count; i++) {
		struct sampled_queue *copy = &sampler->copies[i];

		if (moment.is_thorough || !is_resting(copy, now) ||
		    counting_expects_burst(&sampler->counting, copy->key))
			read_queue(sampler, copy, moment);
		else
			copy->progress.moved = false;
		is_readable |= copy->progress.activity != ACTIVITY_UNREADABLE;
	}
	sampled_time_add(&sampler->time, &sampler->samples, sampler->copies, sampler->copy_count,
			 now);
	kernels_poll(&sampler->samples.kernels, now);
	counting_settle_copies(&sampler->samples, now - COPY_SETTLES_NS, true);
	pthread_mutex_unlock(&sampler->lock);
	counting_read_mappings(&sampler->counting);
	pthread_mutex_lock(&sampler->lock);
	sampler->began_ns = 0;
	pthread_mutex_unlock(&sampler->lock);
	/* An exec leaves the open files behind, so the next sample opens them anew. */
	if (!is_readable)
		address_space_close(&sampler->space);
	if (!sampler->copy_count)
		return WORK_DONE;
	/* The reads may have blocked, and that time was not planned. */
	now = clock_now_ns();
	sampler->time.wait_ns = next_sample_ns(sampler, now) - now;
	return now + sampler->time.wait_ns;
}

static void destroy(struct work *work)
{
	struct queue_sampler *sampler = container_of(work, struct queue_sampler, work);

	kernels_close(&sampler->samples.kernels);
	counting_clear(&sampler->counting);
	hints_put(sampler->counting.hints);
	places_clear(&sampler->samples.places);
	free(sampler->samples.copies.items);
	free(sampler->samples.records.items);
	while (sampler->samples.endings)
		free_ending(&sampler->samples, sampler->samples.endings);
	hash_each(sampler->samples.queues, queue) {
		hash_remove(sampler->samples.queues, queue);
		free(queue);
	}
	hash_each(sampler->samples.devices, device) {
		hash_remove(sampler->samples.devices, device);
		guard_put(device->guard);
		free(device);
	}
	address_space_close(&sampler->space);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler->copies);
	free(sampler);
}

struct queue_sampler *queue_sampler_new(const struct sysroot *root, int pid, uint64_t start_ticks,
					struct hints *hints, bool is_close)
{
	struct queue_sampler *sampler = xcalloc(1, sizeof(*sampler));

	sampler->work =
		(struct work){ .class = WORK_QUEUES, .run = take_sample, .destroy = destroy };
	pthread_mutex_init(&sampler->lock, NULL);
	sampler->sys = root->sys;
	address_space_init(&sampler->space, root->proc, pid, start_ticks);
	kernels_open(&sampler->samples.kernels, &sampler->space, hints, is_close);
	sampler->counting = (struct counting){ &sampler->lock, &sampler->samples, &sampler->space,
					       .hints = hints_get(hints) };
	sampler->is_close = is_close;
	sample_rate_start(&sampler->time.rate, clock_now_ns());
	return sampler;
}

void queue_sampler_free(struct queue_sampler *sampler)
{
	work_release(&sampler->work);
}

struct queue_samples *queue_sampler_lock(struct queue_sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	return &sampler->samples;
}

void queue_sampler_unlock(struct queue_sampler *sampler)
{
	pthread_mutex_unlock(&sampler->lock);
}

/* Returns when the sample that is being taken began, or 0. */
static uint64_t want_all(struct queue_sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	uint64_t began_ns = sampler->began_ns;

	sampler->wants_all = true;
	pthread_mutex_unlock(&sampler->lock);
	return began_ns;
}

void queue_sampler_wake(struct queue_sampler *sampler)
{
	want_all(sampler);
	work_submit(&sampler->work, WORK_NOW);
}

void queue_sampler_request(struct queue_sampler *sampler, struct work_batch *batch)
{
	uint64_t began_ns = want_all(sampler);

	if (!began_ns || clock_now_ns() - began_ns < BLOCKED_NS)
		work_batch_add_again(batch, &sampler->work);
}
