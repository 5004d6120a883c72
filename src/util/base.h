/* SPDX-License-Identifier: MIT */
/* Allocation that cannot fail, time, and messages to the user. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL
#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Says so without allocating or locking, and exits with status 1. */
_Noreturn void out_of_memory(void);
/* These exit with status 1 when memory runs out. xcalloc zeroes; xstrdup passes NULL through. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text);
/* Makes room for one more than `count` items. The array doubles at each power of two. */
void *xgrow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* False if `text` is NULL, which stands for unknown. */
bool text_is(const char *text, const char *which);
/* Copies as much as fits, always terminated. */
void text_copy(char *to, size_t size, const char *from);

/* CLOCK_MONOTONIC, which is also the clock of the BPF programs. */
uint64_t clock_now_ns(void);
struct timespec timespec_of(uint64_t ns);
/* Seconds since 1970 of a moment on that clock. */
double clock_wall_seconds(uint64_t monotonic_ns);

/* It keeps its offset, so that moments converted at different times stay in order. */
struct wall_clock {
	int64_t offset_ns;
};

/* Takes a new offset at the first call, and after the clock was set or the machine slept. */
void wall_clock_follow(struct wall_clock *wall);
double wall_clock_seconds(const struct wall_clock *wall, uint64_t monotonic_ns);

/* One line on standard error, after the program's name. */
void log_message(const char *format, ...) PRINTF_LIKE(1);
/* Has `writer` take each whole line in standard error's place, on any thread. NULL ends that. */
void log_set_writer(void (*writer)(const char *line));
