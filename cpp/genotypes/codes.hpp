// Genotypes as a .bed file has them: a line for each variant, with two bits for each person.
// Code 0 is two copies of the counted allele, 1 a missing call, 2 one copy, and 3 none.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "base/view.hpp"

namespace distboost::genotypes {

inline Index line_bytes(Index people) { return (people + 3) / 4; }

// Some lines of a .bed file, or of the same layout in memory.
struct Codes {
  std::string path;
  const std::uint8_t* memory = nullptr;
  Index people = 0;
  const std::int64_t* lines = nullptr;
  Index count = 0;
};

struct ReadError : std::runtime_error {
  ReadError() : std::runtime_error("a line of genotypes cannot be read") {}
};

// For one thread. The file is read and not mapped, or truncating it would kill the process.
class LineReader {
 public:
  explicit LineReader(const Codes& codes);
  ~LineReader();

  // Copies `count` of the lines, end to end.
  void read(Index first, Index count, std::uint8_t* out);

 private:
  struct File;
  const Codes& codes_;
  std::unique_ptr<File> file_;
};

// A column of allele counts for each variant, negative where missing, as lines.
void pack(MatrixView<const std::int8_t> calls, std::uint8_t* out);

}  // namespace distboost::genotypes
