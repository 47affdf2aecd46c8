#include <set>

#include "tests/bayestree/dense_reference.h"
#include "tests/bayestree/mirrored_engine.h"

namespace bonsam::test {
namespace {

using namespace bayestree;

/// Random edits that keep a problem well determined: each variable has a factor that supports it on older ones.
class RandomEditor {
 public:
  explicit RandomEditor(unsigned seed) : random_(seed) {}

  void edit(MirroredEngine& model) {
    for (int count = random_.between(1, 4); count > 0; --count) {
      const int choice = model.plain.variables.size() < 2 ? 0 : random_.below(20);
      if (choice < 7) {
        addVariable(model);
      } else if (choice < 12) {
        const std::vector<VariableId> variables = someVariables(random_, model.plain, 3);
        model.addFactor(variables, looseRows(model, variables));
      } else if (choice < 17) {
        const int index = random_.below(model.plain.factors.size());
        const PlainProblem::Factor& factor = model.plain.factors[index];
        model.replaceRows(index, supports_.count(factor.id) > 0 ? supportRows(random_, model.plain, factor.variables)
                                                                : looseRows(model, factor.variables));
      } else if (choice < 19) {
        removeFactor(model, random_.below(model.plain.factors.size()), VariableId::None);
      } else {
        removeVariable(model, random_.below(model.plain.variables.size()));
      }
    }
  }

 private:
  /// With no rows, the factor is inactive.
  MatrixXd looseRows(const MirroredEngine& model, const std::vector<VariableId>& variables) {
    return random_.matrix(random_.between(0, 7), model.plain.widthOf(variables) + 1);
  }

  void support(MirroredEngine& model, const std::vector<VariableId>& variables) {
    model.addFactor(variables, supportRows(random_, model.plain, variables));
    supports_.insert(model.plain.factors.back().id);
  }

  void addVariable(MirroredEngine& model) {
    constexpr int kDims[] = {1, 2, 3, 3, 4, 6, 6, 9};
    std::vector<VariableId> variables;
    if (random_.chance(0.8)) variables = someVariables(random_, model.plain, 1);
    variables.push_back(model.addVariable(kDims[random_.below(std::size(kDims))]));
    support(model, variables);
  }

  void removeFactor(MirroredEngine& model, std::size_t index, VariableId leaving) {
    const VariableId last = model.plain.factors[index].variables.back();
    const bool supported = supports_.erase(model.plain.factors[index].id) > 0;
    model.removeFactor(index);
    if (supported && last != leaving) support(model, {last});
  }

  void removeVariable(MirroredEngine& model, std::size_t index) {
    const VariableId id = model.plain.variables[index];
    for (std::size_t f = model.plain.factors.size(); f-- > 0;) {
      const std::vector<VariableId>& variables = model.plain.factors[f].variables;
      if (std::count(variables.begin(), variables.end(), id) > 0) removeFactor(model, f, id);
    }
    model.removeVariable(index);
  }

  Random random_;
  std::set<FactorId> supports_;
};

std::set<VariableId> variablesOf(Span<const Member> members) {
  std::set<VariableId> variables;
  for (const Member& member : members) variables.insert(member.variable);
  return variables;
}

/// Each variable is frontal once and each separator lies within the parent, so the cliques that hold a variable are
/// connected. Each factor belongs to the one clique where its first variable is eliminated.
void expectBayesTree(const MirroredEngine& model) {
  const Forest& forest = model.engine.forest();
  std::vector<CliqueId> cliques;
  for (CliqueId id = forest.firstRoot(); id != CliqueId::None; id = forest.nodes[id].nextRoot) {
    EXPECT_EQ(forest.nodes[id].parent, CliqueId::None);
    EXPECT_TRUE(forest.clique(id).separator().empty());
    cliques.push_back(id);
  }
  std::multiset<VariableId> frontals;
  std::multiset<FactorId> owned;
  for (std::size_t i = 0; i < cliques.size(); ++i) {
    const Clique& clique = forest.clique(cliques[i]);
    const std::set<VariableId> members = variablesOf(clique.members());
    const auto isInside = [&](Member member) { return members.count(member.variable) > 0; };
    const auto isFrontal = [&](Member member) { return forest.variables[member.variable].clique == cliques[i]; };
    const auto expectEliminatedHere = [&](Span<const Member> set) {
      EXPECT_TRUE(std::all_of(set.begin(), set.end(), isInside));
      EXPECT_TRUE(std::any_of(set.begin(), set.end(), isFrontal));
    };
    EXPECT_EQ(members.size(), clique.members().size());
    for (const Member& frontal : clique.frontals()) {
      frontals.insert(frontal.variable);
      EXPECT_TRUE(isFrontal(frontal));
    }
    for (const FactorId id : clique.factors()) {
      owned.insert(id);
      expectEliminatedHere(forest.factors[id].members());
    }
    for (const CliqueId child : clique.children()) {
      EXPECT_EQ(forest.nodes[child].parent, cliques[i]);
      expectEliminatedHere(forest.clique(child).separator());
      cliques.push_back(child);
    }
  }
  std::multiset<FactorId> factors;
  for (const PlainProblem::Factor& factor : model.plain.factors) factors.insert(factor.id);
  EXPECT_EQ(owned, factors);
  EXPECT_EQ(frontals, std::multiset<VariableId>(model.plain.variables.begin(), model.plain.variables.end()));
  EXPECT_EQ(cliques.size(), forest.nodes.size());
  EXPECT_EQ(factors.size(), forest.factors.size());
  EXPECT_EQ(frontals.size(), forest.variables.size());
}

/// All that a caller can see, to be compared exactly.
std::vector<double> observableState(const MirroredEngine& model) {
  const Forest& forest = model.engine.forest();
  std::vector<double> state{forest.cost(), static_cast<double>(forest.nodes.size())};
  for (const VariableId id : model.plain.variables) {
    const Variable& variable = forest.variables[id];
    const MatrixXd covariance = model.covariance(id);
    state.insert(state.end(), variable.step, variable.step + variable.dim);
    state.insert(state.end(), covariance.data(), covariance.data() + covariance.size());
  }
  return state;
}

class EngineByKernel : public testing::TestWithParam<bool> {
 protected:
  static EngineOptions options(int threads = 1, Merging merging = Merging::ForSpeed) {
    EngineOptions options;
    options.forcesQr = GetParam();
    options.merging = merging;
    options.threads = threads;
    return options;
  }
};
INSTANTIATE_TEST_SUITE_P(, EngineByKernel, testing::Bool(), [](auto kind) { return kind.param ? "Qr" : "Cholesky"; });

TEST_P(EngineByKernel, MatchesADenseSolveAfterEveryUpdate) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    MirroredEngine model(options(1, seed % 3 == 0 ? Merging::Maximal : Merging::ForSpeed));
    RandomEditor editor(seed);
    for (int step = 0; step < 40 && !HasFailure(); ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      editor.edit(model);
      EXPECT_EQ(model.update().usedQr, GetParam());
      expectBayesTree(model);
      const DenseSolution expected(model.plain.dense());
      EXPECT_TRUE(isClose(model.steps(), expected.x, 1e-11));
      EXPECT_NEAR(model.engine.forest().cost(), expected.cost, 1e-10);
      for (const VariableId id : model.plain.variables) {
        ASSERT_TRUE(isClose(model.covariance(id), model.blockOf(expected.covariance, id), 1e-11));
      }
    }
  }
}

TEST_P(EngineByKernel, LazyPathsGiveTheBitsOfAFullPass) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const Wildfire wildfire{seed % 2 == 0 ? 0 : 1e-4, seed % 4 == 1 ? 1e-4 : HUGE_VAL};
    MirroredEngine full(options());
    MirroredEngine lazy(options());
    RandomEditor fullEditor(seed);
    RandomEditor lazyEditor(seed);
    Random random(seed);
    for (int step = 0; step < 80; ++step) {
      fullEditor.edit(full);
      full.update(wildfire);
      lazyEditor.edit(lazy);
      lazy.engine.eliminate();
      lazy.engine.backSubstitution().begin(wildfire);
      for (const VariableId id : someVariables(random, lazy.plain, 30)) {
        lazy.engine.backSubstitution().solvePathTo(id);
        ASSERT_TRUE(lazy.step(id) == full.step(id)) << "seed " << seed << ", step " << step;
      }
      lazy.engine.backSubstitution().solveAll();
      lazy.engine.journal().commit();
      ASSERT_TRUE(lazy.steps() == full.steps()) << "seed " << seed << ", step " << step;
    }
  }
}

TEST_P(EngineByKernel, ARollbackLeavesNoTrace) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    MirroredEngine straight(options());
    MirroredEngine hesitant(options());
    RandomEditor straightEditor(seed);
    RandomEditor hesitantEditor(seed);
    for (int step = 0; step < 50; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      straightEditor.edit(straight);
      straight.update();
      hesitantEditor.edit(hesitant);
      hesitant.update();

      const PlainProblem before = hesitant.plain;
      const Journal::Savepoint savepoint = hesitant.engine.journal().savepoint();
      RandomEditor detour = hesitantEditor;
      for (int updates = step % 4; updates > 0; --updates) {
        detour.edit(hesitant);
        hesitant.engine.eliminate();
        hesitant.solve();
      }
      if (step % 2 == 0) detour.edit(hesitant);  // Left waiting, as after a throw.
      hesitant.engine.rollBack(savepoint);
      hesitant.plain = before;
      expectBayesTree(hesitant);
      ASSERT_EQ(observableState(hesitant), observableState(straight));
    }
  }
}

TEST_P(EngineByKernel, ACopyGoesOnAsItsOriginalWould) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    MirroredEngine straight(options());
    auto copied = std::make_unique<MirroredEngine>(options());
    RandomEditor straightEditor(seed);
    RandomEditor copiedEditor(seed);
    for (int step = 0; step < 50; ++step) {
      straightEditor.edit(straight);
      straight.update();
      auto copy = std::make_unique<MirroredEngine>(*copied);
      const std::vector<double> before = observableState(*copied);
      copiedEditor.edit(*copy);
      copy->update();
      ASSERT_EQ(observableState(*copied), before) << "seed " << seed << ", step " << step;
      copied = std::move(copy);
      ASSERT_EQ(observableState(*copied), observableState(straight)) << "seed " << seed << ", step " << step;
    }
  }
}

TEST_P(EngineByKernel, ThreadsChangeNoBit) {
  constexpr int kSide = 22;
  const auto solveGrid = [](int threads) {
    MirroredEngine model(options(threads));
    Random random(3);
    const std::vector<VariableId>& all = model.plain.variables;
    const auto link = [&](const std::vector<VariableId>& ids) {
      model.addFactor(ids, supportRows(random, model.plain, ids));
    };
    for (int i = 0; i < kSide * kSide; ++i) {
      const VariableId id = model.addVariable(6);
      if (i == 0) link({id});
      if (i % kSide > 0) link({all[i - 1], id});
      if (i >= kSide) link({all[i - kSide], id});
    }
    model.update();
    link({all[kSide - 1], all[kSide * (kSide - 1)]});
    model.update();
    return model.steps();
  };
  const VectorXd serial = solveGrid(1);
  for (const int threads : {0, 2, 3}) EXPECT_TRUE(solveGrid(threads) == serial) << threads << " threads";
}

TEST(Wildfire, SmallChangesDoNotAddUp) {
  constexpr double kThreshold = 1e-2;
  constexpr int kNudges = 200;
  MirroredEngine model({false, Merging::Maximal, 1});
  const VariableId hub = model.addVariable(1);
  model.addFactor({hub}, priorRows(MatrixXd::Zero(1, 1)));
  for (int i = 0; i < 20; ++i) model.addFactor({hub, model.addVariable(1)}, differenceRows(MatrixXd::Ones(1, 1)));
  model.update();

  int partialPasses = 0;
  for (int nudge = 1; nudge <= kNudges; ++nudge) {
    const double position = 0.3 * kThreshold * nudge;
    model.removeFactor(nudge == 1 ? 0 : model.plain.factors.size() - 1);
    model.addFactor({hub}, priorRows(MatrixXd::Constant(1, 1, position)));
    model.update({kThreshold * kThreshold, HUGE_VAL});
    partialPasses += static_cast<int>(model.engine.backSubstitution().solved().size() < model.plain.variables.size());
    ASSERT_LE((model.steps().tail(20).array() - (position + 1)).abs().maxCoeff(), kThreshold) << "nudge " << nudge;
  }
  EXPECT_GT(partialPasses, kNudges / 2);
}

TEST(Wildfire, TheErrorStaysNearTheThreshold) {
  constexpr double kThreshold = 1e-3;
  for (unsigned seed = 0; seed < 4; ++seed) {
    MirroredEngine exact;
    MirroredEngine partial;
    RandomEditor exactEditor(seed);
    RandomEditor partialEditor(seed);
    for (int step = 0; step < 150; ++step) {
      exactEditor.edit(exact);
      exact.update();
      partialEditor.edit(partial);
      partial.update({kThreshold * kThreshold, HUGE_VAL});
      // A separator may have been used and now be a threshold to either side of its published value, and a row of a
      // conditional sums several such errors.
      ASSERT_TRUE(isClose(partial.steps(), exact.steps(), 5 * kThreshold)) << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace bonsam::test
