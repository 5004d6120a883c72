// SPDX-License-Identifier: MIT
#include "source/state/queues.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "source/queue/sampled_time.h"

/* The map, sysfs and the events are each a moment behind the others. */
#define TIMES_MISSING_TO_END 3

/* A device on which cu_occupancy has been seen to work. */
struct wave_counter {
	uint32_t key;
	UT_hash_handle hh;
};

const char *queue_type_name(enum queue_type type)
{
	static const char *const names[] = { [QUEUE_AQL] = "aql",
					     [QUEUE_PM4] = "pm4",
					     [QUEUE_SDMA] = "sdma",
					     [QUEUE_USER_GFX] = "user_gfx" };

	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}

static unsigned int traced_kinds(const struct tracker *tracker, const struct process *process)
{
	const struct trace_scope *scope = &tracker->trace;
	bool is_listed = !scope->pid_count;

	for (size_t i = 0; i < scope->pid_count; i++)
		is_listed |= (uint64_t)scope->pids[i] == process->key.pid;
	return is_listed ? scope->kinds & (TRACE_BIT(TRACE_DISPATCH) | TRACE_BIT(TRACE_COPY)) : 0;
}

/* The caller unlocks the sampler. */
static struct queue_samples *lock_new_or_old(struct tracker *tracker, struct process *process)
{
	if (process->sampler)
		return queue_sampler_lock(process->sampler);
	unsigned int traced = traced_kinds(tracker, process);

	tracker->hints = tracker->hints ?: hints_open(tracker->probes);
	process->sampler =
		queue_sampler_new(tracker->root, process->key.pid, process->key.start_ticks,
				  tracker->hints, process->is_descendant || traced);
	struct queue_samples *samples = queue_sampler_lock(process->sampler);

	samples->traces_dispatches = traced & TRACE_BIT(TRACE_DISPATCH);
	samples->traces_copies = traced & TRACE_BIT(TRACE_COPY);
	samples->has_counted_past = process->had_sampler;
	process->had_sampler = true;
	return samples;
}

void queues_take_buffer(struct tracker *tracker, struct process *process,
			const struct raw_event *event)
{
	struct places *places = &lock_new_or_old(tracker, process)->places;

	if (event->reason == POOL_OTHER)
		places_add_pin(places, event->address, event->bytes, event->time_ns);
	else
		places_add_buffer(places, event->address, event->bytes,
				  event->reason == POOL_VRAM ? event->owner.device : 0,
				  event->time_ns);
	queue_sampler_unlock(process->sampler);
}

static void start_sampling(struct tracker *tracker, struct process *process,
			   const struct user_queue *queue, const struct gpu_node *node)
{
	struct sampled_queue *sampled = xcalloc(1, sizeof(*sampled));
	struct queue_samples *samples = lock_new_or_old(tracker, process);

	*sampled = queue->sample;
	hash_add(samples->queues, sampled);
	samples->is_evicted = process->eviction.depth;
	/* A short job may be gone by the time that its first kernel is seen. */
	samples->kernels.wants_list |= sampled->record.type == QUEUE_AQL;
	if (!hash_find(samples->devices, &sampled->record.device)) {
		struct sampled_device *device = xcalloc(1, sizeof(*device));

		*device =
			(struct sampled_device){ .key = sampled->record.device,
						 .guard = guard_get(node->guard),
						 .gpu_id = node->kfd_gpu_id,
						 .dies = node->dies,
						 .sdma_layout = sdma_layout_of(node->gfx_target) };
		device->doubles_rings = !strncmp(node->gfx_target, "gfx7", strlen("gfx7")) ||
					!strncmp(node->gfx_target, "gfx8", strlen("gfx8"));
		hash_add(samples->devices, device);
	}
	queue_sampler_unlock(process->sampler);
	queue_sampler_wake(process->sampler);
}

static struct user_queue *find_or_add(struct tracker *tracker, struct process *process,
				      struct queue_id key, const struct queue_record *record)
{
	struct user_queue *queue = hash_find(process->queues, &key);
	const struct gpu_node *node = tracker_node(tracker, record->device);

	if (queue || !node)
		return queue;
	queue = xcalloc(1, sizeof(*queue));
	queue->key = key;
	queue->sample = (struct sampled_queue){ .key = key, .record = *record };
	hash_add(process->queues, queue);
	struct account *account = process_account(process, record->device);

	account->used = true;
	account->queues_seen++;
	evictions_take_old_queue(process, record);
	if (record->read_pointer)
		start_sampling(tracker, process, queue, node);
	return queue;
}

static void move_times(struct activity_times *to, struct activity_times *from)
{
	for (int i = 0; i < ACTIVITY_COUNT; i++) {
		to->ns[i] += from->ns[i];
		from->ns[i] = 0;
	}
	to->unseen_ns += from->unseen_ns;
	from->unseen_ns = 0;
}

static void take_queue(struct user_queue *queue, struct sampled_queue *sampled)
{
	struct sampled_queue *copy = &queue->sample;

	move_times(&copy->times, &sampled->times);
	copy->progress = sampled->progress;
	copy->sampled_ns = sampled->sampled_ns;
	copy->moved_ns = sampled->moved_ns;
	copy->stands_since_ns = sampled->stands_since_ns;
	if (sampled->last_running.kernel_object) {
		copy->last_running = sampled->last_running;
		copy->last_running_ns = sampled->last_running_ns;
	}
	sampled->last_running = (struct dispatch){ 0 };
	sampled->record = copy->record;
}

/* The worker reads what is left of the ring, since it has the cursor. */
static void end_sampling(struct process *process, struct user_queue *queue,
			 const struct raw_event *event)
{
	struct queue_samples *samples = queue_sampler_lock(process->sampler);
	struct sampled_queue *sampled = hash_find(samples->queues, &queue->key);

	if (sampled) {
		struct queue_ending *ending = xcalloc(1, sizeof(*ending));

		take_queue(queue, sampled);
		*ending = (struct queue_ending){ .key = queue->key,
						 .record = queue->sample.record,
						 .has_indexes = event && event->has_indexes,
						 .read_index = event ? event->read_index : 0,
						 .write_index = event ? event->write_index : 0,
						 .kernel_object = sampled_time_kernel(sampled),
						 .pace = sampled->pace,
						 .tail = queues_take_tail(process,
									  queue->key.seen_ns) };
		LL_APPEND(samples->endings, ending);
		hash_remove(samples->queues, sampled);
		free(sampled);
	}
	queue_sampler_unlock(process->sampler);
	queue_sampler_wake(process->sampler);
}

/* `event` is NULL if the queue went without one. */
static void end_queue(struct process *process, struct user_queue *queue,
		      const struct raw_event *event)
{
	if (process->sampler)
		end_sampling(process, queue, event);
	queue->ended = true;
	queue->lower_bound = !event || !event->has_indexes;
	/* It starts afresh, since a sample may have been taken after the memory was put to other
	 * use. */
	if (!queue->lower_bound) {
		queue->sample.progress = (struct progress){ 0 };
		progress_advance(&queue->sample.progress, &queue->sample.record, event->read_index,
				 event->write_index);
	}
}

void queues_take_event(struct tracker *tracker, struct process *process,
		       const struct raw_event *event)
{
	struct queue_id key = { event->queue_context, event->queue_id, event->queue.seen_ns };
	struct user_queue *queue = find_or_add(tracker, process, key, &event->queue);

	if (event->kind != RAW_QUEUE_DESTROY)
		return;
	queues_drain_remains(tracker);
	if (queue)
		end_queue(process, queue, event);
	if (event->reason == QUEUE_END_EXEC)
		evictions_end(process);
}

bool queues_know(const struct process *process, uint32_t id)
{
	hash_each(process->queues, queue)
		if (queue->key.id == id && !queue->key.context)
			return true;
	return false;
}

bool queues_may_work(const struct process *process, uint32_t device, bool sdma, uint64_t since_ns)
{
	bool has_any = false;

	hash_each(process->queues, queue) {
		if (queue->sample.record.device != device ||
		    (queue->sample.record.type == QUEUE_SDMA) != sdma)
			continue;
		if (!text_is(queue->state.name, STATE_IDLE) || queue->sample.moved_ns > since_ns)
			return true;
		has_any = true;
	}
	return !has_any;
}

/* Whether the driver still has a queue that the map lists. */
static bool still_exists(const struct tracker *tracker, const struct process *process,
			 const struct user_queue *queue)
{
	struct client_record client;

	if (queue->sample.record.type == QUEUE_USER_GFX)
		return map_find_clients(tracker->probes, queue->key.context, &client);
	return !process->sample || queue->key.context ||
	       kfd_find_queue(&process->sample->kfd, queue->key.id);
}

static void match_map(struct tracker *tracker)
{
	struct queues_map map = map_read_queues(tracker->probes);

	hash_each(tracker->processes, process)
		hash_each(process->queues, queue)
			queue->times_missing++;
	for (size_t i = 0; i < map.count; i++) {
		struct process *process = tracker_process(tracker, &map.keys[i].process);
		struct queue_id key = { map.keys[i].context, map.keys[i].id,
					map.values[i].seen_ns };
		struct user_queue *queue = find_or_add(tracker, process, key, &map.values[i]);

		if (!queue)
			continue;
		queue->sample.record = map.values[i];
		if (still_exists(tracker, process, queue))
			queue->times_missing = 0;
		else if (queue->times_missing >= TIMES_MISSING_TO_END)
			map_remove_queues(tracker->probes, map.keys[i]);
	}
	map_free(&map);
}

void queues_request_samples(struct tracker *tracker, struct work_batch *batch)
{
	hash_each(tracker->processes, process)
		if (process->sampler && process->queues)
			queue_sampler_request(process->sampler, batch);
}

static bool has_new_queue(const struct process *process)
{
	const struct queue_samples *samples = queue_sampler_lock(process->sampler);
	bool has_new = false;

	hash_each(samples->queues, sampled)
		has_new |= !sampled->sampled_ns;
	queue_sampler_unlock(process->sampler);
	return has_new;
}

void queues_refresh(struct tracker *tracker, struct work_batch *batch)
{
	if (tracker->probes)
		match_map(tracker);
	hash_each(tracker->processes, process) {
		evictions_check(tracker, process, clock_now_ns());
		if (process->sampler && has_new_queue(process))
			queue_sampler_request(process->sampler, batch);
	}
}

static void take_device(struct tracker *tracker, struct process *process,
			struct sampled_device *device)
{
	struct wave_counter *counter = hash_find(tracker->wave_counters, &device->key);
	struct account *account = process_account(process, device->key);

	if (!counter && (device->waves.works || account->kfd.cu_occupancy > 0)) {
		counter = xcalloc(1, sizeof(*counter));
		counter->key = device->key;
		hash_add(tracker->wave_counters, counter);
	}
	device->waves.works = counter;
	move_times(&account->times, &device->times);
	move_times(&account->rings.copy_times, &device->copy_times);
}

void queues_take_samples(struct tracker *tracker)
{
	hash_each(tracker->processes, process) {
		if (!process->sampler)
			continue;
		struct queue_samples *samples = queue_sampler_lock(process->sampler);

		hash_each(process->queues, queue) {
			struct sampled_queue *sampled = hash_find(samples->queues, &queue->key);

			if (sampled)
				take_queue(queue, sampled);
		}
		hash_each(samples->devices, device)
			take_device(tracker, process, device);
		rings_take(process, samples);
		samples->demand = (struct sample_demand){ tracker->needs.top_kernels,
							  tracker->interval_ns, tracker->now_ns };
		queue_sampler_unlock(process->sampler);
	}
}

void queues_end_missing(struct tracker *tracker)
{
	hash_each(tracker->processes, process)
		hash_each(process->queues, queue)
			if (!queue->ended &&
			    (process->ended || queue->times_missing >= TIMES_MISSING_TO_END))
				end_queue(process, queue, NULL);
}

void queues_sweep(struct tracker *tracker)
{
	hash_each(tracker->processes, process) {
		hash_each(process->queues, queue) {
			struct account *account =
				process_account(process, queue->sample.record.device);

			if (!queue->ended)
				continue;
			if (queue->sample.record.type == QUEUE_AQL) {
				account->ended_packets +=
					floor(queue->reported_bytes / AQL_PACKET_BYTES);
				account->packets_lower_bound |= queue->lower_bound;
			}
			hash_remove(process->queues, queue);
			free(queue);
		}
	}
}

void queues_forget(struct process *process)
{
	if (process->sampler)
		queue_sampler_free(process->sampler);
	process->sampler = NULL;
	queues_forget_tails(process);
	process->eviction = (struct eviction){ 0 };
	process->unknown_snapshots = 0;
	hash_each(process->queues, queue) {
		hash_remove(process->queues, queue);
		free(queue);
	}
}

/* The queues that the process has on other GPUs come back from the map. */
void queues_forget_gpu(struct process *process, int gpu)
{
	bool is_there = false;

	if (process->sampler) {
		const struct queue_samples *samples = queue_sampler_lock(process->sampler);

		hash_each(samples->devices, device)
			is_there |= DEVICE_GPU(device->key) == gpu;
		queue_sampler_unlock(process->sampler);
	}
	hash_each(process->queues, queue)
		is_there |= DEVICE_GPU(queue->sample.record.device) == gpu;
	if (is_there)
		queues_forget(process);
}

void queues_clear(struct tracker *tracker)
{
	hash_each(tracker->processes, process)
		queues_forget(process);
	hash_each(tracker->wave_counters, counter) {
		hash_remove(tracker->wave_counters, counter);
		free(counter);
	}
	hints_put(tracker->hints);
	tracker->hints = NULL;
	tracker->remains_taken = 0;
}
