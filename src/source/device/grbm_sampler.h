/* SPDX-License-Identifier: MIT */
/* The work item that samples one GPU's GRBM registers, and holds its render node for that. */
#pragma once

#include "source/device/grbm_window.h"
#include "source/read/guard.h"

enum grbm_mode {
	GRBM_CLOSED,  /* It lets go of the node. */
	GRBM_PAUSED,  /* It only asks how much VRAM is pinned, which reads no register. */
	GRBM_DEFAULT, /* It samples often enough for a bar on a screen. */
	GRBM_FULL,
};

struct grbm_result {
	struct grbm_counts counts;
	double pinned_bytes; /* From the last few seconds, or NAN. */
	int error;	     /* 0, or the negative errno that stops it. */
};

struct grbm_sampler;

/* It starts closed. */
struct grbm_sampler *grbm_sampler_new(struct guard *guard, int render_minor);
void grbm_sampler_free(struct grbm_sampler *sampler);
void grbm_sampler_set_mode(struct grbm_sampler *sampler, enum grbm_mode mode);
/* Call it for each interval. */
void grbm_sampler_note_load(struct grbm_sampler *sampler, const struct gpu_load *load);
/* Ends an interval. Below the full rate, a short one also counts some samples from before it. */
struct grbm_result grbm_sampler_take(struct grbm_sampler *sampler);
