// SPDX-License-Identifier: MIT
#include "source/read/guard.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "source/read/kept_file.h"

/* One answer about a reset serves all the reads of one wake-up. */
#define ANSWER_LASTS_NS (20 * NS_PER_MS)
/* The driver forbids GFXOFF for 100 ms after a register read. Half of that is the margin. */
#define POWERED_NS (50 * NS_PER_MS)
#define SDMA_PERIOD_NS (5 * NS_PER_SECOND)
/* With more processes than VMIDs most calibrations find nothing, however many are tried. */
#define FIRST_CALIBRATION_PAUSE_NS (10 * NS_PER_MS)
#define LAST_CALIBRATION_PAUSE_NS (8 * NS_PER_SECOND)

enum reset_state {
	RESET_NONE,
	RESET_UNDER_WAY,
	RESET_UNANSWERED, /* There was none, but the present question is stuck in the driver. */
};

struct guard {
	atomic_int holders;
	struct sysroot root;
	char *path;
	struct guard_facts facts;
	atomic_bool is_virtual_function, is_resetting;
	_Atomic uint64_t answered_ns, sampled_ns, calibrate_ns, calibration_pause_ns;
	atomic_bool is_asking; /* Whoever sets this may use the file. */
	struct kept_file reset_file;
};

struct guard *guard_new(const struct sysroot *root, const char *path, struct guard_facts facts)
{
	struct guard *guard = xcalloc(1, sizeof(*guard));

	guard->holders = 1;
	guard->root = *root;
	guard->path = xstrdup(path);
	guard->facts = facts;
	guard->is_virtual_function = facts.is_virtual_function;
	return guard;
}

struct guard *guard_get(struct guard *guard)
{
	if (guard)
		guard->holders++;
	return guard;
}

void guard_put(struct guard *guard)
{
	if (!guard || --guard->holders)
		return;
	kept_file_close(&guard->reset_file);
	free(guard->path);
	free(guard);
}

/*
 * The driver's power files refuse all through a reset, from before the hardware is touched, and
 * this one costs no message to the firmware. The GPUs of a hive share one reset domain, so it also
 * refuses while a peer is reset. A GPU without power management does not have it.
 */
static bool file_refuses(struct guard *guard)
{
	char text[32];
	ssize_t length =
		kept_file_read(&guard->reset_file, &guard->root, guard->root.sys, text,
			       sizeof(text), "%s/power_dpm_force_performance_level", guard->path);

	return length < 0 && length != -ENOENT;
}

static enum reset_state reset_state(struct guard *guard)
{
	bool is_fresh = clock_now_ns() < guard->answered_ns + ANSWER_LASTS_NS;

	if (!is_fresh && !atomic_exchange(&guard->is_asking, true)) {
		guard->is_resetting = file_refuses(guard);
		guard->answered_ns = clock_now_ns();
		guard->is_asking = false;
		is_fresh = true;
	}
	return guard->is_resetting ? RESET_UNDER_WAY : is_fresh ? RESET_NONE : RESET_UNANSWERED;
}

/* On a virtual function each access is a packet for the GPU, which the driver spins for. */
static bool may_read_registers(struct guard *guard)
{
	return !guard->facts.no_counters &&
	       (!guard->is_virtual_function || guard->facts.full_grbm) &&
	       reset_state(guard) == RESET_NONE;
}

/* KFD reads cu_occupancy without powering the graphics block, which can hang the machine. */
static bool may_count_waves(struct guard *guard)
{
	if (!guard->facts.has_gfxoff)
		return may_read_registers(guard);
	return guard->facts.full_grbm && may_read_registers(guard) &&
	       clock_now_ns() < guard->sampled_ns + POWERED_NS;
}

static bool is_sdma_due(struct guard_subject subject)
{
	return !subject.last_read_ns ||
	       (subject.has_work && clock_now_ns() >= subject.last_read_ns + SDMA_PERIOD_NS);
}

bool guard_allows(struct guard *guard, enum hardware_read read, struct guard_subject subject)
{
	/* Some drivers free what KFD's files show before they remove the files. */
	bool is_running = subject.is_alive && !subject.is_evicted;

	if (!guard)
		return false;
	switch (read) {
	case READ_GRBM:
		return may_read_registers(guard);
	case READ_CU_OCCUPANCY:
		return is_running && may_count_waves(guard);
	case READ_SDMA_ACTIVITY:
		if (!guard->facts.sdma_walks_registers)
			return subject.is_alive;
		return is_running && is_sdma_due(subject) && may_read_registers(guard);
	case READ_KFD_STATS:
		return subject.is_alive;
	case READ_GPU_MEMORY:
		/* Firmware that is stuck must not hide the queues, and a reset evicts them too. */
		return is_running && reset_state(guard) != RESET_UNDER_WAY;
	case READ_DRM_NODE:
		return reset_state(guard) != RESET_UNDER_WAY;
	case HARDWARE_READ_COUNT:
		break;
	}
	return false;
}

void guard_set_virtual_function(struct guard *guard)
{
	guard->is_virtual_function = true;
}

bool guard_is_virtual_function(const struct guard *guard)
{
	return guard->is_virtual_function;
}

void guard_note_sample(struct guard *guard, uint64_t began_ns)
{
	guard->sampled_ns = began_ns;
}

bool guard_may_calibrate(const struct guard *guard, uint64_t now_ns)
{
	return guard && now_ns >= guard->calibrate_ns;
}

void guard_note_calibration(struct guard *guard, uint64_t now_ns, bool has_waves)
{
	uint64_t pause_ns = guard->calibration_pause_ns;

	pause_ns = has_waves ? pause_ns / 2 : MAX(2 * pause_ns, FIRST_CALIBRATION_PAUSE_NS);
	guard->calibration_pause_ns = MIN(pause_ns, LAST_CALIBRATION_PAUSE_NS);
	guard->calibrate_ns = now_ns + guard->calibration_pause_ns;
}
