// SPDX-License-Identifier: MIT
/* --listen: /metrics, for anyone who can reach the address. */
#include <stdlib.h>
#include <string.h>

#include "http/server.h"
#include "output/prometheus.h"

struct metrics_view {
	struct server server;
	struct series_cache cache;
	const struct snapshot *latest;
	/* Written at the first scrape of a snapshot, so that more scrapes cost no more work. */
	struct MHD_Response *response;
};

static void print_metrics(FILE *out, const void *context)
{
	const struct metrics_view *metrics = context;

	prometheus_print(out, &metrics->cache, metrics->latest);
}

static void answer(struct server *server, const struct http_request *request)
{
	struct metrics_view *metrics = container_of(server, struct metrics_view, server);

	if (strcmp(request->path, "/metrics") != 0) {
		request_refuse(request, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
	} else if (!metrics->latest) {
		request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
			       "The first snapshot is not there yet.\n");
	} else {
		if (!metrics->response)
			metrics->response =
				response_printed(PROMETHEUS_CONTENT_TYPE, print_metrics, metrics);
		mhd.queue_response(request->connection, MHD_HTTP_OK, metrics->response);
	}
}

static void drop_response(struct metrics_view *metrics)
{
	if (metrics->response)
		mhd.destroy_response(metrics->response);
	metrics->response = NULL;
}

static int metrics_show(struct view *view, const struct snapshot *snapshot)
{
	struct metrics_view *metrics = container_of(view, struct metrics_view, server.view);

	drop_response(metrics);
	series_cache_add(&metrics->cache, snapshot);
	metrics->latest = snapshot;
	return 0;
}

static struct needs metrics_needs(struct view *view)
{
	struct metrics_view *metrics = container_of(view, struct metrics_view, server.view);
	struct needs needs = NEEDS_DEFAULT;

	needs.top_kernels = metrics->cache.max_kernels;
	return needs;
}

static void metrics_close(struct view *view)
{
	struct metrics_view *metrics = container_of(view, struct metrics_view, server.view);

	drop_response(metrics);
	server_close(&metrics->server);
	series_cache_free(&metrics->cache);
	free(metrics);
}

struct view *metrics_view_open(const struct listen_address *address, struct metrics_limits limits)
{
	struct metrics_view *metrics = xcalloc(1, sizeof(*metrics));

	metrics->server = (struct server){
		.view = { .show = metrics_show, .needs = metrics_needs, .close = metrics_close },
		.answer = answer
	};
	series_cache_init(&metrics->cache, limits.processes);
	metrics->cache.max_kernels = limits.kernels;
	if (!server_open(&metrics->server, address)) {
		metrics_close(&metrics->server.view);
		return NULL;
	}
	log_message("the metrics are at http://%s/metrics", metrics->server.listener.name);
	return &metrics->server.view;
}
