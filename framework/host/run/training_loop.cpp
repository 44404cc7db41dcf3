#include <schatten/host/run/training_loop.hpp>

#include <nlohmann/json.hpp>

#include <schatten/data/npz.hpp>
#include <schatten/host/machine.hpp>
#include <schatten/host/registry.hpp>
#include <schatten/host/run/observer.hpp>
#include <schatten/numerics/parallel.hpp>

namespace schatten {
namespace {

std::unique_ptr<Trainer> make_trainer(const TrainingJob& job, const Parameters& initial,
                                      const Registry& registry) {
  const DataSummary& data = job.data.summary();
  const auto make_sampler = [&](const Choice& choice) {
    return Named<Sampler>{choice.plugin, registry.make_sampler(choice, {job.model, data, job.seed})};
  };
  const Choice& first = job.samplers.front();
  const Choice& last = job.samplers.back();
  const Named<Sampler> posterior = make_sampler(first);
  const bool one_sampler = first.plugin == last.plugin && first.options == last.options;
  const LoadedPlugin& optimizer = registry.find(PluginKind::optimizer, job.optimizer.plugin);
  return std::make_unique<Trainer>(
      TrainingParts{job.model,
                    job.model_name,
                    job.data,
                    posterior,
                    one_sampler ? posterior : make_sampler(last),
                    {optimizer.name(),
                     registry.make_optimizer(job.optimizer, optimizer_context(job.model, data, job.batch))},
                    job.seed},
      training_settings(Options(optimizer.options(), job.optimizer.options), optimizer.description().options),
      initial);
}

class ResumableTraining {
 public:
  ResumableTraining(const TrainingJob& job, const Parameters& initial, const RunContext& context)
      : job_(job), context_(context), trainer_(make_trainer(job, initial, context.registry)) {
    std::string metrics;
    try {
      if (std::filesystem::exists(job.checkpoint)) metrics = restore();
    } catch (const std::exception& error) {
      context.listener.warn(
          fmt::format("its checkpoint is damaged ({}), so it starts again from the beginning", error.what()));
      trainer_ = make_trainer(job, initial, context.registry);
      cost_ = {};
      observed_ = 0;
    }
    note_machine();
    if (job.observer != nullptr) job.observer->rewind(std::move(metrics), trainer_->updates());
  }

  Trained run() {
    try {
      const bool diverged = !advance();
      if (job_.checkpoint_at_end && !diverged) save();
      return {diverged, trainer_->parameters(), cost_, trainer_->schedule(), trainer_->rules()};
    } catch (const Stopped&) {
      save();
      throw;
    }
  }

 private:
  /// The share of the budget that is spent.
  double spent() const {
    const Budget& budget = job_.budget;
    if (budget.amount == 0) return 1;
    if (budget.unit == "epochs")
      return trainer_->examples() / (budget.amount * job_.data.summary().rows) + 1e-12;
    return (budget.unit == "seconds" ? cost_.train_seconds : trainer_->updates()) / budget.amount;
  }

  /// False if it diverged.
  bool advance() {
    Stopwatch since_checkpoint;
    while (true) {
      const double share = spent();
      if (job_.observer != nullptr) job_.observer->observe(*trainer_, observed_, share, cost_);
      observed_ = share;
      if (share >= 1) return true;
      throw_if_stopped(context_.stop);
      if (since_checkpoint.seconds() >= context_.checkpoint_seconds) {
        save();
        since_checkpoint.restart();
      }
      context_.listener.progress(job_.stage, share, trainer_->updates());

      const Stopwatch watch;
      const bool finite = trainer_->update(share);
      cost_.train_seconds += watch.seconds();
      cost_.updates = trainer_->updates();
      cost_.examples = trainer_->examples();
      if (!finite) return false;
    }
  }

  void note_machine() {
    const std::string cpu = cpu_name();
    if (cost_.updates == 0) {
      cost_.cpu = cpu;
      cost_.threads = thread_count();
    }
    if (cost_.cpu.find(cpu) == std::string::npos) cost_.cpu += " + " + cpu;
    if (cost_.threads != thread_count()) cost_.threads = 0;
  }

  void save() const {
    if (job_.checkpoint.empty()) return;
    const Json metadata{{"format", kFormat},
                        {"cost", cost_},
                        {"observed", observed_},
                        {"metrics", job_.observer == nullptr ? "" : job_.observer->metrics()}};
    write_npz(job_.checkpoint, trainer_->save(), json_text(metadata));
  }

  /// Returns the text of metrics.jsonl.
  std::string restore() {
    const NpzFile checkpoint = read_npz(job_.checkpoint);
    const Json metadata = Json::parse(checkpoint.metadata);
    check_format(metadata, job_.checkpoint);
    trainer_->restore(checkpoint.arrays);
    cost_ = metadata.at("cost");
    observed_ = metadata.at("observed");
    return metadata.at("metrics");
  }

  const TrainingJob& job_;
  const RunContext& context_;
  std::unique_ptr<Trainer> trainer_;
  TrainingCost cost_;
  /// The share of the budget up to which curves and snapshots are written.
  double observed_ = 0;
};

}  // namespace

std::string divergence_text(const Trained& trained) {
  return fmt::format("a gradient or a parameter became NaN or infinite at update {}; lower the rate",
                     trained.cost.updates);
}

Trained train(const TrainingJob& job, const Parameters& initial, const RunContext& context) {
  return ResumableTraining(job, initial, context).run();
}

}  // namespace schatten
