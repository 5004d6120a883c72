// SPDX-License-Identifier: MIT
/* The window against made-up loads, on a made-up clock. */
#include "source/device/grbm_window.h"
#include "unit.h"

#define RUNS 400
#define FRAME_NS 16666667
#define CHANGE_NS (30 * NS_PER_SECOND)
#define AFTER_SECONDS 6

struct scene {
	int before, after; /* The share of each frame in which a block is busy. */
	enum {
		SIGNS_FOLLOW,
		SIGNS_UNKNOWN,
		SIGNS_SWING,
		SIGNS_STAND
	} signs;
	uint64_t interval_ns;
};

struct outcome {
	double samples_per_second; /* In the second half of the time before the change. */
	double samples;
	double error, error_after; /* In points: the mean of each snapshot's. */
};

static struct gpu_load load_of(const struct scene *scene, int percent, uint64_t round)
{
	struct gpu_load load = { { NAN, NAN, NAN, NAN, NAN } };

	load.percent[LOAD_GRAPHICS_JOBS] =
		scene->signs == SIGNS_STAND ? 100 : percent + round % 2 * 5;
	if (scene->signs != SIGNS_UNKNOWN)
		load.percent[LOAD_FIRMWARE] = 100;
	if (scene->signs == SIGNS_SWING)
		load.percent[LOAD_POWER] = round % 3 * 15;
	return load;
}

static void watch(const struct scene *scene, uint64_t start, struct outcome *sum)
{
	struct grbm_window window = { 0 };
	uint64_t tick = start, interval_ns = scene->interval_ns ?: NS_PER_SECOND;

	for (uint64_t at = interval_ns; at <= CHANGE_NS + AFTER_SECONDS * NS_PER_SECOND;
	     at += interval_ns) {
		int percent = at > CHANGE_NS ? scene->after : scene->before;
		bool has_settled = at > CHANGE_NS / 2 && at <= CHANGE_NS;
		struct gpu_load load = load_of(scene, percent, at / interval_ns);
		struct grbm_counts counts = { 0 };

		for (; tick < start + at; tick = grbm_window_next_ns(&window, tick)) {
			struct grbm_sample sample = { .status = tick % FRAME_NS * 100 <
								(uint64_t)percent * FRAME_NS };

			grbm_window_add(&window, sample, tick);
			grbm_count(&counts, sample);
		}
		sum->samples += counts.samples;
		sum->samples_per_second += has_settled * 2e9 * counts.samples / CHANGE_NS;
		grbm_window_widen(&window, &counts, start + at);
		double error = fabs(100.0 * counts.status[0] / counts.samples - percent);

		assert_true(counts.samples >= GRBM_WINDOW_SAMPLES || at < 2 * NS_PER_SECOND);
		sum->error += has_settled * error * 2 * interval_ns / CHANGE_NS;
		sum->error_after += (at > CHANGE_NS) * error / AFTER_SECONDS;
		if (grbm_window_note_load(&window, &load, start + at))
			tick = fmin(tick, grbm_window_next_ns(&window, start + at));
	}
}

static struct outcome watch_often(struct scene scene)
{
	struct outcome sum = { 0 };

	for (uint64_t run = 1; run <= RUNS; run++)
		watch(&scene, run * 7654321987, &sum);
	return (struct outcome){ sum.samples_per_second / RUNS, sum.samples / RUNS,
				 sum.error / RUNS, sum.error_after / RUNS };
}

TEST(a_steady_load_takes_half_the_samples_for_the_same_error)
{
	struct outcome steady = watch_often((struct scene){ 50, .after = 50 });
	struct outcome unknown = watch_often((struct scene){ 50, 50, .signs = SIGNS_UNKNOWN });

	assert_near(steady.samples_per_second, 2.5, 0.1);
	assert_near(unknown.samples_per_second, 5, 0.1);
	assert_near(steady.error, 8, 0.5);
	assert_near(unknown.error, 8, 0.5);
}

TEST(a_load_that_swings_and_a_long_interval_keep_the_usual_rate)
{
	assert_near(watch_often((struct scene){ 50, 50, .signs = SIGNS_SWING }).samples_per_second,
		    5, 0.1);
	assert_near(watch_often((struct scene){ 50, 50, .interval_ns = 5 * NS_PER_SECOND })
			    .samples_per_second,
		    5, 0.1);
}

TEST(a_change_after_a_steady_load_shows_sooner_than_at_the_usual_rate)
{
	struct outcome steady = watch_often((struct scene){ 10, .after = 90 });
	struct outcome unknown = watch_often((struct scene){ 10, 90, .signs = SIGNS_UNKNOWN });

	assert_near(steady.error_after, 19, 1);
	assert_near(unknown.error_after, 28, 1);
	assert_true(steady.samples < unknown.samples);
}

TEST(a_block_that_starts_or_stops_shows_sooner_though_the_load_stands)
{
	for (int before = 0; before <= 100; before += 100) {
		struct scene scene = { before, .after = 100 - before, .signs = SIGNS_STAND };
		struct outcome steady = watch_often(scene);

		scene.signs = SIGNS_UNKNOWN;
		assert_near(steady.samples_per_second, 2.5, 0.1);
		assert_true(steady.error_after < 0.7 * watch_often(scene).error_after);
	}
}

TEST(samples_from_before_a_long_gap_are_not_shown)
{
	struct grbm_window window = { 0 };
	struct grbm_counts counts = { 0 };

	grbm_window_add(&window, (struct grbm_sample){ .status = 1 }, 10 * NS_PER_SECOND);
	grbm_window_widen(&window, &counts, 13 * NS_PER_SECOND);
	assert_int_equal(counts.samples, 0);
	grbm_window_add(&window, (struct grbm_sample){ 0 }, 13 * NS_PER_SECOND);
	grbm_window_widen(&window, &counts, 14 * NS_PER_SECOND);
	assert_int_equal(counts.samples, 1);
	assert_int_equal(counts.status[0], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(a_steady_load_takes_half_the_samples_for_the_same_error),
		RUN(a_load_that_swings_and_a_long_interval_keep_the_usual_rate),
		RUN(a_change_after_a_steady_load_shows_sooner_than_at_the_usual_rate),
		RUN(a_block_that_starts_or_stops_shows_sooner_though_the_load_stands),
		RUN(samples_from_before_a_long_gap_are_not_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
