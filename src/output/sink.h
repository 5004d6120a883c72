/* SPDX-License-Identifier: MIT */
/*
 * Writes frames to a descriptor from the work queue, so that a stalled pipe, terminal or disk holds
 * up nothing else. Only the calls that take a timeout wait.
 */
#pragma once

#include "util/buffer.h"

struct sink_config {
	int fd;		   /* The sink closes it, unless it is a standard stream. */
	size_t full_bytes; /* The sink is full while this much waits. */
	bool is_new_file;  /* After a failure, the file is cut back to its last whole frame. */
	bool gzip;	   /* Each frame is a gzip member. */
	bool never_blocks; /* A write returns at once, so the caller's thread tries it first. */
	bool one_frame;	   /* After one frame the sink closes the descriptor, and gives EPIPE. */
};

struct sink_status {
	int error; /* the errno that ended the writing, or 0 */
	size_t waiting_bytes;
	uint64_t moved_ns; /* when bytes were last written, or began to wait */
};

struct sink;

/* Call it on the main thread before any sink gets a frame. False after logging why not. */
bool sinks_start(void);
struct sink *sink_open(struct sink_config config);
/* Takes the bytes over, even if it is full: the caller chooses what to drop. */
void sink_add(struct sink *sink, struct buffer frame);
/* After a true, sink_wake_fd() becomes readable once this sink is empty. */
bool sink_is_full(struct sink *sink);
/* Bytes wait, and none has been written for some seconds. */
bool sink_is_stalled(struct sink *sink);
struct sink_status sink_status(struct sink *sink);

/* True once nothing waits. */
bool sink_flush(struct sink *sink, uint64_t timeout_ns);
/* The same for as long as the reader takes, or a second once a signal to end is pending. */
bool sink_drain(struct sink *sink);
/* Gives up after that long without progress, and frees the sink. Returns 0, an errno or ETIME. */
int sink_close(struct sink *sink, uint64_t timeout_ns);

/* An eventfd that all sinks share. */
int sink_wake_fd(void);
