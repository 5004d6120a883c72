// SPDX-License-Identifier: MIT
#include "source/device/gpu.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/throttling.h"
#include "source/device/cpu.h"
#include "source/device/ecc.h"
#include "source/device/metrics_decode.h"
#include "source/device/sensors.h"

/* Less than this is a desktop at rest, which redraws our own screen. */
#define LOADED_PERCENT 5

static double now_seconds(void)
{
	return clock_now_ns() / (double)NS_PER_SECOND;
}

static bool is_in(uint64_t set, const struct gpu *gpu)
{
	return set & GPU_SET_OF(gpu->index);
}

static bool wants_grbm(const struct gpu *gpu)
{
	return gpu->context->config.full_grbm || (is_in(gpu->context->needs.grbm_gpus, gpu) &&
						  !guard_is_virtual_function(gpu->guard));
}

/* The driver keeps the graphics block out of GFXOFF for 100 ms after each sample. */
static enum grbm_mode grbm_mode_of(const struct gpu *gpu)
{
	if (gpu->context->released || gpu->facts.asleep || gpu->sleep.resting)
		return GRBM_CLOSED;
	if (gpu->context->config.full_grbm)
		return GRBM_FULL;
	if (wants_grbm(gpu))
		return gpu->is_loaded ? GRBM_DEFAULT : GRBM_PAUSED;
	return is_in(gpu->context->needs.sensor_gpus, gpu) ? GRBM_PAUSED : GRBM_CLOSED;
}

void gpu_steer_sampler(struct gpu *gpu)
{
	if (gpu->sampler)
		grbm_sampler_set_mode(gpu->sampler, grbm_mode_of(gpu));
}

static struct guard *new_guard(const struct gpu_context *context,
			       const struct gpu_identity *identity)
{
	/* Before gfx10 only APUs have GFXOFF, and KFD forbids it while they have queues. */
	struct guard_facts facts = {
		.no_counters = context->config.no_counters,
		.full_grbm = context->config.full_grbm,
		.is_virtual_function = identity->is_virtual_function,
		.has_gfxoff = IP_MAJOR(identity->gc_version) >= 10,
		.sdma_walks_registers = chips_is_cdna3_or_later(identity->gc_version) ||
					identity->gc_version >= IP_VERSION(12, 1, 0),
	};

	return guard_new(&context->root, identity->path, facts);
}

struct gpu *gpu_open(const struct gpu_context *context, const struct gpu_identity *identity,
		     int index)
{
	const struct sysroot *root = &context->root;
	struct gpu *gpu = xcalloc(1, sizeof(*gpu));

	*gpu = (struct gpu){
		.context = context,
		.index = index,
		.identity = *identity,
		.guard = new_guard(context, identity),
		.poller = poller_new(root),
		.sleep = SLEEP_STATE_INITIAL,
		.grbm.pinned_bytes = NAN,
		.energy = ENERGY_UNKNOWN,
		.package_energy = ENERGY_UNKNOWN,
	};
	sensors_watch(gpu->poller, identity, &context->config);
	ecc_watch(gpu->poller, root, identity);
	if (identity->is_apu)
		gpu->cpu_threads = cpu_watch(gpu->poller, root);
	if (root->live && !context->config.no_counters && identity->parts[0].render_minor >= 0)
		gpu->sampler = grbm_sampler_new(gpu->guard, identity->parts[0].render_minor);
	return gpu;
}

void gpu_close(struct gpu *gpu)
{
	if (gpu->sampler)
		grbm_sampler_free(gpu->sampler);
	if (gpu->details)
		work_release(&gpu->details->work);
	poller_free(gpu->poller);
	guard_put(gpu->guard);
	sleep_reader_close(&gpu->sleep_reader);
	free(gpu);
}

/* They are read once, and once more if the GPU was asleep the first time. */
static void ask_for_details(struct gpu *gpu, struct work_batch *batch)
{
	const struct gpu_context *context = gpu->context;
	bool awake = gpu->was_read && !context->released;

	if (gpu->details && awake && !gpu->details->awake) {
		work_release(&gpu->details->work);
		gpu->details = NULL;
	}
	if (gpu->details || !context->config.details)
		return;
	gpu->details = details_new(&context->root, &gpu->identity, gpu->guard,
				   context->config.details, awake);
	work_batch_add(batch, &gpu->details->work);
}

/* The kinds of file that no view shows for this GPU. */
static unsigned hidden_files(const struct gpu *gpu)
{
	if (!is_in(gpu->context->needs.sensor_gpus, gpu))
		return POLL_SENSOR_LIST | POLL_CLOCK_TABLE;
	return gpu->context->needs.clock_tables ? 0 : POLL_CLOCK_TABLE;
}

void gpu_begin_read(struct gpu *gpu, struct work_batch *batch)
{
	bool was_asleep = gpu->facts.asleep;

	gpu->facts = sleep_read_facts(&gpu->sleep_reader, &gpu->context->root, gpu->identity.path,
				      gpu->identity.parts[0].card_minor);
	if (gpu->facts.asleep != was_asleep)
		poller_forget(gpu->poller);
	gpu->owes_wake_event |= gpu->facts.asleep && !was_asleep;
	gpu->was_read = sleep_may_read(&gpu->sleep, &gpu->facts, now_seconds());
	if (gpu->sampler)
		gpu->grbm = grbm_sampler_take(gpu->sampler);
	gpu_steer_sampler(gpu);
	poller_start(gpu->poller, hidden_files(gpu) | (gpu->was_read ? 0 : POLL_WAKES), batch);
	ask_for_details(gpu, batch);
}

static double known(int number)
{
	return number < 0 ? NAN : number;
}

static struct numbering numbering_of(struct arena *arena, const struct gpu_part *part)
{
	struct numbering numbering = {
		.kfd_node = known(part->kfd_node),
		.kfd_gpu_id = part->kfd_gpu_id ?: NAN,
		.runtime_index = known(part->runtime_index),
	};

	if (part->card_minor >= 0)
		numbering.card_node = arena_printf(arena, "card%d", part->card_minor);
	if (part->render_minor >= 0)
		numbering.render_node = arena_printf(arena, "renderD%d", part->render_minor);
	return numbering;
}

struct gpu_row *gpu_add_row(const struct gpu_identity *identity, int index,
			    struct snapshot *snapshot)
{
	struct arena *arena = &snapshot->arena;
	struct gpu_row *row = rows_add(arena, &snapshot->gpus.any, &gpu_table);
	double compute_units = 0;

	row->index = index;
	row->pci = arena_text(arena, identity->pci);
	row->name = arena_text(arena, identity->name);
	row->gfx_target = arena_text(arena, identity->gfx_target);
	row->is_apu = identity->is_apu;
	row->is_virtual_function = identity->is_virtual_function;
	row->device_id = identity->device_id;
	row->revision_id = identity->revision_id;
	row->unique_id = arena_text(arena, identity->unique_id);
	row->vbios_version = arena_text(arena, identity->vbios_version);
	row->xgmi_hive_id = arena_text(arena, identity->hive_id);
	row->numbering = numbering_of(arena, identity->parts);
	if (identity->gc_version)
		row->vcn_unified = IP_MAJOR(identity->gc_version) >= 11 ||
				   chips_is_cdna3_or_later(identity->gc_version);
	for (size_t i = 0; i < identity->part_count; i++) {
		const struct gpu_part *part = &identity->parts[i];

		compute_units += part->compute_units;
		if (part->partition == NO_PARTITION)
			continue;
		struct partition_row *partition =
			rows_add(arena, &row->partitions.any, &partition_table);

		partition->partition = part->partition;
		partition->numbering = numbering_of(arena, part);
		partition->compute_units = part->compute_units ?: NAN;
		partition->vram_total_bytes = part->vram_bytes ?: NAN;
	}
	row->compute_units = compute_units ?: NAN;
	return row;
}

static void warn_of_sampler(const struct gpu *gpu, struct snapshot *snapshot)
{
	int error = -gpu->grbm.error;

	if (error && wants_grbm(gpu) && !gpu->context->released)
		snapshot_warn(snapshot, "GPU %d: cannot sample GRBM through renderD%d: %s%s",
			      gpu->index, gpu->identity.parts[0].render_minor, strerror(error),
			      error == EACCES ? "; join the render group, or run as root" : "");
}

static void warn_of_late_files(const struct gpu *gpu, struct late_files late,
			       struct snapshot *snapshot)
{
	if (late.count == 1)
		snapshot_warn(snapshot, "GPU %d: %s has not answered yet", gpu->index,
			      late.first_name);
	else if (late.count)
		snapshot_warn(snapshot, "GPU %d: %s and other sensors have not answered yet",
			      gpu->index, late.first_name);
}

/* Returns the table as the driver gave it, or NULL. */
static const struct tree *decode_metrics(const struct gpu *gpu, struct snapshot *snapshot)
{
	size_t size = 0;
	const char *bytes = poller_text(gpu->poller, "gpu_metrics", &size), *problem;

	if (!size)
		return NULL;
	const struct tree *raw = metrics_decode(&snapshot->arena, bytes, size, &problem);

	if (!raw)
		snapshot_warn(snapshot, "GPU %d: gpu_metrics is not used: %s", gpu->index, problem);
	return raw;
}

static void fill_sensors(struct gpu *gpu, const struct tree *raw_metrics, struct arena *arena,
			 struct gpu_row *row)
{
	struct metrics metrics = metrics_of(raw_metrics, gpu->identity.gc_version);
	struct metrics for_sensors =
		gpu->context->config.every_file ? metrics_of(NULL, 0) : metrics;

	sensors_fill(gpu->poller, &for_sensors, hidden_files(gpu), arena, row);
	row->energy_joules_total = energy_update(&gpu->energy, metrics_energy_joules(&metrics),
						 row->power_watts, clock_now_ns());
	ecc_fill(gpu->poller, arena, row);
	cpu_fill(gpu->poller, gpu->cpu_threads, arena, row);
	gpu->identity.is_apu |= metrics.format >= 2;
	row->is_apu = gpu->identity.is_apu;
	/* The NPU's figures come from an APU's table. */
	if (gpu->identity.is_apu || is_in(gpu->context->needs.sensor_gpus, gpu))
		metrics_list(&metrics, arena, row);
	if (raw_metrics)
		throttle_fill(raw_metrics, gpu->identity.gc_version, &gpu->throttle, arena, row);
	gpu->firmware_percent = row->busy_percent;
	for (size_t i = 0; i < row->partitions.count; i++) {
		const struct gpu_part *part = &gpu->identity.parts[i];
		double percent = metrics_partition_percent(&metrics, part->partition, part->dies);

		row->partitions.items[i].busy_percent = percent;
		if (!part->partition && !isnan(percent))
			gpu->firmware_percent = percent;
	}
}

static void fill_details(const struct gpu *gpu, const struct tree *raw_metrics,
			 struct snapshot *snapshot, struct gpu_row *row)
{
	struct tree *details = tree_new(&snapshot->arena);

	if (!work_is_idle(&gpu->details->work)) {
		snapshot_warn(snapshot, "GPU %d: the driver has not answered yet", gpu->index);
	} else {
		tree_each(gpu->details->tree, part)
			tree_add_copy(details, part->key, part);
		if (gpu->details->problem)
			snapshot_warn(snapshot, "GPU %d: %s", gpu->index, gpu->details->problem);
	}
	if (gpu->context->config.details & DETAIL_METRICS) {
		tree_add_copy(details, "gpu_metrics", raw_metrics);
		throttle_add_bits(details, "throttle_bits", raw_metrics);
	}
	row->details = details;
}

void gpu_fill(struct gpu *gpu, struct snapshot *snapshot)
{
	struct arena *arena = &snapshot->arena;
	struct gpu_row *row = gpu_add_row(&gpu->identity, gpu->index, snapshot);
	struct late_files late = poller_collect(gpu->poller);
	const struct tree *raw_metrics = decode_metrics(gpu, snapshot);

	row->is_virtual_function = guard_is_virtual_function(gpu->guard);
	row->asleep = gpu->facts.asleep;
	if (!gpu->facts.asleep) {
		row->sensors_age_seconds =
			gpu->was_read ? late.age_seconds : now_seconds() - gpu->sleep.last_read;
		if (!gpu->context->released && is_in(gpu->context->needs.sensor_gpus, gpu))
			row->vram_pinned_bytes = gpu->grbm.pinned_bytes;
	}
	fill_sensors(gpu, raw_metrics, arena, row);
	grbm_fill(&gpu->grbm.counts, arena, row);
	if (gpu->details)
		fill_details(gpu, raw_metrics, snapshot, row);
	warn_of_late_files(gpu, late, snapshot);
	warn_of_sampler(gpu, snapshot);
}

static void add_events(struct gpu *gpu, const struct gpu_row *row, struct snapshot *snapshot)
{
	uint64_t now_ns = clock_now_ns();

	/* The probes name the process, at times a snapshot early. Else there is only the fact. */
	if (gpu->owes_wake_event && !gpu->facts.asleep) {
		gpu->owes_wake_event = false;
		event_add_for_gpu(snapshot, EVENT_GPU_WAKE, clock_wall_seconds(now_ns), row, NULL);
	}
	if (throttling_of(row) != THROTTLING_NONE && throttle_begins(&gpu->throttle, row, now_ns))
		event_add_for_gpu(snapshot, EVENT_THROTTLE, clock_wall_seconds(now_ns), row,
				  row->throttle_reasons);
}

/* What the process rows of one GPU add up to. */
struct process_sums {
	bool has_process, has_work;
	double shader_percent;	/* It is at most 100, and NAN if a process's load is unknown. */
	double busiest_percent; /* The highest load of one process on gfx or compute. */
	double graphics_percent, compute_percent; /* At most 100, and NAN if none is known. */
};

static double add_known(double sum, double number)
{
	return isnan(number) ? sum : fmin(fmax(sum, 0) + number, 100);
}

static struct process_sums add_up_processes(struct gpu_row *row, const struct snapshot *snapshot)
{
	struct process_sums sums = { .graphics_percent = NAN, .compute_percent = NAN };
	double rest = row->vram_used_bytes;

	rows_each(row->partitions, partition)
		partition->vram_used_bytes = isnan(partition->vram_total_bytes) ? NAN : 0;
	rows_each(snapshot->processes, process) {
		if (process->gpu != row->index)
			continue;
		double compute = fmax(process->kfd_busy_percent, process->percent[ENGINE_COMPUTE]);
		double percent = fmax(process->percent[ENGINE_GFX], compute);

		sums.graphics_percent =
			add_known(sums.graphics_percent, process->percent[ENGINE_GFX]);
		sums.compute_percent = add_known(sums.compute_percent, compute);
		sums.has_process |= process->pid > 0;
		sums.has_work |= process->gpu_percent > 0;
		sums.busiest_percent = fmax(sums.busiest_percent, percent);
		rest -= fmax(process->vram_bytes, 0);
		if ((process->queues > 0 && isnan(process->kfd_busy_percent)) ||
		    (process->pid > 0 && !process->state))
			sums.shader_percent = NAN;
		else if (percent > 0)
			sums.shader_percent += percent;
		rows_each(row->partitions, partition)
			if (partition->partition == process->partition)
				partition->vram_used_bytes +=
					fmax(fmax(process->kfd_vram_bytes, process->vram_bytes), 0);
	}
	row->vram_unattributed_bytes = rest < 0 ? 0 : rest;
	/* The partitions work side by side. */
	sums.shader_percent /= row->partitions.count ?: 1;
	if (sums.shader_percent > 100)
		sums.shader_percent = 100;
	return sums;
}

static void tell_sampler_of_load(struct gpu *gpu, const struct gpu_row *row,
				 const struct process_sums *sums)
{
	struct gpu_load load = { {
		[LOAD_FIRMWARE] = gpu->firmware_percent,
		[LOAD_MEMORY_BUS] = row->memory_busy_percent,
		[LOAD_POWER] = 100 * row->power_watts / row->power_cap_watts,
		[LOAD_GRAPHICS_JOBS] = sums->graphics_percent,
		[LOAD_COMPUTE_JOBS] = sums->compute_percent,
	} };

	if (gpu->sampler)
		grbm_sampler_note_load(gpu->sampler, &load);
}

void gpu_note_use(struct gpu *gpu, const struct gpu_use *use, struct snapshot *snapshot)
{
	struct gpu_row *row = snapshot_gpu(snapshot, gpu->index);
	struct process_sums sums = add_up_processes(row, snapshot);
	bool in_use = sums.has_work || gpu->firmware_percent >= 1 || row->busy_percent >= 1 ||
		      row->media_busy_percent >= 1 || use->has_kfd_user;

	if (isnan(row->busy_percent) && !gpu->facts.asleep && use->has_rates && use->sees_all)
		row->busy_percent = sums.shader_percent;
	gpu->owes_wake_event &= !use->wake_reported;
	/* Nobody is shown the first round, so its events are left for the next. */
	if (use->has_rates)
		add_events(gpu, row, snapshot);
	sleep_note_activity(&gpu->sleep, &gpu->facts, in_use, now_seconds());
	/* GRBM's own figure has no say here, or a sample that sees itself would never stop. */
	if (row->partitions.count && !isnan(gpu->firmware_percent))
		gpu->is_loaded = gpu->firmware_percent >= LOADED_PERCENT;
	else if (use->has_rates || !isnan(gpu->firmware_percent))
		gpu->is_loaded =
			fmax(sums.busiest_percent, gpu->firmware_percent) >= LOADED_PERCENT;
	else
		gpu->is_loaded = sums.has_process;
	gpu_steer_sampler(gpu);
	tell_sampler_of_load(gpu, row, &sums);
}
