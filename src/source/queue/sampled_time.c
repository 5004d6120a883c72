// SPDX-License-Identifier: MIT
#include "source/queue/sampled_time.h"

#include <sys/param.h>

/* A queue that has rested for less may work in bursts, and the gaps must not follow its state. */
#define LASTING_REST_NS (5 * NS_PER_SECOND)

/*
 * The samples on either side of a gap stand for half of it each. If the later one stood for all,
 * its weight would depend on its place in its slot, and work with the slots' rhythm be misjudged.
 * Only a queue's pace can tell better where the one's time ends.
 */
struct sample_gap {
	uint64_t before_ns, after_ns;
	bool is_long;
};

static struct sample_gap split_at(struct sample_gap gap, uint64_t before_ns)
{
	return (struct sample_gap){ before_ns, gap.before_ns + gap.after_ns - before_ns,
				    gap.is_long };
}

/* Returns the times that it has put down to the two samples. */
static struct sample_gap add_time(struct activity_times *times, enum activity activity,
				  struct sample_gap gap, bool changed)
{
	enum activity before = times->latest;

	times->latest = activity;
	if (gap.is_long && changed) {
		times->unseen_ns += gap.before_ns + gap.after_ns;
		return (struct sample_gap){ 0 };
	}
	times->ns[before] += gap.before_ns;
	times->ns[activity] += gap.after_ns;
	return gap;
}

static struct sample_gap follow_pace(const struct queue_samples *samples,
				     struct sampled_queue *queue, enum activity activity,
				     struct sample_gap gap, uint64_t now)
{
	uint64_t packets = queue->progress.position / AQL_PACKET_BYTES;

	if (activity == ACTIVITY_BUSY && queue->record.type == QUEUE_AQL) {
		pace_note(&queue->pace, packets, now);
		return gap;
	}
	/* The guard may have kept us from reading the count of an evicted queue. */
	if (activity != ACTIVITY_UNREADABLE && !samples->is_evicted)
		gap = split_at(gap,
			       pace_ran_ns(&queue->pace, packets, gap.before_ns + gap.after_ns));
	pace_break(&queue->pace);
	return gap;
}

uint64_t sampled_time_kernel(const struct sampled_queue *queue)
{
	return queue->times.latest == ACTIVITY_BUSY ? queue->progress.running.kernel_object : 0;
}

static void keep_sample(struct queue_samples *samples, struct sampled_queue *queue,
			const struct sampled_queue *copy, struct sample_gap gap, uint64_t now)
{
	const struct progress *sample = &copy->progress;
	struct sampled_device *device = hash_find(samples->devices, &queue->record.device);
	enum activity activity = sample->activity;
	uint64_t ran_before = sampled_time_kernel(queue);

	if (sample->moved || activity != queue->progress.activity)
		queue->changed_ns = now;
	if (sample->moved || activity < ACTIVITY_WAITING ||
	    queue->progress.activity < ACTIVITY_WAITING || samples->is_evicted)
		queue->stands_since_ns = now;
	if (sample->moved)
		queue->moved_ns = now;
	queue->progress = *sample;
	queue->sampled_ns = copy->sampled_ns;
	/* An evicted queue keeps its backlog, but runs nothing. */
	if (samples->is_evicted && activity != ACTIVITY_UNREADABLE)
		activity = ACTIVITY_IDLE;
	gap = follow_pace(samples, queue, activity, gap, now);
	if (queue->times.latest == ACTIVITY_BUSY && queue->record.type != QUEUE_SDMA)
		device->ran_ns = MAX(device->ran_ns, gap.before_ns ?: 1);
	gap = add_time(&queue->times, activity, gap, queue->changed_ns == now);
	kernels_add_time(&samples->kernels, ran_before, gap.before_ns);
	enum activity *joint =
		queue->record.type == QUEUE_SDMA ? &device->copy_activity : &device->activity;

	*joint = activity > *joint ? activity : *joint;
	if (activity == ACTIVITY_BUSY && sample->running.kernel_object) {
		queue->last_running = sample->running;
		queue->last_running_ns = now;
		kernels_count(&samples->kernels, device->key, device->guard, &sample->running,
			      gap.after_ns);
	}
}

/* Only an AQL queue counts its packets. */
static enum work_flow flow_of(const struct sampled_queue *queue)
{
	if (queue->record.type != QUEUE_AQL || queue->progress.activity != ACTIVITY_BUSY ||
	    queue->progress.backlog_bytes < 2 * AQL_PACKET_BYTES)
		return FLOW_UNSURE;
	return pace_is_even(&queue->pace) ? FLOW_EVEN : FLOW_IN_RESERVE;
}

/* As when its job is killed. Behind an index that lags, the packets may be long done. */
static bool ends_at_work(const struct queue_samples *samples, const struct sampled_device *device,
			 const struct queue_ending *ending)
{
	return ending->kernel_object && ending->has_indexes &&
	       ending->write_index > ending->read_index && !device->lags && !samples->is_evicted;
}

void sampled_time_end(struct sampled_time *time, struct queue_samples *samples,
		      const struct queue_ending *ending, uint64_t now_ns)
{
	struct sampled_device *device = hash_find(samples->devices, &ending->record.device);
	uint64_t gap_ns = now_ns - time->last_sample_ns, ran_ns = gap_ns / 2;

	time->has_ending = true;
	if (ending->has_indexes && pace_is_even(&ending->pace)) {
		ran_ns = pace_ran_ns(&ending->pace, ending->read_index, gap_ns);
		device->ran_ns = MAX(device->ran_ns, ran_ns ?: 1);
	} else if (ends_at_work(samples, device, ending)) {
		ran_ns = gap_ns;
		device->ran_ns = gap_ns;
	}
	if (!sample_gap_is_long(gap_ns, time->wait_ns))
		kernels_add_time(&samples->kernels, ending->kernel_object, ran_ns);
}

void sampled_time_add(struct sampled_time *time, struct queue_samples *samples,
		      const struct sampled_queue *copies, size_t count, uint64_t now_ns)
{
	uint64_t gap_ns = now_ns - time->last_sample_ns;
	struct sample_gap gap = { gap_ns / 2, gap_ns / 2,
				  sample_gap_is_long(gap_ns, time->wait_ns) };
	bool changed = time->has_ending, transition = false, has_work = false;

	time->has_ending = false;
	time->flow = FLOW_UNSURE;
	hash_each(samples->devices, device)
		device->activity = device->copy_activity = ACTIVITY_UNREADABLE;
	for (size_t i = 0; i < count; i++) {
		struct sampled_queue *queue = hash_find(samples->queues, &copies[i].key);

		if (!queue)
			continue;
		keep_sample(samples, queue, &copies[i], gap, now_ns);
		changed |= queue->changed_ns == now_ns;
		if (queue->progress.activity == ACTIVITY_IDLE &&
		    now_ns - queue->changed_ns > LASTING_REST_NS)
			continue;
		time->flow = has_work ? MIN(time->flow, flow_of(queue)) : flow_of(queue);
		has_work = true;
	}
	hash_each(samples->devices, device) {
		transition |= device->activity != device->times.latest;
		transition |= device->copy_activity != device->copy_times.latest;
		add_time(&device->times, device->activity,
			 split_at(gap, device->ran_ns ?: gap.before_ns), changed);
		add_time(&device->copy_times, device->copy_activity, gap, changed);
		device->ran_ns = 0;
	}
	time->rate.demand = samples->demand;
	sample_rate_note(&time->rate, now_ns, changed, transition);
	time->last_sample_ns = now_ns;
}
