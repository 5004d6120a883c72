// SPDX-License-Identifier: MIT
#include "scene.h"

#include <math.h>

static void add_gpu(struct snapshot *snapshot, int index, double seconds)
{
	static const char *const blocks[] = { "Graphics Pipe",	    "Texture Pipe",
					      "Shader Export",	    "Shader Processor Interpolator",
					      "Primitive Assembly", "Depth Block",
					      "Color Block",	    "Geometry Engine" };
	struct arena *arena = &snapshot->arena;
	struct gpu_row *gpu = rows_add(arena, &snapshot->gpus.any, &gpu_table);

	gpu->index = index;
	gpu->name = "AMD Radeon RX 7900 XTX";
	gpu->pci = arena_printf(arena, "0000:%02x:00.0", index + 3);
	gpu->busy_percent = round(60 + 38 * sin(seconds / 5 + index));
	gpu->vram_total_bytes = 24 * GIB;
	gpu->gtt_total_bytes = 16 * GIB;
	gpu->vram_used_bytes = gpu->vram_unattributed_bytes = gpu->gtt_used_bytes = GIB;
	gpu->temperature_celsius = 67;
	gpu->power_watts = 212;
	gpu->power_cap_watts = 355;
	gpu->sclk_hertz = 2.4e9;
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		values_add(arena, &gpu->grbm,
			   (struct value){ blocks[i], blocks[i], UNIT_PERCENT,
					   gpu->busy_percent / (i + 1), NULL });
	values_add(arena, &gpu->grbm2,
		   (struct value){ "rlc", "RunList Controller", UNIT_PERCENT, 3, NULL });
	values_add(arena, &gpu->sensors, (struct value){ "edge", "Edge", UNIT_CELSIUS, 67, NULL });
	for (int i = 0; i < 90; i++)
		values_add(arena, &gpu->metrics,
			   (struct value){ arena_printf(arena, "metric_%02d", i), NULL, UNIT_NONE,
					   i, NULL });
}

struct snapshot *scene_new(int gpu_count, double seconds)
{
	struct snapshot *snapshot = snapshot_new();

	snapshot->timestamp = SCENE_TIME + seconds;
	snapshot->interval_seconds = 1;
	snapshot->hostname = "testhost";
	snapshot->kernel_release = "6.12.0";
	snapshot->host_cpu_percent = 20 + 10 * sin(seconds);
	snapshot->host_memory_total_bytes = 64 * GIB;
	snapshot->host_memory_used_bytes = 16 * GIB;
	snapshot->host_memory_percent = 25;
	snapshot->bpf = (struct bpf_status){ BPF_MODE_FULL, NULL, 0 };
	for (int i = 0; i < gpu_count; i++)
		add_gpu(snapshot, i, seconds);
	return snapshot;
}

struct process_row *scene_process(struct snapshot *snapshot, int pid, const char *name, int gpu)
{
	struct process_row *process =
		rows_add(&snapshot->arena, &snapshot->processes.any, &process_table);

	process->kind = KIND_PROCESS;
	process->pid = process->ns_pid = pid;
	process->ppid = 1;
	process->start_time = SCENE_TIME - 100;
	process->elapsed_seconds = snapshot->timestamp - process->start_time;
	process->name = process->command = arena_text(&snapshot->arena, name);
	process->gpu = gpu;
	process->uid = 1000;
	process->user = "alice";
	process->uses_gpu = 1;
	process->exited = process->gpu_percent = process->cpu_percent = process->state_seconds = 0;
	process->state = STATE_IDLE;
	process->memory_bytes = process->vram_bytes = process->gtt_bytes = MIB;
	process->host_memory_bytes = 100 * MIB;
	return process;
}

void *scene_detail(struct snapshot *snapshot, struct rows *rows, const struct table *table,
		   const struct process_row *process)
{
	struct subject *subject = rows_add(&snapshot->arena, rows, table);

	*subject = (struct subject){ process->pid, process->name, process->gpu, process->pci, NAN };
	return subject;
}

void scene_ancestor(struct snapshot *snapshot, int pid, int ppid, const char *name)
{
	struct ancestor_row *ancestor =
		rows_add(&snapshot->arena, &snapshot->ancestors.any, &ancestor_table);

	ancestor->pid = ancestor->ns_pid = pid;
	ancestor->ppid = ppid;
	ancestor->start_time = SCENE_TIME - 200;
	ancestor->name = ancestor->command = name;
}

static struct process_row *add_user_of_gpu(struct snapshot *snapshot, int pid, const char *name,
					   int gpu, double percent, double gib)
{
	struct process_row *process = scene_process(snapshot, pid, name, gpu);

	process->gpu_percent = percent;
	process->state = percent ? STATE_RUNNING : STATE_IDLE;
	process->state_seconds = 12;
	process->memory_bytes = process->vram_bytes = gib * GIB;
	snapshot_gpu(snapshot, gpu)->vram_used_bytes += process->vram_bytes;
	return process;
}

static void add_rocm_work(struct snapshot *snapshot, struct process_row *process, const char *name)
{
	struct queue_row *queue =
		scene_detail(snapshot, &snapshot->queues.any, &queue_table, process);
	struct kernel_row *kernel =
		scene_detail(snapshot, &snapshot->top_kernels.any, &kernel_table, process);

	process->ppid = 100;
	process->queues = 1;
	process->kernel = queue->kernel = kernel->kernel = name;
	process->kfd_busy_percent = queue->busy_percent = process->gpu_percent;
	queue->id = 0;
	queue->type = "aql";
	queue->state = process->state;
	kernel->percent = 100;
	kernel->seconds_total = 12;
}

static void add_graphics_work(struct snapshot *snapshot, struct process_row *process)
{
	struct histogram_row *histogram =
		scene_detail(snapshot, &snapshot->histograms.any, &histogram_table, process);
	struct ioctl_row *ioctl =
		scene_detail(snapshot, &snapshot->ioctls.any, &ioctl_table, process);

	process->percent[ENGINE_GFX] = process->gpu_percent;
	histogram->ring = "gfx_0.0.0";
	histogram->measure = "run";
	histogram->count_total = 0;
	for (int i = 8; i < 14; i++) {
		struct bucket_row *bucket =
			rows_add(&snapshot->arena, &histogram->buckets.any, &bucket_table);

		*bucket = (struct bucket_row){ ldexp(1e-6, i), 100 - 10 * (i - 11) * (i - 11) };
		histogram->count_total += bucket->count;
	}
	ioctl->ioctl = "AMDGPU_CS";
	ioctl->calls_total = 410;
}

struct snapshot *scene_busy(int gpu_count, double seconds)
{
	struct snapshot *snapshot = scene_new(gpu_count, seconds);
	struct process_row *process = add_user_of_gpu(snapshot, 200, "train", 0, 70, 9);

	process->command = "python3 train.py --model large --batch-size 64 --data "
			   "/srv/corpus/shard-0001 --resume last";
	process->slurm_job = "912";
	add_rocm_work(snapshot, process, "attention<float, 8>");

	process = add_user_of_gpu(snapshot, 300, "game", 0, 25, 3);
	process->user = "bob";
	process->uid = 1001;
	process->cpu_percent = 140;
	add_graphics_work(snapshot, process);

	process = add_user_of_gpu(snapshot, 400, "stuck", 0, 1, 0.5);
	process->state = STATE_NO_PROGRESS;
	add_rocm_work(snapshot, process, "gemm_tile");
	if (seconds == 0) {
		struct event_row *event =
			scene_detail(snapshot, &snapshot->events.any, &event_table, process);

		event->timestamp = snapshot->timestamp;
		event->kind = EVENT_QUEUE_CREATE;
		event->detail = "made queue 0";
	}

	process = add_user_of_gpu(snapshot, 500, "server", gpu_count - 1, 0, 6);
	process->percent[ENGINE_DECODE] = 0;

	process = add_user_of_gpu(snapshot, 0, "[kernel]", 0, 0, 0.25);
	process->kind = KIND_KERNEL;
	process->pid = process->ns_pid = process->ppid = process->uid = process->start_time = NAN;
	process->user = process->command = NULL;

	scene_ancestor(snapshot, 100, 1, "launcher");
	scene_ancestor(snapshot, 1, 0, "init");
	return snapshot;
}

struct snapshot *scene_big_job(double seconds)
{
	struct snapshot *snapshot = scene_new(2, seconds);

	rows_each(snapshot->gpus, gpu) {
		for (int i = 0; i < 8; i++) {
			struct partition_row *part =
				rows_add(&snapshot->arena, &gpu->partitions.any, &partition_table);

			part->partition = i;
			part->vram_used_bytes = gpu->index == 1 && i == 6 ? GIB : 0;
		}
	}
	for (int rank = 0; rank < 40; rank++) {
		struct process_row *process =
			scene_process(snapshot, 1000 + rank, "train", rank / 20);

		process->slurm_job = "77";
		process->partition = floor(rank % 20 / 4.0);
		process->state = rank == 23 ? STATE_NO_PROGRESS : STATE_RUNNING;
		process->gpu_percent = rank == 23 ? 0 : 80;
		process->memory_bytes = process->vram_bytes = (1 + seconds) * MIB;
	}
	scene_process(snapshot, 300, "other", 0)->gpu_percent = 99;
	return snapshot;
}
