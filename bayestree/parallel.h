#pragma once

#include <functional>
#include <memory>

namespace bonsam::bayestree {

/// Calls `body(context, i)` for each i below `count` on the threads of the present arena. Lower i start first.
void parallelFor(int count, void (*body)(const void* context, int index), const void* context);

template <class Body>
void parallelFor(int count, const Body& body) {
  parallelFor(
      count, [](const void* context, int i) { (*static_cast<const Body*>(context))(i); }, &body);
}

/// The threads that a solver may use: those of its caller's task arena, or fewer.
class Threads {
 public:
  /// @param most 0 for no limit.
  explicit Threads(int most);
  Threads(const Threads& other) : Threads(other.most_) {}
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  [[nodiscard]] int count() const;
  /// Runs `work`, inside which `parallelFor` may be called.
  void run(const std::function<void()>& work);

 private:
  struct Arena;
  int most_;
  std::unique_ptr<Arena> arena_;  // Only where the caller's has too many.
};

}  // namespace bonsam::bayestree
