// SPDX-License-Identifier: MIT
#include "source/device/grbm_sampler.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "source/device/hardware/chips.h"
#include "source/device/hardware/render_node.h"
#include "util/ticks.h"
#include "util/workqueue.h"

/* Retries back off, since each open of a GPU that has failed puts a line in the kernel's log. */
#define FIRST_RETRY_NS NS_PER_SECOND
#define LAST_RETRY_NS (64 * NS_PER_SECOND)

#define PINNED_PERIOD_NS (5 * NS_PER_SECOND)
#define VM_RESERVED_VRAM_BYTES (8 * MIB) /* the driver's AMDGPU_VM_RESERVED_VRAM */
#define ALL_INSTANCES UINT32_MAX

struct grbm_sampler {
	struct work work;
	struct guard *guard;
	/* These are the worker's. */
	int render_minor;
	struct render_node node;
	uint32_t gc_version;
	uint64_t retry_pause_ns, retry_ns, pinned_due_ns;
	/* These are under the lock. */
	pthread_mutex_t lock;
	enum grbm_mode mode;
	bool is_abandoned;
	struct grbm_result result;
	struct grbm_window window;
};

/* Older drivers do not say so, but only on a VF do the chips after Vega 20 preempt by default. */
static bool is_virtual_function(const struct grbm_sampler *sampler)
{
	struct drm_amdgpu_info request = { .query = AMDGPU_INFO_DEV_INFO };
	struct drm_amdgpu_info_device device;

	render_node_query(&sampler->node, request, &device, sizeof(device));
	return VIRTUALIZATION_MODE(device.ids_flags) == MODE_VIRTUAL_FUNCTION ||
	       (device.ids_flags & AMDGPU_IDS_FLAGS_PREEMPTION && sampler->gc_version > GC_VEGA20);
}

static bool is_resetting(const struct grbm_sampler *sampler)
{
	return !guard_allows(sampler->guard, READ_DRM_NODE, (struct guard_subject){ 0 });
}

static int open_node(struct grbm_sampler *sampler)
{
	if (is_resetting(sampler))
		return -EBUSY;
	int error = render_node_open(&sampler->node, sampler->render_minor);

	if (error)
		return error;
	sampler->gc_version = render_node_gc_version(&sampler->node);
	sampler->pinned_due_ns = 0;
	if (is_virtual_function(sampler))
		guard_set_virtual_function(sampler->guard);
	return sampler->gc_version ? 0 : -ENODEV;
}

static void add_sample(struct grbm_sampler *sampler, struct grbm_sample sample, uint64_t now_ns)
{
	pthread_mutex_lock(&sampler->lock);
	if (sampler->mode >= GRBM_DEFAULT) {
		grbm_window_add(&sampler->window, sample, now_ns);
		sampler->result.counts.gc_version = sampler->gc_version;
		grbm_count(&sampler->result.counts, sample);
	}
	pthread_mutex_unlock(&sampler->lock);
}

static int read_register(const struct grbm_sampler *sampler, unsigned offset, uint32_t *value)
{
	return amdgpu_read_mm_registers(sampler->node.device, offset, 1, ALL_INSTANCES, 0, value);
}

/* The driver refuses the register that lies between these two, so each takes a call. */
static int take_sample(struct grbm_sampler *sampler)
{
	struct grbm_sample sample;

	if (!guard_allows(sampler->guard, READ_GRBM, (struct guard_subject){ 0 }))
		return 0;
	uint64_t now_ns = clock_now_ns();
	int error = render_node_start_library(&sampler->node)
			    ?: read_register(sampler, GRBM_STATUS, &sample.status)
				       ?: read_register(sampler, GRBM_STATUS2, &sample.status2);

	/* A PCI read gives all ones when the GPU does not answer. */
	if (error || sample.status == UINT32_MAX)
		return error;
	guard_note_sample(sampler->guard, now_ns);
	add_sample(sampler, sample, now_ns);
	return 0;
}

/* The driver reports the usable VRAM, which is the total less what is pinned or reserved. */
static void read_pinned(struct grbm_sampler *sampler)
{
	struct drm_amdgpu_info request = { .query = AMDGPU_INFO_MEMORY };
	struct drm_amdgpu_memory_info memory;

	sampler->pinned_due_ns = clock_now_ns() + PINNED_PERIOD_NS;
	if (is_resetting(sampler))
		return;
	int error = render_node_query(&sampler->node, request, &memory, sizeof(memory));
	double pinned = (double)memory.vram.total_heap_size - memory.vram.usable_heap_size -
			VM_RESERVED_VRAM_BYTES;

	pthread_mutex_lock(&sampler->lock);
	sampler->result.pinned_bytes = error || pinned < 0 ? NAN : pinned;
	pthread_mutex_unlock(&sampler->lock);
}

static uint64_t ask_driver(struct grbm_sampler *sampler, enum grbm_mode mode)
{
	int error = sampler->node.fd < 0 ? open_node(sampler) : 0;

	if (error == -EBUSY)
		return clock_now_ns() + FIRST_RETRY_NS;
	if (!error && mode >= GRBM_DEFAULT)
		error = take_sample(sampler);
	if (!error && clock_now_ns() >= sampler->pinned_due_ns)
		read_pinned(sampler);
	pthread_mutex_lock(&sampler->lock);
	sampler->result.error = error;
	uint64_t next_ns = grbm_window_next_ns(&sampler->window, clock_now_ns());

	pthread_mutex_unlock(&sampler->lock);
	if (error) {
		render_node_close(&sampler->node);
		if (sampler->retry_pause_ns < LAST_RETRY_NS)
			sampler->retry_pause_ns = 2 * sampler->retry_pause_ns ?: FIRST_RETRY_NS;
		return sampler->retry_ns = clock_now_ns() + sampler->retry_pause_ns;
	}
	sampler->retry_pause_ns = 0;
	if (mode == GRBM_PAUSED)
		return sampler->pinned_due_ns;
	return mode == GRBM_FULL ? tick_after(clock_now_ns(), SHORTEST_TICK_PERIOD_NS) : next_ns;
}

static uint64_t run(struct work *work)
{
	struct grbm_sampler *sampler = container_of(work, struct grbm_sampler, work);

	pthread_mutex_lock(&sampler->lock);
	enum grbm_mode mode = sampler->mode;
	bool is_abandoned = sampler->is_abandoned;

	pthread_mutex_unlock(&sampler->lock);
	if (mode != GRBM_CLOSED)
		return clock_now_ns() < sampler->retry_ns ? sampler->retry_ns
							  : ask_driver(sampler, mode);
	/* The node is closed at once, because closing it once the GPU sleeps would wake it. */
	render_node_close(&sampler->node);
	if (is_abandoned)
		work_release(work);
	return WORK_DONE;
}

static void destroy(struct work *work)
{
	struct grbm_sampler *sampler = container_of(work, struct grbm_sampler, work);

	guard_put(sampler->guard);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}

struct grbm_sampler *grbm_sampler_new(struct guard *guard, int render_minor)
{
	struct grbm_sampler *sampler = xcalloc(1, sizeof(*sampler));

	*sampler = (struct grbm_sampler){
		.work = { .class = WORK_REGISTERS, .run = run, .destroy = destroy },
		.guard = guard_get(guard),
		.render_minor = render_minor,
		.node = RENDER_NODE_CLOSED,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.result.pinned_bytes = NAN,
	};
	return sampler;
}

/* Closing the node can block, so the item does that on a worker and then releases itself. */
void grbm_sampler_free(struct grbm_sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->mode = GRBM_CLOSED;
	sampler->is_abandoned = true;
	work_submit(&sampler->work, WORK_NOW);
	pthread_mutex_unlock(&sampler->lock);
}

void grbm_sampler_set_mode(struct grbm_sampler *sampler, enum grbm_mode mode)
{
	pthread_mutex_lock(&sampler->lock);
	bool is_new = mode != sampler->mode;

	sampler->mode = mode;
	if (mode < GRBM_DEFAULT) {
		sampler->window = (struct grbm_window){ 0 };
		sampler->result.counts = (struct grbm_counts){ 0 };
	}
	pthread_mutex_unlock(&sampler->lock);
	if (is_new)
		work_submit(&sampler->work, WORK_NOW);
}

void grbm_sampler_note_load(struct grbm_sampler *sampler, const struct gpu_load *load)
{
	pthread_mutex_lock(&sampler->lock);
	uint64_t now_ns = clock_now_ns();

	if (sampler->mode == GRBM_DEFAULT && grbm_window_note_load(&sampler->window, load, now_ns))
		work_submit(&sampler->work, grbm_window_next_ns(&sampler->window, now_ns));
	pthread_mutex_unlock(&sampler->lock);
}

struct grbm_result grbm_sampler_take(struct grbm_sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	struct grbm_result result = sampler->result;

	if (sampler->mode == GRBM_DEFAULT)
		grbm_window_widen(&sampler->window, &result.counts, clock_now_ns());
	sampler->result.counts = (struct grbm_counts){ .gc_version = result.counts.gc_version };
	pthread_mutex_unlock(&sampler->lock);
	return result;
}
