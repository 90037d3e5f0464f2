/* Transfers between the GPUs of one back end. A module exports `assay_gpu_link_entry`, and is only
 * loaded in a worker. GPUs are numbered by their place in the list given to `open`. Each has a
 * source and a target buffer. Every call returns when its work is done. */
#ifndef ASSAY_GPU_LINK_TABLE_H
#define ASSAY_GPU_LINK_TABLE_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <assay/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ASSAY_GPU_LINK_VERSION 3

typedef struct assay_gpu_route {
  double bytes_per_second; /* in one direction; 0 if there is no such link, or it is not known */
  int switched;            /* the same links lead to every other GPU */
} assay_gpu_route;

typedef struct assay_gpu_link {
  uint32_t version;
  const char* (*message)(void);
  assay_status (*open)(const uint32_t* indices, uint32_t count, uint64_t bytes);
  /* Fills the source, and poisons the target. */
  assay_status (*load)(uint32_t gpu, const void* from, uint64_t bytes);
  /* From the target. */
  assay_status (*read)(uint32_t gpu, void* to, uint64_t bytes);
  /* Whether copies go from GPU to GPU, and not through the host's memory. */
  int (*direct)(uint32_t from, uint32_t to);
  /* The NVLinks or XGMI links between the two. */
  assay_gpu_route (*route)(uint32_t from, uint32_t to);
  assay_status (*copy)(uint32_t from, uint32_t to, uint64_t bytes, uint64_t iterations);
  /* Every target becomes the sum of all sources, as 32-bit words. */
  assay_status (*all_reduce)(uint64_t words, uint64_t iterations);
  /* After a call has failed: the back end's index of the GPU that gave the error. */
  uint32_t (*failed_device)(void);
} assay_gpu_link;

__attribute__((visibility("default"))) const assay_gpu_link* assay_gpu_link_entry(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
