#include <schatten/cpu/chains/unobserved.hpp>

#include <schatten/numerics/entrywise.hpp>

namespace schatten::cpu {
namespace {

template <class Values>
void take_marked(const Examples& drawn, Examples& examples) {
  const auto marks = examples.unobserved().values();
  const auto take = [marked = marks.data(), from = drawn.as<Values>().values().data(),
                     to = examples.as<Values>().values().data()](std::size_t i) {
    const auto fresh = from[i];
    const auto kept = to[i];
    to[i] = marked[i] != 0 ? fresh : kept;
  };
  entrywise::wide_loop(0, marks.size(), take);
}

}  // namespace

void draw_unobserved(const UnitKind& kind, const Table& input, std::span<const double> betas,
                     std::span<Stream> streams, Examples& examples) {
  const auto layer = kind.drawn_layer(examples.columns(), kind.lengths(examples));
  layer->draw(input, betas, nullptr, streams);
  (examples.is<Bits>() ? take_marked<Bits> : take_marked<Reals>)(layer->values(), examples);
}

}  // namespace schatten::cpu
