/* SPDX-License-Identifier: MIT */
/* Builds snapshots for the tests of the model and the live view. */
#pragma once

#include "model/snapshot.h"

#define SCENE_TIME 1700000000

/* With that many GPUs of 24 GiB, and nothing on them. */
struct snapshot *scene_new(int gpu_count, double seconds);
/* An idle process of the user alice, with 1 MiB of VRAM. Earlier rows may move. */
struct process_row *scene_process(struct snapshot *snapshot, int pid, const char *name, int gpu);
/* Adds a row of any table that starts with a subject, for that process. */
void *scene_detail(struct snapshot *snapshot, struct rows *rows, const struct table *table,
		   const struct process_row *process);
void scene_ancestor(struct snapshot *snapshot, int pid, int ppid, const char *name);
/*
 * Something in every table: train (200), game (300), stuck (400), server (500) and the kernel. The
 * first and third are children of launcher (100); server is on the last GPU.
 */
struct snapshot *scene_busy(int gpu_count, double seconds);
/* Job 77 has 40 ranks, on two GPUs of eight partitions. Rank 23 is stuck. */
struct snapshot *scene_big_job(double seconds);
