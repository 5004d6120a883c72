// SPDX-License-Identifier: MIT
/* Sending a signal from the live view. */
#include <errno.h>
#include <signal.h>

#include "scene.h"
#include "ui_rig.h"

TEST(a_signal_needs_confirming_and_goes_to_what_the_box_showed)
{
	struct rig rig = start(scene_busy(1, 0));
	struct snapshot *next = scene_new(1, 1);

	type(&rig, "jx\nx\033xq");
	type(&rig, "x");
	scene_process(next, 900, "bystander", 0);
	show(&rig, next);
	expect_signal(200, SIGTERM, -ESRCH);
	type(&rig, "y");
	assert_shows(rig, "SIGTERM to train (200) failed: it has exited");
	stop(&rig);
}

TEST(selected_processes_are_signalled_once_each_unless_hidden)
{
	struct snapshot *snapshot = scene_busy(2, 0);

	scene_process(snapshot, 200, "train", 1);
	struct rig rig = start(snapshot);

	type(&rig, " j j fuser=alice\nx");
	assert_shows(rig, "Send a signal to 2 processes?");
	expect_signal(400, SIGKILL, 0);
	expect_signal(200, SIGKILL, 0);
	type(&rig, "ll\n");
	assert_shows(rig, "Sent SIGKILL to 2 processes");
	stop(&rig);
}

TEST(rows_that_are_no_local_process_cannot_be_signalled)
{
	struct snapshot *snapshot = scene_busy(1, 0);

	snapshot->processes.items[0].pid = NAN;
	snapshot->processes.items[1].ns_pid = NAN;
	snapshot->processes.items[2].exited = 1;
	struct rig rig = start(snapshot);

	assert_shows(rig, "NSPID");
	type(&rig, "x");
	assert_shows(rig, "PID namespace");
	type(&rig, "jx");
	assert_shows(rig, "PID namespace");
	type(&rig, "jx");
	assert_shows(rig, "has exited");
	type(&rig, "fkind=kernel\nx");
	assert_shows(rig, "driver's own work");
	stop(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(a_signal_needs_confirming_and_goes_to_what_the_box_showed),
		RUN(selected_processes_are_signalled_once_each_unless_hidden),
		RUN(rows_that_are_no_local_process_cannot_be_signalled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
