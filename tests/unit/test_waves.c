// SPDX-License-Identifier: MIT
/* When cu_occupancy is read, and whose waves it is taken to show. In the fixture it is 38. */
#include "source/queue/waves.h"
#include "unit.h"

static struct sampled_queue queues[2], *const other = &queues[1];
static struct sampled_device device = { .gpu_id = 40000, .dies = 1 };
static struct wave_count waves;
static struct wave_question question = {
	.device = &device, .queues = queues, .count = 2, .queue = queues, .waves = &waves
};

static void start(void)
{
	queues[0] = (struct sampled_queue){ .moved_ns = 2 };
	*other = (struct sampled_queue){ .moved_ns = 1, .progress.activity = ACTIVITY_IDLE };
	waves = (struct wave_count){ 0 };
	question.pid = 100;
	question.now_ns = NS_PER_SECOND;
	question.is_evicted = false;
	do
		guard_note_calibration(device.guard, 0, true);
	while (!guard_may_calibrate(device.guard, 0));
}

/* Over a second of samples. */
static int reads_to_answer(enum waves expected, bool to_calibrate)
{
	int reads = 0;

	for (int i = 0; i < 100; i++) {
		question.now_ns += 10 * NS_PER_MS;
		assert_int_equal(waves_ask(&question, to_calibrate), expected);
		reads += waves.read_ns == question.now_ns;
	}
	return reads;
}

TEST(one_reading_serves_all_the_queues_of_a_sample)
{
	start();
	assert_int_equal(reads_to_answer(WAVES_SOME, true), 100);
	question.pid = 101; /* which has no such file */
	assert_int_equal(waves_ask(&question, false), WAVES_SOME);
}

TEST(nothing_is_read_if_forbidden_or_if_another_queue_is_known_to_run)
{
	start();
	question.is_evicted = true;
	assert_int_equal(reads_to_answer(WAVES_UNKNOWN, false), 0);
	start();
	other->progress = (struct progress){ .backlog_bytes = 64, .activity = ACTIVITY_BUSY };
	assert_int_equal(reads_to_answer(WAVES_UNKNOWN, false), 0);
	other->record.type = QUEUE_SDMA;
	assert_int_equal(reads_to_answer(WAVES_SOME, false), 100);
}

TEST(an_answer_that_tells_nothing_is_seldom_asked_for_again)
{
	start();
	other->moved_ns = 3;
	assert_int_equal(reads_to_answer(WAVES_UNKNOWN, false), 4);
	start();
	question.pid = 101;
	assert_int_equal(reads_to_answer(WAVES_UNKNOWN, false), 4);
}

TEST(calibration_needs_all_other_queues_idle)
{
	start();
	other->progress.activity = ACTIVITY_UNSURE;
	assert_int_equal(reads_to_answer(WAVES_UNKNOWN, true), 0);
	assert_int_equal(waves_ask(&question, false), WAVES_SOME);
}

TEST(a_calibration_that_fails_is_put_off_for_longer_each_time)
{
	int reads = 0;

	start();
	question.pid = 101;
	for (int second = 0; second < 60; second++)
		reads += reads_to_answer(WAVES_UNKNOWN, true);
	assert_int_equal(reads, 3);
	question.pid = 100;
	assert_int_equal(reads_to_answer(WAVES_SOME, false), 100);
}

TEST(a_success_now_and_then_does_not_end_the_crowds_pause)
{
	start();
	for (int i = 0; i < 40; i++)
		guard_note_calibration(device.guard, 0, i % 4 == 3);
	assert_false(guard_may_calibrate(device.guard, 4 * NS_PER_SECOND - 1));
	assert_true(guard_may_calibrate(device.guard, 4 * NS_PER_SECOND));
}

TEST(a_crowd_whose_calibrations_fail_shares_one_pause)
{
	int reads = 0;

	start();
	question.pid = 101;
	for (int process = 0; process < 60; process++) {
		waves = (struct wave_count){ .calibrate_ns = 1 };
		reads += reads_to_answer(WAVES_UNKNOWN, true);
	}
	assert_in_range(reads, 60 / 8, 20);
	assert_false(guard_may_calibrate(device.guard, question.now_ns));
	/* A newcomer does not wait for them. */
	question.pid = 100;
	waves = (struct wave_count){ 0 };
	assert_int_equal(reads_to_answer(WAVES_SOME, true), 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(one_reading_serves_all_the_queues_of_a_sample),
		RUN(nothing_is_read_if_forbidden_or_if_another_queue_is_known_to_run),
		RUN(an_answer_that_tells_nothing_is_seldom_asked_for_again),
		RUN(calibration_needs_all_other_queues_idle),
		RUN(a_calibration_that_fails_is_put_off_for_longer_each_time),
		RUN(a_success_now_and_then_does_not_end_the_crowds_pause),
		RUN(a_crowd_whose_calibrations_fail_shares_one_pause),
	};

	struct sysroot root;

	if (sysroot_open(&root, "tests/fixtures/kfd"))
		return 1;
	question.sys = root.sys;
	device.guard = guard_new(&root, "none", (struct guard_facts){ 0 });
	return cmocka_run_group_tests(tests, NULL, NULL);
}
