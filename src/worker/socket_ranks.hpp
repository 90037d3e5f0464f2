#pragma once

#include "modules/mpi_table.h"

namespace assay {

/// Stands in for MPI under torchrun, which starts none. Every rank has one socket to rank 0. It
/// carries the ranks' messages, and is not fit to measure a link.
const assay_mpi& socket_ranks();

}  // namespace assay
