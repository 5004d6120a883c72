/* SPDX-License-Identifier: MIT */
/*
 * How evenly a busy AQL queue finishes its packets. Their count is exact, so while it keeps its
 * pace the queue cannot have rested for long between two samples, and the count of the last gap
 * tells when the work ended.
 */
#pragma once

#include "util/base.h"

/* A zeroed one has had no sample. */
struct pace {
	/* These are of the samples in a row that have kept the pace. */
	uint64_t first_ns, first_packets;
	uint64_t last_ns, last_packets;
	uint64_t longest_ns; /* of the stretches that have ended */
};

/* For a sample that finds the queue busy. `packets` is its total. */
void pace_note(struct pace *pace, uint64_t packets, uint64_t now_ns);
/* For any other sample. */
void pace_break(struct pace *pace);
/* Whether it has lasted, with packets so short that their count says more than a sample would. */
bool pace_is_even(const struct pace *pace);
/* For how much of `gap_ns` a queue went on that is no longer busy. Half, without an even pace. */
uint64_t pace_ran_ns(const struct pace *pace, uint64_t packets, uint64_t gap_ns);
