// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds what existed before the probes did, by walking open files. The probes are attached first,
 * and only absent entries are added. No driver lock is held, so every walk is bounded.
 */
#include "layout.bpf.h"

#define KFD_PROCESS_MM_WORDS 4
#define MAX_KFD_DEVICES 64
#define QUEUES_PER_CALL 32

/* An IDR is a radix tree. Three levels hold more handles than the `buffers` map has room for. */
#define NODE_SLOTS 64
#define NODE_SHIFT 6
#define INTERNAL_ENTRY 2
#define ENTRY_TAG_MASK 3

/* Also prints each descriptor, which is how user space knows where to read a client's fdinfo. */
SEC("iter/task_file")
int seed_clients(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;
	u32 device = task && file ? device_by_file(file) : 0;
	u64 drm_file = device ? (u64)BPF_CORE_READ(file, private_data) : 0;

	/* An O_PATH descriptor has no client. */
	if (!drm_file || BPF_CORE_READ(task, tgid) == (int)config.own_tgid)
		return 0;
	struct drm_fd_record holder = {
		.owner = owner_of(task, device),
		.client = client_key(drm_file),
		.tid = BPF_CORE_READ(task, pid),
		.fd = context->fd,
	};
	struct client_record found = { holder.owner, bpf_ktime_get_ns(), EVIDENCE_HOLDS, true };
	u32 opener = READ(struct drm_file, drm_file, pid, numbers[0].nr);

	if (vm_submitter(holder.client) == holder.owner.tgid)
		found.evidence = EVIDENCE_ALLOCATED;
	else if (opener == holder.owner.tgid)
		found.evidence = EVIDENCE_OPENED;
	track_process(task);
	update(clients, &holder.client, &found, BPF_NOEXIST);
	struct client_record *client = bpf_map_lookup_elem(&clients, &holder.client);

	if (!client) {
		count_lost();
	} else if (found.evidence > client->evidence) {
		client->user = found.user;
		client->evidence = found.evidence;
	}
	bpf_seq_write(context->meta->seq, &holder, sizeof(holder));
	return 0;
}

/* The task's kfd_process, unless the file is no /dev/kfd or was only inherited. */
static __always_inline u64 own_kfd_process(struct task_struct *task, struct file *file)
{
	if (!task || !file || !config.kfd_rdev ||
	    BPF_CORE_READ(file, f_inode, i_rdev) != config.kfd_rdev)
		return 0;
	u64 process = (u64)BPF_CORE_READ(file, private_data), mm = (u64)BPF_CORE_READ(task, mm);

	if (HAS(struct kfd_process, lead_thread))
		return READ(struct kfd_process, process, lead_thread, tgid) ==
				       BPF_CORE_READ(task, tgid)
			       ? process
			       : 0;
	for (u32 i = 0; mm && i < KFD_PROCESS_MM_WORDS; i++)
		if (word_at(process + i * WORD) == mm)
			return process;
	return 0;
}

/* Returns the link at which to go on. */
__noinline u64 seed_some_queues(u64 link, u64 head)
{
	if (!HAS(struct process_queue_node, q))
		return head;
	for (u32 i = 0; i < QUEUES_PER_CALL && link && link != head; i++) {
		u64 node = link - OFFSET(struct process_queue_node, process_queue_list);
		u64 queue = (u64)READ(struct process_queue_node, node, q);

		/* One that is not in sysfs is still being made, or has been reported as ended. */
		if (READ(struct queue, queue, kobj.parent))
			add_kfd_queue(queue, true);
		link = word_at(link);
	}
	return link;
}

SEC("iter/task_file")
int seed_kfd(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	u64 process = own_kfd_process(task, context->file);
	struct process_record *record = process ? track_process(task) : NULL;

	if (!record)
		return 0;
	struct owner owner = owner_of(task, 0);

	record->has_left_kfd = false;
	store(kfd_processes, &process, &owner);
	if (!HAS(struct kfd_process, pqm.queues)) {
		/* User space adds the queues, with any ID. */
		record->queue_id_end = MAX_KFD_QUEUES;
		return 0;
	}
	u64 head = process + OFFSET(struct kfd_process, pqm.queues), link = word_at(head);

	for (u32 i = 0; i < MAX_KFD_QUEUES / QUEUES_PER_CALL; i++)
		link = seed_some_queues(link, head);
	return 0;
}

/* Within one GPU an import has no attachment. Of a GEM buffer's handles, none is marked as first.
 */
static __always_inline bool may_be_imported(u64 entry, u64 tbo, bool is_kfd)
{
	if (READ(struct drm_gem_object, tbo, import_attach))
		return true;
	if (is_kfd)
		return HAS(struct kgd_mem, is_imported) && READ(struct kgd_mem, entry, is_imported);
	return READ(struct drm_gem_object, tbo, handle_count) > 1;
}

/* `entry` is of KFD's table of handles, or a drm_gem_object. An import is its exporter's. */
__noinline int seed_buffer(u64 entry, u64 task, u32 device, u32 is_kfd)
{
	if (!entry || entry & ENTRY_TAG_MASK || !HAS(struct ttm_buffer_object, resource))
		return 0;
	u64 tbo = entry;
	u32 flags = 0;

	if (is_kfd) {
		if (HAS(struct kfd_bo, mem))
			entry = (u64)READ(struct kfd_bo, entry, mem);
		tbo = (u64)READ(struct kgd_mem, entry, bo) + OFFSET(struct amdgpu_bo, tbo);
		flags = BUFFER_KFD;
		if (READ(struct kgd_mem, entry, alloc_flags) & UAPI_KFD_ALLOC_VRAM &&
		    READ(struct kgd_mem, entry, domain) == UAPI_GEM_DOMAIN_GTT)
			flags |= BUFFER_APU_VRAM;
	}
	if (buffer_placement(tbo, 0) == PLACEMENT_VRAM)
		flags |= BUFFER_IN_VRAM;
	return may_be_imported(entry, tbo, is_kfd) ? 0 : add_old_buffer(tbo, task, device, flags);
}

/* One function per level of the tree, since BPF has no recursion. */
#define SEED_LEVEL(name, level, below)                                                        \
	__noinline int name(u64 entry, u64 task, u32 device, u32 is_kfd)                      \
	{                                                                                     \
		u64 node = entry - INTERNAL_ENTRY;                                            \
                                                                                              \
		if ((entry & ENTRY_TAG_MASK) != INTERNAL_ENTRY ||                             \
		    READ(struct xa_node, node, shift) != (level)*NODE_SHIFT)                  \
			return below(entry, task, device, is_kfd);                            \
		for (u32 i = 0; i < NODE_SLOTS; i++)                                          \
			below(word_at(node + OFFSET(struct xa_node, slots) + i * WORD), task, \
			      device, is_kfd);                                                \
		return 0;                                                                     \
	}
SEED_LEVEL(seed_leaf, 0, seed_buffer)
SEED_LEVEL(seed_branch, 1, seed_leaf)
SEED_LEVEL(seed_tree, 2, seed_branch)

__noinline int seed_kfd_buffers(u64 pdd, u64 task)
{
	if (!HAS(struct kfd_process_device, alloc_idr))
		return 0;
	u32 device = kfd_node_device((u64)READ(struct kfd_process_device, pdd, dev));
	u64 root = (u64)READ(struct kfd_process_device, pdd, alloc_idr.idr_rt.xa_head);

	return device ? seed_tree(root, task, device, true) : 0;
}

/* The peak of an old process starts from what it holds. Needs BTF. */
SEC("iter/task_file")
int seed_buffers(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;

	if (!task || !file || !HAS(struct kfd_process, n_pdds))
		return 0;
	/* Read again as a plain number: a global function takes no pointer. */
	u64 leader = (u64)BPF_CORE_READ(task, group_leader), process = own_kfd_process(task, file);

	if (process) {
		u32 count = READ(struct kfd_process, process, n_pdds);

		for (u32 i = 0; i < MAX_KFD_DEVICES && i < count; i++)
			seed_kfd_buffers(
				word_at(process + OFFSET(struct kfd_process, pdds) + i * WORD),
				leader);
		return 0;
	}
	u32 device = device_by_file(file);
	u64 drm_file = device ? (u64)BPF_CORE_READ(file, private_data) : 0;
	u64 key = drm_file ? client_key(drm_file) : 0;
	struct client_record *client = bpf_map_lookup_elem(&clients, &key);

	if (client && client->user.tgid == (u32)BPF_CORE_READ(task, tgid))
		seed_tree((u64)READ(struct drm_file, drm_file, object_idr.idr_rt.xa_head), leader,
			  device, false);
	return 0;
}
