// The race among a stream's styles, on scripted rates.
#include "cpu/stream/styles.hpp"

#include <gtest/gtest.h>

#include <set>

namespace assay::cpu::stream {
namespace {

std::string winner(const std::function<double(Style)>& trial) {
  return suffix_of(fastest_style(styles_for(true, true), trial));
}

TEST(Styles, OnlyThoseThatChangeTheWorkAreRaced) {
  const auto names = [](bool reads, bool writes) {
    std::set<std::string> all;
    for (const Style style : styles_for(reads, writes)) all.insert(suffix_of(style));
    return all;
  };
  EXPECT_EQ(names(true, false), (std::set<std::string>{"", ", half loads", ", interleaved"}));
  EXPECT_EQ(names(false, true), (std::set<std::string>{"", ", interleaved", ", non-temporal",
                                                       ", non-temporal, interleaved"}));
  EXPECT_EQ(names(true, true).size(), 6U);
}

TEST(Styles, TheFastestWinsThoughAnyOneTrialIsTwiceAsFast) {
  for (const Style fastest : styles_for(true, true)) {
    for (int lucky = 0; lucky < 30; ++lucky) {
      int trials = 0;
      const auto trial = [&](Style style) {
        return (suffix_of(style) == suffix_of(fastest) ? 1.1 : 1) * (trials++ == lucky ? 2 : 1);
      };
      EXPECT_EQ(winner(trial), suffix_of(fastest)) << "trial " << lucky;
    }
  }
}

TEST(Styles, InterleavingMustWinClearly) {
  const auto leading_by = [](double lead) {
    return winner([&](Style style) { return style.walk == Walk::kInterleaved ? lead : 1; });
  };
  EXPECT_EQ(leading_by(1.02), "");
  EXPECT_EQ(leading_by(1.05), ", interleaved");
}

}  // namespace
}  // namespace assay::cpu::stream
