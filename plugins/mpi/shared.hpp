// What the job's messages and the timed transfers share.
#pragma once

#include <mpi.h>

#include <array>
#include <string>

namespace assay::mpi {

enum Tag { kControl, kPingPong };

inline std::string error_text(int error) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(error, text.data(), &length);
  return text.data();
}

}  // namespace assay::mpi
