#include "fit/joint/row_part.hpp"

#include <algorithm>

#include "fit/joint/left_out.hpp"

namespace distboost::joint {

constexpr Index kPartChunkRows = 4096;

void begin_in_parts(Plan& plan, Parts& parts) {
  std::vector<double> starts;
  for (const Predictor& predictor : plan.predictors) starts.push_back(predictor.start);
  parts.shift(starts.data());
  std::vector<int> wanted;
  for (std::size_t j = 0; j < plan.terms.size(); ++j) {
    if (!plan.terms[j].is_sparse()) wanted.push_back(j);
  }
  Fields fields;
  fields(wanted);
  const Sums sums = parts.ask(Pass::kMoments, fields);
  Fields totals(sums.totals.data(), sums.totals.size());
  for (const int j : wanted) {
    dense::Matrix& moments = plan.terms[j].moments;
    moments.resize(plan.terms[j].design->columns(), plan.terms[j].design->columns() + 1);
    totals.each(moments.data(), moments.size());
    moments /= parts.weight();
  }
}

Index PartDesigns::position_size() const {
  Index stride = 1;
  for (const Design* design : designs) stride += design->columns();
  return stride * offsets.cols;
}

void PartDesigns::apply(const double* position, Index first, View out) const {
  for (Index k = 0; k < out.cols; ++k) {
    const std::vector<Index>& masked = masked_rows[k];
    const auto begin = std::lower_bound(masked.begin(), masked.end(), first),
               end = std::lower_bound(begin, masked.end(), first + out.rows);
    std::vector<double> before;
    for (auto row = begin; row != end; ++row) before.push_back(out(*row - first, k));
    for (const Design* design : designs) {
      const double* own = std::exchange(position, position + design->columns());
      if (std::any_of(own, position, [](double value) { return value != 0; })) {
        design->apply(own, first, out.rows, out.col(k));
      }
    }
    for (auto row = begin; row != end; ++row)
      out(*row - first, k) = before[row - begin] + *position;
    ++position;
  }
}

void RowPart::apply(const std::vector<double>& position, ConstView start, View out) {
  if (static_cast<Index>(position.size()) != designs_.position_size()) {
    throw std::invalid_argument("a position does not fit the designs");
  }
  const double work = kPartChunkRows * designs_.designs.size();
  state_.pool().for_each(block_count(out.rows, kPartChunkRows), work, [&](Index chunk, int) {
    const Index first = chunk * kPartChunkRows, rows = std::min(kPartChunkRows, out.rows - first);
    if (start) copy(start.middle_rows(first, rows), out.middle_rows(first, rows));
    for (Index k = 0; !start && k < out.cols; ++k) std::fill_n(out.col(k) + first, rows, 0.0);
    designs_.apply(position.data(), first, out.middle_rows(first, rows));
  });
}

Sums RowPart::move(Fields& fields) {
  apply(fields.read<std::vector<double>>(), designs_.offsets, state_.eta());
  return sums_of(state_.move(kAllMoved, [](const RowBlock&, View) {}));
}

Sums RowPart::moments(Fields& fields) {
  const std::vector<int> wanted = fields.read<std::vector<int>>();
  std::vector<dense::Matrix> sums(wanted.size());
  state_.pool().for_each(wanted.size(), 2.0 * state_.rows(), [&](Index j, int) {
    sums[j] = moment_sums(*designs_.designs.at(wanted[j]), state_.weights().values, state_.rows());
  });
  Sums out;
  for (const dense::Matrix& own : sums) {
    out.totals.insert(out.totals.end(), own.data(), own.data() + own.size());
  }
  return out;
}

Sums RowPart::with_products(Pass pass, Fields& fields, bool is_request) {
  Products products(*rows_, state_.pool());
  const Layout layout = read_layout(fields, designs_.designs, state_.parameters());
  if (pass == Pass::kCross) return sums_of(products.scores(layout));
  if (pass == Pass::kGroups) {
    if (!designs_.groups) throw std::invalid_argument("the part has no groups");
    return sums_of(products.by_group(*designs_.groups, layout, fields.read<bool>()));
  }
  products.use(layout);
  if (pass == Pass::kVariances) {
    const RowCovariance covariance = read_covariance(fields);
    const bool leaves_out = fields.read<bool>() && is_request;
    if (leaves_out) return {left_out_sums(*rows_, products, covariance)};
    products.set_variances(covariance);
    return {};
  }
  const std::vector<char> is_new = fields.read<std::vector<char>>();
  products.sum_pairs({is_new.begin(), is_new.end()}, fields.read<bool>());
  Sums out = sums_of(products.dense_information());
  store_entries(products.sparse_information(), out);
  return out;
}

Sums RowPart::answer(Fields fields, bool is_request) {
  fields.read<double>();  // Its number.
  const Pass pass = fields.read<Pass>();
  if (pass == Pass::kMove) return move(fields);
  if (pass == Pass::kMoments) return moments(fields);
  ParameterSet locations, with_terms;
  bool counts = true;
  fields(locations, with_terms, counts);
  if (!rows_) {
    rows_.emplace(state_, locations, with_terms, counts);
    for (int k = 0; k < state_.parameters(); ++k) rows_->mask(k, designs_.masked_rows[k]);
  }
  rows_->share(fields);
  if (pass == Pass::kDerivatives) return {rows_->sum_derivatives()};
  if (pass == Pass::kInformation) {
    return sums_of(rows_->sum_information(fields.read<std::vector<double>>()));
  }
  if (pass == Pass::kScores) return sums_of(rows_->sum_squared_scores());
  if (pass != Pass::kSlope) return with_products(pass, fields, is_request);
  apply(fields.read<std::vector<double>>(), {}, rows_->direction());
  const auto [slope, largest] = rows_->sum_slope();
  return {{slope}, largest};
}

}  // namespace distboost::joint
