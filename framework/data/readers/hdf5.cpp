// HDF5, which is also MATLAB's format 7.3. The library can crash or spin on a damaged file, so it runs in a
// child process, which sends the variable back through a pipe.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <schatten/data/readers/arrays.hpp>
#include <schatten/data/readers/hdf5_sender.hpp>
#include <schatten/data/readers/npy.hpp>

namespace schatten::readers {
namespace {

namespace fs = std::filesystem;

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw Error("cannot unpack an HDF5 file: {}", std::strerror(errno));
    if (written > 0) bytes.remove_prefix(written);
  }
}

[[noreturn]] void run_child(const fs::path& path, bool is_matlab, Reading& reading, int pipe) {
  try {
    const rlim_t seconds = 5 + fs::file_size(path) / 200'000;
    const rlimit processor_time{seconds, seconds};
    const rlimit no_core_file{0, 0};
    ::setrlimit(RLIMIT_CPU, &processor_time);
    ::setrlimit(RLIMIT_CORE, &no_core_file);
    ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
    // Reading needs no lock, and cluster file systems often have none to give.
    ::setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    send_hdf5(path, is_matlab, reading, [&](std::string_view bytes) { write_all(pipe, bytes); });
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

class Child {
 public:
  Child(const fs::path& path, bool is_matlab, Reading& reading) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", std::strerror(errno));
    process_ = ::fork();
    if (process_ == 0) {
      ::close(ends[0]);
      run_child(path, is_matlab, reading, ends[1]);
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
              if (count <= 0) throw InputError("{}", kCorruptHdf5);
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

Matrix receive(const fs::path& path, bool is_matlab, Reading& reading) {
  const Child child(path, is_matlab, reading);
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
        matrix = read_dense(input, header.type, header.shape, header.fortran_order, reading);
        break;
      }
      case kSparse:
        matrix = receive_sparse(input);
        break;
      case kEnd:
        matrix.format = "hdf5";
        matrix.variable = name;
        return matrix;
      default:
        throw InputError("{}", line[0] == kFailure ? text : kCorruptHdf5);
    }
  }
  throw InputError("{}", kCorruptHdf5);
}

}  // namespace

Matrix read_hdf5(Input& input, bool is_matlab, Reading& reading) {
  if (!input.path().empty()) return receive(input.path(), is_matlab, reading);
  struct Copy {
    std::string path = (fs::temp_directory_path() / "schatten-XXXXXX").string();
    int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    ~Copy() {
      if (descriptor >= 0 && ::unlink(path.c_str()) == 0) ::close(descriptor);
    }
  } const copy;
  if (copy.descriptor < 0)
    throw Error("cannot unpack an HDF5 file to {}: {}", copy.path, std::strerror(errno));
  input.drain([&](std::string_view bytes) { write_all(copy.descriptor, bytes); });
  return receive(copy.path, is_matlab, reading);
}

}  // namespace schatten::readers
