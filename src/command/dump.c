// SPDX-License-Identifier: MIT
/* Gathers what the dumps need, touching no more of the machine than that. */
#include "command/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "command/formats.h"
#include "command/monitor.h"
#include "output/stream.h"
#include "source/device/metrics_decode.h"
#include "source/device/throttle.h"
#include "util/file.h"

/* Long enough for rates, short enough not to be waited for. */
#define DUMP_INTERVAL_SECONDS 0.25
#define DUMP_WAIT_NS (5 * NS_PER_SECOND)

struct snapshot *dump_list_gpus(const struct sysroot *root, struct gpu_choice *choice)
{
	struct snapshot *snapshot = snapshot_new();

	devices_list(root, snapshot);
	size_t count = snapshot->gpus.count;

	if (gpu_choice_apply(choice, snapshot))
		return snapshot;
	if (!count)
		log_message("no AMD GPU found: the amdgpu driver has no device");
	else if (choice->kind == CHOOSE_INDEX)
		log_message("there is no GPU %u; --list shows them", choice->index);
	else if (choice->kind == CHOOSE_PCI)
		log_message("--pci %s: there is no AMD GPU there; --list shows them", choice->pci);
	else
		log_message("--apu: none of the GPUs is an APU");
	snapshot_free(snapshot);
	return NULL;
}

/* With stdio and not file_read(), so that it may be a pipe. */
static const struct tree *read_saved_metrics(const char *path, struct arena *arena)
{
	char *bytes = arena_alloc(arena, MAX_METRICS_BYTES + 1);
	FILE *file = fopen(path, "rbe");
	size_t size = file ? fread(bytes, 1, MAX_METRICS_BYTES + 1, file) : 0;
	const char *problem = !file || ferror(file) ? strerror(errno) : NULL;
	const struct tree *raw = problem ? NULL : metrics_decode(arena, bytes, size, &problem);

	if (file)
		fclose(file);
	if (!raw) {
		log_message("cannot decode %s: %s", path, problem);
		return NULL;
	}
	struct tree *saved = tree_new(arena);

	tree_add_copy(saved, "gpu_metrics", raw);
	throttle_add_bits(saved, "throttle_bits", raw);
	return saved;
}

/* Opening its node wakes a GPU, and it stays awake for some seconds after. */
static void wake(const struct gpu_row *gpu)
{
	int fd = file_open(AT_FDCWD, "/dev/dri/%s", gpu->render_node ?: gpu->card_node);

	if (fd < 0)
		log_message("cannot wake GPU %.0f: %s", gpu->index, strerror(-fd));
	file_close(&fd);
}

static struct collector_config configure(const struct options *options)
{
	struct collector_config config = options->collector;
	unsigned dumps = options->device.dumps;

	if (!options->interval_given)
		config.interval_seconds = DUMP_INTERVAL_SECONDS;
	config.devices.one_shot = true;
	config.needs = needs_union(config.needs, NEEDS_DEFAULT);
	if (options->device.format == FORMAT_AMDGPU_TOP)
		config.needs.grbm_gpus = GPU_SET_ALL;
	config.devices.no_counters |= !(dumps & DUMP_PROCESSES);
	config.devices.details =
		formats_details(options->device.format) | (dumps & DUMP_SPECS ? DETAIL_SPECS : 0) |
		(dumps & DUMP_METRICS ? DETAIL_METRICS : 0) |
		(dumps & DUMP_PP_TABLE ? DETAIL_PP_TABLE : 0) |
		(dumps & DUMP_DISPLAY ? DETAIL_DISPLAY : 0) | (dumps & DUMP_NPU ? DETAIL_NPU : 0);
	return config;
}

static struct snapshot *read_once(struct devices *devices)
{
	struct snapshot *snapshot = snapshot_new();
	struct work_batch batch = { 0 };

	devices_begin_read(devices, &batch);
	work_batch_wait(&batch, clock_now_ns() + DUMP_WAIT_NS);
	work_batch_abandon(&batch);
	devices_fill(devices, snapshot);
	return snapshot;
}

static struct snapshot *read_devices(const struct sysroot *root,
				     const struct collector_config *config)
{
	struct devices *devices = devices_open(root, &config->devices);
	struct snapshot *snapshot = read_once(devices);

	/* The load of an NPU's process is the difference between two reads. */
	if (config->devices.details & DETAIL_NPU && snapshot->npu_processes.count) {
		struct timespec pause = timespec_of(config->interval_seconds * NS_PER_SECOND);

		snapshot_free(snapshot);
		nanosleep(&pause, NULL);
		snapshot = read_once(devices);
	}
	devices_close(devices);
	/* No process was looked at, so none of the memory was attributed. */
	rows_each(snapshot->gpus, gpu)
		gpu->vram_unattributed_bytes = NAN;
	return snapshot;
}

static int print_and_free(struct snapshot *snapshot, struct dump_request *request)
{
	signal(SIGPIPE, SIG_IGN);
	dump_print(stdout, snapshot, request);
	snapshot_free(snapshot);
	return stream_flush_stdout() ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int dump_with_processes(const struct options *options, struct gpu_choice *choice,
			       struct dump_request *request)
{
	struct monitor monitor = { .choice = choice, .query = &options->view.query, .count = 1 };
	struct collector_config config = configure(options);
	struct printer printer = { dump_print, request, config.needs };

	if (monitor_start(&monitor, &config))
		return EXIT_FAILURE;
	monitor_add_view(&monitor, stream_view_open(printer));
	return monitor_run(&monitor);
}

static int dump_machine(const struct options *options, struct dump_request *request)
{
	struct collector_config config = configure(options);
	struct gpu_choice choice = options->device.choice;
	struct snapshot *snapshot = NULL;
	struct sysroot root;

	if (sysroot_open(&root, config.sysroot))
		return EXIT_FAILURE;
	if (request->dumps & GPU_DUMPS) {
		if (!(snapshot = dump_list_gpus(&root, &choice)))
			return EXIT_FAILURE;
		rows_each(snapshot->gpus, gpu) {
			if (gpu->asleep && request->dumps & DETAILED_DUMPS &&
			    options->device.wake && root.live)
				wake(gpu);
			else if (gpu->asleep && request->dumps & DETAILED_DUMPS)
				log_message(
					"GPU %.0f is asleep, so much is unknown; --wake wakes it",
					gpu->index);
		}
	}
	if (!(request->dumps & ~(DUMP_LIST | DUMP_METRICS_FILE)))
		return print_and_free(snapshot, request);
	snapshot_free(snapshot);
	if (request->dumps & DUMP_PROCESSES)
		return dump_with_processes(options, &choice, request);
	snapshot = read_devices(&root, &config);
	if (request->dumps == DUMP_NPU && !snapshot->npus.count) {
		log_message("no XDNA NPU found: the amdxdna driver has no device");
		snapshot_free(snapshot);
		return EXIT_FAILURE;
	}
	gpu_choice_apply(&choice, snapshot);
	return print_and_free(snapshot, request);
}

int dump_run(const struct options *options)
{
	const struct device_options *device = &options->device;
	struct dump_request request = { .dumps = device->dumps, .format = device->format };
	struct arena arena = { 0 };
	int status = EXIT_FAILURE;

	if (device->metrics_path)
		request.saved_metrics = read_saved_metrics(device->metrics_path, &arena);
	if (request.saved_metrics && request.dumps == DUMP_METRICS_FILE)
		status = print_and_free(snapshot_new(), &request);
	else if (request.saved_metrics || !device->metrics_path)
		status = dump_machine(options, &request);
	arena_free(&arena);
	return status;
}
