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
  bool is_volatile = false;
  // In any order of threads so far. The reads of a mere input need no history.
  bool is_written = false;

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

// --- threads.cc ---

enum class Order { kAscending, kDescending, kShuffled };
using Entry = void (*)(Cell*);

void run_grid(Entry entry, Cell* arguments, Index grid, Index block, Order order);

// When the running thread is: how many blocks, barriers, meetings of its warp and fences of its own
// have passed.
struct Moment {
  uint32_t block, barriers, meetings, fences;
  uint16_t thread;
};
Moment now();
void count_fence();

// --- ordering.cc ---

// Whether the kernel has used an atomic or a fence.
extern bool communicates;
// Whether it has done anything whose races only the sanitizer finds.
extern bool needs_following;
// Whether an earlier access comes before what the running thread does now, in every order.
bool is_ordered(Moment earlier, bool in_shared_memory);
// The running thread passes a fence, of the grid or of its block.
void note_fence(bool is_for_grid);
// The running thread raises a flag. Gives its last fence, or a block of 0 if it has had none.
Moment release();
// The running thread has seen a flag.
void acquire();
void forget_flags();

// --- sanitizer.cc ---

extern bool sanitizing;
// Must be called before another thread runs.
void judge_last_write();
void forget_accesses();
void report_race();

}  // namespace goldtest
