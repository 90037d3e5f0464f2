// The only list of all checks.
#include "model/check.hpp"

namespace assay {

// clang-format off
namespace checks {
namespace health { Check describe(); }
namespace gemm { Check describe(); }
namespace cores { Check describe(); }
namespace memory { Check describe(); }
namespace pipeline { Check describe(); }
namespace memtest { Check describe(); }
namespace burn { Check describe(); }
namespace placement { Check describe(); }
namespace model { Check describe(); }
namespace link { Check describe(); }
}  // namespace checks
// clang-format on

const std::vector<Check>& all_checks() {
  static const std::vector<Check> all{
      checks::health::describe(),     //
      checks::gemm::describe(),       //
      checks::cores::describe(),      //
      checks::memory::describe(),     //
      checks::pipeline::describe(),   //
      checks::memtest::describe(),    //
      checks::burn::describe(),       //
      checks::model::describe(),      //
      checks::placement::describe(),  //
      checks::link::describe(),       //
  };
  return all;
}

}  // namespace assay
