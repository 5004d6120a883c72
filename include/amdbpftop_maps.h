/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The maps that user space reads. Both their definitions and their accessors are made from this
 * list, so the two sides cannot disagree about a type. Where user space keeps a map's keys between
 * its reads, each new key is counted. That is not worth it for a key of each job or buffer.
 */
#pragma once

#include "amdbpftop.h"

/* clang-format off */
#define SHARED_MAPS(X) \
	/* name          type      key                   value                  entries flags              kept */ \
	X(aliases,       HASH,     struct alias,         __u32,                 1024,   0,                 true) \
	X(processes,     HASH,     struct owner,         struct process_record, 4096,   BPF_F_NO_PREALLOC, true) \
	X(usages,        HASH,     struct owner,         struct usage,          8192,   BPF_F_NO_PREALLOC, true) \
	X(clients,       HASH,     __u64,                struct client_record,  4096,   0,                 true) \
	X(pasids,        LRU_HASH, __u32,                struct owner,          4096,   0,                 true) \
	X(rings,         HASH,     __u64,                struct ring_record,    1024,   BPF_F_NO_PREALLOC, true) \
	X(ring_slots,    HASH,     struct ring_slot_key, __u64,                 1024,   0,                 true) \
	X(jobs,          HASH,     __u64,                struct job_record,     8192,   0,                 false) \
	X(histograms,    HASH,     struct histogram_key, struct histogram,      4096,   BPF_F_NO_PREALLOC, true) \
	X(buffers,       HASH,     __u64,                struct buffer_record,  131072, BPF_F_NO_PREALLOC, false) \
	X(kfd_processes, HASH,     __u64,                struct owner,          1024,   0,                 true) \
	X(queues,        HASH,     struct queue_key,     struct queue_record,   4096,   0,                 true) \
	X(ioctls,        HASH,     struct ioctl_key,     struct ioctl_usage,    4096,   BPF_F_NO_PREALLOC, true)
/* clang-format on */

#define MAP_ID(name, ...) MAP_ID_##name,
enum map_id {
	SHARED_MAPS(MAP_ID) MAP_COUNT
};

enum map_operation {
	MAP_FIND,
	MAP_ADD,
	MAP_REMOVE
};

#define MAX_KEY_WORDS 4
#define MAX_VALUE_WORDS 96

/* An entry of any map, on its way between the two sides. */
struct map_entry {
	__s64 error;
	__u64 key[MAX_KEY_WORDS], value[MAX_VALUE_WORDS];
};

#define BATCH_ENTRIES 16

struct map_batch {
	__u64 count;
	struct map_entry entries[BATCH_ENTRIES];
};

#define CHECK_SIZES(name, type, key_type, value_type, ...)                \
	_Static_assert(sizeof(key_type) <= 8 * MAX_KEY_WORDS &&           \
			       sizeof(value_type) <= 8 * MAX_VALUE_WORDS, \
		       #name);
SHARED_MAPS(CHECK_SIZES)
