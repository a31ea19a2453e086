#include <cmath>

#include "bindings/convert.hpp"
#include "genotypes/products.hpp"

namespace distboost {
namespace {

// `source` is the path of a .bed file as bytes, or an array with a column for each line.
genotypes::Codes read_codes(const py::object& source, Index people,
                            const Array<std::int64_t>& lines) {
  require(people > 0, "there must be people");
  genotypes::Codes codes{{}, nullptr, people, lines.data(), lines.size()};
  Index end = std::numeric_limits<Index>::max() / (2 * people);
  if (py::isinstance<py::bytes>(source)) {
    codes.path = source.cast<std::string>();
  } else {
    require(py::isinstance<Array<std::uint8_t>>(source), "codes must be contiguous bytes");
    const auto held = view(source.cast<Array<std::uint8_t>>());
    require(held.rows == genotypes::line_bytes(people), "the lines have the wrong length");
    codes.memory = held.data, end = held.cols;
  }
  for (Index j = 0; j < codes.count; ++j) {
    require(codes.lines[j] >= 0 && codes.lines[j] < end, "no such line");
  }
  return codes;
}

template <class Work>
void pass_over_codes(int threads, Work work) {
  Progress listener = python_progress(Py_None);
  try {
    const py::gil_scoped_release no_gil;
    ThreadPool pool(threads, listener);
    work(pool);
  } catch (const genotypes::ReadError& error) {
    py::set_error(PyExc_OSError, error.what());
    throw py::error_already_set();
  }
}

py::tuple variant_sums(const py::object& source, const Array<std::int64_t>& lines,
                       const Array<double>& values, const Array<int>& digits, Index with_twos,
                       int threads) {
  const ConstView in = view(values);
  const genotypes::Codes codes = read_codes(source, in.rows, lines);
  const std::vector<int> counts = to_vector<int>(digits);
  require(digits.size() == in.cols && with_twos >= 0 && with_twos <= in.cols,
          "each column needs its number of digits");
  for (const int count : counts) require(count >= 1 && count <= 5, "one to five digits");
  for (Index i = 0; i < values.size(); ++i) require(std::isfinite(in.data[i]), "not finite");
  Array<double> sums({codes.count, in.cols}), missing({codes.count, in.cols});
  Array<double> twos({codes.count, with_twos}), totals(in.cols);
  const genotypes::VariantSums out{mutable_view(sums), mutable_view(missing), mutable_view(twos),
                                   totals.mutable_data()};
  pass_over_codes(threads,
                  [&](ThreadPool& pool) { genotypes::variant_sums(codes, in, counts, out, pool); });
  return py::make_tuple(sums, missing, twos, totals);
}

Array<double> people_sums(const py::object& source, const Array<std::int64_t>& lines, Index people,
                          const Array<double>& slopes, const Array<double>& means, int threads) {
  const genotypes::Codes codes = read_codes(source, people, lines);
  const ConstView in = view(slopes);
  require(in.rows == codes.count && means.size() == codes.count,
          "a slope and a mean for each line");
  Array<double> sums({people, in.cols});
  const View out = mutable_view(sums);
  const double* centres = means.data();
  pass_over_codes(threads,
                  [&](ThreadPool& pool) { genotypes::people_sums(codes, in, centres, out, pool); });
  return sums;
}

Array<std::uint8_t> pack_calls(const Array<std::int8_t>& calls) {
  const auto in = view(calls);
  require(in.rows > 0, "there must be people");
  Array<std::uint8_t> out({genotypes::line_bytes(in.rows), in.cols});
  genotypes::pack(in, out.mutable_data());
  return out;
}

}  // namespace

void bind_genotypes(py::module_& module) {
  module.def("variant_sums", &variant_sums);
  module.def("people_sums", &people_sums);
  module.def("pack_calls", &pack_calls);
}

}  // namespace distboost
