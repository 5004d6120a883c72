// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Things that go wrong, or cost dearly: faults, timeouts, resets, migrations, wake-ups. */
#include "trace.bpf.h"

#define GPU_PAGE_SHIFT 12
#define FAULT_IS_RETRY 0x80 /* in src_data[1], on gfx9 and gfx10 */

static __always_inline int report_vm_fault(u32 device, u32 pasid, u64 address)
{
	struct owner *opener = bpf_map_lookup_elem(&pasids, &pasid);
	struct raw_event *event = event_new(RAW_VM_FAULT);

	if (!event)
		return 0;
	if (opener)
		event->owner = *opener;
	event->owner.device = device;
	event->pasid = pasid;
	event->address = address;
	if (address != ADDRESS_UNKNOWN)
		*fault_slot(pasid) = pasid;
	return event_send(event);
}

/* Runs in the interrupt handler, for graphics and KFD alike. */
SEC("kprobe")
int BPF_KPROBE(vm_fault, u64 adev, u32 pasid, u64 address)
{
	return report_vm_fault(adev_device(adev), pasid, address);
}

/* For drivers without the fault cache. A retry fault is demand paging, not an error. */
SEC("kprobe")
int BPF_KPROBE(vm_fault_interrupt, u64 adev, void *source, u64 entry)
{
	struct interrupt_vector vector;

	if (!read_interrupt_vector(entry, &vector) || vector.src_data[1] & FAULT_IS_RETRY)
		return 0;
	u64 page = (vector.src_data[1] & 0xfULL) << 32 | vector.src_data[0];

	return report_vm_fault(adev_device(adev), vector.pasid, page << GPU_PAGE_SHIFT);
}

/*
 * KFD hears of a fault after the two above, in a worker, and also when they do not: on a virtual
 * function, past the rate limit of gfx9's log, and if the interrupt came in another kprobe. Its
 * handler for gfx10 does not call this.
 */
SEC("kprobe")
int BPF_KPROBE(kfd_vm_fault, u64 node, u16 pasid)
{
	return *fault_slot(pasid) == pasid
		       ? 0
		       : report_vm_fault(kfd_node_device(node), pasid, ADDRESS_UNKNOWN);
}

/* Runs in a worker, with the ring's oldest unfinished job. Any reset follows within this call. */
SEC("kprobe")
int BPF_KPROBE(job_timeout, u64 address)
{
	u64 scheduler = job_scheduler(address), vm = job_vm(address);
	struct ring_record *ring = ring_of(scheduler);
	struct client_record *client = bpf_map_lookup_elem(&clients, &vm);
	struct job_record *job = find_job(job_fence(address));
	struct thread_record *thread = this_thread();

	IF_TRACED(TRACE_JOB, trace_timeout(job_fence(address)));
	struct raw_event *event = event_new(RAW_JOB_TIMEOUT);

	if (!event)
		return 0;
	event->reason = TIMEOUT_JOB;
	if (ring) {
		event->owner.device = ring->device;
		__builtin_memcpy(event->ring, ring->name, NAME_BYTES);
	}
	if (job)
		event->owner = job->owner;
	else if (client)
		event->owner = client->user;
	if (job && job->queued_ns && job->run_ns && ring)
		event->duration_ns = event->time_ns - ring_job_start(ring, job->run_ns);
	if (thread)
		thread->timeout = (typeof(thread->timeout)){ true, false, event->owner, scheduler };
	return event_send(event);
}

/* Newer kernels first try to reset just the ring. They may come here for each ring of its block. */
SEC("kprobe")
int ring_reset(void *context)
{
	struct thread_record *thread = this_thread_if_known();

	if (thread)
		thread->timeout.ring_was_reset = true;
	return 0;
}

/* Only now is it known that the ring's reset was enough. */
SEC("kretprobe")
int job_timeout_end(void *context)
{
	struct thread_record *thread = this_thread_if_known();

	if (!thread || !thread->timeout.active)
		return 0;
	thread->timeout.active = false;
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &thread->timeout.scheduler);
	struct raw_event *event =
		ring && thread->timeout.ring_was_reset ? event_new(RAW_GPU_RESET) : NULL;

	if (!event)
		return 0;
	event->owner.device = ring->device;
	event->reason = RESET_RING;
	__builtin_memcpy(event->ring, ring->name, NAME_BYTES);
	event_blame(event, &thread->timeout.owner);
	return event_send(event);
}

static __always_inline int report_hang(enum timeout what, const struct owner *owner, u32 device)
{
	struct raw_event *event = event_new(RAW_JOB_TIMEOUT);

	if (!event)
		return 0;
	if (owner)
		event->owner = *owner;
	event->owner.device = device;
	event->reason = what;
	return event_send(event);
}

/* KFD queues have no timeout, but newer drivers find and reset one that will not be preempted. */
SEC("kprobe")
int BPF_KPROBE(queue_hang, void *manager, u64 queue)
{
	u64 member = queue_process_member(queue), process = word_at(member);

	return report_hang(TIMEOUT_KFD_QUEUE, bpf_map_lookup_elem(&kfd_processes, &process),
			   kfd_node_device(word_at(member + WORD)));
}

/* Stands in for that where it is inlined. The end of a whole GPU's reset comes here too. */
SEC("kprobe")
int BPF_KPROBE(queue_reset, u64 node)
{
	struct thread_record *thread = this_thread_if_known();

	if (thread && (thread->reset.start_ns || thread->timeout.active))
		return 0;
	return report_hang(TIMEOUT_KFD_QUEUE, NULL, kfd_node_device(node));
}

/* A user-mode graphics queue has a timeout of its own. */
SEC("kprobe")
int BPF_KPROBE(userq_hang, u64 work)
{
	if (!HAS(struct amdgpu_usermode_queue, hang_detect_work))
		return 0;
	u64 queue = work - OFFSET(struct amdgpu_usermode_queue, hang_detect_work);
	u64 vm = (u64)READ(struct amdgpu_usermode_queue, queue, vm);
	struct client_record *client = bpf_map_lookup_elem(&clients, &vm);

	return client ? report_hang(TIMEOUT_USER_QUEUE, &client->user, client->user.device) : 0;
}

SEC("kprobe")
int BPF_KPROBE(reset_begin, u64 adev, u64 job, struct amdgpu_reset_context *reset)
{
	struct thread_record *thread = this_thread();

	if (!thread)
		return 0;
	bool follows_timeout = job && thread->timeout.active;

	thread->timeout.active = false;
	if (!thread->reset.start_ns)
		ADD(state.resets_under_way, 1);
	thread->reset.start_ns = bpf_ktime_get_ns();
	thread->reset.device = adev_device(adev);
	thread->reset.source = job ? RESET_JOB : REASON_UNKNOWN;
	if (HAS(struct amdgpu_reset_context, src))
		thread->reset.source = BPF_CORE_READ(reset, src);
	struct raw_event *event = event_new(RAW_RESET_BEGIN);

	if (!event)
		return 0;
	event->owner.device = thread->reset.device;
	event->boot_ns = bpf_ktime_get_boot_ns();
	if (follows_timeout)
		event_blame(event, &thread->timeout.owner);
	return event_send(event);
}

SEC("kretprobe")
int BPF_KRETPROBE(reset_end, int error)
{
	struct thread_record *thread = this_thread_if_known();
	u64 start_ns = thread ? thread->reset.start_ns : 0;

	if (!start_ns)
		return 0;
	thread->reset.start_ns = 0;
	ADD(state.resets_under_way, -1);
	struct raw_event *event = event_new(RAW_GPU_RESET);

	if (!event)
		return 0;
	event->owner.device = thread->reset.device;
	event->reason = thread->reset.source;
	event->duration_ns = event->time_ns - start_ns;
	event->error = error;
	return event_send(event);
}

/* Runtime power management resumes the device in the thread that needs it. */
SEC("kprobe")
int BPF_KPROBE(gpu_wake, struct device *dev)
{
	struct raw_event *event = event_new(RAW_GPU_WAKE);

	if (!event)
		return 0;
	event_blame_current(event);
	event->owner.tgid = event->cause_tgid;
	event->owner.device = device_by_pci(dev);
	return event_send(event);
}

/* SVM faults come in storms that would fill the ring buffer, so they are added up here. */
static __always_inline int count_svm(struct svm_key key, u64 pid_or_task, u64 page, u64 pages)
{
	if (uapi_is_kernel_address(pid_or_task))
		key.owner = owner_of((void *)pid_or_task, key.owner.device);
	else
		key.owner.tgid = pid_or_task;
	struct raw_event *sum = find_or_add(svm_events, &key);

	if (!sum)
		return 0;
	if (!sum->count) {
		sum->time_ns = bpf_ktime_get_ns();
		sum->address = page * config.page_bytes;
	}
	ADD(sum->bytes, pages * config.page_bytes);
	ADD(sum->count, 1);
	state.has_svm_events = true;
	return pages ? note_memory_change(key.owner.start_ns, key.owner.tgid) : 0;
}

SEC("kprobe")
int BPF_KPROBE(svm_fault, u64 node, u64 pid_or_task, u64 page, u8 is_write)
{
	struct svm_key key = { { .device = kfd_node_device(node) },
			       RAW_SVM_FAULT,
			       is_write ? ACCESS_WRITE : ACCESS_READ };

	return count_svm(key, pid_or_task, page, 0);
}

/* `from` is a KFD gpu_id, or 0 for system memory. */
SEC("kprobe")
int BPF_KPROBE(svm_migration, u64 node, u64 pid_or_task, u64 first_page, u64 end_page, u32 from)
{
	u32 device = from ? device_by_number(ALIAS_KFD_GPU_ID, from) : kfd_node_device(node);
	struct svm_key key = { { .device = device },
			       RAW_SVM_MIGRATION,
			       from ? MIGRATION_FROM_GPU : MIGRATION_TO_GPU };

	return count_svm(key, pid_or_task, first_page, end_page - first_page);
}

#define SVM_IDLE_NS 10000000000ULL

static long send_svm_sum(void *map, struct svm_key *key, struct raw_event *sum, void *unused)
{
	if (!sum->count && bpf_ktime_get_ns() - sum->time_ns > SVM_IDLE_NS) {
		bpf_map_delete_elem(map, key);
		return 0;
	}
	/* A sum that finds no room stays for the next time. */
	struct raw_event *event = sum->count ? event_reserve(key->kind) : NULL;

	state.has_svm_events = true;
	if (!event)
		return 0;
	event->owner = key->owner;
	event->reason = key->reason;
	event->time_ns = sum->time_ns;
	event->address = sum->address;
	event->count = __sync_lock_test_and_set(&sum->count, 0);
	event->bytes = __sync_lock_test_and_set(&sum->bytes, 0);
	return event_send(event);
}

/* User space runs this before it drains the ring buffer. */
SEC("raw_tp")
int send_svm_events(void *context)
{
	state.has_svm_events = false;
	bpf_for_each_map_elem(&svm_events, send_svm_sum, NULL, 0);
	return 0;
}
