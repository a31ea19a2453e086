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

void PartDesigns::add_terms(const double* position, Index first, View out) const {
  for (Index k = 0; k < out.cols; ++k, ++position) {
    for (const Design* design : designs) {
      const double* own = std::exchange(position, position + design->columns());
      if (design != designs[0] && std::any_of(own, position, [](double x) { return x != 0; })) {
        design->apply(own, first, out.rows, out.col(k));
      }
    }
  }
}

void PartDesigns::complete(const double* position, Index first, View out) const {
  const Index stride = position_size() / out.cols;
  for (Index k = 0; k < out.cols; ++k) {
    const double *own = position + k * stride, *offset = offsets.col(k) + first;
    Eigen::Map<Eigen::ArrayXd> eta(out.col(k), out.rows);
    eta = (eta + own[0]) + Eigen::Map<const Eigen::ArrayXd>(offset, out.rows);
    const std::vector<Index>& masked = masked_rows[k];
    for (auto row = std::lower_bound(masked.begin(), masked.end(), first);
         row != masked.end() && *row < first + out.rows; ++row) {
      eta[*row - first] = own[stride - 1] + offset[*row - first];
    }
  }
}

// They are kept, as a slope is followed by the move to its end, and constants often move alone.
ConstView RowPart::terms_at(const std::vector<double>& position) {
  if (static_cast<Index>(position.size()) != designs_.position_size()) {
    throw std::invalid_argument("a position does not fit the designs");
  }
  const Index count = state_.parameters(), stride = position.size() / count;
  std::vector<double> own = position;
  for (Index k = 0; k < count; ++k) own[k * stride] = own[(k + 1) * stride - 1] = 0;
  // A new part's tables are zero, which are the terms of a position of zeros.
  double* const known = store_.room("position", own.size());
  Table table = state_.table("terms", count);
  const View terms = table.view();
  if (std::equal(own.begin(), own.end(), known)) return terms;
  for_each_chunk(designs_.designs.size(), [&](Index first, Index size) {
    for (Index k = 0; k < count; ++k) std::fill_n(terms.col(k) + first, size, 0.0);
    designs_.add_terms(own.data(), first, terms.middle_rows(first, size));
  });
  std::copy(own.begin(), own.end(), known);
  return terms;
}

template <class Task>
void RowPart::for_each_chunk(double work, const Task& task) {
  const Index rows = state_.rows();
  state_.pool().for_each(
      block_count(rows, kPartChunkRows), kPartChunkRows * work, [&](Index chunk, int) {
        task(chunk * kPartChunkRows, std::min(kPartChunkRows, rows - chunk * kPartChunkRows));
      });
}

void RowPart::predict(const std::vector<double>& position, View out) {
  const ConstView terms = terms_at(position);
  for_each_chunk(1, [&](Index first, Index size) {
    copy(terms.middle_rows(first, size), out.middle_rows(first, size));
    designs_.complete(position.data(), first, out.middle_rows(first, size));
  });
}

Sums RowPart::move(Fields& fields) {
  predict(fields.read<std::vector<double>>(), state_.eta());
  return sums_of(state_.move(kAllMoved, [](const RowBlock&, View) {}));
}

Sums RowPart::slope(Fields& fields) {
  const View direction = rows_->direction(), eta = state_.eta();
  predict(fields.read<std::vector<double>>(), direction);
  for (Index k = 0; k < eta.cols; ++k) {
    for (Index i = 0; i < eta.rows; ++i) direction(i, k) -= eta(i, k);
  }
  const auto [slope, largest] = rows_->sum_slope();
  return {{slope}, largest};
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
  return pass == Pass::kSlope ? slope(fields) : with_products(pass, fields, is_request);
}

}  // namespace distboost::joint
