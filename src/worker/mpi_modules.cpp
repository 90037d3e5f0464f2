#include "worker/mpi_modules.hpp"

#include "host/launcher.hpp"
#include "modules/module.hpp"
#include "worker/socket_ranks.hpp"

namespace assay {

const assay_mpi& load_mpi(const std::string& module) {
  if (module == kSocketsModule) return socket_ranks();
  const bool intel = module == kIntelMpiModule;
  // The plug-in's calls go to the first library that has them, which must be the one that the
  // user's programs use.
  if (intel && dlopen("libmpi.so.12", RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    throw std::runtime_error(std::string("Intel MPI's library does not load (") + dlerror() + ")");
  }
  return *load_module<assay_mpi>("mpi", intel ? "mpich" : module, "assay_mpi_entry",
                                 ASSAY_MPI_VERSION, "mpi");
}

}  // namespace assay
