#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/expr/value.hpp"
#include "common/support/files.hpp"

namespace ksweep {

class IntegrityCheck;

struct Column {
  /// A column is as wide as its widest value needs.
  enum class Type : unsigned char { boolean, integer, real, text, long_text };

  std::string name;
  Type type = Type::boolean;
  std::size_t width = 1;  ///< Of `text`, which has a fixed length.
};

/// The few things that a result file needs of HDF5. Every failure is an Error that names the file.
class Hdf5File {
 public:
  enum class Mode : unsigned char { read, create };
  using RowSource = std::function<void(std::size_t row, std::vector<Value>& cells)>;
  using RowSink = std::function<void(std::span<const Value> cells)>;

  Hdf5File(Path path, Mode mode);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  /// Ends a new file with its checksum, and reports a write that failed late.
  void close();

  void write_attribute(const std::string& name, std::int64_t value);
  [[nodiscard]] std::optional<std::int64_t> read_attribute(const std::string& name) const;

  /// A dataset of floats, which is then written in parts.
  void create_floats(const std::string& name, std::size_t count);
  void write_floats(const std::string& name, std::size_t first, std::span<const float> values);
  /// Fewer than `count` at the end of the dataset.
  [[nodiscard]] std::vector<float> read_floats(const std::string& name, std::size_t first,
                                               std::size_t count) const;

  /// One compound dataset. `source` appends a row's cells, and is asked twice for each row: first
  /// to widen the columns, then to write.
  void write_table(const std::string& name, std::vector<Column> columns, std::size_t rows,
                   const RowSource& source);
  [[nodiscard]] bool has_table(const std::string& name) const;
  /// Gives the named columns' cells, in the order of `columns`.
  void read_table(const std::string& name, const std::vector<Column>& columns,
                  const RowSink& sink) const;

 private:
  Path path_;
  std::unique_ptr<IntegrityCheck> integrity_;  ///< Of a file that is read.
  std::int64_t file_ = -1;
};

}  // namespace ksweep
