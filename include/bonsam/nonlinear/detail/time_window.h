#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"

namespace bonsam::detail {

/// The time stamps of a fixed-lag smoother, and which of them have expired.
class BONSAM_EXPORT TimeWindow {
 public:
  /// A variable expires when either limit is passed.
  struct Length {
    double lag = std::numeric_limits<double>::infinity();
    std::optional<std::size_t> count;
  };

  /// Sets stamps, and takes them back unless it is committed.
  class Change {
   public:
    explicit Change(TimeWindow& window) : window_(&window), latest_(window.latest_) {}
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change();

    /// Each key at most once.
    void stamp(Key key, double time);
    void commit() noexcept { window_ = nullptr; }

   private:
    TimeWindow* window_;
    std::optional<double> latest_;
    std::vector<std::pair<Key, std::optional<double>>> earlier_;
  };

  explicit TimeWindow(const Length& length, std::optional<double> latest = {}) : length_(length), latest_(latest) {}

  [[nodiscard]] const Length& length() const { return length_; }
  /// The latest stamp ever set.
  [[nodiscard]] std::optional<double> latest() const { return latest_; }
  [[nodiscard]] const std::map<Key, double>& stamps() const { return stamps_; }
  [[nodiscard]] const std::set<Key>& kept() const { return kept_; }

  /// Oldest first. Cost: their number.
  [[nodiscard]] KeyVector expired() const;

  void keep(Key key);
  void release(Key key);
  void forget(Key key) noexcept;

 private:
  using Queue = std::set<std::pair<double, Key>>;

  [[nodiscard]] bool isAloneAtItsTime(Queue::const_iterator entry) const noexcept;
  void enqueue(double time, Key key);
  /// Empty if the key is not queued.
  Queue::node_type dequeue(double time, Key key) noexcept;
  void restamp(Key key, double time) noexcept;
  void unstamp(Key key) noexcept;

  Length length_;
  std::optional<double> latest_;
  std::map<Key, double> stamps_;
  std::set<Key> kept_;
  Queue queue_;  // The stamped variables that are not kept.
  std::size_t distinctTimes_ = 0;
};

}  // namespace bonsam::detail
