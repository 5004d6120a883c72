// SPDX-License-Identifier: MIT
#include "source/state/rows.h"

#include <math.h>

#include "source/state/clients.h"
#include "source/state/queues.h"

/* Waits this long are no longer those of a program that shares a ring frame by frame. */
#define STARVED_WAIT_NS (100 * NS_PER_MS)
#define STARVED_BUSY_SHARE 0.1

/* It is not worked out from start_time, which stays as it was when the clock is set. */
static double elapsed_seconds(const struct tracker *tracker, const struct process *process)
{
	if (isnan(process->start_time) || (process->is_zombie && !process->ended_ns))
		return NAN;
	return wall_clock_seconds(&tracker->wall,
				  process->ended ? process->ended_ns : tracker->now_ns) -
	       procfs_start_time(process->key.start_ticks);
}

static void fill_identity(struct tracker *tracker, const struct process *process,
			  struct snapshot *snapshot, struct process_row *row)
{
	struct arena *arena = &snapshot->arena;
	const struct cgroup_owner *owner = &process->owner;

	row->kind = process->key.pid ? KIND_PROCESS : KIND_KERNEL;
	row->exited = process_is_over(tracker, process);
	/* In a container our /proc's PID is the one to show, even if it is not the innermost. */
	row->ns_pid =
		process->in_proc && !process->has_host_pid ? process->key.pid : process->ns_pid;
	row->ppid = process->has_host_pid ? process->ppid : NAN;
	row->reaper_pid = process->reaper ? (double)process->reaper : NAN;
	row->is_descendant = process->is_descendant;
	row->start_time = process->start_time;
	row->elapsed_seconds = elapsed_seconds(tracker, process);
	row->command = arena_text(arena, process->command);
	row->uid = process->uid;
	row->is_setuid = process->is_setuid;
	row->user = arena_text(arena, tracker_user(tracker, process));
	row->container_id = arena_text(arena, owner->container_id);
	row->container_runtime = arena_text(arena, owner->container_runtime);
	row->pod_uid = arena_text(arena, owner->pod_uid);
	row->slurm_job = arena_text(arena, owner->slurm_job);
	row->pod_name = arena_text(arena, owner->pod_name);
	row->slurm_job_name = arena_text(arena, owner->slurm_job_name);
	row->slurm_step = arena_text(arena, owner->slurm_step);
	row->systemd_unit = arena_text(arena, owner->systemd_unit);
	if (process->ranks.is_known) {
		row->rank = process->ranks.rank;
		row->local_rank = process->ranks.local_rank;
		row->world_size = process->ranks.world_size;
		row->local_world_size = process->ranks.local_world_size;
	}
	if (process->sample && process->sample->has_stat) {
		row->cpu_percent = process->cpu_percent;
		row->host_memory_bytes = process->resident_bytes;
	}
}

static double if_have(const struct tracker *tracker, enum feature feature, double value)
{
	return probes_have(tracker->probes, feature) ? value : NAN;
}

static void fill_engines(const struct tracker *tracker, const struct account *account,
			 struct process_row *row)
{
	bool probed = probes_have(tracker->probes, FEATURE_BUSY);
	const struct client_sums *sums = &account->sums;

	for (int i = 0; i < ENGINE_COUNT; i++) {
		/* Rounding down keeps the sum of one ring's shares within 100. */
		if (probed && tracker->interval_ns)
			row->percent[i] = fmin(
				floor(1e4 * account->new_busy_ns[i] / tracker->interval_ns) / 100,
				100);
		else if (!probed && sums->has_rates)
			row->percent[i] = round(100 * sums->percent[i]) / 100;
		if (probed || sums->has_totals || account->busy_ns[i])
			row->busy_seconds_total[i] = account->busy_ns[i] / 1e9;
	}
	/* A ROCm job computes where fdinfo does not look, so a 0 there would mislead. */
	if (!probed && account->has_kfd && !account->busy_ns[ENGINE_COMPUTE] &&
	    !sums->percent[ENGINE_COMPUTE])
		row->percent[ENGINE_COMPUTE] = row->busy_seconds_total[ENGINE_COMPUTE] = NAN;
	/* Neither the probes nor fdinfo see the work on a user-mode graphics queue. */
	for (int i = ENGINE_GFX; sums->has_doorbells && i <= ENGINE_DMA; i++)
		row->percent[i] = row->busy_seconds_total[i] = NAN;
}

static void fill_counts(const struct tracker *tracker, const struct process *process,
			const struct account *account, struct process_row *row)
{
	const struct counts *counts = &account->counts;

	row->jobs_total = if_have(tracker, process->key.pid ? FEATURE_SUBMISSIONS : FEATURE_WAIT,
				  counts->jobs);
	row->queue_wait_seconds_total =
		if_have(tracker, FEATURE_WAIT | (process->key.pid ? 0 : FEATURE_KERNEL_WAIT),
			counts->wait_ns / 1e9);
	if (!process->key.pid)
		return;
	row->submissions_total = if_have(tracker, FEATURE_SUBMISSIONS, counts->submissions);
	row->submissions_per_second =
		if_have(tracker, FEATURE_SUBMISSIONS,
			account->new_submissions * 1e9 / tracker->interval_ns);
	row->queues_created_total = if_have(tracker, FEATURE_QUEUE_COUNTS, counts->queues_created);
	row->queues_destroyed_total =
		if_have(tracker, FEATURE_QUEUE_COUNTS, counts->queues_destroyed);
	row->allocations_total = if_have(tracker, FEATURE_ALLOCATIONS, counts->allocations);
	row->allocated_bytes_total = if_have(tracker, FEATURE_ALLOCATIONS, counts->allocated_bytes);
	row->frees_total = if_have(tracker, FEATURE_FREES, counts->frees);
	row->freed_bytes_total = if_have(tracker, FEATURE_FREES, counts->freed_bytes);
	row->evicted_bytes_total = if_have(tracker, FEATURE_EVICTIONS, counts->evicted_bytes);
}

void rows_note_standstill(const struct tracker *tracker, uint64_t since_ns,
			  struct snapshot *snapshot)
{
	double left = tracker->stall_seconds - (int64_t)(tracker->now_ns - since_ns) / 1e9;

	/* The verdict comes from the latest sample, which is a little older than the snapshot. */
	snapshot->undecided_seconds = fmax(snapshot->undecided_seconds, fmax(left, 0.01));
}

/* The probes do not know a job that is older than they, but fdinfo's time goes on growing. */
static void follow_old_job(const struct tracker *tracker, struct account *account)
{
	bool runs = false;

	for (int i = 0; i < ENGINE_COUNT; i++)
		runs |= account->sums.busy_ns[i] && !account->seen_on_engine[i];
	if (!runs || !probes_have(tracker->probes, FEATURE_BUSY))
		account->old_job_since_ns = 0;
	else if (!account->old_job_since_ns)
		account->old_job_since_ns = tracker->now_ns - tracker->interval_ns;
}

/* Behind a hog a game still gets a job in between two of the hog's, and waits all the rest. */
static bool is_starved(const struct tracker *tracker, const struct account *account)
{
	bool was_behind = text_is(account->state.name, STATE_WAITING) && account->waits_behind.tgid;
	double waited_ns = account->new_wait_ns, busy_ns = 0;

	if (account->waiting_since_ns)
		waited_ns += tracker->now_ns - account->waiting_since_ns;
	else if (!was_behind || !account->new_submissions)
		return false;
	for (int i = 0; i < ENGINE_COUNT; i++)
		busy_ns += account->new_busy_ns[i];
	return busy_ns < STARVED_BUSY_SHARE * tracker->interval_ns &&
	       2 * waited_ns >= tracker->interval_ns &&
	       waited_ns >= STARVED_WAIT_NS * fmax(account->new_submissions, 1);
}

/* What its jobs on the kernel's rings are doing. */
static struct state scheduled_state(const struct tracker *tracker, const struct account *account,
				    const struct process_row *row, struct snapshot *snapshot)
{
	uint64_t start = tracker->now_ns - tracker->interval_ns;
	uint64_t stall_ns = tracker->stall_seconds * NS_PER_SECOND;
	uint64_t running_since = account_running_since(account) ?: account->old_job_since_ns;
	bool is_unseen = account->sums.has_doorbells ||
			 (isnan(row->percent[ENGINE_GFX]) && !account->has_kfd);
	bool ran = running_since;

	if (running_since && running_since + stall_ns <= tracker->now_ns)
		return (struct state){ STATE_NO_PROGRESS, running_since };
	if (running_since && running_since <= start)
		rows_note_standstill(tracker, running_since, snapshot);
	for (int i = 0; i < ENGINE_COUNT; i++)
		ran |= account->new_busy_ns[i] || row->percent[i] > 0;
	/* Every game waits a moment for the compositor, and still runs. */
	if (account->waiting_since_ns &&
	    (!ran || account->waiting_since_ns + stall_ns <= tracker->now_ns))
		return (struct state){ STATE_WAITING, account->waiting_since_ns };
	if (is_starved(tracker, account))
		return (struct state){ STATE_WAITING, account->waiting_since_ns ?: start };
	if (ran || account->new_submissions)
		return (struct state){ STATE_RUNNING, start };
	return (struct state){ is_unseen ? NULL : STATE_IDLE, start };
}

static void fill_state(const struct tracker *tracker, const struct process *process,
		       struct account *account, struct process_row *row, struct state scheduled,
		       struct state queued)
{
	struct state state = scheduled;

	/* A job that hangs on a ring is news even while other work goes on. */
	if (!text_is(state.name, STATE_NO_PROGRESS))
		state = state_prevailing(state, queued);
	if (process->is_stopped && !text_is(state.name, STATE_NO_PROGRESS) &&
	    !text_is(state.name, STATE_EVICTED))
		state = (struct state){ STATE_STOPPED, process->read_ns };
	if (row->exited)
		state = (struct state){ STATE_EXITED, tracker->now_ns };
	if (text_is(state.name, STATE_WAITING) && text_is(scheduled.name, STATE_WAITING))
		row->cause_pid = account->waits_behind.tgid ?: NAN;
	row->state = state.name;
	row->state_seconds =
		state_enter(&account->state, state.name, state.since_ns, tracker->now_ns);
}

static void fill_activity(struct tracker *tracker, struct process *process, struct account *account,
			  struct snapshot *snapshot, struct process_row *row)
{
	fill_engines(tracker, account, row);
	fill_counts(tracker, process, account, row);
	follow_old_job(tracker, account);
	fill_state(tracker, process, account, row, scheduled_state(tracker, account, row, snapshot),
		   queues_fill(tracker, process, account, snapshot, row));
	row->gpu_percent = row->kfd_busy_percent;
	/* If its queues cannot be judged, a 0 from the rings would pass for idle. */
	for (int i = 0; i < ENGINE_COUNT; i++)
		if (row->percent[i] > 0 || !(row->queues > 0 || account->sums.has_doorbells))
			row->gpu_percent = fmax(row->gpu_percent, row->percent[i]);
}

static void add_row(struct tracker *tracker, struct process *process, struct account *account,
		    struct snapshot *snapshot)
{
	struct process_row *row =
		rows_add(&snapshot->arena, &snapshot->processes.any, &process_table);
	struct subject subject = { NAN, NULL, NAN, NULL, NAN };

	if (process->key.pid)
		rows_fill_memory(tracker, process, account, row);
	if (process->is_zombie ? !(row->kfd_vram_bytes >= OPENER_VRAM_BYTES)
			       : !account->used && !tracker->needs.opened_nodes) {
		snapshot->processes.count--;
		return;
	}
	tracker_subject(tracker, process, account->device, snapshot, &subject);
	row->pid = subject.pid;
	row->name = subject.name;
	row->gpu = subject.gpu;
	row->pci = subject.pci;
	row->partition = subject.partition;
	fill_identity(tracker, process, snapshot, row);
	if (process->is_zombie) {
		row->state = STATE_EXITED;
		row->state_seconds =
			state_enter(&account->state, STATE_EXITED,
				    process->ended_ns ?: tracker->now_ns - tracker->interval_ns,
				    tracker->now_ns);
	} else {
		fill_activity(tracker, process, account, snapshot, row);
	}
	row->uses_gpu = account->used;
}

void rows_add_processes(struct tracker *tracker, struct snapshot *snapshot)
{
	size_t accounts = 0, queues = 0;

	hash_each(tracker->processes, process) {
		queues += HASH_COUNT(process->queues);
		accounts_each(process, account)
			accounts += account->used || tracker->needs.opened_nodes;
	}
	/* An unused account takes a row for a moment. */
	rows_reserve(&snapshot->arena, &snapshot->processes.any, &process_table, accounts + 1);
	rows_reserve(&snapshot->arena, &snapshot->queues.any, &queue_table, queues);
	hash_each(tracker->processes, process) {
		accounts_each(process, account)
			if (tracker_node(tracker, account->device))
				add_row(tracker, process, account, snapshot);
		queues_add_top_kernels(tracker, process, snapshot);
	}
}
