/* SPDX-License-Identifier: MIT */
/*
 * How often to sample a process's queues. A sample can be wrong about its gap only if work began or
 * ended in it, so the rate follows how often that happens, and not how many packets pass.
 */
#pragma once

#include "util/base.h"

/* What the collector's snapshots mean for the samples. */
struct sample_demand {
	bool wants_top_kernels;
	uint64_t snapshot_period_ns; /* It is 0 until it is known. */
	uint64_t snapshot_ns;	     /* The moment of an earlier one. */
};

/* What a sample shows of the time to come. */
enum work_flow {
	FLOW_UNSURE,
	FLOW_IN_RESERVE, /* Each busy queue has another packet waiting. */
	FLOW_EVEN,	 /* Each also keeps an even pace. */
};

struct sample_rate {
	double transition_ratio; /* The share of recent samples that found the activity changed. */
	double applied_ratio;	 /* The period follows this, which is taken from it now and then. */
	unsigned int samples;
	struct sample_demand demand; /* The caller sets this. */
	uint64_t last_change_ns;
	double change_period_ns; /* The recent mean time from one change to the next. */
};

void sample_rate_start(struct sample_rate *rate, uint64_t now_ns);
/* `changed` is any sign of life. `transition` is a change between busy, idle and the like. */
void sample_rate_note(struct sample_rate *rate, uint64_t now_ns, bool changed, bool transition);
/* When to take the next sample. */
uint64_t sample_rate_next_ns(const struct sample_rate *rate, uint64_t now_ns, enum work_flow flow);
/* How long a queue that has been idle for `idle_ns` may go unread while others are sampled. */
uint64_t sample_rate_rest_ns(uint64_t idle_ns);
/* Whether the time between two samples counts as unseen. `meant_ns` is what was planned. */
bool sample_gap_is_long(uint64_t gap_ns, uint64_t meant_ns);
