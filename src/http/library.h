/* SPDX-License-Identifier: MIT */
/*
 * libmicrohttpd is loaded when a server opens. It brings GnuTLS and seven more libraries, whose
 * start would cost every other run a fifth of its memory.
 */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

/* The packages and scripts/portable name this file too. */
#define MHD_FILE "libmicrohttpd.so.12"

#define MHD_FUNCTIONS(X)               \
	X(add_response_header)         \
	X(create_response_from_buffer) \
	X(destroy_response)            \
	X(get_connection_info)         \
	X(get_daemon_info)             \
	X(get_timeout)                 \
	X(lookup_connection_value)     \
	X(queue_response)              \
	X(run)                         \
	X(start_daemon)                \
	X(stop_daemon)

#define MHD_POINTER(name) typeof(MHD_##name) *(name);
extern struct mhd_functions {
	MHD_FUNCTIONS(MHD_POINTER)
} mhd;

/* Fills in `mhd`. False after logging a failure. */
bool mhd_load(void);
