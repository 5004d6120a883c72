/* SPDX-License-Identifier: MIT */
/*
 * A work item that samples the queues of one process at the shared ticks. Each process has its own,
 * so that one whose memory cannot be read holds up no other.
 */
#pragma once

#include "source/queue/kernels.h"
#include "source/queue/pace.h"
#include "source/queue/places.h"
#include "source/queue/sample_rate.h"
#include "source/queue/sdma_ring.h"

/* The time in each activity since the collector last took it. */
struct activity_times {
	uint64_t ns[ACTIVITY_COUNT];
	uint64_t unseen_ns; /* The queues moved while no samples were taken. */
	enum activity latest;
};

struct queue_id {
	uint64_t context, id, seen_ns;
};

struct sampled_queue {
	struct queue_id key;
	struct queue_record record;
	struct progress progress;
	struct pace pace;
	struct activity_times times;
	uint64_t sampled_ns, moved_ns;
	uint64_t changed_ns;	  /* The latest sample in which it moved or its activity changed. */
	uint64_t stands_since_ns; /* The latest sample in which it moved or had no work. */
	struct dispatch last_running;
	uint64_t last_running_ns;
	UT_hash_handle hh;
};

/* The latest reading of a process's cu_occupancy on one device. */
struct wave_count {
	bool works; /* It has been above 0 on this GPU, so a 0 means something. */
	enum waves answer;
	uint64_t read_ns;
	uint64_t calibrate_ns, calibration_pause_ns; /* When to try it again after a failure. */
};

/* What the rings of one device have shown since the collector last took it. */
struct ring_tally {
	uint64_t packets, dispatches, missed;
	double copy_bytes[COPY_DIRECTIONS];
	/* These leave out what was over before the first look at an old queue. */
	uint64_t new_dispatches, new_missed;
	double new_copy_bytes[COPY_DIRECTIONS];
	uint64_t untraced_dispatches, untraced_copies;
	bool lacks_copies;
};

/* A process's queues on one device, taken together. */
struct sampled_device {
	uint32_t key;
	/* These never change. */
	struct guard *guard;
	uint32_t gpu_id;
	unsigned int dies;
	enum sdma_layout sdma_layout;
	bool doubles_rings; /* The runtime maps an AQL ring twice, and tells KFD of both. */

	struct activity_times times, copy_times; /* of its compute and of its SDMA queues */
	enum activity activity, copy_activity;
	uint64_t ran_ns; /* The longest that a compute queue went on in the latest gap. */
	/* These are the firmware's, so what one queue shows holds for all. The worker sets them. */
	enum index_timing timing;
	bool lags, stays_behind;
	struct wave_count waves;
	struct ring_tally tally;
	UT_hash_handle hh;
};

/* One dispatch or copy. It was over after `after_ns`, which may be 0, and by `read_ns`. */
struct packet_record {
	uint32_t device, queue;
	uint64_t read_ns, after_ns, least_ns;
	bool is_copy;
	enum copy_direction direction;
	union {
		struct finished_dispatch dispatch;
		struct finished_copy copy;
	};
};

struct packet_log {
	struct packet_record *items;
	size_t count, capacity;
};

/* Removes the first ones. */
void packet_log_drop(struct packet_log *log, size_t count);

/* A queue that is gone, with what the probes have kept of it. */
struct queue_ending {
	struct queue_ending *next;
	struct queue_id key;
	struct queue_record record;
	bool has_indexes;
	uint64_t read_index, write_index;
	uint64_t kernel_object; /* It was running at the last sample. */
	struct pace pace;
	struct ring_tail tail;
};

/* What the work item and the collector share, between queue_sampler_lock() and _unlock(). */
struct queue_samples {
	struct sampled_queue *queues;
	struct queue_ending *endings;	/* The worker removes each once it has read it. */
	struct sampled_device *devices; /* Each queue's device is here, and none is ever removed. */
	struct kernels kernels;
	struct places places;
	struct packet_log copies;  /* Their direction is yet to be found. */
	struct packet_log records; /* for a trace */
	struct sample_demand demand;
	bool wants_mappings; /* The worker is about to read them. Only it sets this. */
	bool is_evicted, traces_dispatches, traces_copies;
	bool has_counted_past; /* An earlier sampler has counted what its old queues did. */
};

struct queue_sampler;

/*
 * Nothing is read before the first queue_sampler_wake() or _request(). `is_close` is for a process
 * that the user has asked about, which is worth more samples and memory.
 */
struct queue_sampler *queue_sampler_new(const struct sysroot *root, int pid, uint64_t start_ticks,
					struct hints *hints, bool is_close);
void queue_sampler_free(struct queue_sampler *sampler);

/* The lock is never held across a read of the process. */
struct queue_samples *queue_sampler_lock(struct queue_sampler *sampler);
void queue_sampler_unlock(struct queue_sampler *sampler);

/* Has all its queues sampled now. */
void queue_sampler_wake(struct queue_sampler *sampler);
/* The same as part of a batch, unless an earlier sample is blocked. */
void queue_sampler_request(struct queue_sampler *sampler, struct work_batch *batch);
