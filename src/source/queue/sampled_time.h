/* SPDX-License-Identifier: MIT */
/* Puts the time between two samples down to activities and kernels. It reads nothing. */
#pragma once

#include "source/queue/sampler.h"

struct sampled_time {
	struct sample_rate rate;
	enum work_flow flow; /* The least sure of the queues that have had work lately. */
	uint64_t last_sample_ns;
	uint64_t wait_ns; /* The caller sets this to the gap that it plans. */
	bool has_ending;  /* A queue has gone since the last sample. */
};

/* The kernel that the queue's last sample found running, or 0. */
uint64_t sampled_time_kernel(const struct sampled_queue *queue);
/* For a queue that has gone. Call sampled_time_add() next, with the same time. */
void sampled_time_end(struct sampled_time *time, struct queue_samples *samples,
		      const struct queue_ending *ending, uint64_t now_ns);
/* `copies` are the queues as the sample has found them. Call it with the sampler's lock. */
void sampled_time_add(struct sampled_time *time, struct queue_samples *samples,
		      const struct sampled_queue *copies, size_t count, uint64_t now_ns);
