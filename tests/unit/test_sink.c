// SPDX-License-Identifier: MIT
/* A pipe that nobody reads stands for a disk that does not answer. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output/sink.h"
#include "unit.h"

#define TIMEOUT_NS (60 * NS_PER_SECOND)

static void add_mebibyte(struct sink *sink, char filler)
{
	sink_add(sink, (struct buffer){ memset(xcalloc(MIB, 1), filler, MIB), .size = MIB });
}

static void expect_mebibyte(int fd, char filler)
{
	char block[4096];

	for (size_t left = MIB; left;) {
		ssize_t size = read(fd, block, left < sizeof(block) ? left : sizeof(block));

		assert_true(size > 0 && block[0] == filler && block[size - 1] == filler);
		left -= size;
	}
}

TEST(a_stalled_reader_fills_the_sink_and_then_gets_every_frame)
{
	struct pollfd wake = { .fd = sink_wake_fd(), .events = POLLIN };
	int ends[2], taken = 0;
	char byte;

	assert_int_equal(pipe(ends), 0);
	struct sink *sink = sink_open((struct sink_config){ ends[1], .full_bytes = 8 * MIB });

	while (!sink_is_full(sink))
		add_mebibyte(sink, taken++);
	assert_int_equal(taken, 8);
	assert_false(sink_flush(sink, NS_PER_MS));
	assert_int_equal(poll(&wake, 1, 0), 0);
	for (int i = 0; i < taken; i++)
		expect_mebibyte(ends[0], i);
	assert_int_equal(poll(&wake, 1, TIMEOUT_NS / NS_PER_MS), 1);
	assert_int_equal(sink_close(sink, TIMEOUT_NS), 0);
	assert_int_equal(read(ends[0], &byte, 1), 0);
	close(ends[0]);
}

TEST(what_a_descriptor_that_never_blocks_takes_at_once_keeps_its_order)
{
	int ends[2];
	char text[4] = "";

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	struct sink *sink = sink_open((struct sink_config){ ends[1], MIB, .never_blocks = true });

	sink_add(sink, (struct buffer){ xstrdup("abc"), .size = 3 });
	assert_int_equal(sink_status(sink).moved_ns, 0);
	assert_int_equal(read(ends[0], text, sizeof(text)), 3);
	assert_int_equal(fcntl(ends[0], F_SETFL, 0), 0);
	for (int i = 0; i < 16; i++) {
		add_mebibyte(sink, i);
		if (i)
			expect_mebibyte(ends[0], i - 1);
	}
	expect_mebibyte(ends[0], 15);
	assert_int_equal(sink_close(sink, TIMEOUT_NS), 0);
	assert_int_equal(read(ends[0], text, 1), 0);
	close(ends[0]);
}

TEST(a_failure_is_kept_and_ends_the_writing)
{
	struct sink *sink =
		sink_open((struct sink_config){ open("/dev/full", O_WRONLY), MIB, .gzip = true });

	add_mebibyte(sink, 'a');
	add_mebibyte(sink, 'b');
	assert_true(sink_flush(sink, TIMEOUT_NS));
	assert_int_equal(sink_status(sink).error, ENOSPC);
	assert_false(sink_is_full(sink));
	assert_int_equal(sink_close(sink, TIMEOUT_NS), ENOSPC);
}

TEST(closing_gives_up_on_a_stalled_reader_and_writes_no_more)
{
	char block[4096];
	size_t total = 0;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	struct sink *sink = sink_open((struct sink_config){ ends[1], .full_bytes = MIB });

	add_mebibyte(sink, 'a');
	assert_int_equal(sink_close(sink, 20 * NS_PER_MS), ETIME);
	for (ssize_t size; (size = read(ends[0], block, sizeof(block))) > 0;)
		total += size;
	assert_true(total < MIB);
	close(ends[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(a_stalled_reader_fills_the_sink_and_then_gets_every_frame),
		RUN(what_a_descriptor_that_never_blocks_takes_at_once_keeps_its_order),
		RUN(a_failure_is_kept_and_ends_the_writing),
		RUN(closing_gives_up_on_a_stalled_reader_and_writes_no_more),
	};

	return !sinks_start() || cmocka_run_group_tests(tests, NULL, NULL);
}
