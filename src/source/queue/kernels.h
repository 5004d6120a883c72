/* SPDX-License-Identifier: MIT */
/*
 * The GPU kernels that one process has launched: how often, for how long they were seen to run,
 * and their names. Nothing here blocks. The caller serialises all calls.
 */
#pragma once

#include "source/queue/naming.h"
#include "source/queue/progress.h"
#include "util/hash.h"

#define MAX_KERNELS 16384

struct kernel {
	uint64_t key; /* kernel_object; a serial number once other code has taken that address */
	uint32_t device;
	struct guard *guard; /* The caller keeps it alive. */
	char *name;	     /* NULL until it is found */
	struct dispatch dispatch;
	uint64_t samples, seen_ns, dispatches;
	/* The dispatches since the sampling began, and the time that was seen until the latest. */
	uint64_t timed_dispatches, timed_ns;
	uint64_t taken_ns, taken_dispatches; /* These two are the collector's. */
	uint64_t origin, next_try_ns, tries;
	bool ran; /* since its origin was last checked */
	bool is_collective, is_copy;
	UT_hash_handle hh;
};

struct kernels {
	struct kernel *table;
	struct kernel **cache; /* By the low bits of the address. It grows with the table. */
	size_t cache_slots;
	struct naming *naming;
	struct last_object *last_objects;
	size_t last_count;
	uint64_t next_naming_ns, next_check_ns, asked_ns, replaced;
	bool has_unnamed, is_naming, has_tried_again;
	bool wants_list; /* The code objects are to be listed even if no name is missing. */
};

/* `unopened` says which process it is, and is copied. `keeps_all` is for `run` and a trace. */
void kernels_open(struct kernels *kernels, const struct address_space *unopened,
		  struct hints *hints, bool keeps_all);
void kernels_close(struct kernels *kernels);

/* A sample has found it running. */
void kernels_count(struct kernels *kernels, uint32_t device, struct guard *guard,
		   const struct dispatch *dispatch, uint64_t ns);
/* More time for a kernel that has been counted, if it is still listed. */
void kernels_add_time(struct kernels *kernels, uint64_t kernel_object, uint64_t ns);
void kernels_add_dispatch(struct kernels *kernels, uint32_t device, struct guard *guard,
			  const struct finished_dispatch *finished);
void kernels_add_last_object(struct kernels *kernels, uint64_t load_offset, const char *uri,
			     size_t size);

/* Takes in the names that have been found, and sends for those that are missing. */
void kernels_poll(struct kernels *kernels, uint64_t now_ns);
/*
 * For a process that has ended: like kernels_poll(), but without a rest, and each kernel without a
 * name gets one more try. True if it has added a run to the batch.
 */
bool kernels_request(struct kernels *kernels, struct work_batch *batch);
/* NULL if it is not listed. */
const struct kernel *kernels_find(const struct kernels *kernels, uint64_t kernel_object);
