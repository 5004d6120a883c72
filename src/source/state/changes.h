/* SPDX-License-Identifier: MIT */
/*
 * Spares the reads of a process's fdinfo and KFD files while the probes see nothing that would
 * change them. On older kernels such a read walks its buffers with its VM locked, and holds it up.
 */
#pragma once

#include "source/state/tracker.h"

/* Something has happened that may show in that process's files, or with NULL in anyone's. */
void changes_note(struct tracker *tracker, struct process *process);
/* Notes the changes that the probes have counted since the last call. */
void changes_poll(struct tracker *tracker);
/* Whether it is time to look for a change that gives no sign. A crowd makes the period longer. */
bool changes_recheck_is_due(const struct tracker *tracker, uint64_t age_ns, uint64_t period_ns);
/* Whether the process's files may say something else by now. */
bool changes_call_for_read(const struct tracker *tracker, const struct process *process,
			   uint64_t now_ns);
