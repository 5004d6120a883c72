// SPDX-License-Identifier: MIT
#include "source/queue/sample_rate.h"

#include <math.h>

#include "util/ticks.h"

/*
 * Over S seconds, the variance of the busy share is at most transition_ratio * period / (2 * S).
 * Holding that product at this value gives a standard deviation of 1.25 points over 20 s.
 */
#define VARIANCE_BUDGET_NS (6.25 * NS_PER_MS)
/* Chance gives this ratio when work is much shorter than the gaps. */
#define HIGHEST_RATIO 0.5
/* The rate changes slowly, or the gap would depend on the present state and bias the estimate. */
#define REMEMBERED_SAMPLES 32
#define SAMPLES_PER_PERIOD 7
/* Steady work gets the longer period, unless its kernels' shares are wanted. */
#define USUAL_PERIOD_NS (100 * NS_PER_MS)
#define QUIET_PERIOD_NS (200 * NS_PER_MS)
#define STEADY_RATIO 0.01
/* At an even pace the count of packets vouches for the time between two samples. */
#define EVEN_PERIOD_NS (400 * NS_PER_MS)
/* More samples of one long kernel tell nothing, unless its end may leave the queue empty. */
#define SAMPLES_PER_KERNEL 2
#define LONG_KERNEL_PERIOD_NS (400 * NS_PER_MS)
/* Each snapshot takes a sample too, which is one of the two if it comes about once a kernel. */
#define SNAPSHOTS_PER_KERNEL 0.8
/* A sample that is this close to another hardly shortens a gap. */
#define SPACING_NS (300 * NS_PER_MS)
#define REMEMBERED_CHANGES 4
#define LONGEST_REST_NS (500 * NS_PER_MS)
/* Work that begins after a lull is noticed late by at most this part of the lull. */
#define BACK_OFF_DIVISOR 100
/* After a gap this long, which ends this late, we were stopped, starved or blocked. */
#define LONG_GAP_NS NS_PER_SECOND
#define LATE_NS (200 * NS_PER_MS)

void sample_rate_start(struct sample_rate *rate, uint64_t now_ns)
{
	*rate = (struct sample_rate){ HIGHEST_RATIO, HIGHEST_RATIO, .last_change_ns = now_ns };
}

void sample_rate_note(struct sample_rate *rate, uint64_t now_ns, bool changed, bool transition)
{
	rate->transition_ratio += (transition - rate->transition_ratio) / REMEMBERED_SAMPLES;
	if (++rate->samples % SAMPLES_PER_PERIOD == 0)
		rate->applied_ratio = rate->transition_ratio;
	if (!changed)
		return;
	double period_ns = fmin(now_ns - rate->last_change_ns, 4 * LONG_KERNEL_PERIOD_NS);

	rate->change_period_ns += (period_ns - rate->change_period_ns) / REMEMBERED_CHANGES;
	rate->last_change_ns = now_ns;
}

static double steady_period_ns(const struct sample_rate *rate, enum work_flow flow)
{
	if (rate->applied_ratio >= STEADY_RATIO || rate->demand.wants_top_kernels)
		return USUAL_PERIOD_NS;
	return flow == FLOW_EVEN ? EVEN_PERIOD_NS : QUIET_PERIOD_NS;
}

/* With long kernels only the length of the gaps matters, unless their shares are wanted. */
static bool snapshots_help(const struct sample_demand *demand, double kernel_ns)
{
	return !demand->wants_top_kernels &&
	       demand->snapshot_period_ns >= SAMPLES_PER_KERNEL * LONG_KERNEL_PERIOD_NS &&
	       kernel_ns >= SNAPSHOTS_PER_KERNEL * demand->snapshot_period_ns;
}

/* If no tick is clear of the next snapshot, the time is only for the case that it fails to come. */
static uint64_t spaced_tick(const struct sample_demand *demand, uint64_t now_ns)
{
	uint64_t earliest_ns = now_ns + SPACING_NS, period_ns = demand->snapshot_period_ns;
	uint64_t snapshot_ns =
		earliest_ns + period_ns - (earliest_ns - demand->snapshot_ns) % period_ns;
	uint64_t tick_ns = tick_after(earliest_ns, LONG_KERNEL_PERIOD_NS);

	return tick_ns + SPACING_NS > snapshot_ns ? snapshot_ns + SPACING_NS : tick_ns;
}

uint64_t sample_rate_next_ns(const struct sample_rate *rate, uint64_t now_ns, enum work_flow flow)
{
	double kernel_ns = flow >= FLOW_IN_RESERVE
				   ? fmax(rate->change_period_ns, now_ns - rate->last_change_ns)
				   : 0;
	double long_ns = fmin(kernel_ns / SAMPLES_PER_KERNEL, LONG_KERNEL_PERIOD_NS);
	double steady = fmax(long_ns, steady_period_ns(rate, flow));
	double busy = fmin(VARIANCE_BUDGET_NS / rate->applied_ratio, steady);
	double quiet = (double)(now_ns - rate->last_change_ns) / BACK_OFF_DIVISOR;

	if (fmin(busy, long_ns) >= LONG_KERNEL_PERIOD_NS &&
	    snapshots_help(&rate->demand, kernel_ns))
		return spaced_tick(&rate->demand, now_ns);
	/* The ticks' periods are powers of two, and the factor picks the nearest. */
	return tick_after(now_ns, M_SQRT2 * fmax(busy, fmin(quiet, QUIET_PERIOD_NS)));
}

uint64_t sample_rate_rest_ns(uint64_t idle_ns)
{
	return idle_ns / BACK_OFF_DIVISOR < LONGEST_REST_NS ? idle_ns / BACK_OFF_DIVISOR
							    : LONGEST_REST_NS;
}

bool sample_gap_is_long(uint64_t gap_ns, uint64_t meant_ns)
{
	return gap_ns > LONG_GAP_NS && gap_ns > meant_ns + LATE_NS;
}
