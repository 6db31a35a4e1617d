// What orders the accesses of two threads: a barrier, a meeting of their warp, or a fence and a flag.
//
// A flag is an atomic or volatile write after a fence. It releases what came before that fence. A
// thread that reads a flag acquires all that has been released so far, by whichever flag. A named
// barrier counts as a fence, a flag and a read of it.
#include <map>
#include <tuple>

#include "launcher.h"

namespace goldtest {

bool communicates = false, needs_following = false;

namespace {

// Counts the flags that have been raised.
using Time = uint64_t;

struct Fence {
  Moment moment;
  bool is_for_grid;
};
// The running block's fences that no flag has followed, and the last fence, of each thread.
std::map<uint16_t, std::vector<Fence>> pending;
std::map<uint16_t, Moment> last_fence;

// What has been released of a block, a warp or a thread: all that has a smaller count.
enum class Party { kBlock, kWarp, kThread };
struct Release {
  uint32_t count;
  Time time;
};
using Releaser = std::tuple<uint32_t, Party, int, bool>;
std::map<Releaser, std::vector<Release>> releases;
Time present_time = 0;

struct Acquisition {
  Moment moment;
  Time time;
};
// Those of the running block, whose number is `block_of_flags`.
std::vector<Acquisition> acquisitions;
uint32_t block_of_flags = 0;

void enter_block() {
  if (block_of_flags == now().block) return;
  block_of_flags = now().block;
  pending.clear();
  last_fence.clear();
  acquisitions.clear();
}

// Calls `visit` with each party that a moment belongs to, and that party's count.
template <class Visit>
void for_each_party(Moment moment, bool is_for_grid, Visit visit) {
  visit({moment.block, Party::kBlock, 0, is_for_grid}, moment.barriers);
  visit({moment.block, Party::kWarp, moment.thread / kWarpSize, is_for_grid}, moment.meetings);
  visit({moment.block, Party::kThread, moment.thread, is_for_grid}, moment.fences);
}

// For a moment of the running block.
bool is_ordered_by_waiting(Moment earlier) {
  Moment present = now();
  if (earlier.thread == present.thread || earlier.barriers != present.barriers) return true;
  bool same_warp = earlier.thread / kWarpSize == present.thread / kWarpSize;
  return same_warp && earlier.meetings != present.meetings;
}

bool is_ordered_by_a_flag(Moment earlier) {
  enter_block();
  auto known = acquisitions.rbegin();
  while (known != acquisitions.rend() && !is_ordered_by_waiting(known->moment)) ++known;
  if (known == acquisitions.rend()) return false;
  bool found = false;
  for_each_party(earlier, earlier.block != now().block, [&](Releaser party, uint32_t count) {
    auto released = releases.find(party);
    if (released == releases.end()) return;
    for (const Release& each : released->second) {
      found |= count < each.count && each.time <= known->time;
    }
  });
  return found;
}

}  // namespace

bool is_ordered(Moment earlier, bool in_shared_memory) {
  if (earlier.block == 0) return true;
  bool waited = earlier.block == now().block ? is_ordered_by_waiting(earlier) : in_shared_memory;
  return waited || (!releases.empty() && is_ordered_by_a_flag(earlier));
}

void follow_accesses() { needs_following = true; }

void memory_fence(bool is_for_grid) {
  communicates = true;
  note_fence(is_for_grid);
}

void note_fence(bool is_for_grid) {
  judge_last_write();
  enter_block();
  last_fence[now().thread] = now();
  count_fence();
  pending[now().thread].push_back({now(), is_for_grid});
}

Moment release() {
  enter_block();
  // Another thread's fence serves too, if a barrier lies between it and this flag.
  Moment last{};
  for (const auto& [thread, moment] : last_fence) {
    if (is_ordered_by_waiting(moment) && (!last.block || thread == now().thread)) last = moment;
  }
  if (!last.block) return {};
  ++present_time;
  auto note = [](Releaser party, uint32_t count) {
    std::vector<Release>& earlier = releases[party];
    if (earlier.empty() || earlier.back().count < count) earlier.push_back({count, present_time});
  };
  for (auto& [thread, fences] : pending) {
    auto fence = fences.begin();
    for (; fence != fences.end() && is_ordered_by_waiting(fence->moment); ++fence) {
      for_each_party(fence->moment, false, note);
      if (fence->is_for_grid) for_each_party(fence->moment, true, note);
    }
    fences.erase(fences.begin(), fence);
  }
  return last;
}

void acquire() {
  enter_block();
  acquisitions.push_back({now(), present_time});
}

void forget_flags() { releases.clear(); }

}  // namespace goldtest
