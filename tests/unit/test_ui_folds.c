// SPDX-License-Identifier: MIT
/* A job with more ranks than the live view has lines. */
#include "scene.h"
#include "ui_rig.h"

TEST(a_job_that_does_not_fit_is_one_line_and_its_odd_rank_another)
{
	struct rig rig = start(scene_big_job(0));

	assert_shows(rig, "▲ ▸×40 alice 77  0-1    - train   no_progress   78%  40.0M");
	assert_shows(rig, "▲ 1023 alice 77    1    0 └ train no_progress");
	assert_shows(rig, "other");
	assert_int_equal(rig.ui->list.line_count, 3);
	type(&rig, "\n");
	assert_int_equal(rig.ui->list.line_count, 42);
	type(&rig, "\n/1037\n");
	assert_int_equal(list_cursor_process(rig.ui)->pid, 1037);
	type(&rig, "\033e");
	assert_int_equal(rig.ui->list.line_count, 42);
	type(&rig, "e");
	assert_int_equal(rig.ui->list.line_count, 41);
	assert_int_equal(list_cursor_process(rig.ui)->pid, 1037);
	stop(&rig);
	rig = start(scene_big_job(0));
	resize(&rig, 80, 120);
	assert_int_equal(rig.ui->list.line_count, 42);
	stop(&rig);
}

TEST(a_signal_to_a_folded_job_goes_to_all_of_its_processes)
{
	struct rig rig = start(scene_big_job(0));

	type(&rig, "x");
	assert_shows(rig, "Send a signal to 40 processes?");
	type(&rig, "njj x");
	assert_shows(rig, "Send a signal to 1 process?");
	type(&rig, "nkk x");
	assert_shows(rig, "Send a signal to 41 processes?");
	stop(&rig);
}

TEST(the_map_has_the_number_of_each_free_partition_whatever_the_filter)
{
	struct rig rig = start(scene_big_job(0));

	assert_shows(rig, "■■■■■567");
	assert_shows(rig, "▲■■■■5■7");
	type(&rig, "fother\n");
	assert_shows(rig, "■■■■■567");
	stop(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(a_job_that_does_not_fit_is_one_line_and_its_odd_rank_another),
		RUN(a_signal_to_a_folded_job_goes_to_all_of_its_processes),
		RUN(the_map_has_the_number_of_each_free_partition_whatever_the_filter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
