/* A way to move data within a group: MPI, libfabric or NCCL. A module exports
 * `assay_transport_entry`, and is called from one thread of a worker. A call that fails leaves its
 * reason in `message`.
 *
 * A group's members are numbered from 0. A process holds one or more of them, such as one for each
 * of its GPUs, and `local` counts those from 0. Each member has a source and a target buffer. */
#ifndef ASSAY_TRANSPORT_TABLE_H
#define ASSAY_TRANSPORT_TABLE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <assay/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ASSAY_TRANSPORT_VERSION 1

/* A block is the transfer's size divided by the number of members. */
typedef enum assay_transfer {
  ASSAY_PING_PONG,  /* member 0 sends its source to member 1, which then sends its own back */
  ASSAY_ALL_REDUCE, /* every target is the sum of all sources, as 32-bit words */
  ASSAY_ALL_GATHER, /* block i of every target is the first block of source i */
  ASSAY_ALL_TO_ALL  /* block i of target j is block j of source i */
} assay_transfer;

typedef struct assay_adapter {
  const char* name; /* as under /sys/class/infiniband or /sys/class/net; null ends a list */
  const char* provider;
  const char* network;
  const char* address; /* its IP address; empty if it has none */
} assay_adapter;

typedef struct assay_group {
  uint32_t size;
  uint32_t first; /* the number of this process's first member */
  uint32_t local_count;
  const char* const* places; /* of each local member: an adapter's name, or a GPU's index */
  uint64_t buffer_bytes;
  double timeout_seconds; /* the longest wait for a message of a ping-pong */
} assay_group;

typedef struct assay_transport {
  uint32_t version;
  uint32_t on_device; /* the buffers are not in the host's memory */
  const char* (*message)(void);
  /* Null for a transport that chooses its own adapters. */
  assay_status (*adapters)(const assay_adapter** list);

  /* Replaces the group that was open. It does not wait for other processes. */
  assay_status (*open)(const assay_group* group);
  /* What the others need in order to reach a local member, as text. */
  const char* (*address)(uint32_t local);
  /* Takes the addresses of members 0 and 1. A larger group meets through member 0. */
  assay_status (*join)(const char* const* addresses);
  /* What the transport chose to carry the data, such as "IB" or "Socket"; empty if unknown. */
  const char* (*route)(void);

  assay_status (*write_source)(uint32_t local, uint64_t offset, const void* from, uint64_t bytes);
  assay_status (*poison_target)(uint32_t local, uint64_t offset, uint64_t bytes);
  assay_status (*read_target)(uint32_t local, uint64_t offset, void* to, uint64_t bytes);
  /* Returns when the local members are done. After a failure the group cannot be used again. */
  assay_status (*run)(assay_transfer transfer, uint64_t offset, uint64_t bytes,
                      uint64_t iterations);
} assay_transport;

__attribute__((visibility("default"))) const assay_transport* assay_transport_entry(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
