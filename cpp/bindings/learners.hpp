// Reads Python's learners without copying their arrays.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "bindings/convert.hpp"
#include "designs/cubic.hpp"
#include "fit/learners/specs.hpp"

namespace distboost {

// It keeps the arrays alive, so it must outlive what it reads.
class LearnerReader {
 public:
  // The codes and starts of learners that it `has_seen` are not checked again.
  explicit LearnerReader(Index rows, bool has_seen = false) : rows_(rows), has_seen_(has_seen) {}

  // None stands for the intercept.
  LearnerSpec read(py::handle learner) {
    if (learner.is_none()) return InterceptSpec{ColumnDesign()};
    if (py::hasattr(learner, "form")) return linear(learner);
    if (py::hasattr(learner, "codes")) return groups(learner);
    return penalised(learner);
  }

  // Its matrix alone, without centring, intercept, transform or penalty. A basis will do too.
  const Design& design(py::handle learner) {
    const py::object basis = py::getattr(learner, "basis", learner);
    if (py::hasattr(basis, "knots")) return cubic(basis);
    if (py::hasattr(learner, "starts")) return bases_.emplace_back(read_basis(learner));
    return std::visit([](const auto& spec) -> const Design& { return spec.design; },
                      specs_.emplace_back(read(learner)));
  }

  static std::optional<double> number(const py::object& value) {
    return value.is_none() ? std::nullopt : std::optional(value.cast<double>());
  }

  ConstView matrix(const py::object& values) {
    if (values.is_none()) return {};
    const Array<double> array(values);
    owners_.push_back(array);
    return view(array);
  }

 private:
  template <class T>
  using RowMajor = py::array_t<T, py::array::c_style | py::array::forcecast>;

  static Smoothness smoothness(py::handle learner) {
    const py::object value = learner.attr("smoothness");
    return {number(value.attr("df")), number(value.attr("lam"))};
  }

  template <class T>
  RowMajor<T> by_row(const py::object& values, int dimensions) {
    const RowMajor<T> array(values);
    require(array.ndim() == dimensions && array.shape(0) == rows_, "a learner has the wrong shape");
    owners_.push_back(array);
    return array;
  }

  void require_within(const RowMajor<std::int32_t>& indices, Index least, Index most) const {
    const std::int32_t* data = indices.data();
    bool is_outside = false;
    for (Index i = 0, size = has_seen_ ? 0 : indices.size(); i < size; ++i) {
      is_outside |= (data[i] < least) | (data[i] > most);
    }
    require(!is_outside, "a learner points outside its columns");
  }

  LineSpec linear(py::handle learner) {
    const auto name = learner.attr("form").cast<std::string>();
    const LineForm form = name == "centred"  ? LineForm::kCentred
                          : name == "origin" ? LineForm::kOrigin
                                             : LineForm::kFree;
    const py::object values = learner.attr("values");
    if (py::isinstance<py::array_t<std::int8_t>>(values)) {
      return {{by_row<std::int8_t>(values, 1).data(), number(learner.attr("fill"))}, form};
    }
    return {ColumnDesign(by_row<double>(values, 1).data()), form};
  }

  GroupSpec groups(py::handle learner) {
    const auto codes = by_row<std::int32_t>(learner.attr("codes"), 1);
    const auto count = learner.attr("n_groups").cast<Index>();
    require_within(codes, -1, count - 1);
    const py::object values = learner.attr("values");
    return {{codes.data(), values.is_none() ? nullptr : by_row<double>(values, 1).data(), count},
            smoothness(learner),
            learner.attr("centred").cast<bool>()};
  }

  const Design& cubic(py::handle basis) {
    const auto knots = to_vector<double>(basis.attr("knots"));
    const Index count = knots.size();
    const auto starts = by_row<std::int32_t>(basis.attr("starts"), 2);
    require(count >= 2 * kCubicWidth && starts.shape(1) == 1, "a basis has the wrong shape");
    require_within(starts, 0, count - 2 * kCubicWidth);
    const double* x = by_row<double>(basis.attr("x"), 1).data();
    return cubics_.emplace_back(x, starts.data(), knots.data(), count);
  }

  BasisDesign read_basis(py::handle basis) {
    const auto starts = by_row<std::int32_t>(basis.attr("starts"), 2);
    const auto values = by_row<double>(basis.attr("values"), 3);
    const auto columns = basis.attr("n_columns").cast<Index>();
    const SparseRows rows{starts.data(), values.data(), values.shape(1), values.shape(2)};
    require_within(starts, 0, columns - rows.width);
    require(starts.shape(1) == rows.runs, "a basis has the wrong shape");
    return {rows, columns};
  }

  PenalisedSpec penalised(py::handle learner) {
    const PenalisedSpec spec{read_basis(learner.attr("basis")), matrix(learner.attr("penalty")),
                             smoothness(learner), matrix(learner.attr("transform")),
                             matrix(learner.attr("constraint"))};
    const Index columns = spec.design.columns();
    const Index free = spec.transform ? spec.transform.cols : columns;
    require(free > 0 && free <= columns && spec.penalty.rows == free && spec.penalty.cols == free &&
                (!spec.transform || spec.transform.rows == columns) &&
                (!spec.constraint || spec.constraint.cols == columns),
            "a learner's matrices do not fit its basis");
    return spec;
  }

  Index rows_;
  bool has_seen_;
  std::vector<py::object> owners_;
  std::deque<LearnerSpec> specs_;
  std::deque<BasisDesign> bases_;
  std::deque<CubicDesign> cubics_;
};

}  // namespace distboost
