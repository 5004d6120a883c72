// SPDX-License-Identifier: MIT
/* SDMA packets as ROCr writes them, and the direction that two addresses give. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/queue/counting.h"
#include "source/queue/places.h"
#include "source/queue/sdma_ring.h"
#include "unit.h"
#include "util/file.h"
#include "util/hash.h"

#define RING 0x100
#define RING_BYTES 1024
#define HOST 0x7f0000000000
#define VRAM 0x7e0000000000
#define PEER 0x7d0000000000
#define LOW(address) ((uint32_t)(address))
#define HIGH(address) ((uint32_t)((uint64_t)(address) >> 32))

static struct memory memory;
static struct queue_record queue;
static struct sdma_ring ring;
static struct sdma_harvest harvest;
static struct finished_copy copies[64];
static size_t count;
static uint64_t written;

static void take(void *context __attribute__((unused)), const struct finished_copy *copy)
{
	assert_true(count < ARRAY_SIZE(copies));
	copies[count++] = *copy;
}

static void start(const char *gfx_target)
{
	queue = (struct queue_record){ .type = QUEUE_SDMA,
				       .ring_address = RING,
				       .ring_bytes = RING_BYTES,
				       .write_pointer = 8 };
	ring = (struct sdma_ring){ .layout = sdma_layout_of(gfx_target) };
	harvest = (struct sdma_harvest){ .take = take };
	count = written = 0;
}

/* The runtime fills the ring's end with zeros if a submission does not fit there. */
static void submit(const uint32_t *dwords, size_t size)
{
	static const char zeros[RING_BYTES];
	size_t room = RING_BYTES - written % RING_BYTES;

	if (size > room) {
		assert_int_equal(pwrite(memory.fd, zeros, room, RING + written % RING_BYTES), room);
		written += room;
	}
	assert_int_equal(pwrite(memory.fd, dwords, size, RING + written % RING_BYTES), size);
	written += size;
}

#define SUBMIT(...) submit((uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }))
#define COPY(from, to, bytes) 1, (bytes)-1, 0, LOW(from), HIGH(from), LOW(to), HIGH(to)
#define POLL 0xb0000008, 1, 1, 1, 1, 1
#define HDP_FLUSH 8, 0, 0x80000000, 0, 0, 0
#define CACHE_CONTROL 0x111, 1, 1, 1, 1
#define TIMESTAMP 0x20d, 1, 1
#define ATOMIC 0x5e00000a, 1, 1, 1, 1, 1, 1, 1
#define FENCE 5, 1, 1, 1
#define TRAP 6, 1
#define FILL 0x8000000b, 1, 1, 1, 1

static bool follow_to(uint64_t read_index)
{
	const uint64_t indexes[] = { read_index, written };
	struct ring_view view = { &queue, &memory, .now_ns = NS_PER_SECOND };

	assert_int_equal(pwrite(memory.fd, indexes, sizeof(indexes), 0), sizeof(indexes));
	assert_true(ring_read_indexes(&view));
	return sdma_ring_follow(&ring, &view, &harvest);
}

TEST(a_copy_is_found_among_all_that_the_runtime_puts_round_it)
{
	start("gfx1100");
	for (uint64_t i = 0; i < 20; i++) {
		SUBMIT(POLL, POLL, TIMESTAMP, HDP_FLUSH, CACHE_CONTROL, COPY(HOST, VRAM, 1000 + i),
		       CACHE_CONTROL, FILL, ATOMIC, FENCE, TRAP, 2 << 16, 1, 1);
		follow_to(written - 200);
		assert_int_equal(count, i);
		follow_to(written);
		assert_int_equal(count, i + 1);
		assert_true(copies[i].from == HOST && copies[i].to == VRAM);
		assert_int_equal(copies[i].bytes, 1000 + i);
	}
	assert_false(harvest.has_gap || harvest.has_past_gap);
}

TEST(the_parts_of_a_large_copy_are_one_copy)
{
	const uint32_t part = 0x3fffffff;

	start("gfx942");
	SUBMIT(COPY(HOST, VRAM, part), COPY(HOST + part, VRAM + part, part),
	       COPY(HOST + 2ULL * part, VRAM + 2ULL * part, 7), FENCE);
	follow_to(0);
	sdma_ring_note_running(&ring, 100);
	follow_to(28);
	sdma_ring_note_running(&ring, 350);
	follow_to(written);
	assert_int_equal(count, 1);
	assert_int_equal(copies[0].bytes, 2ULL * part + 7);
	assert_int_equal(copies[0].least_ns, 250);
}

TEST(each_generation_has_its_rectangle_and_an_unknown_one_has_nothing)
{
	static const struct {
		const char *target;
		uint64_t bytes;
	} cases[] = { { "gfx90a", 4ULL * 10 * 3 * 2 },
		      { "gfx1030", 4ULL * 10 * 3 * 2 },
		      { "gfx1201", 4ULL * 0x400a * 3 * 0x802 },
		      { "gfx803", 0 },
		      { "gfx1250", 0 },
		      { "", 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		start(cases[i].target);
		SUBMIT(0x401 | 2U << 29, LOW(HOST), HIGH(HOST), 0, 0, 0, LOW(VRAM), HIGH(VRAM), 0,
		       0, 0, 0x4009 | 2 << 16, 0x801);
		assert_int_equal(follow_to(written), cases[i].bytes > 0);
		assert_int_equal(count ? copies[0].bytes : 0, cases[i].bytes);
		assert_true(!count || (copies[0].from == HOST && copies[0].to == VRAM));
	}
}

TEST(a_broadcast_and_a_swap_are_two_copies_each)
{
	start("gfx950");
	SUBMIT(1 | 1 << 27, 99, 0, LOW(HOST), HIGH(HOST), LOW(VRAM), HIGH(VRAM), LOW(PEER),
	       HIGH(PEER), 0x901, 63, 0, LOW(HOST), HIGH(HOST), LOW(VRAM), HIGH(VRAM));
	follow_to(written);
	assert_int_equal(count, 4);
	assert_true(copies[1].from == HOST && copies[1].to == PEER && copies[1].bytes == 100);
	assert_true(copies[3].from == VRAM && copies[3].to == HOST && copies[3].bytes == 64);
}

TEST(after_an_unknown_packet_or_a_lap_the_gap_is_told_and_the_next_copy_counts)
{
	for (int is_lapped = 0; is_lapped <= 1; is_lapped++) {
		start("gfx906");
		follow_to(0);
		for (int i = 0; i < (is_lapped ? 100 : 0); i++)
			SUBMIT(COPY(HOST, VRAM, 5), FENCE);
		if (!is_lapped)
			SUBMIT(0xfe, COPY(HOST, VRAM, 999));
		follow_to(written);
		assert_true(harvest.has_gap);
		for (size_t i = 0; i < count; i++)
			assert_int_equal(copies[i].bytes, 5);
		count = 0;
		SUBMIT(COPY(VRAM, HOST, 77), FENCE);
		follow_to(written);
		assert_true(count == 1 && copies[0].bytes == 77);
	}
}

TEST(buffers_give_the_direction)
{
	struct places places = { 0 };

	places_add_buffer(&places, HOST, MIB, 0, 10);
	places_add_buffer(&places, VRAM, MIB, DEVICE_ID(0, -1), 10);
	places_add_buffer(&places, PEER, MIB, DEVICE_ID(1, -1), 10);
	assert_int_equal(places_direction(&places, HOST + 5, VRAM + MIB - 1, 20), COPY_TO_GPU);
	assert_int_equal(places_direction(&places, VRAM, HOST, 20), COPY_FROM_GPU);
	assert_int_equal(places_direction(&places, VRAM, PEER, 20), COPY_GPU_TO_GPU);
	assert_int_equal(places_direction(&places, HOST, HOST + 64, 20), COPY_OTHER);
	assert_int_equal(places_direction(&places, VRAM + MIB, PEER, 20), COPY_OTHER);
	/* What was pinned for a copy at time 25 is VRAM by the time that we read of it. */
	places_add_buffer(&places, HOST + 4096, 4096, DEVICE_ID(1, -1), 30);
	assert_int_equal(places_direction(&places, HOST + 4096, VRAM, 20), COPY_TO_GPU);
	assert_int_equal(places_direction(&places, HOST + 4096, VRAM, 40), COPY_GPU_TO_GPU);
	assert_int_equal(places_direction(&places, HOST + 8192, VRAM, 40), COPY_TO_GPU);
	places_clear(&places);
}

TEST(a_pin_holds_for_its_copy_and_not_for_what_gets_its_addresses_later)
{
	const uint64_t later_ns = 60 * NS_PER_SECOND;
	struct places places = { 0 };

	places_add_buffer(&places, VRAM, MIB, DEVICE_ID(0, -1), 10);
	places_add_pin(&places, HOST, MIB, 30);
	assert_false(places_want_mappings(&places, VRAM, HOST, 40));
	assert_int_equal(places_direction(&places, VRAM, HOST, 20), COPY_FROM_GPU);
	assert_true(places_want_mappings(&places, VRAM, HOST, later_ns));
	assert_int_equal(places_direction(&places, VRAM, HOST, later_ns), COPY_OTHER);
	places_clear(&places);
}

TEST(mappings_tell_of_host_memory_that_kfd_did_not_allocate)
{
	uint64_t host = (uintptr_t)&ring;
	int self = file_open_dir(AT_FDCWD, "/proc/self");
	struct places places = { 0 };

	places_add_buffer(&places, 4096, 4096, DEVICE_ID(0, -1), 10);
	/* VRAM had these addresses once. */
	places_add_buffer(&places, host, 64, DEVICE_ID(0, -1), 10);
	assert_true(places_want_mappings(&places, host, 4096, clock_now_ns()));
	places_set_mappings(&places, places_read_mappings(self));
	assert_false(places_want_mappings(&places, 1, 4096, places.mapped.read_ns));
	assert_int_equal(places_direction(&places, host, 4096, clock_now_ns()), COPY_TO_GPU);
	assert_int_equal(places_direction(&places, 4096, (uintptr_t)&self, 20), COPY_FROM_GPU);
	places_clear(&places);
	file_close(&self);
}

TEST(a_snapshot_leaves_a_copy_to_the_mappings_that_are_being_read)
{
	for (int has_ended = 0; has_ended < 2; has_ended++) {
		struct queue_samples samples = { .wants_mappings = true };
		struct sampled_device device = { 0 };
		struct packet_record *record = xcalloc(1, sizeof(*record));

		record->copy =
			(struct finished_copy){ .from = (uintptr_t)&ring, .to = 4096, .bytes = 64 };
		samples.copies = (struct packet_log){ record, 1, 1 };
		hash_add(samples.devices, &device);
		places_add_buffer(&samples.places, 4096, 4096, DEVICE_ID(0, -1), 10);
		counting_settle_copies(&samples, UINT64_MAX, !has_ended);
		int self = file_open_dir(AT_FDCWD, "/proc/self");

		places_set_mappings(&samples.places, places_read_mappings(self));
		samples.wants_mappings = false;
		counting_settle_copies(&samples, UINT64_MAX, true);
		assert_number(device.tally.copy_bytes[has_ended ? COPY_OTHER : COPY_TO_GPU], 64);
		HASH_CLEAR(hh, samples.devices);
		places_clear(&samples.places);
		file_close(&self);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(a_copy_is_found_among_all_that_the_runtime_puts_round_it),
		RUN(the_parts_of_a_large_copy_are_one_copy),
		RUN(each_generation_has_its_rectangle_and_an_unknown_one_has_nothing),
		RUN(a_broadcast_and_a_swap_are_two_copies_each),
		RUN(after_an_unknown_packet_or_a_lap_the_gap_is_told_and_the_next_copy_counts),
		RUN(buffers_give_the_direction),
		RUN(a_pin_holds_for_its_copy_and_not_for_what_gets_its_addresses_later),
		RUN(mappings_tell_of_host_memory_that_kfd_did_not_allocate),
		RUN(a_snapshot_leaves_a_copy_to_the_mappings_that_are_being_read),
	};

	memory = (struct memory){ .fd = memfd_create("queue", 0), .size = RING + RING_BYTES };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
