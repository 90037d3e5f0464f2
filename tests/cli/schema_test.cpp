#include <set>

#include "common.hpp"
#include "host/files.hpp"
#include "report/report_fields.hpp"

namespace assay::testing {
namespace {

const std::string kSchema = ASSAY_SOURCE_DIRECTORY "/schema/report.schema.json";
const std::string kValidate = "/usr/bin/python3 -W ignore -m jsonschema " + kSchema;

TEST(Schema, DescribesTheReportOfEveryCommand) {
  const Finished run = shell(R"(
    exec 3>&1 >/dev/null
    cpu='--device cpu --iters 2 --quiet'
    assay info --device cpu --json 1.json
    assay gemm $cpu --dtype fp32,tf32 --sizes 32,5000000 --label a=b --json 2.json
    assay memory $cpu --op all --sizes 1MB --inject nan --json 3.json
    assay pipeline $cpu --n 1000 --inject crash --json 4.json
    assay burn $cpu --n 32 --json 5.json
    assay check $cpu --only cores --json 6.json
    assay gemm --device cuda:99 --json 7.json
    assay fleet 2.json 5.json --json 8.json
    assay compare 2.json 2.json --json 9.json
    assay placement --n 64 --iters 1 --json 10.json
    assay memtest $cpu --memory 1MiB --inject bitflip --json 11.json
    assay history 2.json 5.json --json 12.json
    assay compare 2.json 5.json --price 1,2 --json priced.json
    assay model $cpu --context 8 --engine native --threads 1 --warmup 0 --json model.json \
      )" ASSAY_SOURCE_DIRECTORY R"(/tests/models/gpt2.json
    )" + kValidate + " $(printf -- '-i %s.json ' model priced 1 2 3 4 5 6 7 8 9 10 11 12) 2>&3");
  EXPECT_EQ(run.code, 0) << run.out;
  EXPECT_NE(shell("assay info --device cpu --json - | sed 's/\"pass\"/\"fine\"/' > r.json; " +
                  kValidate + " -i r.json")
                .code,
            0);
}

/// Compares the C++ types of the report with the schema, from the top down.
class SchemaWalk {
 public:
  const Json schema = Json::parse(read_text(kSchema));
  std::set<std::string> used_definitions;

  template <class T>
  void expect_match(const Json& node, const std::string& path) {
    if (node.contains("$ref")) {
      const auto target = node["$ref"].get<std::string>();
      used_definitions.insert(target.substr(target.rfind('/') + 1));
      return expect_match<T>(schema.at(Json::json_pointer(target.substr(1))), path);
    }
    const Json type = node.value("type", Json());
    if constexpr (std::is_enum_v<T>) {
      EXPECT_EQ(node.value("enum", Json()), encoded(all_of<T>())) << path;
    } else if constexpr (kIs<T, Open>) {
      EXPECT_TRUE(type == "string" && !node.contains("enum")) << path << " must be an open set";
      EXPECT_EQ(node.value("examples", Json()), encoded(all_of<decltype(T::value)>())) << path;
    } else if constexpr (std::is_same_v<T, std::string>) {
      EXPECT_TRUE(type == "string" || node.value("enum", Json())[0].is_string()) << path;
    } else if constexpr (std::is_same_v<T, bool>) {
      EXPECT_EQ(type, "boolean") << path;
    } else if constexpr (std::is_integral_v<T>) {
      EXPECT_TRUE(type == "integer" || node.value("const", Json()).is_number_integer()) << path;
    } else if constexpr (std::is_floating_point_v<T>) {
      EXPECT_EQ(type, "number") << path;
    } else if constexpr (std::is_same_v<T, Value>) {
      EXPECT_EQ(type, Json::array({"number", "string"})) << path;
    } else if constexpr (kIs<T, std::optional>) {
      expect_match<typename T::value_type>(node, path);
    } else if constexpr (kIs<T, std::vector>) {
      ASSERT_EQ(type, "array") << path;
      expect_match<typename T::value_type>(node.at("items"), path + "[]");
    } else if constexpr (kIs<T, std::map>) {
      ASSERT_EQ(type, "object") << path;
      expect_match<typename T::mapped_type>(node.at("additionalProperties"), path + ".*");
    } else {
      ASSERT_EQ(type, "object") << path;
      T object{};
      Members members{*this, node.at("properties"), path};
      fields(members, object);
      EXPECT_EQ(members.keys, keys_of(node["properties"])) << path;
      EXPECT_EQ(members.always_written, node.value("required", std::set<std::string>())) << path;
    }
  }

  static std::set<std::string> keys_of(const Json& object) {
    std::set<std::string> keys;
    for (const auto& member : object.items()) keys.insert(member.key());
    return keys;
  }

 private:
  struct Members {
    SchemaWalk& walk;
    const Json& properties;
    std::string path;
    std::set<std::string> keys, always_written;

    template <class T>
    void operator()(const char* key, T& value) {
      if (!kIs<T, std::optional>) always_written.insert(key);
      if_any(key, value);
    }
    template <class T>
    void if_any(const char* key, T& /*value*/) {
      keys.insert(key);
      if (properties.contains(key)) walk.expect_match<T>(properties[key], path + "." + key);
    }
  };
};

TEST(Schema, HasTheSameKeysTypesAndNamesAsTheFieldLists) {
  SchemaWalk walk;
  walk.expect_match<Report>(walk.schema, "report");
  EXPECT_EQ(walk.used_definitions, SchemaWalk::keys_of(walk.schema["$defs"]));
}

TEST(Schema, NamesFromALaterReleaseAreValidAndAreWrittenBackUnchanged) {
  Json report = Json::parse(read_text(ASSAY_SOURCE_DIRECTORY "/tests/reports/expected/check.json"));
  const Json part{
      {"kind", "new-kind"}, {"id", "7"}, {"pci_address", "0000:01:00.0"}, {"serial", "S1"}};
  report["launch"] = {
      {"launcher", "new-launcher"}, {"ranks", 1}, {"container", false}, {"root", false}};
  report["injected"] = "new-fault";
  report["results"][0].update({{"check", "new-check"},
                               {"cause", "new-cause"},
                               {"part", part},
                               {"ceiling", {{"value", 2.5}, {"source", "new-source"}}},
                               {"expected", {{"value", 1.5}, {"source", "new-source"}}}});
  report["findings"].push_back({{"code", "new-code"},
                                {"severity", "info"},
                                {"host", "n1"},
                                {"part", part},
                                {"evidence", "A."},
                                {"remedy", "B."},
                                {"command", "assay new"}});
  const Scratch folder;
  const std::string file = folder.write("later.json", report.dump());
  const Finished run = shell(kValidate + " -i " + file + " && assay report --json - " + file);
  ASSERT_EQ(run.code, 0) << run.err;
  // nlohmann::json ignores the order of keys.
  EXPECT_EQ(nlohmann::json::diff(nlohmann::json(report), nlohmann::json::parse(run.out)).dump(),
            "[]");
}

}  // namespace
}  // namespace assay::testing
