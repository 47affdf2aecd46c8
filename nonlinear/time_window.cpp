#include "bonsam/nonlinear/detail/time_window.h"

#include <algorithm>
#include <iterator>

namespace bonsam::detail {

TimeWindow::Change::~Change() {
  if (window_ == nullptr) return;
  for (const auto& [key, time] : earlier_) time ? window_->restamp(key, *time) : window_->unstamp(key);
  window_->latest_ = latest_;
}

void TimeWindow::Change::stamp(Key key, double time) {
  TimeWindow& window = *window_;
  if (const auto found = window.stamps_.find(key); found != window.stamps_.end()) {
    earlier_.emplace_back(key, found->second);
    window.restamp(key, time);
  } else {
    earlier_.emplace_back(key, std::nullopt);
    window.stamps_.emplace(key, time);
    if (window.kept_.count(key) == 0) window.enqueue(time, key);
  }
  window.latest_ = std::max(window.latest_.value_or(time), time);
}

KeyVector TimeWindow::expired() const {
  KeyVector keys;
  std::size_t timesLeft = distinctTimes_;
  for (auto entry = queue_.begin(); entry != queue_.end(); --timesLeft) {
    const double time = entry->first;
    if (time >= *latest_ - length_.lag && timesLeft <= length_.count.value_or(timesLeft)) break;
    for (; entry != queue_.end() && entry->first == time; ++entry) keys.push_back(entry->second);
  }
  return keys;
}

void TimeWindow::keep(Key key) {
  kept_.insert(key);
  if (const auto found = stamps_.find(key); found != stamps_.end()) dequeue(found->second, key);
}

void TimeWindow::release(Key key) {
  if (kept_.count(key) == 0) return;
  if (const auto found = stamps_.find(key); found != stamps_.end()) enqueue(found->second, key);
  kept_.erase(key);
}

void TimeWindow::forget(Key key) noexcept {
  unstamp(key);
  kept_.erase(key);
}

bool TimeWindow::isAloneAtItsTime(Queue::const_iterator entry) const noexcept {
  const auto next = std::next(entry);
  return (entry == queue_.begin() || std::prev(entry)->first != entry->first) &&
         (next == queue_.end() || next->first != entry->first);
}

void TimeWindow::enqueue(double time, Key key) {
  if (isAloneAtItsTime(queue_.emplace_hint(queue_.end(), time, key))) ++distinctTimes_;
}

TimeWindow::Queue::node_type TimeWindow::dequeue(double time, Key key) noexcept {
  const auto entry = queue_.find({time, key});
  if (entry == queue_.end()) return {};
  if (isAloneAtItsTime(entry)) --distinctTimes_;
  return queue_.extract(entry);
}

/// The entry's node is reused, so that a change can be taken back without allocating.
void TimeWindow::restamp(Key key, double time) noexcept {
  Queue::node_type node = dequeue(std::exchange(stamps_.find(key)->second, time), key);
  if (node.empty()) return;
  node.value().first = time;
  if (isAloneAtItsTime(queue_.insert(std::move(node)).position)) ++distinctTimes_;
}

void TimeWindow::unstamp(Key key) noexcept {
  const auto found = stamps_.find(key);
  if (found == stamps_.end()) return;
  dequeue(found->second, key);
  stamps_.erase(found);
}

}  // namespace bonsam::detail
