// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* User-mode queues. Their work never enters the kernel; user space samples it. */
#include "layout.bpf.h"

#define IDS_PER_CALL 32
#define AQL_PACKET_BYTES 64

static __always_inline void announce(struct raw_event *event, const struct queue_key *key,
				     const struct queue_record *queue)
{
	event->owner = key->process;
	event->owner.device = queue->device;
	event->queue_context = key->context;
	event->queue_id = key->id;
	event->queue = *queue;
	event_send(event);
}

static __always_inline void add_queue(struct task_struct *task, u64 context, u32 id,
				      struct queue_record *queue)
{
	struct queue_key key = { owner_of(task, 0), context, id };
	struct owner owner = owner_of(task, queue->device);
	struct process_record *process = track_process(task);

	if (!process || process->exit_ns)
		return;
	/* A walk still finds the queue that is being destroyed, after its end has been reported. */
	if (!context && process->destroyed_queue == id + 1) {
		if (queue->predates_probes)
			return;
		process->destroyed_queue = 0;
	}
	struct usage *usage = queue->device ? find_or_add(usages, &owner) : NULL;

	if (!context && id >= process->queue_id_end)
		process->queue_id_end = id + 1;
	queue->seen_ns = bpf_ktime_get_ns();
	int error = update(queues, &key, queue, queue->predates_probes ? BPF_NOEXIST : BPF_ANY);

	if (error == -EEXIST)
		return;
	if (error || !queue->device)
		count_lost();
	if (usage && !queue->predates_probes)
		ADD(usage->queues_created, 1);
	/* One that had no room is seeded later. Announced too, it would be taken for two. */
	struct raw_event *event =
		error || queue->predates_probes ? NULL : event_new(RAW_QUEUE_CREATE);

	if (event)
		announce(event, &key, queue);
}

/* Runs in the queue's process, which makes this the last chance to read how far it got. */
__noinline int end_queue(u64 start_ns, u32 tgid, u64 context, u32 id, u32 reason)
{
	struct queue_key key = { { start_ns, tgid, 0 }, context, id };
	struct queue_record *found = bpf_map_lookup_elem(&queues, &key);

	if (!found)
		return 0;
	struct queue_record queue = *found;

	/* Two threads can end at once. */
	if (bpf_map_delete_elem(&queues, &key))
		return 0;
	struct owner owner = { start_ns, tgid, queue.device };
	struct usage *usage = find_or_add(usages, &owner);

	if (usage)
		ADD(usage->queues_destroyed, 1);
	u64 read_index = 0, write_index = 0, unit = queue.type == QUEUE_AQL ? AQL_PACKET_BYTES : 1;
	bool has_indexes = !bpf_probe_read_user(&read_index, WORD, (void *)queue.read_pointer) &&
			   !bpf_probe_read_user(&write_index, WORD, (void *)queue.write_pointer);

	if (has_indexes && queue.type != QUEUE_PM4)
		copy_ring_tail(queue.seen_ns, queue.ring_address, queue.ring_bytes,
			       read_index * unit, write_index * unit);
	struct raw_event *event = event_new(RAW_QUEUE_DESTROY);

	if (!event)
		return 0;
	event->reason = reason;
	event->has_indexes = has_indexes;
	event->read_index = read_index;
	event->write_index = write_index;
	announce(event, &key, &queue);
	return 0;
}

__noinline int end_some_queues(u64 start_ns, u32 tgid, u32 first_id, u32 reason)
{
	for (u32 i = 0; i < IDS_PER_CALL; i++)
		end_queue(start_ns, tgid, 0, first_id + i, reason);
	return 0;
}

/* Exit and exec issue no destroy ioctls. Two short loops cost the verifier less than one long. */
__noinline int end_queues(u64 start_ns, u32 tgid, u32 id_end, u32 reason)
{
	if (id_end)
		copy_code_objects(tgid);
	for (u32 id = 0; id < MAX_KFD_QUEUES && id < id_end; id += IDS_PER_CALL)
		end_some_queues(start_ns, tgid, id, reason);
	return 0;
}

__noinline int add_kfd_queue(u64 address, u32 predates_probes)
{
	if (!HAS(struct queue, properties.read_ptr))
		return 0;
	struct queue *q = (void *)address;
	struct queue_record queue = {
		.ring_address = BPF_CORE_READ(q, properties.queue_address),
		.ring_bytes = BPF_CORE_READ(q, properties.queue_size),
		.read_pointer = (u64)BPF_CORE_READ(q, properties.read_ptr),
		.write_pointer = (u64)BPF_CORE_READ(q, properties.write_ptr),
		.device = kfd_node_device((u64)BPF_CORE_READ(q, device)),
		.type = QUEUE_SDMA,
		.predates_probes = predates_probes,
		.evicted = BPF_CORE_READ(q, properties.is_evicted),
	};

	if ((u32)BPF_CORE_READ(q, properties.type) == KFD_QUEUE_TYPE_COMPUTE)
		queue.type = (u32)BPF_CORE_READ(q, properties.format) == KFD_QUEUE_FORMAT_AQL
				     ? QUEUE_AQL
				     : QUEUE_PM4;
	add_queue(BPF_CORE_READ(q, process, lead_thread),
		  kfd_context((u64)BPF_CORE_READ(q, process)),
		  BPF_CORE_READ(q, properties.queue_id), &queue);
	return 0;
}

/* User space can do without these, so they leave half of the ring buffer to other events. */
__noinline int announce_kfd_buffer(u64 address, u64 bytes, u32 device, u32 pool)
{
	if (!address || !device ||
	    bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >
		    bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 2 ||
	    !track_process(current_task()))
		return 0;
	struct raw_event *event = event_reserve(RAW_KFD_BUFFER);

	if (!event)
		return 0;
	event->owner = owner_of(current_task(), device);
	event->address = address;
	event->bytes = bytes;
	event->reason = pool;
	return event_send(event);
}

/* With BTF. It needs no return probe, and also sees the queues that CRIU restores. */
SEC("kprobe")
int BPF_KPROBE(queue_add, u64 queue)
{
	add_kfd_queue(queue, false);
	return 0;
}

static __always_inline void keep_arguments(struct thread_record *thread, u64 arguments)
{
	if (thread->new_queue.arguments)
		count_lost(); /* the last return was missed */
	thread->new_queue.arguments = arguments;
}

/* Without BTF. The handler's argument is a kernel copy that holds the queue's ID on return. */
SEC("kprobe")
int BPF_KPROBE(queue_create_begin, void *file, void *process, u64 arguments)
{
	struct thread_record *thread = this_thread();

	if (thread)
		keep_arguments(thread, arguments);
	return 0;
}

/* The argument that the entry probe saved, if the ioctl succeeded. */
static __always_inline void *take_arguments(struct thread_record *thread, int error)
{
	void *arguments = (void *)thread->new_queue.arguments;

	thread->new_queue.arguments = 0;
	return error ? NULL : arguments;
}

SEC("kretprobe")
int BPF_KRETPROBE(queue_create_end, int error)
{
	struct thread_record *thread = this_thread_if_known();
	struct uapi_kfd_create_queue out;

	if (!thread || bpf_probe_read_kernel(&out, sizeof(out), take_arguments(thread, error)))
		return 0;
	struct queue_record queue = {
		.ring_address = out.ring_address,
		.ring_bytes = out.ring_bytes,
		.read_pointer = out.read_pointer,
		.write_pointer = out.write_pointer,
		.device = device_by_number(ALIAS_KFD_GPU_ID, out.gpu_id),
		.type = uapi_kfd_queue_type(out.type),
	};

	add_queue(current_task(), 0, out.queue_id, &queue);
	return 0;
}

/* This can take seconds, or fail, and the queue goes on meanwhile. */
SEC("kprobe")
int BPF_KPROBE(queue_destroy, void *file, u64 process, void *arguments)
{
	struct thread_record *thread = this_thread();

	if (!thread)
		return 0;
	thread->old_queue.context = kfd_context(process);
	thread->old_queue.active = !bpf_probe_read_kernel(&thread->old_queue.id,
							  sizeof(thread->old_queue.id), arguments);
	return 0;
}

/* Later in that ioctl, as the queue leaves sysfs, and before its ID can be given out again. */
SEC("kprobe")
int queue_remove(void *context)
{
	struct thread_record *thread = this_thread_if_known();
	struct owner owner = current_owner(0);

	if (!thread || !thread->old_queue.active)
		return 0;
	struct process_record *process = bpf_map_lookup_elem(&processes, &owner);

	if (process && !thread->old_queue.context)
		process->destroyed_queue = thread->old_queue.id + 1;
	thread->old_queue.active = false;
	end_queue(owner.start_ns, owner.tgid, thread->old_queue.context, thread->old_queue.id,
		  QUEUE_END_DESTROYED);
	return 0;
}

/* The ring can move. A ring address of 0 only pauses the queue. */
SEC("kprobe")
int BPF_KPROBE(queue_update, void *file, u64 process, void *arguments)
{
	struct uapi_kfd_update_queue in = {};

	bpf_probe_read_kernel(&in, sizeof(in), arguments);
	struct queue_key key = { current_owner(0), kfd_context(process), in.queue_id };
	struct queue_record *queue = bpf_map_lookup_elem(&queues, &key);

	if (queue && in.ring_address) {
		queue->ring_address = in.ring_address;
		queue->ring_bytes = in.ring_bytes;
	}
	return 0;
}

/* Every user of KFD does this first. It ties the driver's name for the process to ours. */
SEC("kprobe")
int BPF_KPROBE(kfd_acquire, void *file, u64 process)
{
	struct task_struct *task = current_task();
	struct owner owner = owner_of(task, 0);
	struct process_record *record = track_process(task);

	if (!record)
		return 0;
	record->has_left_kfd = false;
	store(kfd_processes, &process, &owner);
	return 0;
}

static __always_inline int report_queues(enum raw_event_kind kind, u64 kfd_process, u32 trigger)
{
	struct owner *owner = bpf_map_lookup_elem(&kfd_processes, &kfd_process);
	struct process_record *process = owner ? process_of(owner) : NULL;
	/* KFD stops the queues of a process as it gives up its memory, at exit or exec. */
	struct raw_event *event =
		process && !process->exit_ns && !process->has_left_kfd ? event_new(kind) : NULL;

	if (!event)
		return 0;
	event->owner = *owner;
	event->reason = trigger;
	return event_send(event);
}

/*
 * Stops all of the process's queues, on every GPU. The calls nest. AMD's DKMS driver has another
 * argument before the trigger, so that is taken from the function below, which this one calls.
 */
SEC("kprobe")
int BPF_KPROBE(queues_evict, u64 process)
{
	struct thread_record *thread = this_thread();

	if (thread)
		thread->stopping = process;
	return 0;
}

/* Runs once for each of the process's GPUs. */
SEC("kprobe")
int BPF_KPROBE(queues_evict_trigger, void *node, u64 pid_or_task, u32 trigger)
{
	struct thread_record *thread = this_thread_if_known();
	u64 process = thread ? thread->stopping : 0;

	if (!process)
		return 0;
	thread->stopping = 0;
	return report_queues(RAW_QUEUE_EVICTION, process, trigger);
}

SEC("kprobe")
int BPF_KPROBE(queues_restore, u64 process)
{
	return report_queues(RAW_QUEUE_RESTORE, process, REASON_UNKNOWN);
}

/* User-mode graphics queues. The output overwrites the input, so that is saved here. */
SEC("kprobe")
int BPF_KPROBE(userq_begin, void *dev, u64 arguments, u64 drm_file)
{
	struct thread_record *thread = this_thread();

	if (!thread)
		return 0;
	bpf_probe_read_kernel(&thread->new_queue.userq, sizeof(thread->new_queue.userq),
			      (void *)arguments);
	keep_arguments(thread, arguments);
	thread->new_queue.client = client_key(drm_file);
	return 0;
}

SEC("kretprobe")
int BPF_KRETPROBE(userq_end, int error)
{
	struct thread_record *thread = this_thread_if_known();
	struct task_struct *task = current_task();
	u32 first_word;

	if (!thread ||
	    bpf_probe_read_kernel(&first_word, sizeof(first_word), take_arguments(thread, error)))
		return 0;
	u32 id = uapi_userq_id(&thread->new_queue.userq, first_word);

	if (thread->new_queue.userq.op == UAPI_USERQ_FREE) {
		struct owner owner = owner_of(task, 0);

		end_queue(owner.start_ns, owner.tgid, thread->new_queue.client, id,
			  QUEUE_END_DESTROYED);
	} else if (thread->new_queue.userq.op == UAPI_USERQ_CREATE) {
		/* Its pointers are GPU addresses with no known CPU mapping, so none is kept. */
		struct queue_record queue = {
			.ring_bytes = thread->new_queue.userq.ring_bytes,
			.device = use_client(thread->new_queue.client, EVIDENCE_SUBMITTED),
			.type = QUEUE_USER_GFX,
		};

		add_queue(task, thread->new_queue.client, id, &queue);
	}
	return 0;
}
