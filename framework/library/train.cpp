#include <schatten/core/units.hpp>
#include <schatten/data/categories.hpp>
#include <schatten/host/manifest/keys.hpp>
#include <schatten/host/memory_needs.hpp>
#include <schatten/host/pairing.hpp>
#include <schatten/host/run/pretraining.hpp>
#include <schatten/library/checks.hpp>

namespace schatten {
namespace {

/// As a manifest's "train" is checked.
void check_budget(const TrainingRequest& request) {
  const Options checked(train_section().options, {{request.budget.unit, request.budget.amount},
                                                  {"batch", static_cast<std::int64_t>(request.batch)}});
  if (std::ranges::find(kBudgetUnits, request.budget.unit) != kBudgetUnits.end()) return;
  throw InputError(R"(the budget's unit is "{}"; expected "updates", "epochs" or "seconds")",
                   request.budget.unit);
}

/// Categories are named by their codes.
Preprocessing preprocessing_of(Units units, std::size_t size) {
  if (family_of(units) != Units::categorical) return {units, size};
  const std::vector<std::size_t> starts = kind_of(units).column_starts(size);
  std::vector<std::int64_t> counts;
  for (std::size_t column = 1; column < starts.size(); ++column)
    counts.push_back(starts[column] - starts[column - 1]);
  return preprocessing_for_weights(Units::categorical, size, {{"categories", counts}});
}

}  // namespace

StoredModel Host::train(const Examples& examples, const TrainingRequest& request) const {
  const LoadedPlugin& plugin = registry_->find(PluginKind::model, request.model.plugin);
  const Units units = plugin.takes(examples.units()) ? examples.units() : plugin.description().visible;
  check_examples(examples, units);
  return train(FixedExamples(examples), preprocessing_of(units, examples.columns()), request);
}

StoredModel Host::train(const ExampleSource& data, const Preprocessing& preprocessing,
                        const TrainingRequest& request) const {
  const BusyScope busy(listener());
  check_budget(request);
  const std::string& name = request.model.plugin;
  StoredModel stored{.record = {registry_->with_defaults(PluginKind::model, request.model), preprocessing,
                                data.summary(), request.seed},
                     .has_metadata = true};
  stored.model = registry_->make_model(stored.record.choice, data.summary());
  const Model& model = *stored.model;
  MemoryNeeds needs(model, data.summary(), request.batch);
  needs.add_optimizer(*registry_, request.optimizer);
  if (!request.initial && model.pretrains()) needs.add_pretraining();
  needs.check();

  Trained trained{.parameters = request.initial
                                    ? *request.initial
                                    : model.initial_parameters(Stream(request.seed, "initial parameters"))};
  check_parameters(trained.parameters, model.blocks());
  TrainingJob job{.model = model,
                  .model_name = name,
                  .data = data,
                  .budget = request.budget,
                  .batch = request.batch,
                  .seed = request.seed,
                  .stage = "training"};
  {
    const auto bound = model.bind(trained.parameters);
    const Pairing pairing(*registry_, *bound, name, data.summary());
    job.samplers = pairing.samplers(request.samplers);
    needs.add_samplers(pairing, job.samplers);
    needs.check();
    job.optimizer = pairing.optimizer(request.optimizer, request.batch);
  }

  const RunContext context{*registry_, listener(), settings_.stop};
  if (!request.initial && model.pretrains()) {
    trained = pretrain(model, name, std::move(trained.parameters), data, request.seed, {}, context);
  }
  if (!trained.diverged) trained = schatten::train(job, trained.parameters, context);
  if (trained.diverged) throw Error("{}", divergence_text(trained));
  stored.record.updates = trained.cost.updates;
  stored.parameters = std::move(trained.parameters);
  return stored;
}

}  // namespace schatten
