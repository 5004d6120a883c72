// SPDX-License-Identifier: MIT
/* The rate against made-up workloads, on a made-up clock. */
#include "source/queue/sample_rate.h"
#include "unit.h"
#include "util/ticks.h"

#define RUNS 500
#define WINDOW_NS (20 * NS_PER_SECOND)

struct outcome {
	double mean_error; /* in points */
	int misses;	   /* runs that were off by over 5 points */
	double samples_per_second;
};

/* Busy for `duty` percent of each cycle. The window comes after a long steady phase. */
static struct outcome estimate(uint64_t cycle_ns, int duty, bool wants_top_kernels)
{
	double sum = 0, samples = 0;
	int misses = 0;

	for (uint64_t run = 1; run <= RUNS; run++) {
		uint64_t start = run * 7654321987, now = start, busy_ns = 0;
		struct sample_rate rate;
		bool was_busy = true;

		sample_rate_start(&rate, start);
		rate.demand.wants_top_kernels = wants_top_kernels;
		for (int i = 0; i < 1000; i++)
			sample_rate_note(&rate, start, true, false);
		while (now - start < WINDOW_NS) {
			uint64_t gap = sample_rate_next_ns(&rate, now, FLOW_UNSURE) - now;
			bool busy = (now += gap) % cycle_ns * 100 < cycle_ns * duty;

			busy_ns += (busy + was_busy) * gap / 2;
			sample_rate_note(&rate, now, true, busy != was_busy);
			was_busy = busy;
			samples++;
		}
		double error = 100.0 * busy_ns / (now - start) - duty;

		sum += error;
		misses += fabs(error) > 5;
	}
	return (struct outcome){ sum / RUNS, misses, samples / RUNS * NS_PER_SECOND / WINDOW_NS };
}

TEST(the_estimate_is_within_five_points_whatever_the_rhythm)
{
	static const uint64_t cycles_us[] = { 137,   1000,   5000,   12500,  25000,
					      50000, 100000, 290000, 1000000 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cycles_us); i++) {
		for (int duty = 20; duty <= 80; duty += 30) {
			struct outcome outcome = estimate(cycles_us[i / 2] * 1000, duty, i % 2);

			assert_near(outcome.mean_error, 0, 1);
			assert_in_range(outcome.misses, 0, RUNS / 100);
			assert_true(outcome.samples_per_second <= 80.1);
		}
	}
}

TEST(steady_work_is_sampled_slowly_though_packets_move)
{
	assert_near(estimate(NS_PER_MS, 100, true).samples_per_second, 10, 0.5);
	assert_near(estimate(NS_PER_MS, 100, false).samples_per_second, 5, 0.5);
}

/* Samples a second of a queue that is always busy with kernels of that length. */
static double rate_for_kernels(uint64_t kernel_ns, enum work_flow flow)
{
	uint64_t now = 0, samples = 0;
	struct sample_rate rate;

	sample_rate_start(&rate, now);
	rate.demand.wants_top_kernels = true;
	while (now < 2 * WINDOW_NS) {
		uint64_t before = now;

		now = sample_rate_next_ns(&rate, now, flow);
		sample_rate_note(&rate, now, now / kernel_ns != before / kernel_ns, false);
		samples += now > WINDOW_NS;
	}
	return (double)samples * NS_PER_SECOND / WINDOW_NS;
}

TEST(long_kernels_are_sampled_less_only_while_another_waits)
{
	assert_near(rate_for_kernels(NS_PER_SECOND, FLOW_IN_RESERVE), 2.5, 0.3);
	assert_near(rate_for_kernels(NS_PER_SECOND, FLOW_UNSURE), 10, 0.5);
	assert_near(rate_for_kernels(40 * NS_PER_MS, FLOW_IN_RESERVE), 10, 0.5);
}

struct spacing {
	double samples_per_second; /* Of its own, beside those of the snapshots. */
	double gap_seconds;	   /* The mean length of the gap in which a moment falls. */
};

static struct spacing beside_snapshots(uint64_t kernel_ns, uint64_t interval_ns,
				       bool wants_top_kernels)
{
	const uint64_t phase_ns = 370 * NS_PER_MS, measured_ns = 50 * WINDOW_NS;
	struct spacing spacing = { 0 };
	struct sample_rate rate;
	uint64_t now = phase_ns;

	sample_rate_start(&rate, now);
	rate.demand = (struct sample_demand){ wants_top_kernels, interval_ns, phase_ns };
	while (now < WINDOW_NS + measured_ns) {
		uint64_t before = now,
			 snapshot = now + interval_ns - (now - phase_ns) % interval_ns;
		uint64_t tick = sample_rate_next_ns(&rate, now, FLOW_IN_RESERVE);

		now = tick < snapshot ? tick : snapshot;
		assert_false(sample_gap_is_long(now - before, tick - before));
		/* The waiting kernel covers a gap, so the queue cannot run empty unseen. */
		assert_true(now - before <= kernel_ns || kernel_ns < NS_PER_SECOND);
		sample_rate_note(&rate, now,
				 (now + 1234567) / kernel_ns != (before + 1234567) / kernel_ns,
				 false);
		if (now < WINDOW_NS)
			continue;
		spacing.samples_per_second += 1e9 * (now == tick) / measured_ns;
		spacing.gap_seconds += pow(now - before, 2) / 1e9 / measured_ns;
	}
	return spacing;
}

TEST(samples_of_long_kernels_keep_their_distance_from_the_snapshots)
{
	const uint64_t second = NS_PER_SECOND;

	assert_near(beside_snapshots(second, second, false).samples_per_second, 0.85, 0.1);
	assert_near(beside_snapshots(second, second, false).gap_seconds, 0.61, 0.02);
	assert_near(beside_snapshots(second, 2 * second, false).samples_per_second, 2.5, 0.1);
	assert_near(beside_snapshots(second, second / 2, false).samples_per_second, 2.5, 0.1);
	assert_near(beside_snapshots(second, second, true).samples_per_second, 2.5, 0.3);
	assert_near(beside_snapshots(40 * NS_PER_MS, second, false).samples_per_second, 5, 0.5);
}

TEST(a_gap_is_unseen_only_if_it_is_long_and_was_not_meant_to_be)
{
	const uint64_t ms = NS_PER_MS;

	assert_false(sample_gap_is_long(900 * ms, 10 * ms));
	assert_false(sample_gap_is_long(1510 * ms, 1500 * ms));
	assert_true(sample_gap_is_long(1100 * ms, 200 * ms));
	assert_true(sample_gap_is_long(2000 * ms, 1500 * ms));
}

TEST(a_lull_slows_it_further_but_never_stops_it)
{
	uint64_t now = 3600 * NS_PER_SECOND;
	struct sample_rate rate;

	sample_rate_start(&rate, 0);
	for (int i = 0; i < 1000; i++)
		now = sample_rate_next_ns(&rate, now, FLOW_UNSURE);
	assert_near(now / 1e9, 3600 + 1000 / 5.0, 0.4);
	assert_int_equal(sample_rate_rest_ns(NS_PER_SECOND), 10 * NS_PER_MS);
	assert_int_equal(sample_rate_rest_ns(3600 * NS_PER_SECOND), 500 * NS_PER_MS);
}

TEST(a_slow_sampler_wakes_only_when_a_fast_one_does)
{
	uint64_t fast = 0, slow = 0;

	for (int i = 0; i < 1000; i++) {
		slow = tick_after(slow, 100 * NS_PER_MS);
		while (fast < slow)
			fast = tick_after(fast, 25 * NS_PER_MS);
		assert_int_equal(fast, slow);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(the_estimate_is_within_five_points_whatever_the_rhythm),
		RUN(steady_work_is_sampled_slowly_though_packets_move),
		RUN(long_kernels_are_sampled_less_only_while_another_waits),
		RUN(samples_of_long_kernels_keep_their_distance_from_the_snapshots),
		RUN(a_gap_is_unseen_only_if_it_is_long_and_was_not_meant_to_be),
		RUN(a_slow_sampler_wakes_only_when_a_fast_one_does),
		RUN(a_lull_slows_it_further_but_never_stops_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
