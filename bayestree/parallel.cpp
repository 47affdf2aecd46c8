#include "bayestree/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>

namespace bonsam::bayestree {

void parallelFor(int count, void (*body)(const void* context, int index), const void* context) {
  // Shares are claimed one by one, so the caller does them all if no worker wakes in time.
  std::atomic<int> next{0};
  const auto work = [&](int) {
    for (int i = next++; i < count; i = next++) body(context, i);
  };
  // Isolation keeps a waiting thread from starting unrelated tasks of the caller's, who may hold a lock.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(0, std::min(count, tbb::this_task_arena::max_concurrency()), work, tbb::simple_partitioner());
  });
}

struct Threads::Arena : tbb::task_arena {
  using tbb::task_arena::task_arena;
};

Threads::Threads(int most) : most_(most) {}

Threads::~Threads() = default;

int Threads::count() const {
  if (most_ == 1) return 1;
  const int available = tbb::this_task_arena::max_concurrency();
  return most_ == 0 ? available : std::min(most_, available);
}

void Threads::run(const std::function<void()>& work) {
  if (count() == tbb::this_task_arena::max_concurrency()) {
    work();
    return;
  }
  if (!arena_) arena_ = std::make_unique<Arena>(most_);
  arena_->execute(work);
}

}  // namespace bonsam::bayestree
