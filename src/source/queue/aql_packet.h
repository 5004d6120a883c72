/* SPDX-License-Identifier: MIT */
/* AQL packets, from the HSA specification and AMD's extension of it. */
#pragma once

#include "source/queue/ring.h"

enum aql_type {
	AQL_VENDOR = 0,
	AQL_INVALID = 1,
	AQL_DISPATCH = 2,
	AQL_BARRIER_AND = 3,
	AQL_BARRIER_OR = 5,
};
#define AQL_VENDOR_PM4 1
#define AQL_VENDOR_BARRIER_VALUE 2
#define AQL_VENDOR_CLUSTER_DISPATCH 3
#define AQL_DEPENDENCIES 5
#define AQL_MAX_WORKGROUP 1024

struct aql_packet {
	uint8_t type, flags, vendor_format, vendor_setup;
	uint16_t workgroup_x, workgroup_y;
	union {
		struct {
			uint16_t workgroup_z, padding;
			uint32_t grid[3], scratch_bytes, lds_bytes;
			uint64_t kernel_object;
		};
		struct {
			uint32_t unused, count_x;
			uint16_t count_y, count_z;
			uint8_t size[3]; /* in workgroups */
		} clusters;
		uint64_t dependencies[AQL_DEPENDENCIES];
		struct {
			uint64_t signal;
			int64_t value, mask;
			uint32_t condition;
		};
	};
	uint64_t cluster_dependency, completion_signal;
};
_Static_assert(sizeof(struct aql_packet) == AQL_PACKET_BYTES, "an AQL packet");

struct dispatch {
	uint64_t kernel_object; /* 0: none */
	uint64_t grid[3];
	uint16_t workgroup[3];
	uint32_t lds_bytes, scratch_bytes;
};

/*
 * The firmware wipes the type of a packet that it has consumed, but leaves the rest. Where a
 * dispatch has its workgroup's size, a barrier has 0 and a vendor's PM4 packet has a large header.
 */
static inline bool aql_has_dispatch_body(const struct aql_packet *packet)
{
	return packet->workgroup_x - 1U < AQL_MAX_WORKGROUP &&
	       packet->workgroup_y - 1U < AQL_MAX_WORKGROUP;
}

/* A plain dispatch has its dimensions where this has its format, and 0 in the next byte. */
static inline bool aql_is_cluster_dispatch(const struct aql_packet *packet)
{
	return packet->vendor_format == AQL_VENDOR_CLUSTER_DISPATCH &&
	       aql_has_dispatch_body(packet) && packet->type != AQL_DISPATCH &&
	       (packet->type == AQL_VENDOR || packet->vendor_setup);
}

static inline bool aql_is_dispatch(const struct aql_packet *packet)
{
	if (packet->type == AQL_INVALID)
		return aql_has_dispatch_body(packet);
	return packet->type == AQL_DISPATCH || aql_is_cluster_dispatch(packet);
}

static inline void aql_read_dispatch(const struct aql_packet *packet, struct dispatch *dispatch)
{
	dispatch->kernel_object = packet->kernel_object;
	dispatch->workgroup[0] = packet->workgroup_x;
	dispatch->workgroup[1] = packet->workgroup_y;
	dispatch->workgroup[2] = packet->workgroup_z;
	dispatch->lds_bytes = packet->lds_bytes;
	dispatch->scratch_bytes = packet->scratch_bytes;
	dispatch->grid[0] = packet->grid[0];
	dispatch->grid[1] = packet->grid[1];
	dispatch->grid[2] = packet->grid[2];
	if (!aql_is_cluster_dispatch(packet))
		return;
	const uint64_t clusters[] = { packet->clusters.count_x, packet->clusters.count_y,
				      packet->clusters.count_z };

	for (int i = 0; i < 3; i++)
		dispatch->grid[i] = clusters[i] * packet->clusters.size[i] * dispatch->workgroup[i];
}
