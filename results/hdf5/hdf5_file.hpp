#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/expr/value.hpp"
#include "common/support/files.hpp"

namespace ksweep {

class IntegrityCheck;

struct Column {
  /// From the narrowest to the widest. A column gets the widest type that any of its cells needs.
  enum class Type : unsigned char { boolean, integer, real, text, long_text };

  std::string name;
  Type type = Type::boolean;
  std::size_t width = 1;  ///< The bytes of a `text` cell, which has a fixed length.
};

/// The part of HDF5 that a result file needs. Every failure is an Error that names the file.
///
/// The HDF5 library is not thread-safe, so opening a file waits until no other thread has one open.
class Hdf5File {
 public:
  enum class Mode : unsigned char { read, create };
  using RowSource = std::function<void(std::size_t row, std::vector<Value>& cells)>;
  using RowSink = std::function<void(std::span<const Value> cells)>;

  Hdf5File(Path path, Mode mode);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  /// Appends the checksum to a new file. Throws if buffered data cannot be written.
  void close();

  void write_attribute(const std::string& name, std::int64_t value);
  [[nodiscard]] std::optional<std::int64_t> read_attribute(const std::string& name) const;

  /// Creates a dataset of floats, which is then written in parts.
  void create_floats(const std::string& name, std::size_t count);
  void write_floats(const std::string& name, std::size_t first, std::span<const float> values);
  /// Gives fewer than `count` values at the end of the dataset.
  [[nodiscard]] std::vector<float> read_floats(const std::string& name, std::size_t first,
                                               std::size_t count) const;

  void write_bytes(const std::string& name, std::string_view bytes);
  [[nodiscard]] std::string read_bytes(const std::string& name) const;

  /// Writes one compound dataset. `source` appends a row's cells, and is asked twice for each row:
  /// first to widen the columns, then to write.
  void write_table(const std::string& name, std::vector<Column> columns, std::size_t rows,
                   const RowSource& source);
  [[nodiscard]] bool has_table(const std::string& name) const;
  [[nodiscard]] bool has_column(const std::string& table, const std::string& name) const;
  /// Calls `sink` for each row, with the cells of these columns in this order.
  void read_table(const std::string& name, const std::vector<Column>& columns,
                  const RowSink& sink) const;

 private:
  std::unique_lock<std::recursive_mutex> library_lock_;
  Path path_;
  std::unique_ptr<IntegrityCheck> integrity_;  ///< Null for a new file.
  std::int64_t file_ = -1;
};

}  // namespace ksweep
