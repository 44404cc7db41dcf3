#include <schatten/host/tasks/task.hpp>

#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include <schatten/core/units.hpp>
#include <schatten/data/storage/files.hpp>
#include <schatten/host/loader/devices.hpp>
#include <schatten/host/loader/registry.hpp>
#include <schatten/host/tasks/task_json.hpp>
#include <schatten/system/text.hpp>

namespace schatten {
namespace {

Json held_out_json(const HeldOutRequest& split) {
  if (const auto* fraction = std::get_if<double>(&split)) return *fraction;
  const auto* file = std::get_if<SplitRequest>(&split);
  return file == nullptr ? Json() : to_json(file->options);
}

HeldOutRequest held_out_of(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_number()) return json.get<double>();
  return SplitRequest{option_values_of(json)};
}

Json without_unset(Json json) {
  if (!json.is_structured()) return json;
  for (auto part = json.begin(); part != json.end();) {
    *part = without_unset(std::move(*part));
    part = json.is_object() && part->is_null() ? json.erase(part) : std::next(part);
  }
  return json;
}

}  // namespace

void to_json(Json& json, Units units) { json = name_of(units); }
void from_json(const Json& json, Units& units) { units = units_named(json); }
NLOHMANN_JSON_SERIALIZE_ENUM(TaskKind, {{TaskKind::run, "run"},
                                        {TaskKind::pretraining, "pretraining"},
                                        {TaskKind::reference, "reference"}})

void to_json(Json& json, SplitName split) { json = name_of(split); }
void from_json(const Json& json, SplitName& split) { split = split_named(json); }

void to_json(Json& json, const Choice& choice) { json = to_json(choice); }
void from_json(const Json& json, Choice& choice) { choice = choice_of(json); }

void to_json(Json& json, const DataRequest& request) {
  json = {{"train", to_json(request.train.options)},
          {"validation", held_out_json(request.validation)},
          {"test", held_out_json(request.test)},
          {"options", to_json(request.options)}};
}

void from_json(const Json& json, DataRequest& request) {
  request = {{option_values_of(json.at("train"))},
             held_out_of(json.at("validation")),
             held_out_of(json.at("test")),
             option_values_of(json.at("options"))};
}

SCHATTEN_JSON_FIELDS(Fingerprint, file, checksum, version)
void to_json(Json& json, const Software& software) {
  json = {{"program", software.program},
          {"core", software.core},
          {"host", software.host},
          {"plugins", software.plugins}};
  if (software.training_version > 0) json["training_version"] = software.training_version;
  if (!software.script_folders.empty()) json["script_folders"] = software.script_folders;
}
/// Where the host is part of the program, as it is in the first release, there is no "host".
void from_json(const Json& json, Software& software) {
  software = {json.at("program"),
              json.at("core"),
              json.value("host", json.at("program")),
              json.at("plugins"),
              json.value("script_folders", std::vector<std::string>()),
              json.value("training_version", 0)};
}
SCHATTEN_JSON_FIELDS(DataSpec, request, units, synthetic, checksums)
SCHATTEN_JSON_FIELDS(EvaluationSpec, label, evaluator, split, key)
SCHATTEN_JSON_FIELDS(Setup, kind, key, data, model, samplers, optimizer, train, falls_back, curve_points,
                     curves, init, pretraining, evaluations, plugins, continues, outside_code, spot_checks,
                     device)
SCHATTEN_JSON_FIELDS(Task, setup, seed, data, software, pretrained)

Json deciding_fields(const Setup& setup) {
  Json fields = setup;
  for (const char* name : {"key", "data", "pretraining", "evaluations", "plugins", "outside_code"})
    fields.erase(name);
  fields["device"] = DeviceName(setup.device).plugin;
  if (setup.init) fields["init"] = setup.init->checksum;
  for (const char* name : {"curves", "spot_checks"}) {
    for (Json& evaluation : fields[name]) evaluation.erase("label");
  }
  return fields;
}

std::string key_of(const Json& json) {
  constexpr std::size_t kDigits = 16;
  return checksum_of(json_text(without_unset(json))).substr(0, kDigits);
}

std::string outside_code_of(const Setup& setup, const Registry& registry) {
  std::string all = training_code_of(setup, registry);
  for (const auto* specs : {&setup.curves, &setup.spot_checks, &setup.evaluations}) {
    for (const EvaluationSpec& spec : *specs) all += registry.outside_code(spec.evaluator);
  }
  return all.empty() ? all : key_of(all);
}

std::string training_code_of(const Setup& setup, const Registry& registry) {
  std::string all = registry.outside_code(setup.model);
  for (const Choice& sampler : setup.samplers) all += registry.outside_code(sampler);
  if (setup.kind == TaskKind::run) all += registry.outside_code(setup.optimizer);
  return all;
}

std::string safeguards_text(const Setup& setup) {
  const auto option = [&](const std::string& name) {
    const auto found = setup.optimizer.options.find(name);
    return found == setup.optimizer.options.end() ? OptionValue() : found->second;
  };
  std::vector<std::string> parts;
  if (option("prior") == OptionValue("learned")) parts.emplace_back("learned prior");
  for (const char* name : {"penalty", "max_change"}) {
    const OptionValue value = option(name);
    if (const auto* number = std::get_if<double>(&value); number != nullptr && *number > 0)
      parts.push_back(fmt::format("{} {:g}", name, *number));
  }
  if (setup.train.balances()) parts.emplace_back("balance");
  if (setup.train.keeps_best()) parts.emplace_back("keep best");
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string recipe_of(const Setup& setup) {
  if (setup.kind != TaskKind::run) return "";
  Json train = setup.train;
  // These only choose among the models that training passes through.
  for (const char* name : {"snapshots", "keep", "patience"}) train.erase(name);
  return json_text({{"optimizer", setup.optimizer}, {"sampler", setup.samplers}, {"train", train}});
}

std::string slug_of(std::string_view text) {
  const std::string slug = hyphenated(text, 48, [](char32_t code, bool is_first) {
    return code >= 0x80 || std::isalnum(static_cast<int>(code)) != 0 ||
           (!is_first && (code == '_' || code == '.'));
  });
  return slug.empty() ? "unnamed" : slug;
}

std::string folder_of(const Setup& setup, std::uint64_t seed) {
  constexpr std::array kGroups{"runs", "pretraining", "references"};
  const auto hidden = setup.model.options.find("hidden");
  const std::string readable =
      fmt::format("{} {} {}", setup.model.plugin,
                  hidden == setup.model.options.end() ? "" : to_text(hidden->second), setup.optimizer.plugin);
  return fmt::format("{}/{}-seed{}-{}", kGroups.at(static_cast<std::size_t>(setup.kind)), slug_of(readable),
                     seed, key_of(Json::array({setup.key, seed})));
}

}  // namespace schatten
