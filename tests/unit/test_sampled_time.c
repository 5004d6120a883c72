// SPDX-License-Identifier: MIT
/* The queues of a made-up job, sampled at their rate and for each snapshot, on a made-up clock. */
#include <sys/param.h>

#include "source/queue/sampled_time.h"
#include "unit.h"
#include "util/hash.h"

#define RUNS 400
#define MS NS_PER_MS
#define SETTLED_NS (30 * NS_PER_SECOND)
#define POINT_MS (2.0 * SETTLED_NS / MS / 100)

struct job {
	uint64_t kernel_ns;
	uint64_t other_kernel_ns;   /* If it is not 0, each second second has these. */
	uint64_t rest_ns, cycle_ns; /* Each cycle ends with a rest. */
	uint64_t end_ns;
	enum {
		RUNS_EMPTY,
		IS_EVICTED,
		IS_DESTROYED
	} end;
	unsigned int depth;
	const struct job *beside; /* It has another queue of the process. */
	struct sample_demand demand;
};

struct outcome {
	double samples_per_second; /* Of its own, once it has settled. */
	double error_ms;	   /* Of the device's busy time. */
	double queue_error_ms, bias_ms, beside_bias_ms;
};

static uint64_t worked_ns(const struct job *job, uint64_t at_ns)
{
	uint64_t ns = at_ns < job->end_ns ? at_ns : job->end_ns;

	if (!job->cycle_ns)
		return ns;
	uint64_t work_ns = job->cycle_ns - job->rest_ns, part_ns = ns % job->cycle_ns;

	return ns / job->cycle_ns * work_ns + (part_ns < work_ns ? part_ns : work_ns);
}

static uint64_t packets_after(const struct job *job, uint64_t ns)
{
	if (!job->other_kernel_ns)
		return ns / job->kernel_ns;
	uint64_t part_ns = ns % (2 * NS_PER_SECOND);
	uint64_t other_ns = ns / (2 * NS_PER_SECOND) * NS_PER_SECOND +
			    (part_ns > NS_PER_SECOND ? part_ns - NS_PER_SECOND : 0);

	return (ns - other_ns) / job->kernel_ns + other_ns / job->other_kernel_ns;
}

static struct progress look_at(const struct job *job, uint64_t at_ns, uint64_t position)
{
	bool is_busy = worked_ns(job, at_ns + 1) > worked_ns(job, at_ns);
	struct progress progress = {
		.position = packets_after(job, worked_ns(job, at_ns)) * AQL_PACKET_BYTES,
		.backlog_bytes = is_busy * job->depth * AQL_PACKET_BYTES,
		.activity = is_busy ? ACTIVITY_BUSY : ACTIVITY_IDLE,
	};

	progress.moved = progress.position != position;
	return progress;
}

struct process {
	struct sampled_queue queues[2];
	struct sampled_device device;
	struct queue_samples samples;
	struct sampled_time time;
};

static void sample(struct process *process, const struct job *job, uint64_t start_ns, uint64_t now)
{
	struct sampled_queue *queue = process->queues, copies[] = { queue[0], queue[1] };
	bool has_ended = now - start_ns >= job->end_ns;

	copies[0].progress = look_at(job, now - start_ns, queue[0].progress.position);
	if (job->beside)
		copies[1].progress =
			look_at(job->beside, now - start_ns, queue[1].progress.position);
	process->samples.is_evicted = has_ended && job->end == IS_EVICTED;
	if (process->samples.is_evicted)
		copies[0].progress = queue->progress;
	if (has_ended && job->end == IS_DESTROYED && process->samples.queues) {
		struct queue_ending ending = { .has_indexes = true,
					       .read_index = packets_after(job, job->end_ns),
					       .pace = queue->pace };

		HASH_CLEAR(hh, process->samples.queues);
		sampled_time_end(&process->time, &process->samples, &ending, now);
	}
	sampled_time_add(&process->time, &process->samples, copies, 1 + !!job->beside, now);
}

static double error_ms(const struct activity_times *times, const struct job *job)
{
	return job ? ((double)times->ns[ACTIVITY_BUSY] - worked_ns(job, job->end_ns)) / MS : 0;
}

static struct outcome watch(const struct job *job, uint64_t start_ns)
{
	struct process process = { .device.times.latest = ACTIVITY_BUSY,
				   .samples.demand = job->demand,
				   .time.last_sample_ns = start_ns };
	uint64_t now = start_ns, end_ns = start_ns + job->end_ns, own = 0;

	for (int i = 0; i < 2; i++) {
		process.queues[i] = (struct sampled_queue){ .key.id = i,
							    .record.type = QUEUE_AQL,
							    .times.latest = ACTIVITY_BUSY };
		hash_add(process.samples.queues, &process.queues[i]);
	}
	hash_add(process.samples.devices, &process.device);
	sample_rate_start(&process.time.rate, now);
	while (now < end_ns + NS_PER_SECOND) {
		uint64_t tick = sample_rate_next_ns(&process.time.rate, now, process.time.flow);
		uint64_t next = MIN(tick, (now / NS_PER_SECOND + 1) * NS_PER_SECOND);

		process.time.wait_ns = tick - now;
		/* The probes tell of a queue's end at once. */
		now = job->end == IS_DESTROYED && now < end_ns ? MIN(next, end_ns) : next;
		own += now == tick && now - start_ns > SETTLED_NS && now < end_ns;
		sample(&process, job, start_ns, now);
	}
	HASH_CLEAR(hh, process.samples.queues);
	HASH_CLEAR(hh, process.samples.devices);
	double error = error_ms(&process.device.times, job);

	return (struct outcome){ 1e9 * own / (job->end_ns - SETTLED_NS), error,
				 error_ms(&process.queues[0].times, job), error,
				 error_ms(&process.queues[1].times, job->beside) };
}

/* The errors are the means of their sizes. */
static struct outcome watch_often(struct job job)
{
	struct outcome mean = { 0 };

	job.end_ns = 2 * SETTLED_NS;
	for (uint64_t run = 1; run <= RUNS; run++) {
		struct outcome outcome = watch(&job, run * 7654321987);

		mean.samples_per_second += outcome.samples_per_second / RUNS;
		mean.error_ms += fabs(outcome.error_ms) / RUNS;
		mean.beside_bias_ms += outcome.beside_bias_ms / RUNS;
		mean.bias_ms += outcome.bias_ms / RUNS;
		mean.queue_error_ms += fabs(outcome.queue_error_ms) / RUNS;
	}
	return mean;
}

static double rate_of(struct job job)
{
	return watch_often(job).samples_per_second;
}

TEST(only_an_even_pace_with_work_in_reserve_halves_the_rate)
{
	assert_near(rate_of((struct job){ 40 * MS, .depth = 4 }), 2.5, 0.1);
	assert_near(rate_of((struct job){ MS / 100, .depth = 4 }), 2.5, 0.1);
	assert_near(rate_of((struct job){ 40 * MS, .depth = 1 }), 5, 0.1);
	assert_near(rate_of((struct job){ 100 * MS, .depth = 4 }), 5, 0.1);
	assert_near(rate_of((struct job){ MS, 2 * MS, .depth = 4 }), 5, 0.1);
}

TEST(the_views_demand_reaches_the_rate)
{
	assert_near(rate_of((struct job){ 40 * MS, .depth = 4, .demand.wants_top_kernels = true }),
		    10, 0.1);
	assert_near(rate_of((struct job){ NS_PER_SECOND, .depth = 2 }), 2.5, 0.2);
	assert_near(rate_of((struct job){ NS_PER_SECOND, .depth = 2,
					  .demand.snapshot_period_ns = NS_PER_SECOND }),
		    0.85, 0.1);
}

TEST(the_count_places_the_end_of_even_work_better_than_twice_the_samples)
{
	struct outcome uneven = watch_often((struct job){ MS, 2 * MS, .depth = 4 });
	struct outcome even = watch_often((struct job){ 40 * MS, .depth = 4 });

	assert_near(uneven.error_ms, 55, 10);
	assert_near(even.error_ms, 10, 3);
	assert_near(even.queue_error_ms, even.error_ms, 0.01);
	assert_near(watch_often((struct job){ MS, .depth = 4 }).error_ms, 0.25, 0.1);
}

TEST(an_eviction_or_the_end_of_the_queue_loses_no_time)
{
	assert_near(watch_often((struct job){ MS, .end = IS_EVICTED, .depth = 4 }).bias_ms, 0, 15);
	assert_near(watch_often((struct job){ MS, .end = IS_DESTROYED, .depth = 4 }).error_ms, 0,
		    1);
}

/* The queue was busy at the last sample, 100 ms before the next was due. */
static struct activity_times end_after(uint64_t gap_ns, struct kernel *kernel,
				       uint64_t packets_left, bool lags)
{
	struct process process = { .device = { .times.latest = ACTIVITY_BUSY, .lags = lags },
				   .time.wait_ns = 100 * MS };
	struct queue_ending ending = { .has_indexes = true,
				       .write_index = packets_left,
				       .kernel_object = kernel->key };

	hash_add(process.samples.devices, &process.device);
	hash_add(process.samples.kernels.table, kernel);
	sampled_time_end(&process.time, &process.samples, &ending, gap_ns);
	sampled_time_add(&process.time, &process.samples, NULL, 0, gap_ns);
	HASH_CLEAR(hh, process.samples.kernels.table);
	HASH_CLEAR(hh, process.samples.devices);
	return process.device.times;
}

TEST(the_last_kernel_gets_the_time_that_its_gpu_does_as_the_queue_ends)
{
	struct kernel kernel = { .key = 0x1000 };

	assert_int_equal(end_after(80 * MS, &kernel, 0, false).ns[ACTIVITY_BUSY], 40 * MS);
	assert_int_equal(kernel.seen_ns, 40 * MS);
}

TEST(a_job_that_is_killed_at_work_was_busy_to_its_end)
{
	struct kernel kernel = { .key = 0x1000 };

	assert_int_equal(end_after(80 * MS, &kernel, 2, false).ns[ACTIVITY_BUSY], 80 * MS);
	assert_int_equal(kernel.seen_ns, 80 * MS);
}

TEST(packets_behind_a_lagging_index_do_not_show_that_it_was)
{
	struct kernel kernel = { .key = 0x1000 };

	assert_int_equal(end_after(80 * MS, &kernel, 2, true).ns[ACTIVITY_BUSY], 40 * MS);
}

TEST(a_queue_that_ends_while_the_monitor_is_stopped_leaves_that_time_unseen)
{
	struct kernel kernel = { .key = 0x1000 };
	struct activity_times times = end_after(30 * NS_PER_SECOND, &kernel, 2, false);

	assert_int_equal(times.unseen_ns, 30 * NS_PER_SECOND);
	assert_int_equal(times.ns[ACTIVITY_BUSY] + kernel.seen_ns, 0);
}

/* It shares the GPU with the even one, and so does not change the process's activity. */
TEST(a_queue_that_works_in_bursts_is_not_misjudged_beside_an_even_one)
{
	struct job bursts = { MS, .rest_ns = 145 * MS, .cycle_ns = 290 * MS,
			      .end_ns = 2 * SETTLED_NS, .depth = 1 };
	struct outcome outcome = watch_often((struct job){ MS, .depth = 4, .beside = &bursts });

	assert_near(outcome.samples_per_second, 5, 0.1);
	assert_near(outcome.beside_bias_ms / POINT_MS, 0, 1);
}

/* The promise is a standard deviation of under 2 points over 20 s, and these runs have 60. */
TEST(rests_between_even_stretches_keep_the_estimate_within_its_bound)
{
	static const uint64_t cycles_ms[] = { 100, 1000, 3000, 7000, 13000, 29000 };

	for (size_t i = 0; i < ARRAY_SIZE(cycles_ms); i++) {
		for (uint64_t percent = 1; percent <= 16; percent *= 2) {
			struct job job = { MS, .rest_ns = cycles_ms[i] * MS * percent / 100,
					   .cycle_ns = cycles_ms[i] * MS, .depth = 4 };
			struct outcome outcome = watch_often(job);

			assert_near(outcome.error_ms / POINT_MS, 0, 0.9);
			assert_near(outcome.bias_ms / POINT_MS, 0, 0.4);
		}
	}
}

TEST(a_pace_starts_again_when_the_count_stalls_or_goes_back)
{
	for (int64_t step = -10; step <= 0; step += 10) {
		struct pace pace = { 0 };

		for (uint64_t i = 1; i <= 60; i++)
			pace_note(&pace, 10 * i, 100 * MS * i);
		assert_true(pace_is_even(&pace));
		assert_int_equal(pace_ran_ns(&pace, 590, 100 * MS), 50 * MS);
		assert_int_equal(pace_ran_ns(&pace, 9000, 100 * MS), 100 * MS);
		pace_note(&pace, 600 + step, 6100 * MS);
		for (uint64_t i = 62; i <= 300; i++) {
			pace_note(&pace, 10 * i - 10 + step, 100 * MS * i);
			/* It takes four times the 5.9 s of the first stretch. */
			assert_int_equal(pace_is_even(&pace), i >= 61 + 4 * 59);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(only_an_even_pace_with_work_in_reserve_halves_the_rate),
		RUN(the_views_demand_reaches_the_rate),
		RUN(the_count_places_the_end_of_even_work_better_than_twice_the_samples),
		RUN(an_eviction_or_the_end_of_the_queue_loses_no_time),
		RUN(the_last_kernel_gets_the_time_that_its_gpu_does_as_the_queue_ends),
		RUN(a_job_that_is_killed_at_work_was_busy_to_its_end),
		RUN(packets_behind_a_lagging_index_do_not_show_that_it_was),
		RUN(a_queue_that_ends_while_the_monitor_is_stopped_leaves_that_time_unseen),
		RUN(a_queue_that_works_in_bursts_is_not_misjudged_beside_an_even_one),
		RUN(rests_between_even_stretches_keep_the_estimate_within_its_bound),
		RUN(a_pace_starts_again_when_the_count_stalls_or_goes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
