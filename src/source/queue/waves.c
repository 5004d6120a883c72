// SPDX-License-Identifier: MIT
#include "source/queue/waves.h"

#include <math.h>

#include "source/read/kfd.h"

/* It is not read again for this long after an answer that told nothing. */
#define PAUSE_NS (250 * NS_PER_MS)
/* Calibration can wait, and on a GPU with more processes than VMIDs most of its tries fail. */
#define FIRST_CALIBRATION_PAUSE_NS (4 * NS_PER_SECOND)
#define LAST_CALIBRATION_PAUSE_NS (256 * NS_PER_SECOND)

/* The count is of the whole process, so other queues can be what it shows. */
enum ambiguity {
	OTHER_QUEUE_NONE,
	OTHER_QUEUE_UNLIKELY, /* One may be running, but was used earlier or less. */
	OTHER_QUEUE_LIKELY,
	OTHER_QUEUE_CERTAIN,
};

static enum ambiguity ambiguity_from(const struct sampled_queue *other,
				     const struct sampled_queue *queue)
{
	const struct progress *theirs = &other->progress;

	if (other == queue || other->record.device != queue->record.device ||
	    other->record.type == QUEUE_SDMA)
		return OTHER_QUEUE_NONE;
	if (theirs->backlog_bytes > 0 && theirs->activity == ACTIVITY_BUSY)
		return OTHER_QUEUE_CERTAIN;
	if (theirs->backlog_bytes > 0 || other->moved_ns > queue->moved_ns ||
	    (other->moved_ns == queue->moved_ns && theirs->position > queue->progress.position))
		return OTHER_QUEUE_LIKELY;
	return theirs->activity == ACTIVITY_IDLE ? OTHER_QUEUE_NONE : OTHER_QUEUE_UNLIKELY;
}

static enum ambiguity highest_ambiguity(const struct wave_question *question)
{
	enum ambiguity highest = OTHER_QUEUE_NONE;

	for (size_t i = 0; i < question->count && highest != OTHER_QUEUE_CERTAIN; i++) {
		enum ambiguity ambiguity = ambiguity_from(&question->queues[i], question->queue);

		highest = ambiguity > highest ? ambiguity : highest;
	}
	return highest;
}

static void read_count(const struct wave_question *question)
{
	struct wave_count *waves = question->waves;
	const struct sampled_device *device = question->device;
	struct guard_subject subject = { .is_alive = true, .is_evicted = question->is_evicted };
	double occupancy = NAN;

	if (guard_allows(device->guard, READ_CU_OCCUPANCY, subject))
		occupancy = kfd_read_cu_occupancy(question->sys, question->pid, device->gpu_id,
						  device->dies);
	waves->works |= occupancy > 0;
	waves->read_ns = question->now_ns;
	if (occupancy > 0)
		waves->answer = WAVES_SOME;
	else
		waves->answer = occupancy == 0 && waves->works ? WAVES_NONE : WAVES_UNKNOWN;
}

static enum waves answer_for(const struct wave_count *waves, enum ambiguity ambiguity)
{
	return ambiguity == OTHER_QUEUE_LIKELY && waves->answer == WAVES_SOME ? WAVES_UNKNOWN
									      : waves->answer;
}

static void put_off_calibration(struct wave_count *waves, uint64_t now_ns)
{
	if (waves->calibration_pause_ns < LAST_CALIBRATION_PAUSE_NS)
		waves->calibration_pause_ns =
			4 * waves->calibration_pause_ns ?: FIRST_CALIBRATION_PAUSE_NS;
	waves->calibrate_ns = now_ns + waves->calibration_pause_ns;
}

enum waves waves_ask(void *context, bool to_calibrate)
{
	const struct wave_question *question = context;
	struct wave_count *waves = question->waves;
	struct guard *guard = question->device->guard;
	enum ambiguity ambiguity = highest_ambiguity(question);
	/* Only a process that has failed before waits for the failures of others. */
	bool is_put_off = question->now_ns < waves->calibrate_ns ||
			  (waves->calibrate_ns && !guard_may_calibrate(guard, question->now_ns));

	if (question->is_evicted || (to_calibrate && is_put_off) ||
	    ambiguity >= (to_calibrate ? OTHER_QUEUE_UNLIKELY : OTHER_QUEUE_CERTAIN))
		return WAVES_UNKNOWN;
	if (waves->read_ns != question->now_ns && (answer_for(waves, ambiguity) != WAVES_UNKNOWN ||
						   question->now_ns >= waves->read_ns + PAUSE_NS))
		read_count(question);
	if (to_calibrate && waves->read_ns == question->now_ns)
		guard_note_calibration(guard, question->now_ns, waves->answer == WAVES_SOME);
	if (to_calibrate && waves->answer != WAVES_SOME)
		put_off_calibration(waves, question->now_ns);
	return answer_for(waves, ambiguity);
}
