/* SPDX-License-Identifier: MIT */
/*
 * The one guard in front of every read that reaches a GPU's hardware without the driver's own
 * protection. Each GPU has one, which any thread may ask. docs/devices.md lists the rules.
 */
#pragma once

#include "source/read/sysroot.h"

enum hardware_read {
	READ_GRBM,
	READ_CU_OCCUPANCY,  /* KFD's stats_ID/cu_occupancy */
	READ_SDMA_ACTIVITY, /* KFD's sdma_ID */
	READ_KFD_STATS,	    /* The other files in KFD's stats_ID. */
	READ_GPU_MEMORY,    /* A GPU buffer, through /proc/PID/mem. */
	READ_DRM_NODE,	    /* Opening it has the driver write page tables in VRAM. */
	HARDWARE_READ_COUNT,
};

/* What the caller knows of the process that the read is about. */
struct guard_subject {
	bool is_alive;	 /* It was just seen alive, and is not ending. */
	bool is_evicted; /* KFD has stopped its queues. */
	/* Only READ_SDMA_ACTIVITY goes by these two. */
	bool has_work;	       /* Its SDMA queues may have moved since the last such read. */
	uint64_t last_read_ns; /* When that was, or 0 if this is the first. */
};

/* What the rules need to know of the GPU and of the options. */
struct guard_facts {
	bool no_counters, full_grbm; /* --no-pc and --grbm */
	bool is_virtual_function;
	bool has_gfxoff;	   /* Its graphics block may power down under a ROCm job. */
	bool sdma_walks_registers; /* KFD searches registers for sdma_ID, under its queue lock. */
};

struct guard;

/* `path` is the GPU's, below /sys. The caller is the first holder. */
struct guard *guard_new(const struct sysroot *root, const char *path, struct guard_facts facts);
/* A worker may outlive the GPU, so each holder counts. Both pass NULL through. */
struct guard *guard_get(struct guard *guard);
void guard_put(struct guard *guard);

/* Ask on the worker, just before the read, since this may block. A NULL guard allows nothing. */
bool guard_allows(struct guard *guard, enum hardware_read read, struct guard_subject subject);

/* The driver can reveal a virtual function that sysfs did not. Neither call blocks. */
void guard_set_virtual_function(struct guard *guard);
bool guard_is_virtual_function(const struct guard *guard);
/* Notes that a GRBM sample began at that time, and so has powered the graphics block. */
void guard_note_sample(struct guard *guard, uint64_t began_ns);

/* For reads of cu_occupancy that can wait. The pause doubles at a 0, and otherwise halves. */
bool guard_may_calibrate(const struct guard *guard, uint64_t now_ns);
void guard_note_calibration(struct guard *guard, uint64_t now_ns, bool has_waves);
