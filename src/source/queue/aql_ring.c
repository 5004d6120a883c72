// SPDX-License-Identifier: MIT
#include "source/queue/aql_ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define CHUNK_PACKETS 512
#define BATCH_DISPATCHES 128
#define FIRST_CAPACITY 16
#define MAX_DIGESTS 131072 /* ROCr's largest queue */
/* The runtime's own report of a hang expects the index to be up to 32 packets behind. */
#define LAG_WINDOW 64
#define HEAD_WINDOW 4
#define MAX_HEAD_READS 4
#define MAX_UNSURE_READS 8
/* Packets that are published between the reads of the index and of the ring. */
#define PEEK_PACKETS 8
/* A producer writes the header within this time of the body, or of reserving the slot. */
#define HEADER_NS (100 * NS_PER_MS)
#define RESERVATION_NS NS_PER_SECOND
#define LAG_SCORE_TO_BELIEVE 4

enum slot_state {
	/* The header is INVALID, and was never seen to be anything else. */
	SLOT_STALE,   /* The body is that of the last lap. */
	SLOT_UNTOLD,  /* The last lap's is not known. */
	SLOT_CHANGED, /* The body is new. */
	/* The copy is sure. */
	SLOT_PUBLISHED,
	SLOT_FINISHED,
};

struct aql_slot {
	struct aql_packet packet;
	enum slot_state state;
};

/* One look. */
struct pass {
	struct aql_ring *ring;
	struct ring_view *view;
	struct aql_harvest *harvest;
	uint64_t read_index, write_index; /* As they were at its start. */
	bool has_moved;
	uint64_t fresh_from, fresh_to; /* The packets of the latest read. */
	struct finished_dispatch *batch;
	size_t batched;
};

static struct aql_slot *slot_at(const struct aql_ring *ring, uint64_t index)
{
	return &ring->ahead[index & (ring->capacity - 1)];
}

static bool is_sure(const struct aql_slot *slot)
{
	return slot->state >= SLOT_PUBLISHED;
}

/* It leaves out the first four bytes, which the producer writes last and the firmware wipes. */
static uint16_t digest_of(const struct aql_packet *packet)
{
	const uint64_t *words = packet->dependencies;
	uint64_t sum = (packet->workgroup_x | (uint64_t)packet->workgroup_y << 16) + 3 * words[0] +
		       5 * words[1] + 9 * words[2] + 17 * words[3] + 33 * words[4] +
		       65 * packet->cluster_dependency + 129 * packet->completion_signal;

	return sum * 0x9e3779b97f4a7c15 >> 48 ?: 1;
}

static enum slot_state judge_body(const struct aql_ring *ring, uint64_t index,
				  const struct aql_packet *packet)
{
	uint16_t before = ring->digests ? ring->digests[index & (ring->slots - 1)] : 0;

	if (index < ring->slots)
		before = digest_of(&(struct aql_packet){ 0 });
	if (!before)
		return SLOT_UNTOLD;
	return digest_of(packet) == before ? SLOT_STALE : SLOT_CHANGED;
}

static void flush(struct pass *pass)
{
	if (pass->batched)
		pass->harvest->take(pass->harvest->context, pass->batch, pass->batched);
	pass->batched = 0;
}

/* These are the packets from `done` on. */
static void finish(struct pass *pass, const struct aql_packet *packets, size_t count)
{
	struct aql_ring *ring = pass->ring;
	uint64_t first = ring->done, past = MIN(MAX(ring->past_end, first) - first, count);
	uint16_t *digests = ring->digests;
	uint64_t slot_mask = ring->slots - 1,
		 ran_ns = ring->running.last_ns - ring->running.first_ns;

	ring->done += count;
	pass->harvest->past_packets += past;
	pass->harvest->packets += count - past;
	for (size_t i = count - MIN(count, AQL_RECENT_PACKETS); i < count; i++)
		ring->recent[(first + i) % AQL_RECENT_PACKETS] = packets[i];
	for (size_t i = 0; digests && i < count; i++)
		digests[(first + i) & slot_mask] = digest_of(&packets[i]);
	for (size_t i = 0; !ring->only_head && i < count; i++) {
		if (!aql_is_dispatch(&packets[i]))
			continue;
		struct finished_dispatch *finished = &pass->batch[pass->batched++];

		aql_read_dispatch(&packets[i], &finished->dispatch);
		finished->index = first + i;
		finished->least_ns = ring->running.index == first + i ? ran_ns : 0;
		finished->is_past = i < past;
		if (pass->batched == BATCH_DISPATCHES)
			flush(pass);
	}
}

static void miss_until(struct pass *pass, uint64_t end)
{
	struct aql_ring *ring = pass->ring;
	struct aql_harvest *harvest = pass->harvest;
	uint64_t past = MIN(MAX(ring->past_end, ring->done), end) - ring->done;
	uint64_t count = MIN(end - ring->done, ring->slots), first = ring->done & (ring->slots - 1);

	if (ring->digests) {
		uint64_t before_wrap = MIN(count, ring->slots - first);

		memset(ring->digests + first, 0, before_wrap * sizeof(*ring->digests));
		memset(ring->digests, 0, (count - before_wrap) * sizeof(*ring->digests));
	}
	harvest->past_packets += past;
	harvest->past_missed += past;
	harvest->packets += end - ring->done - past;
	harvest->missed += end - ring->done - past;
	ring->recent_from = ring->done = end;
}

/* These packets are over. A copy that is less sure than `least` counts as missed. */
static void retire(struct pass *pass, uint64_t end, enum slot_state least)
{
	struct aql_ring *ring = pass->ring;

	while (ring->done < MIN(end, ring->next)) {
		const struct aql_slot *slot = slot_at(ring, ring->done);

		ring->unsure -= !is_sure(slot);
		if (slot->state >= least)
			finish(pass, &slot->packet, 1);
		else
			miss_until(pass, ring->done + 1);
	}
	if (ring->done < end)
		miss_until(pass, ring->next = end);
}

/* They cannot be read again. */
static void give_up(struct pass *pass, uint64_t end)
{
	retire(pass, end, pass->ring->lags ? SLOT_CHANGED : SLOT_PUBLISHED);
}

/* A producer takes its index first, and then writes as soon as the read index has left the slot. */
static uint64_t oldest_intact(const struct pass *pass)
{
	const struct ring_view *view = pass->view;
	uint64_t written = MAX(view->write_index, view->read_index);
	uint64_t lapped = written - MIN(written, pass->ring->slots);

	if (view->tail)
		lapped = MAX(lapped, view->tail->size ? view->tail->position / AQL_PACKET_BYTES
						      : UINT64_MAX);
	return MIN(lapped, view->read_index);
}

static struct aql_slot *append(struct aql_ring *ring)
{
	if (ring->next - ring->done == ring->capacity) {
		size_t capacity = 2 * ring->capacity ?: FIRST_CAPACITY;
		struct aql_slot *ahead = xreallocarray(NULL, capacity, sizeof(*ahead));

		for (uint64_t i = ring->done; i < ring->next; i++)
			ahead[i & (capacity - 1)] = *slot_at(ring, i);
		free(ring->ahead);
		ring->ahead = ahead;
		ring->capacity = capacity;
	}
	struct aql_slot *slot = slot_at(ring, ring->next++);

	slot->state = SLOT_STALE;
	ring->unsure++;
	return slot;
}

static void keep(struct aql_ring *ring, uint64_t index, const struct aql_packet *packet,
		 bool was_passed)
{
	struct aql_slot *slot = index < ring->next ? slot_at(ring, index) : append(ring);

	if (is_sure(slot)) {
		if (was_passed || packet->type == AQL_INVALID)
			slot->state = SLOT_FINISHED;
		return;
	}
	slot->packet = *packet;
	if (was_passed)
		slot->state = SLOT_FINISHED;
	else if (packet->type != AQL_INVALID)
		slot->state = SLOT_PUBLISHED;
	else
		slot->state = judge_body(ring, index, packet);
	ring->unsure -= is_sure(slot);
}

/* `from` is between `done` and `next`. False if there was nothing to read, or it could not be. */
static bool fetch(struct pass *pass, uint64_t from, uint64_t to)
{
	struct aql_ring *ring = pass->ring;
	struct ring_view *view = pass->view;
	struct aql_packet packets[CHUNK_PACKETS];
	uint64_t passed = view->read_index;

	to = MIN(to, from + MIN(CHUNK_PACKETS, ring->slots));
	/* Further on, a slot still has a packet that is to run. */
	to = MIN(to, passed + ring->slots);
	if (ring->most_ahead)
		to = MIN(to, MAX(pass->read_index, ring->done) + MAX(ring->most_ahead, LAG_WINDOW));
	if (view->tail)
		to = MIN(to, (view->tail->position + view->tail->size) / AQL_PACKET_BYTES);
	if (from >= to ||
	    !ring_read(view, from * AQL_PACKET_BYTES, packets, (to - from) * AQL_PACKET_BYTES) ||
	    !ring_check_indexes(view))
		return false;
	uint64_t oldest = oldest_intact(pass);

	if (oldest > from)
		give_up(pass, oldest);
	pass->fresh_from = MAX(from, oldest);
	pass->fresh_to = MIN(to, MAX(view->write_index, view->read_index));
	uint64_t i = pass->fresh_from, over = MIN(pass->fresh_to, pass->read_index);

	/* With nothing kept before them, the packets that are over need not be kept either. */
	if (i < over && i == ring->done && i == ring->next) {
		finish(pass, &packets[i - from], over - i);
		i = ring->next = over;
	}
	for (; i < pass->fresh_to; i++)
		keep(ring, i, &packets[i - from], i < passed);
	return pass->fresh_to > from;
}

static void read_unsure_again(struct pass *pass)
{
	struct aql_ring *ring = pass->ring;
	size_t left = ring->unsure;
	uint64_t from = ring->done;

	for (int reads = 0; left && reads < MAX_UNSURE_READS; reads++) {
		while (from < ring->next && is_sure(slot_at(ring, from)))
			from++;
		uint64_t to = from;

		for (uint64_t i = from; i < MIN(ring->next, from + 2 * LAG_WINDOW); i++) {
			if (is_sure(slot_at(ring, i)))
				continue;
			to = i + 1;
			left -= left > 0;
		}
		if (!fetch(pass, from, to))
			return;
		from = MAX(pass->fresh_to, ring->done);
	}
}

static uint64_t wanted_end(const struct pass *pass)
{
	return pass->write_index + (pass->ring->lags ? PEEK_PACKETS : 0);
}

static void catch_up(struct pass *pass)
{
	struct aql_ring *ring = pass->ring;

	give_up(pass, oldest_intact(pass));
	read_unsure_again(pass);
	/* What has no sure copy by now is beyond the reads that one look may take. */
	if (ring->done < MIN(pass->read_index, ring->next))
		give_up(pass, MIN(pass->read_index, ring->next));
	/* A head that is to be read anyway comes with the new packets, if they are close behind. */
	uint64_t from = ring->is_thorough && ring->next - ring->done <= HEAD_WINDOW ? ring->done
										    : ring->next;

	while (!ring->only_head && ring->next < pass->write_index && ring_has_time(pass->view) &&
	       fetch(pass, from, wanted_end(pass)))
		from = ring->next;
	if (ring->next >= pass->read_index || (!ring->only_head && ring_has_time(pass->view)))
		return;
	give_up(pass, pass->read_index - MIN(pass->read_index, AQL_RECENT_PACKETS));
	fetch(pass, ring->next, MIN(pass->read_index + HEAD_WINDOW, pass->write_index));
}

static bool is_fresh(const struct pass *pass, uint64_t index)
{
	return pass->fresh_from <= index && index < pass->fresh_to;
}

/* Several producers can also leave slots INVALID at the index, but seldom two. */
static void weigh_lag(struct pass *pass)
{
	struct aql_ring *ring = pass->ring;
	uint64_t at = MAX(pass->view->read_index, ring->done);

	/* Short kernels take the index past the head's window while the ring's rest is read. */
	if (pass->has_moved && ring->is_thorough && !ring->lags && !is_fresh(pass, at + 1) &&
	    at <= ring->next && at + 1 < pass->write_index &&
	    fetch(pass, at, MIN(at + 2 * HEAD_WINDOW, pass->write_index)))
		at = MAX(pass->view->read_index, ring->done);
	if (!pass->has_moved || !is_fresh(pass, at))
		return;
	if (slot_at(ring, at)->state == SLOT_PUBLISHED)
		ring->lag_score -= ring->lag_score > 0;
	else if (at + 1 < pass->write_index && is_fresh(pass, at + 1) &&
		 slot_at(ring, at + 1)->state != SLOT_PUBLISHED)
		ring->lags |= ++ring->lag_score >= LAG_SCORE_TO_BELIEVE;
}

/* Returns the first packet with a valid header, or where the packets end. */
static uint64_t trust_headers(struct pass *pass, uint64_t at)
{
	struct aql_ring *ring = pass->ring;

	for (int reads = 0;; reads++) {
		for (; is_fresh(pass, at); at++) {
			if (slot_at(ring, at)->state == SLOT_PUBLISHED)
				return at;
			/* It was published and is wiped, so all before it ran too. */
			if (slot_at(ring, at)->state == SLOT_FINISHED)
				retire(pass, at + 1, SLOT_STALE);
		}
		if (at >= (ring->lags ? pass->view->write_index : pass->write_index))
			return at;
		if (reads == MAX_HEAD_READS)
			return pass->view->read_index == pass->read_index ? pass->write_index : at;
		at = MAX(at, MIN(pass->view->read_index, ring->next));
		if (!fetch(pass, at, MIN(at + LAG_WINDOW, pass->view->write_index + PEEK_PACKETS)))
			return at;
		at = MAX(at, ring->done);
	}
}

static void find_head(struct pass *pass)
{
	struct aql_ring *ring = pass->ring;
	uint64_t at = MAX(pass->read_index, ring->done);

	ring->head = at;
	ring->end = MAX(pass->write_index, at);
	if (at >= pass->write_index || at > ring->next)
		return;
	if (!is_fresh(pass, at)) {
		/* The index of most firmware moves with the head, and so saves this read. */
		if (!ring->lags && !ring->is_thorough && at < ring->next &&
		    slot_at(ring, at)->state == SLOT_PUBLISHED)
			return;
		if (!fetch(pass, at,
			   MIN(at + (ring->lags ? LAG_WINDOW : HEAD_WINDOW), wanted_end(pass))))
			return;
	}
	weigh_lag(pass);
	/* A short kernel has ended since the index was read, and it is the one that ran then. */
	if (!ring->lags && pass->view->read_index > at)
		return;
	ring->head = trust_headers(pass, MAX(at, ring->done));
	bool has_packet = is_fresh(pass, ring->head) || ring->head < pass->view->write_index;

	ring->end = MAX(pass->write_index,
			ring->head + (has_packet && (ring->lags || is_fresh(pass, ring->head))));
}

/* How far the INVALID slots at the head are finished, now that they have stood for so long. */
static uint64_t believed_end(const struct aql_ring *ring, uint64_t end, uint64_t stood_ns)
{
	for (; end > ring->done; end--) {
		enum slot_state state = slot_at(ring, end - 1)->state;

		if (state == SLOT_CHANGED
			    ? stood_ns >= HEADER_NS
			    : stood_ns >= RESERVATION_NS && (ring->lags || state == SLOT_UNTOLD))
			break;
	}
	return end;
}

static void settle_invalid_slots(struct pass *pass, bool begins_late)
{
	struct aql_ring *ring = pass->ring;
	uint64_t end = MIN(MIN(ring->head, ring->next), pass->write_index);
	uint64_t now = pass->view->now_ns;

	/* They are believed only later, and a job that hangs or rests would then seem to move. */
	if (begins_late)
		ring->past_end = MAX(ring->past_end, believed_end(ring, end, RESERVATION_NS));
	if (pass->view->tail) {
		retire(pass, believed_end(ring, end, ring->lags ? RESERVATION_NS : HEADER_NS),
		       SLOT_STALE);
	} else if (end <= ring->done || pass->view->read_index != pass->read_index) {
		ring->standing.to = 0;
	} else if (ring->standing.from != ring->done || ring->standing.to <= ring->done) {
		ring->standing.from = ring->done;
		ring->standing.to = end;
		ring->standing.since_ns = now;
	} else {
		retire(pass,
		       believed_end(ring, MIN(end, ring->standing.to),
				    now - ring->standing.since_ns),
		       SLOT_STALE);
	}
}

static void drop_copies(struct aql_ring *ring)
{
	free(ring->ahead);
	ring->ahead = NULL;
	ring->capacity = ring->unsure = 0;
	ring->next = ring->done;
}

static void begin(struct aql_ring *ring, const struct ring_view *view, enum index_verdict verdict)
{
	if (verdict == INDEX_FIRST && view->queue->predates_probes)
		ring->past_end = view->read_index;
	if (verdict == INDEX_RESTARTED) {
		ring->recent_from = ring->done = view->read_index;
		ring->past_end = 0;
	}
	drop_copies(ring);
	free(ring->digests);
	ring->slots = view->queue->ring_bytes / AQL_PACKET_BYTES;
	ring->digests = ring->slots <= MAX_DIGESTS && !ring->only_head
				? xcalloc(ring->slots, sizeof(*ring->digests))
				: NULL;
}

bool aql_ring_follow(struct aql_ring *ring, struct ring_view *view, struct aql_harvest *harvest)
{
	struct finished_dispatch batch[BATCH_DISPATCHES];
	struct pass pass = { ring,
			     view,
			     harvest,
			     view->read_index,
			     MAX(view->write_index, view->read_index),
			     .has_moved = view->read_index != ring->watch.index,
			     .batch = batch };
	enum index_verdict verdict = index_watch_judge(&ring->watch, view);

	if (verdict == INDEX_REFUSED)
		return false;
	if (verdict != INDEX_FOLLOWS || ring->slots != view->queue->ring_bytes / AQL_PACKET_BYTES)
		begin(ring, view, verdict);
	/* An earlier look found these finished, and the index still has not passed them. */
	if (ring->done > pass.read_index) {
		ring->stays_behind |=
			ring->lags && !pass.has_moved && ring->done == pass.write_index;
		ring->lags = true;
	}
	pass.write_index = MIN(pass.write_index, pass.read_index + ring->slots);
	catch_up(&pass);
	find_head(&pass);
	settle_invalid_slots(&pass, verdict == INDEX_FIRST && view->queue->predates_probes);
	if (view->tail)
		give_up(&pass, pass.read_index);
	flush(&pass);
	if (ring->next == ring->done && ring->capacity > CHUNK_PACKETS)
		drop_copies(ring);
	return true;
}

const struct aql_packet *aql_ring_packet(const struct aql_ring *ring, uint64_t index)
{
	if (index >= ring->next)
		return NULL;
	if (index >= ring->done)
		return &slot_at(ring, index)->packet;
	return index >= ring->recent_from && ring->done - index <= AQL_RECENT_PACKETS
		       ? &ring->recent[index % AQL_RECENT_PACKETS]
		       : NULL;
}

void aql_ring_note_running(struct aql_ring *ring, uint64_t index, uint64_t now_ns)
{
	if (ring->running.index != index || !ring->running.first_ns)
		ring->running.first_ns = now_ns;
	ring->running.index = index;
	ring->running.last_ns = now_ns;
}

uint64_t aql_ring_first_unread(const struct aql_ring *ring)
{
	uint64_t index = ring->unsure ? ring->done : ring->next;

	while (index < ring->next && is_sure(slot_at(ring, index)))
		index++;
	return index;
}

void aql_ring_clear(struct aql_ring *ring)
{
	free(ring->ahead);
	free(ring->digests);
	*ring = (struct aql_ring){ 0 };
}
