// SPDX-License-Identifier: MIT
#include "source/replay/replay.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>

#include "source/replay/file_reel.h"
#include "util/file.h"

#define MAX_LATENESS_NS (250 * NS_PER_MS)
#define MAX_PAUSE_SECONDS 86400

struct replay {
	struct replay_config config;
	struct reel *reel;
	struct playback *playback; /* the reel's */
	int timer;

	struct snapshot *next; /* read ahead, to know when it is due; NULL at the end */
	struct mark after_next;
	uint64_t taken_ns;
	/* A seek ends at the last frame within both. */
	double goal_frame, goal_seconds;
	bool needs_route;
	double fault_direction; /* It is not 0 while the survey has yet to find that fault. */
	struct playback_request put_off;
	char problem[128];
};

static void note_early_end(struct replay *replay)
{
	snprintf(replay->problem, sizeof(replay->problem),
		 "ends at %g s, before --seek %.10g; this is its last frame",
		 replay->playback->seconds, replay->config.start_seconds);
	replay->playback->problem = replay->playback->problem ?: replay->problem;
	if (!replay->config.on_screen)
		log_message("%s %s", replay->config.path, replay->problem);
}

static void read_ahead(struct replay *replay)
{
	replay->next = replay->reel->read(replay->reel, &replay->after_next);
}

/* UINT64_MAX if nothing is. */
static uint64_t next_due_ns(const struct replay *replay)
{
	const struct playback *playback = replay->playback;

	if (playback->seeking)
		return 0;
	if (playback->paused || !replay->next)
		return UINT64_MAX;
	if (!playback->speed || !playback->frame)
		return 0;
	/* Its own interval leaves out what was not recorded, such as a night's sleep. */
	return replay->taken_ns + fmin(replay->next->interval_seconds, MAX_PAUSE_SECONDS) /
					  playback->speed * NS_PER_SECOND;
}

static bool is_measuring(const struct replay *replay)
{
	return (replay->config.on_screen || replay->fault_direction) &&
	       !replay->playback->is_surveyed;
}

static void set_timer(struct replay *replay)
{
	uint64_t due = is_measuring(replay) || replay->fault_direction ? 0 : next_due_ns(replay);
	struct itimerspec timer = { 0 };

	if (due != UINT64_MAX)
		timer.it_value = timespec_of(due ?: 1);
	timerfd_settime(replay->timer, TFD_TIMER_ABSTIME, &timer, NULL);
}

static bool next_is_within_goal(const struct replay *replay)
{
	return replay->next && replay->after_next.frame <= replay->goal_frame &&
	       replay->after_next.seconds <= replay->goal_seconds;
}

static void jump(struct replay *replay, const struct mark *mark)
{
	snapshot_free(replay->next);
	replay->after_next = *mark;
	replay->reel->jump(replay->reel, mark);
	read_ahead(replay);
	replay->playback->jumps++;
}

/* False while the reel has yet to be looked through as far as the goal. */
static bool find_route(struct replay *replay)
{
	struct mark start;

	if (!replay->reel->route(replay->reel, replay->goal_frame, replay->goal_seconds, &start))
		return false;
	if (!next_is_within_goal(replay) || start.frame > replay->after_next.frame)
		jump(replay, &start);
	/* All that lies near the goal is unreadable. */
	if (!next_is_within_goal(replay) && start.frame)
		jump(replay, &(struct mark){ 0 });
	return true;
}

static void seek(struct replay *replay, double frame, double seconds)
{
	replay->goal_frame = fmax(frame, 1);
	replay->goal_seconds = fmax(seconds, 0);
	replay->playback->seeking = replay->needs_route = true;
}

/* Keys can come faster than seeks end, so a move goes on from the goal, or waits until that is
 * known. */
static void move(struct replay *replay, struct playback_request request)
{
	const struct playback *playback = replay->playback;
	bool by_frames = request.verb == PLAYBACK_STEP;
	double from = by_frames ? playback->frame : playback->seconds;
	double goal = by_frames ? replay->goal_frame : replay->goal_seconds;
	double end = by_frames ? playback->frame_count : playback->length_seconds;

	if (playback->seeking && (isinf(goal) || replay->put_off.verb)) {
		request.amount += replay->put_off.verb == request.verb ? replay->put_off.amount : 0;
		replay->put_off = request;
		return;
	}
	goal = (playback->seeking ? fmin(goal, end) : from) + request.amount;
	if (request.amount > 0 && !playback->seeking) {
		if (!replay->next)
			return;
		/* The next frame may be further off than that. */
		goal = fmax(goal,
			    by_frames ? replay->after_next.frame : replay->after_next.seconds);
	}
	seek(replay, by_frames ? goal : INFINITY, by_frames ? INFINITY : goal);
}

static struct snapshot *take_next(struct replay *replay, uint64_t due_ns)
{
	struct playback *playback = replay->playback;
	struct snapshot *snapshot = replay->next;
	struct mark mark = replay->after_next;
	uint64_t now = clock_now_ns();
	bool is_first = !playback->frame;

	if (snapshot)
		read_ahead(replay);
	playback->seeking &= next_is_within_goal(replay);
	if (!playback->seeking) {
		playback->frame = mark.frame;
		playback->seconds = mark.seconds;
		playback->at_end = !replay->next;
		if (is_first && playback->at_end && mark.seconds < replay->config.start_seconds)
			note_early_end(replay);
	}
	replay->taken_ns = due_ns + MAX_LATENESS_NS > now ? due_ns : now;
	return snapshot;
}

/* It waits for the end of a seek, and for the survey to come as far as it has to. */
static void go_to_fault(struct replay *replay)
{
	const struct playback *playback = replay->playback;
	bool backwards = replay->fault_direction < 0;
	const struct playback_mark *fault = playback_find_fault(playback, backwards);

	if (playback->seeking || (!playback->is_surveyed && (!fault || backwards)))
		return;
	replay->fault_direction = 0;
	if (fault)
		seek(replay, INFINITY, fault->seconds);
}

struct snapshot *replay_take(struct replay *replay)
{
	uint64_t due_ns = next_due_ns(replay);
	struct snapshot *snapshot = NULL;

	if (replay->needs_route)
		replay->needs_route = !find_route(replay);
	if (!replay->needs_route && due_ns <= clock_now_ns())
		snapshot = take_next(replay, due_ns);
	else if (replay->needs_route || is_measuring(replay))
		replay->reel->look_further(replay->reel);
	if (!replay->playback->seeking && replay->put_off.verb) {
		struct playback_request request = replay->put_off;

		replay->put_off.verb = PLAYBACK_NOTHING;
		move(replay, request);
	}
	/* The caller tells by `seeking` what this snapshot is for, so no new seek may begin yet. */
	if (replay->fault_direction && !snapshot)
		go_to_fault(replay);
	set_timer(replay);
	return snapshot;
}

void replay_request(struct replay *replay, struct playback_request request)
{
	struct playback *playback = replay->playback;

	if (request.verb)
		replay->fault_direction = 0;
	switch (request.verb) {
	case PLAYBACK_NOTHING:
		return;
	case PLAYBACK_TOGGLE_PAUSE:
		playback->paused = !playback->paused;
		replay->taken_ns = clock_now_ns();
		break;
	case PLAYBACK_STEP:
		playback->paused = true;
		move(replay, request);
		break;
	case PLAYBACK_SKIP:
		move(replay, request);
		break;
	case PLAYBACK_GO_TO:
		replay->put_off.verb = PLAYBACK_NOTHING;
		seek(replay, request.amount > 0 ? INFINITY : 1, request.amount);
		break;
	case PLAYBACK_CHANGE_SPEED:
		playback->speed = fmax(fmin(playback->speed * request.amount, PLAYBACK_MOST_SPEED),
				       PLAYBACK_LEAST_SPEED);
		break;
	case PLAYBACK_TO_FAULT:
		playback->paused = true;
		replay->fault_direction = request.amount ?: 1;
		break;
	}
	set_timer(replay);
}

struct replay *replay_play(struct reel *reel, const struct replay_config *config)
{
	if (!reel)
		return NULL;
	struct replay *replay = xcalloc(1, sizeof(*replay));

	*replay = (struct replay){ *config, reel, &reel->playback,
				   .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) };
	if (replay->timer < 0)
		log_message("cannot make a timer: %s", strerror(errno));
	else
		read_ahead(replay);
	if (!replay->next) {
		replay_close(replay);
		return NULL;
	}
	reel->playback.speed = config->speed;
	if (reel->start_frame)
		seek(replay, reel->start_frame, INFINITY);
	else if (config->prefers_end && config->range.until.kind && !config->range.since.kind)
		seek(replay, INFINITY, INFINITY);
	else if (config->start_seconds)
		seek(replay, INFINITY, config->start_seconds);
	set_timer(replay);
	return replay;
}

struct replay *replay_open(const struct replay_config *config)
{
	return replay_play(
		file_reel_open(&(struct file_reel_config){ config->path, config->range,
							   config->on_screen, config->is_quiet }),
		config);
}

bool replay_close(struct replay *replay)
{
	bool sound = replay->reel->close(replay->reel);

	snapshot_free(replay->next);
	file_close(&replay->timer);
	free(replay);
	return sound;
}

bool replay_scan(struct replay *replay)
{
	if (!replay->playback->is_surveyed)
		replay->reel->look_further(replay->reel);
	return !replay->playback->is_surveyed;
}

struct snapshot *replay_read_at(struct replay *replay, double timestamp)
{
	snapshot_free(replay->next);
	replay->next = NULL;
	replay->after_next = replay->reel->locate(replay->reel, timestamp);
	replay->reel->jump(replay->reel, &replay->after_next);
	return replay_read_next(replay);
}

struct snapshot *replay_read_next(struct replay *replay)
{
	if (!replay->next)
		read_ahead(replay);
	struct snapshot *snapshot = replay->next;

	replay->next = NULL;
	return snapshot;
}

int replay_fd(const struct replay *replay)
{
	return replay->timer;
}

const struct snapshot *replay_peek(const struct replay *replay)
{
	return replay->next;
}

const struct playback *replay_playback(const struct replay *replay)
{
	return replay->playback;
}
