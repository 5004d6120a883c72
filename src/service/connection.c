// SPDX-License-Identifier: MIT
#include "service/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

#include "history/reader.h"
#include "output/compact.h"
#include "output/json.h"
#include "service/hub.h"
#include "service/ownership.h"
#include "util/file.h"

#define FIRST_REQUEST_NS (30 * NS_PER_SECOND)

struct client {
	struct connection *connection;
	struct viewer viewer;
	struct history_reader *reader;
	char input[MAX_REQUEST_BYTES];
	size_t input_size;
	uint64_t deadline_ns; /* for its first request, and then 0 */
	bool has_flushed, watches;
	struct needs needs;
	unsigned context_version; /* the hub's, when it last got the context */
	double charged_seconds;

	struct buffer answer;
	FILE *out;
};

static bool owns_living_pid(const struct viewer *viewer, double pid)
{
	struct stat status;

	return !stat(formatted("/proc/%.0f", pid).text, &status) && status.st_uid == viewer->uid;
}

/* The unit gives the service a /proc of its own, so it is init's that users have. */
static void find_viewer(struct viewer *viewer, uid_t uid, const char *sysroot)
{
	FILE *mounts = file_open_stream(AT_FDCWD, "%s/proc/1/mountinfo", sysroot ?: "");
	struct passwd entry, *found = NULL;
	char strings[16 * KIB];

	*viewer = (struct viewer){ .uid = uid,
				   .sees_only_own = mounts ? privacy_hides_pids(mounts) : !sysroot,
				   .owns_pid = sysroot ? NULL : owns_living_pid };
	if (mounts)
		fclose(mounts);
	if (uid && !getpwuid_r(uid, &entry, strings, sizeof(strings), &found) && found)
		text_copy(viewer->name, sizeof(viewer->name), found->pw_name);
}

static void print_error(FILE *out, const char *text)
{
	json_object *error = json_object_new_object();

	json_object_object_add(error, "error", json_from_text(text));
	json_print_line(out, error);
}

/* Sends what has been printed, and pays for making it. False if the client has gone. */
static bool send_answer(struct client *client)
{
	struct timespec used;
	ssize_t sent = 0;

	fclose(client->out);
	for (size_t done = 0; sent >= 0 && done < client->answer.size; done += sent)
		sent = send(client->connection->fd, client->answer.bytes + done,
			    client->answer.size - done, MSG_NOSIGNAL);
	free(client->answer.bytes);
	client->out = buffer_open(&client->answer);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	double seconds = used.tv_sec + used.tv_nsec / 1e9;

	hub_charge(client->connection, seconds - client->charged_seconds);
	client->charged_seconds = seconds;
	return sent >= 0;
}

/* Its view would otherwise wait for stacks that never come. */
static void refuse_stacks(const struct client *client, struct snapshot *snapshot)
{
	for (size_t i = 0; client->viewer.uid && i < client->needs.stack_count; i++) {
		double pid = client->needs.stacks[i].pid;
		bool is_own = false;

		rows_each(snapshot->processes, process)
			is_own |= process->pid == pid &&
				  process_is_of_user(process, client->viewer.uid);
		if (is_own || stacks_target(snapshot, pid))
			continue;
		struct stack_target_row *target = rows_add(
			&snapshot->arena, &snapshot->stack_targets.any, &stack_target_table);

		target->pid = pid;
		target->uid = client->viewer.uid;
		target->state = TARGET_FAILED;
		target->note =
			"the service shows a user only the stacks of their own GPU processes";
	}
}

static void print_snapshot(struct client *client, struct snapshot *snapshot, const char *context)
{
	if (!snapshot)
		return;
	client->viewer.looks_back = !client->watches;
	privacy_apply(&client->viewer, snapshot);
	if (!client->needs.ioctls)
		snapshot->ioctls.count = 0;
	else if (client->viewer.uid)
		snapshot_warn(snapshot, "the service counts ioctls only for root, as that slows "
					"every system call");
	refuse_stacks(client, snapshot);
	compact_print_snapshot(client->out, snapshot, context);
	snapshot_free(snapshot);
}

static bool send_snapshots(struct client *client)
{
	struct connection *connection = client->connection;
	struct hub *hub = connection->hub;
	struct snapshot *recent = NULL, *snapshot = NULL;
	char *context = NULL;

	eventfd_read(connection->wake_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&hub->lock);
	if (connection->is_due) {
		recent = connection->recent;
		snapshot = connection->waiting;
		connection->recent = connection->waiting = NULL;
		connection->is_due = false;
		if (client->context_version != hub->context_version)
			context = xstrdup(hub->context);
		client->context_version = hub->context_version;
	}
	pthread_mutex_unlock(&hub->lock);
	print_snapshot(client, recent, NULL);
	print_snapshot(client, snapshot, context);
	free(context);
	return send_answer(client);
}

static void pass_on(struct client *client, const struct service_request *request)
{
	struct connection *connection = client->connection;
	struct hub *hub = connection->hub;

	pthread_mutex_lock(&hub->lock);
	if (request->verb == SERVICE_WATCH) {
		connection->wish = *request;
		connection->watches = client->watches = true;
		client->needs = request->needs;
	} else {
		hub->wants_release |= !connection->uid;
	}
	eventfd_write(hub->wake_fd, 1);
	pthread_mutex_unlock(&hub->lock);
}

static bool print_past(struct client *client, const struct service_request *request)
{
	struct period period = { request->since, request->until };
	const char *context;

	/* Users ask about what has just happened. Going from frame to frame waits for no disk. */
	if (request->verb != SERVICE_FRAME || !client->has_flushed)
		writer_flush(client->connection->hub->writer);
	client->has_flushed = true;
	if (request->verb == SERVICE_FRAME) {
		struct snapshot *snapshot =
			history_read_frame(client->reader, request->at, period, &context);
		bool is_found = snapshot;

		print_snapshot(client, snapshot, context);
		return is_found;
	}
	if (request->verb == SERVICE_INDEX)
		return history_print_index(client->reader, period, client->out);
	return history_print_report(client->reader,
				    (struct report_request){ period.since, period.until,
							     *request->by ? request->by : NULL, NAN,
							     request->only_gpus },
				    client->out);
}

/* False if the connection is to end. */
static bool answer(struct client *client, size_t length)
{
	struct service_request request;
	const char *problem = service_request_parse(client->input, length, &request);

	client->deadline_ns = 0;
	if (problem)
		print_error(client->out, problem);
	else if (request.verb == SERVICE_WATCH || request.verb == SERVICE_RELEASE)
		pass_on(client, &request);
	else if (client->watches)
		print_error(client->out, problem = "a connection that watches asks nothing else");
	else if (!print_past(client, &request))
		print_error(client->out, history_reader_problem(client->reader));
	return send_answer(client) && !problem;
}

static bool is_stopping(struct hub *hub)
{
	pthread_mutex_lock(&hub->lock);
	bool stops = hub->stops;

	pthread_mutex_unlock(&hub->lock);
	return stops;
}

static bool read_requests(struct client *client)
{
	ssize_t size = recv(client->connection->fd, client->input + client->input_size,
			    sizeof(client->input) - client->input_size, 0);
	bool goes_on = size > 0;
	char *newline;

	client->input_size += goes_on ? size : 0;
	if (goes_on && !memchr(client->input, '\n', client->input_size))
		return client->input_size < sizeof(client->input) ||
		       answer(client, client->input_size);
	while (goes_on && (newline = memchr(client->input, '\n', client->input_size))) {
		goes_on = !is_stopping(client->connection->hub) &&
			  answer(client, newline - client->input);
		client->input_size -= newline + 1 - client->input;
		memmove(client->input, newline + 1, client->input_size);
	}
	return goes_on;
}

static bool serve_once(struct client *client)
{
	struct pollfd fds[] = { { .fd = client->connection->fd, .events = POLLIN },
				{ .fd = client->connection->wake_fd, .events = POLLIN } };
	int timeout_ms = client->deadline_ns
				 ? fmax(((double)client->deadline_ns - clock_now_ns()) / 1e6, 0)
				 : -1;

	return poll(fds, ARRAY_SIZE(fds), timeout_ms) > 0 &&
	       (!fds[1].revents || send_snapshots(client)) &&
	       (!fds[0].revents || read_requests(client));
}

void *connection_serve(void *argument)
{
	struct connection *connection = argument;
	const struct hub *hub = connection->hub;
	struct client client = {
		.connection = connection,
		.reader = history_reader_new(hub->directory,
					     connection->uid ? (double)connection->uid : NAN),
		.deadline_ns = clock_now_ns() + FIRST_REQUEST_NS,
	};

	client.out = buffer_open(&client.answer);
	fprintf(client.out, "{\"protocol\":%d,\"pid\":%d}\n", PROTOCOL_VERSION, connection->pid);
	bool goes_on = send_answer(&client);

	find_viewer(&client.viewer, connection->uid, hub->sysroot);
	while (goes_on)
		goes_on = serve_once(&client);
	fclose(client.out);
	free(client.answer.bytes);
	history_reader_free(client.reader);
	hub_leave(connection);
	return NULL;
}
