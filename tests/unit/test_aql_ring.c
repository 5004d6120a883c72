// SPDX-License-Identifier: MIT
/* A ring in a memfd, with the test as the program and the firmware. Kernel N is at address N. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/queue/progress.h"
#include "unit.h"
#include "util/file.h"

#define WRITE_POINTER 56
#define READ_POINTER 128
#define RING 0x1000
#define SLOTS 64
#define MEMORY_BYTES (RING + SLOTS * AQL_PACKET_BYTES)
#define KERNELS 8
#define BARRIER 0
#define LAG_PACKETS 8

static char *bytes;
static struct aql_packet *slots;
static uint64_t *read_index, *write_index;
static struct memory memory;
static struct queue_record queue;
static struct aql_ring ring;
static struct progress progress;
static struct aql_harvest harvest;
static uint64_t now_ns, finished, lag, next_index;
static uint64_t ran[KERNELS], counted[KERNELS], past, least_ns;

static void take(void *context __attribute__((unused)), const struct finished_dispatch *dispatches,
		 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		assert_in_range(dispatches[i].dispatch.kernel_object, 1, KERNELS - 1);
		assert_true(dispatches[i].index >= next_index);
		next_index = dispatches[i].index + 1;
		counted[dispatches[i].dispatch.kernel_object]++;
		past += dispatches[i].is_past;
		least_ns = dispatches[i].least_ns;
	}
}

static void start(uint64_t packets_of_lag)
{
	memset(bytes, 0, MEMORY_BYTES);
	for (int i = 0; i < SLOTS; i++)
		slots[i].type = AQL_INVALID;
	queue = (struct queue_record){ .type = QUEUE_AQL,
				       .ring_address = RING,
				       .ring_bytes = SLOTS * AQL_PACKET_BYTES,
				       .read_pointer = READ_POINTER,
				       .write_pointer = WRITE_POINTER };
	aql_ring_clear(&ring);
	progress = (struct progress){ 0 };
	harvest = (struct aql_harvest){ .take = take };
	memset(ran, 0, sizeof(ran));
	memset(counted, 0, sizeof(counted));
	finished = past = next_index = 0;
	lag = packets_of_lag;
}

static void publish(uint64_t index, uint64_t kernel)
{
	slots[index % SLOTS] = kernel == BARRIER ? (struct aql_packet){ .type = AQL_BARRIER_AND }
						 : (struct aql_packet){ .type = AQL_DISPATCH,
									.workgroup_x = 64,
									.workgroup_y = 1,
									.workgroup_z = 1,
									.kernel_object = kernel };
}

static bool has_room(void)
{
	return *write_index - *read_index < SLOTS;
}

static void enqueue(uint64_t kernel)
{
	assert_true(has_room());
	publish((*write_index)++, kernel);
}

/* The firmware finishes up to so many. */
static void run(int count)
{
	for (; count && finished < *write_index && slots[finished % SLOTS].type != AQL_INVALID;
	     count--) {
		ran[slots[finished % SLOTS].kernel_object]++;
		slots[finished++ % SLOTS].type = AQL_INVALID;
		if (!lag || finished % lag == 0)
			*read_index = finished;
	}
}

static void pass(int count, uint64_t kernel)
{
	while (count--) {
		enqueue(kernel);
		run(1);
	}
}

static enum waves no_waves(void *context __attribute__((unused)),
			   bool to_calibrate __attribute__((unused)))
{
	return WAVES_NONE;
}

static enum activity sample_after(uint64_t ms)
{
	struct ring_view view = { &queue, &memory, .now_ns = now_ns += ms * NS_PER_MS };

	progress_sample_aql(&progress, &view, &ring, &harvest,
			    &(struct wave_probe){ no_waves, NULL });
	return progress.activity;
}

static enum activity sample(void)
{
	return sample_after(200);
}

/* As the probes would copy it, from the packet `first` on. */
static void end_with_tail(uint64_t first)
{
	struct aql_packet packets[2 * SLOTS];
	struct ring_tail tail = { first * AQL_PACKET_BYTES,
				  (*write_index - first) * AQL_PACKET_BYTES, (char *)packets };
	struct ring_view view = { &queue, .tail = &tail, .now_ns = ++now_ns,
				  .read_index = *read_index, .write_index = *write_index };

	for (uint64_t i = first; i < *write_index; i++)
		packets[i - first] = slots[i % SLOTS];
	ring.is_thorough = true;
	assert_true(aql_ring_follow(&ring, &view, &harvest));
}

static void assert_exact(void)
{
	for (int kernel = 1; kernel < KERNELS; kernel++)
		assert_int_equal(counted[kernel], ran[kernel]);
	assert_int_equal(harvest.packets + harvest.past_packets, finished);
	assert_int_equal(harvest.missed + harvest.past_missed, 0);
}

TEST(dispatches_are_counted_by_kernel_as_they_finish_and_barriers_are_not)
{
	start(0);
	for (int i = 0; i < 30; i++)
		enqueue(i % 3);
	sample();
	assert_exact();
	run(10);
	assert_int_equal(sample(), ACTIVITY_BUSY);
	assert_int_equal(progress.running.kernel_object, 1);
	assert_exact();
	run(20);
	pass(30, 5);
	assert_int_equal(sample(), ACTIVITY_IDLE);
	assert_exact();
	assert_int_equal(counted[2], 10);
}

TEST(a_producer_that_keeps_the_ring_full_loses_nothing)
{
	for (uint64_t mode = 0; mode <= LAG_PACKETS; mode += LAG_PACKETS) {
		start(mode);
		for (int turn = 0; turn < 100; turn++) {
			while (has_room())
				enqueue(1 + *write_index % 7);
			sample();
			run(SLOTS / 2 + turn % 17);
		}
		run(SLOTS);
		sample();
		assert_exact();
		assert_true(finished > 50 * SLOTS);
	}
}

TEST(what_was_overwritten_is_missed_and_the_sum_is_exact)
{
	start(0);
	sample();
	pass(1000, 1);
	pass(SLOTS, 2);
	sample();
	assert_int_equal(counted[1], 0);
	assert_int_equal(counted[2], SLOTS);
	assert_int_equal(harvest.missed, 1000);
}

TEST(an_old_queue_has_its_last_lap_counted_as_its_past)
{
	start(0);
	queue.predates_probes = true;
	pass(100, 1);
	sample();
	pass(5, 1);
	sample();
	assert_int_equal(counted[1], SLOTS + 5);
	assert_int_equal(past, SLOTS);
	assert_int_equal(harvest.past_missed, 100 - SLOTS);
	assert_int_equal(harvest.missed, 0);
}

TEST(a_reserved_slot_is_not_taken_for_the_last_laps_packet)
{
	for (int followers = 0; followers < 3; followers++) {
		start(0);
		pass(SLOTS, 1);
		sample();
		uint64_t held = (*write_index)++;

		for (int i = 0; i < followers; i++)
			enqueue(3);
		for (int i = 0; i < 100; i++)
			sample();
		assert_exact();
		assert_true(followers || progress.activity == ACTIVITY_IDLE);
		publish(held, 2);
		sample();
		assert_int_equal(progress.running.kernel_object, 2);
		run(SLOTS);
		sample();
		assert_exact();
		assert_false(ring.lags);
	}
}

TEST(under_a_lagging_index_the_first_valid_header_is_the_head)
{
	for (int seen_before = 0; seen_before <= 1; seen_before++) {
		start(LAG_PACKETS);
		for (int i = 0; i < 5; i++)
			enqueue(i < 3 ? 1 : 2);
		if (seen_before)
			sample();
		run(3);
		ring.is_thorough = true;
		assert_int_equal(sample(), ACTIVITY_BUSY);
		assert_int_equal(progress.running.kernel_object, 2);
		assert_number(progress.backlog_bytes, 2 * AQL_PACKET_BYTES);
		sample();
		sample();
		assert_exact();
		assert_true(ring.lags && !ring.stays_behind && !progress.moved);
		ring.is_thorough = false;
		run(1);
		sample();
		assert_true(progress.moved);
		run(1);
		assert_int_equal(sample(), ACTIVITY_IDLE);
		assert_int_equal(sample(), ACTIVITY_IDLE);
		assert_exact();
		assert_true(ring.stays_behind);
		assert_int_equal(progress.consumed_bytes, 5 * AQL_PACKET_BYTES);
	}
}

TEST(an_old_queue_that_hangs_or_rests_does_not_move_as_its_lag_is_found)
{
	for (int laps = 0; laps <= 1; laps++) {
		for (int hangs = 0; hangs <= 1; hangs++) {
			start(LAG_PACKETS);
			queue.predates_probes = true;
			pass(laps * SLOTS + 3, 1);
			if (hangs)
				enqueue(2);
			for (int i = 0; i < 10; i++) {
				assert_int_equal(sample(), hangs ? ACTIVITY_BUSY : ACTIVITY_IDLE);
				assert_false(progress.moved);
				assert_int_equal(progress.consumed_bytes,
						 finished * AQL_PACKET_BYTES);
			}
			assert_true(ring.lags);
			assert_int_equal(harvest.packets, 0);
			assert_int_equal(harvest.past_packets, finished);
		}
	}
}

TEST(the_tail_brings_what_no_sample_saw)
{
	for (uint64_t mode = 0; mode <= LAG_PACKETS; mode += LAG_PACKETS) {
		start(mode);
		pass(40, 1);
		sample();
		pass(45, 2);
		enqueue(3); /* It never runs. */
		end_with_tail(40);
		assert_exact();
	}
	start(0);
	pass(50, 1);
	end_with_tail(20);
	assert_int_equal(counted[1], 30);
	assert_int_equal(harvest.missed, 20);
}

TEST(memory_that_is_reused_before_the_end_is_heard_of_counts_nothing)
{
	static const uint64_t reused[] = { 0, 3, 0x7f0000001000, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(reused); i++) {
		start(0);
		pass(20, 1);
		sample();
		pass(5, 2);
		*read_index = *write_index = reused[i];
		sample();
		*read_index = *write_index = finished;
		end_with_tail(0);
		assert_exact();
	}
}

static long count_reads(void)
{
	char text[512];

	assert_true(file_read(AT_FDCWD, text, sizeof(text), "/proc/thread-self/io") > 0);
	return strtol(strstr(text, "syscr:") + strlen("syscr:"), NULL, 10);
}

TEST(a_head_that_is_read_again_comes_with_the_new_packets)
{
	start(0);
	pass(10, 1);
	enqueue(2);
	enqueue(2);
	sample();
	run(1);
	enqueue(3);
	ring.is_thorough = true;
	long first = count_reads(), second = count_reads();

	assert_int_equal(sample(), ACTIVITY_BUSY);
	/* The indexes are read before and after the ring. */
	assert_int_equal(count_reads() - second - (second - first), 3);
}

TEST(a_long_dispatch_has_the_time_for_which_it_was_seen)
{
	start(0);
	enqueue(1);
	sample();
	sample_after(300);
	run(1);
	sample_after(1000);
	assert_int_equal(least_ns, 300 * NS_PER_MS);
	pass(1, 1);
	sample();
	assert_int_equal(least_ns, 0);
}

/* Producers reserve and publish in any order, and the firmware and the reader come at random. */
TEST(any_interleaving_is_exact_or_says_what_it_missed)
{
	unsigned int seed = 1;

	for (int round = 0; round < 60; round++) {
		uint64_t held[3] = { 0 }, named = 0, since_sample = 0;
		bool is_slow = round % 3 == 0;

		start(round % 2 * LAG_PACKETS);
		/* Until the lag is known, a full ring can cost the few packets under it. */
		ring.lags = lag && !is_slow;
		for (int step = 0; step < 4000 || held[0] || held[1] || held[2]; step++) {
			uint64_t *producer = &held[rand_r(&seed) % ARRAY_SIZE(held)];

			if (*producer && *producer - 1 - *read_index < SLOTS) {
				publish(*producer - 1, 1 + rand_r(&seed) % (KERNELS - 1));
				*producer = 0;
			} else if (!*producer && step < 4000) {
				*producer = ++*write_index;
			}
			run(rand_r(&seed) % 4 ? 0 : 1 + round % 5);
			if (rand_r(&seed) % 200 && (is_slow || finished - since_sample < SLOTS / 4))
				continue;
			sample_after(1);
			since_sample = finished;
		}
		run(SLOTS);
		*read_index = finished;
		sample();
		if (!is_slow)
			assert_exact();
		for (int kernel = 1; kernel < KERNELS; kernel++) {
			assert_true(counted[kernel] <= ran[kernel]);
			named += counted[kernel];
		}
		assert_int_equal(named + harvest.missed, finished);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(dispatches_are_counted_by_kernel_as_they_finish_and_barriers_are_not),
		RUN(a_producer_that_keeps_the_ring_full_loses_nothing),
		RUN(what_was_overwritten_is_missed_and_the_sum_is_exact),
		RUN(an_old_queue_has_its_last_lap_counted_as_its_past),
		RUN(a_reserved_slot_is_not_taken_for_the_last_laps_packet),
		RUN(under_a_lagging_index_the_first_valid_header_is_the_head),
		RUN(an_old_queue_that_hangs_or_rests_does_not_move_as_its_lag_is_found),
		RUN(the_tail_brings_what_no_sample_saw),
		RUN(memory_that_is_reused_before_the_end_is_heard_of_counts_nothing),
		RUN(a_head_that_is_read_again_comes_with_the_new_packets),
		RUN(a_long_dispatch_has_the_time_for_which_it_was_seen),
		RUN(any_interleaving_is_exact_or_says_what_it_missed),
	};

	memory = (struct memory){ .fd = memfd_create("queue", 0), .size = MEMORY_BYTES };
	if (ftruncate(memory.fd, MEMORY_BYTES))
		return 1;
	bytes = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
	if (bytes == MAP_FAILED)
		return 1;
	slots = (struct aql_packet *)(bytes + RING);
	read_index = (uint64_t *)(bytes + READ_POINTER);
	write_index = (uint64_t *)(bytes + WRITE_POINTER);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
