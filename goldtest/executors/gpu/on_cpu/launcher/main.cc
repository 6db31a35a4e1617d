// Runs one launch of a kernel: `launcher LIBRARY ENTRY KERNEL`. running.py is the other end.
//
// The request, on stdin, is made of 64-bit words: the grid, the block, the bytes of dynamic shared
// memory and whether to sanitize; the number of buffers, and the size and bytes of each; the number
// of arguments, and for each whether it is a buffer, and its index or value.
//
// The reply, on stdout, has a line `KIND LINE MESSAGE` for each finding. If the kernel ran to its
// end, a line `buffers` and their bytes follow.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "launcher.h"

namespace goldtest {
namespace {

using Bytes = std::vector<unsigned char>;

void read_bytes(void* bytes, Size size) {
  if (fread(bytes, 1, size, stdin) != size) exit(2);
}

Cell read_word() {
  Cell word;
  read_bytes(&word, sizeof word);
  return word;
}

Index read_index() { return {unsigned(read_word()), unsigned(read_word()), unsigned(read_word())}; }

struct Buffer {
  Region* region;
  Bytes initial, first_result;
};

std::vector<Buffer> read_buffers() {
  std::vector<Buffer> buffers(read_word());
  for (Buffer& buffer : buffers) {
    buffer.initial.resize(read_word());
    read_bytes(buffer.initial.data(), buffer.initial.size());
    buffer.region = new_region("", buffer.initial.size(), false);
  }
  return buffers;
}

std::vector<Cell> read_arguments(const std::vector<Buffer>& buffers, const char* kernel) {
  std::vector<Cell> arguments(read_word());
  for (Size i = 0; i < arguments.size(); ++i) {
    bool is_buffer = read_word();
    arguments[i] = read_word();
    if (is_buffer) {
      Region* region = buffers[arguments[i]].region;
      if (region->name.empty()) region->name = format("argument %zu of %s", i, kernel);
      arguments[i] = Cell(region->data);
    }
  }
  return arguments;
}

Entry load(const char* path, const char* name) {
  void* library = dlopen(path, RTLD_NOW);
  void* entry = library ? dlsym(library, name) : nullptr;
  if (!entry) {
    const char* error = dlerror();
    const char* symbol = strstr(error, "undefined symbol");
    unsupported(0, symbol ? symbol : error);
  }
  return Entry(entry);
}

// Reports the first byte that this order of threads left otherwise than the first order did.
bool differs_from_first_result(const Buffer& buffer) {
  const Region& region = *buffer.region;
  for (Size i = 0; i < region.size; ++i) {
    if (region.data[i] != buffer.first_result[i]) {
      report("race", 0,
             format("data race: byte %zu of %s depends on the order in which the threads run; "
                    "is a barrier missing?", i, region.name.c_str()));
      return true;
    }
  }
  return false;
}

// The kernel's printf is to be heard once, not once for each order.
void silence_kernel() {
  fflush(stdout);
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
}

void serve(const char* library, const char* entry_name, const char* kernel) {
  Index grid = read_index();
  Index block = read_index();
  set_dynamic_shared_size(read_word());
  sanitizing = read_word();
  std::vector<Buffer> buffers = read_buffers();
  std::vector<Cell> arguments = read_arguments(buffers, kernel);
  Entry entry = load(library, entry_name);

  bool racy = false;
  for (Order order : {Order::kAscending, Order::kDescending, Order::kShuffled}) {
    for (Buffer& buffer : buffers) {
      memcpy(buffer.region->data, buffer.initial.data(), buffer.initial.size());
    }
    forget_accesses();
    forget_flags();
    run_grid(entry, arguments.data(), grid, block, order);
    silence_kernel();
    for (Buffer& buffer : buffers) {
      Region& region = *buffer.region;
      region.check_bands();
      if (order == Order::kAscending) {
        buffer.first_result.assign(region.data, region.data + region.size);
      } else if (!racy && !communicates) {
        racy = differs_from_first_result(buffer);
      }
    }
  }
  // With atomics the order may rightly show, so running.py has the sanitizer look for races.
  if (communicates || needs_following) report("follow", 0, "");
  report_race();
  reply_with_bytes("buffers\n", 8);
  for (Buffer& buffer : buffers) reply_with_bytes(buffer.region->data, buffer.region->size);
}

}  // namespace
}  // namespace goldtest

int main(int count, char** words) {
  if (count != 4) return 2;
  goldtest::open_reply();
  goldtest::catch_signals();
  goldtest::serve(words[1], words[2], words[3]);
  goldtest::finish();
}
