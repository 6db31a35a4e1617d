// The reply: findings, and the buffers after them.
#include <unistd.h>

#include <cstdarg>
#include <cstdio>

#include "launcher.h"

namespace goldtest {
namespace {

FILE* reply;
std::vector<std::string> reported;

}  // namespace

std::string format(const char* pattern, ...) {
  char text[1024];
  va_list values;
  va_start(values, pattern);
  vsnprintf(text, sizeof text, pattern, values);
  va_end(values);
  return text;
}

std::string describe(Index index) { return format("(%u, %u, %u)", index.x, index.y, index.z); }

std::string running_thread() {
  return "in thread " + describe(position.thread_index) + " of block " + describe(position.block_index);
}

void open_reply() {
  // A kernel's printf must not end up in the reply.
  reply = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void report(const char* kind, int line, const std::string& message) {
  for (const std::string& earlier : reported) {
    if (earlier == message) return;
  }
  reported.push_back(message);
  fprintf(reply, "%s %d %s\n", kind, line, message.c_str());
}

void reply_with_bytes(const void* bytes, Size size) { fwrite(bytes, 1, size, reply); }

void finish() {
  fflush(nullptr);
  _exit(0);
}

void stop(const char* kind, int line, const std::string& message) {
  report(kind, line, message);
  finish();
}

void fail(int line, const char* message) {
  stop("error", line, message + (", " + running_thread()));
}

void unsupported(int line, const char* what) { stop("unsupported", line, what); }

}  // namespace goldtest
