#include "genotypes/codes.hpp"

#include <filesystem>
#include <fstream>

namespace distboost::genotypes {

constexpr Index kHeaderBytes = 3;

struct LineReader::File : std::ifstream {};

LineReader::LineReader(const Codes& codes) : codes_(codes) {
  if (codes.memory) return;
  file_ = std::make_unique<File>();
  file_->rdbuf()->pubsetbuf(nullptr, 0);
  file_->open(std::filesystem::u8path(codes.path), std::ios::binary);
}

LineReader::~LineReader() = default;

void LineReader::read(Index first, Index count, std::uint8_t* out) {
  const Index width = line_bytes(codes_.people);
  const std::int64_t* lines = codes_.lines + first;
  for (Index j = 0, end; j < count; j = end) {
    for (end = j + 1; end < count && lines[end] == lines[end - 1] + 1;) ++end;
    const Index start = lines[j] * width, size = (end - j) * width;
    if (codes_.memory) {
      std::copy_n(codes_.memory + start, size, out + j * width);
    } else if (!file_->seekg(kHeaderBytes + start)
                    .read(reinterpret_cast<char*>(out + j * width), size)) {
      throw ReadError();
    }
  }
}

void pack(MatrixView<const std::int8_t> calls, std::uint8_t* out) {
  const auto code = [](std::int8_t call) -> std::uint8_t {
    return (call < 0) + 2 * (call == 1) + 3 * (call == 0);
  };
  const Index whole = calls.rows / 4, width = line_bytes(calls.rows);
  for (Index j = 0; j < calls.cols; ++j) {
    const std::int8_t* __restrict x = calls.col(j);
    std::uint8_t* __restrict line = out + j * width;
    line[width - 1] = 0;
    for (Index b = 0; b < whole; ++b) {
      line[b] = code(x[4 * b]) | code(x[4 * b + 1]) << 2 | code(x[4 * b + 2]) << 4 |
                code(x[4 * b + 3]) << 6;
    }
    for (Index i = 4 * whole; i < calls.rows; ++i) line[whole] |= code(x[i]) << 2 * (i % 4);
  }
}

}  // namespace distboost::genotypes
