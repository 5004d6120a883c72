// SPDX-License-Identifier: MIT
#include "source/queue/counting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/ticks.h"

/* The packets that one process's queues may have us keep until they finish. */
#define AHEAD_PACKETS 262144
#define MAX_UNSETTLED_COPIES 16384
#define MAX_RECORDS 262144
/* A ring is read when this part of it has filled, at the highest recent rate. */
#define FILL_SHARE 0.25
#define RATE_HALF_LIFE_NS (500.0 * NS_PER_MS)
/* Reads sooner than the ticks are worth their wake-ups only if each brings many packets. */
#define LARGE_RING_BYTES (64 * KIB)
#define SHORTEST_WAIT_NS (2 * NS_PER_MS)
/* A burst may have begun just before the read that finds so much of it, and be far faster. */
#define BURST_BYTES (4 * KIB)
#define BURST_FACTOR 2
/* A server works in bursts with lulls between them, so its highest lasting rate is kept. */
#define PEAK_WINDOW_NS (100 * NS_PER_MS)
#define PEAK_LASTS_NS (600 * NS_PER_SECOND)
/* Two ticks are under two periods apart, so the ring then holds what comes between them. */
#define PEAK_FILL_SHARE 0.5
/* A lag shows in the first samples of work. If none has, the head is seldom read to find one. */
#define LAG_SEARCH_LOOKS 32
#define LAG_SEARCH_PERIOD_NS (2500 * NS_PER_MS)

struct ring_reader {
	struct queue_id key;
	struct aql_ring aql;
	struct sdma_ring sdma;
	uint64_t read_ns, position, ring_bytes;
	double bytes_per_ns, peak_bytes_per_ns;
	uint64_t peak_ns, window_ns, window_position;
	bool has_burst;
	uint64_t lag_looks, lag_look_ns;
	UT_hash_handle hh;
};

/* One read of one ring. */
struct reading {
	struct counting *counting;
	struct ring_reader *reader;
	struct sampled_device *device;
	struct queue_record record;
	struct memory memory;
	struct ring_view view;
	struct aql_harvest aql;
	struct sdma_harvest sdma;
};

static struct packet_record new_record(const struct reading *reading, uint64_t least_ns)
{
	const struct queue_record *record = &reading->record;
	uint64_t created_ns = record->predates_probes ? 0 : record->seen_ns;

	return (struct packet_record){ .device = reading->device->key,
				       .queue = reading->reader->key.id,
				       .read_ns = clock_now_ns(),
				       .after_ns = reading->reader->read_ns ?: created_ns,
				       .least_ns = least_ns };
}

static bool log_record(struct packet_log *log, const struct packet_record *record, size_t most)
{
	if (log->count >= most)
		return false;
	if (log->count == log->capacity) {
		log->capacity = 2 * log->capacity ?: 16;
		log->items = xreallocarray(log->items, log->capacity, sizeof(*log->items));
	}
	log->items[log->count++] = *record;
	return true;
}

static void take_dispatches(void *context, const struct finished_dispatch *finished, size_t count)
{
	struct reading *reading = context;
	struct queue_samples *samples = reading->counting->samples;
	struct sampled_device *device = reading->device;
	struct packet_record record = new_record(reading, 0);

	pthread_mutex_lock(reading->counting->lock);
	for (; count; count--, finished++) {
		if (finished->is_past && samples->has_counted_past)
			continue;
		device->tally.dispatches++;
		device->tally.new_dispatches += !finished->is_past;
		if (finished->dispatch.kernel_object)
			kernels_add_dispatch(&samples->kernels, device->key, device->guard,
					     finished);
		if (!samples->traces_dispatches || finished->is_past)
			continue;
		record.dispatch = *finished;
		record.least_ns = finished->least_ns;
		device->tally.untraced_dispatches +=
			!log_record(&samples->records, &record, MAX_RECORDS);
	}
	pthread_mutex_unlock(reading->counting->lock);
}

void counting_settle_copies(struct queue_samples *samples, uint64_t until_ns, bool may_wait)
{
	struct packet_log *log = &samples->copies;
	size_t count = 0;

	for (; count < log->count && log->items[count].read_ns <= until_ns; count++) {
		struct packet_record *record = &log->items[count];
		const struct finished_copy *copy = &record->copy;
		struct sampled_device *device = hash_find(samples->devices, &record->device);
		enum copy_direction direction =
			places_direction(&samples->places, copy->from, copy->to, record->after_ns);

		if (direction == COPY_OTHER && samples->wants_mappings && may_wait)
			break;
		device->tally.copy_bytes[direction] += copy->bytes;
		if (copy->is_past)
			continue;
		device->tally.new_copy_bytes[direction] += copy->bytes;
		record->direction = direction;
		device->tally.untraced_copies +=
			samples->traces_copies &&
			!log_record(&samples->records, record, MAX_RECORDS);
	}
	packet_log_drop(log, count);
}

static void take_copy(void *context, const struct finished_copy *copy)
{
	struct reading *reading = context;
	struct counting *counting = reading->counting;
	struct queue_samples *samples = counting->samples;
	struct packet_record record = new_record(reading, copy->least_ns);

	record.is_copy = true;
	record.copy = *copy;
	pthread_mutex_lock(counting->lock);
	samples->wants_mappings =
		samples->wants_mappings ||
		places_want_mappings(&samples->places, copy->from, copy->to, record.read_ns);
	if (samples->copies.count == MAX_UNSETTLED_COPIES)
		counting_settle_copies(samples, UINT64_MAX, false);
	if (!copy->is_past || !samples->has_counted_past)
		log_record(&samples->copies, &record, MAX_UNSETTLED_COPIES);
	pthread_mutex_unlock(counting->lock);
}

static void begin_reading(struct reading *reading, struct counting *counting, struct queue_id key,
			  const struct queue_record *record, struct sampled_device *device)
{
	struct ring_reader *reader = hash_find(counting->readers, &key);

	if (!reader) {
		reader = xcalloc(1, sizeof(*reader));
		reader->key = key;
		reader->sdma.layout = device->sdma_layout;
		hash_add(counting->readers, reader);
	}
	*reading = (struct reading){
		counting,
		reader,
		device,
		*record,
		memory_of_process(counting->space),
		{ &reading->record, &reading->memory, .budget = &counting->budget },
		{ take_dispatches, .context = reading },
		{ take_copy, .context = reading },
	};
	if (device->doubles_rings && record->type == QUEUE_AQL)
		reading->record.ring_bytes /= 2;
	reader->aql.lags = device->lags;
}

static void end_reading(struct reading *reading)
{
	const struct aql_harvest *aql = &reading->aql;
	const struct aql_ring *ring = &reading->reader->aql;
	struct sampled_device *device = reading->device;
	struct ring_tally *tally = &device->tally;

	pthread_mutex_lock(reading->counting->lock);
	bool takes_past = !reading->counting->samples->has_counted_past;

	tally->packets += aql->packets + takes_past * aql->past_packets;
	tally->missed += aql->missed + takes_past * aql->past_missed;
	tally->new_missed += aql->missed;
	tally->lacks_copies |= reading->sdma.has_gap || (takes_past && reading->sdma.has_past_gap);
	tally->untraced_copies += reading->sdma.has_gap;
	device->lags |= ring->lags;
	device->stays_behind |= ring->stays_behind;
	pthread_mutex_unlock(reading->counting->lock);
}

static void note_peak(struct ring_reader *reader, uint64_t position, uint64_t now_ns)
{
	if (reader->window_ns && now_ns - reader->window_ns < PEAK_WINDOW_NS)
		return;
	double rate = 0;

	if (reader->window_ns && position > reader->window_position)
		rate = (double)(position - reader->window_position) / (now_ns - reader->window_ns);
	if (now_ns - reader->peak_ns > PEAK_LASTS_NS)
		reader->peak_bytes_per_ns = 0;
	if (rate >= reader->peak_bytes_per_ns / 2)
		reader->peak_ns = now_ns;
	reader->peak_bytes_per_ns = fmax(reader->peak_bytes_per_ns, rate);
	reader->window_ns = now_ns;
	reader->window_position = position;
}

static void note_rate(struct ring_reader *reader, const struct sampled_queue *copy, uint64_t now_ns)
{
	uint64_t position = copy->progress.position;
	double elapsed_ns = now_ns - reader->read_ns;
	double bytes =
		reader->read_ns && position > reader->position ? position - reader->position : 0;
	double rate = bytes / fmax(elapsed_ns, SHORTEST_WAIT_NS);

	reader->bytes_per_ns *= exp2(-elapsed_ns / RATE_HALF_LIFE_NS);
	reader->has_burst = bytes >= BURST_BYTES && rate > BURST_FACTOR * reader->bytes_per_ns;
	reader->bytes_per_ns = fmax(reader->bytes_per_ns, rate);
	/* A small ring would have the fastest samples for good, and still be lapped. */
	if (copy->record.ring_bytes >= LARGE_RING_BYTES)
		note_peak(reader, position, now_ns);
	reader->position = position;
	reader->ring_bytes = copy->record.ring_bytes;
	reader->read_ns = now_ns;
}

static bool looks_for_lag(struct ring_reader *reader, const struct progress *progress,
			  struct sample_moment moment)
{
	bool is_searching = reader->lag_looks < LAG_SEARCH_LOOKS || reader->aql.lag_score;
	bool is_due = moment.now_ns >= reader->lag_look_ns + LAG_SEARCH_PERIOD_NS;

	if (is_searching ? !moment.is_thorough && !progress->moved : !moment.is_thorough || !is_due)
		return false;
	reader->lag_looks += progress->backlog_bytes > 0;
	reader->lag_look_ns = moment.now_ns;
	return true;
}

/* Queues that fill at once have no share yet, so their sum is bounded too. */
static size_t most_ahead(const struct counting *counting, const struct aql_ring *ring,
			 size_t busy_queues)
{
	size_t room = 2 * AHEAD_PACKETS - MIN(counting->kept_packets, 2 * AHEAD_PACKETS);

	return MIN(AHEAD_PACKETS / (busy_queues + 1), ring->capacity + room) ?: 1;
}

void counting_sample(struct counting *counting, struct sampled_queue *copy,
		     struct sampled_device *device, struct sample_moment moment,
		     const struct wave_probe *waves)
{
	struct progress *progress = &copy->progress;
	struct reading reading;

	begin_reading(&reading, counting, copy->key, &copy->record, device);
	struct ring_reader *reader = reading.reader;
	uint64_t unread = 0;

	reading.view.now_ns = moment.now_ns;
	if (copy->record.type == QUEUE_AQL) {
		reader->aql.most_ahead = most_ahead(counting, &reader->aql, moment.busy_queues);
		reader->aql.is_thorough = looks_for_lag(reader, progress, moment);
		counting->kept_packets -= reader->aql.capacity;
		progress_sample_aql(progress, &reading.view, &reader->aql, &reading.aql, waves);
		counting->kept_packets += reader->aql.capacity;
		unread = aql_ring_first_unread(&reader->aql) * AQL_PACKET_BYTES;
	} else {
		progress_sample(progress, &reading.view);
	}
	if (progress->activity == ACTIVITY_UNREADABLE || copy->record.type == QUEUE_PM4)
		return;
	if (copy->record.type == QUEUE_SDMA) {
		reading.sdma.has_past_gap |=
			!sdma_ring_follow(&reader->sdma, &reading.view, &reading.sdma);
		if (progress->activity == ACTIVITY_BUSY)
			sdma_ring_note_running(&reader->sdma, moment.now_ns);
		unread = reader->sdma.cursor;
	}
	hints_set_cursor(counting->hints, copy->record.seen_ns, unread);
	end_reading(&reading);
	note_rate(reader, copy, moment.now_ns);
}

static void remove_reader(struct counting *counting, struct ring_reader *reader)
{
	hash_remove(counting->readers, reader);
	aql_ring_clear(&reader->aql);
	free(reader);
}

void counting_end(struct counting *counting, const struct queue_ending *ending,
		  struct sampled_device *device)
{
	struct reading reading;

	begin_reading(&reading, counting, ending->key, &ending->record, device);
	struct ring_reader *reader = reading.reader;

	reading.view = (struct ring_view){ .queue = &reading.record,
					   .tail = &ending->tail,
					   .now_ns = clock_now_ns(),
					   .read_index = ending->read_index,
					   .write_index = ending->write_index };
	counting->kept_packets -= reader->aql.capacity;
	reader->aql.most_ahead = 0;
	reader->aql.is_thorough = true;
	if (ending->record.type == QUEUE_SDMA)
		reading.sdma.has_past_gap |=
			!ending->has_indexes ||
			!sdma_ring_follow(&reader->sdma, &reading.view, &reading.sdma);
	else if (ending->record.type == QUEUE_AQL && ending->has_indexes)
		aql_ring_follow(&reader->aql, &reading.view, &reading.aql);
	end_reading(&reading);
	remove_reader(counting, reader);
}

void counting_read_mappings(struct counting *counting)
{
	if (!counting->samples->wants_mappings)
		return;
	struct mapped_places mapped = places_read_mappings(counting->space->thread);

	pthread_mutex_lock(counting->lock);
	counting->samples->wants_mappings = false;
	places_set_mappings(&counting->samples->places, mapped);
	pthread_mutex_unlock(counting->lock);
}

static double peak_wait_ns(const struct ring_reader *reader)
{
	return fmax(PEAK_FILL_SHARE * reader->ring_bytes / reader->peak_bytes_per_ns,
		    SHORTEST_TICK_PERIOD_NS);
}

bool counting_expects_burst(const struct counting *counting, struct queue_id key)
{
	const struct ring_reader *reader = hash_find(counting->readers, &key);

	return reader && reader->peak_bytes_per_ns && peak_wait_ns(reader) < NS_PER_SECOND;
}

uint64_t counting_due_ns(const struct counting *counting, uint64_t now_ns)
{
	uint64_t due_ns = UINT64_MAX;

	hash_each(counting->readers, reader) {
		double wait_ns = FILL_SHARE * reader->ring_bytes / reader->bytes_per_ns;

		if (reader->peak_bytes_per_ns)
			wait_ns = fmin(wait_ns, peak_wait_ns(reader));
		if (reader->has_burst)
			wait_ns = fmin(wait_ns, SHORTEST_TICK_PERIOD_NS);
		/* A queue that is no longer read has no rate. */
		if (!(wait_ns < NS_PER_SECOND) || now_ns - reader->read_ns > NS_PER_SECOND)
			continue;
		uint64_t at =
			wait_ns < SHORTEST_TICK_PERIOD_NS && reader->ring_bytes >= LARGE_RING_BYTES
				? MAX(reader->read_ns + (uint64_t)wait_ns,
				      now_ns + SHORTEST_WAIT_NS)
				: tick_after(now_ns, wait_ns);

		due_ns = at < due_ns ? at : due_ns;
	}
	return due_ns;
}

void counting_clear(struct counting *counting)
{
	hash_each(counting->readers, reader)
		remove_reader(counting, reader);
}

void packet_log_drop(struct packet_log *log, size_t count)
{
	log->count -= count;
	if (log->count) {
		memmove(log->items, log->items + count, log->count * sizeof(*log->items));
		return;
	}
	free(log->items);
	*log = (struct packet_log){ 0 };
}
