// SPDX-License-Identifier: MIT
#include "output/perfetto_tracks.h"

#include <stdlib.h>
#include <string.h>

#define KERNEL_PID 10000001
#define FIRST_GPU_PID 10000100
#define FIRST_TID 20000000
/* Tracks that were idle for this many snapshots are forgotten, and named again if they return. */
#define TRACK_LIFE_SNAPSHOTS 1000
/* A slice that ends this long before the last one of its track means that the clock was set back.
 */
#define CLOCK_STEP_US 1000

void perfetto_forget_tracks(struct tracer *tracer, bool all)
{
	hash_each(tracer->tracks, track) {
		if (all || tracer->snapshots - track->used_in > TRACK_LIFE_SNAPSHOTS) {
			hash_remove(tracer->tracks, track);
			free(track);
		}
	}
}

/* JSON allows a bare DEL, but Perfetto may refuse the whole file for it. */
void perfetto_put(struct tracer *tracer, const char *before, json_object *value)
{
	const char *text = json_object_to_json_string_ext(
		value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	fputs(before, tracer->out);
	for (const char *del; (del = strchr(text, '\x7f')); text = del + 1)
		fprintf(tracer->out, "%.*s\\u007f", (int)(del - text), text);
	fputs(text, tracer->out);
	json_object_put(value);
}

void perfetto_begin(struct tracer *tracer, char phase, const struct trace_track *track,
		    const char *name, double time_us)
{
	fprintf(tracer->out, ",\n{\"ph\":\"%c\",\"pid\":%.0f,\"tid\":%lu,\"ts\":%.0f", phase,
		track->key.pid, track->tid, time_us);
	perfetto_put(tracer, ",\"name\":", json_from_text(name));
}

static struct trace_track *find_track(struct tracer *tracer, double pid, const char *name,
				      const char *title)
{
	struct trace_track_key key = { .pid = pid };

	text_copy(key.name, sizeof(key.name), name);
	struct trace_track *track = hash_find(tracer->tracks, &key);

	if (!track) {
		track = xcalloc(1, sizeof(*track));
		track->key = key;
		track->tid = *name ? FIRST_TID + tracer->threads++ : (unsigned long)pid;
		hash_add(tracer->tracks, track);
	}
	track->used_in = tracer->snapshots;
	if (title && strncmp(track->title, title, sizeof(track->title) - 1) != 0) {
		text_copy(track->title, sizeof(track->title), title);
		perfetto_begin(tracer, 'M', track, *name ? "thread_name" : "process_name", 0);
		perfetto_put(tracer, ",\"args\":{\"name\":", json_from_text(title));
		fputs("}}", tracer->out);
	}
	return track;
}

struct trace_track *perfetto_monitor(struct tracer *tracer)
{
	return find_track(tracer, MONITOR_PID, "", "amdbpftop");
}

struct trace_track *perfetto_process(struct tracer *tracer, double pid, const char *name)
{
	return pid > 0 && pid < MONITOR_PID ? find_track(tracer, pid, "", name)
					    : find_track(tracer, KERNEL_PID, "", "[kernel]");
}

struct trace_track *perfetto_gpu(struct tracer *tracer, double index, const char *title)
{
	return index >= 0 && index < FIRST_TID - FIRST_GPU_PID
		       ? find_track(tracer, FIRST_GPU_PID + index, "", title)
		       : perfetto_monitor(tracer);
}

struct trace_track *perfetto_thread(struct tracer *tracer, const struct trace_track *process,
				    const char *name)
{
	return find_track(tracer, process->key.pid, name, name);
}

/* Slices of one track must not overlap, not even by what rounding or a step of the clock adds. */
double perfetto_begin_slice(struct tracer *tracer, struct trace_track *track, const char *category,
			    const char *name, double from, double to)
{
	double start_us = fmax(microseconds(from), track->busy_until);
	double end_us = microseconds(to);

	if (start_us > end_us + CLOCK_STEP_US)
		start_us = fmin(microseconds(from), end_us);
	/* Perfetto stacks slices of no length, and binds their arrows to the topmost. */
	end_us = fmax(end_us, start_us + 1);
	track->busy_until = end_us;
	perfetto_begin(tracer, 'X', track, name, start_us);
	fprintf(tracer->out, ",\"dur\":%.0f,\"cat\":\"%s\"", end_us - start_us, category);
	return start_us;
}

void perfetto_end(struct tracer *tracer, const struct table *table, const void *row)
{
	json_object *members = json_from_row(table, row);

	table_each(table, field)
		if (!field_is_known(field, row))
			json_object_object_del(members, field->key);
	perfetto_put(tracer, ",\"args\":", members);
	fputc('}', tracer->out);
}
