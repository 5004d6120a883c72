// SPDX-License-Identifier: MIT
/* The arithmetic behind busy time, busy estimates and joint states. */
#include "source/state/changes.h"
#include "source/state/queues.h"
#include "source/state/usage.h"
#include "unit.h"

TEST(busy_time_includes_the_running_job_up_to_the_snapshot)
{
	static const struct {
		struct engine_usage engine;
		uint64_t running_since, expected;
	} cases[] = {
		{ { .busy_ns = 50, .counted_until_ns = 700 }, 0, 50 },
		{ { .busy_ns = 50, .counted_until_ns = 700 }, 900, 150 },
		/* It overlaps a job on another ring, which has been counted. */
		{ { .busy_ns = 50, .counted_until_ns = 700 }, 600, 350 },
		/* It started after the snapshot. */
		{ { .busy_ns = 50, .counted_until_ns = 700 }, 1100, 50 },
		/* A job has ended since this snapshot; then since the one before. */
		{ { .busy_ns = 400,
		    .counted_until_ns = 1200,
		    .busy_at_snapshot_ns = 200,
		    .snapshot_ns = 1000 },
		  900,
		  200 },
		{ { .busy_ns = 400,
		    .counted_until_ns = 800,
		    .busy_at_snapshot_ns = 200,
		    .snapshot_ns = 500 },
		  0,
		  400 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(usage_busy_at(&cases[i].engine, cases[i].running_since, 1000),
				 cases[i].expected);
}

TEST(only_the_oldest_job_on_a_ring_runs)
{
	struct ring_record ring = { 0 };

	assert_null(ring_running_job(&ring));
	for (int round = 0; round < RING_JOBS; round++) {
		for (int i = 0; i < 3; i++) {
			ring.started++;
			ring.jobs[ring.started % RING_JOBS].number = ring.started;
		}
		for (; ring.finished < ring.started; ring.finished++)
			assert_ptr_equal(ring_running_job(&ring),
					 &ring.jobs[(ring.finished + 1) % RING_JOBS]);
		assert_null(ring_running_job(&ring));
	}
}

TEST(a_job_whose_slot_was_reused_has_no_owner)
{
	struct ring_record ring = { .started = RING_JOBS + 1, .jobs[1].number = RING_JOBS + 1 };

	assert_null(ring_running_job(&ring));
}

TEST(a_job_starts_when_the_one_before_ends)
{
	struct ring_record ring = { .last_finish_ns = 500 };

	assert_int_equal(ring_job_start(&ring, 400), 500);
	assert_int_equal(ring_job_start(&ring, 600), 600);
}

TEST(an_estimate_is_given_only_with_little_doubt)
{
	static const struct {
		uint64_t unreadable, idle, unsure, waiting, busy;
		double gpu_percent;
		bool explains_gpu;
		double expected;
	} cases[] = {
		{ .gpu_percent = 50, .expected = NAN },
		{ .unreadable = 100, .gpu_percent = 50, .expected = NAN },
		{ .idle = 80, .busy = 20, .gpu_percent = NAN, .expected = 20 },
		{ .unreadable = 900, .idle = 50, .busy = 50, .gpu_percent = NAN, .expected = 50 },
		{ .waiting = 75, .busy = 25, .gpu_percent = 100, .expected = 25 },
		{ .idle = 47, .unsure = 3, .busy = 50, .gpu_percent = NAN, .expected = 50 },
		{ .unsure = 50, .busy = 50, .gpu_percent = NAN, .expected = NAN },
		{ .unsure = 100, .gpu_percent = 97, .expected = NAN },
		{ .unsure = 100, .gpu_percent = 0, .expected = 0 },
		{ .unsure = 80, .busy = 20, .gpu_percent = 22, .expected = 20 },
		{ .unsure = 100, .gpu_percent = 80, .explains_gpu = true, .expected = 80 },
		{ .unsure = 100, .gpu_percent = NAN, .explains_gpu = true, .expected = NAN },
		/* The GPU's figure cannot overrule the samples. */
		{ .idle = 60,
		  .unsure = 40,
		  .gpu_percent = 100,
		  .explains_gpu = true,
		  .expected = 40 },
		{ .unsure = 40,
		  .busy = 60,
		  .gpu_percent = 10,
		  .explains_gpu = true,
		  .expected = 60 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct activity_times times = { .ns = { [ACTIVITY_UNREADABLE] = cases[i].unreadable,
							[ACTIVITY_IDLE] = cases[i].idle,
							[ACTIVITY_UNSURE] = cases[i].unsure,
							[ACTIVITY_WAITING] = cases[i].waiting,
							[ACTIVITY_BUSY] = cases[i].busy } };
		double percent =
			times_busy_percent(&times, cases[i].gpu_percent, cases[i].explains_gpu);

		if (isnan(cases[i].expected))
			assert_unknown(percent);
		else
			assert_number(percent, cases[i].expected);
	}
}

TEST(the_joint_state_does_not_depend_on_the_order)
{
	static const char *const rising[] = { "exited",	     "idle",	NULL,	  "waiting",
					      "no_progress", "running", "evicted" };

	for (size_t high = 0; high < ARRAY_SIZE(rising); high++) {
		/* Of two queues in one state, both have been in it only since the later moment. */
		for (size_t low = 0; low <= high; low++) {
			struct state winner = { rising[high], 20 };
			struct state loser = { rising[low], low == high ? 10 : 30 };

			assert_int_equal(state_prevailing(winner, loser).since_ns, 20);
			assert_int_equal(state_prevailing(loser, winner).since_ns, 20);
		}
	}
}

TEST(a_state_lasts_until_another_is_entered)
{
	struct state seen = { 0 };

	assert_number(state_enter(&seen, "idle", 1e9, 2e9), 1);
	assert_number(state_enter(&seen, "idle", 2e9, 3e9), 2);
	assert_unknown(state_enter(&seen, NULL, 3e9, 4e9));
	assert_number(state_enter(&seen, "idle", 4e9, 5e9), 1);
	assert_number(state_enter(&seen, "running", 7e9, 6e9), 0);
}

TEST(a_crowd_is_looked_at_again_less_often_but_within_half_a_minute)
{
	static const int cases[][2] = { { 1, 5 }, { 8, 5 }, { 16, 10 }, { 5000, 30 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct tracker tracker = { .living_processes = cases[i][0] };
		uint64_t due_ns = cases[i][1] * NS_PER_SECOND;

		assert_false(changes_recheck_is_due(&tracker, due_ns - 1, 5 * NS_PER_SECOND));
		assert_true(changes_recheck_is_due(&tracker, due_ns, 5 * NS_PER_SECOND));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(busy_time_includes_the_running_job_up_to_the_snapshot),
		RUN(a_crowd_is_looked_at_again_less_often_but_within_half_a_minute),
		RUN(only_the_oldest_job_on_a_ring_runs),
		RUN(a_job_whose_slot_was_reused_has_no_owner),
		RUN(a_job_starts_when_the_one_before_ends),
		RUN(an_estimate_is_given_only_with_little_doubt),
		RUN(the_joint_state_does_not_depend_on_the_order),
		RUN(a_state_lasts_until_another_is_entered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
