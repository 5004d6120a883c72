// SPDX-License-Identifier: MIT
#include "source/queue/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "util/collectives.h"

#define MAX_TRIES 6
#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define CHECK_PERIOD_NS (5 * NS_PER_SECOND)
/* Naming rests this many times as long as it ran, which bounds what a hostile process can cost. */
#define REST_FACTOR 4
/* A run stops itself well before this, unless it is blocked. */
#define BLOCKED_NS (3 * NS_PER_SECOND)
#define PRESSING_SAMPLES 5
#define PRESSING_DISPATCHES 100
#define MAX_LAST_OBJECTS 256
#define USUAL_ARCHIVE_BYTES (64 * KIB)
#define LARGE_ARCHIVE_BYTES (16 * MIB)
#define DESCRIPTOR_BYTES 64
#define FIRST_CACHE_SLOTS 16

static void size_cache(struct kernels *kernels, size_t slots)
{
	free(kernels->cache);
	kernels->cache = xcalloc(slots, sizeof(struct kernel *));
	kernels->cache_slots = slots;
}

void kernels_open(struct kernels *kernels, const struct address_space *unopened,
		  struct hints *hints, bool keeps_all)
{
	*kernels = (struct kernels){ .naming = naming_new(unopened, hints) };
	size_cache(kernels, FIRST_CACHE_SLOTS);
	kernels->naming->archive.most_name_bytes =
		keeps_all ? LARGE_ARCHIVE_BYTES : USUAL_ARCHIVE_BYTES;
}

static struct kernel **cache_slot(struct kernels *kernels, uint64_t kernel_object)
{
	return &kernels->cache[kernel_object / DESCRIPTOR_BYTES & (kernels->cache_slots - 1)];
}

static void unlist(struct kernels *kernels, struct kernel *kernel)
{
	*cache_slot(kernels, kernel->key) = NULL;
	hash_remove(kernels->table, kernel);
}

static void remove_kernel(struct kernels *kernels, struct kernel *kernel)
{
	unlist(kernels, kernel);
	free(kernel->name);
	free(kernel);
}

void kernels_close(struct kernels *kernels)
{
	hash_each(kernels->table, kernel)
		remove_kernel(kernels, kernel);
	free(kernels->cache);
	last_objects_free(kernels->last_objects, kernels->last_count);
	work_release(&kernels->naming->work);
}

static int compare_by_use(const void *left, const void *right)
{
	const struct kernel *a = *(const struct kernel *const *)left;
	const struct kernel *b = *(const struct kernel *const *)right;

	if (a->seen_ns != b->seen_ns)
		return a->seen_ns > b->seen_ns ? 1 : -1;
	return (a->dispatches > b->dispatches) - (a->dispatches < b->dispatches);
}

/* Half go at once, so that a stream of new addresses costs little for each. */
static void remove_least_used(struct kernels *kernels)
{
	struct kernel **sorted = xcalloc(MAX_KERNELS, sizeof(struct kernel *));
	size_t count = 0;

	hash_each(kernels->table, kernel)
		sorted[count++] = kernel;
	qsort(sorted, count, sizeof(struct kernel *), compare_by_use);
	for (size_t i = 0; i < count / 2; i++)
		remove_kernel(kernels, sorted[i]);
	free(sorted);
}

static struct kernel *find_or_add(struct kernels *kernels, uint64_t kernel_object)
{
	struct kernel *kernel = hash_find(kernels->table, &kernel_object);

	if (!kernel) {
		if (HASH_COUNT(kernels->table) >= MAX_KERNELS)
			remove_least_used(kernels);
		kernel = xcalloc(1, sizeof(*kernel));
		kernel->key = kernel_object;
		hash_add(kernels->table, kernel);
	}
	if (HASH_COUNT(kernels->table) > kernels->cache_slots / 2)
		size_cache(kernels, 2 * kernels->cache_slots);
	return *cache_slot(kernels, kernel_object) = kernel;
}

static inline struct kernel *note_use(struct kernels *kernels, uint32_t device, struct guard *guard,
				      const struct dispatch *dispatch)
{
	struct kernel *kernel = *cache_slot(kernels, dispatch->kernel_object);

	if (!kernel || kernel->key != dispatch->kernel_object)
		kernel = find_or_add(kernels, dispatch->kernel_object);
	kernel->device = device;
	kernel->guard = guard;
	kernel->dispatch = *dispatch;
	kernel->ran = true;
	kernels->has_unnamed |= !kernel->name && kernel->tries < MAX_TRIES;
	return kernel;
}

void kernels_count(struct kernels *kernels, uint32_t device, struct guard *guard,
		   const struct dispatch *dispatch, uint64_t ns)
{
	struct kernel *kernel = note_use(kernels, device, guard, dispatch);

	kernel->samples++;
	kernel->seen_ns += ns;
}

void kernels_add_time(struct kernels *kernels, uint64_t kernel_object, uint64_t ns)
{
	struct kernel *kernel = hash_find(kernels->table, &kernel_object);

	if (!kernel)
		return;
	/* It is the time of a dispatch that has been counted since, if none was running before. */
	if (kernel->timed_ns == kernel->seen_ns)
		kernel->timed_ns += ns;
	kernel->seen_ns += ns;
}

void kernels_add_dispatch(struct kernels *kernels, uint32_t device, struct guard *guard,
			  const struct finished_dispatch *finished)
{
	struct kernel *kernel = note_use(kernels, device, guard, &finished->dispatch);

	kernel->dispatches++;
	kernel->timed_dispatches += !finished->is_past;
	kernel->timed_ns = kernel->seen_ns;
}

void kernels_add_last_object(struct kernels *kernels, uint64_t load_offset, const char *uri,
			     size_t size)
{
	if (kernels->last_count == MAX_LAST_OBJECTS || !memchr(uri, '\0', size))
		return;
	kernels->last_objects =
		xgrow(kernels->last_objects, kernels->last_count, sizeof(*kernels->last_objects));
	kernels->last_objects[kernels->last_count++] =
		(struct last_object){ load_offset, xstrdup(uri) };
}

/* HIP's runtime copies and fills with these, and ROCr with one of its own. */
static bool is_copy_kernel(const char *name)
{
	static const char *const prefixes[] = { "__amd_rocclr_copy", "__amd_rocclr_fill",
						BLIT_KERNEL_NAME };

	for (size_t i = 0; name && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static void take_answer(struct kernels *kernels, struct name_question *question)
{
	struct kernel *kernel = hash_find(kernels->table, &question->kernel_object);

	kernels->has_unnamed |= !question->answered && question->wants_name;
	if (!kernel || !question->answered)
		return;
	if (question->wants_name) {
		free(kernel->name);
		kernel->name = question->name;
		question->name = NULL;
		kernel->origin = question->origin;
		kernel->next_try_ns = clock_now_ns() + (FIRST_RETRY_NS << kernel->tries++);
		kernel->is_collective = kernel_is_collective(kernel->name);
		kernel->is_copy = is_copy_kernel(kernel->name);
	} else if (question->origin && question->origin != kernel->origin) {
		/* Its code was unloaded. It keeps its place in the list, but not its address. */
		unlist(kernels, kernel);
		kernel->key = ++kernels->replaced;
		hash_add(kernels->table, kernel);
	}
}

/* False while the run is not over. */
static bool take_answers(struct kernels *kernels, uint64_t now_ns)
{
	struct naming *naming = kernels->naming;

	if (!kernels->is_naming)
		return true;
	if (!work_is_idle(&naming->work))
		return false;
	kernels->is_naming = false;
	kernels->next_naming_ns = now_ns + naming->took_ns * REST_FACTOR;
	for (size_t i = 0; i < naming->count; i++)
		take_answer(kernels, &naming->questions[i]);
	naming_forget_questions(naming);
	return true;
}

/* True if there is reason for a run. */
static bool prepare_questions(struct kernels *kernels, bool check_named, uint64_t now)
{
	struct naming *naming = kernels->naming;

	hash_each(kernels->table, kernel) {
		bool wants_name =
			!kernel->name && kernel->tries < MAX_TRIES && now >= kernel->next_try_ns;

		/* ROCr's own kernel is in no code object, and stays for as long as the runtime. */
		if (wants_name ||
		    (check_named && kernel->name && kernel->ran && !kernel->is_copy)) {
			naming->questions =
				xgrow(naming->questions, naming->count, sizeof(*naming->questions));
			naming->questions[naming->count++] = (struct name_question){
				.kernel_object = kernel->key,
				.guard = guard_get(kernel->guard),
				.wants_name = wants_name,
				.is_pressing = kernel->samples >= PRESSING_SAMPLES ||
					       kernel->dispatches >= PRESSING_DISPATCHES,
			};
		}
		kernel->ran &= !check_named;
	}
	kernels->is_naming = naming->count || kernels->wants_list;
	kernels->has_unnamed = kernels->wants_list = false;
	if (!kernels->is_naming)
		return false;
	naming->last_objects = kernels->last_objects;
	naming->last_count = kernels->last_count;
	kernels->last_objects = NULL;
	kernels->last_count = 0;
	kernels->asked_ns = now;
	return true;
}

void kernels_poll(struct kernels *kernels, uint64_t now_ns)
{
	bool check_named = now_ns >= kernels->next_check_ns;

	if (!take_answers(kernels, now_ns) || now_ns < kernels->next_naming_ns ||
	    (!kernels->has_unnamed && !check_named && !kernels->wants_list))
		return;
	if (check_named)
		kernels->next_check_ns = now_ns + CHECK_PERIOD_NS;
	if (prepare_questions(kernels, check_named, now_ns))
		work_submit(&kernels->naming->work, WORK_NOW);
}

static void try_again(struct kernels *kernels)
{
	kernels->has_tried_again = true;
	hash_each(kernels->table, kernel) {
		if (kernel->name)
			continue;
		kernel->tries = kernel->tries < MAX_TRIES ? kernel->tries : MAX_TRIES - 1;
		kernel->next_try_ns = 0;
		kernels->has_unnamed = true;
	}
}

bool kernels_request(struct kernels *kernels, struct work_batch *batch)
{
	uint64_t now = clock_now_ns();

	if (take_answers(kernels, now)) {
		if (!kernels->has_tried_again)
			try_again(kernels);
		if (!kernels->has_unnamed || !prepare_questions(kernels, false, now))
			return false;
	} else if (now - kernels->asked_ns > BLOCKED_NS) {
		return false;
	}
	work_batch_add_again(batch, &kernels->naming->work);
	return true;
}

const struct kernel *kernels_find(const struct kernels *kernels, uint64_t kernel_object)
{
	return hash_find(kernels->table, &kernel_object);
}
