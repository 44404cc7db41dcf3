// MATLAB's format 7.3, which is HDF5, through matio. Both libraries can crash or spin on a damaged file, so
// they run in a child process, which sends the variable back through a pipe as .npy arrays.
#include <fcntl.h>
#include <matio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <schatten/data/readers/arrays.hpp>
#include <schatten/data/readers/npy.hpp>
#include <schatten/data/readers/unicode.hpp>

namespace schatten::readers {
namespace {

namespace fs = std::filesystem;

/// Each message starts with one of these. The first three are followed by a line.
enum Message : char { kFailure = 'F', kNote = 'N', kName = 'V', kDense = 'D', kSparse = 'S', kEnd = 'E' };

constexpr const char* kCorrupt = "the HDF5 content is truncated or corrupt; copy or download the file again";

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw Error("cannot unpack a MATLAB file: {}", std::strerror(errno));
    if (written > 0) bytes.remove_prefix(written);
  }
}

/// The child's side. It frees nothing, since the process ends with it.
class Sender {
 public:
  explicit Sender(int pipe) : pipe_(pipe) {}

  void send(const fs::path& path, Reading& reading) {
    Mat_LogInitFunc(
        "", [](int level, char* /*message*/) { has_complained |= level <= MATIO_LOG_LEVEL_CRITICAL; });
    file_ = Mat_Open(path.c_str(), MAT_ACC_RDONLY);
    check(file_ != nullptr);
    while (matvar_t* next = Mat_VarReadNextInfo(file_)) list(next, "", 0);
    check(true);
    reading.remarks = {};
    const std::size_t index = choose_variable(variables_, reading);
    for (const std::string& note : reading.remarks.notes) send_line(kNote, note);
    send_line(kName, printable(variables_[index].name));
    if (handles_[index]->class_type == MAT_C_SPARSE) {
      send_sparse(*handles_[index]);
    } else {
      send_dense(*handles_[index], variables_[index].shape);
    }
    send_line(kEnd, "");
  }

  void send_line(Message message, const std::string& text) const {
    write_all(pipe_, static_cast<char>(message) + text + '\n');
  }

 private:
  static inline bool has_complained = false;

  static void check(bool is_fine) {
    if (!is_fine || has_complained) throw InputError("{}", kCorrupt);
  }

  void list(matvar_t* handle, const std::string& prefix, std::size_t depth) {
    if (handle == nullptr || handle->name == nullptr) return;
    if (depth > kDeepestNesting) throw InputError("structures are nested more than {} deep", kDeepestNesting);
    if (variables_.size() >= kMostVariables)
      throw InputError("it has more than {} variables", kMostVariables);
    Variable variable{prefix + handle->name, {handle->dims, handle->dims + handle->rank}};
    if (handle->class_type == MAT_C_STRUCT && element_count(variable.shape) == 1) {
      for (unsigned field = 0; field < Mat_VarGetNumberOfFields(handle); ++field) {
        list(Mat_VarGetStructFieldByIndex(handle, field, 0), variable.name + ".", depth + 1);
      }
      return;
    }
    if (handle->class_type < MAT_C_SPARSE || handle->class_type > MAT_C_UINT64) {
      variable.other_content = handle->class_type == MAT_C_CHAR ? "text" : "cells, structures or an object";
    } else if (handle->isComplex != 0) {
      variable.other_content = "complex";
    }
    variables_.push_back(std::move(variable));
    handles_.push_back(handle);
  }

  static std::string type_name(matio_types type) {
    const bool is_real = type == MAT_T_DOUBLE || type == MAT_T_SINGLE;
    const bool is_signed =
        type == MAT_T_INT8 || type == MAT_T_INT16 || type == MAT_T_INT32 || type == MAT_T_INT64;
    return fmt::format("<{}{}", is_real ? 'f' : is_signed ? 'i' : 'u', Mat_SizeOf(type));
  }

  void send_vector(matio_types type, const void* values, std::size_t count) const {
    check(values != nullptr || count == 0);
    write_all(pipe_, npy_header(type_name(type), std::array{count}));
    write_all(pipe_, {static_cast<const char*>(values), count * Mat_SizeOf(type)});
  }

  void send_sparse(matvar_t& handle) const {
    check(handle.rank == 2 && Mat_VarReadDataAll(file_, &handle) == 0 && handle.data != nullptr);
    const auto& sparse = *static_cast<const mat_sparse_t*>(handle.data);
    send_line(kSparse, "");
    send_vector(MAT_T_UINT64, handle.dims, 2);
    send_vector(MAT_T_UINT32, sparse.jc, sparse.njc);
    send_vector(MAT_T_UINT32, sparse.ir, sparse.nir);
    send_vector(handle.data_type, sparse.data, sparse.ndata);
  }

  /// In slabs along the last axis, so that bits are not all held as doubles.
  void send_dense(matvar_t& handle, const std::vector<std::size_t>& shape) const {
    const std::size_t count = element_count(shape);
    if (count == 0) throw InputError("the variable is empty");
    require_memory(count);
    check(shape.size() >= 2 && std::ranges::max(shape) <= INT32_MAX);
    const std::size_t slice_bytes = count / shape.back() * Mat_SizeOf(handle.data_type);
    check(slice_bytes > 0);
    require_memory(slice_bytes);
    const std::size_t slices = std::clamp<std::size_t>((64 << 20) / slice_bytes, 1, shape.back());
    std::string slab(slices * slice_bytes, '\0');
    std::vector<int> start(shape.size(), 0);
    std::vector<int> stride(shape.size(), 1);
    std::vector<int> edge(shape.begin(), shape.end());
    send_line(kDense, "");
    write_all(pipe_, npy_header(type_name(handle.data_type), shape, true));
    for (std::size_t done = 0; done < shape.back(); done += slices) {
      start.back() = done;
      edge.back() = std::min(slices, shape.back() - done);
      // A failure now shows as an early end.
      if (Mat_VarReadData(file_, &handle, slab.data(), start.data(), stride.data(), edge.data()) != 0)
        ::_exit(1);
      write_all(pipe_, std::string_view(slab).substr(0, edge.back() * slice_bytes));
    }
  }

  int pipe_;
  mat_t* file_ = nullptr;
  std::vector<Variable> variables_;
  std::vector<matvar_t*> handles_;
};

[[noreturn]] void run_child(const fs::path& path, Reading& reading, int pipe) {
  Sender sender(pipe);
  try {
    const rlim_t seconds = 5 + fs::file_size(path) / 200'000;
    const rlimit processor_time{seconds, seconds};
    const rlimit no_core_file{0, 0};
    ::setrlimit(RLIMIT_CPU, &processor_time);
    ::setrlimit(RLIMIT_CORE, &no_core_file);
    ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
    // Reading needs no lock, and cluster file systems often have none to give.
    ::setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    try {
      sender.send(path, reading);
    } catch (const InputError& error) {
      sender.send_line(kFailure, error.what());
    }
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

class Child {
 public:
  Child(const fs::path& path, Reading& reading) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", std::strerror(errno));
    process_ = ::fork();
    if (process_ == 0) {
      ::close(ends[0]);
      run_child(path, reading, ends[1]);
    }
    ::close(ends[1]);
    pipe_ = ends[0];
    if (process_ < 0) {
      ::close(pipe_);
      throw Error("cannot start a process to read {}", path.string());
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    ::close(pipe_);
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
  }

  /// The child says when it is done, so the pipe's end means that it died.
  Input output() const {
    return {[pipe = pipe_](std::span<char> into) -> std::size_t {
              ssize_t count = 0;
              while ((count = ::read(pipe, into.data(), into.size())) < 0 && errno == EINTR) {
              }
              if (count <= 0) throw InputError("{}", kCorrupt);
              return count;
            },
            Input::kUnbounded};
  }

 private:
  pid_t process_;
  int pipe_;
};

ElementStream receive_vector(Input& input) {
  const NpyHeader header = read_npy_header(input);
  require_numbers(header);
  return {input, header.type, header.count};
}

Matrix receive_sparse(Input& input) {
  const std::vector<std::size_t> shape = receive_vector(input).indices(~0U);
  const std::vector<std::size_t> starts = receive_vector(input).indices(~0U);
  const std::vector<std::uint32_t> rows = receive_vector(input).indices<std::uint32_t>(~0U);
  ElementStream values = receive_vector(input);
  Matrix matrix = read_compressed_columns(shape, starts, rows, values);
  values.skip_rest();
  return matrix;
}

Matrix receive(const fs::path& path, Reading& reading) {
  const Child child(path, reading);
  Input input = child.output();
  Matrix matrix;
  std::string name;
  for (std::string_view line; input.next_line(line) && !line.empty();) {
    const std::string text(line.substr(1));
    switch (line[0]) {
      case kNote:
        reading.remarks.notes.push_back(text);
        break;
      case kName:
        name = text;
        break;
      case kDense: {
        const NpyHeader header = read_npy_header(input);
        require_numbers(header);
        matrix = read_dense(input, header.type, header.shape, true, reading);
        break;
      }
      case kSparse:
        matrix = receive_sparse(input);
        break;
      case kEnd:
        matrix.variable = name;
        return matrix;
      default:
        throw InputError("{}", line[0] == kFailure ? text : kCorrupt);
    }
  }
  throw InputError("{}", kCorrupt);
}

}  // namespace

Matrix read_matlab_hdf5(Input& input, Reading& reading) {
  if (!input.path().empty()) return receive(input.path(), reading);
  struct Copy {
    std::string path = (fs::temp_directory_path() / "schatten-XXXXXX").string();
    int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    ~Copy() {
      if (descriptor >= 0 && ::unlink(path.c_str()) == 0) ::close(descriptor);
    }
  } const copy;
  if (copy.descriptor < 0)
    throw Error("cannot unpack a MATLAB file to {}: {}", copy.path, std::strerror(errno));
  input.drain([&](std::string_view bytes) { write_all(copy.descriptor, bytes); });
  return receive(copy.path, reading);
}

}  // namespace schatten::readers
