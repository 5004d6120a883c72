// SPDX-License-Identifier: MIT
#include "source/state/process_reads.h"

#include <math.h>
#include <stdlib.h>

#include "source/state/changes.h"
#include "source/state/queues.h"

/* A command line, user or cgroup can change without any sign. */
#define IDENTITY_PERIOD_NS (10 * NS_PER_SECOND)
/* They mostly do so while it starts, and then a crowd does not make the period longer. */
#define YOUNG_SECONDS 60
/* A process whose read was late is waited for again once a read is this quick. */
#define QUICK_READ_NS (50 * NS_PER_MS)
/* After an exit or exec KFD frees its state within this time, and until then we leave it alone. */
#define TEARDOWN_NS (2 * NS_PER_SECOND)
/* The ROCm runtime opens every node, and most stay unused. So many of those are read each time. */
#define UNUSED_NODES_PER_READ 4
#define MOST_PIDS_NAMED 3

static bool is_used(const struct tracker *tracker, const struct process *process, uint32_t device)
{
	const struct account *account = process_find_account(process, device);

	return tracker->needs.opened_nodes || (account && account->used);
}

static bool has_turn(const struct process *process, size_t index, size_t count)
{
	return (index + count - process->changes.turn % count) % count < UNUSED_NODES_PER_READ;
}

static void choose_fds(const struct tracker *tracker, struct process *process, struct drm_fds *fds,
		       bool reads_driver)
{
	if (process->has_found_fds) {
		drm_fds_clear(fds);
		*fds = process->found_fds;
		process->found_fds = (struct drm_fds){ 0 };
	}
	for (size_t i = 0; i < fds->count; i++)
		fds->items[i].is_due =
			reads_driver && (is_used(tracker, process, fds->items[i].device) ||
					 has_turn(process, i, fds->count));
}

static void choose_kfd_files(const struct tracker *tracker, const struct process *process,
			     struct kfd_use *kfd)
{
	for (size_t i = 0; i < kfd->gpu_count; i++) {
		struct kfd_gpu_use *gpu = &kfd->gpus[i];

		gpu->wants_memory = is_used(tracker, process, gpu->device) ||
				    has_turn(process, i, kfd->gpu_count);
		gpu->wants_waves = gpu->wants_sdma = false;
		if (!is_used(tracker, process, gpu->device))
			continue;
		const struct gpu_node *node = tracker_node(tracker, gpu->device);

		if (node && node->guard != gpu->guard) {
			guard_put(gpu->guard);
			gpu->guard = guard_get(node->guard);
			gpu->dies = node->dies;
		}
		/* Without the probes, waves are the only sign that a ROCm job runs. */
		gpu->wants_waves = !tracker->probes ||
				   (tracker->needs.kfd_activity &&
				    queues_may_work(process, gpu->device, false, process->read_ns));
		gpu->wants_sdma = tracker->needs.kfd_activity &&
				  (!gpu->sdma_read_ns ||
				   queues_may_work(process, gpu->device, true, gpu->sdma_read_ns));
	}
}

static bool wants_identity(const struct tracker *tracker, const struct process *process,
			   uint64_t now_ns)
{
	uint64_t age_ns = now_ns - process->identity_ns;
	bool is_young =
		wall_clock_seconds(&tracker->wall, now_ns) < process->start_time + YOUNG_SECONDS;

	if (!process->identity_ns)
		return true;
	return is_young ? age_ns >= IDENTITY_PERIOD_NS
			: changes_recheck_is_due(tracker, age_ns, IDENTITY_PERIOD_NS);
}

static void submit(const struct tracker *tracker, struct process *process,
		   struct process_sample *sample, struct work_batch *batch)
{
	uint64_t now = clock_now_ns();
	bool reads_driver = process->has_found_fds || process->wants_fds ||
			    changes_call_for_read(tracker, process, now);
	struct process_request request = {
		.in_proc = process->in_proc,
		.in_kfd = process->has_host_pid,
		.identity = wants_identity(tracker, process, now),
		.ranks = true,
		.fd_search = process->wants_fds && !process->has_found_fds,
		.kfd_listing = reads_driver,
		.is_evicted = process->eviction.depth,
		.just_execed = process->exec_ns && now - process->exec_ns < TEARDOWN_NS,
		.even_if_dead = process->is_zombie,
		.cgroup_peer = process->read_ns ? 0 : process->cgroup_peer,
	};

	choose_fds(tracker, process, &sample->fds, reads_driver);
	choose_kfd_files(tracker, process, &sample->kfd);
	process->has_found_fds = process->wants_fds = false;
	if (reads_driver) {
		process->changes.read_ns = now;
		process->changes.turn += UNUSED_NODES_PER_READ;
	}
	process_reader_submit(process->reader, request, batch);
}

static bool is_watched(const struct process *process)
{
	if (process->is_zombie)
		return !process->ended_ns || clock_now_ns() - process->ended_ns >= TEARDOWN_NS;
	return process->reader && !process->ended;
}

/* Such a process has no row, and the probes tell when it begins to use a GPU, or ends. */
static bool is_unchanged_opener(const struct tracker *tracker, const struct process *process)
{
	uint64_t now = clock_now_ns();

	accounts_each(process, account)
		if (is_used(tracker, process, account->device))
			return false;
	return process->start_ns && process->read_ns && !process->ended_ns && !process->queues &&
	       !process->has_found_fds && !process->wants_fds &&
	       !wants_identity(tracker, process, now) &&
	       !changes_call_for_read(tracker, process, now);
}

void process_reads_submit(struct tracker *tracker, struct work_batch *batch)
{
	hash_each(tracker->processes, process) {
		if (process->round == tracker->round || !is_watched(process))
			continue;
		process->round = tracker->round;
		/* A slow process was read ahead, and that sample serves this snapshot. */
		if (process->sample || process_reader_in_flight(process->reader))
			continue;
		struct process_sample *latest = process_reader_take(process->reader);

		if (!is_unchanged_opener(tracker, process)) {
			submit(tracker, process, latest, batch);
			continue;
		}
		process->sample = latest;
		/* Its next read would give the mean over several intervals. */
		process->cpu_seconds = process->cpu_percent = NAN;
	}
}

static void take_stat(struct process *process, const struct process_sample *sample)
{
	const struct procfs_stat *stat = &sample->stat;
	double cpu_seconds = stat->cpu_seconds - process->cpu_seconds;

	/* A tracer such as strace stops it all the time, and a debugger for long. */
	process->is_stopped = stat->state == 'T' ||
			      (stat->state == 't' && process->run_state == 't' && !cpu_seconds);
	process->run_state = stat->state;
	text_copy(process->name, sizeof(process->name), stat->name);
	process->ppid = stat->ppid;
	process->resident_bytes = stat->resident_bytes;
	process->cpu_percent =
		(cpu_seconds < 0 ? 0 : cpu_seconds) * 100e9 / (sample->time_ns - process->read_ns);
	process->cpu_seconds = stat->cpu_seconds;
}

static void take_identity(struct process *process, const struct process_sample *sample)
{
	const struct procfs_identity *identity = &sample->identity;

	/* The process may have ended in the middle of the read. */
	if (isnan(identity->uid) && isnan(identity->ns_pid))
		return;
	process->identity_ns = sample->time_ns;
	process->uid = identity->uid;
	process->is_setuid = identity->is_setuid;
	process->ns_pid = identity->ns_pid;
	process->owner = identity->owner;
	if (identity->command[0]) {
		free(process->command);
		process->command = xstrdup(identity->command);
	}
}

static void take_sample(struct tracker *tracker, struct process *process,
			struct process_sample *sample)
{
	if (!sample->alive && !process->is_zombie) {
		if (process->cgroup_peer && !process->read_ns)
			process->owner = sample->identity.owner;
		tracker_end_process(tracker, process);
		return;
	}
	process->sample = sample;
	process->in_kfd = sample->kfd.present;
	process->wants_fds |= sample->lost_fd;
	process->changes.unsettled = sample->memory_changed;
	for (size_t i = 0; i < sample->kfd.gpu_count; i++) {
		struct kfd_gpu_use *gpu = &sample->kfd.gpus[i];

		gpu->device =
			gpu->device
				?: device_of_node(tracker_kfd_node(tracker, gpu->figures.gpu_id));
	}
	if (sample->has_stat)
		take_stat(process, sample);
	if (sample->has_identity)
		take_identity(process, sample);
	/* A process that sets its title overwrites its environment, and keeps its rank. */
	if (sample->ranks.is_known)
		process->ranks = sample->ranks;
	process->read_ns = sample->time_ns;
}

void process_reads_merge(struct tracker *tracker)
{
	hash_each(tracker->processes, process) {
		if (process->sample || !is_watched(process) ||
		    !process_reader_in_flight(process->reader))
			continue;
		struct process_sample *sample = process_reader_take(process->reader);

		if (!sample)
			continue;
		if (sample->shortage) {
			tracker->shortage = sample->shortage;
			process->identity_ns = process->changes.read_ns = 0;
			process->wants_fds = true;
		} else {
			take_sample(tracker, process, sample);
		}
	}
}

static bool is_late(const struct process *process)
{
	return is_watched(process) && process_reader_in_flight(process->reader);
}

void process_reads_end_round(struct tracker *tracker)
{
	hash_each(tracker->processes, process)
		if (is_late(process) && process->in_proc && !process->ended &&
		    !procfs_lists(tracker->root->proc, process->key.pid))
			tracker_end_process(tracker, process);
}

void process_reads_warn(const struct tracker *tracker, struct snapshot *snapshot)
{
	int late = 0, stale = 0;

	hash_each(tracker->processes, process) {
		if (is_late(process) && ++late <= MOST_PIDS_NAMED)
			snapshot_warn(snapshot, "reads about PID %d block; its memory is unknown",
				      (int)process->key.pid);
		if (process->sample && process->is_slow && ++stale <= MOST_PIDS_NAMED)
			snapshot_warn(snapshot,
				      "reads about PID %d are slow; its memory is as of %.1f s ago",
				      (int)process->key.pid,
				      (tracker->now_ns - process->sample->began_ns) / 1e9);
	}
	if (late > MOST_PIDS_NAMED)
		snapshot_warn(snapshot, "reads about %d more processes block",
			      late - MOST_PIDS_NAMED);
	if (stale > MOST_PIDS_NAMED)
		snapshot_warn(snapshot, "reads about %d more processes are slow",
			      stale - MOST_PIDS_NAMED);
}

void process_reads_finish(struct tracker *tracker)
{
	hash_each(tracker->processes, process) {
		struct process_sample *sample = process->sample;

		process->sample = NULL;
		if (!sample) {
			process->is_slow = is_late(process);
			continue;
		}
		process->is_slow &= sample->time_ns - sample->began_ns > QUICK_READ_NS;
		if (process->is_slow)
			submit(tracker, process, sample, NULL);
	}
}
