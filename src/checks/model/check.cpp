#include "model/check.hpp"

#include <filesystem>
#include <memory>

#include "checks/model/model.hpp"
#include "checks/model/setup.hpp"
#include "diagnose/floors.hpp"
#include "model/parse.hpp"
#include "model/result.hpp"

namespace assay::checks::model {
namespace {

std::string config_at(const std::string& path) {
  try {
    return model_config_text(path);
  } catch (const PlanError& error) {
    std::error_code ignored;
    const bool may_be_a_name =
        path != "-" && !path.ends_with(".json") && !std::filesystem::exists(path, ignored);
    throw PlanError(path + ": " + error.what() +
                    (may_be_a_name ? ". assay downloads nothing; get a model's file with `hf "
                                     "download NAME config.json --local-dir FOLDER`"
                                   : ""));
  }
}

Command model_command(Plan& plan) {
  auto task = std::make_shared<ModelTask>();
  auto paths = std::make_shared<std::vector<std::string>>();
  const auto types = texts_of(kWeightTypes, [](Dtype each) { return name_of(each); });
  return {"model",
          "Say whether a language model fits, and estimate its tokens a second",
          "assay model config.json\nassay model my-model --dtype fp32 --batch 8 --context 256\n"
          "assay model my-model --device gpu --tensor-parallel 2",
          {{"CONFIG", "CONFIG", "A Hugging Face config.json, or the folder that holds it",
            [=](Text text) { paths->push_back(text); }},
           {"--dtype", "TYPE",
            "Type of the weights and the cache: " + join(types) +
                " (default: the model's, or the nearest that the device has)",
            [=](Text text) { task->dtype = parse_dtype(text); }, types},
           {"--batch", "N", "Number of sequences at once (default: 1)",
            [=](Text text) { task->batch = parse_count(text); }},
           {"--context", "N", "Tokens in each sequence (default: 2048, or the model's limit)",
            [=](Text text) { task->context = parse_count(text); }},
           {"--tensor-parallel", "N", "Number of devices that share each layer (default: 1)",
            [=](Text text) { task->tensor_parallel = parse_count(text); }}},
          [=, &plan] {
            if (paths->size() != 1)
              throw PlanError("model takes one CONFIG: a config.json, or the folder that holds it");
            task->path = paths->front();
            task->config = config_at(task->path);
            plan.tasks = {*task};
          }};
}

std::string named_with(const Result& result, const std::string& shape) {
  const auto param = [&](const char* key) { return text_in(result.params, key); };
  return title_from({param("phase"), param("product"), param("dtype"), shape});
}

std::string note_on_slice(const Result& result) {
  return result.params.contains("part_of")
             ? "only a part of the product, whose rate stands for all of it"
             : "";
}

}  // namespace

Check describe() {
  return {
      .name = "model",
      .kind = CheckKind::kCompute,
      .parameters = {{"config", "CONFIG", Role::kIgnored},
                     {"dtype", "--dtype"},
                     {"sequences", "--batch"},
                     {"context", "--context"},
                     {"tensor_parallel", "--tensor-parallel"}},
      .command = model_command,
      .owns = is_task_of<ModelTask>,
      .validate = [](const Task& task) { setup_of(std::get<ModelTask>(task)); },
      .cases = [](CheckContext& context,
                  const Task& task) { return cases_of(context, std::get<ModelTask>(task)); },
      .summarize =
          [](const Task& task, Report& report) {
            report.model = estimate(std::get<ModelTask>(task), report.results);
          },
      .minimum = product_minimum,
      .device_rule = too_large,
      .title = [](const Result& result) { return named_with(result, shape_text(result)); },
      .kind_of_work =
          [](const Result& result) { return named_with(result, whole_shape_text(result)); },
      .note = note_on_slice,
      .plot = Plot::kRooflineOnly,
  };
}

}  // namespace assay::checks::model
