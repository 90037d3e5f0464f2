#include "report/table.hpp"

#include <gtest/gtest.h>

#include "core/text.hpp"

namespace assay::testing {
namespace {

TEST(Table, WideAndCombiningCharactersLineUp) {
  EXPECT_EQ(table({{"host", "n"}, {"計算機", "1"}, {"cafe\u0301", "2"}, {"😀", "3"}}, "lr", false),
            "  host    n\n"
            "  計算機  1\n"
            "  cafe\u0301    2\n"
            "  😀      3\n");
}

TEST(Table, ControlCharactersAndInvalidUtf8AreEscaped) {
  EXPECT_EQ(printable("é\x1b\x7f\u0085\u2028"), R"(é\x1b\x7f\xc2\x85\xe2\x80\xa8)");
  // An overlong form, a surrogate, a code past U+10FFFF, and half a character.
  EXPECT_EQ(printable("\xC0\xAF \xED\xA0\x80 \xF4\x90\x80\x80 \xE8\xA8"),
            R"(\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe8\xa8)");
}

TEST(Table, OneThatIsTooWideIsMadeToFitStepByStep) {
  const std::vector<Row> rows{{"work", "engine", "rate", "ceiling", "note"},
                              {"copy", "native", "10", "20", "a note of a few words"},
                              {"copy", "native", "11", "21", "none"}};
  const auto within = [&](std::size_t width) { return table(rows, "llrRl", false, true, width); };
  EXPECT_EQ(within(44),
            "  work  rate  ceiling  note\n"
            "  copy    10       20  a note of a few words\n"
            "  copy    11       21  none\n"
            "  engine: native\n");
  EXPECT_EQ(within(30),
            "  work  rate  note\n"
            "  copy    10  a note of a few\n"
            "              words\n"
            "  copy    11  none\n"
            "  engine: native\n");
}

TEST(Table, EachPartOfASplitOneHasTheColumnsThatTellItsRowsApart) {
  EXPECT_EQ(table({{"work", "rank", "first figure", "second figure"},
                   {"copy", "0", "1", "2"},
                   {"copy", "1", "3", "4"}},
                  "lrrr", false, true, 30),
            "  work  rank  first figure\n"
            "  copy     0             1\n"
            "  copy     1             3\n"
            "\n"
            "  work  rank  second figure\n"
            "  copy     0              2\n"
            "  copy     1              4\n");
}

}  // namespace
}  // namespace assay::testing
