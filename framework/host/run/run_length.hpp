#pragma once

#include <schatten/core/model.hpp>
#include <schatten/host/budget.hpp>

namespace schatten {

/// The budget, with a number in place of Budget::kAutomatic.
Budget settled_budget(Budget budget, const Model& model, const DataSummary& data);

/// The updates that a budget gives, or a guess for one in seconds.
double nominal_updates(const Budget& budget, std::size_t batch, std::size_t training_rows);
/// The examples that those updates draw.
double nominal_examples(const Budget& budget, std::size_t batch, std::size_t training_rows);

}  // namespace schatten
