/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Helpers for all programs: who is running, on which device, and where to count it. */
#pragma once

#include "maps.bpf.h"

#define WORD 8

#define ADD(counter, amount) __sync_fetch_and_add(&(counter), amount)

static __always_inline u32 *fault_slot(u32 pasid)
{
	return &state.faulted_pasids[pasid % FAULT_SLOTS];
}

static __always_inline void count_lost(void)
{
	ADD(state.lost, 1);
}

/* 0 if it cannot be read. */
static __always_inline u64 word_at(u64 address)
{
	u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

#define OFFSET(type, member) bpf_core_field_offset(((type *)0)->member)

static __always_inline int update_in(void *map, bool keys_are_kept, const void *key,
				     const void *value, u64 flags)
{
	int error = bpf_map_update_elem(map, key, value, flags);

	if (!error && keys_are_kept)
		ADD(state.additions, 1);
	return error;
}

static __always_inline void *find_or_add_in(void *map, bool keys_are_kept, const void *key)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (value)
		return value;
	update_in(map, keys_are_kept, key, zero_value, BPF_NOEXIST);
	value = bpf_map_lookup_elem(map, key);
	if (!value)
		count_lost();
	return value;
}

/* Every new key comes through one of these, which take the name of a map. */
#define update(map, ...) update_in(&(map), KEYS_KEPT_##map, __VA_ARGS__)
#define find_or_add(map, key) find_or_add_in(&(map), KEYS_KEPT_##map, key)
#define store(map, key, value) (update(map, key, value, BPF_ANY) ? count_lost() : (void)0)

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct owner owner_of(struct task_struct *task, u32 device)
{
	return (struct owner){ BPF_CORE_READ(task, group_leader, start_boottime),
			       BPF_CORE_READ(task, tgid), device };
}

/* The same with plain loads, which the verifier allows for the current task. */
static __always_inline struct owner current_owner(u32 device)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return (struct owner){ task->group_leader->start_boottime, task->tgid, device };
}

static __always_inline struct process_record *process_of(const struct owner *owner)
{
	struct owner key = { owner->start_ns, owner->tgid, 0 };

	return bpf_map_lookup_elem(&processes, &key);
}

int describe_process(u64 task);

/* Makes sure that user space hears of the task's process, however soon it ends. */
static __always_inline struct process_record *track_process(struct task_struct *task)
{
	struct owner key = owner_of(task, 0);
	struct process_record *process = find_or_add(processes, &key);

	if (process && !process->ns_pid)
		describe_process((u64)BPF_CORE_READ(task, group_leader));
	return process;
}

/* `owner` is the current process. */
static __always_inline struct usage *own_usage(const struct owner *owner)
{
	struct usage *usage = bpf_map_lookup_elem(&usages, owner);

	if (usage)
		return usage;
	return track_process(current_task()) ? find_or_add(usages, owner) : NULL;
}

static __always_inline struct thread_record *this_thread(void)
{
	struct thread_record *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(),
							    NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!thread)
		count_lost();
	return thread;
}

static __always_inline struct thread_record *this_thread_if_known(void)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
}

/* These give 0 for a device that is not one of ours. */
static __always_inline u32 device_by_alias(const struct alias *alias)
{
	u32 *device = bpf_map_lookup_elem(&aliases, alias);

	return device ? *device : 0;
}

static __always_inline u32 device_by_number(enum alias_kind kind, u32 number)
{
	struct alias alias = { .kind = kind, .number = number };

	return device_by_alias(&alias);
}

static __always_inline u32 device_by_pci(struct device *dev)
{
	struct alias alias = { .kind = ALIAS_PCI };

	bpf_probe_read_kernel_str(alias.pci, sizeof(alias.pci), BPF_CORE_READ(dev, kobj.name));
	return device_by_alias(&alias);
}

static __always_inline u32 device_by_file(struct file *file)
{
	u32 rdev = BPF_CORE_READ(file, f_inode, i_rdev);

	if (rdev >> MINOR_BITS != DRM_MAJOR)
		return 0;
	return device_by_number(ALIAS_DRM_MINOR, rdev & ((1 << MINOR_BITS) - 1));
}

/* Records that the current process did `evidence` with the client. Returns the client's device. */
static __always_inline u32 use_client(u64 key, enum evidence evidence)
{
	struct client_record *client = bpf_map_lookup_elem(&clients, &key);

	if (!client)
		return 0;
	if (evidence >= client->evidence) {
		client->user = current_owner(client->user.device);
		client->evidence = evidence;
	}
	return client->user.device;
}

static __always_inline struct raw_event *event_reserve(enum raw_event_kind kind)
{
	struct raw_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

	if (!event)
		return NULL;
	__builtin_memset(event, 0, sizeof(*event));
	event->time_ns = bpf_ktime_get_ns();
	event->kind = kind;
	event->reason = REASON_UNKNOWN;
	return event;
}

/* Fill it in, then pass it to event_send(). */
static __always_inline struct raw_event *event_new(enum raw_event_kind kind)
{
#define OR_STORMS(NAME, name, flags, ...) || (kind == RAW_##NAME && (flags)&EVENT_STORMS)
	bool comes_in_storms = false EVENT_KINDS(OR_STORMS);
	struct raw_event *event = NULL;

	/* A storm leaves a quarter of the buffer to the events that totals depend on. */
	if (!comes_in_storms || bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) <
					bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 4 * 3)
		event = event_reserve(kind);
	if (!event)
		count_lost();
	return event;
}

static __always_inline void event_blame(struct raw_event *event, const struct owner *owner)
{
	struct process_record *process = process_of(owner);

	event->cause_tgid = owner->tgid;
	if (process)
		__builtin_memcpy(event->cause_name, process->name, NAME_BYTES);
}

static __always_inline void event_blame_current(struct raw_event *event)
{
	struct task_struct *task = current_task();

	if (BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return;
	event->cause_tgid = BPF_CORE_READ(task, tgid);
	BPF_CORE_READ_INTO(&event->cause_name, task, group_leader, comm);
}

static __always_inline int event_send(struct raw_event *event)
{
	bpf_ringbuf_submit(event, 0);
	return 0;
}

/*
 * Functions shared between files. They are global, and so take and return only numbers, because
 * the verifier then checks each once instead of at every call in a loop.
 */
int end_queues(u64 start_ns, u32 tgid, u32 id_end, u32 reason);
int copy_ring_tail(u64 seen_ns, u64 ring_address, u64 ring_bytes, u64 read, u64 written);
int copy_code_objects(u32 tgid);
int announce_kfd_buffer(u64 address, u64 bytes, u32 device, u32 pool);
int add_ring(u64 scheduler);
int add_kfd_queue(u64 queue, u32 predates_probes);
int add_old_buffer(u64 tbo, u64 task, u32 device, u32 flags);
int note_memory_change(u64 start_ns, u32 tgid);

/* Only for a scheduler that is known to be amdgpu's. */
static __always_inline struct ring_record *ring_of(u64 scheduler)
{
	struct ring_record *ring = bpf_map_lookup_elem(&rings, &scheduler);

	if (ring && ring->device)
		return ring;
	add_ring(scheduler);
	return bpf_map_lookup_elem(&rings, &scheduler);
}
