// SPDX-License-Identifier: MIT
/* What the live view shows, and what its keys do. */
#include "scene.h"
#include "ui_rig.h"

TEST(the_first_screen_says_who_uses_the_gpu_and_what_is_wrong)
{
	struct rig rig = start(NULL);

	assert_shows(rig, "attaching");
	show(&rig, scene_busy(1, 0));
	assert_hides(rig, "attaching");
	assert_shows(rig, "RX 7900 XTX");
	assert_shows(rig, "2400MHz");
	assert_hides(rig, "Graphics Pipe");
	assert_shows(rig, "200 alice 912 train  running      ~70%   9.0G");
	assert_shows(rig, "300 bob   -   game   running       25%   3.0G");
	assert_hides(rig, "[driver]");
	assert_shows(rig, "Processes 4 ");
	assert_cursor(rig, "stuck");
	assert_shows(
		rig,
		"▲ PID 400 (stuck) has made no progress for at least 12 s in kernel gemm_tile");
	assert_shows(rig, "◆ PID 500 (server) is holding 6.0 GiB and idle for at least 12 s");
	assert_int_equal(style_of(&rig, "no_progress").paper, PAPER_INK);
	stop(&rig);
}

TEST(trouble_does_not_push_the_monitors_own_limits_off_the_screen)
{
	struct snapshot *snapshot = scene_busy(1, 0);

	snapshot->bpf = (struct bpf_status){ BPF_MODE_REDUCED, "the driver has no BTF", 7 };
	snapshot_warn(snapshot, "no sensors");
	for (int i = 0; i < 5; i++)
		scene_process(snapshot, 600 + i, "victim", 0)->state = STATE_STOPPED;
	struct rig rig = start(snapshot);

	assert_shows(rig, "PID 400 (stuck)");
	assert_shows(rig, "or a hang)");
	assert_shows(rig, "PID 600 (victim) is stopped");
	assert_shows(rig, "no sensors");
	assert_shows(rig, "7 more (!)");
	type(&rig, "!");
	assert_shows(rig, "Lost 7 events");
	assert_shows(rig, "BPF reduced: the driver has no BTF");
	stop(&rig);
}

TEST(a_process_on_two_gpus_is_counted_once)
{
	struct snapshot *snapshot = scene_new(2, 0);

	for (int gpu = 0; gpu < 2; gpu++) {
		scene_process(snapshot, 200, "both", gpu)->state = STATE_RUNNING;
		scene_process(snapshot, 300, "first", gpu)->state =
			gpu ? STATE_IDLE : STATE_RUNNING;
		scene_process(snapshot, 400, "neither", gpu);
	}
	struct rig rig = start(snapshot);

	assert_shows(rig, "✓ 2 running, 1 idle; nothing is wrong");
	snapshot = scene_new(2, 1);
	scene_process(snapshot, 200, "both", 0)->state = STATE_RUNNING;
	scene_process(snapshot, 200, "both", 1)->state = NULL;
	show(&rig, snapshot);
	assert_shows(rig, "0 running, 0 idle, 1 of unknown state");
	stop(&rig);
}

TEST(the_tick_is_only_for_a_monitor_that_can_see)
{
	struct rig rig = start(NULL);

	for (int way = 0; way < 4; way++) {
		struct snapshot *snapshot = scene_new(1, way);

		scene_process(snapshot, 200, "train", 0)->state = STATE_RUNNING;
		if (way == 0)
			snapshot->bpf = (struct bpf_status){ BPF_MODE_OFF, "run as root", NAN };
		if (way == 1)
			snapshot_warn(snapshot, "reads about PID 200 block");
		snapshot->undecided_seconds = way == 2;
		show(&rig, snapshot);
		assert_shows(rig, "1 running");
		assert_shown(rig, way == 3, "✓");
	}
	stop(&rig);
}

TEST(grbm_is_wanted_while_its_panel_is_on_screen_and_keeps_its_room)
{
	struct snapshot *idle[] = { scene_new(2, 0), scene_new(2, 2) };

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		rows_each(idle[i]->gpus, gpu)
			gpu->grbm.count = gpu->grbm2.count = 0;
	struct rig rig = start(idle[0]);

	assert_int_equal(rig.ui->needs.grbm_gpus, 0);
	resize(&rig, 120, 40);
	assert_hides(rig, "GRBM");
	assert_int_equal(rig.ui->needs.grbm_gpus, 1);
	show(&rig, scene_new(2, 1));
	int line = find(&rig, "GRBM").y;

	show(&rig, idle[1]);
	assert_shows(rig, "only under load");
	assert_int_equal(find(&rig, "GRBM").y, line);
	type(&rig, "1");
	assert_int_equal(rig.ui->needs.grbm_gpus, 2);
	type(&rig, "?");
	assert_int_equal(rig.ui->needs.grbm_gpus, 0);
	type(&rig, "?z");
	assert_int_equal(rig.ui->needs.grbm_gpus, 0);
	stop(&rig);
}

TEST(a_fault_is_a_finding_for_five_minutes_and_stays_in_the_events)
{
	struct snapshot *snapshot = scene_busy(1, 0);

	snapshot->events.items[0].kind = EVENT_VM_FAULT;
	snapshot->events.items[0].detail = "GPU page fault";
	struct rig rig = start(snapshot);

	show(&rig, scene_new(1, 30));
	assert_shows(rig, "▲ PID 400 (stuck), 30 s ago: GPU page fault");
	show(&rig, scene_new(1, 301));
	assert_hides(rig, "ago: GPU page fault");
	type(&rig, "\t\t\t");
	assert_shows(rig, "vm_fault");
	stop(&rig);
}

TEST(the_cursor_follows_its_process_and_not_its_pid)
{
	struct rig rig = start(scene_busy(1, 0));
	struct snapshot *next = scene_busy(1, 1);

	type(&rig, "jj");
	next->processes.items[1].gpu_percent = 99;
	next->processes.items[1].start_time += 0.009;
	show(&rig, next);
	assert_cursor(rig, "game");
	assert_int_equal(rig.ui->list.cursor, 1);
	type(&rig, " ");
	next = scene_busy(1, 2);
	next->processes.items[1].start_time += 50;
	show(&rig, next);
	assert_cursor(rig, "train");
	assert_hides(rig, "selected");
	stop(&rig);
}

TEST(a_filter_hides_the_others_everywhere)
{
	struct rig rig = start(scene_busy(2, 0));

	resize(&rig, 200, 60);
	type(&rig, "jjjfvram>2G\n");
	assert_cursor(rig, "train");
	assert_shows(rig, "Not listed");
	for (int tab = 0; tab < TAB_COUNT; tab++, type(&rig, "\t")) {
		assert_hides(rig, "(stuck)");
		assert_hides(rig, " 400 ");
		assert_hides(rig, "gemm_tile");
	}
	type(&rig, "f\025colour=red\n");
	assert_shows(rig, "there is no field 'colour'");
	type(&rig, "\033");
	assert_shows(rig, "gemm_tile");
	stop(&rig);
}

TEST(video_work_on_a_unified_ring_is_not_called_encoding)
{
	for (int unified = 0; unified <= 1; unified++) {
		struct snapshot *snapshot = scene_new(1, 0);
		struct process_row *player = scene_process(snapshot, 100, "player", 0);

		player->percent[ENGINE_ENCODE] = player->busy_seconds_total[ENGINE_ENCODE] = 37;
		snapshot->gpus.items[0].vcn_unified = unified;
		struct rig rig = start(snapshot);

		type(&rig, "M");
		assert_shows(rig, unified ? "VCN▼" : "ENC▼");
		assert_int_equal(find(&rig, "▼").x, find(&rig, "37%").x + 3);
		type(&rig, "s");
		assert_shown(rig, !unified, "ENC ");
		type(&rig, "qi");
		assert_shows(rig, unified ? "VCN         37.0s" : "Encode      37.0s");
		stop(&rig);
	}
}

TEST(with_several_gpus_a_finding_says_which)
{
	struct rig rig = start(scene_busy(2, 0));

	assert_shows(rig,
		     "◆ GPU 1: PID 500 (server) is holding 6.0 GiB and idle for at least 12 s");
	stop(&rig);
}

TEST(an_exited_process_is_dimmed)
{
	struct snapshot *snapshot = scene_busy(1, 0);

	scene_process(snapshot, 900, "brief", 0)->exited = 1;
	struct rig rig = start(snapshot);

	show(&rig, scene_busy(1, 1));
	assert_int_equal(style_of(&rig, "brief").ink, INK_MUTED);
	assert_int_equal(style_of(&rig, "game").ink, INK_TEXT);
	stop(&rig);
}

TEST(a_panel_with_no_room_takes_anothers_place)
{
	struct rig rig = start(scene_busy(1, 0));

	assert_hides(rig, "Graphics Pipe");
	type(&rig, "b");
	assert_shows(rig, "Graphics Pipe");
	type(&rig, "bm");
	assert_shows(rig, "metric_00");
	assert_hides(rig, "metric_89");
	type(&rig, "}}}}}}}}");
	assert_shows(rig, "metric_89");
	type(&rig, "m");
	assert_shows(rig, "Unattributed");
	assert_hides(rig, "Graphics Pipe");
	stop(&rig);
}

TEST(a_panned_graph_stands_still)
{
	struct rig rig = start(NULL);

	for (int second = 0; second <= 20; second++)
		show(&rig, scene_new(1, second));
	type(&rig, ",");
	assert_shows(rig, "busy 95%");
	show(&rig, scene_new(1, 21));
	assert_shows(rig, "busy 95%");
	assert_shows(rig, "-11s, r: live");
	type(&rig, "r");
	assert_shows(rig, "busy 27%");
	stop(&rig);
}

TEST(ioctls_are_wanted_only_while_their_table_is_on_screen)
{
	struct rig rig = start(scene_busy(1, 0));

	assert_false(rig.ui->needs.ioctls);
	click(&rig, "Ioctls");
	assert_true(rig.ui->needs.ioctls);
	type(&rig, "?");
	assert_false(rig.ui->needs.ioctls);
	type(&rig, "?F");
	assert_false(rig.ui->needs.ioctls);
	stop(&rig);
}

TEST(kfd_activity_is_wanted_only_while_it_is_shown_or_filtered_by)
{
	struct rig rig = start(scene_busy(1, 0));
	size_t column = table_find(&process_table, "cu_occupancy") - process_table.fields;

	resize(&rig, 300, 60);
	assert_false(rig.ui->needs.kfd_activity);
	type(&rig, "i");
	assert_true(rig.ui->needs.kfd_activity);
	type(&rig, "i");
	assert_false(rig.ui->needs.kfd_activity);
	type(&rig, "fcu_occupancy>0\n");
	assert_true(rig.ui->needs.kfd_activity);
	handle(&rig, INPUT_ESCAPE, 0, 0);
	assert_false(rig.ui->needs.kfd_activity);
	rig.ui->settings.tabs[TAB_PROCESSES].columns[column] = COLUMN_SHOWN;
	show(&rig, scene_busy(1, 1));
	assert_shows(rig, "CUS");
	assert_true(rig.ui->needs.kfd_activity);
	type(&rig, "F");
	assert_false(rig.ui->needs.kfd_activity);
	stop(&rig);
}

TEST(an_identifier_is_whole_or_marked_as_cut_at_any_width)
{
	static const char pod[] = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0";
	struct snapshot *snapshot = scene_busy(2, 0);
	int pods = 0, addresses = 0;

	rows_each(snapshot->processes, process) {
		process->pod_uid = pod;
		process->slurm_job = "1234567890123";
	}
	snapshot->gpus.items[0].pci = "10000:c3:00.1";
	struct rig rig = start(snapshot);

	for (int width = 20; width < 300; width++) {
		resize(&rig, width, 30);
		pods += !!strstr(rig.text, "0f1e");
		addresses += !!strstr(rig.text, "10000:");
		assert_shown(rig, !!strstr(rig.text, "0f1e"), "0f1e2d3c…");
		assert_shown(rig, !!strstr(rig.text, "10000:"), "10000:c3:00.1");
		assert_shown(rig, !!strstr(rig.text, "12345"), "1234567890123");
	}
	assert_true(pods && addresses);
	resize(&rig, 80, 100);
	type(&rig, "i");
	assert_shows(rig, pod);
	assert_shows(rig, "1234567890123");
	stop(&rig);
}

TEST(the_mouse_sorts_selects_focuses_and_presses_keys)
{
	struct rig rig = start(scene_busy(2, 0));

	resize(&rig, 100, 24);
	click(&rig, "CPU KERNEL");
	assert_shows(rig, "CPU▼");
	click(&rig, "1 server");
	assert_cursor(rig, "server");
	click(&rig, "1 server");
	assert_shows(rig, "Inspect server");
	click(&rig, "Esc Close");
	handle(&rig, INPUT_WHEEL_UP, 5, rig.ui->layout.list.y);
	assert_cursor(rig, "stuck");
	click(&rig, "1 RX 7900");
	assert_hides(rig, "game");
	click(&rig, "Quit");
	assert_true(rig.ui->quit);
	stop(&rig);
}

TEST(an_npu_gets_a_table_and_a_tab)
{
	struct rig rig = start(scene_busy(1, 0));
	struct snapshot *next = scene_busy(1, 1);
	struct npu_row *npu = rows_add(&next->arena, &next->npus.any, &npu_table);
	struct npu_process_row *user =
		rows_add(&next->arena, &next->npu_processes.any, &npu_process_table);

	assert_hides(rig, "NPU");
	npu->name = "RyzenAI-npu4";
	user->pid = 77;
	user->name = "whisper";
	show(&rig, next);
	handle(&rig, INPUT_BACK_TAB, 0, 0);
	assert_shows(rig, "RyzenAI-npu4");
	assert_shows(rig, "whisper");
	stop(&rig);
}

TEST(enter_on_a_finding_goes_to_its_cause_even_through_a_filter)
{
	struct snapshot *snapshot = scene_new(1, 0);
	struct process_row *victim = scene_process(snapshot, 200, "game", 0);

	victim->state = STATE_WAITING;
	victim->state_seconds = 9;
	victim->cause_pid = 300;
	scene_process(snapshot, 300, "hog", 0)->state = STATE_RUNNING;
	struct rig rig = start(snapshot);

	assert_shows(rig, "» 300");
	type(&rig, "fgame\n!\n");
	assert_shows(rig, "Inspect hog (300)");
	type(&rig, "qj");
	assert_cursor(rig, "game");
	click(&rig, "waiting behind");
	assert_shows(rig, "Inspect hog (300)");
	stop(&rig);
}

TEST(a_troubled_owner_comes_first)
{
	struct snapshot *snapshot = scene_busy(1, 0);

	snapshot->processes.items[2].user = "carol";
	struct rig rig = start(snapshot);

	type(&rig, "o");
	assert_shows(rig, "▲ carol");
	assert_true(find(&rig, "carol").y < find(&rig, "alice").y);
	type(&rig, "\n");
	assert_cursor(rig, "stuck");
	stop(&rig);
}

TEST(a_rocm_job_never_reads_as_no_compute)
{
	struct snapshot *snapshot = scene_new(1, 0);
	struct process_row *rocm = scene_process(snapshot, 200, "train", 0);

	rocm->queues = 1;
	rocm->percent[ENGINE_COMPUTE] = 0;
	rocm->gpu_percent = rocm->kfd_busy_percent = rocm->cpu_percent = 97;
	struct process_row *game = scene_process(snapshot, 300, "game", 0);

	game->gpu_percent = game->percent[ENGINE_COMPUTE] = game->cpu_percent = 3;
	struct rig rig = start(snapshot);

	resize(&rig, 200, 8);
	assert_shows(rig, "COMP");
	assert_shows(rig, "~97%");
	assert_hides(rig, " 0%");
	stop(&rig);
}

TEST(kernels_that_begin_alike_are_cut_where_they_differ)
{
	struct snapshot *snapshot = scene_new(1, 0);
	const struct process_row *process = scene_process(snapshot, 200, "mixbench", 0);

	for (int i = 0; i < 2; i++) {
		struct kernel_row *row =
			scene_detail(snapshot, &snapshot->top_kernels.any, &kernel_table, process);

		row->kernel = arena_printf(
			&snapshot->arena,
			"void benchmark_func<HIP_vector_type<float, 2u>, 256, 8u, %du>(float*)",
			64 + i);
	}
	struct rig rig = start(snapshot);

	type(&rig, "\t\t");
	assert_shows(rig, "benchmark_func<");
	assert_shows(rig, ",8u,64u>");
	assert_shows(rig, ",8u,65u>");
	type(&rig, "\n");
	assert_shows(rig, "void benchmark_func<HIP_vector_type<float, 2u>, 256, 8u, 64u>(float*)");
	stop(&rig);
}

TEST(every_other_sample_moves_no_chart)
{
	struct rig rig = start(NULL);
	int moves = 0;

	for (int second = 0; second < 60; second++)
		show(&rig, scene_new(1, second));
	struct rect chart = rect_inset(screen_place_of(rig.ui, PANEL_GPU_HISTORY), 8, 1);

	for (int second = 60; second < 70; second++) {
		struct cell before[80 * 24];
		bool moved = false;

		memcpy(before, rig.ui->canvas.cells, sizeof(before));
		show(&rig, scene_new(1, second));
		for (int i = 0; i < 80 * 24; i++)
			moved |= rect_contains(chart, i % 80, i / 80) &&
				 (before[i].character & ~0xff) == BRAILLE_BLANK &&
				 before[i].character != rig.ui->canvas.cells[i].character;
		moves += moved;
	}
	assert_int_equal(moves, 5);
	stop(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(the_first_screen_says_who_uses_the_gpu_and_what_is_wrong),
		RUN(trouble_does_not_push_the_monitors_own_limits_off_the_screen),
		RUN(a_process_on_two_gpus_is_counted_once),
		RUN(the_tick_is_only_for_a_monitor_that_can_see),
		RUN(grbm_is_wanted_while_its_panel_is_on_screen_and_keeps_its_room),
		RUN(a_fault_is_a_finding_for_five_minutes_and_stays_in_the_events),
		RUN(the_cursor_follows_its_process_and_not_its_pid),
		RUN(a_filter_hides_the_others_everywhere),
		RUN(video_work_on_a_unified_ring_is_not_called_encoding),
		RUN(with_several_gpus_a_finding_says_which),
		RUN(an_exited_process_is_dimmed),
		RUN(a_panel_with_no_room_takes_anothers_place),
		RUN(a_panned_graph_stands_still),
		RUN(ioctls_are_wanted_only_while_their_table_is_on_screen),
		RUN(kfd_activity_is_wanted_only_while_it_is_shown_or_filtered_by),
		RUN(an_identifier_is_whole_or_marked_as_cut_at_any_width),
		RUN(the_mouse_sorts_selects_focuses_and_presses_keys),
		RUN(enter_on_a_finding_goes_to_its_cause_even_through_a_filter),
		RUN(a_rocm_job_never_reads_as_no_compute),
		RUN(kernels_that_begin_alike_are_cut_where_they_differ),
		RUN(every_other_sample_moves_no_chart),
		RUN(a_troubled_owner_comes_first),
		RUN(an_npu_gets_a_table_and_a_tab),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
