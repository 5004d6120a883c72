// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Single jobs, buffers and ioctls for a trace. What holds a job up is noted here, for every job on
 * its ring, since the job that is to blame may itself be filtered out.
 *
 * A `fence` is the address of a job's drm_sched_fence, and a `dma_fence` that of any fence.
 */
#include "trace.bpf.h"

#include "amdbpftop_trace.h"
#include "jobs.bpf.h"

#define FENCE_SCHEDULER_WORDS 4

/* What is known of a traced job until it ends. */
struct job_trace {
	struct traced_thread thread;
	struct fence_list dependencies;
	struct fence_hold hold;
	/* The fence that the scheduler last stopped at, unless its context is 0. */
	struct fence_id awaited;
	struct named_job blocker;
	u64 timed_out_seqno;
};

/* User space enlarges these for a trace. */
MAP(traced_pids, HASH, u32, u32, 1, 0, false)
MAP(job_traces, LRU_HASH, struct fence_id, struct job_trace, 1, 0, false)
MAP(signal_times, LRU_HASH, struct fence_id, u64, 1, 0, false)
MAP(context_holds, LRU_HASH, u64, struct fence_hold, 1, 0, false)
MAP(ring_histories, HASH, u64, struct ring_history, 1, 0, false)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 * 1024);
} trace_records SEC(".maps");

static struct ring_history empty_history;

static __always_inline bool is_traced(u32 tgid)
{
	return !config.traces_some_pids || bpf_map_lookup_elem(&traced_pids, &tgid);
}

static __always_inline void name_current_thread(struct traced_thread *thread)
{
	thread->tid = bpf_get_current_pid_tgid();
	bpf_get_current_comm(thread->name, sizeof(thread->name));
}

/* Fill it in, then submit it. NULL if the reader is behind, which never holds up the caller. */
static __always_inline void *new_record(enum trace_kind kind, u64 size, const struct owner *owner,
					u64 start, u64 now)
{
	struct trace_record *record = bpf_ringbuf_reserve(&trace_records, size, 0);

	if (!record) {
		ADD(state.lost_lines[kind], 1);
		return NULL;
	}
	__builtin_memset(record, 0, sizeof(*record));
	record->kind = kind;
	record->start_ns = start;
	record->end_ns = now;
	record->owner = *owner;
	return record;
}

static __always_inline struct fence_id dma_fence_id(u64 dma_fence)
{
	return (struct fence_id){ READ(struct dma_fence, dma_fence, context),
				  READ(struct dma_fence, dma_fence, seqno) };
}

static __always_inline bool is_pending(u64 dma_fence)
{
	return !dma_fence_has_signaled(dma_fence);
}

/* The job that has this as its "scheduled" or "finished" fence, or 0. It reads no other address. */
__noinline u64 job_of_fence(u64 dma_fence)
{
	u64 before = dma_fence - bpf_core_type_size(struct dma_fence);

	if (find_job(before))
		return before;
	return find_job(dma_fence) ? dma_fence : 0;
}

/* A timeline semaphore wraps a job's fence in a chain. That it points to a job proves it is one. */
static __always_inline u64 job_behind_fence(u64 dma_fence)
{
	u64 fence = job_of_fence(dma_fence);

	if (fence || !bpf_core_type_exists(struct dma_fence_chain))
		return fence;
	return job_of_fence((u64)READ(struct dma_fence_chain, dma_fence, fence));
}

__noinline int trace_submission(u64 fence, u32 tgid)
{
	if (!TRACES(TRACE_JOB) || !is_traced(tgid))
		return 0;
	struct fence_id id = fence_id(fence);
	struct job_trace *trace = find_or_add(job_traces, &id);

	if (trace)
		name_current_thread(&trace->thread);
	return 0;
}

static __always_inline void add_dependency(struct fence_list *list, struct fence_id id)
{
	u64 count = list->count;

	if (count >= MAX_DEPENDENCIES)
		return;
	list->ids[count] = id;
	list->count = count + 1;
}

/* Newer kernels list a job's dependencies as it is pushed, also those that will not hold it up. */
SEC("raw_tp")
int BPF_PROG(job_depend, u64 address, u64 dma_fence)
{
	struct fence_id id = fence_id(job_fence(address));
	struct job_trace *trace = bpf_map_lookup_elem(&job_traces, &id);

	if (!trace)
		return 0;
	u64 other = job_behind_fence(dma_fence);

	add_dependency(&trace->dependencies, other ? fence_id(other) : dma_fence_id(dma_fence));
	return 0;
}

/*
 * Before 6.17 the tracepoint also fires for fences that the scheduler then passes over. So a fence
 * has held the job only if it signalled before the job went on.
 */
static __always_inline void settle_wait(struct job_trace *trace, const struct job_record *job,
					u64 went_on_ns)
{
	if (!trace->awaited.context)
		return;
	u64 *signaled_ns = bpf_map_lookup_elem(&signal_times, &trace->awaited);

	trace->awaited.context = 0;
	if (!signaled_ns)
		trace->hold.ready_ns = went_on_ns;
	else if (*signaled_ns <= went_on_ns)
		hold_add(&trace->hold, &trace->blocker, job->queued_ns, *signaled_ns);
}

static __always_inline void name_blocker(struct named_job *blocker, u64 dma_fence,
					 const struct job_record *job)
{
	struct ring_record *ring = job ? bpf_map_lookup_elem(&rings, &job->scheduler) : NULL;

	__builtin_memset(blocker, 0, sizeof(*blocker));
	blocker->id = dma_fence_id(dma_fence);
	if (job) {
		blocker->id = job->id;
		blocker->owner = job->owner;
	}
	if (ring)
		__builtin_memcpy(blocker->ring, ring->name, sizeof(blocker->ring));
}

/* In the scheduler's thread, of any driver, as it comes to a fence of a context's oldest job. */
SEC("raw_tp")
int BPF_PROG(job_block, u64 address, u64 dma_fence)
{
	struct job_record *job = find_job(job_fence(address));
	struct job_trace *trace = job ? bpf_map_lookup_elem(&job_traces, &job->id) : NULL;

	if (!trace || !dma_fence)
		return 0;
	u64 other_fence = job_behind_fence(dma_fence), never = 0;
	struct job_record *other = find_job(other_fence);

	settle_wait(trace, job, bpf_ktime_get_ns());
	name_blocker(&trace->blocker, dma_fence, other);
	add_dependency(&trace->dependencies, trace->blocker.id);
	/* A job of the same ring need only be on it, which its "scheduled" fence tells. */
	if (other && other->scheduler == job->scheduler &&
	    dma_fence == (u64)finished_fence(other_fence) && is_pending(other_fence))
		dma_fence = other_fence;
	if (!is_pending(dma_fence))
		return 0;
	trace->awaited = dma_fence_id(dma_fence);
	bpf_map_update_elem(&signal_times, &trace->awaited, &never, BPF_NOEXIST);
	/* It may have signalled on another CPU meanwhile. */
	return is_pending(dma_fence) ? 0 : trace_signal(dma_fence);
}

__noinline int trace_signal(u64 dma_fence)
{
	if (!TRACES(TRACE_JOB))
		return 0;
	struct fence_id id = dma_fence_id(dma_fence);
	u64 *signaled_ns = bpf_map_lookup_elem(&signal_times, &id);

	if (signaled_ns && !*signaled_ns)
		*signaled_ns = bpf_ktime_get_ns();
	return 0;
}

static __always_inline void complete_hold(struct job_trace *trace, const struct job_record *job)
{
	struct fence_hold *earlier = bpf_map_lookup_elem(&context_holds, &job->id.context);

	settle_wait(trace, job, job->run_ns);
	/* It is older than the probes, so a fence may have held it unseen. */
	if (!trace->thread.tid)
		trace->hold.ready_ns = job->run_ns;
	if (earlier)
		hold_inherit(&trace->hold, earlier, job->queued_ns);
	if (trace->hold.ready_ns)
		bpf_map_update_elem(&context_holds, &job->id.context, &trace->hold, BPF_ANY);
}

/* The fence that the ring itself signals, or 0. Its `parent` member comes just before `sched`. */
static __always_inline u64 hardware_fence(u64 fence, u64 scheduler)
{
	u64 rest = fence + 2 * bpf_core_type_size(struct dma_fence);

	for (u32 i = 1; i < FENCE_SCHEDULER_WORDS; i++)
		if (word_at(rest + i * WORD) == scheduler)
			return word_at(rest + (i - 1) * WORD);
	return 0;
}

/* A reset takes the ring's fence from the job, just when dmesg has named it. */
__noinline int trace_timeout(u64 fence)
{
	struct job_record *job = TRACES(TRACE_JOB) ? find_job(fence) : NULL;
	struct job_trace *trace =
		job && is_traced(job->owner.tgid) ? find_or_add(job_traces, &job->id) : NULL;

	if (!trace)
		return 0;
	/* Inside READ(), CO-RE would look for our own struct among the kernel's. */
	u64 parent = hardware_fence(fence, job->scheduler);

	trace->timed_out_seqno = READ(struct dma_fence, parent, seqno);
	return 0;
}

static __always_inline void send_job(struct traced_job *sent, u64 fence,
				     const struct job_trace *trace, const struct job_record *job,
				     const struct ring_record *ring)
{
	u64 parent = hardware_fence(fence, job->scheduler);

	/* The hardware's error is passed on only after the job is done. */
	sent->record.result = READ(struct dma_fence, finished_fence(fence), error)
				      ?: READ(struct dma_fence, parent, error);
	sent->ring_seqno = trace->timed_out_seqno ?: READ(struct dma_fence, parent, seqno);
	sent->record.thread = trace->thread;
	sent->id = job->id;
	__builtin_memcpy(sent->ring, ring->name, sizeof(sent->ring));
	sent->queued_ns = job->queued_ns;
	sent->written_ns = job->run_ns;
	sent->hold = trace->hold;
	sent->dependencies = trace->dependencies;
	bpf_ringbuf_submit(sent, 0);
}

static __always_inline void report_job(u64 fence, const struct job_record *job,
				       const struct ring_history *history, u64 start, u64 now)
{
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &job->scheduler);
	struct job_trace *trace = find_or_add(job_traces, &job->id);

	if (!ring || !trace) {
		ADD(state.lost_lines[TRACE_JOB], 1);
		return;
	}
	complete_hold(trace, job);
	if (now - (job->queued_ns ?: start) < config.slower_than_ns)
		return;
	if (job->queued_ns && ring->last_finish_ns > job->queued_ns) {
		struct delayed_job *sent =
			new_record(TRACE_JOB, sizeof(*sent), &job->owner, start, now);

		if (!sent)
			return;
		bpf_probe_read_kernel(&sent->history, sizeof(sent->history), history);
		send_job(&sent->job, fence, trace, job, ring);
	} else {
		struct traced_job *sent =
			new_record(TRACE_JOB, sizeof(*sent), &job->owner, start, now);

		if (sent)
			send_job(sent, fence, trace, job, ring);
	}
}

/* The job has ended, and its ring does not know that yet. If it never ran, `start` is `now`. */
__noinline int trace_job(u64 fence, u64 start, u64 now)
{
	struct job_record *job = TRACES(TRACE_JOB) ? bpf_map_lookup_elem(&jobs, &fence) : NULL;

	if (!job)
		return 0;
	struct ring_history *history = bpf_map_lookup_elem(&ring_histories, &job->scheduler);

	if (!history) {
		bpf_map_update_elem(&ring_histories, &job->scheduler, &empty_history, BPF_NOEXIST);
		history = bpf_map_lookup_elem(&ring_histories, &job->scheduler);
	}
	if (!history) {
		ADD(state.lost_lines[TRACE_JOB], 1);
		return 0;
	}
	if (is_traced(job->owner.tgid)) {
		report_job(fence, job, history, start, now);
		bpf_map_delete_elem(&job_traces, &job->id);
	}
	if (now > start)
		history_add(history, job, start, now);
	return 0;
}

static __always_inline int trace_buffer(enum trace_kind kind, u64 tbo, u32 pool)
{
	struct buffer_record *buffer = TRACES(kind) ? bpf_map_lookup_elem(&buffers, &tbo) : NULL;

	if (!buffer || !is_traced(buffer->owner.tgid))
		return 0;
	u64 now = bpf_ktime_get_ns();
	struct trace_record *record = new_record(kind, sizeof(*record), &buffer->owner, now, now);

	if (!record)
		return 0;
	record->bytes = buffer->bytes;
	record->pool = kind == TRACE_FREE && buffer->flags & BUFFER_IN_VRAM ? POOL_VRAM : pool;
	/* A worker or another process may drop the last reference. */
	if (bpf_get_current_pid_tgid() >> 32 == buffer->owner.tgid)
		name_current_thread(&record->thread);
	bpf_ringbuf_submit(record, 0);
	return 0;
}

__noinline int trace_allocation(u64 tbo, u32 pool)
{
	return trace_buffer(TRACE_ALLOCATION, tbo, pool);
}

__noinline int trace_free(u64 tbo)
{
	return trace_buffer(TRACE_FREE, tbo, REASON_UNKNOWN);
}

__noinline int trace_ioctl(u64 start, u64 now, long result)
{
	struct thread_record *thread = TRACES(TRACE_IOCTL) ? this_thread_if_known() : NULL;

	if (!thread || now - start < config.slower_than_ns ||
	    !is_traced(thread->ioctl.key.owner.tgid))
		return 0;
	struct trace_record *record =
		new_record(TRACE_IOCTL, sizeof(*record), &thread->ioctl.key.owner, start, now);

	if (!record)
		return 0;
	name_current_thread(&record->thread);
	record->is_kfd = thread->ioctl.key.is_kfd;
	record->number = thread->ioctl.key.number;
	record->result = result;
	bpf_ringbuf_submit(record, 0);
	return 0;
}
