#include "bindings/parts.hpp"
#include "fit/joint/row_part.hpp"

namespace distboost {
namespace {

joint::SparseMatrix read_sparse(py::handle matrix, Index size) {
  const auto rows = to_vector<int>(matrix.attr("row")),
             columns = to_vector<int>(matrix.attr("col"));
  const auto values = to_vector<double>(matrix.attr("data"));
  require(rows.size() == values.size() && columns.size() == values.size(), "a broken penalty");
  sparse::Entries entries;
  for (std::size_t j = 0; j < values.size(); ++j) {
    require(std::min(rows[j], columns[j]) >= 0 && std::max(rows[j], columns[j]) < size,
            "a penalty points outside its columns");
    entries.emplace_back(rows[j], columns[j], values[j]);
  }
  return sparse::from_entries(size, size, entries);
}

joint::TermSpec read_term(py::handle learner, py::handle term, LearnerReader& reader) {
  joint::TermSpec spec;
  spec.design = &reader.design(learner);
  spec.transform = reader.matrix(term.attr("transform"));
  spec.penalty = reader.matrix(term.attr("penalty"));
  spec.nullity = term.attr("nullity").cast<Index>();
  spec.constraint = reader.matrix(term.attr("constraint"));
  spec.df = LearnerReader::number(term.attr("df"));
  spec.lambda = LearnerReader::number(term.attr("lam"));
  spec.centred = term.attr("centred").cast<bool>();
  spec.spans_constant = term.attr("spans_constant").cast<bool>();
  spec.unpenalised = term.attr("unpenalised").cast<bool>();
  spec.random = term.attr("random").cast<bool>();
  spec.is_ridge = term.attr("is_ridge").cast<bool>();
  spec.group_weight = term.attr("group_weight").cast<double>();
  const Index size = spec.coefficients();
  if (const py::object sparse = term.attr("sparse_penalty"); !sparse.is_none()) {
    require(!spec.transform && !spec.constraint, "a sparse term has no transform or constraint");
    spec.sparse_penalty = read_sparse(sparse, size);
  }
  require(size > 0 && spec.nullity >= 0 && spec.nullity <= size &&
              (!spec.transform || spec.transform.rows == spec.design->columns()) &&
              (!spec.penalty || (spec.penalty.rows == size && spec.penalty.cols == size)) &&
              (!spec.constraint || spec.constraint.cols == size),
          "a term's matrices do not fit its design");
  return spec;
}

joint::Plan read_joint_plan(const py::dict& plan, int parameters, Index rows,
                            LearnerReader& reader) {
  joint::Plan out;
  for (const py::handle row : plan["predictors"]) {
    const auto [start, has_constant, is_location, is_dependence, constant_stage, term_stage,
                screened_out, ridge, reml_share, separated] =
        row.cast<
            std::tuple<double, bool, bool, bool, int, int, double, double, double, py::object>>();
    require(constant_stage <= term_stage, "a constant must come no later than its terms");
    out.predictors.push_back({start, has_constant, is_location, is_dependence, constant_stage,
                              term_stage, screened_out, ridge, reml_share,
                              to_vector<Index>(separated)});
    for (const Index i : out.predictors.back().separated_rows)
      require(i >= 0 && i < rows, "no such row");
  }
  require(static_cast<int>(out.predictors.size()) == parameters, "each predictor needs its start");
  joint::TermSpec& intercept = out.terms.emplace_back();
  intercept.design = &reader.design(py::none());
  intercept.unpenalised = true;
  for (const py::handle term : plan["terms"]) {
    const auto [learner, prior] = term.cast<std::tuple<py::object, py::object>>();
    out.terms.push_back(read_term(learner, prior, reader));
  }
  const Index count = py::len(plan["candidates"]);
  for (const py::handle row : plan["candidates"]) {
    const auto [parameter, term, entry, lower, kind] =
        row.cast<std::tuple<int, int, int, py::list, int>>();
    require(parameter >= 0 && parameter < parameters && term >= 0 &&
                term + 1 < static_cast<int>(out.terms.size()) && entry >= 0 && entry <= 2 &&
                kind < count,
            "no such candidate");
    joint::Candidate candidate{parameter, term + 1, static_cast<joint::Entry>(entry), {}, kind};
    for (const py::handle other : lower) {
      candidate.lower.push_back(other.cast<int>());
      require(candidate.lower.back() >= 0 && candidate.lower.back() < count, "no such candidate");
    }
    out.candidates.push_back(candidate);
  }
  if (!plan["groups"].is_none()) out.dispersion.groups = &reader.design(plan["groups"]);
  if (const py::handle score = plan["score_outside"]; !score.is_none()) {
    out.score_outside = [score](ConstView eta) {
      const py::gil_scoped_acquire gil;
      Array<double> given({eta.rows, eta.cols});
      copy(eta, mutable_view(given));
      std::vector<std::vector<double>> chi_squares;
      for (const py::handle own : score(given)) chi_squares.push_back(to_vector<double>(own));
      return chi_squares;
    };
  }
  if (plan.contains("save")) {
    out.saved = to_vector<double>(plan["saved"]);
    out.save = [save = py::handle(plan["save"])](const std::vector<double>& snapshot) {
      const py::gil_scoped_acquire gil;
      save(to_array(snapshot));
    };
  }
  out.dispersion.strictness = plan["strictness"].cast<double>();
  out.weights_are_counts = plan["weights_are_counts"].cast<bool>();
  out.is_restricted = plan["is_restricted"].cast<bool>();
  out.averages_locations = plan["averages_locations"].cast<bool>();
  out.is_damped = plan["is_damped"].cast<bool>();
  out.has_moving_end = plan["has_moving_end"].cast<bool>();
  out.infers = plan["infers"].cast<bool>();
  return out;
}

Array<double> to_numpy(const dense::Vector& values) {
  return Array<double>(values.size(), values.data());
}

py::array to_numpy(const dense::Matrix& values) {
  return py::array_t<double, py::array::f_style>({values.rows(), values.cols()}, values.data());
}

// `product` must outlive it.
std::function<dense::Matrix(const dense::Matrix&)> read_product(py::handle product, Index rows) {
  return [product, rows](const dense::Matrix& factor) {
    const py::gil_scoped_acquire gil;
    const Array<double> out(product(to_numpy(factor)));
    require(view(out).rows == rows && view(out).cols == factor.cols(), "a broken product");
    return dense::copy_of(view(out));
  };
}

// The designs stay where they are, as the candidates point to them.
void read_wide(const py::dict& plan, Index rows, LearnerReader& reader,
               std::deque<joint::WideDesign>& designs, joint::Plan& out) {
  const ConstView copies = reader.matrix(plan["copies"]);
  require(copies.rows == rows && copies.cols == 1, "there must be one count for each row");
  out.copies.of_rows = dense::copy_of(copies);
  out.copies.total = out.copies.of_rows.sum();
  for (const py::handle row : plan["wide_designs"]) {
    const auto [basis, values, counts, rest, times, sums] =
        row.cast<std::tuple<py::object, py::object, py::object, Index, py::handle, py::handle>>();
    const ConstView own = reader.matrix(basis);
    designs.push_back({{own.data, own.rows, own.cols},
                       dense::copy_of(reader.matrix(values)),
                       dense::copy_of(reader.matrix(counts)),
                       rest,
                       read_product(times, rows),
                       read_product(sums, rest)});
    const joint::WideDesign& design = designs.back();
    require(own.rows == rows && own.cols > 0 && design.counts.size() == design.values.size() &&
                design.nodes() >= 0 && rest >= 0 && (rest > 0) == (design.nodes() > 0) &&
                dense::count_above(dense::where_finite(design.values, design.values), 0) ==
                    design.values.size(),
            "a wide design's parts do not fit");
  }
  for (const py::handle row : plan["wide"]) {
    const auto [parameter, design, entry, df, lambda, within] =
        row.cast<std::tuple<std::size_t, std::size_t, int, py::object, py::object, py::object>>();
    require(
        parameter < out.predictors.size() && design < designs.size() && entry >= 0 && entry <= 2,
        "no such candidate");
    out.wide.push_back({static_cast<int>(parameter), &designs[design],
                        static_cast<joint::Entry>(entry), LearnerReader::number(df),
                        LearnerReader::number(lambda), to_vector<int>(within)});
  }
}

py::list to_list(const std::vector<joint::FittedEffect>& effects) {
  py::list out;
  for (const joint::FittedEffect& effect : effects) {
    out.append(py::make_tuple(effect.candidate, to_numpy(effect.coefficients), effect.edf,
                              effect.signal, effect.precision, effect.entered));
  }
  return out;
}

py::dict fit_jointly(const Likelihood& likelihood, const Array<double>& response,
                     const Array<double>& weights, const Array<double>& offsets,
                     const py::dict& plan, int threads, const py::object& progress) {
  Sample sample = read_sample(likelihood, response, weights, offsets);
  sample.held_out_floor = plan["held_out_floor"].cast<double>();
  LearnerReader reader(sample.response.rows);
  joint::Plan read = read_joint_plan(plan, likelihood.parameters(), sample.response.rows, reader);
  std::deque<joint::WideDesign> wide_designs;
  if (plan.contains("wide")) read_wide(plan, sample.response.rows, reader, wide_designs, read);
  std::optional<Parts> parts;
  if (plan.contains("parts")) {
    require(sample.response.rows == 0 && read.wide.empty() && !read.save,
            "a fit in parts has no rows of its own");
    std::vector<const Design*> designs;
    for (const joint::TermSpec& term : read.terms) designs.push_back(term.design);
    sample.parts = &parts.emplace(read_parts(plan["parts"], likelihood.parameters(), designs, {}));
    joint::begin_in_parts(read, *parts);
  }
  Array<double> eta({sample.response.rows, Index{likelihood.parameters()}}, offsets.data());
  const View running = mutable_view(eta);
  Progress listener = python_progress(progress);
  joint::Result result;
  {
    const py::gil_scoped_release no_gil;
    ThreadPool pool(threads, listener);
    result = joint::fit(likelihood, sample, read, running, pool);
  }
  py::dict out;
  out["constants"] = to_numpy(result.constants);
  out["effects"] = to_list(result.effects);
  py::list ties;
  for (const joint::FittedTie& tie : result.ties) {
    ties.append(py::make_tuple(to_array(tie.candidates), to_numpy(tie.precision)));
  }
  out["ties"] = ties;
  out["wide"] = to_list(result.wide);
  out["wide_evidence"] = to_array(result.wide_evidence);
  out["evidence"] = to_array(result.evidence);
  out["prices"] = to_array(result.prices);
  out["loadings"] = to_numpy(result.loadings);
  out["ridges"] = to_numpy(result.ridges);
  out["pivots"] = to_array(result.pivots);
  out["smooths"] = to_numpy(result.smooths);
  out["covariance"] = to_numpy(result.covariance);
  out["crossed"] = to_numpy(result.crossed);
  const joint::SparseMatrix& precision = result.precision;
  out["precision"] = py::make_tuple(py::array(precision.nonZeros(), precision.valuePtr()),
                                    py::array(precision.nonZeros(), precision.innerIndexPtr()),
                                    py::array(precision.cols() + 1, precision.outerIndexPtr()));
  out["smoothing"] = to_numpy(result.smoothing);
  out["variances"] = to_numpy(result.variances);
  out["averaged_scores"] = to_numpy(result.averaged_scores);
  out["is_observed"] = result.is_observed;
  out["leave_one_out_risk"] = result.leave_one_out_risk;
  out["first_stage"] = to_array(result.first_stage);
  out["eta"] = eta;
  if (parts) out["position"] = to_array(parts->position());
  out["risk"] = result.risk;
  out["n_shared"] = result.shared;
  out["steps"] = result.steps;
  out["converged"] = result.converged;
  return out;
}

}  // namespace

void bind_joint(py::module_& module) {
  module.def("fit_jointly", &fit_jointly, py::arg("likelihood"), py::arg("response"),
             py::arg("weights"), py::arg("offsets"), py::arg("plan"), py::arg("threads"),
             py::arg("progress"));
  bind_parts(module);
}

}  // namespace distboost
