#include "bonsam/io/window_checkpoint.h"

#include <cmath>
#include <string>
#include <utility>

#include "nonlinear/solver_access.h"

namespace bonsam {
namespace {

using detail::TimeWindow;
using nonlinear::SolverAccess;

constexpr const char* kWindowAttachment = "bonsam.window";
constexpr const char* kWaitingAttachment = "bonsam.window.waiting";

std::string encodeWindow(const TimeWindow& window) {
  ByteWriter out;
  out.write(window.length().lag, window.length().count, window.latest(), window.stamps(),
            KeyVector(window.kept().begin(), window.kept().end()));
  return std::move(out).bytes();
}

TimeWindow decodeWindow(const std::string& bytes, const ISAM2& solver) {
  TimeWindow::Length length;
  std::optional<double> latest;
  IncrementalFixedLagSmoother::KeyTimestampMap stamps;
  KeyVector kept;
  ByteReader in(bytes);
  in.readInto(length.lag, length.count, latest, stamps, kept);
  in.requireEnd();
  ByteReader::require(length.lag >= 0 && length.count != 0U, "its length is out of range");
  ByteReader::require(std::isfinite(latest.value_or(0)), "its latest time stamp is not finite");

  TimeWindow window(length, latest);
  for (const Key key : kept) window.keep(key);
  TimeWindow::Change change(window);
  for (const auto& [key, time] : stamps) {
    ByteReader::require(solver.valueExists(key), "a time stamp is on no variable");
    ByteReader::require(std::isfinite(time), "a time stamp is not finite");
    change.stamp(key, time);
  }
  change.commit();
  return window;
}

KeyVector decodeWaiting(const Checkpoint& checkpoint, const TimeWindow& window) {
  const auto found = checkpoint.attachments.find(kWaitingAttachment);
  if (found == checkpoint.attachments.end()) return {};
  KeyVector keys;
  ByteReader in(found->second);
  in.readInto(keys);
  in.requireEnd();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    ByteReader::require(i == 0 || keys[i - 1] < keys[i], "its departed keys are not ascending");
    ByteReader::require(checkpoint.solver.valueExists(keys[i]) && window.stamps().count(keys[i]) == 0,
                        "a departed key is on no variable, or has a time stamp");
  }
  return keys;
}

}  // namespace

void saveCheckpoint(const std::filesystem::path& file, const IncrementalFixedLagSmoother& smoother,
                    const CheckpointTypes& types, const Attachments& attachments) {
  Attachments all = attachments;
  all[kWindowAttachment] = encodeWindow(SolverAccess::windowOf(smoother));
  ByteWriter waiting;
  waiting.write(SolverAccess::waitingIn(smoother));
  all[kWaitingAttachment] = std::move(waiting).bytes();
  saveCheckpoint(file, smoother.getISAM2(), types, all);
}

IncrementalFixedLagSmoother restoreSmoother(Checkpoint&& checkpoint) {
  const auto found = checkpoint.attachments.find(kWindowAttachment);
  if (found == checkpoint.attachments.end()) {
    throw FormatError("restoreSmoother: this checkpoint was saved from an ISAM2, and has no window.");
  }
  try {
    TimeWindow window = decodeWindow(found->second, checkpoint.solver);
    KeyVector waiting = decodeWaiting(checkpoint, window);
    return SolverAccess::smootherOf(std::move(window), std::move(checkpoint.solver), std::move(waiting));
  } catch (const FormatError& cause) {
    throw FormatError(std::string("restoreSmoother: the checkpoint's window is invalid: ") + cause.what());
  }
}

}  // namespace bonsam
