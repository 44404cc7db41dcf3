#pragma once

#include <schatten/core/units.hpp>

namespace schatten {

const UnitKind& binary_kind();
const UnitKind& counts_kind();

/// Adds one document, from its tokens in any order.
void push_document(std::span<const Term> tokens, Counts& counts);

}  // namespace schatten
