// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lives of processes and of their DRM clients. */
#include "layout.bpf.h"

#define MAX_PID_NAMESPACE_LEVEL 32
#define MAX_GENERATIONS 128
#define MAX_PEER_GENERATIONS 8

/* `run` makes the monitor a subreaper, so orphans stay below it. */
__noinline int descends_from_monitor(u64 address)
{
	struct task_struct *task = (void *)address;

	for (int i = 0; config.mark_descendants && i < MAX_GENERATIONS; i++) {
		task = BPF_CORE_READ(task, real_parent);
		u32 tgid = BPF_CORE_READ(task, tgid);

		if (!tgid || tgid == config.own_tgid)
			return tgid != 0;
	}
	return false;
}

/* A `run` that is a client of the service knows its descendants by this, however brief they are. */
__noinline u32 find_reaper(u64 address)
{
	struct task_struct *task = (void *)address;

	for (int i = 0; i < MAX_GENERATIONS; i++) {
		task = BPF_CORE_READ(task, real_parent);
		struct signal_struct *signal = BPF_CORE_READ(task, signal);
		u32 tgid = BPF_CORE_READ(task, tgid);

		if (!tgid || BPF_CORE_READ_BITFIELD_PROBED(signal, is_child_subreaper))
			return tgid;
	}
	return 0;
}

/* The eldest is the most likely to outlive a brief process, whose own cgroups go with it. */
__noinline u32 find_cgroup_peer(u64 address)
{
	struct task_struct *task = (void *)address;
	u32 peer = 0;

	if (!bpf_core_field_exists(task->cgroups))
		return 0;
	struct css_set *cgroups = BPF_CORE_READ(task, cgroups);

	for (int i = 0; i < MAX_PEER_GENERATIONS; i++) {
		task = BPF_CORE_READ(task, real_parent);
		u32 tgid = BPF_CORE_READ(task, tgid);

		if (!tgid || BPF_CORE_READ(task, cgroups) != cgroups)
			break;
		peer = tgid;
	}
	return peer;
}

__noinline int describe_process(u64 address)
{
	struct task_struct *task = (void *)address, *leader = BPF_CORE_READ(task, group_leader);
	struct owner key = owner_of(task, 0);
	struct process_record *process = bpf_map_lookup_elem(&processes, &key);
	struct pid *pid = BPF_CORE_READ(leader, thread_pid);
	u32 level = BPF_CORE_READ(pid, level);

	if (!process)
		return 0;
	BPF_CORE_READ_INTO(&process->name, leader, comm);
	process->uid = BPF_CORE_READ(task, real_cred, uid.val);
	process->ppid = BPF_CORE_READ(leader, real_parent, tgid);
	process->cgroup_peer = find_cgroup_peer((u64)leader);
	process->reaper = find_reaper((u64)leader);
	if (config.mark_descendants && descends_from_monitor((u64)leader))
		process->is_descendant = true;
	if (level <= MAX_PID_NAMESPACE_LEVEL) {
		struct upid *innermost = (void *)pid + bpf_core_field_offset(pid->numbers) +
					 level * bpf_core_type_size(struct upid);

		process->ns_pid = BPF_CORE_READ(innermost, nr);
	}
	return 0;
}

/* Every DRM driver's open. The file has its client only on return. */
SEC("kprobe")
int BPF_KPROBE(open_begin, struct inode *inode, struct file *file)
{
	if (!device_by_file(file) || bpf_get_current_pid_tgid() >> 32 == config.own_tgid)
		return 0;
	struct thread_record *thread = this_thread();

	if (!thread)
		return 0;
	if (thread->opening)
		count_lost(); /* the last return was missed */
	thread->opening = file;
	return 0;
}

SEC("kretprobe")
int BPF_KRETPROBE(open_end, int error)
{
	struct thread_record *thread = this_thread_if_known();
	struct file *file = thread ? thread->opening : NULL;
	struct task_struct *task = current_task();

	if (!file)
		return 0;
	thread->opening = NULL;
	if (error || !track_process(task))
		return 0;
	u64 key = client_key((u64)BPF_CORE_READ(file, private_data));
	struct client_record client = {
		.user = current_owner(device_by_file(file)),
		.seen_ns = bpf_ktime_get_ns(),
		.evidence = EVIDENCE_OPENED,
	};

	store(clients, &key, &client);
	return 0;
}

/* In whoever drops the last reference to the file. */
SEC("kprobe")
int BPF_KPROBE(client_close, void *dev, u64 drm_file)
{
	u64 key = client_key(drm_file);

	bpf_map_delete_elem(&clients, &key);
	return 0;
}

/* A fault names only a PASID, and its process may be gone before user space has read fdinfo. */
SEC("kretprobe")
int BPF_KRETPROBE(pasid_new, u32 pasid)
{
	struct owner owner = current_owner(0);

	if (*fault_slot(pasid) == pasid)
		*fault_slot(pasid) = 0;
	if (owner.tgid != config.own_tgid && track_process(current_task()))
		store(pasids, &pasid, &owner);
	return 0;
}

static __always_inline void save_command(struct process_record *process, struct task_struct *task)
{
	u64 start = BPF_CORE_READ(task, mm, arg_start);
	u64 bytes = BPF_CORE_READ(task, mm, arg_end) - start;

	if (bytes >= SHORT_COMMAND_BYTES)
		bytes = SHORT_COMMAND_BYTES - 1;
	if (!bpf_probe_read_user(process->command, bytes, (void *)start))
		process->command_bytes = bytes;
}

/* A call that is still open ran out of instances of its return probe. */
static __always_inline void count_missed_return(void)
{
	struct thread_record *thread = this_thread_if_known();

	if (!thread)
		return;
	if (thread->opening || thread->new_queue.arguments ||
	    (thread->allocation.active && !thread->allocation.has_buffer))
		count_lost();
	bpf_task_storage_delete(&threads, bpf_get_current_task_btf());
}

/* In each thread that ends, and on some kernels in exec, while its memory is still there. */
SEC("kprobe")
int thread_exit(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	count_missed_return();
	if (task->signal->live.counter)
		return 0;
	struct owner key = current_owner(0);
	struct process_record *process = bpf_map_lookup_elem(&processes, &key);

	if (!process)
		return 0;
	end_queues(key.start_ns, key.tgid, process->queue_id_end, QUEUE_END_EXIT);
	describe_process(bpf_get_current_task());
	save_command(process, task);
	/* The last thread's end sets this too, if no exit_group() or signal has. */
	process->wait_status = task->signal->group_exit_code;
	process->has_wait_status = true;
	barrier();
	process->exit_ns = bpf_ktime_get_ns();
	return 0;
}

/* Exec keeps the process and its totals, but KFD's queues belong to the memory that it gives up. */
SEC("kprobe")
int process_exec(void *context)
{
	struct owner key = current_owner(0);
	struct process_record *process = bpf_map_lookup_elem(&processes, &key);

	if (!process)
		return 0;
	end_queues(key.start_ns, key.tgid, process->queue_id_end, QUEUE_END_EXEC);
	process->has_left_kfd = true;
	process->execs++;
	return 0;
}
