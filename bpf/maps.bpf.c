// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The globals, and user space's way to the maps.
 *
 * While a thread reads or writes a map's value by a system call, the kernel skips every kprobe on
 * its CPU, and goes on doing so if the thread is preempted there. Running a program has no such
 * effect.
 */
#include "maps.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct probe_config config = { .driver_btf = true, .page_bytes = 4096 };
struct probe_state state;
__u64 zero_value[MAX_VALUE_WORDS];
struct map_batch batch;

/* Prints each key and its value. They go through `batch`, so that one program fits every map. */
SEC("iter/bpf_map_elem")
int dump_map(struct bpf_iter__bpf_map_elem *context)
{
	u64 key_size = context->map->key_size, value_size = context->map->value_size;
	void *key = context->key, *value = context->value;
	struct map_entry *entry = batch.entries;

	barrier_var(key_size);
	barrier_var(value_size);
	if (!key || !value || key_size > sizeof(entry->key) || value_size > sizeof(entry->value))
		return 0;
	bpf_probe_read_kernel(entry->key, key_size, key);
	bpf_probe_read_kernel(entry->value, value_size, value);
	bpf_seq_write(context->meta->seq, entry->key, key_size);
	bpf_seq_write(context->meta->seq, entry->value, value_size);
	return 0;
}

static __always_inline int operate(void *map, u64 operation, struct map_entry *entry,
				   u32 value_size)
{
	if (operation == MAP_ADD)
		return bpf_map_update_elem(map, entry->key, entry->value, BPF_NOEXIST);
	if (operation == MAP_REMOVE)
		return bpf_map_delete_elem(map, entry->key);
	void *value = bpf_map_lookup_elem(map, entry->key);

	return value ? bpf_probe_read_kernel(entry->value, value_size, value) : -ENOENT;
}

__noinline int access_entry(u64 map, u64 operation, u64 index)
{
	barrier_var(index);
	if (index >= BATCH_ENTRIES)
		return -ENOENT;
#define OPERATE(name, type, key_type, value_type, ...) \
	if (map == MAP_ID_##name)                      \
		return operate(&name, operation, &batch.entries[index], sizeof(value_type));
	SHARED_MAPS(OPERATE)
	return -ENOENT;
}

/* Finds, adds or removes each entry of `batch`, and sets its error. */
SEC("raw_tp")
int BPF_PROG(access_map, u64 map, u64 operation)
{
	for (u64 i = 0; i < BATCH_ENTRIES && i < batch.count; i++)
		batch.entries[i].error = access_entry(map, operation, i);
	return 0;
}
