// SPDX-License-Identifier: MIT
#include "source/queue/code_archive.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "source/queue/demangle.h"
#include "util/file.h"
#include "util/hash.h"

#define MAX_URI_BYTES (2 * MIB)
/* What an object or a name costs beyond its text. */
#define ENTRY_BYTES 128
#define UPDATE_BUDGET_NS (200 * NS_PER_MS)

struct archived_name {
	uint64_t address;
	char *symbol;
};

struct archived_object {
	uint64_t key; /* its load offset */
	uint64_t uri_address;
	char *uri;
	struct timespec listed;
	struct archived_name *names; /* by rising address */
	size_t name_count;
	UT_hash_handle hh;
};

void code_archive_close(struct code_archive *archive)
{
	if (archive->opened) {
		file_close(&archive->image.memory.fd);
		elf_close(&archive->image);
	}
	archive->opened = NULL;
}

static void remove_object(struct code_archive *archive, struct archived_object *object)
{
	code_archive_close(archive);
	hash_remove(archive->objects, object);
	for (size_t i = 0; i < object->name_count; i++) {
		archive->name_bytes -= strlen(object->names[i].symbol) + ENTRY_BYTES;
		free(object->names[i].symbol);
	}
	archive->uri_bytes -= strlen(object->uri) + ENTRY_BYTES;
	free(object->names);
	free(object->uri);
	free(object);
}

static struct archived_object *add_object(struct code_archive *archive, uint64_t load_offset,
					  const char *uri)
{
	struct archived_object *object = hash_find(archive->objects, &load_offset);

	if (object && !strcmp(object->uri, uri))
		return object;
	if (object)
		remove_object(archive, object);
	if (archive->uri_bytes > MAX_URI_BYTES)
		return NULL;
	object = xcalloc(1, sizeof(*object));
	object->key = load_offset;
	object->uri = xstrdup(uri);
	clock_gettime(CLOCK_REALTIME, &object->listed);
	archive->uri_bytes += strlen(uri) + ENTRY_BYTES;
	hash_add(archive->objects, object);
	return object;
}

void code_archive_add(struct code_archive *archive, uint64_t load_offset, const char *uri)
{
	add_object(archive, load_offset, uri);
}

/* A buffer goes with its process. */
static void keep_names(struct code_archive *archive, struct archived_object *object,
		       const struct memory *memory, uint64_t deadline_ns)
{
	char symbol[MAX_KERNEL_NAME_BYTES];
	struct elf_image image;
	struct code_uri uri;

	if (object->names || archive->name_bytes >= archive->most_name_bytes ||
	    !code_uri_parse(object->uri, &uri) || !uri.in_memory ||
	    !code_uri_open(&uri, *memory, &image))
		return;
	for (size_t i = 0; i < image.object_count && clock_now_ns() < deadline_ns &&
			   archive->name_bytes < archive->most_name_bytes;
	     i++) {
		if (!elf_object_name(&image, image.objects[i].address, symbol, sizeof(symbol)))
			continue;
		object->names = xgrow(object->names, object->name_count, sizeof(*object->names));
		object->names[object->name_count++] =
			(struct archived_name){ image.objects[i].address, xstrdup(symbol) };
		archive->name_bytes += strlen(symbol) + ENTRY_BYTES;
	}
	elf_close(&image);
}

void code_archive_update(struct code_archive *archive, const struct code_objects *objects)
{
	uint64_t deadline_ns = clock_now_ns() + UPDATE_BUDGET_NS;
	struct file_owner *owner = objects->debug_addresses[0]
					   ? file_owner_remember(objects->memory.space->thread)
					   : NULL;
	char uri[sizeof(struct code_uri)];

	if (owner) {
		file_owner_free(archive->owner);
		archive->owner = owner;
	}
	for (size_t i = 0; i < objects->count && clock_now_ns() < deadline_ns; i++) {
		const struct code_object *listed = &objects->loaded[i];
		struct archived_object *object = hash_find(archive->objects, &listed->load_offset);

		if ((object ? object->uri_address == listed->uri_address
			    : archive->uri_bytes > MAX_URI_BYTES) ||
		    !listed->uri_address ||
		    !memory_read_text(&objects->memory, listed->uri_address, uri, sizeof(uri)))
			continue;
		object = add_object(archive, listed->load_offset, uri);
		if (!object)
			continue;
		object->uri_address = listed->uri_address;
		keep_names(archive, object, &objects->memory, deadline_ns);
	}
}

/* With no loaded copy to hold it against, a file that has been written since is not believed. */
static bool is_unchanged(int fd, const struct archived_object *object)
{
	struct stat stat;

	return !fstat(fd, &stat) && (stat.st_ctim.tv_sec < object->listed.tv_sec ||
				     (stat.st_ctim.tv_sec == object->listed.tv_sec &&
				      stat.st_ctim.tv_nsec <= object->listed.tv_nsec));
}

static void open_file(struct code_archive *archive, struct archived_object *object)
{
	struct code_uri uri;

	code_archive_close(archive);
	archive->opened = object;
	archive->image = (struct elf_image){ .memory.fd = -1 };
	if (!archive->owner || !code_uri_parse(object->uri, &uri) || uri.in_memory)
		return;
	struct memory file = file_owner_open(archive->owner, uri.path);

	if (file.fd < 0 || !is_unchanged(file.fd, object) ||
	    !code_uri_open(&uri, file, &archive->image)) {
		file_close(&file.fd);
		archive->image.memory.fd = -1;
	}
}

static int compare_with_name(const void *address, const void *item)
{
	uint64_t wanted = *(const uint64_t *)address;
	const struct archived_name *name = item;

	return (wanted > name->address) - (wanted < name->address);
}

char *code_archive_name(struct code_archive *archive, const struct code_objects *objects,
			uint64_t kernel_object)
{
	struct archived_object *nearest = NULL;
	char symbol[MAX_KERNEL_NAME_BYTES];

	hash_each(archive->objects, object)
		if (object->key <= kernel_object && (!nearest || object->key > nearest->key))
			nearest = object;
	if (!nearest || code_objects_start(objects, kernel_object) >= nearest->key)
		return NULL;
	uint64_t address = kernel_object - nearest->key;

	if (nearest->names) {
		const struct archived_name *name =
			bsearch(&address, nearest->names, nearest->name_count, sizeof(*name),
				compare_with_name);

		return name ? code_symbol_to_name(name->symbol) : NULL;
	}
	if (archive->opened != nearest)
		open_file(archive, nearest);
	return archive->image.memory.fd >= 0 &&
			       elf_object_name(&archive->image, address, symbol, sizeof(symbol))
		       ? code_symbol_to_name(symbol)
		       : NULL;
}

void code_archive_clear(struct code_archive *archive)
{
	hash_each(archive->objects, object)
		remove_object(archive, object);
	file_owner_free(archive->owner);
	archive->owner = NULL;
}
