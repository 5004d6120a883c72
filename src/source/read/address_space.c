// SPDX-License-Identifier: MIT
#include "source/read/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "source/read/owner_file.h"
#include "source/read/procfs.h"
#include "util/file.h"

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_SWAPPED (1ULL << 62)
/* A process decides how long its maps are, so we read 20,000 lines a second, or 15 s' worth. */
#define NS_PER_LINE 50000
#define LINE_BURST_NS (15 * NS_PER_SECOND)
#define PAGES_PER_LOOK_UP 64
/* The driver runs a job on the GPU to read exactly one page of VRAM, so each read is less. */
#define GPU_READ_SLACK 64
#define GPU_NODES "/dev/dri/"

/* PROCMAP_QUERY came with Linux 6.11, and older headers lack it. */
struct mapping_query {
	uint64_t size, flags, address;
	uint64_t start, end, rights, page_size, offset, inode;
	uint32_t major, minor;
	uint64_t unused[3];
};
#define QUERY_MAPPING _IOWR('f', 17, struct mapping_query)

void address_space_init(struct address_space *space, int proc, int pid, uint64_t start_ticks)
{
	*space = (struct address_space){ .proc = proc, .pid = pid, .start_ticks = start_ticks };
	space->thread = space->mem = space->pagemap = space->maps = -1;
}

/* Only /proc/TID has map_files, and /proc/PID/task/TID does not. */
static int open_living_thread(int proc, int process)
{
	DIR *threads = file_list(process, "task");
	int thread = -1;

	for (int64_t tid; thread < 0 && (tid = file_next_numbered(threads, "")) >= 0;) {
		char first_byte[2];

		thread = file_open_dir(proc, "%d", (int)tid);
		/* This proves that the thread has memory, and is still the process's. */
		if (file_read(process, first_byte, sizeof(first_byte), "task/%d/auxv", (int)tid) <=
		    0)
			file_close(&thread);
	}
	if (threads)
		closedir(threads);
	return thread;
}

bool address_space_open(struct address_space *space)
{
	struct procfs_stat stat;

	if (space->mem >= 0)
		return true;
	int process = file_open_dir(space->proc, "%d", space->pid);

	/* If the PID is still this process's now, it also was when the directory was opened. */
	if (process >= 0 && procfs_read_stat(space->proc, space->pid, &stat) &&
	    stat.start_ticks == space->start_ticks) {
		space->thread = open_living_thread(space->proc, process);
		space->pagemap = file_open(space->thread, "pagemap");
		space->mem = file_open(space->thread, "mem");
		space->maps = file_open(space->thread, "maps");
	}
	file_close(&process);
	if (space->mem < 0 || space->pagemap < 0)
		address_space_close(space);
	return space->mem >= 0;
}

void address_space_close(struct address_space *space)
{
	file_close(&space->mem);
	file_close(&space->pagemap);
	file_close(&space->maps);
	file_close(&space->thread);
	memset(space->remembered, 0, sizeof(space->remembered));
	space->checked_count = 0;
}

void address_space_begin_sample(struct address_space *space)
{
	space->is_sampling = true;
	space->checked_count = 0;
}

void address_space_end_sample(struct address_space *space)
{
	space->is_sampling = false;
	space->checked_count = 0;
}

/*
 * How many pages in a row are resident, of those that the read needs. The kernel never calls a GPU
 * buffer's page present, since it is mapped by frame number.
 */
static size_t count_resident(const struct address_space *space, uint64_t address, size_t size)
{
	uint64_t entries[PAGES_PER_LOOK_UP], page = getpagesize(), first = address / page;
	size_t wanted = MIN((address + size - 1) / page - first + 1, PAGES_PER_LOOK_UP), count = 0;
	ssize_t length =
		pread(space->pagemap, entries, wanted * sizeof(*entries), first * sizeof(*entries));

	while (length > 0 && count < length / sizeof(*entries) &&
	       entries[count] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED))
		count++;
	return count;
}

static void name_link(const struct mapping *mapping, char path[64])
{
	snprintf(path, 64, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
}

/* The link exists only while a file is mapped at exactly that range. */
static bool is_still_gpu(const struct address_space *space, const struct mapping *mapping)
{
	char path[64], target[PATH_MAX];

	name_link(mapping, path);
	ssize_t length = readlinkat(space->thread, path, target, sizeof(target));

	return length > 0 && memmem(target, length, GPU_NODES, strlen(GPU_NODES));
}

/* It costs a fraction of the other ways to tell. A file is not told from a GPU's node. */
static bool query_mapping(struct address_space *space, uint64_t address, struct mapping *mapping)
{
	struct mapping_query query = { sizeof(query), .address = address };

	if (space->maps < 0)
		return false;
	if (ioctl(space->maps, QUERY_MAPPING, &query)) {
		if (errno == ENOTTY)
			file_close(&space->maps);
		return false;
	}
	*mapping = (struct mapping){ query.start, query.end, query.offset,
				     .device = makedev(query.major, query.minor),
				     .inode = query.inode };
	mapping->backing = mapping->device || mapping->inode ? BACKING_FILE : BACKING_ANONYMOUS;
	return true;
}

static bool is_same_mapping(const struct mapping *a, const struct mapping *b)
{
	return a->start == b->start && a->end == b->end && a->device == b->device &&
	       a->inode == b->inode;
}

/* The line is "START-END RIGHTS OFFSET MAJOR:MINOR INODE PATH". */
bool address_space_parse_line(char *text, struct maps_line *line)
{
	struct mapping *mapping = &line->mapping;

	mapping->start = strtoull(text, &text, 16);
	mapping->end = strtoull(text + !!*text, &text, 16);
	if (strlen(text) < sizeof(" rwxp"))
		return false;
	line->is_readable = text[1] == 'r';
	mapping->offset = strtoull(text + strlen(" rwxp"), &text, 16);
	unsigned int major = strtoul(text, &text, 16), minor = strtoul(text + !!*text, &text, 16);

	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(text, &text, 10);
	if (!mapping->device && !mapping->inode)
		mapping->backing = BACKING_ANONYMOUS;
	else
		mapping->backing = strstr(text, GPU_NODES) ? BACKING_GPU : BACKING_FILE;
	return true;
}

static bool search_maps(struct address_space *space, uint64_t address, struct mapping *mapping)
{
	uint64_t now = clock_now_ns();
	size_t size = 0;
	char *line = NULL;

	if (space->searched_until_ns < now)
		space->searched_until_ns = now;
	if (space->searched_until_ns > now + LINE_BURST_NS)
		return false;
	FILE *maps = file_open_stream(space->thread, "maps");
	struct maps_line parsed = { 0 };

	while (maps && parsed.mapping.end <= address && getline(&line, &size, maps) > 0 &&
	       address_space_parse_line(line, &parsed))
		space->searched_until_ns += NS_PER_LINE;
	*mapping = parsed.mapping;
	free(line);
	if (maps)
		fclose(maps);
	return mapping->start <= address && address < mapping->end;
}

static struct mapping *remembered_at(struct address_space *space, uint64_t address)
{
	for (int i = 0; i < REMEMBERED_MAPPINGS; i++)
		if (space->remembered[i].start <= address && address < space->remembered[i].end)
			return &space->remembered[i];
	return NULL;
}

/* What is behind the address right now. Pages that are resident count as anonymous. */
static bool look_up(struct address_space *space, uint64_t address, size_t size,
		    struct mapping *mapping)
{
	uint64_t page = getpagesize(), start = address / page * page;
	struct mapping *known = remembered_at(space, address);
	bool is_told = query_mapping(space, address, mapping);

	if (is_told && mapping->backing == BACKING_ANONYMOUS)
		return true;
	if (known && (is_told ? is_same_mapping(mapping, known) : is_still_gpu(space, known))) {
		*mapping = *known;
		return true;
	}
	if (known)
		*known = (struct mapping){ 0 };
	*mapping = (struct mapping){ start, start + count_resident(space, address, size) * page,
				     .backing = BACKING_ANONYMOUS };
	if (mapping->end > start)
		return true;
	if (!search_maps(space, address, mapping))
		return false;
	if (mapping->backing == BACKING_GPU)
		space->remembered[space->oldest++ % REMEMBERED_MAPPINGS] = *mapping;
	return true;
}

static bool look_up_once(struct address_space *space, uint64_t address, size_t size,
			 struct mapping *mapping)
{
	for (unsigned int i = 0; i < MIN(space->checked_count, CHECKED_SPANS); i++) {
		*mapping = space->checked[i];
		if (mapping->start <= address && address < mapping->end)
			return true;
	}
	if (!look_up(space, address, size, mapping))
		return false;
	/* The first is that of the indexes, which are read again after each part of a ring. */
	if (space->is_sampling && mapping->backing != BACKING_FILE) {
		unsigned int count = space->checked_count++;

		space->checked[count ? 1 + (count - 1) % (CHECKED_SPANS - 1) : 0] = *mapping;
	}
	return true;
}

static bool read_from_file(const struct address_space *space, const struct mapping *mapping,
			   uint64_t address, void *to, size_t size)
{
	char path[64];

	name_link(mapping, path);
	struct memory file = owner_file_follow(space->thread, path);
	uint64_t offset = mapping->offset + address - mapping->start;

	/* The rest of a file's last page reads as zeros. */
	memset(to, 0, size);
	bool was_read = file.fd >= 0 && offset / getpagesize() * getpagesize() < file.size &&
			pread(file.fd, to, size, offset) >= 0;

	file_close(&file.fd);
	return was_read;
}

/* Returns how many bytes it has read, or 0. */
static size_t read_some(struct address_space *space, uint64_t address, void *to, size_t size)
{
	struct guard_subject subject = { .is_alive = true, .is_evicted = space->is_evicted };
	size_t page = getpagesize();
	struct mapping mapping;

	if (!look_up_once(space, address, size, &mapping))
		return 0;
	size = MIN(size, mapping.end - address);
	if (mapping.backing == BACKING_FILE) {
		size = MIN(size, page - address % page);
		return read_from_file(space, &mapping, address, to, size) ? size : 0;
	}
	if (mapping.backing == BACKING_GPU) {
		if (!guard_allows(space->guard, READ_GPU_MEMORY, subject))
			return 0;
		size = MIN(size, page - GPU_READ_SLACK);
	}
	return pread(space->mem, to, size, address) == (ssize_t)size ? size : 0;
}

bool address_space_read(struct address_space *space, uint64_t address, void *to, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		step = space->mem < 0
			       ? 0
			       : read_some(space, address + done, (char *)to + done, size - done);
		if (!step)
			return false;
	}
	return true;
}
