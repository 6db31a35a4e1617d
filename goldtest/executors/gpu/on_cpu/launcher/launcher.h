// What the parts of the launcher share. main.cc describes the program.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "../include/goldtest_runtime.h"

namespace goldtest {

// --- report.cc ---

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));
std::string describe(Index index);
// "in thread (1, 0, 0) of block (0, 0, 0)"
std::string running_thread();

void open_reply();
// Adds a finding to the reply. running.py lists the kinds. `line` is of the kernel's source, or 0.
void report(const char* kind, int line, const std::string& message);
void reply_with_bytes(const void* bytes, Size size);
[[noreturn]] void finish();
// Reports a finding after which the kernel cannot go on.
[[noreturn]] void stop(const char* kind, int line, const std::string& message);

// --- memory.cc ---

// Memory between two guard bands, amid addresses that fault.
struct Region {
  std::string name;
  unsigned char* data;
  Size size;
  bool shared;
  Size band_after, reach;

  bool is_near(const volatile void* address) const;
  // "past the end of NAME, at byte 24 of 24"
  std::string place(const volatile void* address) const;
  void check_bands() const;
};

Region* new_region(const std::string& name, Size size, bool shared);
Region* region_near(const volatile void* address);
void set_dynamic_shared_size(Size size);
void begin_shared_memory();
void end_shared_memory();
void catch_signals();

extern bool used_atomics, used_fences;

// --- threads.cc ---

enum class Order { kAscending, kDescending, kShuffled };
using Entry = void (*)(Cell*);

void run_grid(Entry entry, Cell* arguments, Index grid, Index block, Order order);

// When the running thread is: how many blocks, barriers and meetings of its warp have passed.
struct Moment {
  uint32_t block, barriers, meetings;
  uint16_t thread;
};
Moment now();

// --- sanitizer.cc ---

extern bool sanitizing;
void check_bounds(const volatile void* address, Size size, const char* verb);
// Must be called before another thread runs.
void judge_last_write();
void forget_accesses();
void report_race();

}  // namespace goldtest
