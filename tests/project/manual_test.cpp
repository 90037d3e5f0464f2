// The commands in the manual and in the help are run, and its links are followed.
#include <gmock/gmock.h>

#include <regex>

#include "cli/options.hpp"
#include "core/text.hpp"
#include "host/files.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

const Path kRoot = ASSAY_SOURCE_DIRECTORY;

std::vector<std::string> pages() {
  std::vector<std::string> names{"README.md"};
  for (const auto& file : std::filesystem::directory_iterator(kRoot / "docs")) {
    if (file.path().extension() == ".md") names.push_back(file.path().lexically_relative(kRoot));
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// A page's `sh` blocks in order, each in a subshell, and its `toml` block as expect.toml. A block
/// that cannot run here follows a comment that says why.
std::string script_of(const std::string& page) {
  std::string script;
  std::string end;
  std::string before;
  for (const std::string& line : split(page, '\n')) {
    if (!end.empty()) {
      script += (line == "```" ? std::exchange(end, "") : line) + "\n";
    } else if (line == "```sh" && !before.starts_with("<!-- not run: ")) {
      script += "(:\n";
      end = ")";
    } else if (line == "```toml") {
      script += "cat >expect.toml <<'TOML'\n";
      end = "TOML";
    }
    before = line;
  }
  return script;
}

Finished rehearse(const std::string& script) {
  return shell("source " + shell_word((kRoot / "tests/project/rehearsal.sh").string()) + "\n" +
               script);
}

class Manual : public ::testing::TestWithParam<std::string> {};

TEST_P(Manual, ItsCommandsRun) {
  const std::string page = read_text(kRoot / GetParam());
  for (const char* other : {"```console", "```bash", "\n\n    assay "})
    EXPECT_EQ(page.find(other), std::string::npos) << "commands go into a block of `sh`";
  const Finished run = rehearse(script_of(page));
  EXPECT_EQ(run.code, 0) << run.err;
}

/// As a heading's link is made.
std::string anchor_of(const std::string& heading) {
  const std::string text = lower(trim(heading.substr(heading.find(' '))));
  return std::regex_replace(std::regex_replace(text, std::regex("[^-\\w ]"), ""), std::regex(" "),
                            "-");
}

TEST_P(Manual, ItsLinksLeadSomewhere) {
  const Path own = kRoot / GetParam();
  const std::string page = read_text(own);
  const std::regex link(R"(\]\((?!https:)([^)#]*)#?([^)]*)\))");
  for (std::sregex_iterator each(page.begin(), page.end(), link), end; each != end; ++each) {
    const Path target = each->str(1).empty() ? own : own.parent_path() / each->str(1);
    ASSERT_TRUE(exists(target)) << each->str();
    if (each->str(2).empty()) continue;
    std::vector<std::string> headings = split(read_text(target), '\n');
    std::erase_if(headings, [](auto& line) { return !line.starts_with("##"); });
    EXPECT_TRUE(contains(texts_of(headings, anchor_of), each->str(2))) << each->str();
  }
}

INSTANTIATE_TEST_SUITE_P(Page, Manual, ::testing::ValuesIn(pages()), [](const auto& each) {
  return std::regex_replace(Path(each.param).stem().string(), std::regex("-"), "_");
});

TEST(Help, ItsExamplesRun) {
  cli::Invocation unused;
  for (const Command& command : cli::Grammar(unused).commands) {
    const Finished run = rehearse(command.examples);
    EXPECT_EQ(run.code, 0) << command.examples << "\n" << run.err;
  }
}

TEST(Rehearsal, ACommandThatIsWrongFails) {
  for (const char* block :
       {"assay gemm --size 8", "srun assay report absent.json\ntrue",
        "sbatch --exclude=\"$(assay fleet --bad)\" job.sh", "assay gemm --device xpu:9"}) {
    EXPECT_NE(rehearse(script_of("```sh\n" + std::string(block) + "\n```")).code, 0) << block;
  }
}

}  // namespace
}  // namespace assay::testing
