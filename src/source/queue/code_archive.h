/* SPDX-License-Identifier: MIT */
/*
 * What it takes to name a kernel after its code object has left the process's list, or the process
 * has ended: each object's URI, the process's root and rights, and the names in an object that has
 * no file. Any call can block.
 */
#pragma once

#include "source/queue/code_objects.h"
#include "source/read/owner_file.h"

/* It starts out zeroed. */
struct code_archive {
	size_t most_name_bytes; /* The caller sets this. */
	size_t name_bytes, uri_bytes;
	struct file_owner *owner;
	struct archived_object *objects;
	struct archived_object *opened; /* Its file is `image`, if that has a descriptor. */
	struct elf_image image;
};

/* Takes in the objects of a list that has just been read. */
void code_archive_update(struct code_archive *archive, const struct code_objects *objects);
/* An object that the probes found in the list. */
void code_archive_add(struct code_archive *archive, uint64_t load_offset, const char *uri);
/* The demangled name, to be freed. NULL if it has none, or if `objects` still has that object. */
char *code_archive_name(struct code_archive *archive, const struct code_objects *objects,
			uint64_t kernel_object);
/* Closes the file that the last name came from. */
void code_archive_close(struct code_archive *archive);
void code_archive_clear(struct code_archive *archive);
