/* SPDX-License-Identifier: MIT */
/* User space's side of the maps, the ring buffer and the iterators. It is for one thread. */
#pragma once

#include <stdlib.h>

#include "source/bpf/probes.h"

/*
 * For each map NAME of amdbpftop_maps.h:
 *   map_read_NAME()    copies it into parallel arrays, to be given to map_free().
 *   map_find_NAME()    is false if there is no such entry.
 *   map_add_NAME()     leaves an entry that is there already. Finding no room is a lost event.
 *   map_remove_NAME()
 */
#define DECLARE_ACCESSORS(name, type, key_type, value_type, ...)                                 \
	struct name##_map {                                                                      \
		key_type *keys;                                                                  \
		value_type *values;                                                              \
		size_t count;                                                                    \
	};                                                                                       \
	struct name##_map map_read_##name(const struct probes *probes);                          \
	bool map_find_##name(const struct probes *probes, key_type key, value_type *value);      \
	void map_add_##name(const struct probes *probes, key_type key, const value_type *value); \
	void map_remove_##name(const struct probes *probes, key_type key);
SHARED_MAPS(DECLARE_ACCESSORS)

#define map_free(copy) (free((copy)->keys), free((copy)->values))

/* A map's keys when it was last read. It has no others until probe_state.additions changes. */
struct known_keys {
	void *keys; /* NULL unless they are known to be all. */
	size_t count;
	uint64_t additions;
};

/* The maps that every job changes. */
struct totals {
	struct rings_map rings;
	struct usages_map usages;
	struct histograms_map histograms;
	struct known_keys known[MAP_COUNT]; /* These are of all the maps. */
};

int maps_open(struct probes *probes);
void maps_close(struct probes *probes);

/* Runs a program of user space's own. Returns its result or a negative errno. */
int probes_run(const struct bpf_program *program, uint64_t first, uint64_t second);

/* Rings come first: a job that ends between the two reads is then found in its owner's total. */
const struct totals *maps_read_totals(const struct probes *probes);

/* Removes all that the maps hold about these processes. Sorts the array. */
void maps_forget(const struct probes *probes, struct owner *processes, size_t count);

/* True if the ring's running job turns out to be over, its completion having been missed. */
bool maps_repair_ring(const struct probes *probes, uint64_t scheduler, uint64_t job_number);

/*
 * These walk the open files of one process, or of all if `pid` is 0, and add to the maps what is
 * older than the probes. They return 0 or a negative errno.
 */
int probes_seed_clients(const struct probes *probes, int pid,
			void (*found)(void *context, const struct drm_fd_record *fd),
			void *context);
int probes_seed_kfd(const struct probes *probes, int pid);
int probes_seed_jobs(const struct probes *probes);
int probes_seed_buffers(const struct probes *probes);

/* `receive` gets a struct raw_event. Returns a descriptor that is readable when some wait, or -1.
 */
int probes_listen(struct probes *probes, int (*receive)(void *context, void *event, size_t size),
		  void *context);
/* After that: `receive` gets what starts with a struct trace_record. */
void probes_listen_for_trace(struct probes *probes,
			     int (*receive)(void *context, void *record, size_t size),
			     void *context);
void probes_drain(const struct probes *probes);
