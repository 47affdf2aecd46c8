#include "bayestree/tree_archive.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "bayestree/storage/preset_ids.h"

namespace bonsam::bayestree {
namespace {

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool kComparesDigests = false;  // Or a fuzzer would never get to use a tree that it has changed.
#else
constexpr bool kComparesDigests = true;
#endif

/// Of all conditionals, and so of all that went into them.
std::uint64_t digestOf(const Forest& forest) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::uint64_t digest = 0;
  forest.nodes.forEach([&](CliqueId id) {
    const Clique& clique = forest.clique(id);
    for (std::size_t i = 0, count = packedOffset(clique.frontalDim, clique.dim + 1); i < count; ++i) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, clique.conditional() + i, sizeof(bits));
      digest = (digest ^ digest >> 32U ^ bits) * kGoldenRatio;
    }
  });
  return digest;
}

std::vector<CliqueId> childrenFirst(const Forest& forest, std::vector<CliqueId> stack) {
  std::vector<CliqueId> order;
  while (!stack.empty()) {
    order.push_back(stack.back());
    stack.pop_back();
    const Span<CliqueId> children = forest.clique(order.back()).children();
    stack.insert(stack.end(), children.begin(), children.end());
  }
  std::reverse(order.begin(), order.end());
  return order;
}

void writeClique(ByteWriter& out, const Clique& clique) {
  out.write(clique.form);
  for (const int count : {clique.memberCount, clique.frontalCount, clique.factorCount, clique.childCount}) {
    out.writeNumber(count);
  }
  for (const Member& member : clique.members()) out.write(member.variable);
  for (const FactorId id : clique.factors()) out.write(id);
  for (const CliqueId id : clique.children()) out.write(id);
}

/// Reads cliques, children first, and checks all that the engine takes for granted of them.
class TreeReader {
 public:
  TreeReader(ByteReader& in, Forest& forest) : in_(&in), forest_(&forest) {}

  CliqueId readClique(Form& form) {
    in_->readInto(form);
    require(form == Form::Hessian || form == Form::SquareRoot);
    Clique head;
    for (int* count : {&head.memberCount, &head.frontalCount, &head.factorCount, &head.childCount}) {
      *count = static_cast<int>(in_->readNumber(std::min<std::size_t>(in_->remaining(), INT32_MAX)));
    }
    require(0 < head.frontalCount && head.frontalCount <= head.memberCount);
    readMembers(head);
    Clique& clique = *forest_->allocateClique(head);
    std::copy(members_.begin(), members_.end(), clique.members().begin());
    const CliqueId id = forest_->nodes.add(forest_->journal, {&clique});

    for (const Member& frontal : clique.frontals()) {
      require(std::exchange(forest_->variables[frontal.variable].clique, id) == CliqueId::None);
    }
    for (FactorId& factor : clique.factors()) factor = readFactorOf(id);
    for (CliqueId& child : clique.children()) child = readChildOf(id, form);
    for (const Member& member : clique.separator()) require(forest_->variables[member.variable].mark == used_);
    return id;
  }

  void readRoots() {
    const auto roots = in_->read<std::vector<CliqueId>>();
    const Stamp linked = forest_->newStamp();
    for (auto root = roots.rbegin(); root != roots.rend(); ++root) {
      require(forest_->nodes.contains(*root) && forest_->clique(*root).separatorDim() == 0 &&
              std::exchange(forest_->nodes[*root].mark, linked) != linked);
      forest_->linkRoot(*root);
    }
    forest_->nodes.forEach([&](CliqueId id) {
      require(forest_->nodes[id].parent != CliqueId::None || forest_->nodes[id].mark == linked);
    });
    forest_->variables.forEach([&](VariableId id) { require(forest_->variables[id].clique != CliqueId::None); });
    forest_->factors.forEach([&](FactorId id) { require(!forest_->factors[id].isNew); });
  }

 private:
  static void require(bool holds) { ByteReader::require(holds, "the cliques are no Bayes tree of the factors"); }

  void readMembers(Clique& head) {
    listed_ = forest_->newStamp();
    used_ = forest_->newStamp();
    members_.clear();
    for (int i = 0; i < head.memberCount; ++i) {
      const auto id = in_->read<VariableId>();
      require(forest_->variables.contains(id) && std::exchange(forest_->variables[id].mark, listed_) != listed_);
      members_.push_back({id, forest_->variables[id].dim});
      head.dim += members_.back().dim;
      if (i < head.frontalCount) head.frontalDim = head.dim;
    }
  }

  /// They must be members of the clique that is being read.
  void use(Span<const Member> members) {
    for (const Member& member : members) {
      require(std::exchange(forest_->variables[member.variable].mark, used_) >= listed_);
    }
  }

  FactorId readFactorOf(CliqueId owner) {
    const auto id = in_->read<FactorId>();
    require(forest_->factors.contains(id) && std::exchange(forest_->factors[id].isNew, false));
    const Span<const Member> members = forest_->factors[id].members();
    use(members);
    require(std::any_of(members.begin(), members.end(),
                        [&](Member member) { return forest_->variables[member.variable].clique == owner; }));
    return id;
  }

  CliqueId readChildOf(CliqueId parent, Form parentForm) {
    const auto id = in_->read<CliqueId>();
    require(forest_->nodes.contains(id) && id != parent &&
            std::exchange(forest_->nodes[id].parent, parent) == CliqueId::None);
    const Clique& child = forest_->clique(id);
    require(child.separatorDim() > 0 && (parentForm == Form::Hessian || child.form == Form::SquareRoot));
    use(child.separator());
    return id;
  }

  ByteReader* in_;
  Forest* forest_;
  Buffer<Member> members_;
  Stamp listed_ = 0;
  Stamp used_ = 0;
};

}  // namespace

void writeTrees(ByteWriter& out, const Forest& forest) {
  std::vector<CliqueId> roots;
  for (CliqueId id = forest.firstRoot(); id != CliqueId::None; id = forest.nodes[id].nextRoot) roots.push_back(id);
  const std::vector<CliqueId> order = childrenFirst(forest, roots);
  writeIds(out, forest.nodes, order);
  out.writeNumber(order.size());
  for (const CliqueId id : order) writeClique(out, forest.clique(id));
  out.write(roots);
  out.writeWord(digestOf(forest));
}

void readTrees(ByteReader& in, Forest& forest, NumericElimination& numeric) {
  presetIds(forest.nodes, forest.journal, in.read<std::vector<CliqueId>>());
  TreeReader reader(in, forest);
  for (std::size_t count = in.readCount(); count > 0; --count) {
    Form form = Form::Pending;
    const CliqueId id = reader.readClique(form);
    ByteReader::require(numeric.eliminateAs(id, form), "a clique needs another kernel");
  }
  reader.readRoots();
  const bool isSame = in.readWord<std::uint64_t>() == digestOf(forest);
  ByteReader::require(isSame || !kComparesDigests, "the numbers come out differently");
}

}  // namespace bonsam::bayestree
