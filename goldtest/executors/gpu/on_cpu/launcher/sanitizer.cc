// The functions that the compiler's instrumentation calls, in place of its own sanitizers'
// libraries, which know nothing of blocks and barriers.
//
// -fsanitize=alignment is always on. With sanitize=True, -fsanitize=thread reports each access to
// memory and -fsanitize=bounds each index outside an array. Without it, only the stores that go
// through goldtest::update are followed.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

#include "launcher.h"

namespace goldtest {

bool sanitizing = false;

namespace {

// A byte's last write, and a read and an atomic change that nothing is known to follow. A block of
// 0 means none.
struct History {
  Moment write, read, atomic;
  bool changed, is_flag;
};

struct Shadow {
  const Region* region;
  History* bytes;
};
std::vector<Shadow> shadows;

// A place in the kernel: the address that a call returns to, or else a line.
struct Site {
  void* code;
  int line = 0;
};

// The call comes before the write, whose value is known only at the thread's next step.
struct {
  const Region* region = nullptr;
  unsigned char* address;
  std::vector<unsigned char> old;
  Site site;
} last_write;

std::string first_race;
Site first_race_site;
bool bounds_reported = false;

History* history_of(const Region* region, const unsigned char* address) {
  for (const Shadow& shadow : shadows) {
    if (shadow.region == region) return shadow.bytes + (address - region->data);
  }
  shadows.push_back({region, static_cast<History*>(calloc(region->size + 1, sizeof(History)))});
  if (!shadows.back().bytes) unsupported(0, "the memory to sanitize buffers of this size");
  return history_of(region, address);
}

// What the reply has for a site: its line, or minus its offset in the kernel's library.
int line_for(Site site) {
  Dl_info library;
  if (!site.code || !dladdr(site.code, &library)) return site.line;
  return -int(static_cast<char*>(site.code) - 1 - static_cast<char*>(library.dli_fbase));
}

bool is_unordered(Moment earlier, const Region* region) { return !is_ordered(earlier, region->shared); }

void note_race(const char* verb, const char* earlier_verb, Moment earlier, const Region* region,
               const void* address, Site site) {
  if (!first_race.empty()) return;
  const char* other = earlier.block == now().block ? "another thread" : "another block";
  first_race = format("data race: %s %s, %s, and %s by %s have no barrier between them", verb,
                      region->place(address).c_str(), running_thread().c_str(), earlier_verb, other);
  first_race_site = site;
}

// The region that holds all of the access. Null for local memory, and for an access out of bounds.
const Region* region_of(const volatile void* address, Size size, const char* verb, Site site) {
  const Region* region = region_near(address);
  if (!region) return nullptr;
  long first = intptr_t(address) - intptr_t(region->data);
  if (first >= 0 && first + size <= region->size) return region;
  if (!bounds_reported) {
    bounds_reported = true;
    long outside = first < 0 || Size(first) > region->size ? first : region->size;
    std::string place = region->place(region->data + outside);
    report("bounds", line_for(site),
           format("out-of-bounds %s %s, %s", verb, place.c_str(), running_thread().c_str()));
  }
  return nullptr;
}

void on_read(void* pointer, Size size, Site site) {
  const Region* region = region_of(pointer, size, "read", site);
  if (!region || !(region->shared || region->is_written)) return;
  unsigned char* address = static_cast<unsigned char*>(pointer);
  // Other reads may come between the call for a structure's write and the write itself.
  bool reads_last_write = last_write.region && address < last_write.address + last_write.old.size() &&
                          last_write.address < address + size;
  if (reads_last_write) judge_last_write();
  History* history = history_of(region, address);
  if (region->is_volatile && history->is_flag) return acquire();
  for (Size i = 0; i < size; ++i) {
    History& byte = history[i];
    if (byte.changed && is_unordered(byte.write, region)) {
      note_race("a read", "a write", byte.write, region, address + i, site);
    } else if (!region->is_volatile && is_unordered(byte.atomic, region)) {
      note_race("a read", "an atomic", byte.atomic, region, address + i, site);
    }
    if (!is_unordered(byte.read, region)) byte.read = now();
  }
}

void on_write(void* pointer, Size size, Site site) {
  const Region* region = region_of(pointer, size, "write", site);
  if (!region) return;
  judge_last_write();
  region_near(pointer)->is_written = true;
  last_write.region = region;
  last_write.address = static_cast<unsigned char*>(pointer);
  last_write.old.assign(last_write.address, last_write.address + size);
  last_write.site = site;
}

// The start of what -fsanitize=alignment and -fsanitize=bounds pass.
struct Check {
  const char* file;
  uint32_t line, column;
  struct Type {
    uint16_t kind, details;
    char name[1];
  }* type;

  int kernel_line() const { return file && !strcmp(file, "kernel") ? line : 0; }
};

}  // namespace

// Atomics do not race with each other.
void atomic_read(void* value, const volatile void* address, Size size) {
  communicates = true;
  judge_last_write();
  memcpy(value, const_cast<const void*>(address), size);
  Site site{__builtin_return_address(0)};
  const Region* region = sanitizing ? region_of(address, size, "atomic access", site) : nullptr;
  if (!region) return;
  const unsigned char* start = (const unsigned char*)address;
  History* history = history_of(region, start);
  if (history->is_flag) acquire();
  for (Size i = 0; i < size; ++i) {
    History& byte = history[i];
    if (byte.changed && is_unordered(byte.write, region)) {
      note_race("an atomic", "a write", byte.write, region, start + i, site);
    }
  }
}

void atomic_write(volatile void* address, const void* value, Size size) {
  communicates = true;
  unsigned char* start = (unsigned char*)address;
  Site site{__builtin_return_address(0)};
  const Region* region = sanitizing ? region_of(address, size, "atomic access", site) : nullptr;
  bool changed = memcmp(start, value, size);
  memcpy(start, value, size);
  if (!region) return;
  region_near(address)->is_written = true;
  Moment fence = release();
  History* history = history_of(region, start);
  for (Size i = 0; i < size; ++i) {
    History& byte = history[i];
    if (changed && !region->is_volatile && is_unordered(byte.read, region)) {
      note_race("an atomic", "a read", byte.read, region, start + i, site);
    }
    // A write of what was there anyway still undoes an atomic that it may follow.
    if (changed && !byte.changed && !region->is_volatile && is_unordered(byte.write, region)) {
      note_race("an atomic", "a write", byte.write, region, start + i, site);
    }
    // Whoever sees a flag comes after the flag too.
    if (changed && !is_unordered(byte.atomic, region)) byte.atomic = fence.block ? fence : now();
    byte.is_flag |= fence.block != 0;
  }
}

void note_volatile(const volatile void* address) {
  if (Region* region = region_near(address)) region->is_volatile = true;
}

void before_update(void* address, Size size, int line) {
  if (!region_near(address)) return;
  meet_active_lanes(line);
  on_write(address, size, {nullptr, line});
}

// Correct kernels write one value from many threads, so only a write that changes something counts.
void judge_last_write() {
  const Region* region = last_write.region;
  if (!region) return;
  last_write.region = nullptr;
  unsigned char* address = last_write.address;
  bool changed = memcmp(address, last_write.old.data(), last_write.old.size());
  History* history = history_of(region, address);
  Moment fence = region->is_volatile ? release() : Moment{};
  bool is_flag = fence.block != 0;
  for (Size i = 0; i < last_write.old.size(); ++i) {
    History& byte = history[i];
    if (changed && is_unordered(byte.write, region)) {
      note_race("a write", "a write", byte.write, region, address + i, last_write.site);
    } else if (changed && !is_flag && is_unordered(byte.read, region)) {
      note_race("a write", "a read", byte.read, region, address + i, last_write.site);
    } else if (changed && is_unordered(byte.atomic, region)) {
      note_race("a write", "an atomic", byte.atomic, region, address + i, last_write.site);
    }
    byte.write = is_flag ? fence : now();
    byte.is_flag = is_flag;
    byte.changed = changed;
  }
}

void forget_accesses() {
  for (Shadow& shadow : shadows) free(shadow.bytes);
  shadows.clear();
}

void report_race() {
  if (!first_race.empty()) report("race", line_for(first_race_site), first_race);
}

#define CALLER Site{__builtin_return_address(0)}
#define ACCESSES_OF(size)                                                         \
  void __tsan_read##size(void* address) { on_read(address, size, CALLER); }       \
  void __tsan_write##size(void* address) { on_write(address, size, CALLER); }     \
  void __tsan_unaligned_read##size(void* address) { on_read(address, size, CALLER); } \
  void __tsan_unaligned_write##size(void* address) { on_write(address, size, CALLER); }

extern "C" {

ACCESSES_OF(1)
ACCESSES_OF(2)
ACCESSES_OF(4)
ACCESSES_OF(8)
ACCESSES_OF(16)
void __tsan_read_range(void* address, Size size) { on_read(address, size, CALLER); }
void __tsan_write_range(void* address, Size size) { on_write(address, size, CALLER); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}

// Clang copies and fills structures through these.
void* __tsan_memcpy(void* to, void* from, Size size) {
  on_read(from, size, CALLER);
  on_write(to, size, CALLER);
  return memmove(to, from, size);
}
void* __tsan_memset(void* to, int byte, Size size) {
  on_write(to, size, CALLER);
  return memset(to, byte, size);
}

void __ubsan_handle_type_mismatch_v1(const Check* check, void* address) {
  // A thread's own variables are registers on a GPU, which have no alignment.
  if (const Region* region = region_near(address)) {
    std::string place = region->place(address);
    fail(check->kernel_line(),
         format("misaligned address: a %s %s", check->type->name, place.c_str()).c_str());
  }
}

void __ubsan_handle_out_of_bounds(const Check* check, void*) {
  if (bounds_reported) return;
  bounds_reported = true;
  report("bounds", check->kernel_line(),
         format("out-of-bounds index into a %s, %s", check->type->name, running_thread().c_str()));
}

}  // extern "C"

}  // namespace goldtest
