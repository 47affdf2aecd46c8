#pragma once

#include "factors/value_nodes.h"

/// Edits of the tree behind `Values`. Each copies the shared nodes on its way down, and does all else that can throw
/// before it changes what the tree holds.
namespace bonsam::detail {

/// Returns false if the key is taken. `root` may be null.
bool insertEntry(ValueNode*& root, const ValueEntry& entry);

// For these, the key must be in the tree.
void replaceEntry(ValueNode*& root, const ValueEntry& entry);
void eraseEntry(ValueNode*& root, Key key);
ValueLeaf& unshareLeafOf(ValueNode*& root, Key key);

}  // namespace bonsam::detail
