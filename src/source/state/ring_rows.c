// SPDX-License-Identifier: MIT
/* Turns what was read from the rings into totals, top kernels, and the lines of a trace. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/kernels.h"
#include "source/queue/counting.h"
#include "source/state/queues.h"

/* A kernel's mean is too high by the share of its dispatches that were missed. */
#define MOST_MISSED_FOR_MEAN 0.05
/* A share of the samples has tenths of a point only with so many. */
#define SAMPLES_FOR_TENTHS 10000
/* A dispatch's line waits this long for its kernel's name. */
#define NAME_WAIT_NS (2 * NS_PER_SECOND)
#define NAME_CACHE_SLOTS 64

static void add_tally(struct ring_tally *to, const struct ring_tally *from)
{
	to->packets += from->packets;
	to->dispatches += from->dispatches;
	to->missed += from->missed;
	to->new_dispatches += from->new_dispatches;
	to->new_missed += from->new_missed;
	to->untraced_dispatches += from->untraced_dispatches + from->new_missed;
	to->untraced_copies += from->untraced_copies;
	to->lacks_copies |= from->lacks_copies;
	for (int i = 0; i < COPY_DIRECTIONS; i++) {
		to->copy_bytes[i] += from->copy_bytes[i];
		to->new_copy_bytes[i] += from->new_copy_bytes[i];
	}
}

static const char *index_mode(const struct sampled_device *device)
{
	if (device->lags)
		return device->stays_behind ? READ_INDEX_STAYS_BEHIND : READ_INDEX_LAGS;
	if (device->timing == INDEX_UNKNOWN)
		return NULL;
	return device->timing == INDEX_AT_LAUNCH ? READ_INDEX_LAUNCH : READ_INDEX_COMPLETION;
}

void rings_take(struct process *process, struct queue_samples *samples)
{
	counting_settle_copies(samples, UINT64_MAX, !process->ended);
	kernels_poll(&samples->kernels, clock_now_ns());
	hash_each(samples->devices, device) {
		struct ring_totals *totals = &process_account(process, device->key)->rings;

		add_tally(&totals->tally, &device->tally);
		totals->timed += device->tally.new_dispatches;
		totals->timed_missed += device->tally.new_missed;
		totals->lags = device->lags;
		totals->index_mode = index_mode(device);
		device->tally = (struct ring_tally){ 0 };
	}
	hash_each(samples->kernels.table, kernel) {
		if (!kernel->is_collective && !kernel->is_copy)
			continue;
		struct ring_totals *totals = &process_account(process, kernel->device)->rings;

		if (kernel->is_collective)
			totals->collective_ns += kernel->seen_ns - kernel->taken_ns;
		else
			totals->copy_kernels += kernel->dispatches - kernel->taken_dispatches;
		kernel->taken_ns = kernel->seen_ns;
		kernel->taken_dispatches = kernel->dispatches;
	}
}

static void fill_dispatches(const struct tracker *tracker, const struct process *process,
			    const struct ring_totals *totals, struct process_row *row)
{
	const struct ring_tally *tally = &totals->tally;

	/* The rings may have shown the last packets under an index that stayed behind. */
	row->kfd_packets_total = fmax(row->kfd_packets_total, tally->packets);
	row->kfd_dispatches_total = tally->dispatches;
	/* A read that is still blocked will never come to the rest. */
	row->kfd_dispatches_missed_total =
		tally->missed + (process->ended ? row->kfd_packets_total - tally->packets : 0);
	row->kfd_dispatches_per_second =
		(tally->new_dispatches + tally->new_missed) * 1e9 / tracker->interval_ns;
	row->copy_kernels_total = totals->copy_kernels;
}

static void fill_copies(const struct tracker *tracker, const struct ring_tally *tally,
			struct process_row *row)
{
	double per_second = 1e9 / tracker->interval_ns;

	row->copy_to_gpu_bytes_total = tally->copy_bytes[COPY_TO_GPU];
	row->copy_from_gpu_bytes_total = tally->copy_bytes[COPY_FROM_GPU];
	row->copy_gpu_to_gpu_bytes_total = tally->copy_bytes[COPY_GPU_TO_GPU];
	row->copy_other_bytes_total = tally->copy_bytes[COPY_OTHER];
	row->copy_to_gpu_bytes_per_second = tally->new_copy_bytes[COPY_TO_GPU] * per_second;
	row->copy_from_gpu_bytes_per_second = tally->new_copy_bytes[COPY_FROM_GPU] * per_second;
	row->copy_gpu_to_gpu_bytes_per_second = tally->new_copy_bytes[COPY_GPU_TO_GPU] * per_second;
}

void rings_fill(const struct tracker *tracker, const struct process *process,
		const struct account *account, struct copy_queues copy_queues,
		struct process_row *row)
{
	const struct gpu_node *node = tracker_node(tracker, account->device);
	const struct ring_totals *totals = &account->rings;

	if (!isnan(row->kfd_packets_total))
		fill_dispatches(tracker, process, totals, row);
	if (!isnan(row->kfd_busy_percent))
		row->kfd_collective_percent = fmin(
			round(1e3 * totals->collective_ns / times_seen_ns(&account->times)) / 10,
			row->kfd_busy_percent);
	row->copy_busy_percent = copy_queues.read || copy_queues.unread
					 ? times_busy_percent(&totals->copy_times, NAN, false)
					 : 0;
	if (!sdma_layout_of(node->gfx_target) ||
	    (copy_queues.unread && !copy_queues.read && !totals->had_copy_queue))
		return;
	fill_copies(tracker, &totals->tally, row);
	row->copy_lower_bound = totals->tally.lacks_copies || copy_queues.unread;
}

void rings_end_interval(struct ring_totals *totals)
{
	totals->tally.new_dispatches = totals->tally.new_missed = totals->collective_ns = 0;
	totals->copy_times = (struct activity_times){ 0 };
	for (int i = 0; i < COPY_DIRECTIONS; i++)
		totals->tally.new_copy_bytes[i] = 0;
}

const char *grid_text(struct snapshot *snapshot, const struct dispatch *dispatch)
{
	return arena_printf(&snapshot->arena, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, dispatch->grid[0],
			    dispatch->grid[1], dispatch->grid[2]);
}

const char *workgroup_text(struct snapshot *snapshot, const struct dispatch *dispatch)
{
	return arena_printf(&snapshot->arena, "%ux%ux%u", dispatch->workgroup[0],
			    dispatch->workgroup[1], dispatch->workgroup[2]);
}

static const char *address_text(struct snapshot *snapshot, const struct dispatch *dispatch)
{
	return arena_printf(&snapshot->arena, "%#" PRIx64, dispatch->kernel_object);
}

/* By device, and then the longest seen or most launched first. */
static int compare_kernels(const void *left, const void *right)
{
	const struct kernel *a = *(const struct kernel *const *)left;
	const struct kernel *b = *(const struct kernel *const *)right;

	if (a->device != b->device)
		return a->device > b->device ? 1 : -1;
	if (a->seen_ns != b->seen_ns)
		return a->seen_ns < b->seen_ns ? 1 : -1;
	if (a->dispatches != b->dispatches)
		return a->dispatches < b->dispatches ? 1 : -1;
	return (a->key > b->key) - (a->key < b->key);
}

/* What the kernels of one device have in common. */
struct kernel_sum {
	double seen_ns, samples;
	bool has_means;
};

static void add_kernel_row(struct tracker *tracker, struct process *process,
			   const struct kernel *kernel, struct kernel_sum sum,
			   struct snapshot *snapshot)
{
	struct kernel_row *row =
		rows_add(&snapshot->arena, &snapshot->top_kernels.any, &kernel_table);
	double steps = sum.samples >= SAMPLES_FOR_TENTHS ? 10 : 1;

	tracker_subject(tracker, process, kernel->device, snapshot, &row->subject);
	row->kernel = arena_text(&snapshot->arena, kernel->name);
	row->address = address_text(snapshot, &kernel->dispatch);
	row->samples_total = kernel->samples;
	row->dispatches_total = kernel->dispatches;
	row->seconds_total = round(kernel->seen_ns / 1e7) / 100;
	row->percent = round(100 * steps * kernel->seen_ns / sum.seen_ns) / steps;
	if (sum.has_means && kernel->timed_dispatches)
		row->mean_seconds = kernel_round_mean(
			kernel->timed_ns / 1e9 / kernel->timed_dispatches, kernel->samples);
	row->grid = grid_text(snapshot, &kernel->dispatch);
	row->workgroup = workgroup_text(snapshot, &kernel->dispatch);
}

static void add_top_kernels(struct tracker *tracker, struct process *process,
			    const struct kernels *kernels, struct snapshot *snapshot)
{
	const struct kernel **sorted = xcalloc(HASH_COUNT(kernels->table), sizeof(struct kernel *));
	/* `run` adds up the kernels of all its processes, from the last rows of each. */
	bool wants_all = process->is_descendant || tracker->needs.last_kernels;
	size_t most = wants_all && process->ended ? MAX_KERNELS : TOP_KERNELS;
	size_t count = 0;

	hash_each(kernels->table, kernel)
		sorted[count++] = kernel;
	qsort(sorted, count, sizeof(struct kernel *), compare_kernels);
	for (size_t first = 0, end; first < count; first = end) {
		uint32_t device = sorted[first]->device;
		const struct ring_totals *totals = &process_account(process, device)->rings;
		struct kernel_sum sum = { .has_means = totals->timed_missed <=
						       MOST_MISSED_FOR_MEAN * totals->timed };

		for (end = first; end < count && sorted[end]->device == device; end++) {
			sum.seen_ns += sorted[end]->seen_ns;
			sum.samples += sorted[end]->samples;
		}
		for (size_t i = first; i < end && i < first + most; i++)
			add_kernel_row(tracker, process, sorted[i], sum, snapshot);
	}
	free(sorted);
}

/* A trace has many lines with the same texts, which share one copy. */
struct trace_texts {
	struct {
		uint64_t kernel_object;
		const char *name;
	} names[NAME_CACHE_SLOTS];
	uint32_t device;
	struct subject subject;
};

static void fill_dispatch_line(const struct finished_dispatch *finished,
			       const struct kernel *kernel, struct trace_texts *texts,
			       struct snapshot *snapshot, struct trace_row *row)
{
	const struct dispatch *dispatch = &finished->dispatch;
	__typeof__(&texts->names[0]) cached =
		&texts->names[dispatch->kernel_object / AQL_PACKET_BYTES % NAME_CACHE_SLOTS];

	if (!cached->name || cached->kernel_object != dispatch->kernel_object)
		cached->name = kernel && kernel->name
				       ? arena_text(&snapshot->arena, kernel->name)
				       : kernel_unnamed(&snapshot->arena,
							address_text(snapshot, dispatch));
	cached->kernel_object = dispatch->kernel_object;
	row->kernel = cached->name;
	row->packet = finished->index;
	row->grid = grid_text(snapshot, dispatch);
	row->workgroup = workgroup_text(snapshot, dispatch);
	row->lds_bytes = dispatch->lds_bytes;
	row->scratch_bytes = dispatch->scratch_bytes;
}

static void add_trace_lines(struct tracker *tracker, struct process *process,
			    struct queue_samples *samples, struct snapshot *snapshot)
{
	static const char *const directions[COPY_DIRECTIONS] = { "to_gpu", "from_gpu",
								 "gpu_to_gpu" };
	struct trace_texts texts = { .subject = { NAN, NULL, NAN, NULL, NAN } };
	size_t count = 0;

	for (; count < samples->records.count; count++) {
		const struct packet_record *record = &samples->records.items[count];
		const struct kernel *kernel =
			record->is_copy ? NULL
					: kernels_find(&samples->kernels,
						       record->dispatch.dispatch.kernel_object);

		if (kernel && !kernel->tries && !process->ended &&
		    record->read_ns + NAME_WAIT_NS > tracker->now_ns)
			break;
		struct trace_row *row =
			trace_add(snapshot, record->is_copy ? TRACE_COPY : TRACE_DISPATCH);

		if (texts.device != record->device)
			tracker_subject(tracker, process, record->device, snapshot, &texts.subject);
		texts.device = record->device;
		row->subject = texts.subject;
		row->queue = record->queue;
		row->timestamp = wall_clock_seconds(&tracker->wall, record->read_ns);
		row->within_seconds =
			record->after_ns ? (record->read_ns - record->after_ns) / 1e9 : NAN;
		row->least_run_seconds = record->least_ns ? record->least_ns / 1e9 : NAN;
		if (record->is_copy) {
			row->bytes = record->copy.bytes;
			row->direction = directions[record->direction];
		} else {
			fill_dispatch_line(&record->dispatch, kernel, &texts, snapshot, row);
		}
	}
	packet_log_drop(&samples->records, count);
}

static void add_lost_lines(struct tracker *tracker, struct process *process,
			   const struct queue_samples *samples, struct snapshot *snapshot)
{
	accounts_each(process, account) {
		struct ring_tally *tally = &account->rings.tally;
		struct subject subject = { NAN, NULL, NAN, NULL, NAN };

		tracker_subject(tracker, process, account->device, snapshot, &subject);
		if (samples->traces_dispatches)
			trace_add_lost(snapshot, &subject, TRACE_DISPATCH,
				       tally->untraced_dispatches);
		if (samples->traces_copies)
			trace_add_lost(snapshot, &subject, TRACE_COPY, tally->untraced_copies);
		tally->untraced_dispatches = tally->untraced_copies = 0;
	}
}

void queues_add_top_kernels(struct tracker *tracker, struct process *process,
			    struct snapshot *snapshot)
{
	if (!process->sampler)
		return;
	add_top_kernels(tracker, process, &queue_sampler_lock(process->sampler)->kernels, snapshot);
	queue_sampler_unlock(process->sampler);
}

void queues_add_trace(struct tracker *tracker, struct snapshot *snapshot)
{
	hash_each(tracker->processes, process) {
		if (!process->sampler)
			continue;
		struct queue_samples *samples = queue_sampler_lock(process->sampler);

		add_trace_lines(tracker, process, samples, snapshot);
		add_lost_lines(tracker, process, samples, snapshot);
		queue_sampler_unlock(process->sampler);
	}
}
