// Runs the threads of a grid on one processor. Each is a fiber that runs until it has to wait.
//
// A warp goes as far as it can before the next one starts, which is the least kind to a kernel that
// lacks a barrier.
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstring>
#include <utility>

#include "launcher.h"

namespace goldtest {

Position position;

namespace {

constexpr Size kStack = 1 << 20, kStackGuard = 1 << 16;
// After so many meetings the other warps get a turn, in case this one is polling for them.
constexpr int kMeetingsInATurn = 4096;

enum class State { kReady, kAtBarrier, kAtNamedBarrier, kWaitingForMask, kWaitingForActive, kDone };

struct Thread {
  Index index;
  int number;
  State state;
  bool has_returned;
  uint32_t fences;
  // What it waits with.
  int line;
  bool vote;
  unsigned barrier_name, barrier_count;
  Lanes mask;
  const void* value;
  Size size;
  // ucontext starts a fiber, but makes a system call at each switch, and _longjmp does not.
  bool started = false;
  jmp_buf resume;
};

struct Warp {
  Thread* threads;
  int width;
  uint32_t meetings;
  Lanes met;
  alignas(64) unsigned char values[kWarpSize * kLargestValue];
};

Entry entry;
Cell* arguments;
Order order;
std::vector<Thread> threads;
std::vector<Warp> warps;
Thread* running;
jmp_buf scheduler;
uint32_t blocks_run = 0, barriers_passed = 0;
int votes;

// 0, 1, ... count - 1, in the current order.
std::vector<Size> in_order(Size count) {
  static uint64_t random = 1;
  std::vector<Size> numbers(count);
  for (Size i = 0; i < count; ++i) {
    numbers[i] = order == Order::kDescending ? count - 1 - i : i;
    if (order == Order::kShuffled) {
      random = random * 6364136223846793005u + 1442695040888963407u;
      std::swap(numbers[i], numbers[(random >> 33) % (i + 1)]);
    }
  }
  return numbers;
}

Index index_of(Size number, Index size) {
  return {unsigned(number % size.x), unsigned(number / size.x % size.y),
          unsigned(number / size.x / size.y)};
}

// --- Fibers ---

void wait(State state, int line) {
  judge_last_write();
  running->state = state;
  running->line = line;
  if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

// A fiber serves the same thread of every block.
void fiber() {
  for (;;) {
    entry(arguments);
    wait(State::kDone, 0);
  }
}

[[noreturn]] void start_fiber() {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* stack = mmap(nullptr, kStack, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (stack == MAP_FAILED) unsupported(0, "memory for the stacks of so many threads");
  mprotect(stack, kStackGuard, PROT_NONE);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = kStack;
  makecontext(&context, fiber, 0);
  setcontext(&context);
  __builtin_unreachable();
}

void run(Thread& thread) {
  running = &thread;
  position.thread_index = thread.index;
  position.lane = thread.number % kWarpSize;
  if (_setjmp(scheduler)) return;
  if (running->started) _longjmp(running->resume, 1);
  running->started = true;
  start_fiber();
}

// --- Warps ---

template <class Test>
Lanes lanes_that(const Warp& warp, Test test) {
  Lanes lanes = 0;
  for (int lane = 0; lane < warp.width; ++lane) {
    if (test(warp.threads[lane])) lanes |= Lanes(1) << lane;
  }
  return lanes;
}

// The lanes of a mask of which all have arrived or ended; else none.
Lanes complete_mask(const Warp& warp) {
  Lanes alive = lanes_that(warp, [](const Thread& t) { return t.state != State::kDone; });
  for (int lane = 0; lane < warp.width; ++lane) {
    const Thread& first = warp.threads[lane];
    if (first.state != State::kWaitingForMask) continue;
    Lanes arrived = lanes_that(warp, [&](const Thread& t) {
      return t.state == first.state && t.mask == first.mask && t.size == first.size;
    });
    if (arrived == (first.mask & alive)) return arrived;
  }
  return 0;
}

// The lanes that are furthest behind in the source. Letting them go first makes branches rejoin.
Lanes hindmost_lanes(const Warp& warp) {
  const Thread* last = nullptr;
  for (int lane = 0; lane < warp.width; ++lane) {
    const Thread& thread = warp.threads[lane];
    if (thread.state != State::kWaitingForActive) continue;
    if (!last || std::pair(thread.line, thread.size) < std::pair(last->line, last->size)) {
      last = &thread;
    }
  }
  if (!last) return 0;
  return lanes_that(warp, [&](const Thread& t) {
    return t.state == last->state && t.line == last->line && t.size == last->size;
  });
}

// Lets one group of waiting lanes go on, with each other's values. False if none can.
bool hold_meeting(Warp& warp) {
  Lanes lanes = complete_mask(warp);
  if (!lanes) lanes = hindmost_lanes(warp);
  if (!lanes) return false;
  Size size = warp.threads[__builtin_ctz(lanes)].size;
  memset(warp.values, kPoison, kWarpSize * size);
  for (int lane = 0; lane < warp.width; ++lane) {
    if (!(lanes >> lane & 1)) continue;
    Thread& thread = warp.threads[lane];
    if (size) memcpy(warp.values + lane * size, thread.value, size);
    thread.state = State::kReady;
  }
  warp.met = lanes;
  ++warp.meetings;
  return true;
}

// Returns whether the warp could go further.
bool take_turn(Warp& warp) {
  std::vector<Size> lanes = in_order(warp.width);
  for (int meetings = 0; meetings < kMeetingsInATurn; ++meetings) {
    for (Size lane : lanes) {
      if (warp.threads[lane].state == State::kReady) run(warp.threads[lane]);
    }
    if (!hold_meeting(warp)) return false;
  }
  return true;
}

Meeting meet(State state, int line, const void* value, Size size) {
  running->value = value;
  running->size = size;
  wait(state, line);
  const Warp& warp = warps[running->number / kWarpSize];
  return {warp.met, warp.values};
}

// --- Blocks ---

[[noreturn]] void stop_at_barrier(const Thread& waiting, const Thread& absent) {
  int arrived = 0;
  for (const Thread& thread : threads) {
    arrived += thread.state == State::kAtBarrier && thread.line == waiting.line;
  }
  std::string instead =
      absent.state == State::kDone ? "has ended" : format("waits at line %d", absent.line);
  stop("barrier", waiting.line,
       format("only %d of the %zu threads of block %s reach a barrier: thread %s %s", arrived,
              threads.size(), describe(position.block_index).c_str(), describe(absent.index).c_str(),
              instead.c_str()));
}

// Called when no thread can run. Lets the threads of one named barrier pass; false if none waits.
bool pass_named_barrier() {
  const Thread* stuck = nullptr;
  for (Size each : in_order(warps.size())) {
    const Thread& first = *warps[each].threads;
    if (first.state != State::kAtNamedBarrier) continue;
    std::vector<Thread*> arrived;
    for (Size number : in_order(warps.size())) {
      for (int lane = 0; lane < warps[number].width; ++lane) {
        Thread& thread = warps[number].threads[lane];
        if (thread.state == first.state && thread.barrier_name == first.barrier_name) arrived.push_back(&thread);
      }
    }
    stuck = &first;
    if (arrived.size() < first.barrier_count) continue;
    // If more have come than it counts, the first to come pass together.
    arrived.resize(first.barrier_count);
    for (Thread* thread : arrived) {
      running = thread;
      release();
      thread->state = State::kReady;
    }
    return true;
  }
  if (!stuck) return false;
  stop("barrier", stuck->line,
       format("fewer than the %u threads that barrier %u waits for reach it, in block %s",
              stuck->barrier_count, stuck->barrier_name, describe(position.block_index).c_str()));
}

// Called when no thread can run. Lets all pass their barrier; false if all have ended.
bool pass_barrier() {
  const Thread* waiting = nullptr;
  for (const Thread& thread : threads) {
    if (thread.state == State::kWaitingForMask) {
      position.thread_index = thread.index;
      stop("barrier", thread.line,
           format("some lanes of the mask 0x%08x never reach the warp function that waits for "
                  "them, %s", thread.mask, running_thread().c_str()));
    }
    if (thread.state == State::kAtBarrier && !waiting) waiting = &thread;
  }
  if (!waiting) return false;
  for (const Thread& thread : threads) {
    if (thread.has_returned) continue;
    if (thread.state != State::kAtBarrier || thread.line != waiting->line) {
      stop_at_barrier(*waiting, thread);
    }
  }
  votes = 0;
  for (Thread& thread : threads) {
    if (thread.has_returned) continue;
    votes += thread.vote;
    thread.state = State::kReady;
  }
  ++barriers_passed;
  return true;
}

void run_block() {
  ++blocks_run;
  begin_shared_memory();
  for (Thread& thread : threads) {
    thread.state = State::kReady;
    thread.has_returned = false;
  }
  bool unfinished;
  do {
    unfinished = false;
    for (Size warp : in_order(warps.size())) unfinished |= take_turn(warps[warp]);
  } while (unfinished || pass_named_barrier() || pass_barrier());
  end_shared_memory();
}

void make_threads(Index block) {
  int count = block.x * block.y * block.z;
  threads.resize(count);
  warps.resize((count + kWarpSize - 1) / kWarpSize);
  for (int number = 0; number < count; ++number) {
    threads[number].number = number;
    threads[number].index = index_of(number, block);
    Warp& warp = warps[number / kWarpSize];
    if (warp.width++ == 0) warp.threads = &threads[number];
  }
}

}  // namespace

void run_grid(Entry kernel, Cell* cells, Index grid, Index block, Order chosen) {
  entry = kernel;
  arguments = cells;
  order = chosen;
  position.grid_size = grid;
  position.block_size = block;
  if (threads.empty()) make_threads(block);
  for (Size number : in_order(Size(grid.x) * grid.y * grid.z)) {
    position.block_index = index_of(number, grid);
    run_block();
  }
}

Moment now() {
  const Warp& warp = warps[running->number / kWarpSize];
  return {blocks_run, barriers_passed, warp.meetings, running->fences, uint16_t(running->number)};
}

void count_fence() { ++running->fences; }

void leave_block() { running->has_returned = true; }

int barrier(int line, bool vote) {
  running->vote = vote;
  wait(State::kAtBarrier, line);
  return votes;
}

void named_barrier(unsigned name, unsigned count, int line) {
  if (count == 0 || count % kWarpSize) fail(line, "a named barrier must count whole warps");
  running->barrier_name = name;
  running->barrier_count = count;
  note_fence(false);
  wait(State::kAtNamedBarrier, line);
  acquire();
}

Meeting meet_lanes(Lanes mask, int line, const void* value, Size size) {
  if (!(mask >> position.lane & 1)) {
    fail(line, format("lane %d calls a warp function, but is not in its mask 0x%08x",
                      position.lane, mask).c_str());
  }
  running->mask = mask;
  return meet(State::kWaitingForMask, line, value, size);
}

Meeting meet_active_lanes(int line, const void* value, Size size) {
  return meet(State::kWaitingForActive, line, value, size);
}

}  // namespace goldtest
