// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Buffers: allocations, frees, residence in VRAM and evictions. A buffer is known by the address of
 * its ttm_buffer_object, `tbo`.
 *
 * An allocation is the first buffer that a thread places inside an allocating ioctl. That leaves
 * page tables out, and counts right even when the ioctl's return probe is missed. The driver's
 * tracepoints are not used, since kernels that can preempt their programs skip some.
 */
#include "trace.bpf.h"

#define ERESTARTSYS 512

/* Adds the buffer to its owner's present amounts, or with a sign of -1 takes it out of them. */
static __always_inline void hold(struct usage *usage, const struct buffer_record *buffer, s64 sign)
{
	s64 bytes = sign * buffer->bytes;

	if (buffer->flags & BUFFER_IN_VRAM)
		ADD(usage->vram_bytes, bytes);
	else if (buffer->flags & BUFFER_APU_VRAM)
		ADD(usage->apu_vram_bytes, bytes);
	s64 vram_bytes = usage->vram_bytes + usage->apu_vram_bytes;

	if (vram_bytes > usage->vram_peak_bytes)
		usage->vram_peak_bytes = vram_bytes;
	ADD(usage->memory_changes, 1);
	/* ROCm names its first GPU for host memory, and puts small buffers on all that it sees. */
	if (usage->is_used ||
	    (buffer->flags & BUFFER_KFD && (!(buffer->flags & (BUFFER_IN_VRAM | BUFFER_APU_VRAM)) ||
					    buffer->bytes < OPENER_VRAM_BYTES)))
		return;
	if (!(buffer->flags & (BUFFER_IN_VRAM | BUFFER_APU_VRAM)))
		ADD(usage->use_gtt_bytes, bytes);
	if (vram_bytes >= OPENER_VRAM_BYTES || usage->use_gtt_bytes >= OPENER_GTT_BYTES)
		usage->is_used = true;
}

/* Tells user space to read the fdinfo of this process again, on all its devices. */
__noinline int note_memory_change(u64 start_ns, u32 tgid)
{
	struct owner process = { start_ns, tgid, 0 };
	struct usage *usage =
		bpf_map_lookup_elem(&processes, &process) ? find_or_add(usages, &process) : NULL;

	if (usage)
		ADD(usage->memory_changes, 1);
	return 0;
}

static __always_inline int note_own_memory_change(void)
{
	struct owner process = current_owner(0);

	return note_memory_change(process.start_ns, process.tgid);
}

/* False if the buffer is not known. */
__noinline int remove_buffer(u64 tbo)
{
	struct buffer_record *buffer = bpf_map_lookup_elem(&buffers, &tbo);

	if (!buffer)
		return false;
	struct usage *usage = bpf_map_lookup_elem(&usages, &buffer->owner);

	if (usage)
		hold(usage, buffer, -1);
	if (usage && !(buffer->flags & BUFFER_PREDATES_PROBES)) {
		ADD(usage->frees, 1);
		ADD(usage->freed_bytes, buffer->bytes);
	}
	bpf_map_delete_elem(&buffers, &tbo);
	return true;
}

static __always_inline void add_buffer(struct usage *usage, u64 tbo,
				       const struct buffer_record *buffer)
{
	int error = update(buffers, &tbo, buffer, BPF_NOEXIST);

	/* The free of an earlier buffer at this address was missed. */
	if (error == -EEXIST && !(buffer->flags & BUFFER_PREDATES_PROBES) && remove_buffer(tbo))
		error = update(buffers, &tbo, buffer, BPF_NOEXIST);
	if (!error)
		hold(usage, buffer, 1);
	else if (error != -EEXIST)
		count_lost();
}

__noinline int add_old_buffer(u64 tbo, u64 task, u32 device, u32 flags)
{
	struct buffer_record buffer = { owner_of((void *)task, device), buffer_bytes(tbo),
					flags | BUFFER_PREDATES_PROBES, 0 };
	struct usage *usage = buffer.bytes && process_of(&buffer.owner)
				      ? find_or_add(usages, &buffer.owner)
				      : NULL;

	if (usage)
		add_buffer(usage, tbo, &buffer);
	return 0;
}

static __always_inline u64 whole_pages(u64 bytes)
{
	return (bytes + config.page_bytes - 1) & ~(config.page_bytes - 1ULL);
}

/* `tbo` is 0 if the buffer was not seen, and then its free will not be either. */
static __always_inline int count_allocation(struct allocation *allocation, u64 tbo, u32 placement)
{
	struct buffer_record buffer = { current_owner(allocation->device),
					whole_pages(allocation->bytes), allocation->flags,
					bpf_ktime_get_ns() };
	struct usage *usage = allocation->device ? own_usage(&buffer.owner) : NULL;

	allocation->has_buffer = true;
	allocation->tbo = tbo;
	allocation->allocated_ns = buffer.allocated_ns;
	if (!tbo || !allocation->device)
		count_lost();
	if (!usage)
		return 0;
	if (placement == PLACEMENT_VRAM)
		buffer.flags |= BUFFER_IN_VRAM;
	else if (buffer.flags & BUFFER_KFD && allocation->pool == POOL_VRAM)
		buffer.flags |= BUFFER_APU_VRAM;
	ADD(usage->allocations, 1);
	ADD(usage->allocated_bytes, buffer.bytes);
	if (tbo)
		add_buffer(usage, tbo, &buffer);
	IF_TRACED(TRACE_ALLOCATION, trace_allocation(tbo, allocation->pool));
	return 0;
}

static __always_inline bool awaits_buffer(const struct thread_record *thread)
{
	return thread && thread->allocation.active && !thread->allocation.has_buffer;
}

static __always_inline int begin_allocation(u32 device, u64 bytes, enum pool pool, u32 flags)
{
	struct thread_record *thread = this_thread();

	if (awaits_buffer(thread))
		count_lost(); /* The last one failed, and its return was missed. */
	if (thread)
		thread->allocation = (struct allocation){ .active = true,
							  .pool = pool,
							  .device = device,
							  .flags = flags,
							  .bytes = bytes };
	return 0;
}

static __always_inline int begin_gem_allocation(u64 drm_file, u64 bytes, enum pool pool)
{
	return begin_allocation(use_client(client_key(drm_file), EVIDENCE_ALLOCATED), bytes, pool,
				0);
}

SEC("kprobe")
int BPF_KPROBE(gem_create_begin, void *dev, void *arguments, u64 drm_file)
{
	struct uapi_gem_create in;
	enum pool pool = POOL_OTHER;

	bpf_probe_read_kernel(&in, sizeof(in), arguments);
	if (in.domains & (UAPI_GEM_DOMAIN_VRAM | UAPI_GEM_DOMAIN_GTT))
		pool = in.domains & UAPI_GEM_DOMAIN_VRAM ? POOL_VRAM : POOL_GTT;
	return begin_gem_allocation(drm_file, in.size, pool);
}

SEC("kprobe")
int BPF_KPROBE(gem_userptr_begin, void *dev, void *arguments, u64 drm_file)
{
	struct uapi_gem_userptr in;

	bpf_probe_read_kernel(&in, sizeof(in), arguments);
	return begin_gem_allocation(drm_file, in.size, POOL_USERPTR);
}

SEC("kprobe")
int BPF_KPROBE(kfd_alloc_begin, void *file, void *process, void *arguments)
{
	struct uapi_kfd_alloc in;
	enum pool pool;

	bpf_probe_read_kernel(&in, sizeof(in), arguments);
	if (in.flags & UAPI_KFD_ALLOC_VRAM)
		pool = POOL_VRAM;
	else if (in.flags & UAPI_KFD_ALLOC_GTT)
		pool = POOL_GTT;
	else if (in.flags & UAPI_KFD_ALLOC_USERPTR)
		pool = POOL_USERPTR;
	else
		return 0; /* Doorbells and registers are not memory. */
	if (in.flags & UAPI_KFD_ALLOC_MAPPED_TWICE)
		in.size /= 2;
	u32 device = device_by_number(ALIAS_KFD_GPU_ID, in.gpu_id);

	announce_kfd_buffer(in.address, in.size, device, pool);
	return begin_allocation(device, in.size, pool, BUFFER_KFD);
}

/*
 * Where the driver has SVM, the runtime pins pageable memory for a copy with this, and makes no
 * buffer. The memory may be unmapped before user space could look at it.
 */
SEC("kprobe")
int BPF_KPROBE(svm_pin, void *file, void *process, void *arguments)
{
	struct uapi_kfd_svm in;

	bpf_probe_read_kernel(&in, sizeof(in), arguments);
	if (in.op == UAPI_KFD_SVM_SET && in.attribute_count &&
	    in.attribute == UAPI_KFD_SVM_ACCESS_IN_PLACE)
		announce_kfd_buffer(in.address, in.size,
				    device_by_number(ALIAS_KFD_GPU_ID, in.value), POOL_OTHER);
	return 0;
}

/* Some kernels make a buffer in the process's own memory without a move. */
SEC("kprobe")
int BPF_KPROBE(buffer_userptr, u64 tbo)
{
	struct thread_record *thread = this_thread_if_known();

	return awaits_buffer(thread) ? count_allocation(&thread->allocation, tbo, PLACEMENT_SYSTEM)
				     : 0;
}

SEC("kretprobe")
int BPF_KRETPROBE(allocation_end, int error)
{
	struct thread_record *thread = this_thread_if_known();

	if (!thread || !thread->allocation.active)
		return 0;
	struct allocation *allocation = &thread->allocation;

	allocation->active = false;
	if (!error)
		return allocation->has_buffer ? 0
					      : count_allocation(allocation, 0, PLACEMENT_SYSTEM);
	struct owner owner = current_owner(allocation->device);
	struct usage *usage = owner.device ? own_usage(&owner) : NULL;

	/* The ioctl can fail after the buffer exists, as when user pages cannot be pinned. */
	if (usage && allocation->has_buffer) {
		ADD(usage->failed_allocations, 1);
		ADD(usage->failed_bytes, whole_pages(allocation->bytes));
	}
	struct raw_event *event = error == -ERESTARTSYS ? NULL : event_new(RAW_ALLOC_FAILED);

	if (!event)
		return 0;
	event->owner = owner;
	event->bytes = allocation->bytes;
	event->reason = allocation->pool;
	event->error = error;
	return event_send(event);
}

/*
 * Runs when the last reference goes, often in a worker or another process. The kernel may keep the
 * memory until its jobs are done, but that is no longer the process's doing.
 */
SEC("kprobe")
int BPF_KPROBE(buffer_release, u64 tbo)
{
	IF_TRACED(TRACE_FREE, trace_free(tbo));
	return remove_buffer(tbo) ? 0 : note_own_memory_change();
}

/*
 * A buffer is exported, imported, mapped or given another preferred pool, or a shared one is
 * closed. None of these functions is called to allocate or free a private buffer.
 */
SEC("kprobe")
int buffer_link(void *context)
{
	return note_own_memory_change();
}

/* A KFD process gets its memory back in a worker, at the expense of others. */
SEC("kprobe")
int BPF_KPROBE(restore_begin, u64 work)
{
	struct thread_record *thread = this_thread();

	if (thread)
		thread->restoring = restored_process(work);
	return 0;
}

SEC("kretprobe")
int restore_end(void *context)
{
	struct thread_record *thread = this_thread_if_known();

	if (thread)
		thread->restoring = 0;
	return 0;
}

__noinline int report_eviction(u64 tbo, u32 pool, u64 restoring)
{
	struct buffer_record *buffer = bpf_map_lookup_elem(&buffers, &tbo);
	u64 vm = buffer ? 0 : buffer_vm(tbo), bytes = buffer ? buffer->bytes : buffer_bytes(tbo);
	struct client_record *client = bpf_map_lookup_elem(&clients, &vm);
	struct owner victim = {};

	if (buffer)
		victim = buffer->owner;
	else if (client)
		victim = client->user;
	/* A buffer can outlive its process, whose entries must not come back. */
	struct usage *usage = process_of(&victim) ? find_or_add(usages, &victim) : NULL;

	if (usage) {
		ADD(usage->evicted_bytes, pool == POOL_VRAM ? bytes : 0);
		ADD(usage->memory_changes, 1);
	}
	struct owner *restored = bpf_map_lookup_elem(&kfd_processes, &restoring);
	struct raw_event *event = event_new(RAW_EVICTION);

	if (!event)
		return 0;
	event->owner = victim;
	event->bytes = bytes;
	event->reason = pool;
	if (restored)
		event_blame(event, restored);
	else
		event_blame_current(event);
	return event_send(event);
}

/* A buffer that is not known is taken to belong to the process that moves it. */
__noinline int place_buffer(u64 tbo, u32 to, u64 restoring)
{
	struct buffer_record *buffer = bpf_map_lookup_elem(&buffers, &tbo);
	struct usage *usage = buffer ? bpf_map_lookup_elem(&usages, &buffer->owner) : NULL;

	if (!buffer) {
		struct owner *restored = bpf_map_lookup_elem(&kfd_processes, &restoring);

		return restored ? note_memory_change(restored->start_ns, restored->tgid)
				: note_own_memory_change();
	}
	/* The free of the buffer that had this address was missed. */
	if (is_kernel_buffer(tbo))
		return remove_buffer(tbo);
	if (usage)
		hold(usage, buffer, -1);
	buffer->flags = (buffer->flags & ~BUFFER_IN_VRAM) | (to == PLACEMENT_VRAM) * BUFFER_IN_VRAM;
	if (usage)
		hold(usage, buffer, 1);
	return 0;
}

/*
 * TTM calls this for a buffer's first placement too. An eviction from VRAM to system memory is
 * three calls: one that the driver refuses, a move to GTT that is not marked as an eviction, and
 * the rest.
 */
SEC("kprobe")
int BPF_KPROBE(buffer_move, u64 tbo, bool evict, void *operation, u64 resource)
{
	struct thread_record *thread = evict ? this_thread() : this_thread_if_known();
	bool is_on_its_way = thread && thread->evicted_tbo == tbo;
	u64 restoring = thread ? thread->restoring : 0;
	u32 to = resource_placement(resource);

	if (!evict && !is_on_its_way && awaits_buffer(thread))
		return count_allocation(&thread->allocation, tbo, to);
	place_buffer(tbo, to, restoring);
	if (!evict || !thread)
		return 0;
	u32 from = buffer_placement(tbo, resource);

	thread->evicted_tbo = from == PLACEMENT_VRAM && to == PLACEMENT_SYSTEM ? tbo : 0;
	if (from == PLACEMENT_VRAM && to != PLACEMENT_VRAM)
		report_eviction(tbo, POOL_VRAM, restoring);
	else if (!is_on_its_way && (from == PLACEMENT_GTT || from == PLACEMENT_PREEMPTIBLE_GTT))
		report_eviction(tbo, POOL_GTT, restoring);
	return 0;
}
