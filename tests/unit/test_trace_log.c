// SPDX-License-Identifier: MIT
/* Records, as the probes would send them, through to filtered lines and to Perfetto's events. */
#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/query.h"
#include "output/trace.h"
#include "output/trace_lines.h"
#include "scene.h"
#include "source/sources.h"
#include "source/state/job_cause.h"

#define GPU DEVICE_ID(0, NO_PARTITION)

static const struct owner game = { 100 * NS_PER_SECOND, 4711, GPU };
static struct sources sources;
static struct tracker *const tracker = &sources.tracker;
static struct trace_log *const records = &sources.attachment.trace;
static struct snapshot *snapshot;
static struct probes probes;

static int open_sources(void **state __attribute__((unused)))
{
	struct collector_config config = { .sysroot = "tests/fixtures/kfd",
					   .no_bpf = true,
					   .stall_seconds = 5,
					   .search_seconds = 5 };

	if (sources_open(&sources, &config))
		return -1;
	sources_start(&sources);
	return 0;
}

static int close_sources(void **state __attribute__((unused)))
{
	snapshot_free(snapshot);
	snapshot = NULL;
	sources_close(&sources);
	return 0;
}

static void send_free(struct owner owner)
{
	struct trace_record record = { .kind = TRACE_FREE,
				       .end_ns = clock_now_ns(),
				       .owner = owner };

	trace_log_receive(records, &record, sizeof(record));
}

static void send_job(struct traced_job job)
{
	job.record.kind = TRACE_JOB;
	job.record.owner = game;
	tracker->probes = &probes;
	trace_log_receive(records, &job, sizeof(job));
	tracker->probes = NULL;
}

/* The snapshot lists no process. */
static size_t take_lines(struct query query, const char *filter)
{
	struct filter_error error;

	snapshot_free(snapshot);
	snapshot = scene_new(1, 1);
	trace_log_fill(records, snapshot);
	assert_true(filter_parse(&query.filter, filter, &error));
	query_apply(&query, snapshot);
	trace_log_begin_round(records);
	return snapshot->trace.count;
}

static struct process *read_game(void)
{
	struct process *process = tracker_process(tracker, &game);

	text_copy(process->name, sizeof(process->name), "game");
	text_copy(process->owner.slurm_job, sizeof(process->owner.slurm_job), "912");
	process->command = xstrdup("game --level 3");
	process->uid = 1234;
	process->read_ns = clock_now_ns();
	process_account(process, GPU);
	return process;
}

static struct query of_user(const char *user)
{
	struct query query = { .user_count = 1 };

	text_copy(query.users[0], sizeof(query.users[0]), user);
	return query;
}

TEST(a_new_process_s_lines_wait_until_a_filter_can_judge_them)
{
	send_free(game);
	assert_int_equal(take_lines(of_user("1234"), ""), 0);
	read_game();
	send_free(game);
	assert_int_equal(take_lines(of_user("1234"), ""), 2);
}

TEST(a_line_waits_for_one_snapshot_at_most_and_none_overtakes_it)
{
	send_free(game);
	send_free((struct owner){ .device = GPU });
	assert_int_equal(take_lines((struct query){ 0 }, ""), 0);
	assert_int_equal(take_lines((struct query){ 0 }, ""), 2);
	assert_number(snapshot->trace.items[0].pid, game.tgid);
}

TEST(a_process_that_is_gone_keeps_its_owner)
{
	struct process *process = read_game();

	take_lines((struct query){ 0 }, "");
	tracker_end_process(tracker, process);
	tracker_reap(tracker);
	assert_null(tracker_find(tracker, &game));
	send_free(game);
	assert_int_equal(take_lines(of_user("1234"), "slurm_job=912 level"), 1);
	send_free(game);
	assert_int_equal(take_lines(of_user("1235"), ""), 0);
	send_free(game);
	assert_int_equal(take_lines((struct query){ 0 }, "slurm_job=913"), 0);
}

TEST(a_job_that_never_ran_has_no_run_time_and_no_slice)
{
	uint64_t now = clock_now_ns(), ms = NS_PER_MS;
	struct tracer *tracer = tracer_new();
	char text[32768] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	read_game();
	send_job(
		(struct traced_job){ .record = { .start_ns = now, .end_ns = now, .result = -ESRCH },
				     .queued_ns = now - 30 * ms });
	send_job((struct traced_job){ .record = { .start_ns = now - ms, .end_ns = now },
				      .queued_ns = now - 3 * ms,
				      .written_ns = now - ms });
	assert_int_equal(take_lines((struct query){ 0 }, ""), 2);
	const struct trace_row *killed = snapshot->trace.items;

	assert_number(killed->wait_seconds, 0.03);
	assert_true(isnan(killed->run_seconds) && !killed->cause);
	trace_line_text(out, killed);
	trace_print(out, snapshot, tracer);
	tracer_free(tracer);
	fclose(out);
	assert_non_null(strstr(text, " ended with ESRCH before it ran\n"));
	assert_non_null(strstr(text, "\"name\":\"ESRCH\",\"s\":\"t\""));
	assert_non_null(
		strstr(text, "\"name\":\"running\",\"cat\":\"job\",\"id2\":{\"local\":1}}"));
	assert_null(strstr(text, "\"job\":2"));
}

/* Perfetto would stack slices of no length, and bind all their arrows to the last. */
TEST(jobs_that_take_no_time_get_slices_one_after_another)
{
	uint64_t now = clock_now_ns();
	struct tracer *tracer = tracer_new();
	char text[32768] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	double last_us = 0;
	int slices = 0;

	read_game();
	for (int i = 0; i < 3; i++)
		send_job((struct traced_job){ .record = { .start_ns = now, .end_ns = now },
					      .queued_ns = now,
					      .written_ns = now });
	take_lines((struct query){ 0 }, "");
	trace_print(out, snapshot, tracer);
	tracer_free(tracer);
	fclose(out);
	for (const char *at = text; (at = strstr(at + 1, "\"ph\":\"X\"")); slices++) {
		double start_us = strtod(strstr(at, "\"ts\":") + strlen("\"ts\":"), NULL);

		assert_true(start_us > last_us);
		assert_int_equal(strtol(strstr(at, "\"dur\":") + strlen("\"dur\":"), NULL, 10), 1);
		last_us = start_us;
	}
	assert_int_equal(slices, 3);
}

#define WITH_SOURCES(test) cmocka_unit_test_setup_teardown(test, open_sources, close_sources)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SOURCES(a_new_process_s_lines_wait_until_a_filter_can_judge_them),
		WITH_SOURCES(a_line_waits_for_one_snapshot_at_most_and_none_overtakes_it),
		WITH_SOURCES(a_process_that_is_gone_keeps_its_owner),
		WITH_SOURCES(a_job_that_never_ran_has_no_run_time_and_no_slice),
		WITH_SOURCES(jobs_that_take_no_time_get_slices_one_after_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
