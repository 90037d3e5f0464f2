/* What assay needs of MPI. A module exports `assay_mpi_entry`, and is called from one thread.
 * A call that returns int gives 0, or else leaves its reason in `message`.
 * The same module is also a transport: see transport_table.h. */
#ifndef ASSAY_MPI_TABLE_H
#define ASSAY_MPI_TABLE_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ASSAY_MPI_VERSION 2

typedef struct assay_mpi {
  uint32_t version;
  const char* (*message)(void);
  /* Its name and version. Needs no `start`. */
  const char* (*library)(void);
  int (*start)(int* rank, int* size);
  void (*finish)(void);
  void (*abort)(int exit_code);

  /* Messages keep their order between two ranks. Neither call waits for another rank. */
  int (*post)(int to, const char* data, uint64_t bytes);
  /* The sender of the next whole message, or -1. The data lasts until the next call. */
  int (*poll)(const char** data, uint64_t* bytes);
} assay_mpi;

__attribute__((visibility("default"))) const assay_mpi* assay_mpi_entry(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
