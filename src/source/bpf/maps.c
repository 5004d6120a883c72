// SPDX-License-Identifier: MIT
/* Values go through programs, and never a map's own system calls. bpf/maps.bpf.c says why. */
#include "source/bpf/maps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "source/bpf/iterator.h"
#include "util/file.h"

#include "amdbpftop.skel.h"

#define READ_BYTES (16 * KIB)
/* An iterator's own cost, and that of each bucket it passes, in reads of one entry by its key. */
#define ITERATOR_COST 16
#define BUCKETS_PER_ENTRY 128

#define KEEPS_KEYS(name, type, key_type, value_type, entries, flags, kept) kept,
static const bool keeps_keys[] = { SHARED_MAPS(KEEPS_KEYS) };

static struct bpf_map *map_of(const struct probes *probes, enum map_id id)
{
#define LIST_MAP(name, ...) probes->object->maps.name,
	return (struct bpf_map *[]){ SHARED_MAPS(LIST_MAP) }[id];
}

int probes_run(const struct bpf_program *program, uint64_t first, uint64_t second)
{
	uint64_t arguments[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) ?: (int)run.retval;
}

/* Gives `take` each record that the iterator prints. Returns 0 or a negative errno. */
static int iterate(const struct bpf_link *link, size_t record_size,
		   void (*take)(void *context, const void *record), void *context)
{
	uint64_t buffer[READ_BYTES / sizeof(uint64_t)];
	int fd = bpf_iter_create(bpf_link__fd(link)), error = fd < 0 ? fd : 0;

	while (!error) {
		ssize_t got = read(fd, buffer, sizeof(buffer) / record_size * record_size);

		/* EAGAIN: the kernel has passed a million objects, and wants to be asked again. */
		if (got < 0 && errno != EAGAIN)
			error = -errno;
		if (!got)
			break;
		for (ssize_t at = 0; take && at + (ssize_t)record_size <= got; at += record_size)
			take(context, (char *)buffer + at);
	}
	file_close(&fd);
	return error;
}

int maps_open(struct probes *probes)
{
	probes->totals = xcalloc(1, sizeof(*probes->totals));
	for (int id = 0; id < MAP_COUNT; id++) {
		union bpf_iter_link_info map = { .map.map_fd = bpf_map__fd(map_of(probes, id)) };

		probes->dumps[id] = iterator_attach(probes->object->progs.dump_map, &map);
		if (!probes->dumps[id])
			return -errno;
	}
	return 0;
}

static void free_totals(struct totals *totals)
{
	map_free(&totals->rings);
	map_free(&totals->usages);
	map_free(&totals->histograms);
}

void maps_close(struct probes *probes)
{
	for (int id = 0; id < MAP_COUNT; id++) {
		bpf_link__destroy(probes->dumps[id]);
		free(probes->totals->known[id].keys);
	}
	free_totals(probes->totals);
	free(probes->totals);
	free(probes->named);
	ring_buffer__free(probes->events);
}

struct any_map {
	void *keys, *values;
	size_t count, key_size, value_size;
};

static void append(struct any_map *copy, const void *key, const void *value)
{
	if (!(copy->count & (copy->count - 1))) {
		copy->keys = xreallocarray(copy->keys, 2 * copy->count ?: 1, copy->key_size);
		copy->values = xreallocarray(copy->values, 2 * copy->count ?: 1, copy->value_size);
	}
	memcpy(copy->keys + copy->count * copy->key_size, key, copy->key_size);
	memcpy(copy->values + copy->count++ * copy->value_size, value, copy->value_size);
}

static void append_entry(void *context, const void *entry)
{
	struct any_map *copy = context;

	append(copy, entry, entry + copy->key_size);
}

/* `value` is read by MAP_ADD and written by MAP_FIND. */
static bool access_map(const struct probes *probes, enum map_id id, enum map_operation operation,
		       const void *key, void *value)
{
	const struct bpf_map *map = map_of(probes, id);
	struct map_batch *batch = &probes->object->bss->batch;
	struct map_entry *entry = batch->entries;

	batch->count = 1;
	memcpy(entry->key, key, bpf_map__key_size(map));
	if (operation == MAP_ADD)
		memcpy(entry->value, value, bpf_map__value_size(map));
	int error = probes_run(probes->object->progs.access_map, id, operation) ?: entry->error;

	if (operation == MAP_FIND && !error)
		memcpy(value, entry->value, bpf_map__value_size(map));
	if (operation == MAP_ADD && error != -EEXIST)
		__atomic_add_fetch(error ? &probes->state->lost : &probes->state->additions, 1,
				   __ATOMIC_RELAXED);
	return !error;
}

/* Reads the value of each key, and leaves out the keys that have none any more. */
static bool find_values(const struct probes *probes, enum map_id id, const void *keys, size_t count,
			struct any_map *copy)
{
	struct map_batch *batch = &probes->object->bss->batch;

	copy->count = 0;
	for (size_t first = 0; first < count; first += BATCH_ENTRIES) {
		batch->count = MIN(count - first, BATCH_ENTRIES);
		for (size_t i = 0; i < batch->count; i++)
			memcpy(batch->entries[i].key, keys + (first + i) * copy->key_size,
			       copy->key_size);
		if (probes_run(probes->object->progs.access_map, id, MAP_FIND))
			return false;
		for (struct map_entry *at = batch->entries; at < batch->entries + batch->count;
		     at++)
			if (!at->error)
				append(copy, at->key, at->value);
	}
	return true;
}

static bool has_key(const char *keys, size_t count, const void *key, size_t size)
{
	for (size_t i = 0; i < count; i++)
		if (!memcmp(keys + i * size, key, size))
			return true;
	return false;
}

/* False if some are left, or more than `most`. Only the call for a key stops no kprobe. */
static bool read_by_keys(const struct probes *probes, enum map_id id, size_t most,
			 struct any_map *copy)
{
	char key[MAX_KEY_WORDS * sizeof(uint64_t)], *last = NULL, *keys = NULL;
	int fd = bpf_map__fd(map_of(probes, id)), error;
	size_t count = 0, size = copy->key_size;

	for (; !(error = bpf_map_get_next_key(fd, last, key)) && most--; last = key) {
		/* The kernel starts over if the last key has been removed meanwhile. */
		if (has_key(keys, count, key, size))
			continue;
		keys = xgrow(keys, count, size);
		memcpy(keys + count++ * size, key, size);
	}
	bool is_whole = find_values(probes, id, keys, count, copy) && error == -ENOENT;

	free(keys);
	return is_whole;
}

/* An iterator is slow over empty buckets, and takes a descriptor, of which there may be none. */
static bool list_map(const struct probes *probes, enum map_id id, size_t last_count,
		     struct any_map *copy)
{
	size_t most = bpf_map__max_entries(map_of(probes, id));
	size_t few = ITERATOR_COST + most / BUCKETS_PER_ENTRY;

	if (last_count <= few && read_by_keys(probes, id, few, copy))
		return true;
	copy->count = 0;
	return !iterate(probes->dumps[id], copy->key_size + copy->value_size, append_entry, copy) ||
	       read_by_keys(probes, id, most, copy);
}

static struct any_map read_map(const struct probes *probes, enum map_id id)
{
	const struct bpf_map *map = map_of(probes, id);
	struct any_map copy = { .key_size = bpf_map__key_size(map),
				.value_size = bpf_map__value_size(map) };
	struct known_keys *known = &probes->totals->known[id];
	uint64_t additions = __atomic_load_n(&probes->state->additions, __ATOMIC_ACQUIRE);
	bool is_unchanged = keeps_keys[id] && known->additions == additions;
	bool is_whole = is_unchanged && known->keys &&
			find_values(probes, id, known->keys, known->count, &copy);

	/* An iterator can skip a key when another is removed, so two lists in a row must agree. */
	if (!is_whole)
		is_whole = list_map(probes, id, known->count, &copy) && is_unchanged &&
			   copy.count == known->count;
	free(known->keys);
	*known = (struct known_keys){ .count = copy.count, .additions = additions };
	if (is_whole)
		known->keys = xreallocarray(NULL, copy.count ?: 1, copy.key_size);
	if (is_whole && copy.count)
		memcpy(known->keys, copy.keys, copy.count * copy.key_size);
	return copy;
}

#define DEFINE_ACCESSORS(name, type, key_type, value_type, ...)                                 \
	struct name##_map map_read_##name(const struct probes *probes)                          \
	{                                                                                       \
		struct any_map copy = read_map(probes, MAP_ID_##name);                          \
                                                                                                \
		return (struct name##_map){ copy.keys, copy.values, copy.count };               \
	}                                                                                       \
	bool map_find_##name(const struct probes *probes, key_type key, value_type *value)      \
	{                                                                                       \
		return access_map(probes, MAP_ID_##name, MAP_FIND, &key, value);                \
	}                                                                                       \
	void map_add_##name(const struct probes *probes, key_type key, const value_type *value) \
	{                                                                                       \
		access_map(probes, MAP_ID_##name, MAP_ADD, &key, (void *)value);                \
	}                                                                                       \
	void map_remove_##name(const struct probes *probes, key_type key)                       \
	{                                                                                       \
		access_map(probes, MAP_ID_##name, MAP_REMOVE, &key, NULL);                      \
	}
SHARED_MAPS(DEFINE_ACCESSORS)

const struct totals *maps_read_totals(const struct probes *probes)
{
	struct totals *totals = probes->totals;

	free_totals(totals);
	totals->rings = map_read_rings(probes);
	totals->usages = map_read_usages(probes);
	totals->histograms = map_read_histograms(probes);
	return totals;
}

/* `member` is of keys[i] or values[i]. */
#define REMOVE_IF(name, is_over, member)                                \
	do {                                                            \
		struct name##_map map = map_read_##name(probes);        \
                                                                        \
		for (size_t i = 0; i < map.count; i++)                  \
			if (is_over(map.member))                        \
				map_remove_##name(probes, map.keys[i]); \
		map_free(&map);                                         \
	} while (0)

/*
 * A GPU that is bound again may get its old minors, and its rings their old addresses. All that is
 * known of it must go, for seeding to bring back what is new.
 */
static void forget_gpu(const struct probes *probes, int gpu)
{
#define IS_OF_GPU(device) (DEVICE_GPU(device) == gpu)
	REMOVE_IF(aliases, IS_OF_GPU, values[i]);
	REMOVE_IF(ring_slots, IS_OF_GPU, keys[i].device);
	REMOVE_IF(rings, IS_OF_GPU, values[i].device);
	REMOVE_IF(usages, IS_OF_GPU, keys[i].device);
	REMOVE_IF(histograms, IS_OF_GPU, keys[i].owner.device);
	REMOVE_IF(clients, IS_OF_GPU, values[i].user.device);
	REMOVE_IF(queues, IS_OF_GPU, values[i].device);
	REMOVE_IF(buffers, IS_OF_GPU, values[i].owner.device);
}

static void set_alias(const struct probes *probes, struct alias alias, uint32_t device)
{
	uint32_t before;

	if (map_find_aliases(probes, alias, &before) && before != device)
		map_remove_aliases(probes, alias);
	map_add_aliases(probes, alias, &device);
}

void probes_name_devices(struct probes *probes, const struct gpu_node *nodes, size_t count)
{
	for (size_t old = 0; old < probes->named_count; old++) {
		const struct named_gpu *named = &probes->named[old];
		bool stays = old && named[-1].binding == named->binding;

		for (size_t i = 0; i < count; i++)
			stays |= nodes[i].binding == named->binding;
		if (!stays)
			forget_gpu(probes, named->gpu);
	}
	probes->named = xreallocarray(probes->named, count ?: 1, sizeof(*probes->named));
	probes->named_count = count;
	for (size_t i = 0; i < count; i++) {
		const struct gpu_node *node = &nodes[i];
		uint32_t device = DEVICE_ID(node->gpu, node->partition);
		struct alias pci = { .kind = ALIAS_PCI };

		probes->named[i] = (struct named_gpu){ node->gpu, node->binding };
		text_copy(pci.pci, sizeof(pci.pci), node->pci);
		set_alias(probes, pci, DEVICE_ID(node->gpu, NO_PARTITION));
		if (node->card_minor >= 0)
			set_alias(probes, (struct alias){ ALIAS_DRM_MINOR, node->card_minor, "" },
				  device);
		if (node->render_minor >= 0)
			set_alias(probes, (struct alias){ ALIAS_DRM_MINOR, node->render_minor, "" },
				  device);
		if (node->kfd_gpu_id)
			set_alias(probes, (struct alias){ ALIAS_KFD_GPU_ID, node->kfd_gpu_id, "" },
				  device);
	}
}

static int compare_processes(const void *left, const void *right)
{
	const struct owner *a = left, *b = right;

	if (a->tgid != b->tgid)
		return a->tgid < b->tgid ? -1 : 1;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Clients, jobs and buffers go when they end. */
void maps_forget(const struct probes *probes, struct owner *processes, size_t count)
{
#define IS_LISTED(owner) bsearch(&(owner), processes, count, sizeof(*processes), compare_processes)
	if (!count)
		return;
	qsort(processes, count, sizeof(*processes), compare_processes);
	REMOVE_IF(processes, IS_LISTED, keys[i]);
	REMOVE_IF(usages, IS_LISTED, keys[i]);
	REMOVE_IF(histograms, IS_LISTED, keys[i].owner);
	REMOVE_IF(ioctls, IS_LISTED, keys[i].owner);
	REMOVE_IF(queues, IS_LISTED, keys[i].process);
	REMOVE_IF(pasids, IS_LISTED, values[i]);
	REMOVE_IF(kfd_processes, IS_LISTED, values[i]);
}

bool maps_repair_ring(const struct probes *probes, uint64_t scheduler, uint64_t job_number)
{
	struct bpf_program *program = probes_program(probes, HOOK_check_ring);

	return program && probes_run(program, scheduler, job_number) > 0;
}

struct fd_listener {
	void (*found)(void *context, const struct drm_fd_record *fd);
	void *context;
};

static void pass_fd(void *context, const void *record)
{
	struct fd_listener *listener = context;

	if (listener->found)
		listener->found(listener->context, record);
}

static int walk_files(const struct probes *probes, enum hook_id hook, int pid,
		      struct fd_listener listener)
{
	struct bpf_program *program = probes_program(probes, hook);
	union bpf_iter_link_info only = { .task.pid = pid };

	if (!program)
		return -ENOENT;
	struct bpf_link *link = iterator_attach(program, pid ? &only : NULL);
	int error = link ? iterate(link, sizeof(struct drm_fd_record), pass_fd, &listener) : -errno;

	bpf_link__destroy(link);
	return error;
}

int probes_seed_clients(const struct probes *probes, int pid,
			void (*found)(void *context, const struct drm_fd_record *fd), void *context)
{
	return walk_files(probes, HOOK_seed_clients, pid, (struct fd_listener){ found, context });
}

int probes_seed_kfd(const struct probes *probes, int pid)
{
	return walk_files(probes, HOOK_seed_kfd, pid, (struct fd_listener){ 0 });
}

int probes_seed_jobs(const struct probes *probes)
{
	probes->state->seeded_gpus = 0;
	return walk_files(probes, HOOK_seed_jobs, 0, (struct fd_listener){ 0 });
}

int probes_seed_buffers(const struct probes *probes)
{
	return walk_files(probes, HOOK_seed_buffers, 0, (struct fd_listener){ 0 });
}

int probes_listen(struct probes *probes, int (*receive)(void *context, void *event, size_t size),
		  void *context)
{
	probes->events =
		ring_buffer__new(bpf_map__fd(probes->object->maps.events), receive, context, NULL);
	return probes->events ? ring_buffer__epoll_fd(probes->events) : -1;
}

void probes_listen_for_trace(struct probes *probes,
			     int (*receive)(void *context, void *record, size_t size),
			     void *context)
{
	if (probes->events)
		ring_buffer__add(probes->events, bpf_map__fd(probes->object->maps.trace_records),
				 receive, context);
}

void probes_drain(const struct probes *probes)
{
	if (!probes || !probes->events)
		return;
	if (probes->state->has_svm_events)
		probes_run(probes->object->progs.send_svm_events, 0, 0);
	ring_buffer__consume(probes->events);
}
