// SPDX-License-Identifier: MIT
/* What the inspector shows of one process. */
#include "scene.h"
#include "ui_rig.h"

TEST(the_inspector_has_the_verdict_and_the_details)
{
	struct rig rig = start(scene_busy(1, 0));

	show(&rig, scene_busy(1, 1));
	resize(&rig, 80, 60);
	type(&rig, "/gemm\ni");
	static const char *const parts[] = {
		"Inspect stuck (400)", "no progress", "Queues ─", "aql",    "Top kernels",
		"Resident    512M",    "Requested",   "Spilled",  "Shared", "made queue 0"
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		assert_shows(rig, parts[i]);
	show(&rig, scene_new(1, 2));
	assert_shows(rig, "It has exited");
	assert_shows(rig, "made queue 0");
	stop(&rig);
}

TEST(the_inspector_has_the_load_and_size_of_the_partition)
{
	struct snapshot *snapshot = scene_busy(1, 0);
	struct partition_row parts[] = {
		{ .partition = 0 },
		{ 1, .busy_percent = 97, .vram_used_bytes = 23 * GIB,
		  .vram_total_bytes = 24 * GIB },
	};

	snapshot->gpus.items[0].partitions.any = (struct rows){ parts, 2, 2 };
	rows_each(snapshot->processes, process)
		process->partition = 1;
	struct rig rig = start(snapshot);

	resize(&rig, 80, 100);
	type(&rig, "i");
	assert_shows(rig, "Its partition, 1: 97% busy, 23.0G of 24.0G VRAM in use.");
	stop(&rig);
}

TEST(the_inspector_graphs_its_own_process_and_asks_for_its_stacks)
{
	struct rig rig = start(NULL);

	for (int second = 0; second <= 10; second++)
		show(&rig, scene_big_job(second));
	assert_int_equal(rig.ui->needs.stack_count, 0);
	resize(&rig, 80, 80);
	type(&rig, "/1005\ni");
	assert_shows(rig, " busy 80% ");
	assert_shows(rig, " GPU memory 11.0M up 10.0M ");
	assert_int_equal(rig.ui->needs.stack_count, 1);
	assert_int_equal(rig.ui->needs.stacks[0].pid, 1005);
	struct snapshot *next = scene_big_job(11);
	struct stack_target_row *target =
		rows_add(&next->arena, &next->stack_targets.any, &stack_target_table);
	struct stack_row *thread = rows_add(&next->arena, &next->stacks.any, &stack_table);

	target->pid = thread->pid = thread->tid = 1005;
	target->state = TARGET_READY;
	thread->is_main = thread->is_latest = 1;
	thread->thread = "train";
	thread->state = THREAD_SLEEPING;
	thread->sleeps_in = "read";
	for (int i = 0; i < 20; i++)
		*(struct frame_row *)rows_add(&next->arena, &thread->stack.any, &frame_table) =
			(struct frame_row){ arena_printf(&next->arena, "step_%02d", i), "data.py",
					    88 + i, NULL, LANGUAGE_PYTHON };
	show(&rig, next);
	assert_shows(rig, "1005 train sleeping in read  step_00  data.py:88");
	assert_hides(rig, "step_19  data.py:107");
	type(&rig, "s");
	assert_shows(rig, "step_19  data.py:107");
	type(&rig, "q");
	assert_int_equal(rig.ui->needs.stack_count, 0);
	stop(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(the_inspector_has_the_verdict_and_the_details),
		RUN(the_inspector_has_the_load_and_size_of_the_partition),
		RUN(the_inspector_graphs_its_own_process_and_asks_for_its_stacks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
