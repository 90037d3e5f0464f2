#include "reading/nccl_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <tuple>
#include <utility>

#include "core/text.hpp"

namespace assay::nccl_log {
namespace {

using Fields = std::span<const std::string_view>;

constexpr std::string_view kFirstLine = "# nThread ";
constexpr std::size_t kMostRows = 10'000, kMostGpus = 100'000, kMostTests = 1000;
constexpr std::size_t kMostFields = 64, kLongestField = 255;

/// The first words of a line. No line that matters has more, or longer ones.
std::vector<std::string_view> fields_of(std::string_view line) {
  constexpr const char* kSpaces = " \t\r";
  std::vector<std::string_view> fields;
  std::size_t at = line.find_first_not_of(kSpaces);
  while (at != std::string_view::npos && fields.size() < kMostFields) {
    const std::size_t end = line.find_first_of(kSpaces, at);
    fields.push_back(line.substr(at, std::min(end - at, kLongestField)));
    at = line.find_first_not_of(kSpaces, end);
  }
  return fields;
}

template <class Number>
std::optional<Number> number_of(std::string_view field) {
  Number number{};
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  if (error != std::errc{} || end != field.data() + field.size()) return std::nullopt;
  return number;
}

bool is_word(std::string_view field) { return field[0] >= 'a' && field[0] <= 'z'; }

/// What follows the first `key`; nothing if it is absent.
Fields after(Fields fields, std::string_view key) {
  const auto found = std::ranges::find(fields, key);
  return found == fields.end() ? Fields{} : Fields(found + 1, fields.end());
}

/// Without what a launcher puts in front, such as "[1,0]<stdout>:" or "0: ".
Fields from_first_size(Fields fields) {
  for (std::size_t at = 0; at + 2 < fields.size(); ++at) {
    if (number_of<std::uint64_t>(fields[at]) && number_of<std::uint64_t>(fields[at + 1]) &&
        is_word(fields[at + 2]))
      return fields.subspan(at);
  }
  return {};
}

/// Nothing if the row lacks some of its figures. The columns differ between releases, and an old
/// one leaves "redop" blank.
std::optional<Row> row_of(Fields fields, const std::vector<std::string>& columns) {
  Row row{.bytes = *number_of<std::uint64_t>(fields[0])};
  fields = fields.subspan(3);
  if (!fields.empty() && is_word(fields[0])) {
    if (fields[0] != "none") row.reduction = fields[0];
    fields = fields.subspan(1);
  }
  if (!fields.empty() && contains(columns, "root")) {
    row.has_root = fields[0] != "-1";
    fields = fields.subspan(1);
  }
  // The column before the first rate is a time, whatever its name.
  const auto first = std::ranges::find(columns, "algbw") - 1;
  if (fields.size() < 3) return std::nullopt;
  for (std::size_t at = 0; at < fields.size() && first + at != columns.end(); ++at) {
    if (first[at] == "#wrong") row.wrong += number_of<double>(fields[at]).value_or(0);
  }
  for (const auto& [at, figure, unit] :
       {std::tuple{0, &row.seconds, 1e-6}, {1, &row.rate, 1e9}, {2, &row.bus_rate, 1e9}}) {
    const auto number = number_of<double>(fields[at]);
    if (!number || !std::isfinite(*number * unit) || *number < 0) return std::nullopt;
    *figure = *number * unit;
  }
  return row;
}

class Parser {
 public:
  void read(std::string_view line) {
    if (const std::size_t at = line.find("Test NCCL failure"); at != std::string_view::npos) {
      note_error(line.substr(at));
    } else if (const std::size_t own = line.find("Test CUDA failure");
               own != std::string_view::npos) {
      note_error(line.substr(own));
    } else if (line.find(" NCCL INFO ") != std::string_view::npos ||
               line.find(" NCCL WARN ") != std::string_view::npos) {
      keep_start_of_row(line);
    } else if (const std::size_t mark = line.find('#'); mark != std::string_view::npos) {
      read_comment(line.substr(mark));
    } else if (!tests_.empty() && !tests_.back().columns.empty() && !tests_.back().ended) {
      read_row(line);
    }
  }

  std::vector<Test> finish() { return std::move(tests_); }

 private:
  static void require_at_most(std::size_t count, std::size_t most, const char* what) {
    if (count > most)
      throw PlanError(fmt::format("it has more than the limit of {} {}", most, what));
  }

  void note_error(std::string_view text) {
    if (!tests_.empty() && tests_.back().error.empty())
      tests_.back().error = trim(text.substr(0, kLongestField));
  }

  /// A row is printed in pieces, and NCCL's own messages can fall between them. Such a message
  /// starts with "host:process:thread", which may touch the last figure.
  void keep_start_of_row(std::string_view line) {
    if (tests_.empty() || tests_.back().gpus.empty()) return;
    // Only the first rank prints rows.
    const std::size_t at = line.find(tests_.back().gpus[0].host + ":");
    if (at == std::string_view::npos || unfinished_.size() > kMostFields * kLongestField) return;
    unfinished_.append(" ").append(line.substr(0, at));
  }

  void read_row(std::string_view line) {
    const std::vector<std::string_view> own = fields_of(line);
    if (own.empty()) return;
    std::string whole = std::exchange(unfinished_, {});
    if (!from_first_size(own).empty()) whole.clear();
    whole.append(" ").append(line);
    const std::vector<std::string_view> fields = fields_of(whole);
    const Fields from_size = from_first_size(fields);
    if (from_size.empty()) return;
    if (const auto row = row_of(from_size, tests_.back().columns)) {
      require_at_most(++rows_, kMostRows, "rows");
      tests_.back().rows.push_back(*row);
    }
  }

  void read_comment(std::string_view line) {
    const std::vector<std::string_view> fields = fields_of(line);
    if (const Fields name = after(fields, "starting:"); !name.empty()) program_ = name[0];
    if (line.starts_with(kFirstLine)) {
      require_at_most(tests_.size() + 1, kMostTests, "tests");
      tests_.push_back({std::exchange(program_, {})});
    }
    if (tests_.empty() || fields.size() < 3) return;
    Test& test = tests_.back();
    if (fields[1] == "Rank") {
      read_gpu(fields);
    } else if (contains(fields, "algbw") && contains(fields, "size")) {
      test.columns.assign(fields.begin(), fields.end());
    } else if (line.starts_with("# Out of bounds values")) {
      test.wrong = contains(fields, "FAILED");
      test.ended = test.wrong || contains(fields, "OK");
    }
  }

  /// "Rank 0 Group 0 Pid 7 on HOST device 0 [0x1b] NAME"; old logs have no group.
  void read_gpu(Fields fields) {
    const Fields place = after(fields, "on");
    if (place.size() < 4 || !number_of<std::uint32_t>(place[2])) return;
    require_at_most(++gpus_, kMostGpus, "GPUs");
    tests_.back().gpus.push_back(
        {std::string(place[0]), std::string(place[2]),
         join({place.begin() + 4, place.end()}, " ").substr(0, kLongestField)});
  }

  std::vector<Test> tests_;
  std::string program_, unfinished_;
  std::size_t rows_ = 0, gpus_ = 0;
};

}  // namespace

bool is_log(std::string_view text) {
  return !trim(text).starts_with('{') && text.find("nThread") != std::string_view::npos &&
         text.find("minBytes") != std::string_view::npos;
}

std::vector<Test> tests_in(std::string_view text) {
  Parser parser;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    parser.read(with_plain_spaces(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parser.finish();
}

}  // namespace assay::nccl_log
