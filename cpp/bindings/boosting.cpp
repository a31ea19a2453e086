#include "bindings/learners.hpp"
#include "fit/booster.hpp"
#include "fit/constants.hpp"

namespace distboost {
namespace {

py::tuple fit_constants(const Likelihood& likelihood, const Array<double>& response,
                        const Array<double>& weights, const Array<double>& eta,
                        const Array<bool>& fixed, double precision, int threads,
                        const py::object& listener) {
  const Sample sample = read_sample(likelihood, response, weights, eta);
  require(fixed.size() == likelihood.parameters(), "there must be one flag for each parameter");
  ParameterSet held;
  for (int k = 0; k < likelihood.parameters(); ++k) held[k] = fixed.data()[k];
  Progress progress = python_progress(listener);
  const ConstView start = view(eta);
  PerParameter shift;
  std::vector<double> hessian;
  double risk;
  {
    const py::gil_scoped_release no_gil;
    ThreadPool pool(threads, progress);
    FitState state(likelihood, sample, start, Keep::kCurvatures, pool);
    ConstantFitter constants(state);
    shift = constants.solve(held, precision);
    hessian = constants.hessian();
    risk = state.risk();
  }
  return py::make_tuple(Array<double>(likelihood.parameters(), shift.data()), to_array(hessian),
                        risk);
}

BoostingPlan read_plan(const py::dict& plan, int parameters) {
  const auto stabilization = plan["stabilization"].cast<std::string>();
  const BoostingPlan read{to_vector<int>(plan["turns"]),
                          plan["newton"].cast<bool>(),
                          plan["nu"].cast<double>(),
                          stabilization == "MAD"  ? Stabilization::kMad
                          : stabilization == "L2" ? Stabilization::kL2
                                                  : Stabilization::kNone,
                          plan["halves"].cast<bool>(),
                          plan["skip_hopeless"].cast<bool>(),
                          plan["risk_limit"].cast<double>(),
                          plan["distinct_terms"].cast<Index>(),
                          plan["first_shadow"].cast<int>(),
                          plan["first_stage_only"].cast<bool>()};
  for (const int turn : read.turns) {
    require(turn >= kAnyParameter && turn < parameters, "a turn names no parameter");
  }
  return read;
}

FirstStage read_stage(const py::dict& plan, int parameters) {
  FirstStage stage{{}, plan["least_gain"].cast<double>(), plan["idle_turns"].cast<int>()};
  for (const int k : to_vector<int>(plan["held"])) {
    require(k >= 0 && k < parameters, "no such parameter to hold");
    stage.held.set(k);
  }
  require(stage.idle_turns >= 0 && stage.idle_turns <= parameters, "too many idle turns");
  return stage;
}

Candidates read_candidates(const py::list& lists, int parameters, Index learners) {
  require(static_cast<int>(lists.size()) == parameters, "each parameter needs its candidates");
  Candidates candidates;
  for (const py::handle list : lists) {
    candidates.push_back(to_vector<int>(list));
    for (const int j : candidates.back()) require(j >= 0 && j < learners, "no such learner");
  }
  return candidates;
}

py::dict run_booster(const Likelihood& likelihood, const Array<double>& response,
                     const Array<double>& weights, const py::object& held_out,
                     const py::list& learners, const py::list& candidates, const py::dict& plan,
                     const Array<double>& start, const Array<double>& start_hessian, int threads,
                     const py::object& listener) {
  const int parameters = likelihood.parameters();
  Sample sample = read_sample(likelihood, response, weights, start);
  const auto held_out_weights = held_out.is_none() ? weights : held_out.cast<Array<double>>();
  require(held_out_weights.size() == weights.size(), "there must be one weight for each row");
  if (!held_out.is_none()) sample.held_out = held_out_weights.data();
  sample.held_out_floor = plan["held_out_floor"].cast<double>();
  LearnerReader reader(sample.response.rows);
  std::vector<LearnerSpec> specs;
  for (const py::handle learner : learners) specs.push_back(reader.read(learner));
  const Candidates lists = read_candidates(candidates, parameters, specs.size());
  const BoostingPlan steps = read_plan(plan, parameters);
  FirstStage stage = read_stage(plan, parameters);
  require(start_hessian.size() == parameters * parameters, "the Hessian has the wrong shape");
  std::vector<double> hessian = to_vector<double>(start_hessian);
  Array<double> eta({sample.response.rows, Index{parameters}}, start.data());
  const View running = mutable_view(eta);
  Progress progress = python_progress(listener);
  BoostingPath path;
  {
    const py::gil_scoped_release no_gil;
    path =
        boost(likelihood, sample, specs, lists, steps, running, hessian, stage, threads, progress);
  }
  constexpr const char* kEndings[] = {"all turns",    "converged", "diverged",
                                      "enough terms", "shadow",    "released"};
  py::dict out;
  out["turn"] = to_array(path.turn);
  out["parameter"] = to_array(path.parameter);
  out["learner"] = to_array(path.learner);
  out["risk_reduction"] = to_array(path.risk_reduction);
  out["risk"] = to_array(path.risk);
  out["held_out_risk"] = to_array(path.held_out_risk);
  out["shifts"] = to_array(path.shifts);
  out["coefficients"] = to_array(path.coefficients);
  out["ending"] = kEndings[static_cast<int>(path.ending)];
  out["products"] = path.products;
  out["is_holding"] = stage.held.any();
  out["idle_turns"] = stage.idle_turns;
  out["eta"] = eta;
  out["hessian"] = to_array(hessian);
  return out;
}

}  // namespace

void bind_boosting(py::module_& module) {
  module.def("fit_constants", &fit_constants, py::arg("likelihood"), py::arg("response"),
             py::arg("weights"), py::arg("eta"), py::arg("fixed"), py::arg("precision"),
             py::arg("threads"), py::arg("progress"));
  module.def("boost", &run_booster, py::arg("likelihood"), py::arg("response"), py::arg("weights"),
             py::arg("held_out"), py::arg("learners"), py::arg("candidates"), py::arg("plan"),
             py::arg("eta"), py::arg("hessian"), py::arg("threads"), py::arg("progress"));
}

}  // namespace distboost
