/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The maps and globals. Each program file includes this; the linker keeps one weak copy of each. */
#pragma once

#include "amdgpu.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "amdbpftop_maps.h"
#include "amdbpftop_uapi.h"

/* What a thread's probe leaves for a later probe in the same call of the driver. */
struct thread_record {
	struct file *opening;
	bool submitting;
	u64 evicted_tbo;	 /* It is on its way from VRAM to system memory, through GTT. */
	u64 restoring, stopping; /* The kfd_process that the thread acts on. */

	struct allocation {
		bool active, has_buffer;
		u32 pool, device, flags;
		u64 bytes;
		u64 tbo, allocated_ns; /* These are for the stack probes. */
	} allocation;

	struct {
		u64 arguments, client;
		struct uapi_userq userq;
	} new_queue;

	struct {
		bool active;
		u32 id;
		u64 context;
	} old_queue;

	struct {
		bool active, ring_was_reset;
		struct owner owner;
		u64 scheduler;
	} timeout;

	struct {
		u64 start_ns;
		u32 device, source;
	} reset;

	struct {
		u64 start_ns, user_ip;
		struct ioctl_key key;
	} ioctl;
};

struct svm_key {
	struct owner owner;
	u32 kind, reason;
};

extern const volatile struct probe_config config;
extern struct probe_state state;

/* New entries start from this, since the larger values do not fit on the stack. */
extern __u64 zero_value[MAX_VALUE_WORDS];

#define MAP(name, map_type, key_type, value_type, entries, flags, kept) \
	enum {                                                          \
		KEYS_KEPT_##name = kept                                 \
	};                                                              \
	struct {                                                        \
		__uint(type, BPF_MAP_TYPE_##map_type);                  \
		__uint(max_entries, entries);                           \
		__uint(map_flags, flags);                               \
		__type(key, key_type);                                  \
		__type(value, value_type);                              \
	} name SEC(".maps") __weak;

SHARED_MAPS(MAP)
MAP(threads, TASK_STORAGE, int, struct thread_record, 0, BPF_F_NO_PREALLOC, false)
MAP(svm_events, HASH, struct svm_key, struct raw_event, 512, 0, false)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 512 * 1024);
} events SEC(".maps") __weak;
