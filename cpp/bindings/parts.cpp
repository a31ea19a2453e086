#include "bindings/parts.hpp"

#include "fit/joint/row_part.hpp"

namespace distboost {
namespace {

std::vector<const Design*> read_designs(py::handle learners, LearnerReader& reader) {
  std::vector<const Design*> designs{&reader.design(py::none())};
  for (const py::handle learner : learners) designs.push_back(&reader.design(learner));
  return designs;
}

joint::PartDesigns read_part(py::handle part, const Array<double>& offsets, LearnerReader& reader) {
  joint::PartDesigns out{view(offsets), read_designs(part.attr("learners"), reader), nullptr, {}};
  if (const py::object groups = part.attr("groups"); !groups.is_none()) {
    out.groups = &reader.design(groups);
  }
  for (const py::handle own : part.attr("masked_rows")) {
    const auto& rows = out.masked_rows.emplace_back(to_vector<Index>(own));
    require(rows.empty() || (std::is_sorted(rows.begin(), rows.end()) && rows.front() >= 0 &&
                             rows.back() < out.offsets.rows),
            "no such row");
  }
  require(static_cast<Index>(out.masked_rows.size()) == out.offsets.cols,
          "each predictor needs its masked rows");
  return out;
}

Array<double> predictors_at(const py::object& part, const Array<double>& position) {
  const Array<double> offsets(part.attr("offsets"));
  LearnerReader reader(view(offsets).rows);
  const joint::PartDesigns designs = read_part(part, offsets, reader);
  require(position.size() == designs.position_size(), "a position does not fit the designs");
  Array<double> eta({designs.offsets.rows, designs.offsets.cols});
  std::fill_n(eta.mutable_data(), eta.size(), 0.0);
  designs.add_terms(position.data(), 0, mutable_view(eta));
  designs.complete(position.data(), 0, mutable_view(eta));
  return eta;
}

py::tuple answer_messages(const Likelihood& likelihood, const py::object& part,
                          const py::object& given, const py::list& messages, int threads) {
  const Array<double> response(part.attr("response")), weights(part.attr("weights")),
      offsets(part.attr("offsets"));
  Sample sample = read_sample(likelihood, response, weights, offsets);
  const bool is_new = given.attr("is_new").cast<bool>();
  LearnerReader reader(sample.response.rows, !is_new);
  const joint::PartDesigns designs = read_part(part, offsets, reader);
  std::vector<py::object> owners;
  const auto room = [&](const std::string& name, Index size) {
    const py::gil_scoped_acquire gil;
    owners.push_back(given.attr("room")(name, size));
    require(py::isinstance<Array<double>>(owners.back()), "a table must be of doubles");
    auto array = py::reinterpret_borrow<Array<double>>(owners.back());
    require(array.size() == size, "a table has the wrong size");
    return array.mutable_data();
  };
  const Store store{room, is_new, given.attr("rows").cast<Index>(),
                    given.attr("weight").cast<double>()};
  sample.store = &store;
  sample.held_out_floor = given.attr("floor").cast<double>();
  std::vector<Array<double>> texts;
  for (const py::handle message : messages) texts.push_back(message.cast<Array<double>>());
  Progress progress = python_progress(py::none());
  Sums sums;
  {
    const py::gil_scoped_release no_gil;
    ThreadPool pool(threads, progress);
    FitState state(likelihood, sample, {}, Keep::kCurvatures, pool);
    joint::RowPart rows(state, store, designs);
    for (const Array<double>& text : texts) {
      sums = rows.answer({text.data(), text.size()}, &text == &texts.back());
    }
  }
  return py::make_tuple(to_array(sums.totals), sums.largest, to_array(sums.places),
                        to_array(sums.entries));
}

py::tuple fit_constants_in_parts(const Likelihood& likelihood, const py::object& given,
                                 const py::list& learners, const Array<double>& position,
                                 const Array<bool>& fixed, double precision) {
  require(fixed.size() == likelihood.parameters(), "there must be one flag for each parameter");
  ParameterSet held;
  for (int k = 0; k < likelihood.parameters(); ++k) held[k] = fixed.data()[k];
  LearnerReader reader(0);
  Parts parts = read_parts(given, likelihood.parameters(), read_designs(learners, reader),
                           to_vector<double>(position));
  Sample sample{{}, nullptr};
  sample.parts = &parts;
  Progress progress = python_progress(py::none());
  ThreadPool pool(1, progress);
  FitState state(likelihood, sample, {}, Keep::kCurvatures, pool);
  const PerParameter shift = ConstantFitter(state).solve(held, precision);
  return py::make_tuple(Array<double>(likelihood.parameters(), shift.data()), state.risk());
}

}  // namespace

Parts read_parts(py::handle parts, int parameters, const std::vector<const Design*>& designs,
                 std::vector<double> position) {
  const auto exchange = [parts](const Parts::Messages& messages) {
    const py::gil_scoped_acquire gil;
    py::list texts;
    for (const std::vector<double>* message : messages) texts.append(to_array(*message));
    const py::tuple sums = parts.attr("exchange")(texts);
    return Sums{to_vector<double>(sums[0]), sums[1].cast<double>(),
                to_vector<std::int64_t>(sums[2]), to_vector<double>(sums[3])};
  };
  return {parts.attr("rows").cast<Index>(),
          parts.attr("weight").cast<double>(),
          parameters,
          designs,
          std::move(position),
          exchange};
}

void bind_parts(py::module_& module) {
  module.def("fit_constants_in_parts", &fit_constants_in_parts, py::arg("likelihood"),
             py::arg("parts"), py::arg("learners"), py::arg("position"), py::arg("fixed"),
             py::arg("precision"));
  module.def("predictors_at", &predictors_at, py::arg("part"), py::arg("position"));
  module.def("answer_messages", &answer_messages, py::arg("likelihood"), py::arg("part"),
             py::arg("store"), py::arg("messages"), py::arg("threads"));
}

}  // namespace distboost
