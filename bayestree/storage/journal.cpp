#include "bayestree/storage/journal.h"

namespace bonsam::bayestree {

void Journal::rollBack(const Savepoint& savepoint) noexcept {
  while (constructed_.size() > savepoint.constructed) {
    const Object object = constructed_.pop();
    object.destroy(object.address);
  }
  while (log_.size() > savepoint.words) {
    const std::size_t bytes = log_.pop().bytes;
    void* address = log_.pop().address;
    log_.truncate(log_.size() - (bytes + sizeof(Word) - 1) / sizeof(Word));
    std::memcpy(address, log_.end(), bytes);
  }
  while (allocated_.size() > savepoint.allocated) {
    if (void* block = allocated_.pop()) arena_.free(block);
  }
  retired_.truncate(savepoint.retired);
  abandoned_.truncate(savepoint.abandoned);
  firstYoung_ = allocated_.size();
}

void Journal::commit() noexcept {
  for (const Object& object : abandoned_) object.destroy(object.address);
  for (void* block : retired_) arena_.free(block);
  log_.clear();
  allocated_.clear();
  retired_.clear();
  constructed_.clear();
  abandoned_.clear();
  firstYoung_ = 0;
}

}  // namespace bonsam::bayestree
