#pragma once

#include <gtest/gtest.h>
#include <pthread.h>

namespace bonsam::test {

/// Runs `work` on a thread with a stack of 256 KB, which recursion through a deep tree would overflow.
inline void runOnSmallStack(void (*work)()) {
  pthread_attr_t attributes;
  ASSERT_EQ(pthread_attr_init(&attributes), 0);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{256} * 1024), 0);
  const auto start = [](void* function) -> void* {
    (*static_cast<void (**)()>(function))();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, start, static_cast<void*>(&work)), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace bonsam::test
