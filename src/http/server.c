// SPDX-License-Identifier: MIT
#include "http/server.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <utlist.h>

#include "util/buffer.h"
#include "util/file.h"

#define CUT_OFF UINT64_MAX

/* The library's own timeout starts again with every byte, so a slow client would never meet it. */
struct http_client {
	int fd;
	uint64_t deadline_ns;
	struct http_client *prev, *next;
};

/* The library sees the end of the stream, and closes the connection. */
static void cut_off(struct http_client *client)
{
	shutdown(client->fd, SHUT_RDWR);
	client->deadline_ns = CUT_OFF;
}

static struct http_client *most_overdue(const struct server *server, size_t *open_count)
{
	struct http_client *first = NULL;

	*open_count = 0;
	for (struct http_client *client = server->clients; client; client = client->next) {
		if (client->deadline_ns == CUT_OFF)
			continue;
		++*open_count;
		if (!first || client->deadline_ns < first->deadline_ns)
			first = client;
	}
	return first;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode change)
{
	struct server *server = context;
	struct http_client *client = *slot;
	size_t count;

	if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
		/* The library may give up on a connection before it has announced it. */
		if (client)
			DL_DELETE(server->clients, client);
		free(client);
		return;
	}
	struct http_client *overdue = most_overdue(server, &count);

	if (count >= SERVER_MAX_CONNECTIONS)
		cut_off(overdue);
	client = *slot = xcalloc(1, sizeof(*client));
	client->fd =
		mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	client->deadline_ns = clock_now_ns() + SERVER_REQUEST_SECONDS * NS_PER_SECOND;
	DL_APPEND(server->clients, client);
}

/* An answer at the first call also means that a body is never read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *body, size_t *body_size, void **state)
{
	struct server *server = context;
	struct http_request request = { path, connection };
	struct http_client *client =
		mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	(void)version, (void)body, (void)body_size;
	if (*state || client->deadline_ns == CUT_OFF)
		return MHD_NO;
	*state = client;
	client->deadline_ns = clock_now_ns() + SERVER_ANSWER_SECONDS * NS_PER_SECOND;
	if (!strcmp(method, MHD_HTTP_METHOD_GET) || !strcmp(method, MHD_HTTP_METHOD_HEAD))
		server->answer(server, &request);
	else
		request_refuse(&request, MHD_HTTP_METHOD_NOT_ALLOWED, "This server only reads.\n");
	return MHD_YES;
}

static int server_input(struct view *view)
{
	struct server *server = container_of(view, struct server, view);
	MHD_UNSIGNED_LONG_LONG wait_ms;
	size_t count;

	mhd.run(server->daemon);
	uint64_t now_ns = clock_now_ns();

	for (struct http_client *client = server->clients; client; client = client->next)
		if (client->deadline_ns <= now_ns)
			cut_off(client);
	const struct http_client *next = most_overdue(server, &count);
	uint64_t wake_ns = next ? next->deadline_ns : 0;

	/* It has no timeouts of its own, but may have left work that no descriptor will announce.
	 */
	if (mhd.get_timeout(server->daemon, &wait_ms) == MHD_YES)
		wake_ns = now_ns + wait_ms * NS_PER_MS;
	/* Setting the timer also takes back its last expiry; 0 stops it. */
	struct itimerspec timer = { .it_value = timespec_of(wake_ns) };

	timerfd_settime(server->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
	return 0;
}

static bool watch(const struct server *server, int fd)
{
	return !epoll_ctl(server->view.input_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN });
}

bool server_open(struct server *server, const struct listen_address *address)
{
	server->view.input = server_input;
	server->view.input_fd = server->timer_fd = server->listener.fd = -1;
	if (!mhd_load() || !listener_open(&server->listener, address))
		return false;
	server->view.input_fd = epoll_create1(EPOLL_CLOEXEC);
	server->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	/* Its limit leaves room for the connections that are cut off and not closed yet. */
	server->daemon = mhd.start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
		server->listener.fd, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
		MHD_OPTION_CONNECTION_LIMIT, 2U * SERVER_MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)SERVER_REQUEST_BYTES, MHD_OPTION_END);
	if (server->daemon && watch(server, server->timer_fd) &&
	    watch(server, mhd.get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd))
		return true;
	log_message("cannot serve on %s: %s", server->listener.name, strerror(errno));
	return false;
}

void server_close(struct server *server)
{
	if (server->daemon)
		mhd.stop_daemon(server->daemon); /* closes the listener */
	else
		file_close(&server->listener.fd);
	file_close(&server->timer_fd);
	file_close(&server->view.input_fd);
}

const char *request_header(const struct http_request *request, const char *name)
{
	return mhd.lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_argument(const struct http_request *request, const char *name)
{
	return mhd.lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

/* Each line of /proc/net/tcp is one end of a connection, with its addresses in hexadecimal. */
double request_user(const struct http_request *request)
{
	int fd = mhd.get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd;
	struct sockaddr_in near = { 0 }, far = { 0 };
	socklen_t near_size = sizeof(near), far_size = sizeof(far);
	char wanted[64], line[256];
	double user = NAN;

	if (getsockname(fd, (struct sockaddr *)&near, &near_size) ||
	    getpeername(fd, (struct sockaddr *)&far, &far_size) || far.sin_family != AF_INET)
		return NAN;
	snprintf(wanted, sizeof(wanted), ": %08X:%04X %08X:%04X ", far.sin_addr.s_addr,
		 ntohs(far.sin_port), near.sin_addr.s_addr, ntohs(near.sin_port));
	FILE *sockets = fopen("/proc/net/tcp", "re");

	while (sockets && isnan(user) && fgets(line, sizeof(line), sockets)) {
		const char *found = strstr(line, wanted);
		char uid[16], inode[24];

		/* An end that has been closed has no inode, and is listed as root's. */
		if (found &&
		    sscanf(found + strlen(wanted), "%*s %*s %*s %*s %15s %*s %23s", uid, inode) ==
			    2 &&
		    !text_is(inode, "0"))
			user = strtoul(uid, NULL, 10);
	}
	if (sockets)
		fclose(sockets);
	return user;
}

struct MHD_Response *response_of_bytes(const char *type, const char *bytes, size_t size,
				       enum MHD_ResponseMemoryMode mode)
{
	static const char *const headers[][2] = {
		{ "Allow", "GET, HEAD" },
		{ "Cache-Control", "no-store" },
		{ "Connection", "close" },
		{ "Content-Security-Policy",
		  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
		  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors "
		  "'none'" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Referrer-Policy", "no-referrer" },
		{ "X-Content-Type-Options", "nosniff" },
	};
	struct MHD_Response *response = mhd.create_response_from_buffer(size, (void *)bytes, mode);

	if (!response)
		out_of_memory();
	mhd.add_response_header(response, "Content-Type", type);
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		mhd.add_response_header(response, headers[i][0], headers[i][1]);
	return response;
}

struct MHD_Response *response_printed(const char *type, void (*print)(FILE *, const void *),
				      const void *context)
{
	struct buffer buffer = { 0 };
	FILE *out = buffer_open(&buffer);

	print(out, context);
	fclose(out);
	return response_of_bytes(type, buffer.bytes, buffer.size, MHD_RESPMEM_MUST_FREE);
}

void request_answer(const struct http_request *request, unsigned status,
		    struct MHD_Response *response)
{
	mhd.queue_response(request->connection, status, response);
	mhd.destroy_response(response);
}

void request_refuse(const struct http_request *request, unsigned status, const char *text)
{
	request_answer(request, status,
		       response_of_bytes("text/plain; charset=utf-8", text, strlen(text),
					 MHD_RESPMEM_PERSISTENT));
}
