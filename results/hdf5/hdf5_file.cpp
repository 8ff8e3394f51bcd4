#include "results/hdf5/hdf5_file.hpp"

#include <hdf5.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <system_error>

#include "common/support/error.hpp"
#include "results/hdf5/integrity.hpp"

namespace ksweep {
namespace {

using Type = Column::Type;

constexpr std::size_t kRowsAtOnce = 4096;

std::recursive_mutex library_mutex;

/// Throws on a negative result, with the innermost message of HDF5's error stack.
template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  const int system_error = errno;
  std::string cause = "HDF5 failed";
  H5Ewalk2(
      H5E_DEFAULT, H5E_WALK_DOWNWARD,
      [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
        *static_cast<std::string*>(text) = error->desc;
        return 0;
      },
      &cause);
  if (cause.find("errno") != std::string::npos)
    cause = std::generic_category().message(system_error);
  throw Error(cause);
}

/// Owns an HDF5 identifier.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

/// Runs `action`, and adds the file and the activity to the message of any Error.
template <class Action>
auto with_context(const Path& path, std::string_view doing, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    fail("{}: cannot {}: {}", path.string(), doing, error.what());
  }
}

template <class Check>
void report_as_damage(Check check) {
  try {
    check();
  } catch (const Error& error) {
    fail("the file is damaged: {}", error.what());
  }
}

Handle space_of(hsize_t count) { return Handle(H5Screate_simple(1, &count, nullptr)); }

Handle rows_of(const Handle& dataset, hsize_t first, hsize_t count) {
  Handle space(H5Dget_space(*dataset));
  checked(H5Sselect_hyperslab(*space, H5S_SELECT_SET, &first, nullptr, &count, nullptr));
  return space;
}

std::size_t length_of(const Handle& dataset) {
  return static_cast<std::size_t>(
      checked(H5Sget_simple_extent_npoints(*Handle(H5Dget_space(*dataset)))));
}

Handle create_dataset(hid_t file, const std::string& name, hid_t type, std::size_t count) {
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(*links, 1));
  return Handle(
      H5Dcreate2(file, name.c_str(), type, *space_of(count), *links, H5P_DEFAULT, H5P_DEFAULT));
}

Handle type_of(const Column& column) {
  if (column.type == Type::integer) return Handle(H5Tcopy(H5T_NATIVE_INT64));
  if (column.type == Type::real) return Handle(H5Tcopy(H5T_NATIVE_DOUBLE));
  if (column.type == Type::boolean) {
    // h5py reads exactly this enum as NumPy's bool.
    Handle type(H5Tenum_create(H5T_NATIVE_INT8));
    for (const std::int8_t value : {std::int8_t{0}, std::int8_t{1}}) {
      checked(H5Tenum_insert(*type, value == 0 ? "FALSE" : "TRUE", &value));
    }
    return type;
  }
  Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(*type, column.type == Type::text ? column.width : H5T_VARIABLE));
  checked(H5Tset_cset(*type, H5T_CSET_UTF8));
  if (column.type == Type::text) checked(H5Tset_strpad(*type, H5T_STR_NULLPAD));
  return type;
}

Column stored_column(const Handle& compound, const std::string& name) {
  const int index = H5Tget_member_index(*compound, name.c_str());
  if (index < 0) fail("it has no column '{}'", name);
  const Handle type(H5Tget_member_type(*compound, static_cast<unsigned>(index)));
  switch (H5Tget_class(*type)) {
    case H5T_ENUM: return {name, Type::boolean};
    case H5T_INTEGER: return {name, Type::integer};
    case H5T_FLOAT: return {name, Type::real};
    default:
      return {name, H5Tis_variable_str(*type) > 0 ? Type::long_text : Type::text,
              H5Tget_size(*type)};
  }
}

/// HDF5 describes rows as they are in memory, where a long text is a pointer. In the file it is a
/// reference of 16 bytes.
void check_long_texts(const Handle& dataset, const Handle& compound, IntegrityCheck& integrity) {
  constexpr std::size_t kGrowth = 16 - sizeof(char*);
  std::vector<std::size_t> offsets;
  const auto members = static_cast<unsigned>(checked(H5Tget_nmembers(*compound)));
  for (unsigned i = 0; i < members; ++i) {
    if (H5Tis_variable_str(*Handle(H5Tget_member_type(*compound, i))) > 0)
      offsets.push_back(H5Tget_member_offset(*compound, i) + (offsets.size() * kGrowth));
  }
  const std::size_t rows = length_of(dataset);
  const std::size_t row_bytes = H5Tget_size(*compound) + (offsets.size() * kGrowth);
  const haddr_t address = H5Dget_offset(*dataset);
  // Another program may have stored the table in chunks.
  if (address == HADDR_UNDEF || H5Dget_storage_size(*dataset) != rows * row_bytes) return;
  report_as_damage([&] { integrity.check_texts(address, rows, row_bytes, offsets); });
}

/// Columns packed into a row without padding.
struct RowLayout {
  explicit RowLayout(const std::vector<Column>& columns) : type(H5Tcreate(H5T_COMPOUND, 1)) {
    for (const Column& column : columns) {
      const Handle member = type_of(column);
      offsets.push_back(bytes);
      bytes += H5Tget_size(*member);
      checked(H5Tset_size(*type, bytes));
      checked(H5Tinsert(*type, column.name.c_str(), offsets.back(), *member));
    }
  }

  Handle type;
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

void widen(Column& column, const Value& cell) {
  if (cell.is_text()) {
    column.type = std::max(column.type, Type::text);
    column.width = std::max(column.width, cell.text().size());
  } else if (!cell.is_bool()) {
    column.type = std::max(column.type, cell.is_integer() ? Type::integer : Type::real);
  }
}

template <class T>
void store(char* to, T value) {
  std::memcpy(to, static_cast<const void*>(&value), sizeof value);
}

template <class T>
T load(const char* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

/// Stores a cell in a row. A long text is stored as a pointer, and `kept` owns it meanwhile.
void pack(const Column& column, const Value& cell, char* to, std::deque<std::string>& kept) {
  switch (column.type) {
    case Type::boolean: *to = cell.truthy() ? 1 : 0; break;
    case Type::integer: store(to, cell.integer()); break;
    case Type::real: store(to, cell.real()); break;
    case Type::text:
      (cell.is_text() ? cell.text().copy(to, column.width) : cell.str().copy(to, column.width));
      break;
    case Type::long_text: store(to, kept.emplace_back(cell.str()).c_str()); break;
  }
}

Value unpack(const Column& column, const char* from) {
  switch (column.type) {
    case Type::boolean: return *from != 0;
    case Type::integer: return load<std::int64_t>(from);
    case Type::real: return load<double>(from);
    case Type::text: return std::string(from, strnlen(from, column.width));
    case Type::long_text: break;
  }
  auto* const text = load<char*>(from);
  Value value = text == nullptr ? "" : text;
  H5free_memory(text);
  return value;
}

}  // namespace

Hdf5File::Hdf5File(Path path, Mode mode) : library_lock_(library_mutex), path_(std::move(path)) {
  // After a failed close, HDF5 1.10 crashes in its exit handler.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // A published file never changes, so locks add nothing, and some file systems refuse them.
  checked(H5Pset_file_locking(*access, false, true));
  if (mode == Mode::create) checked(H5Pset_libver_bounds(*access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  file_ = with_context(path_, mode == Mode::read ? "read it as HDF5" : "write", [&] {
    if (mode == Mode::read)
      report_as_damage([&] { integrity_ = std::make_unique<IntegrityCheck>(path_); });
    return checked(mode == Mode::read
                       ? H5Fopen(path_.c_str(), H5F_ACC_RDONLY, *access)
                       : H5Fcreate(path_.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, *access));
  });
}

Hdf5File::~Hdf5File() {
  if (file_ >= 0) H5Fclose(file_);
}

void Hdf5File::close() {
  with_context(path_, "write", [&] { checked(H5Fclose(std::exchange(file_, -1))); });
  if (!integrity_) append_checksum(path_);
}

void Hdf5File::write_attribute(const std::string& name, std::int64_t value) {
  with_context(path_, "write", [&] {
    const Handle attribute(H5Acreate2(file_, name.c_str(), H5T_NATIVE_INT64,
                                      *Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(*attribute, H5T_NATIVE_INT64, &value));
  });
}

std::optional<std::int64_t> Hdf5File::read_attribute(const std::string& name) const {
  if (H5Aexists(file_, name.c_str()) <= 0) return std::nullopt;
  const Handle attribute(H5Aopen(file_, name.c_str(), H5P_DEFAULT));
  std::int64_t value = 0;
  if (H5Sget_simple_extent_npoints(*Handle(H5Aget_space(*attribute))) != 1 ||
      H5Aread(*attribute, H5T_NATIVE_INT64, &value) < 0) {
    return std::nullopt;
  }
  return value;
}

void Hdf5File::create_floats(const std::string& name, std::size_t count) {
  with_context(path_, "write", [&] { create_dataset(file_, name, H5T_NATIVE_FLOAT, count); });
}

void Hdf5File::write_floats(const std::string& name, std::size_t first,
                            std::span<const float> values) {
  if (values.empty()) return;
  with_context(path_, "write", [&] {
    const Handle dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
    checked(H5Dwrite(*dataset, H5T_NATIVE_FLOAT, *space_of(values.size()),
                     *rows_of(dataset, first, values.size()), H5P_DEFAULT, values.data()));
    checked(H5Dflush(*dataset));
  });
}

std::vector<float> Hdf5File::read_floats(const std::string& name, std::size_t first,
                                         std::size_t count) const {
  return with_context(path_, "read " + name, [&] {
    const Handle dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
    const std::size_t length = length_of(dataset);
    std::vector<float> values(std::min(count, length - std::min(first, length)));
    if (!values.empty())
      checked(H5Dread(*dataset, H5T_NATIVE_FLOAT, *space_of(values.size()),
                      *rows_of(dataset, first, values.size()), H5P_DEFAULT, values.data()));
    return values;
  });
}

void Hdf5File::write_bytes(const std::string& name, std::string_view bytes) {
  with_context(path_, "write", [&] {
    const Handle dataset = create_dataset(file_, name, H5T_NATIVE_UINT8, bytes.size());
    checked(H5Dwrite(*dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
    checked(H5Dflush(*dataset));
  });
}

std::string Hdf5File::read_bytes(const std::string& name) const {
  return with_context(path_, "read " + name, [&] {
    const Handle dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
    std::string bytes(length_of(dataset), '\0');
    checked(H5Dread(*dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
    return bytes;
  });
}

void Hdf5File::write_table(const std::string& name, std::vector<Column> columns, std::size_t rows,
                           const RowSource& source) {
  std::vector<Value> cells;
  const auto fetch = [&](std::size_t row) {
    cells.clear();
    source(row, cells);
  };
  for (std::size_t row = 0; row < rows; ++row) {
    fetch(row);
    for (std::size_t i = 0; i < columns.size(); ++i) widen(columns[i], cells.at(i));
  }
  with_context(path_, "write", [&] {
    const RowLayout layout(columns);
    const Handle dataset = create_dataset(file_, name, *layout.type, rows);
    for (std::size_t first = 0; first < rows; first += kRowsAtOnce) {
      const std::size_t count = std::min(kRowsAtOnce, rows - first);
      std::vector<char> block(count * layout.bytes);
      std::deque<std::string> kept;
      for (std::size_t row = 0; row < count; ++row) {
        fetch(first + row);
        for (std::size_t i = 0; i < columns.size(); ++i) {
          pack(columns[i], cells[i], &block[(row * layout.bytes) + layout.offsets[i]], kept);
        }
      }
      checked(H5Dwrite(*dataset, *layout.type, *space_of(count), *rows_of(dataset, first, count),
                       H5P_DEFAULT, block.data()));
    }
    // Closing a dataset writes what is buffered, but a destructor could not report a failure.
    checked(H5Dflush(*dataset));
  });
}

bool Hdf5File::has_table(const std::string& name) const {
  return with_context(path_, "read " + name,
                      [&] { return checked(H5Lexists(file_, name.c_str(), H5P_DEFAULT)) > 0; });
}

bool Hdf5File::has_column(const std::string& table, const std::string& name) const {
  return with_context(path_, "read " + table, [&] {
    const Handle dataset(H5Dopen2(file_, table.c_str(), H5P_DEFAULT));
    return H5Tget_member_index(*Handle(H5Dget_type(*dataset)), name.c_str()) >= 0;
  });
}

void Hdf5File::read_table(const std::string& name, const std::vector<Column>& columns,
                          const RowSink& sink) const {
  with_context(path_, "read " + name, [&] {
    const Handle dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
    const Handle compound(H5Dget_type(*dataset));
    check_long_texts(dataset, compound, *integrity_);
    std::vector<Column> stored;
    stored.reserve(columns.size());
    for (const Column& column : columns) stored.push_back(stored_column(compound, column.name));
    const RowLayout layout(stored);
    const std::size_t rows = length_of(dataset);
    std::vector<Value> cells(stored.size());
    for (std::size_t first = 0; first < rows; first += kRowsAtOnce) {
      const std::size_t count = std::min(kRowsAtOnce, rows - first);
      std::vector<char> block(count * layout.bytes);
      checked(H5Dread(*dataset, *layout.type, *space_of(count), *rows_of(dataset, first, count),
                      H5P_DEFAULT, block.data()));
      for (std::size_t row = 0; row < count; ++row) {
        for (std::size_t i = 0; i < stored.size(); ++i) {
          cells[i] = unpack(stored[i], &block[(row * layout.bytes) + layout.offsets[i]]);
        }
        sink(cells);
      }
    }
  });
}

}  // namespace ksweep
