#include "worker/mpi_modules.hpp"

#include "host/launcher.hpp"
#include "modules/module.hpp"
#include "worker/socket_ranks.hpp"

namespace assay {

std::string mpi_plugin_for(const std::string& module) {
  return module == kIntelMpiModule ? "mpich" : module;
}

const assay_mpi& load_mpi(const std::string& module) {
  if (module == kSocketsModule) return socket_ranks();
  // The plug-in's calls go to the first library that has them. Without Intel's on the library path
  // that is MPICH, which its launcher starts too. The report names the one that ran.
  if (module == kIntelMpiModule) dlopen("libmpi.so.12", RTLD_NOW | RTLD_GLOBAL);
  return *load_module<assay_mpi>("mpi", mpi_plugin_for(module), "assay_mpi_entry",
                                 ASSAY_MPI_VERSION, "mpi");
}

}  // namespace assay
