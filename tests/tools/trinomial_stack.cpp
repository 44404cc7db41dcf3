// Every shape of stack over a kind of unit from outside.

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack.hpp>

#include "support/trinomial.hpp"

using namespace schatten;

namespace {

Stack stack_of(const Options& options, const DataSummary& data) {
  Stack stack({data.units, data.columns});
  for (std::int64_t left = options.integer("directed");
       const std::size_t size : StackModel::hidden_sizes(options)) {
    stack.add({left-- > 0 ? directed() : undirected()}, {Units::binary, size});
  }
  return stack;
}

class TrinomialStack final : public StackModel {
 public:
  static Description describe() {
    Description description{"trinomial_stack", "A stack over trinomial units", options("Layer sizes", 0.1),
                            units_of<testing::Trinomial>()};
    description.options.push_back(Option::integer("directed", "Links that point down").by_default(0));
    const std::vector<std::int64_t> deep{3, 2};
    description.test_options = {{{"hidden", 3}, {"directed", 0}},
                                {{"hidden", 3}, {"directed", 1}},
                                {{"hidden", deep}, {"directed", 0}},
                                {{"hidden", deep}, {"directed", 1}},
                                {{"hidden", deep}, {"directed", 2}}};
    return description;
  }

  TrinomialStack(const Options& options, const DataSummary& data)
      : StackModel(stack_of(options, data), options, data) {}
};

}  // namespace

SCHATTEN_PLUGIN(TrinomialStack)
