// SPDX-License-Identifier: MIT
#include "source/device/grbm_window.h"

#include <math.h>

#include "util/ticks.h"

/* The window fills quickly for the first figure. Then the gaps are long enough for GFXOFF. */
#define FILLING_PERIOD_NS (50 * NS_PER_MS)
#define USUAL_PERIOD_NS (200 * NS_PER_MS)
#define STEADY_PERIOD_NS (400 * NS_PER_MS)
#define USUAL_SPAN_NS (GRBM_WINDOW_SAMPLES * USUAL_PERIOD_NS)
/* A smaller change would be lost in the window's own error. */
#define SAME_LOAD_POINTS 10
/* Samples from before a longer gap, such as a reset, say nothing about the present. */
#define MAX_GAP_NS (2 * NS_PER_SECOND)

static uint64_t newest_ns(const struct grbm_window *window)
{
	return window->count ? window->times_ns[(window->count - 1) % GRBM_WINDOW_SAMPLES] : 0;
}

static bool is_steady(const struct grbm_window *window)
{
	return window->noted_ns >= window->load_ns + USUAL_SPAN_NS;
}

/* A block that was always or never busy has changed, so the work has, whatever its load says. */
static bool is_new_work(const struct grbm_window *window, struct grbm_sample sample)
{
	uint32_t status = UINT32_MAX, status2 = UINT32_MAX;

	for (int i = 0; i < GRBM_WINDOW_SAMPLES; i++) {
		status &= sample.status ^ window->samples[i].status;
		status2 &= sample.status2 ^ window->samples[i].status2;
	}
	return status || status2;
}

void grbm_window_add(struct grbm_window *window, struct grbm_sample sample, uint64_t now_ns)
{
	if (now_ns - newest_ns(window) > MAX_GAP_NS)
		window->count = 0;
	if (is_steady(window) && is_new_work(window, sample))
		window->load_ns = now_ns;
	size_t slot = window->count++ % GRBM_WINDOW_SAMPLES;

	window->samples[slot] = sample;
	window->times_ns[slot] = now_ns;
}

static bool is_same_load(const struct gpu_load *before, const struct gpu_load *now)
{
	for (int i = 0; i < LOAD_SIGN_COUNT; i++)
		if (isnan(before->percent[i]) != isnan(now->percent[i]) ||
		    fabs(now->percent[i] - before->percent[i]) > SAME_LOAD_POINTS)
			return false;
	/* Without that figure the samples stand in for it, on the first line of every view. */
	return !isnan(now->percent[LOAD_FIRMWARE]);
}

bool grbm_window_note_load(struct grbm_window *window, const struct gpu_load *load, uint64_t now_ns)
{
	bool was_steady = is_steady(window);

	/* A long interval has its own samples, and each that is left out makes it rougher. */
	if (now_ns - window->noted_ns >= USUAL_SPAN_NS || !is_same_load(&window->load, load)) {
		window->load = *load;
		window->load_ns = now_ns;
	}
	window->noted_ns = now_ns;
	return was_steady && !is_steady(window);
}

uint64_t grbm_window_next_ns(const struct grbm_window *window, uint64_t now_ns)
{
	uint64_t span_ns =
		newest_ns(window) - window->times_ns[window->count % GRBM_WINDOW_SAMPLES];

	if (!window->count)
		return tick_after(now_ns, USUAL_PERIOD_NS);
	if (window->count < GRBM_WINDOW_SAMPLES)
		return tick_after(now_ns, FILLING_PERIOD_NS);
	if (is_steady(window) && now_ns - window->noted_ns < USUAL_SPAN_NS)
		return tick_after(now_ns, STEADY_PERIOD_NS);
	return tick_after(now_ns, span_ns > USUAL_SPAN_NS ? FILLING_PERIOD_NS : USUAL_PERIOD_NS);
}

void grbm_window_widen(const struct grbm_window *window, struct grbm_counts *counts,
		       uint64_t now_ns)
{
	if (counts->samples >= GRBM_WINDOW_SAMPLES || now_ns - newest_ns(window) >= MAX_GAP_NS)
		return;
	*counts = (struct grbm_counts){ .gc_version = counts->gc_version };
	for (uint64_t i = 0; i < window->count && i < GRBM_WINDOW_SAMPLES; i++)
		grbm_count(counts, window->samples[i]);
}
