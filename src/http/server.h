/* SPDX-License-Identifier: MIT */
/*
 * A read-only HTTP server in the monitor's loop. It never waits for a client: each connection gets
 * one request, with deadlines, and the most overdue makes room when there are too many.
 */
#pragma once

#include <stdio.h>

#include "http/library.h"
#include "http/listener.h"

#define SERVER_MAX_CONNECTIONS 64
#define SERVER_REQUEST_BYTES (32 * KIB)
#define SERVER_REQUEST_SECONDS 5
#define SERVER_ANSWER_SECONDS 30

struct http_request {
	const char *path;
	struct MHD_Connection *connection;
};

struct server {
	struct view view; /* server_open() sets its input; the rest is the owner's */
	/* Gets each GET and HEAD, and answers it with one of the functions below. */
	void (*answer)(struct server *server, const struct http_request *request);
	struct listener listener;
	struct MHD_Daemon *daemon;
	int timer_fd;
	struct http_client *clients;
};

/* False after logging a failure. Either way, server_close() frees it. */
bool server_open(struct server *server, const struct listen_address *address);
void server_close(struct server *server);

/* These give NULL if the request has none of that name. */
const char *request_header(const struct http_request *request, const char *name);
const char *request_argument(const struct http_request *request, const char *name);
/* Who owns the other end of a connection from 127.0.0.1. NAN if that cannot be told. */
double request_user(const struct http_request *request);

/* A response can be sent many times. Its connections keep it after mhd.destroy_response(). */
struct MHD_Response *response_of_bytes(const char *type, const char *bytes, size_t size,
				       enum MHD_ResponseMemoryMode mode);
struct MHD_Response *response_printed(const char *type, void (*print)(FILE *, const void *),
				      const void *context);
/* Sends it and lets go of it. */
void request_answer(const struct http_request *request, unsigned status,
		    struct MHD_Response *response);
/* `text` is a constant line that says what is wrong. */
void request_refuse(const struct http_request *request, unsigned status, const char *text);
