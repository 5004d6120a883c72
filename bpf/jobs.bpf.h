/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The records of jobs, for the probes that follow new jobs and the search for old ones. */
#pragma once

#include "layout.bpf.h"

static __always_inline u64 ring_bit(const struct ring_record *ring)
{
	return 1ULL << ring->slot % RING_SLOTS;
}

static __always_inline struct job_record new_job(u64 fence, u64 scheduler)
{
	return (struct job_record){ .id = fence_id(fence), .scheduler = scheduler };
}

static __always_inline bool dma_fence_has_signaled(u64 dma_fence)
{
	u64 bit = 0;

	if (bpf_core_enum_value_exists(enum dma_fence_flag_bits, DMA_FENCE_FLAG_SIGNALED_BIT))
		bit = bpf_core_enum_value(enum dma_fence_flag_bits, DMA_FENCE_FLAG_SIGNALED_BIT);
	return READ(struct dma_fence, dma_fence, flags) >> bit & 1;
}

static __always_inline bool has_signaled(u64 fence)
{
	return dma_fence_has_signaled((u64)finished_fence(fence));
}

/* For a job of the kernel's, or one that was queued before the probes. `queued_ns` may be 0. */
static __always_inline struct job_record *adopt_job(u64 fence, u64 vm, u64 queued_ns, u64 scheduler,
						    const struct ring_record *ring)
{
	struct job_record job = new_job(fence, scheduler);
	struct client_record *client = vm ? bpf_map_lookup_elem(&clients, &vm) : NULL;

	job.queued_ns = queued_ns;
	job.found_ns = queued_ns ? 0 : bpf_ktime_get_ns();
	job.owner.device = ring->device;
	if (client) {
		job.owner = client->user;
		struct usage *usage = find_or_add(usages, &job.owner);

		if (usage)
			usage->is_used = true;
	}
	store(jobs, &fence, &job);
	return bpf_map_lookup_elem(&jobs, &fence);
}

/* A histogram is made here, since an interrupt may find no memory for it. */
static __always_inline void count_run(const struct job_record *job, const struct ring_record *ring)
{
	struct histogram_key key = { job->owner, job->scheduler };

	if (job->owner.tgid && bpf_map_lookup_elem(&histograms, &key))
		return;
	/* A process's entry is made when it submits, and must not come back after its end. */
	struct usage *usage = job->owner.tgid ? bpf_map_lookup_elem(&usages, &job->owner)
					      : find_or_add(usages, &job->owner);
	u32 engine = ring->engine;

	if (!usage || engine >= ENGINE_COUNT)
		return;
	__sync_fetch_and_or(&usage->engines[engine].ring_slots, ring_bit(ring));
	if (!job->owner.tgid)
		ADD(usage->jobs, 1);
	find_or_add(histograms, &key);
}

/* Gives the job the next place on its ring, unless it has one. */
static __always_inline void put_on_ring(struct job_record *job, u64 fence, struct ring_record *ring)
{
	if (!job || job->number)
		return;
	u64 now = bpf_ktime_get_ns(), number = ring->started + 1;

	job->run_ns = now;
	job->number = number;
	ring->jobs[number % RING_JOBS] =
		(struct ring_job){ job->owner, number, now, fence, job->id };
	barrier();
	ring->started = number;
	count_run(job, ring);
}
