// The effects that one Newton step is about, and the maps between their coefficients and the
// columns of their designs.
#pragma once

#include <vector>

#include "fit/joint/model.hpp"
#include "fit/joint/products.hpp"

namespace distboost::joint {

// Each predictor's constant, then the effects that are in, have a value left or are on trial.
class WorkingSet {
 public:
  explicit WorkingSet(Model& model);

  const std::vector<Effect*>& effects() const { return effects_; }
  const Layout& layout() const { return layout_; }
  bool is_sparse(Index e) const { return e >= layout_.dense_slots; }

  // Calls `visit(effect, component)` for those of the dense effects.
  template <class Visit>
  void for_each_component(const Visit& visit) const {
    for (Index e = 0; e < layout_.dense_slots; ++e) {
      for (const Component& own : effects_[e]->components) visit(*effects_[e], own);
    }
  }

  // The information in each direction of a part, given that of the columns.
  dense::Vector information_of(Index e, const Part& part, const dense::Matrix& columns) const;

  // Gives each component its range. Call it once the ranks are set.
  void place();
  Index size() const { return size_; }

  // For the map T from the dense coefficients to the dense columns: XT, and XT'.
  dense::Matrix to_coefficients(dense::In x) const;
  dense::Matrix to_columns(dense::In x) const;
  // As `to_columns`, but to the terms' own coefficients, one dense effect after another.
  dense::Matrix to_terms(dense::In x) const;
  // The same for the columns of `x`, which go on with the sparse coefficients.
  dense::Matrix all_to_coefficients(dense::In x) const;
  dense::Matrix all_to_columns(dense::In x) const;

  // The dense coefficients, then the sparse ones.
  dense::Vector values() const;
  // `is_whole` says that a whole step was taken, so that what is out is now zero.
  void set_values(const dense::Vector& values, bool is_whole);
  // Where a component's values are among those.
  Range extent(const Component& component) const;

 private:
  template <class Visit>
  void for_each_dense(const Visit& visit) const;
  dense::Matrix expand(dense::In x, dense::Matrix Part::* map) const;

  std::vector<Effect*> effects_;
  Layout layout_;
  Index size_ = 0;
};

}  // namespace distboost::joint
