/* SPDX-License-Identifier: MIT */
/*
 * Reads another process's memory without ever waiting for a page on its behalf.
 *
 * A read of /proc/PID/mem holds a reference to the process's address space. If it faults on a file
 * whose server does not answer, it keeps that reference, and with it a dead job's VRAM and KFD
 * state, on which Linux 6.1 then oopses. So each page is looked up first. Only resident, anonymous
 * and GPU pages are read through /proc/PID/mem. Any other page still holds what its file does, and
 * is read from the file, where a wait holds nothing of the process.
 */
#pragma once

#include "source/read/guard.h"

#define REMEMBERED_MAPPINGS 32
#define CHECKED_SPANS 4

enum backing {
	BACKING_ANONYMOUS,
	BACKING_GPU,
	BACKING_FILE,
};

struct mapping {
	uint64_t start, end, offset;
	enum backing backing;
	uint64_t device, inode; /* These are of its file. */
};

/* A line of /proc/PID/maps. */
struct maps_line {
	struct mapping mapping;
	bool is_readable;
};

struct address_space {
	/* The caller sets these two before it reads GPU buffers. */
	struct guard *guard;
	bool is_evicted;

	int proc, pid;
	uint64_t start_ticks;
	int thread; /* /proc/TID of a living thread, since the leader may end before the rest. */
	int mem, pagemap;
	int maps; /* It is closed if the kernel takes no questions about single mappings. */
	struct mapping remembered[REMEMBERED_MAPPINGS]; /* They are those of GPU buffers. */
	unsigned int oldest;
	/* What has been found safe to read since address_space_begin_sample(). */
	struct mapping checked[CHECKED_SPANS];
	unsigned int checked_count;
	bool is_sampling;
	uint64_t searched_until_ns; /* Each line of /proc/PID/maps that is read moves this on. */
};

/* Opens nothing yet. */
void address_space_init(struct address_space *space, int proc, int pid, uint64_t start_ticks);
/*
 * Does nothing if it is open. False if the process is gone, or descriptors are short. The open
 * files do not follow the process through an exec.
 */
bool address_space_open(struct address_space *space);
void address_space_close(struct address_space *space);
/* False unless all of it could be read. */
bool address_space_read(struct address_space *space, uint64_t address, void *to, size_t size);
/* Between these two, which must be moments apart, a page is looked up once for all its reads. */
void address_space_begin_sample(struct address_space *space);
void address_space_end_sample(struct address_space *space);
/* False if the text is no such line. */
bool address_space_parse_line(char *text, struct maps_line *line);
