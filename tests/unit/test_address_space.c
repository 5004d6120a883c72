// SPDX-License-Identifier: MIT
/* The test reads its own memory, and asks the kernel which pages that has faulted in. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/read/address_space.h"
#include "source/read/procfs.h"
#include "unit.h"
#include "util/file.h"

static struct address_space space;
static size_t page;

static bool is_mapped_in(const void *address)
{
	uint64_t entry = 0;

	assert_int_equal(pread(space.pagemap, &entry, 8, (uintptr_t)address / page * 8), 8);
	return entry >> 63;
}

/* Page N of the file is full of the letter 'a' + N. */
static char *map_file(void *at, size_t pages, size_t first_page)
{
	int fd = memfd_create("pages", 0);

	for (size_t i = 0; i < (first_page + pages) * page; i++)
		assert_int_equal(write(fd, &(char){ 'a' + i / page }, 1), 1);
	char *bytes = mmap(at, pages * page, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | (at ? MAP_FIXED : 0), fd, first_page * page);

	close(fd);
	return bytes;
}

static char *map_anonymous(size_t pages)
{
	return mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void assert_reads(const char *address, const char *expected)
{
	char got[8];

	assert_true(address_space_read(&space, (uintptr_t)address, got, strlen(expected)));
	assert_memory_equal(got, expected, strlen(expected));
}

/* Only a process with CAP_SYS_ADMIN may follow the links in map_files. */
static void need_root(void)
{
	if (geteuid())
		skip();
}

TEST(a_page_that_is_not_resident_comes_from_its_file_without_a_fault)
{
	need_root();
	char *bytes = map_file(NULL, 2, 1);

	assert_reads(bytes + page - 2, "bbcc");
	assert_false(is_mapped_in(bytes) || is_mapped_in(bytes + page));
	bytes[page] = 'X';
	assert_reads(bytes + page - 2, "bbXc");
	munmap(bytes, 2 * page);
}

TEST(a_file_that_takes_the_place_of_other_memory_is_noticed_at_once)
{
	need_root();
	char *bytes = map_anonymous(1);

	memcpy(bytes, "old", sizeof("old"));
	assert_reads(bytes, "old");
	for (size_t first_page = 0; first_page < 2; first_page++) {
		map_file(bytes, 1, first_page);
		assert_reads(bytes, first_page ? "bbb" : "aaa");
		assert_false(is_mapped_in(bytes));
	}
	munmap(bytes, page);
}

TEST(untouched_memory_is_zero_and_a_hole_is_unreadable)
{
	char *bytes = map_anonymous(3), got[2] = "x";

	munmap(bytes + page, page);
	assert_true(address_space_read(&space, (uintptr_t)bytes + page - 1, got, 1));
	assert_int_equal(got[0], 0);
	assert_false(address_space_read(&space, (uintptr_t)bytes + page - 1, got, 2));
	assert_false(address_space_read(&space, INT64_MAX - 1, got, 1));
	munmap(bytes, 3 * page);
}

TEST(another_process_with_the_pid_is_not_opened)
{
	struct address_space other;

	address_space_init(&other, space.proc, space.pid, space.start_ticks + 1);
	assert_false(address_space_open(&other));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(a_page_that_is_not_resident_comes_from_its_file_without_a_fault),
		RUN(a_file_that_takes_the_place_of_other_memory_is_noticed_at_once),
		RUN(untouched_memory_is_zero_and_a_hole_is_unreadable),
		RUN(another_process_with_the_pid_is_not_opened),
	};
	int proc = file_open_dir(AT_FDCWD, "/proc");
	struct procfs_stat stat;

	page = getpagesize();
	procfs_read_stat(proc, getpid(), &stat);
	address_space_init(&space, proc, getpid(), stat.start_ticks);
	if (!address_space_open(&space) || cmocka_run_group_tests(tests, NULL, NULL))
		return 1;
	/* This is what a kernel without PROCMAP_QUERY leaves. */
	file_close(&space.maps);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
