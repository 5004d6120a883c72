// SPDX-License-Identifier: MIT
#include "model/activity.h"

/* clang-format off */
#define SUBJECT_FIELDS \
	F(pid, ID, NONE, "PID", "Process ID on the host", .width = 7, .priority = 1), \
	F(name, TEXT, NONE, "NAME", "Name of the process", .width = 15, .priority = 3), \
	F(gpu, ID, NONE, "GPU", "Index of the GPU", .width = 3, .priority = 2), \
	F(pci, TEXT, NONE, "PCI", "PCI address of the GPU", .width = 12), \
	F(partition, ID, NONE, "PART", "Compute partition, if the GPU is split", .width = 4)
#define DISPATCH_FIELDS \
	F(grid, TEXT, NONE, "GRID", "Grid of that dispatch in work-items, as XxYxZ", .width = 14, .priority = 5), \
	F(workgroup, TEXT, NONE, "GROUP", "Its workgroup size, as XxYxZ", .width = 9, .priority = 6)

#define F(...) FIELD(struct queue_row, __VA_ARGS__)
static const struct field queue_fields[] = {
	SUBJECT_FIELDS,
	F(id, ID, NONE, "ID", "The queue's number within its process", .width = 3, .priority = 2),
	F(type, TEXT, NONE, "TYPE", "aql, pm4, sdma or user_gfx", .width = 8, .priority = 2),
	F(state, TEXT, NONE, "STATE", "running, idle, waiting, no_progress, evicted or exited", .width = 11, .priority = 1),
	F(state_seconds, GAUGE, SECONDS, "FOR", "How long it has been seen in that state", .width = 6, .priority = 7),
	F(ring_bytes, GAUGE, BYTES, "RING", "Size of its ring", .width = 6),
	F(consumed_bytes_total, COUNTER, BYTES, "READ", "Bytes of commands consumed since it was created", .width = 6, .priority = 7),
	F(consumed_bytes_per_second, GAUGE, BYTES_PER_SECOND, "READ/S", "Their rate", .width = 8),
	F(backlog_bytes, GAUGE, BYTES, "BEHIND", "Bytes written and not yet consumed", .width = 6),
	F(packets_total, COUNTER, NONE, "PACKETS", "AQL packets consumed since it was created", .width = 7, .priority = 4),
	F(packets_per_second, GAUGE, PER_SECOND, "PKT/S", "Their rate", .width = 6, .priority = 1),
	F(backlog_packets, GAUGE, NONE, "BACKLOG", "AQL packets written and not yet consumed", .width = 7, .priority = 2),
	F(read_index, TEXT, NONE, "INDEX", "When the firmware was seen to move the read index: completion, launch, lags or stays_behind", .width = 12),
	F(lower_bound, FLAG, NONE, "AT LEAST", "The latest read failed, so the totals may be higher", .width = 8),
	F(busy_percent, GAUGE, PERCENT, "BUSY", "Estimate: share of samples with work on the queue", .width = 5, .priority = 1, .flags = FIELD_ESTIMATE),
	DISPATCH_FIELDS,
	F(kernel, TEXT, NONE, "FULL NAME", "The GPU kernel last seen running in the interval", .width = 24),
	F(kernel_short, TEXT, NONE, "KERNEL", "That kernel without its return type and arguments", .width = 24, .priority = 2),
};
#undef F

#define F(...) FIELD(struct kernel_row, __VA_ARGS__)
static const struct field kernel_fields[] = {
	SUBJECT_FIELDS,
	F(percent, GAUGE, PERCENT, "SHARE", "Estimate: its share of the process's kernel time so far", .width = 5, .priority = 1, .flags = FIELD_ESTIMATE),
	F(seconds_total, COUNTER, SECONDS, "TIME", "Estimate: time for which it was seen running", .width = 7, .priority = 2, .flags = FIELD_ESTIMATE),
	F(dispatches_total, COUNTER, NONE, "LAUNCHES", "How often it was launched", .width = 8, .priority = 1),
	F(mean_seconds, GAUGE, SECONDS, "MEAN", "Estimate: its sampled time over its launches", .width = 7, .priority = 2, .flags = FIELD_ESTIMATE),
	F(samples_total, COUNTER, NONE, "SAMPLES", "Samples in which it was running", .width = 7, .priority = 7),
	F(address, TEXT, NONE, "ADDRESS", "Address of its descriptor in the process, in hexadecimal", .width = 14),
	DISPATCH_FIELDS,
	F(kernel, TEXT, NONE, "FULL NAME", "Demangled name; unknown if it cannot be read", .width = 24),
	F(kernel_short, TEXT, NONE, "KERNEL", "That without the return type and arguments, or (unnamed)", .width = 24, .priority = 1),
};
#undef F

#define F(...) FIELD(struct bucket_row, __VA_ARGS__)
static const struct field bucket_fields[] = {
	F(below_seconds, GAUGE, SECONDS, "BELOW", "Upper edge; the last bucket has none", .width = 7),
	F(count, COUNTER, NONE, "JOBS", "Jobs from half that edge up to it", .width = 7),
};
#undef F

#define F(...) FIELD(struct histogram_row, __VA_ARGS__)
static const struct field histogram_fields[] = {
	SUBJECT_FIELDS,
	F(ring, TEXT, NONE, "RING", "The driver's name for the ring", .width = 12, .priority = 1),
	F(measure, TEXT, NONE, "MEASURE", "wait (until the job starts to run), run, or latency (both)", .width = 7, .priority = 1),
	F(count_total, COUNTER, NONE, "JOBS", "Jobs measured", .width = 7, .priority = 1),
	F(seconds_total, COUNTER, SECONDS, "SUM", "Their sum", .width = 7, .priority = 4),
	F(p50_seconds, GAUGE, SECONDS, "P50", "Upper edge of the bucket with the median, or the maximum if that is less", .width = 7, .priority = 1),
	F(p99_seconds, GAUGE, SECONDS, "P99", "Upper edge of the bucket with the 99th percentile, or the maximum if that is less", .width = 7, .priority = 1),
	F(max_seconds, GAUGE, SECONDS, "MAX", "The longest", .width = 7, .priority = 1),
	F(buckets, ROWS, NONE, "BUCKETS", "The buckets that are not empty", .nested = &bucket_table),
};
#undef F

#define F(...) FIELD(struct ioctl_row, __VA_ARGS__)
static const struct field ioctl_fields[] = {
	SUBJECT_FIELDS,
	F(ioctl, TEXT, NONE, "IOCTL", "Its name, or its number if that is not known", .width = 30, .priority = 1),
	F(calls_total, COUNTER, NONE, "CALLS", "Calls that returned while ioctls were watched", .width = 7, .priority = 1),
	F(errors_total, COUNTER, NONE, "ERRORS", "Those that failed", .width = 6, .priority = 1),
	F(seconds_total, COUNTER, SECONDS, "SUM", "Time spent in them", .width = 7, .priority = 4),
	F(mean_seconds, GAUGE, SECONDS, "MEAN", "Mean time of a call", .width = 7, .priority = 1),
	F(max_seconds, GAUGE, SECONDS, "MAX", "The longest call", .width = 7, .priority = 2),
};
#undef F

#define F(...) FIELD(struct event_row, __VA_ARGS__)
static const struct field event_fields[] = {
	F(timestamp, TIME, NONE, "TIME", "When it happened, or first happened", .width = 8, .priority = 1),
	F(kind, TEXT, NONE, "EVENT", "What happened", .width = 14, .priority = 1),
	SUBJECT_FIELDS,
	F(count, GAUGE, NONE, "COUNT", "How many like it this row stands for", .width = 5),
	F(queue, ID, NONE, "QUEUE", "ID of the queue that was created or destroyed", .width = 5),
	F(cause_pid, ID, NONE, "BY", "The process that caused it", .width = 7),
	F(cause_name, TEXT, NONE, "BY NAME", "Name of that process", .width = 15),
	F(bytes, GAUGE, BYTES, "BYTES", "Bytes moved or asked for", .width = 6),
	F(reason, TEXT, NONE, "REASON", "Why, as the driver has it", .width = 10),
	F(duration_seconds, GAUGE, SECONDS, "TOOK", "How long it lasted", .width = 7),
	F(error, TEXT, NONE, "ERROR", "Name of the errno", .width = 8),
	F(ring, TEXT, NONE, "RING", "The driver's name for the ring", .width = 12),
	F(address, TEXT, NONE, "ADDRESS", "GPU virtual address, in hexadecimal", .width = 16),
	F(victims, TEXT, NONE, "VICTIMS", "For a reset: the processes that were using the GPU", .width = 20),
	F(reset_with, TEXT, NONE, "WITH", "For a reset: the other GPUs of the hive, which were reset too", .width = 12),
	F(coredump, TEXT, NONE, "DUMP", "For a reset: the driver's dump, which the kernel deletes after a while", .width = 20),
	F(exit_status, ID, NONE, "STATUS", "The status with which the process exited", .width = 6),
	F(signal, ID, NONE, "SIGNAL", "The signal that ended the process", .width = 6),
	F(user, TEXT, NONE, "USER", "Name of the process's user", .width = 8, .priority = 4),
	F(container_id, TEXT, NONE, "CONTAINER", "Full ID of its container", .width = 12),
	F(pod_uid, TEXT, NONE, "POD", "UID of its Kubernetes pod", .width = 12),
	F(slurm_job, TEXT, NONE, "JOB", "Its Slurm job", .width = 8, .priority = 5),
	F(systemd_unit, TEXT, NONE, "UNIT", "Its systemd unit", .width = 20),
	F(detail, TEXT, NONE, "DETAIL", "The same in words, for people", .width = 30, .priority = 1),
};
/* clang-format on */

const struct table queue_table = TABLE("queues", queue_fields, struct queue_row);
const struct table kernel_table = TABLE("top_kernels", kernel_fields, struct kernel_row);
const struct table bucket_table = TABLE("buckets", bucket_fields, struct bucket_row);
const struct table histogram_table = TABLE("histograms", histogram_fields, struct histogram_row);
const struct table ioctl_table = TABLE("ioctls", ioctl_fields, struct ioctl_row);
const struct table event_table = TABLE("events", event_fields, struct event_row);
