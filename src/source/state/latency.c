// SPDX-License-Identifier: MIT
/* For driver developers: job latencies per process and ring, and ioctls per process. */
#include <math.h>
#include <string.h>

#include "source/state/ioctl_names.h"
#include "source/state/rows.h"

static const char *const measure_names[MEASURE_COUNT] = { "wait", "run", "latency" };

static double bucket_edge_seconds(int bucket)
{
	return bucket < HISTOGRAM_BUCKETS - 1 ? ldexp(1e-6, bucket) : NAN;
}

static double percentile_seconds(const __u64 *buckets, double count, double share)
{
	int bucket = 0;

	for (double below = buckets[0]; below < count * share && bucket < HISTOGRAM_BUCKETS - 1;)
		below += buckets[++bucket];
	return bucket_edge_seconds(bucket);
}

/* NULL if it has measured nothing. */
static struct histogram_row *add_histogram(struct snapshot *snapshot,
					   const struct histogram *histogram, enum measure measure)
{
	const __u64 *buckets = histogram->buckets[measure];
	double count = 0;

	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		count += buckets[i];
	if (!count)
		return NULL;
	struct histogram_row *row =
		rows_add(&snapshot->arena, &snapshot->histograms.any, &histogram_table);

	row->measure = measure_names[measure];
	row->count_total = count;
	row->seconds_total = histogram->sum_ns[measure] / 1e9;
	row->max_seconds = histogram->max_ns[measure] / 1e9;
	row->p50_seconds = fmin(percentile_seconds(buckets, count, 0.5), row->max_seconds);
	row->p99_seconds = fmin(percentile_seconds(buckets, count, 0.99), row->max_seconds);
	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		if (buckets[i])
			*(struct bucket_row *)rows_add(&snapshot->arena, &row->buckets.any,
						       &bucket_table) =
				(struct bucket_row){ bucket_edge_seconds(i), buckets[i] };
	return row;
}

/* False if the ring has gone with its GPU. */
static bool find_ring_name(const struct probes *probes, uint64_t scheduler, char *name)
{
	const struct totals *totals = probes->totals;
	const struct ring_record *ring = NULL;
	struct ring_record newer;

	for (size_t i = 0; !ring && i < totals->rings.count; i++)
		if (totals->rings.keys[i] == scheduler && totals->rings.values[i].device)
			ring = &totals->rings.values[i];
	/* The rings were read before the histograms. */
	if (!ring && map_find_rings(probes, scheduler, &newer))
		ring = &newer;
	if (ring)
		memcpy(name, ring->name, NAME_BYTES - 1);
	return ring;
}

static void add_histograms(struct tracker *tracker, struct snapshot *snapshot)
{
	const struct totals *totals = tracker->probes->totals;

	for (size_t i = 0; i < totals->histograms.count; i++) {
		const struct histogram_key *key = &totals->histograms.keys[i];
		struct process *process = tracker_find(tracker, &key->owner);
		char ring[NAME_BYTES] = "";

		if (!find_ring_name(tracker->probes, key->scheduler, ring)) {
			map_remove_histograms(tracker->probes, *key);
			continue;
		}
		for (int measure = 0; process && measure < MEASURE_COUNT; measure++) {
			struct histogram_row *row =
				add_histogram(snapshot, &totals->histograms.values[i], measure);

			if (!row)
				continue;
			tracker_subject(tracker, process, key->owner.device, snapshot,
					&row->subject);
			row->ring = arena_text(&snapshot->arena, ring);
		}
	}
}

static void add_ioctls(struct tracker *tracker, struct snapshot *snapshot)
{
	struct ioctls_map map = map_read_ioctls(tracker->probes);

	for (size_t i = 0; i < map.count; i++) {
		const struct ioctl_key *key = &map.keys[i];
		const struct ioctl_usage *usage = &map.values[i];
		struct process *process = tracker_find(tracker, &key->owner);

		if (!process || !usage->calls)
			continue;
		struct ioctl_row *row =
			rows_add(&snapshot->arena, &snapshot->ioctls.any, &ioctl_table);

		tracker_subject(tracker, process, key->owner.device, snapshot, &row->subject);
		row->ioctl = ioctl_name(key->is_kfd, key->number)
				     ?: arena_printf(&snapshot->arena, "%s_0x%02x",
						     key->is_kfd ? "KFD" : "DRM", key->number);
		row->calls_total = usage->calls;
		row->errors_total = usage->errors;
		row->seconds_total = usage->sum_ns / 1e9;
		row->mean_seconds = row->seconds_total / row->calls_total;
		row->max_seconds = usage->max_ns / 1e9;
	}
	map_free(&map);
}

void rows_add_latencies(struct tracker *tracker, struct snapshot *snapshot)
{
	if (!tracker->probes)
		return;
	add_histograms(tracker, snapshot);
	if (tracker->probes->state->ioctls_watched_ns)
		add_ioctls(tracker, snapshot);
}
