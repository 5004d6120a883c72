// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Jobs that go through the kernel's scheduler: who submitted them, how long they waited and ran. */
#include "jobs.bpf.h"

#include "amdbpftop_busy.h"
#include "trace.bpf.h"

#define NS_PER_US 1000

/* Without branches, each of which would double the paths that the verifier follows. */
static __always_inline u64 bucket_of(u64 ns)
{
	u64 us = ns / NS_PER_US, bucket = 0;

#pragma unroll
	for (u32 bits = 32; bits; bits /= 2) {
		u64 negative_if_wider = -(us >> bits);

		barrier_var(negative_if_wider);
		u64 shift = (negative_if_wider >> 63) * bits;

		us >>= shift;
		bucket += shift;
	}
	return bucket + us;
}

static __always_inline void measure(struct histogram *histogram, enum measure what, u64 ns)
{
	u64 bucket = bucket_of(ns);

	if (bucket >= HISTOGRAM_BUCKETS)
		bucket = HISTOGRAM_BUCKETS - 1;
	histogram->buckets[what][bucket]++;
	histogram->sum_ns[what] += ns;
	if (ns > histogram->max_ns[what])
		histogram->max_ns[what] = ns;
}

/* Without BTF a gang's leader cannot be told from its other jobs, but the ioctl's first job can. */
SEC("kprobe")
int submit_begin(void *context)
{
	struct thread_record *thread = this_thread();

	if (thread)
		thread->submitting = true;
	return 0;
}

static __always_inline bool stands_for_ioctl(u64 job, u64 fence)
{
	if (HAS(struct amdgpu_job, gang_submit)) {
		u64 leader = (u64)READ(struct amdgpu_job, job, gang_submit);

		return !leader || leader == fence;
	}
	struct thread_record *thread = this_thread_if_known();

	if (!thread)
		return true;
	bool first = thread->submitting;

	thread->submitting = false;
	return first;
}

static __always_inline void add_user_job(u64 address, u64 fence, u64 scheduler)
{
	struct job_record job = new_job(fence, scheduler);

	job.owner = current_owner(use_client(job_vm(address), EVIDENCE_SUBMITTED));
	if (!job.owner.device) {
		struct ring_record *ring = ring_of(scheduler);

		job.owner.device = ring ? ring->device : 0;
	}
	if (!fence || !job.owner.device) {
		count_lost();
		return;
	}
	job.queued_ns = bpf_ktime_get_ns();
	store(jobs, &fence, &job);
	IF_TRACED(TRACE_JOB, trace_submission(fence, job.owner.tgid));
	struct usage *usage = own_usage(&job.owner);

	if (!usage)
		return;
	ADD(usage->jobs, 1);
	if (stands_for_ioctl(address, fence))
		ADD(usage->submissions, 1);
}

/* In the submitter, once per job, just before the push. */
SEC("raw_tp")
int BPF_PROG(job_submit, u64 address)
{
	add_user_job(address, job_fence(address), job_scheduler(address));
	return 0;
}

/* The job may be another driver's, so its VM is never searched for, which could mislead. */
static __always_inline bool is_job_of_client(u64 address)
{
	u64 vm = HAS(struct amdgpu_job, vm) ? job_vm(address)
					    : word_at(address + job_vm_offset.candidate);

	return bpf_map_lookup_elem(&clients, &vm);
}

/* Every push, of every driver. One of ours without a VM is the kernel's. */
static __always_inline int push_job(u64 address)
{
	u64 fence = job_fence(address);

	if (find_job(fence))
		return 0;
	u64 scheduler = job_scheduler(address);
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &scheduler);

	/* job_submit was skipped, and no job has run on this ring yet. */
	if (!ring && fence && is_job_of_client(address))
		ring = ring_of(scheduler);
	if (!ring)
		return 0;
	if (job_vm(address)) {
		add_user_job(address, fence, scheduler);
		return 0;
	}
	/* A trace must know it already if another job comes to wait for it. */
	if (!HAS(struct drm_sched_job, submit_ts) || TRACES(TRACE_JOB))
		adopt_job(fence, 0, bpf_ktime_get_ns(), scheduler, ring);
	IF_TRACED(TRACE_JOB, trace_submission(fence, 0));
	return 0;
}

SEC("raw_tp")
int BPF_PROG(job_queue, u64 address)
{
	return push_job(address);
}

/* A kprobe cannot be preempted. See HOOK_FALLBACK. */
SEC("kprobe")
int BPF_KPROBE(job_queue_again, u64 address)
{
	return push_job(address);
}

/* Runs in the scheduler's thread as the job is written to the ring, and again after a reset. */
static __always_inline int run_job(u64 address)
{
	u64 scheduler = job_scheduler(address), fence = job_fence(address);
	struct ring_record *ring = ring_of(scheduler);
	struct job_record *job = find_job(fence);

	if (!ring) {
		if (job)
			count_lost();
		return 0;
	}
	if (!job)
		job = adopt_job(fence, job_vm(address), job_submit_time(address), scheduler, ring);
	put_on_ring(job, fence, ring);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(job_run, u64 address)
{
	return run_job(address);
}

SEC("kprobe")
int BPF_KPROBE(job_run_again, u64 address)
{
	return run_job(address);
}

/* The earlier of `start` and when the owner's job began to run on the ring in that slot. */
__noinline u64 earlier_start(const struct owner *owner, const struct ring_slot_key *key, u64 slots,
			     u64 start)
{
	if (!owner || !key || !(slots >> key->slot & 1))
		return start;
	struct ring_slot_key on_stack = *key; /* Linux 6.1 takes no argument as a map's key. */
	u64 *scheduler = bpf_map_lookup_elem(&ring_slots, &on_stack);
	struct ring_record *ring = scheduler ? bpf_map_lookup_elem(&rings, scheduler) : NULL;
	const struct ring_job *running = ring ? ring_running_job(ring) : NULL;

	if (!running || !owner_equal(&running->owner, owner))
		return start;
	u64 other = ring_job_start(ring, running->run_ns);

	return other < start ? other : start;
}

__noinline u64 earliest_start(const struct owner *owner, u32 device, u32 engine, u64 slots,
			      u64 start)
{
	for (u32 slot = 0; slot < RING_SLOTS && slots >> slot; slot++)
		start = earlier_start(owner, &(struct ring_slot_key){ device, engine, slot }, slots,
				      start);
	return start;
}

/*
 * None of the owner's jobs on this engine has finished since counted_until_ns, so all that ran
 * since then are still running: their union is from the earliest start until now.
 */
static __always_inline void charge(struct engine_usage *engine, const struct ring_record *ring,
				   struct owner owner, u64 start, u64 now)
{
	u64 siblings = engine->ring_slots & ~ring_bit(ring);

	if (siblings)
		start = earliest_start(&owner, ring->device, ring->engine, siblings, start);
	if (!engine_charge(engine, start, now, state.snapshot_ns))
		count_lost();
}

__noinline int measure_job(const struct histogram_key *key, u64 queued, u64 start, u64 now)
{
	if (!key)
		return 0;
	struct histogram_key on_stack = *key;
	struct histogram *histogram = bpf_map_lookup_elem(&histograms, &on_stack);

	if (!histogram)
		return 0;
	measure(histogram, MEASURE_RUN, now - start);
	if (queued) {
		measure(histogram, MEASURE_WAIT, start - queued);
		measure(histogram, MEASURE_LATENCY, now - queued);
	}
	return 0;
}

/* Retires the job and all before it, then any behind it that were cancelled. */
static __always_inline void retire(struct ring_record *ring, u64 number, u64 now)
{
	ring->last_finish_ns = now;
	for (int i = 0; i < RING_JOBS && number < ring->started; i++) {
		if (ring->jobs[(number + 1) % RING_JOBS].number)
			break;
		number++;
	}
	barrier();
	if (number > ring->finished)
		ring->finished = number;
}

static __always_inline void finish_job(u64 fence, struct job_record *job)
{
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &job->scheduler);
	struct dma_fence *finished = finished_fence(fence);
	u64 now = bpf_ktime_get_ns(), number = job->number;

	if (!ring)
		return;
	if (number <= ring->finished) {
		/* One that was killed in the scheduler never got a number. */
		if (TRACES(TRACE_JOB) && !number && BPF_CORE_READ(finished, error))
			trace_job(fence, now, now);
		return;
	}
	/* A cancelled job is done at once, while those ahead of it still run. */
	if (number > ring->finished + 1 && BPF_CORE_READ(finished, error)) {
		if (ring->jobs[number % RING_JOBS].number == number)
			ring->jobs[number % RING_JOBS].number = 0;
		IF_TRACED(TRACE_JOB, trace_job(fence, now, now));
		return;
	}
	if (number > ring->finished + 1 && number > ring->adopted + 1)
		count_lost();
	struct usage *usage = bpf_map_lookup_elem(&usages, &job->owner);
	u64 start = ring_job_start(ring, job->run_ns);
	u32 engine = ring->engine;

	if (usage && engine < ENGINE_COUNT && now > start) {
		charge(&usage->engines[engine], ring, job->owner, start, now);
		ADD(usage->wait_ns, job->queued_ns ? start - job->queued_ns : 0);
		measure_job(&(struct histogram_key){ job->owner, job->scheduler }, job->queued_ns,
			    start, now);
	}
	IF_TRACED(TRACE_JOB, trace_job(fence, start, now));
	retire(ring, number, now);
}

/* False if the fence is of no job that we know. */
static __always_inline bool end_job(u64 fence)
{
	struct job_record *job = find_job(fence);

	if (!job)
		return false;
	finish_job(fence, job);
	bpf_map_delete_elem(&jobs, &fence);
	return true;
}

/* Every driver's, and usually in an interrupt. */
SEC("raw_tp")
int BPF_PROG(job_done, u64 fence)
{
	if (end_job(fence))
		return 0;
	/* It was on the ring before the probes were: the next job has not been running. */
	u64 scheduler = fence_scheduler(fence);
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &scheduler);

	if (ring)
		ring->last_finish_ns = bpf_ktime_get_ns();
	return 0;
}

/*
 * This comes just after job_done, which the kernel skips if it is running on that CPU already, and
 * also for a job that is killed before it runs. A fence signals with interrupts off, so this is
 * never skipped. It sees every fence of the machine.
 */
SEC("raw_tp")
int BPF_PROG(fence_signal, u64 finished)
{
	IF_TRACED(TRACE_JOB, trace_signal(finished));
	end_job(finished - bpf_core_type_size(struct dma_fence));
	return 0;
}

/*
 * User space runs this before it charges a job that seems to be running. If the job's fence has
 * signalled or is gone, its completion was missed: the job is retired and the result is 1.
 */
SEC("raw_tp")
int BPF_PROG(check_ring, u64 scheduler, u64 number)
{
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &scheduler);

	if (!ring)
		return 0;
	const struct ring_job *job = &ring->jobs[number % RING_JOBS];

	if (fence_is(job->fence, &job->id) && !has_signaled(job->fence))
		return 0;
	barrier();
	if (ring->finished + 1 != number)
		return 0;
	retire(ring, number, ring->last_finish_ns);
	if (number > ring->adopted)
		count_lost();
	return 1;
}
