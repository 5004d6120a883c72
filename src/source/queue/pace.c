// SPDX-License-Identifier: MIT
#include "source/queue/pace.h"

#include <math.h>
#include <sys/param.h>

#define LASTING_NS (5 * NS_PER_SECOND)
/*
 * A rest that interrupts slow samples gets too little time, since faster ones follow it. So a job
 * that has broken its pace before must keep it for much longer, or its estimate would be biased.
 */
#define OUTLASTING_FACTOR 4
#define LONGEST_WAIT_NS (120 * NS_PER_SECOND)
/* Samples that are 200 ms apart place the end of work this well on average. */
#define LONGEST_PACKET_NS (50 * NS_PER_MS)
/* A count is of whole packets, and a kernel often comes with a barrier. */
#define SLACK_PACKETS 2
#define SLACK_SHARE 0.1

static double packets_per_ns(const struct pace *pace)
{
	return (double)(pace->last_packets - pace->first_packets) /
	       (pace->last_ns - pace->first_ns);
}

static bool keeps_pace(const struct pace *pace, uint64_t packets, uint64_t now_ns)
{
	if (!pace->last_ns || packets < pace->last_packets)
		return false;
	if (pace->last_ns == pace->first_ns)
		return true;
	double gap_ns = now_ns - pace->last_ns, expected = packets_per_ns(pace) * gap_ns;
	/* A pace from a short time is itself rough. */
	double slack = SLACK_PACKETS * (1 + gap_ns / (pace->last_ns - pace->first_ns));

	return fabs((double)(packets - pace->last_packets) - expected) <=
	       slack + SLACK_SHARE * expected;
}

void pace_break(struct pace *pace)
{
	*pace = (struct pace){ .longest_ns =
				       MAX(pace->longest_ns, pace->last_ns - pace->first_ns) };
}

void pace_note(struct pace *pace, uint64_t packets, uint64_t now_ns)
{
	if (!keeps_pace(pace, packets, now_ns)) {
		pace_break(pace);
		pace->first_ns = now_ns;
		pace->first_packets = packets;
	}
	pace->last_ns = now_ns;
	pace->last_packets = packets;
}

bool pace_is_even(const struct pace *pace)
{
	uint64_t wait_ns = MIN(OUTLASTING_FACTOR * pace->longest_ns, LONGEST_WAIT_NS);

	return pace->last_ns - pace->first_ns >= MAX(wait_ns, LASTING_NS) &&
	       packets_per_ns(pace) * LONGEST_PACKET_NS >= 1;
}

uint64_t pace_ran_ns(const struct pace *pace, uint64_t packets, uint64_t gap_ns)
{
	if (!pace_is_even(pace) || packets < pace->last_packets)
		return gap_ns / 2;
	/* On average the first of them was half over at the last sample. */
	double rest = fmax((double)(packets - pace->last_packets) - 0.5, 0);

	return fmin(rest / packets_per_ns(pace), gap_ns);
}
