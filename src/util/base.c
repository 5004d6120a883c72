// SPDX-License-Identifier: MIT
#include "util/base.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CLOCK_STEP_NS 100000LL

static void (*_Atomic log_writer)(const char *line);

_Noreturn void out_of_memory(void)
{
	static const char text[] = "amdbpftop: out of memory\n";
	static atomic_flag is_exiting = ATOMIC_FLAG_INIT;

	/* A second thread must not end the process while the first restores the terminal. */
	if (atomic_flag_test_and_set(&is_exiting))
		for (;;)
			pause();
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	quick_exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ?: 1, size ?: 1));
}

void *xreallocarray(void *items, size_t count, size_t size)
{
	return checked(reallocarray(items, count ?: 1, size ?: 1));
}

void *xgrow(void *items, size_t count, size_t size)
{
	return count & (count - 1) ? items : xreallocarray(items, 2 * count, size);
}

char *xstrdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

bool text_is(const char *text, const char *which)
{
	return text && !strcmp(text, which);
}

void text_copy(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
}

uint64_t clock_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void wall_clock_follow(struct wall_clock *wall)
{
	uint64_t before = clock_now_ns();
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	int64_t most = now.tv_sec * NS_PER_SECOND + now.tv_nsec - before;
	int64_t least = most - (clock_now_ns() - before);

	if (wall->offset_ns < least - CLOCK_STEP_NS || wall->offset_ns > most + CLOCK_STEP_NS)
		wall->offset_ns = least + (most - least) / 2;
}

double wall_clock_seconds(const struct wall_clock *wall, uint64_t monotonic_ns)
{
	return (wall->offset_ns + (int64_t)monotonic_ns) / 1e9;
}

struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND };
}

double clock_wall_seconds(uint64_t monotonic_ns)
{
	struct wall_clock wall = { 0 };

	wall_clock_follow(&wall);
	return wall_clock_seconds(&wall, monotonic_ns);
}

void log_set_writer(void (*writer)(const char *line))
{
	log_writer = writer;
}

void log_message(const char *format, ...)
{
	void (*writer)(const char *line) = log_writer;
	char message[1024], line[sizeof(message) + sizeof("amdbpftop: \n")];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	snprintf(line, sizeof(line), "amdbpftop: %s\n", message);
	if (writer)
		writer(line);
	else
		fputs(line, stderr);
}
