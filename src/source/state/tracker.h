/* SPDX-License-Identifier: MIT */
/*
 * What is remembered about GPU processes from one snapshot to the next. Only the collector's thread
 * touches it. Each other file of this folder keeps one part of it up to date.
 */
#pragma once

#include "source/bpf/maps.h"
#include "source/queue/sampler.h"
#include "source/read/process_reader.h"
#include "source/state/users.h"

/* A state, or NULL for unknown, and since when it has been seen. */
struct state {
	const char *name;
	uint64_t since_ns;
};

/* Plain sums from the `usages` map. */
struct counts {
	double submissions, jobs, wait_ns, queues_created, queues_destroyed;
	double allocations, allocated_bytes, frees, freed_bytes, evicted_bytes;
};

/* What the fdinfo of its clients added up to in the latest sample. */
struct client_sums {
	int clients;
	bool unread;		/* One of them has no fdinfo. */
	bool has_missed_client; /* One was opened unseen while the probes were there. */
	bool has_old_client, has_rates, has_totals, has_engine_time, has_doorbells;
	double vram_bytes, gtt_bytes, cpu_bytes, requested_bytes, evicted_bytes, shared_bytes;
	double busy_ns[ENGINE_COUNT], percent[ENGINE_COUNT];
};

/* What has been read from the rings of one account's queues. */
struct ring_totals {
	struct ring_tally tally;      /* Its `new` members are of this interval. */
	uint64_t timed, timed_missed; /* The dispatches since the sampling began. */
	uint64_t copy_kernels, collective_ns;
	struct activity_times copy_times;
	const char *index_mode;
	bool lags, had_copy_queue;
};

/* One process on one GPU or partition, which is one row. */
struct account {
	struct account *next;
	uint32_t device;
	bool used; /* The process has done more there than open the node. */
	struct state state;

	struct client_sums sums;
	bool has_kfd; /* The latest sample has KFD's figures for it. */
	struct kfd_figures kfd;

	struct counts counts;
	struct counts carried; /* The counts from before the probes were last detached. */
	double new_submissions, new_wait_ns;
	uint64_t busy_ns[ENGINE_COUNT], new_busy_ns[ENGINE_COUNT];
	uint64_t uncounted_ns[ENGINE_COUNT]; /* The part of busy_ns that the probes did not see. */
	uint64_t running_since_ns[ENGINE_COUNT]; /* Of its oldest job on a ring, or 0. */
	bool seen_on_engine[ENGINE_COUNT];
	/* Since when a job that is older than the probes has run, or 0. */
	uint64_t old_job_since_ns;
	/* Since when its oldest job has waited behind another owner's on a ring; else 0. */
	uint64_t waiting_since_ns;
	struct owner waits_behind;
	uint64_t memory_changes; /* The probes' count of what may have changed its fdinfo. */
	double buffer_vram_bytes, peak_bytes;

	bool had_queues, packets_lower_bound, has_busy_seconds;
	double ended_packets; /* Those of the queues that are gone. */
	double queues_seen, kfd_busy_seconds;
	struct activity_times times;
	struct ring_totals rings;
};

struct user_queue {
	struct queue_id key;
	struct sampled_queue sample; /* This is a copy, as of this snapshot. */
	bool ended, lower_bound, has_reported;
	int times_missing;
	double reported_bytes;
	struct state state;
	UT_hash_handle hh;
};

/* KFD stops all of a process's queues at once, and such stops nest. */
struct eviction {
	int depth;
	uint32_t reason;
	uint64_t since_ns; /* It is 0 if the eviction began before the probes. */
	uint64_t event_ns; /* The time of the latest event about it. */
	uint64_t checked_ns;
	bool doubted; /* At that check, the queues seemed to run. */
};

/* When a process's fdinfo and KFD files are read again; see changes.h. */
struct change_times {
	uint64_t count; /* The sum of its accounts' memory_changes. */
	uint64_t changed_ns, read_ns;
	bool unsettled;	   /* The latest read differed from the one before. */
	unsigned int turn; /* Which of its unused nodes are read next. */
};

struct process_key {
	uint64_t pid, start_ticks;
};

/* The start time of a process that our /proc does not show. */
#define HIDDEN_START UINT64_MAX

struct process {
	struct process_key key; /* It is all 0 for the kernel. */
	uint64_t start_ns;	/* It is 0 unless the probes know the process. */
	double start_time;
	bool in_proc, has_host_pid, in_kfd, ended, is_descendant, is_stopped;
	/* It has ended, and any exit has been reported, but KFD may still hold its memory. */
	bool is_zombie;
	uint64_t ended_ns, exec_ns;
	uint32_t execs, cgroup_peer;
	bool has_wait_status;
	int wait_status; /* As waitpid() gives it. */

	char name[64], *command;
	uint32_t reaper; /* as in its record */
	double uid, is_setuid, ns_pid, ppid, cpu_seconds, cpu_percent, resident_bytes;
	char run_state; /* The letter in /proc/PID/stat. */
	struct cgroup_owner owner;
	struct ranks ranks;
	uint64_t identity_ns, read_ns;

	struct process_reader *reader;
	struct process_sample *sample; /* It is NULL unless this snapshot has one. */
	uint64_t round; /* The latest round that submitted its read, or had no need to. */
	bool is_slow;	/* Its reads are not waited for, and start after the snapshot before. */
	struct drm_fds found_fds; /* The probes' list, which is to replace the sample's. */
	bool has_found_fds, wants_fds;
	struct change_times changes;

	struct account *accounts;

	struct user_queue *queues;
	struct queue_sampler *sampler;
	struct kept_tail *tails;
	bool had_sampler, has_retried_names;
	uint64_t unknown_queues; /* A digest of the queues that only sysfs knows. */
	int unknown_snapshots;	 /* For how many snapshots that digest has stood. */
	struct eviction eviction;

	UT_hash_handle hh, hh_pid;
};

struct tracker {
	const struct sysroot *root;
	struct devices *devices;
	struct probes *probes; /* It is NULL while BPF is off. */
	struct users users;
	struct needs needs;
	struct trace_scope trace;
	bool host_pids;		/* Our /proc has the host's PIDs. */
	int64_t boot_offset_ns; /* That of our time namespace. */
	double stall_seconds;

	struct process *processes, *latest_by_pid;
	struct tracked_client *clients;
	struct probed_client *probed_clients;
	struct wave_counter *wave_counters;
	struct hints *hints;
	uint64_t remains_taken;

	uint64_t round; /* It counts the snapshots that have been begun. */
	int shortage;	/* The errno if descriptors ran out in this round. */
	uint64_t changed_ns, buffers_seeded_ns;
	size_t living_processes; /* They are counted as each round begins. */
	struct wall_clock wall;
	uint64_t now_ns;      /* The moment of this snapshot. */
	uint64_t interval_ns; /* The time since the last, or 0. */
};

#define accounts_each(process, item) \
	for (struct account *item = (process)->accounts; item; item = item->next)

/* These three create what they do not find. */
struct process *tracker_process(struct tracker *tracker, const struct owner *owner);
struct process *tracker_process_by_key(struct tracker *tracker, struct process_key key);
struct account *process_account(struct process *process, uint32_t device);

/* These give NULL if it is not tracked. An owner without start_ns is the latest with its PID. */
struct process *tracker_find(const struct tracker *tracker, const struct owner *owner);
struct process *tracker_find_pid(const struct tracker *tracker, int pid);
struct account *process_find_account(const struct process *process, uint32_t device);
const struct gpu_node *tracker_node(const struct tracker *tracker, uint32_t device);
const struct gpu_node *tracker_kfd_node(const struct tracker *tracker, uint32_t gpu_id);
/* It is 0 for NULL. */
uint32_t device_of_node(const struct gpu_node *node);
const char *tracker_user(const struct tracker *tracker, const struct process *process);

/* Whether KFD counts any of its memory on that GPU, with or without a row there. */
bool process_holds_kfd_memory(const struct process *process, int gpu);
/* When its oldest job that is still on a ring started; 0 if it has none. */
uint64_t account_running_since(const struct account *account);
struct owner process_owner(const struct process *process, uint32_t device);
void tracker_subject(const struct tracker *tracker, const struct process *process, uint32_t device,
		     struct snapshot *snapshot, struct subject *subject);
/* Returns the seconds for which it has been in that state. */
double state_enter(struct state *state, const char *name, uint64_t since_ns, uint64_t now_ns);

/* Takes in the processes that the probes know. */
void tracker_take_records(struct tracker *tracker);
/* Marks it as ended, and takes what the probes saw of its exit. */
void tracker_end_process(struct tracker *tracker, struct process *process);
/* Whether this is the snapshot in which its exit is reported. */
bool process_is_over(const struct tracker *tracker, const struct process *process);
/* Forgets the processes that are over, here and in the maps. */
void tracker_reap(struct tracker *tracker);
/* Forgets all that processes had on a GPU that has gone, or has been bound anew. */
void tracker_forget_gpu(struct tracker *tracker, int gpu);
void tracker_clear(struct tracker *tracker);
