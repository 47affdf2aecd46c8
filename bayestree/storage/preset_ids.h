#pragma once

#include <vector>

#include "bayestree/storage/pool.h"
#include "bonsam/core/bytes.h"

namespace bonsam::bayestree {

/// Writes the list for `presetIds`: the live ids, in the order in which their items will be added, then the free ones.
template <class Id, class T>
void writeIds(ByteWriter& out, const Pool<Id, T>& pool, std::vector<Id> live) {
  for (const Id id : pool.freeIds()) live.push_back(id);
  out.write(live);
}

/// Makes a new pool hand out `ids` in this order, so that adding saved items gives them their old ids. It commits.
/// @throws FormatError unless the ids are 0 to n - 1, each once.
template <class Id, class T>
void presetIds(Pool<Id, T>& pool, Journal& journal, const std::vector<Id>& ids) {
  std::vector<bool> isListed(ids.size());
  for (const Id id : ids) {
    ByteReader::require(indexOf(id) < ids.size() && !isListed[indexOf(id)], "a slot is listed twice or not at all");
    isListed[indexOf(id)] = true;
  }
  const Journal::Savepoint start = journal.savepoint();
  try {
    for (std::size_t i = 0; i < ids.size(); ++i) pool.add(journal, {});
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) pool.remove(journal, *id);
  } catch (...) {
    journal.rollBack(start);
    throw;
  }
  journal.commit();
}

}  // namespace bonsam::bayestree
