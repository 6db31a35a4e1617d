// Global, shared and local memory, with guard bands, and the faults that a GPU would raise.
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "launcher.h"

namespace goldtest {

namespace {

// Farther than a 32-bit index of floats goes, so that a stray access hits no other buffer.
constexpr Size kReach = Size(1) << 34;
const Size kPage = sysconf(_SC_PAGESIZE);

std::vector<Region*> regions;

struct SharedArray {
  const char* name;
  int line;
  Region* region;
};
std::vector<SharedArray> shared_arrays;
Size dynamic_size = 0;
Region* dynamic_region = nullptr;

// These bytes make floats of ordinary size, to which adding something makes a difference. Bands
// differ, or a copy that runs past the ends of two buffers would go unseen.
const unsigned char* band(Size salt) {
  static std::vector<unsigned char> cycle;
  while (cycle.size() < 2 * kPage + 11) cycle.push_back(0x38 + cycle.size() % 11);
  return cycle.data() + salt % 11;
}

Size salt_of(const Region* region) {
  Size index = 0;
  while (regions[index] != region) ++index;
  return index;
}

std::string outside(const std::string& name, long byte, Size size) {
  if (byte < 0) return format("before the start of %s, at byte %ld", name.c_str(), byte);
  return format("past the end of %s, at byte %ld of %zu", name.c_str(), byte, size);
}

// The offset from `data` of the nearest byte that changed in either band. False if none did.
bool find_breach(const unsigned char* data, Size size, Size before, Size after,
                 const unsigned char* expected, long* byte) {
  if (memcmp(data + size, expected, after)) {
    for (*byte = size; data[*byte] == expected[*byte - size];) ++*byte;
    return true;
  }
  if (memcmp(data - before, expected, before)) {
    for (*byte = -1; data[*byte] == expected[*byte + before];) --*byte;
    return true;
  }
  return false;
}

// Only the first is reported, since every thread is likely to make the same mistake.
bool local_breach_reported = false;

void on_signal(int number, siginfo_t* details, void*) {
  if (number == SIGFPE) {
    stop("division", 0, "an integer is divided by zero, or the least by -1, " + running_thread());
  }
  std::string message = "an illegal memory access was encountered";
  if (Region* region = region_near(details->si_addr)) {
    message += ": " + region->place(details->si_addr);
  }
  fail(0, message.c_str());
}

}  // namespace

Region* new_region(const std::string& name, Size size, bool shared) {
  Size band_after = kPage + -size % kPage;
  Size usable = kPage + size + band_after;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  // A limit on the address space shortens the reach.
  for (Size reach = kReach; reach >= kPage; reach /= 1024) {
    void* whole = mmap(nullptr, reach + usable + reach, PROT_NONE, flags, -1, 0);
    if (whole == MAP_FAILED) continue;
    unsigned char* start = static_cast<unsigned char*>(whole) + reach;
    if (mprotect(start, usable, PROT_READ | PROT_WRITE)) break;
    memcpy(start, band(regions.size()), kPage);
    memcpy(start + kPage + size, band(regions.size()), band_after);
    regions.push_back(new Region{name, start + kPage, size, shared, band_after, reach});
    return regions.back();
  }
  unsupported(0, "as much memory as the kernel needs");
}

bool Region::is_near(const volatile void* address) const {
  return uintptr_t(address) - uintptr_t(data - reach) < reach + size + reach;
}

std::string Region::place(const volatile void* address) const {
  long byte = intptr_t(address) - intptr_t(data);
  if (byte < 0 || Size(byte) >= size) return outside(name, byte, size);
  return format("at byte %ld of %s", byte, name.c_str());
}

void Region::check_bands() const {
  long byte;
  if (find_breach(data, size, kPage, band_after, band(salt_of(this)), &byte)) {
    report("bounds", 0, "out-of-bounds write " + place(data + byte));
  }
}

Region* region_near(const volatile void* address) {
  for (Region* region : regions) {
    if (region->is_near(address)) return region;
  }
  return nullptr;
}

// --- Shared memory. Blocks run one after the other, so they can all use the same. ---

void* shared_memory(const char* name, int line, Size size) {
  for (const SharedArray& array : shared_arrays) {
    if (array.name == name && array.line == line) return array.region->data;
  }
  Region* region = new_region(format("the shared array %s", name), size, true);
  memset(region->data, kPoison, size);
  shared_arrays.push_back({name, line, region});
  return region->data;
}

void set_dynamic_shared_size(Size size) { dynamic_size = size; }

void* dynamic_shared_memory() {
  if (!dynamic_region) {
    dynamic_region = new_region("dynamic shared memory", dynamic_size, true);
    memset(dynamic_region->data, kPoison, dynamic_size);
  }
  return dynamic_region->data;
}

// Each region has a window of addresses, and starts in the middle of it. The first holds none.
constexpr unsigned kWindow = 1 << 22;

unsigned shared_address(const void* pointer) {
  const Region* region = region_near(pointer);
  if (!region || !region->shared) return 0;
  return (salt_of(region) + 1) * kWindow + kWindow / 2 + (intptr_t(pointer) - intptr_t(region->data));
}

void* shared_pointer(unsigned address) {
  Size index = address / kWindow - 1;
  if (index >= regions.size() || !regions[index]->shared) return nullptr;
  return regions[index]->data + (long(address % kWindow) - kWindow / 2);
}

void begin_shared_memory() {
  for (Region* region : regions) {
    if (region->shared) memset(region->data, kPoison, region->size);
  }
}

void end_shared_memory() {
  for (Region* region : regions) {
    if (region->shared) region->check_bands();
  }
}

// --- Local memory ---

void open_local(void* data, Size size) {
  unsigned char* bytes = static_cast<unsigned char*>(data);
  memcpy(bytes - kLocalBand, band(size), kLocalBand);
  memset(bytes, kPoison, size);
  memcpy(bytes + size, band(size), kLocalBand);
}

void close_local(const void* data, Size size, const char* name) {
  long byte;
  const unsigned char* bytes = static_cast<const unsigned char*>(data);
  if (!local_breach_reported && find_breach(bytes, size, kLocalBand, kLocalBand, band(size), &byte)) {
    local_breach_reported = true;
    report("bounds", 0, "out-of-bounds write " + outside(format("the local array %s", name), byte, size));
  }
}

// --- Faults ---

void catch_signals() {
  // The fault may be that a thread's stack is full.
  static char room[1 << 17];
  stack_t stack = {};
  stack.ss_sp = room;
  stack.ss_size = sizeof room;
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (int number : {SIGSEGV, SIGBUS, SIGFPE}) sigaction(number, &action, nullptr);
}

}  // namespace goldtest
