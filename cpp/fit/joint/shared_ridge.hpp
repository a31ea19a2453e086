// Thousands of small linear terms, as in a polygenic fit. Those beyond the first few hundred share
// one ridge in each predictor and are fitted one at a time, which costs no cross-products. So are
// the weak ones under a `LinePrior`. Their posterior is taken to be independent of all else.
#pragma once

#include <vector>

#include "fit/joint/dispersion.hpp"

namespace distboost::joint {

class SharedRidge {
 public:
  SharedRidge(Model& model, Rows& rows, const Dispersion& dispersion)
      : model_(model), rows_(rows), dispersion_(dispersion) {}

  // Counts the lines that are fitted exactly. Call it before a round of `takes`.
  void count_exact();
  // Takes on an effect that is about to be tried or to enter, if it is a line and there is no room.
  bool takes(Effect& effect);

  const std::vector<Effect*>& effects() const { return effects_; }
  // Of an effect's standardised coefficient.
  double variance(const Effect& effect) const;

  // One round of coordinate descent on the rows' quadratic. With `revises`, effects enter and leave
  // and the ridges are set anew.
  Gains step(bool revises);

  void share(Fields& fields);

 private:
  void start_ridges();
  void update_ridges();

  Model& model_;
  Rows& rows_;
  Dispersion dispersion_;
  std::vector<Effect*> effects_;
  PerParameter ridges_ = rows_.state().zeros();
  Index exact_ = 0;
};

}  // namespace distboost::joint
