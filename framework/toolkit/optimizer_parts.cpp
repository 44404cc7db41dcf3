#include <schatten/toolkit/optimizer_parts.hpp>

#include <cmath>

#include <schatten/numerics/sharp.hpp>

namespace schatten {
namespace {

const Geometry& geometry_of(const Block& block, bool safe, std::optional<Norm> preferred) {
  for (const Geometry& geometry : block.geometries) {
    if (geometry.norm == preferred) return geometry;
  }
  const std::size_t index = safe ? block.safe_geometry : 0;
  if (index >= block.geometries.size()) {
    throw Unsupported("the model names no norm for its block \"{}\"", block.name);
  }
  return block.geometries[index];
}

}  // namespace

double joint_lipschitz(const Block& block, const Geometry& geometry) {
  if (!geometry.lipschitz) {
    throw Unsupported(
        "safe steps need a Lipschitz constant, and the model gives none for its block \"{}\"; "
        "use \"step_rule\": \"practical\"",
        block.name);
  }
  return *geometry.lipschitz * block.joint_factor;
}

SavedState::Entry& SavedState::add(const std::string& name, Entry entry) {
  const auto [place, is_new] = entries_.emplace(name, std::move(entry));
  if (!is_new) throw Error("two pieces of saved state are called \"{}\"", name);
  return place->second;
}

NamedArrays SavedState::save() const {
  NamedArrays arrays;
  for (const auto& [name, entry] : entries_) {
    arrays[name] = std::visit([](const auto& matrix) { return matrix_to_array(matrix); }, entry);
  }
  return arrays;
}

void SavedState::restore(const NamedArrays& arrays) {
  for (auto& entry : entries_) {
    std::visit([&](auto& matrix) { restore_matrix(arrays, entry.first, matrix); }, entry.second);
  }
}

void update_mean(arma::mat& mean, const arma::mat& value, double keep) {
  for_each_entry(mean.n_elem, [=, m = mean.memptr(), x = value.memptr()](std::size_t i) {
    m[i] = blend(m[i], x[i], keep);
  });
}

Option decay_option(std::string name, std::string help, double by_default) {
  return Option::real(std::move(name), std::move(help)).at_least(0).below(1).by_default(by_default);
}

Option square_decay_option(double by_default) {
  return decay_option("decay", "Weight of the past in the running means of squares", by_default);
}

Option epsilon_option(double by_default) {
  return Option::real("epsilon", "Keeps the denominator from zero").above(0).by_default(by_default);
}

Option Momentum::option(double by_default) {
  return decay_option("momentum", "Weight of the past in the gradient's running mean", by_default);
}

Momentum::Momentum(SavedState& state, const std::vector<Block>& blocks, double keep) : keep_(keep) {
  if (keep == 0) return;
  means_.reserve(blocks.size());
  for (const Block& block : blocks) {
    means_.emplace_back(state.matrix(block, "momentum").memptr(), block.rows, block.columns,
                        /*copy_aux_mem=*/false, /*strict=*/true);
  }
}

const Parameters& Momentum::operator()(const Parameters& gradient) {
  for (std::size_t i = 0; i < means_.size(); ++i) update_mean(means_[i], gradient[i], keep_);
  return mean_of(gradient);
}

std::span<const double> Momentum::take(std::size_t block, std::size_t first,
                                       std::span<const double> gradient) {
  if (keep_ == 0) return gradient;
  double* mean = means_[block].memptr() + first;
  entrywise::wide_loop(0, gradient.size(), [mean, g = gradient.data(), keep = keep_](std::size_t i) {
    mean[i] = blend(mean[i], g[i], keep);
  });
  return {mean, gradient.size()};
}

const Parameters& Momentum::mean_of(const Parameters& gradient) const {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers own the gradient, and a copy is dear
  return keep_ == 0 ? gradient : means_;
}

void BlockwiseOptimizer::add(Rule rule, BlockStep step) {
  rules_.push_back(std::move(rule));
  steps_.push_back(std::move(step));
}

void BlockwiseOptimizer::step(Gradients& gradients, const Parameters& /*parameters*/, Parameters& step) {
  const Parameters& gradient = draw(gradients);
  for (std::size_t i = 0; i < steps_.size(); ++i) steps_[i](gradient.at(i), step.at(i));
}

void EntrywiseOptimizer::add_steps(Rule rule, std::function<EntryStep()> next_step) {
  BlockwiseOptimizer::add(
      std::move(rule), [this, block = next_steps_.size()](const arma::mat& gradient, arma::mat& moves) {
        const EntryStep step = next_steps_[block]();
        parallel_for(moves.n_elem, entrywise::kPiece, [&](std::size_t begin, std::size_t end) {
          step(begin, {gradient.memptr() + begin, end - begin}, moves.memptr() + begin);
        });
      });
  next_steps_.push_back(std::move(next_step));
}

std::optional<EntrySteps> EntrywiseOptimizer::entry_steps() {
  EntrySteps steps{batch_, {}};
  for (const auto& next_step : next_steps_) steps.blocks.push_back(next_step());
  return steps;
}

Moments::Moments(SavedState& state, const Block& block, AdamSettings settings)
    : means_(state.matrix(block, "mean").memptr()),
      squares_(state.matrix(block, "squares").memptr()),
      count_(&state.number(block.name + ".count")),
      settings_(settings) {}

Moments& Moments::next_update() {
  *count_ += 1;
  mean_scale_ = 1 / (1 - std::pow(settings_.momentum, *count_));
  square_scale_ = 1 / (1 - std::pow(settings_.decay, *count_));
  return *this;
}

BlockStep adam_step(SavedState& state, const Block& block, AdamSettings settings) {
  return [saved = Moments(state, block, settings), settings](const arma::mat& gradient,
                                                             arma::mat& step) mutable {
    const auto move = [=, moments = saved.next_update(), g = gradient.memptr(),
                       out = step.memptr()](std::size_t i) {
      const auto [mean, square] = moments.take(i, g[i]);
      out[i] = -mean / (std::sqrt(square) + settings.epsilon);
    };
    for_each_entry(step.n_elem, move);
  };
}

Option sharp_option() {
  return Option::word("sharp", "The spectral sharp: by SVD, fast in float, or fast on large matrices only",
                      {"auto", "exact", "fast"})
      .by_default("auto");
}

BlockStep sharp_step(const Options& options, const Block& block, Norm norm) {
  const std::string& method = options.text("sharp");
  if (norm == Norm::spectral &&
      (method == "fast" || (method == "auto" && is_large(block.rows, block.columns)))) {
    return [](const arma::mat& gradient, arma::mat& step) { fast_spectral_sharp(gradient, step, -1); };
  }
  return [norm](const arma::mat& gradient, arma::mat& step) { sharp(norm, gradient, step, -1); };
}

double short_document_factor(const OptimizerContext& context) {
  constexpr double kFewWords = 10;
  const auto has_words = [](const Block& block) { return !block.row_curvature.empty(); };
  return std::ranges::any_of(context.blocks, has_words) ? std::min(1.0, context.mean_length / kFewWords) : 1;
}

BlockStep bounded_by_rows(BlockStep direction, const Block& block, double rate, std::size_t batch) {
  if (block.row_curvature.empty()) return direction;
  // One occurrence in a batch says little of a rare word, so each is given a few more.
  constexpr double kPriorCount = 4;
  // A row of weights moves its logit through all the units above, of which about half are on.
  const double gain = block.role == Block::Role::bias ? 1 : block.columns / 4.0;
  const arma::vec reach = 1 / (rate * gain * (arma::vec(block.row_curvature) + kPriorCount / batch));
  // NOLINTNEXTLINE(bugprone-exception-escape): Armadillo's moves may allocate
  return [direction = std::move(direction), reach](const arma::mat& gradient, arma::mat& step) {
    direction(gradient, step);
    const arma::vec lengths = arma::sqrt(arma::sum(arma::square(step), 1));
    arma::vec shares = reach % arma::sqrt(arma::sum(arma::square(gradient), 1));
    for (std::size_t i = 0; i < shares.n_elem; ++i)
      shares[i] = shares[i] < lengths[i] ? shares[i] / lengths[i] : 1;
    step.each_col() %= shares;
  };
}

std::vector<Option> SteepestDescent::options() {
  return {Option::word("step_rule",
                       "The model's practical steps, bounded for each word or as they are; or 1 / L, with "
                       "which exact gradients descend",
                       {"bounded", "practical", "safe"})
              .by_default("bounded"),
          sharp_option()};
}

SteepestDescent::SteepestDescent(const Options& options, const OptimizerContext& context,
                                 std::optional<Norm> preferred)
    : BlockwiseOptimizer(context) {
  const bool safe = options.text("step_rule") == "safe";
  schedule_ = safe ? "constant" : context.model_schedule;
  for (const Block& block : context.blocks) {
    const Geometry& geometry = geometry_of(block, safe, preferred);
    const double rate = safe ? 1 / joint_lipschitz(block, geometry) : geometry.step;
    BlockStep step = sharp_step(options, block, geometry.norm);
    if (options.text("step_rule") == "bounded") step = bounded_by_rows(step, block, rate, context.batch);
    add({std::string(name_of(geometry.norm)), rate}, step);
  }
}

}  // namespace schatten
