/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The keys, values and events that the BPF programs and user space share. Include the __u32 and
 * __u64 types first. Times are CLOCK_MONOTONIC. No key has implicit padding.
 */
#pragma once

#include "amdbpftop_engines.h"
#include "amdbpftop_events.h"
#include "amdbpftop_trace_kinds.h"

#define FAULT_SLOTS 256
#define NAME_BYTES 16
#define SHORT_COMMAND_BYTES 192

/*
 * Opening a GPU costs page tables and a few small buffers, and Vulkan and ROCm add their own on
 * every GPU that they enumerate: HIP one block of 2 MiB. More than this is use.
 */
#define OPENER_VRAM_BYTES (4 << 20)
#define OPENER_GTT_BYTES (16 << 20)

/* A process on a device. With device 0 it names just the process; with tgid 0, the kernel. */
struct owner {
	__u64 start_ns; /* of the group leader, on the boot clock: tells reused PIDs apart */
	__u32 tgid;
	__u32 device;
};

#define DEVICE_ID(gpu, partition) (((gpu) + 1) << 8 | ((partition) + 1))
#define DEVICE_GPU(device) ((int)((device) >> 8) - 1)
#define DEVICE_PARTITION(device) ((int)((device)&0xff) - 1)

/* User space tells the probes which device each of the kernel's names stands for. */
enum alias_kind {
	ALIAS_PCI,
	ALIAS_DRM_MINOR,
	ALIAS_KFD_GPU_ID
};

struct alias {
	__u32 kind, number;
	char pci[20];
};

/* Fixed before the programs load. */
struct probe_config {
	__u32 driver_btf; /* amdgpu's own types are known */
	__u32 kfd_rdev;	  /* of /dev/kfd, as the kernel encodes it */
	__u32 page_bytes;
	__u32 own_tgid;
	__u32 mark_descendants;
	__u32 trace_kinds, traces_some_pids, padding;
	__u64 slower_than_ns;
};

struct probe_state {
	__u64 snapshot_ns;	 /* the moment of the snapshot being taken; see engine_usage */
	__u64 ioctls_watched_ns; /* when the ioctl probes were last attached */
	__u64 lost;
	__u64 additions; /* Counts the new keys of the maps whose keys user space keeps. */
	__u64 lost_lines[TRACE_LOST]; /* of a trace */
	__u64 seeded_gpus;     /* A bit for each GPU whose rings have been searched for old jobs. */
	__u64 has_svm_events;  /* The `svm_events` map is not empty. */
	__u64 unknown_layouts; /* times that a member could not be located without BTF */
	__u64 remains_sent;    /* Counts the records in the `remains` ring buffer. */
	__s64 resets_under_way;
	__u32 faulted_pasids[FAULT_SLOTS]; /* reported with an address; by their low bits */
};

/* The byte offset of a member, found for want of BTF. See layout.bpf.c. */
struct found_offset {
	__u32 confirmed, candidate; /* Each is 0 until it is known. */
	__u64 witness;
};

struct process_record {
	char name[NAME_BYTES];
	__u32 uid, ns_pid, ppid;
	__u32 cgroup_peer; /* an ancestor in the very same cgroups, or 0 */
	__u32 reaper;	   /* the nearest ancestor that is a subreaper, or 0 */
	/* These are for the probes alone. Each is an ID plus 1. */
	__u16 queue_id_end, destroyed_queue;
	__u64 exit_ns;
	__u16 has_wait_status;
	__u16 has_left_kfd;  /* It has called exec since it last used KFD. */
	__u32 wait_status;   /* as waitpid() gives it */
	__u32 command_bytes; /* the command is read at exit, when /proc is about to forget it */
	__u16 execs, is_descendant; /* of the monitor */
	char command[SHORT_COMMAND_BYTES];
};

/*
 * Jobs go on finishing while user space reads the maps. So that all rows describe one moment, the
 * first completion after probe_state.snapshot_ns saves what the total was at that moment.
 */
struct engine_usage {
	__u64 busy_ns, counted_until_ns;
	__u64 busy_at_snapshot_ns, snapshot_ns;
	__u64 ring_slots; /* a bit per ring of this engine that the owner has used */
};

/* With device 0, only memory_changes is used. */
struct usage {
	struct engine_usage engines[ENGINE_COUNT];
	__u64 submissions, jobs, wait_ns;
	__u64 queues_created, queues_destroyed;
	__u64 allocations, allocated_bytes, frees, freed_bytes, evicted_bytes;
	__u64 failed_allocations,
		failed_bytes; /* counted as allocated and freed, but never handed out */
	/* These are of the buffers in the `buffers` map. The peak is of the first two together. */
	__s64 vram_bytes, apu_vram_bytes, vram_peak_bytes;
	__s64 use_gtt_bytes;  /* It is kept only until is_used is set. */
	__u64 memory_changes; /* Counts whatever may have changed the memory in its fdinfo. */
	__u64 is_used; /* It has had a job older than the probes, or more than an opener's buffers.
			*/
};

/* How well it is known that a client's `user` is the process that uses it. */
enum evidence {
	EVIDENCE_HOLDS,
	EVIDENCE_OPENED,
	EVIDENCE_ALLOCATED,
	EVIDENCE_SUBMITTED,
};

/* An open DRM file, keyed by the address of its GPU VM. */
struct client_record {
	struct owner user;
	__u64 seen_ns; /* tells it from an earlier client at the same address */
	__u32 evidence;
	__u32 predates_probes;
};

/* What the file iterator prints for each descriptor of an amdgpu client. */
struct drm_fd_record {
	struct owner owner;
	__u64 client;
	__u32 tid, fd;
};

/* Tells a fence from others that have had its address. */
struct fence_id {
	__u64 context, seqno;
};

#define RING_JOBS 8 /* two is the driver's default depth */
#define RING_SLOTS 64

struct ring_job {
	struct owner owner;
	__u64 number; /* its place in the ring's order; 0 once it is known to be over */
	__u64 run_ns;
	__u64 fence;
	struct fence_id id;
};

/*
 * A hardware ring, keyed by the address of its scheduler. Jobs finish in order, so only the oldest
 * is really running. The scheduler's thread writes `started` and `jobs`; completions the rest.
 */
struct ring_record {
	__u64 finished, started; /* numbers of the latest such jobs, counted from 1 */
	__u64 adopted; /* The jobs up to this number were found on the ring, and may end unseen. */
	__u64 last_finish_ns;
	struct ring_job jobs[RING_JOBS];
	__u32 device, engine, slot, padding;
	char name[NAME_BYTES];
};

struct ring_slot_key {
	__u32 device, engine, slot;
};

/* Keyed by the address of the job's scheduler fence. */
struct job_record {
	struct owner owner;
	struct fence_id id;
	__u64 scheduler;
	__u64 queued_ns, run_ns, number;
	__u64 found_ns; /* This stands in for queued_ns if the probes did not see it submitted. */
};

static inline const struct ring_job *ring_running_job(const struct ring_record *ring)
{
	__u64 number = ring->finished + 1;
	const struct ring_job *job = &ring->jobs[number % RING_JOBS];

	return number <= ring->started && job->number == number ? job : 0;
}

/* A job that is written to the ring starts only when the one before it ends. */
static inline __u64 ring_job_start(const struct ring_record *ring, __u64 run_ns)
{
	return run_ns > ring->last_finish_ns ? run_ns : ring->last_finish_ns;
}

static inline int owner_equal(const struct owner *a, const struct owner *b)
{
	return a->start_ns == b->start_ns && a->tgid == b->tgid && a->device == b->device;
}

/* Bucket n holds times below 2^n microseconds, and the last holds all others. */
#define HISTOGRAM_BUCKETS 26

enum measure {
	MEASURE_WAIT,
	MEASURE_RUN,
	MEASURE_LATENCY,
	MEASURE_COUNT
};

struct histogram_key {
	struct owner owner;
	__u64 scheduler;
};

struct histogram {
	__u64 sum_ns[MEASURE_COUNT], max_ns[MEASURE_COUNT];
	__u64 buckets[MEASURE_COUNT][HISTOGRAM_BUCKETS];
};

enum buffer_flag {
	BUFFER_IN_VRAM = 1 << 0,
	BUFFER_PREDATES_PROBES = 1 << 1,
	BUFFER_KFD = 1 << 2,
	BUFFER_APU_VRAM = 1 << 3, /* KFD was asked for VRAM and gave GTT, as it does on APUs. */
};

/* Keyed by the address of the ttm_buffer_object. */
struct buffer_record {
	struct owner owner;
	__u64 bytes, flags;
	__u64 allocated_ns; /* It is 0 if the buffer predates the probes. */
};

enum queue_type {
	QUEUE_AQL,
	QUEUE_PM4,
	QUEUE_SDMA,
	QUEUE_USER_GFX
};

#define MAX_KFD_QUEUES 1024 /* per process */

struct queue_key {
	struct owner process;
	__u64 context; /* 0 for the primary KFD context; for a graphics queue, its client */
	__u64 id;
};

struct queue_record {
	__u64 seen_ns; /* tells it from an earlier queue with the same ID */
	__u64 ring_address, ring_bytes, read_pointer, write_pointer;
	__u32 device, type;
	__u32 predates_probes, evicted;
};

#define QUEUE_COPY_WORDS 64

/* The start of the driver's `struct queue`, for user space to make sense of. */
struct queue_copy {
	__u64 link; /* its place in the process's list */
	__u64 words[QUEUE_COPY_WORDS];
};

struct ioctl_key {
	struct owner owner;
	__u32 is_kfd, number;
};

struct ioctl_usage {
	__u64 calls, errors, sum_ns, max_ns;
};

#define RAW_KIND(NAME, ...) RAW_##NAME,
enum raw_event_kind {
	EVENT_KINDS(RAW_KIND) RAW_KINDS,
	RAW_RESET_BEGIN, /* It has no row of its own. User space makes the victims' from it. */
	RAW_KFD_BUFFER,	 /* No row. It tells which way copies go; POOL_OTHER is an SVM pin. */
};

/* What `reason` means for each kind of event. Queue evictions carry KFD's UAPI trigger. */
enum queue_end {
	QUEUE_END_DESTROYED,
	QUEUE_END_EXIT,
	QUEUE_END_EXEC
};
enum pool {
	POOL_VRAM,
	POOL_GTT,
	POOL_USERPTR,
	POOL_OTHER
}; /* evictions and allocations */
enum access {
	ACCESS_READ,
	ACCESS_WRITE
}; /* SVM faults */
enum migration {
	MIGRATION_TO_GPU,
	MIGRATION_FROM_GPU
};
enum timeout {
	TIMEOUT_JOB,
	TIMEOUT_KFD_QUEUE,
	TIMEOUT_USER_QUEUE
};
/* Resets carry the driver's source, which is below RESET_RING. */
#define RESET_JOB 1
#define RESET_RING 100
#define TRIGGER_RESET 100 /* User space gives this to a queue eviction during a reset. */
#define REASON_UNKNOWN 0xffffffff
#define ADDRESS_UNKNOWN (~0ULL)

/* Something rare, sent through the ring buffer. */
struct raw_event {
	__u64 time_ns;
	__u64 boot_ns; /* For RAW_RESET_BEGIN: the same moment on the clock of owner.start_ns. */
	__u32 kind, reason;
	struct owner owner; /* with start_ns 0 if only the PID is known */
	__u64 count;	    /* How many it stands for, if the probes have added them up; else 0. */
	__u64 bytes, address, duration_ns;
	__s32 error;
	__u32 pasid;
	__u32 cause_tgid, has_indexes;
	char cause_name[NAME_BYTES], ring[NAME_BYTES];
	/* For queues. The indexes are the last, read while the owner still had its memory. */
	__u64 queue_context, queue_id, read_index, write_index;
	struct queue_record queue;
};
