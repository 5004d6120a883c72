/* SPDX-License-Identifier: MIT */
/*
 * The latest GRBM samples of one GPU, and how soon the next is needed. Their number sets the error
 * of a share, and their age matters only once the load has changed. So they are taken further apart
 * while it holds, and replaced quickly when it does not.
 */
#pragma once

#include "source/device/grbm.h"

/* A share of 25 samples has a standard error of at most 10 points, a cell or two of a bar. */
#define GRBM_WINDOW_SAMPLES 25

enum load_sign {
	LOAD_FIRMWARE,
	LOAD_MEMORY_BUS,
	LOAD_POWER, /* of the cap */
	LOAD_GRAPHICS_JOBS,
	LOAD_COMPUTE_JOBS,
	LOAD_SIGN_COUNT,
};

/* What one interval shows of a GPU's load without the registers. NAN is unknown. */
struct gpu_load {
	double percent[LOAD_SIGN_COUNT];
};

/* A zeroed one is empty. */
struct grbm_window {
	struct grbm_sample samples[GRBM_WINDOW_SAMPLES];
	uint64_t times_ns[GRBM_WINDOW_SAMPLES];
	uint64_t count;
	struct gpu_load load; /* It has stayed near this since `load_ns`. */
	uint64_t load_ns, noted_ns;
};

void grbm_window_add(struct grbm_window *window, struct grbm_sample sample, uint64_t now_ns);
/* Call it for each interval. True if that ends a steady load, so that samples are wanted sooner. */
bool grbm_window_note_load(struct grbm_window *window, const struct gpu_load *load,
			   uint64_t now_ns);
/* When to take the next sample. */
uint64_t grbm_window_next_ns(const struct grbm_window *window, uint64_t now_ns);
/* Replaces an interval's counts with the window's, if it has fewer samples and those are recent. */
void grbm_window_widen(const struct grbm_window *window, struct grbm_counts *counts,
		       uint64_t now_ns);
