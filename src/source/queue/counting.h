/* SPDX-License-Identifier: MIT */
/*
 * The worker's readers of one process's rings. What they find goes into the shared samples: counts
 * by kernel and by device, and single records for a trace.
 */
#pragma once

#include <pthread.h>

#include "source/queue/sampler.h"

struct counting {
	/* The owner sets these, and zeroes the rest. */
	pthread_mutex_t *lock;
	struct queue_samples *samples;
	struct address_space *space;
	struct hints *hints;

	struct ring_reader *readers;
	struct ring_budget budget;
	size_t kept_packets; /* The readers have room for so many. */
};

/* What the sampler knows of the moment. */
struct sample_moment {
	uint64_t now_ns;
	bool is_thorough;
	size_t busy_queues;
};

/* None of these is called with the lock. */

/* Samples the queue into `copy->progress`. */
void counting_sample(struct counting *counting, struct sampled_queue *copy,
		     struct sampled_device *device, struct sample_moment moment,
		     const struct wave_probe *waves);
/* Reads the last of the queue, and forgets it. */
void counting_end(struct counting *counting, const struct queue_ending *ending,
		  struct sampled_device *device);
/* After the queues of one sample. */
void counting_read_mappings(struct counting *counting);
/* The latest time at which the rings can be read with room to spare, or UINT64_MAX. */
uint64_t counting_due_ns(const struct counting *counting, uint64_t now_ns);
/* The queue has been so fast that every sample is to read it, even while it is idle. */
bool counting_expects_burst(const struct counting *counting, struct queue_id key);
void counting_clear(struct counting *counting);

/*
 * With the lock: finds the direction of the copies that were read by then, and counts them. With
 * `may_wait` it stops at one whose direction the mappings are about to tell.
 */
void counting_settle_copies(struct queue_samples *samples, uint64_t until_ns, bool may_wait);
