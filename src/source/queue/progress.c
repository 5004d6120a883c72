// SPDX-License-Identifier: MIT
#include "source/queue/progress.h"

#include <math.h>
#include <sys/param.h>

enum condition {
	CONDITION_EQUAL,
	CONDITION_NOT_EQUAL,
	CONDITION_LESS,
	CONDITION_NOT_LESS
};
#define SIGNAL_KIND_USER 1

/* Barriers and markers that may lie between the read index and the kernel that still runs. */
#define LOOK_BACK_PACKETS AQL_RECENT_PACKETS
/* So many of the waiting packets are searched for one that has a finished packet's signal. */
#define LOOK_AHEAD_PACKETS 1024
/* A kernel has no waves for a moment whenever the firmware reschedules the queues. */
#define WAVELESS_SAMPLES_TO_SETTLE 10
/* Only this many samples of each packet ask for waves to calibrate the timing. */
#define CALIBRATION_SAMPLES 3
#define DWORD_BYTES 4
#define SDMA_POLL 8 /* POLL_REGMEM has this opcode in every generation. */

enum signal_state {
	SIGNAL_UNKNOWN,
	SIGNAL_DONE,
	SIGNAL_PENDING
};

/* One look at one queue. */
struct look {
	struct progress *progress;
	const struct ring_view *view;
	struct aql_ring *ring;
	const struct wave_probe *waves;
	uint64_t head;
	bool is_overtaken; /* The process has written more since the look began. */
	/* What the sample before found. */
	enum index_timing candidate;
	struct dispatch was_running;
};

static void note_move(struct progress *progress)
{
	progress->moved = true;
	progress->settled = false;
	progress->head_samples = progress->waveless_score = 0;
}

void progress_advance(struct progress *progress, const struct queue_record *queue,
		      uint64_t read_index, uint64_t write_index)
{
	uint64_t ring_dwords = queue->ring_bytes / DWORD_BYTES ?: 1;
	uint64_t position = read_index, end = write_index; /* SDMA counts bytes */

	if (queue->type == QUEUE_AQL) {
		position *= AQL_PACKET_BYTES;
		end *= AQL_PACKET_BYTES;
	} else if (queue->type == QUEUE_PM4) {
		/* Dwords. The read index has 32 bits and wraps at the ring's end; the other does
		 * not. */
		uint64_t behind = (write_index - (uint32_t)read_index) % ring_dwords;

		position = (write_index > behind ? write_index - behind : 0) * DWORD_BYTES;
		end *= DWORD_BYTES;
	}
	progress->moved = false;
	if (progress->has_sample && position != progress->position)
		note_move(progress);
	if (position > progress->position &&
	    __builtin_add_overflow(progress->consumed_bytes, position - progress->position,
				   &progress->consumed_bytes))
		progress->consumed_bytes = UINT64_MAX;
	progress->position = position;
	progress->has_sample = true;
	/* A producer takes its index before it waits for room. */
	progress->backlog_bytes = end > position ? fmin(end - position, queue->ring_bytes) : 0;
}

static bool read_packet(const struct look *look, uint64_t index, struct aql_packet *packet)
{
	const struct aql_packet *kept = aql_ring_packet(look->ring, index);

	if (kept)
		*packet = *kept;
	return kept;
}

static bool read_signal(const struct look *look, uint64_t handle, int64_t *value)
{
	int64_t kind_and_value[2];

	if (!handle ||
	    !memory_read(look->view->memory, handle, kind_and_value, sizeof(kind_and_value)))
		return false;
	*value = kind_and_value[1];
	return kind_and_value[0] == SIGNAL_KIND_USER;
}

static enum signal_state signal_state(const struct look *look, uint64_t handle)
{
	int64_t value;

	if (!read_signal(look, handle, &value))
		return SIGNAL_UNKNOWN;
	return value > 0 ? SIGNAL_PENDING : SIGNAL_DONE;
}

static bool value_blocks(const struct look *look, const struct aql_packet *packet)
{
	int64_t value;

	if (!read_signal(look, packet->signal, &value))
		return false;
	value &= packet->mask;
	switch (packet->condition) {
	case CONDITION_EQUAL:
		return value != packet->value;
	case CONDITION_NOT_EQUAL:
		return value == packet->value;
	case CONDITION_LESS:
		return value >= packet->value;
	default:
		return value < packet->value;
	}
}

static bool depends_on(const struct aql_packet *packet, uint64_t signal)
{
	if (packet->type == AQL_VENDOR)
		return packet->vendor_format == AQL_VENDOR_BARRIER_VALUE &&
		       packet->signal == signal;
	for (int i = 0; packet->type != AQL_DISPATCH && i < AQL_DEPENDENCIES; i++)
		if (packet->dependencies[i] == signal)
			return true;
	return false;
}

/*
 * For a host callback HIP starts a marker's signal at 2, and has the next barrier wait for it. The
 * GPU takes it to 1, and the host to 0 after the callback. So that marker is over, though its
 * signal is pending, and says nothing about the timing of the read index.
 */
static bool awaits_callback(const struct look *look, const struct aql_packet *marker,
			    const struct aql_packet *head)
{
	int64_t value;

	return !aql_has_dispatch_body(marker) && depends_on(head, marker->completion_signal) &&
	       read_signal(look, marker->completion_signal, &value) && value == 1;
}

/* Whether the packet waits for a condition that does not hold. */
static bool blocks(const struct look *look, const struct aql_packet *packet)
{
	int pending = 0, done = 0;

	if (aql_is_cluster_dispatch(packet))
		return signal_state(look, packet->cluster_dependency) == SIGNAL_PENDING;
	if (packet->type == AQL_DISPATCH || packet->workgroup_x || packet->workgroup_y)
		return false;
	if (packet->vendor_format)
		return packet->vendor_format == AQL_VENDOR_BARRIER_VALUE &&
		       value_blocks(look, packet);
	for (int i = 0; i < AQL_DEPENDENCIES; i++) {
		enum signal_state state = signal_state(look, packet->dependencies[i]);

		pending += state == SIGNAL_PENDING;
		done += state == SIGNAL_DONE;
	}
	return pending && !(packet->type == AQL_BARRIER_OR && done);
}

static enum activity running(const struct look *look, const struct aql_packet *packet)
{
	aql_read_dispatch(packet, &look->progress->running);
	return ACTIVITY_BUSY;
}

/* Something that was consumed is not complete: the latest kernel, or a barrier after it. */
static enum activity still_in_flight(const struct look *look)
{
	struct aql_packet packet;

	for (uint64_t back = 1; back <= LOOK_BACK_PACKETS; back++) {
		if (!read_packet(look, look->head - back, &packet))
			break;
		if (blocks(look, &packet))
			return ACTIVITY_WAITING;
		if (aql_has_dispatch_body(&packet))
			return running(look, &packet);
	}
	return ACTIVITY_BUSY;
}

/* A program may give one signal to many packets, or arm it again as soon as it is done. */
static bool is_used_again(const struct look *look, uint64_t signal)
{
	const struct aql_packet *later;

	for (uint64_t i = 0; i < LOOK_AHEAD_PACKETS && look->head + i < look->ring->end &&
			     (later = aql_ring_packet(look->ring, look->head + i));
	     i++)
		if (later->completion_signal == signal)
			return true;
	return false;
}

static enum signal_state completion_state(struct look *look, uint64_t signal)
{
	if (is_used_again(look, signal))
		return SIGNAL_UNKNOWN;
	/* A signal that no longer exists was not waited for any more. */
	enum signal_state state = signal_state(look, signal) ?: SIGNAL_DONE;
	struct ring_view later = *look->view;

	/* It may be pending for the sake of a packet that we have not seen. */
	look->is_overtaken = state == SIGNAL_PENDING && look->progress->timing != INDEX_AT_LAUNCH &&
			     ring_read_indexes(&later) && later.write_index > look->ring->end;
	return look->is_overtaken ? SIGNAL_UNKNOWN : state;
}

/*
 * ROCr ends each load of a code object with a PM4 packet, whose signal it destroys at once. The
 * program's next signal gets the same address, so that one proves nothing by being pending.
 */
static bool has_telling_signal(const struct look *look, const struct aql_packet *packet)
{
	bool is_pm4 = packet->vendor_format == AQL_VENDOR_PM4 && !aql_has_dispatch_body(packet);

	return packet->completion_signal &&
	       !(is_pm4 && signal_state(look, packet->completion_signal) == SIGNAL_PENDING);
}

/* What the completion signals say of the packets that have been consumed. */
static enum signal_state consumed_state(struct look *look)
{
	struct aql_packet packet;

	for (uint64_t back = 1; back <= LOOK_BACK_PACKETS; back++) {
		if (back > look->head)
			return SIGNAL_DONE;
		if (!read_packet(look, look->head - back, &packet))
			break;
		if (has_telling_signal(look, &packet))
			return completion_state(look, packet.completion_signal);
		if (aql_has_dispatch_body(&packet) || blocks(look, &packet))
			break;
	}
	return SIGNAL_UNKNOWN;
}

/* The reads of one sample are not of one instant, so a timing must show twice in a row. */
static void propose_timing(const struct look *look, enum index_timing timing)
{
	look->progress->candidate = timing;
	if (look->candidate == timing && !look->progress->moved)
		look->progress->timing = timing;
}

/*
 * All before the head is complete, and it is a dispatch. It may just not have been launched, as in
 * an evicted or oversubscribed queue, so only its waves prove that the index waits for completion.
 */
static void calibrate_from_head(const struct look *look)
{
	struct progress *progress = look->progress;

	if (progress->head_samples >= CALIBRATION_SAMPLES)
		return;
	if (++progress->head_samples == 1 || progress->timing == INDEX_AT_COMPLETION)
		return;
	if (look->waves->ask(look->waves->context, true) == WAVES_SOME)
		propose_timing(look, INDEX_AT_COMPLETION);
	else
		progress->timing = INDEX_UNKNOWN;
}

static enum activity judge_backlog(struct look *look)
{
	struct progress *progress = look->progress;
	struct aql_packet head, last = { 0 };

	/* Nothing that it reads can change before the head does. */
	if (progress->head_samples && look->was_running.workgroup[0]) {
		calibrate_from_head(look);
		progress->running = look->was_running;
		return ACTIVITY_BUSY;
	}
	if (!read_packet(look, look->head, &head))
		return ACTIVITY_BUSY;
	if (progress->timing != INDEX_AT_COMPLETION && !progress->settled &&
	    read_packet(look, look->head - 1, &last)) {
		if (awaits_callback(look, &last, &head))
			return ACTIVITY_WAITING;
		enum signal_state before = consumed_state(look);

		progress->settled = before == SIGNAL_DONE;
		if (before == SIGNAL_PENDING)
			propose_timing(look, INDEX_AT_LAUNCH);
		if (before == SIGNAL_PENDING ||
		    (!progress->settled && progress->timing == INDEX_AT_LAUNCH))
			return still_in_flight(look);
	}
	bool last_is_done = progress->settled || progress->timing == INDEX_AT_COMPLETION;

	if (blocks(look, &head))
		return ACTIVITY_WAITING;
	if (aql_is_dispatch(&head)) {
		if (last_is_done)
			calibrate_from_head(look);
		if (!last_is_done && !progress->moved && blocks(look, &last))
			return ACTIVITY_WAITING;
		return running(look, &head);
	}
	/* A barrier that has nothing to wait for is held only by the packets before it. */
	return last_is_done ? ACTIVITY_BUSY : still_in_flight(look);
}

static enum activity judge_empty(struct look *look)
{
	struct progress *progress = look->progress;
	struct aql_packet last = { 0 };

	if (progress->settled)
		return ACTIVITY_IDLE;
	read_packet(look, look->head - 1, &last);
	enum signal_state signal = consumed_state(look);

	progress->settled = signal == SIGNAL_DONE;
	if (progress->settled || look->is_overtaken)
		return ACTIVITY_IDLE;
	if (signal == SIGNAL_PENDING && blocks(look, &last))
		return ACTIVITY_WAITING;
	/*
	 * Also when the signal is pending, since the program may have armed it again for later
	 * work, and when the timing is thought to be known, since waves here would refute it.
	 */
	enum waves in_flight = look->waves->ask(look->waves->context, false);

	if (in_flight == WAVES_UNKNOWN && signal == SIGNAL_UNKNOWN &&
	    progress->timing == INDEX_AT_COMPLETION)
		in_flight = WAVES_NONE;
	if (in_flight == WAVES_SOME && progress->waveless_score)
		progress->waveless_score--;
	if (in_flight == WAVES_NONE) {
		progress->settled = signal == SIGNAL_UNKNOWN &&
				    ++progress->waveless_score >= WAVELESS_SAMPLES_TO_SETTLE;
		return ACTIVITY_IDLE;
	}
	if (signal == SIGNAL_UNKNOWN && in_flight == WAVES_UNKNOWN)
		return ACTIVITY_UNSURE;
	propose_timing(look, INDEX_AT_LAUNCH);
	return still_in_flight(look);
}

static bool begin_sample(struct progress *progress, struct ring_view *view)
{
	progress->running = (struct dispatch){ 0 };
	progress->activity = ACTIVITY_UNREADABLE;
	progress->moved = false;
	return ring_read_indexes(view);
}

void progress_sample_aql(struct progress *progress, struct ring_view *view, struct aql_ring *ring,
			 struct aql_harvest *harvest, const struct wave_probe *waves)
{
	struct look look = { progress,
			     view,
			     ring,
			     waves,
			     .candidate = progress->candidate,
			     .was_running = progress->running };
	bool had_sample = progress->has_sample;

	if (!begin_sample(progress, view))
		return;
	uint64_t read_index = view->read_index, write_index = view->write_index;

	progress->candidate = INDEX_UNKNOWN;
	if (!aql_ring_follow(ring, view, harvest)) {
		progress_advance(progress, view->queue, read_index, write_index);
		progress->activity = progress->backlog_bytes ? ACTIVITY_BUSY : ACTIVITY_IDLE;
		return;
	}
	progress_advance(progress, view->queue, MAX(MAX(ring->done, ring->past_end), read_index),
			 write_index);
	if (had_sample && ring->head != progress->head)
		note_move(progress);
	look.head = progress->head = ring->head;
	progress->backlog_bytes = (double)(ring->end - ring->head) * AQL_PACKET_BYTES;
	progress->settled |= !ring->head;
	progress->activity = progress->backlog_bytes ? judge_backlog(&look) : judge_empty(&look);
	if (progress->activity == ACTIVITY_BUSY && progress->backlog_bytes &&
	    progress->timing != INDEX_AT_LAUNCH)
		aql_ring_note_running(ring, ring->head, view->now_ns);
}

/* The runtime puts a poll in front of a copy for each signal that the copy has to wait for. */
static enum activity judge_sdma(const struct ring_view *view)
{
	uint8_t opcode = 0;

	if (view->queue->ring_bytes)
		ring_read(view, view->read_index, &opcode, sizeof(opcode));
	return opcode == SDMA_POLL ? ACTIVITY_WAITING : ACTIVITY_BUSY;
}

void progress_sample(struct progress *progress, struct ring_view *view)
{
	if (!begin_sample(progress, view))
		return;
	progress_advance(progress, view->queue, view->read_index, view->write_index);
	if (!progress->backlog_bytes)
		progress->activity = ACTIVITY_IDLE;
	else
		progress->activity =
			view->queue->type == QUEUE_SDMA ? judge_sdma(view) : ACTIVITY_BUSY;
}
