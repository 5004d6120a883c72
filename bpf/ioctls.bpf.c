// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Counts and times the driver's ioctls. The end of a call is taken from the system call's
 * tracepoint, because return probes run out when many threads sleep in the driver, as every ROCm
 * process has one doing. That costs all system calls, so these are attached only on request.
 */
#include "trace.bpf.h"

#define IOCTL_NUMBER_MASK 0xff

/* Tells one system call from the next. */
static __always_inline u64 user_ip(void)
{
	return PT_REGS_IP_CORE((struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf()));
}

static __always_inline int begin_ioctl(u32 device, bool is_kfd, u32 command)
{
	struct owner owner = current_owner(device);

	if (owner.tgid == config.own_tgid || !track_process(current_task()))
		return 0;
	struct thread_record *thread = this_thread();

	if (!thread)
		return 0;
	if (thread->ioctl.start_ns > state.ioctls_watched_ns)
		count_lost(); /* The end of the last one was missed. */
	thread->ioctl.key = (struct ioctl_key){ owner, is_kfd, command & IOCTL_NUMBER_MASK };
	thread->ioctl.user_ip = user_ip();
	thread->ioctl.start_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(drm_ioctl_begin, struct file *file, u32 command)
{
	return begin_ioctl(device_by_file(file), false, command);
}

SEC("kprobe")
int BPF_KPROBE(kfd_ioctl_begin, struct file *file, u32 command)
{
	return begin_ioctl(0, true, command);
}

static __always_inline int end_ioctl(long result)
{
	struct thread_record *thread = this_thread_if_known();
	u64 start = thread ? thread->ioctl.start_ns : 0;

	if (!start)
		return 0;
	thread->ioctl.start_ns = 0;
	/* Its end was not watched: this is some later call. */
	if (start < state.ioctls_watched_ns)
		return 0;
	if (thread->ioctl.user_ip != user_ip()) {
		count_lost();
		return 0;
	}
	struct ioctl_usage *usage = find_or_add(ioctls, &thread->ioctl.key);
	u64 now = bpf_ktime_get_ns(), ns = now - start;

	IF_TRACED(TRACE_IOCTL, trace_ioctl(start, now, result));
	if (!usage)
		return 0;
	ADD(usage->calls, 1);
	ADD(usage->errors, result < 0);
	ADD(usage->sum_ns, ns);
	if (ns > usage->max_ns)
		usage->max_ns = ns;
	return 0;
}

SEC("raw_tp")
int BPF_PROG(ioctl_end, void *registers, long result)
{
	return end_ioctl(result);
}

SEC("kretprobe")
int BPF_KRETPROBE(ioctl_end_again, long result)
{
	return end_ioctl(result);
}
