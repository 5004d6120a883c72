// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hardware rings, and the jobs that they had before the probes knew them. No lock is held. */
#include "jobs.bpf.h"

/* The scheduler's list also has finished jobs that it has yet to free. */
#define MAX_PENDING_JOBS 32
#define MAX_RUN_QUEUES 8
#define MAX_ENTITIES 128   /* in one run queue */
#define MAX_QUEUED_JOBS 32 /* of one entity */
/* Without BTF: three times as far as the array of rings is in any kernel we know. */
#define DEVICE_WORDS (32 * 1024)

static __always_inline enum engine engine_of(u32 ring_type)
{
	switch (ring_type) {
	case AMDGPU_HW_IP_GFX:
		return ENGINE_GFX;
	case AMDGPU_HW_IP_COMPUTE:
		return ENGINE_COMPUTE;
	case AMDGPU_HW_IP_DMA:
		return ENGINE_DMA;
	case AMDGPU_HW_IP_UVD:
	case AMDGPU_HW_IP_VCN_DEC:
		return ENGINE_DECODE;
	case AMDGPU_HW_IP_VCE:
	case AMDGPU_HW_IP_UVD_ENC:
	case AMDGPU_HW_IP_VCN_ENC:
		return ENGINE_ENCODE;
	case AMDGPU_HW_IP_VCN_JPEG:
		return ENGINE_JPEG;
	case AMDGPU_HW_IP_VPE:
		return ENGINE_VPE;
	}
	return ENGINE_COUNT;
}

__noinline int adopt_pending_job(u64 link, u64 scheduler)
{
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &scheduler);
	u64 fence = pending_job_fence(link, scheduler);

	if (!ring || !fence || has_signaled(fence))
		return 0;
	/* It may have run for long already, so its wait is not known. */
	put_on_ring(find_job(fence) ?: adopt_job(fence, pending_job_vm(link), 0, scheduler, ring),
		    fence, ring);
	return 0;
}

__noinline int claim_ring_slot(u32 device, u32 engine, u32 slot, u64 scheduler)
{
	struct ring_slot_key key = { device, engine, slot };

	update(ring_slots, &key, &scheduler, BPF_NOEXIST);
	u64 *holder = bpf_map_lookup_elem(&ring_slots, &key);

	return holder && *holder == scheduler;
}

/* This also takes in the jobs that are on the ring already, so that a hang is seen. */
__noinline int add_ring(u64 scheduler)
{
	u64 address = scheduler_ring(scheduler);
	u32 device = ring_device(address), engine = engine_of(ring_type(address)), slot = 0;

	if (!device || engine == ENGINE_COUNT)
		return 0;
	while (slot < RING_SLOTS && !claim_ring_slot(device, engine, slot, scheduler))
		slot++;
	struct ring_record *ring = find_or_add(rings, &scheduler);

	if (!ring || ring->device)
		return 0;
	/* Without a slot its jobs still count, but not where they overlap those of other rings. */
	if (slot == RING_SLOTS) {
		count_lost();
		slot--;
	}
	bpf_probe_read_kernel_str(ring->name, sizeof(ring->name),
				  (void *)scheduler_name(scheduler, address));
	ring->engine = engine;
	ring->slot = slot;
	ring->device = device;
	u64 head = pending_list(scheduler, address), link = word_at(head);

	for (int i = 0; head && i < MAX_PENDING_JOBS && link != head; i++, link = word_at(link))
		adopt_pending_job(link, scheduler);
	ring->adopted = ring->started;
	return 0;
}

__noinline int adopt_queued_job(u64 address, u64 scheduler)
{
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &scheduler);
	u64 fence = job_fence(address);

	if (!ring || job_scheduler(address) != scheduler || find_job(fence))
		return 0;
	struct job_record *job =
		adopt_job(fence, job_vm(address), job_submit_time(address), scheduler, ring);

	/* If it ended meanwhile, no probe will remove it. */
	if (job && has_signaled(fence))
		bpf_map_delete_elem(&jobs, &fence);
	return 0;
}

/* An entity is one context's queue of jobs that the ring has not taken yet. */
__noinline int adopt_entity(u64 entity, u64 scheduler)
{
	if (!HAS(struct drm_sched_entity, job_queue))
		return 0;
	u64 node = (u64)READ(struct drm_sched_entity, entity, job_queue.head);

	for (int i = 0; node && i < MAX_QUEUED_JOBS; i++, node = word_at(node))
		adopt_queued_job(node - OFFSET(struct drm_sched_job, queue_node), scheduler);
	return 0;
}

__noinline int adopt_run_queue(u64 scheduler, u32 index)
{
	if (!HAS(struct drm_sched_rq, entities))
		return 0;
	u64 queue = run_queue(scheduler, index);
	u64 head = queue + OFFSET(struct drm_sched_rq, entities), link = word_at(head);

	for (int i = 0; queue && link && i < MAX_ENTITIES && link != head;
	     i++, link = word_at(link))
		adopt_entity(link - OFFSET(struct drm_sched_entity, list), scheduler);
	return 0;
}

/* Calls nest at most 8 deep, and the longest chain through here has 7. */
static long seed_ring(u32 index, const u64 *adev)
{
	u64 ring = device_ring(*adev, index), scheduler = ring ? busy_scheduler(ring) : 0;

	if (!scheduler)
		return 0;
	add_ring(scheduler);
	for (u32 i = 0; i < MAX_RUN_QUEUES; i++)
		adopt_run_queue(scheduler, i);
	return 0;
}

/* A ring that is held up runs no new job, so no probe would come across it. */
SEC("iter/task_file")
int seed_jobs(struct bpf_iter__task_file *context)
{
	struct file *file = context->file;
	u32 device = file ? device_by_file(file) : 0;
	u64 bit = 1ULL << (u32)DEVICE_GPU(device) % 64;

	if (!device || state.seeded_gpus & bit)
		return 0;
	u64 adev = file_adev((u64)BPF_CORE_READ(file, private_data));

	/* The file of a further partition has a DRM device of its own, which is no adev's. */
	if (!adev_device(adev))
		return 0;
	state.seeded_gpus |= bit;
	bpf_loop(HAS(struct amdgpu_device, rings) ? READ(struct amdgpu_device, adev, num_rings)
						  : DEVICE_WORDS,
		 seed_ring, &adev, 0);
	return 0;
}
