// SPDX-License-Identifier: MIT
#include "output/sink.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>
#include <zlib.h>

#include "util/signals.h"
#include "util/workqueue.h"

/* A write to a pipe returns only when it is done, so small ones tell slow from stalled. */
#define STREAM_WRITE_BYTES (16 * KIB)
#define STALLED_NS (5 * NS_PER_SECOND)
#define RECHECK_NS (250 * NS_PER_MS)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8

struct queued_frame {
	struct buffer text;
	struct queued_frame *prev, *next;
};

struct sink {
	struct work work;
	/* Only the worker changes these two, and the descriptor only at an error or at the end. */
	struct sink_config config;
	off_t whole_bytes;

	pthread_mutex_t lock;
	struct queued_frame *frames; /* The first is being written. */
	struct sink_status status;
	bool wakes, closing;
	atomic_bool abandoned;
};

static atomic_int wake_fd = -1;

static uint64_t do_nothing(struct work *work)
{
	(void)work;
	return WORK_DONE;
}

/* The work queue keeps its first worker, so output is never left with no thread at all. */
bool sinks_start(void)
{
	static struct work trial = { .class = WORK_OUTPUT, .run = do_nothing };
	int error = 0;

	if (wake_fd < 0)
		wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wake_fd < 0)
		error = errno;
	work_submit(&trial, WORK_NOW);
	while (!error && !work_wait(&trial, clock_now_ns() + RECHECK_NS))
		error = work_shortage();
	if (error)
		log_message("cannot start a thread for output: %s", strerror(error));
	return !error;
}

int sink_wake_fd(void)
{
	return wake_fd;
}

static void compress_frame(struct buffer *text)
{
	z_stream stream = { .next_in = (Bytef *)text->bytes, .avail_in = text->size };

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	stream.avail_out = deflateBound(&stream, text->size);
	char *member = xreallocarray(NULL, stream.avail_out, 1);

	/* With that much room, deflate() cannot fail. */
	stream.next_out = (Bytef *)member;
	deflate(&stream, Z_FINISH);
	free(text->bytes);
	*text = (struct buffer){ .bytes = member, .size = stream.total_out };
	deflateEnd(&stream);
}

static int write_frame(struct sink *sink, struct buffer *text)
{
	const struct sink_config *config = &sink->config;
	size_t most = config->is_new_file ? SIZE_MAX : STREAM_WRITE_BYTES;

	if (config->gzip)
		compress_frame(text);
	for (size_t done = 0, left; (left = text->size - done);) {
		if (sink->abandoned)
			return ETIME;
		ssize_t written = write(config->fd, text->bytes + done, left < most ? left : most);
		int error = written < 0 ? errno : 0;

		if (!error) {
			done += written;
			pthread_mutex_lock(&sink->lock);
			sink->status.moved_ns = clock_now_ns();
			pthread_mutex_unlock(&sink->lock);
		} else if (error == EAGAIN) {
			poll(&(struct pollfd){ .fd = config->fd, .events = POLLOUT }, 1, -1);
		} else if (error != EINTR) {
			/* If this fails too, a reader copes with the torn frame. */
			if (config->is_new_file)
				(void)!ftruncate(config->fd, sink->whole_bytes);
			return error;
		}
	}
	sink->whole_bytes += text->size;
	return config->one_frame ? EPIPE : 0;
}

/* A network file system may report a full disk only here. */
static int close_descriptor(struct sink *sink)
{
	int fd = sink->config.fd;

	sink->config.fd = -1;
	return fd > STDERR_FILENO && close(fd) ? errno : 0;
}

static void free_first_frame(struct sink *sink)
{
	struct queued_frame *frame = sink->frames;

	DL_DELETE(sink->frames, frame);
	free(frame->text.bytes);
	free(frame);
}

static uint64_t write_frames(struct work *work)
{
	struct sink *sink = container_of(work, struct sink, work);

	pthread_mutex_lock(&sink->lock);
	for (; sink->frames; free_first_frame(sink)) {
		struct buffer *text = &sink->frames->text;
		size_t size = text->size;

		if (!sink->status.error) {
			pthread_mutex_unlock(&sink->lock);
			int error = write_frame(sink, text);

			pthread_mutex_lock(&sink->lock);
			sink->status.error = error;
		}
		sink->status.waiting_bytes -= size;
	}
	if (sink->wakes)
		eventfd_write(wake_fd, 1);
	sink->wakes = false;
	if (sink->closing || sink->status.error) {
		pthread_mutex_unlock(&sink->lock);
		int error = close_descriptor(sink);

		pthread_mutex_lock(&sink->lock);
		sink->status.error = sink->status.error ?: error;
	}
	pthread_mutex_unlock(&sink->lock);
	return WORK_DONE;
}

static void destroy(struct work *work)
{
	struct sink *sink = container_of(work, struct sink, work);

	close_descriptor(sink);
	while (sink->frames)
		free_first_frame(sink);
	pthread_mutex_destroy(&sink->lock);
	free(sink);
}

struct sink *sink_open(struct sink_config config)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));

	sink->work = (struct work){ .class = WORK_OUTPUT, .run = write_frames, .destroy = destroy };
	sink->config = config;
	pthread_mutex_init(&sink->lock, NULL);
	return sink;
}

/* This spares a worker's wake-up. What is left, and any error, is for the worker. */
static void write_what_fits(struct sink *sink, struct buffer *frame)
{
	struct sink_status status = sink_status(sink);
	ssize_t written = status.waiting_bytes || status.error
				  ? 0
				  : write(sink->config.fd, frame->bytes, frame->size);

	if (written <= 0)
		return;
	frame->size -= written;
	memmove(frame->bytes, frame->bytes + written, frame->size);
}

void sink_add(struct sink *sink, struct buffer frame)
{
	if (sink->config.never_blocks && frame.size)
		write_what_fits(sink, &frame);
	if (!frame.size) {
		free(frame.bytes);
		return;
	}
	struct queued_frame *queued = xcalloc(1, sizeof(*queued));

	queued->text = frame;
	pthread_mutex_lock(&sink->lock);
	if (!sink->frames)
		sink->status.moved_ns = clock_now_ns();
	DL_APPEND(sink->frames, queued);
	sink->status.waiting_bytes += frame.size;
	pthread_mutex_unlock(&sink->lock);
	work_submit(&sink->work, WORK_NOW);
}

bool sink_is_full(struct sink *sink)
{
	pthread_mutex_lock(&sink->lock);
	bool is_full = sink->status.waiting_bytes >= sink->config.full_bytes;

	sink->wakes |= is_full;
	pthread_mutex_unlock(&sink->lock);
	return is_full;
}

struct sink_status sink_status(struct sink *sink)
{
	pthread_mutex_lock(&sink->lock);
	struct sink_status status = sink->status;

	pthread_mutex_unlock(&sink->lock);
	return status;
}

bool sink_is_stalled(struct sink *sink)
{
	struct sink_status status = sink_status(sink);

	return status.waiting_bytes && clock_now_ns() - status.moved_ns > STALLED_NS;
}

bool sink_flush(struct sink *sink, uint64_t timeout_ns)
{
	uint64_t deadline_ns = clock_now_ns() + timeout_ns;

	while (!work_is_idle(&sink->work))
		if (!work_wait(&sink->work, deadline_ns))
			return false;
	return true;
}

bool sink_drain(struct sink *sink)
{
	sigset_t ending = signals_ending(), pending;

	while (!sink_flush(sink, RECHECK_NS)) {
		sigpending(&pending);
		for (int number = 1; number < NSIG; number++)
			if (sigismember(&ending, number) > 0 && sigismember(&pending, number) > 0)
				return sink_flush(sink, NS_PER_SECOND - RECHECK_NS);
	}
	return true;
}

int sink_close(struct sink *sink, uint64_t timeout_ns)
{
	pthread_mutex_lock(&sink->lock);
	sink->closing = true;
	pthread_mutex_unlock(&sink->lock);
	if (timeout_ns)
		work_submit(&sink->work, WORK_NOW);
	bool flushed;

	do
		flushed = sink_flush(sink, timeout_ns);
	while (!flushed && timeout_ns && sink_status(sink).moved_ns + timeout_ns > clock_now_ns());
	int error = sink_status(sink).error ?: flushed ? 0 : ETIME;

	sink->abandoned = true;
	work_release(&sink->work);
	return error;
}
