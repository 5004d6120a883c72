// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"
#include "util/file.h"
#include "util/workqueue.h"

/* Nothing here is timed. A wait that lasts this long has hung. */
#define HUNG_NS (60 * NS_PER_SECOND)
#define await(condition)                                                           \
	for (uint64_t end_ = clock_now_ns() + HUNG_NS; !(condition); usleep(1000)) \
	assert_true(clock_now_ns() < end_)

struct item {
	struct work work;
	bool blocks;
	int repeats, place;
	atomic_int runs;
	uint64_t ran_ns;
};

static sem_t gate;
static atomic_int blocked, destroyed, places;

static uint64_t run(struct work *work)
{
	struct item *item = container_of(work, struct item, work);

	item->ran_ns = clock_now_ns();
	item->place = places++;
	if (item->blocks) {
		blocked++;
		sem_wait(&gate);
		blocked--;
	}
	return ++item->runs <= item->repeats ? clock_now_ns() + NS_PER_MS : WORK_DONE;
}

static void destroy(struct work *work)
{
	free(work);
	destroyed++;
}

static struct item *new_item(enum work_class class, bool blocks)
{
	struct item *item = xcalloc(1, sizeof(*item));

	item->work = (struct work){ .class = class, .run = run, .destroy = destroy };
	item->blocks = blocks;
	return item;
}

static int count_threads(void)
{
	DIR *listing = file_list(AT_FDCWD, "/proc/self/task");
	int count = 0;

	while (file_next_numbered(listing, "") >= 0)
		count++;
	closedir(listing);
	return count;
}

static void assert_served(enum work_class class)
{
	struct item *item = new_item(class, false);

	work_submit(&item->work, WORK_NOW);
	assert_true(work_wait(&item->work, clock_now_ns() + HUNG_NS));
	assert_int_equal(item->runs, 1);
	work_release(&item->work);
}

TEST(items_run_in_the_order_of_their_due_times_and_never_early)
{
	static const int due_ms[] = { 300, 100, 400, 200 };
	struct item *items[ARRAY_SIZE(due_ms)];
	uint64_t start = clock_now_ns();

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		items[i] = new_item(i % 2 ? WORK_QUEUES : WORK_SENSORS, false);
		work_submit(&items[i]->work, start + HUNG_NS);
		work_submit(&items[i]->work, start + due_ms[i] * NS_PER_MS);
		work_submit(&items[i]->work, start + HUNG_NS);
	}
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		assert_true(work_wait(&items[i]->work, start + HUNG_NS / 2));
		assert_true(items[i]->ran_ns >= start + due_ms[i] * NS_PER_MS);
		assert_int_equal(items[i]->runs, 1);
	}
	assert_true(items[1]->place < items[2]->place);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		work_release(&items[i]->work);
}

TEST(an_item_runs_again_for_as_long_as_it_asks_to)
{
	struct item *item = new_item(WORK_QUEUES, false);

	item->repeats = 20;
	work_submit(&item->work, WORK_NOW);
	await(work_is_idle(&item->work));
	assert_int_equal(item->runs, 21);
	work_release(&item->work);
}

TEST(a_batch_ends_at_its_deadline_with_all_that_did_not_block)
{
	struct item *items[400];
	struct work_batch batch = { 0 };
	int usual_threads = count_threads();

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		items[i] = new_item(WORK_PROCESSES, i % 2);
		assert_true(work_batch_add(&batch, &items[i]->work));
	}
	assert_false(work_batch_wait(&batch, clock_now_ns() + NS_PER_MS));
	await(blocked == 200);
	for (size_t i = 0; i < ARRAY_SIZE(items); i += 2)
		await(work_is_idle(&items[i]->work));
	work_batch_abandon(&batch);
	assert_false(work_batch_add(&batch, &items[1]->work));
	assert_true(work_batch_wait(&batch, clock_now_ns() + HUNG_NS));
	assert_served(WORK_PROCESSES);

	int before = destroyed;

	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		work_release(&items[i]->work);
	assert_int_equal(destroyed, before + 200);
	for (int i = 0; i < 200; i++)
		sem_post(&gate);
	await(destroyed == before + 400);
	await(count_threads() <= usual_threads);
	assert_served(WORK_PROCESSES);
}

TEST(a_class_at_its_cap_starves_no_other)
{
	struct item *items[50];

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		items[i] = new_item(WORK_USERS, true);
		work_submit(&items[i]->work, WORK_NOW);
	}
	await(blocked == 8);
	for (int i = 0; i < 20; i++)
		assert_served(WORK_SENSORS);
	assert_int_equal(blocked, 8);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		sem_post(&gate);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		assert_true(work_wait(&items[i]->work, clock_now_ns() + HUNG_NS));
		work_release(&items[i]->work);
	}
}

TEST(an_item_that_is_added_again_while_it_runs_is_waited_for_twice)
{
	struct item *item = new_item(WORK_QUEUES, true);
	struct work_batch batch = { 0 };

	work_submit(&item->work, WORK_NOW);
	await(blocked == 1);
	work_batch_add_again(&batch, &item->work);
	sem_post(&gate);
	await(item->runs == 1 && blocked == 1);
	assert_false(work_batch_wait(&batch, clock_now_ns() + NS_PER_MS));
	sem_post(&gate);
	assert_true(work_batch_wait(&batch, clock_now_ns() + HUNG_NS));
	assert_int_equal(item->runs, 2);
	work_release(&item->work);
}

/* Runs a ring's item that is due `later_ms` after a sensor's, and says whether it came first. */
static bool ring_passes(int later_ms)
{
	struct item *sensor = new_item(WORK_SENSORS, false), *ring = new_item(WORK_RINGS, false);
	struct work_batch batch = { 0 };

	/* Nothing runs before the batch is waited for. */
	work_batch_add(&batch, &sensor->work);
	usleep(later_ms * 1000);
	work_batch_add(&batch, &ring->work);
	assert_true(work_batch_wait(&batch, clock_now_ns() + HUNG_NS));
	bool passes = ring->place < sensor->place;

	work_release(&sensor->work);
	work_release(&ring->work);
	return passes;
}

TEST(a_fast_ring_passes_other_items_unless_they_have_waited_long)
{
	await(ring_passes(0));
	assert_false(ring_passes(150));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(items_run_in_the_order_of_their_due_times_and_never_early),
		RUN(an_item_runs_again_for_as_long_as_it_asks_to),
		RUN(a_fast_ring_passes_other_items_unless_they_have_waited_long),
		RUN(a_batch_ends_at_its_deadline_with_all_that_did_not_block),
		RUN(a_class_at_its_cap_starves_no_other),
		RUN(an_item_that_is_added_again_while_it_runs_is_waited_for_twice),
	};

	sem_init(&gate, 0, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
