// SPDX-License-Identifier: MIT
#include "source/state/changes.h"

#include <math.h>

#include "source/state/usage.h"

/* A probe fires before the driver has done the thing. */
#define SETTLING_NS (500 * NS_PER_MS)
/* No probe sees some things, such as the close of a shared descriptor, and a probe can miss. */
#define RECHECK_NS (5 * NS_PER_SECOND)
/* With more processes than this, they take turns, and each waits longer. */
#define FEW_PROCESSES 8.0
#define LONGEST_RECHECK_NS (30.0 * NS_PER_SECOND)

#define SEES_CHANGES                                                                              \
	(FEATURE_BUSY | FEATURE_HOLDERS | FEATURE_CLIENTS | FEATURE_PEAK | FEATURE_BUFFER_LINKS | \
	 FEATURE_QUEUE_COUNTS)

void changes_note(struct tracker *tracker, struct process *process)
{
	*(process ? &process->changes.changed_ns : &tracker->changed_ns) = clock_now_ns();
}

void changes_poll(struct tracker *tracker)
{
	tracker->living_processes = 0;
	hash_each(tracker->processes, process)
		tracker->living_processes += !process->ended;
	if (!tracker->probes)
		return;
	usage_poll_changes(tracker);
	hash_each(tracker->processes, process) {
		uint64_t count = 0;

		accounts_each(process, account)
			count += account->memory_changes;
		if (count != process->changes.count)
			changes_note(tracker, process);
		process->changes.count = count;
	}
}

bool changes_recheck_is_due(const struct tracker *tracker, uint64_t age_ns, uint64_t period_ns)
{
	double stretch = tracker->living_processes / FEW_PROCESSES;

	return age_ns >= fmin(period_ns * fmax(stretch, 1), LONGEST_RECHECK_NS);
}

bool changes_call_for_read(const struct tracker *tracker, const struct process *process,
			   uint64_t now_ns)
{
	const struct change_times *changes = &process->changes;

	/* The time of a job that is older than the probes comes from fdinfo. */
	accounts_each(process, account)
		if (account->old_job_since_ns ||
		    (account->sums.clients && !account->sums.has_rates))
			return true;
	hash_each(process->queues, queue)
		if (queue->times_missing)
			return true;
	/* fdinfo may leave out a locked buffer, so a figure stands only once it is read twice. */
	return changes->unsettled || process->is_zombie ||
	       !probes_have(tracker->probes, SEES_CHANGES) ||
	       changes->read_ns < changes->changed_ns + SETTLING_NS ||
	       changes->read_ns < tracker->changed_ns + SETTLING_NS ||
	       changes_recheck_is_due(tracker, now_ns - changes->read_ns, RECHECK_NS);
}
