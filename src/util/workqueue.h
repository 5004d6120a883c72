/* SPDX-License-Identifier: MIT */
/*
 * The program's one work queue. Every call that can block runs on it, so that the thread that wants
 * the result can stop waiting. One worker normally runs all items in the order of their due times.
 * Spare workers start when the others are blocked, and retire when they are no longer needed.
 *
 * Embed a `struct work` in a struct that holds all the item's input and output. The owner may touch
 * that struct only while the item is idle, unless both sides take a lock of their own.
 */
#pragma once

#include "util/base.h"

/* Each class may occupy only so many workers, so that no class can starve another. */
enum work_class {
	WORK_SENSORS,	/* a GPU's sysfs files and driver queries */
	WORK_REGISTERS, /* GRBM samples */
	WORK_PROCESSES, /* /proc, fdinfo and KFD's sysfs */
	WORK_QUEUES,	/* samples of a process's queues */
	WORK_RINGS,	/* the same while a ring fills fast; these pass other items that are due */
	WORK_SYMBOLS,	/* kernel names, from a process's memory and files */
	WORK_STACKS,	/* a process's stacks, for which an unwinder is asked */
	WORK_USERS,	/* user names, which may come from a directory server */
	WORK_OUTPUT,	/* writes to pipes, terminals and files */
	WORK_CLASS_COUNT,
};

/* A due time that has always passed. */
#define WORK_NOW 1
/* What `run` returns when the item is not to run again. */
#define WORK_DONE 0

enum work_state {
	WORK_IDLE,
	WORK_WAITING,
	WORK_RUNNING,
};

struct work {
	enum work_class class; /* `run` may change it. */
	/* Runs on a worker, never twice at once. Returns WORK_DONE, or when to run again. */
	uint64_t (*run)(struct work *work);
	/* Frees the item, on any thread. */
	void (*destroy)(struct work *work);

	/* The rest belongs to the queue, and starts out zeroed. */
	enum work_state state;
	bool released;
	uint64_t due_ns;
	struct work *prev, *next;
	struct work_batch *batch;
	struct work *batch_prev, *batch_next;
};

/* Items that one thread submits together and then waits for. A zeroed batch is empty. */
struct work_batch {
	struct work *pending; /* It belongs to the queue. */
	size_t added;	      /* How many items its owner has ever added. */
};

/*
 * Has the item run at `due_ns`, on the clock of clock_now_ns(), or sooner if it is due sooner
 * already. An item that is running now runs once more afterwards.
 */
void work_submit(struct work *work, uint64_t due_ns);
/* Whether the item is neither waiting nor running, so that its owner may touch it. */
bool work_is_idle(struct work *work);
/* Waits until the item has had each run that was submitted. False if the deadline comes first. */
bool work_wait(struct work *work, uint64_t deadline_ns);
/* Gives the item up. It is destroyed now or, if it is running, when that run ends. */
void work_release(struct work *work);

/*
 * Makes the item due now. Nothing is woken before work_batch_wait(), so that a batch costs one
 * switch of threads. Returns false, and does nothing, if the item is running.
 */
bool work_batch_add(struct work_batch *batch, struct work *work);
/* The same, but an item that is running joins the batch too, with one more run. */
void work_batch_add_again(struct work_batch *batch, struct work *work);
/* True once each item has run. After a false, call it again or call work_batch_abandon(). */
bool work_batch_wait(struct work_batch *batch, uint64_t deadline_ns);
/* Empties the batch. Its late items still run. */
void work_batch_abandon(struct work_batch *batch);

/* 0, or the errno with which the queue failed to get a thread that it still needs. */
int work_shortage(void);
