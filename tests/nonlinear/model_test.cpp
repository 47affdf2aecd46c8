#include <cstdlib>
#include <map>

#include "tests/nonlinear/dense_solver.h"
#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

/// Random edits, made both to a solver and to a plain description of what it should hold. Variables are vectors of
/// mixed sizes, so that the dense solution is the one right answer.
class RandomEdits {
 public:
  RandomEdits(unsigned seed, const ISAM2Params& params) : random_(seed), isam_(params) {}

  void step() {
    if (!trial_ && chance(20)) {
      isam_.beginTrial();
      trial_ = model_;
    } else if (trial_ && chance(3)) {
      const bool keeps = chance(3);
      keeps ? isam_.commitTrial() : isam_.undoTrial();
      if (!keeps) model_ = *trial_;
      trial_.reset();
    } else if (!trial_ && chance(50)) {
      isam_ = ISAM2(isam_);
    } else {
      edit();
    }
    compare();
  }

 private:
  struct Model {
    Values values;
    std::map<FactorHandle, NonlinearFactor::shared_ptr> factors;
    reference::DenseSystem::FixedAxes fixed;
  };

  /// Any linear map of up to three variables.
  struct Linear : NonlinearFactor {
    Linear(const KeyVector& keys, Matrix rows) : NonlinearFactor(Keys(keys)), rows(std::move(rows)) {}
    [[nodiscard]] const VariableType& argumentType(std::size_t /*slot*/) const override {
      return variableType<Vector>();
    }
    [[nodiscard]] std::size_t dim() const override { return rows.rows(); }
    [[nodiscard]] double errorAt(FactorArguments x) const override { return residual(x).squaredNorm() / 2; }
    void linearize(FactorArguments x, Linearization& result) const override {
      const Vector r = residual(x);
      for (; result.rows < rows.rows(); ++result.rows) {
        for (int j = 0; j + 1 < result.columns; ++j) result.row(result.rows)[j] = rows(result.rows, j);
        result.row(result.rows)[result.columns - 1] = -r[result.rows];
      }
    }
    [[nodiscard]] Vector residual(FactorArguments x) const {
      Vector r = -rows.rightCols<1>();
      for (Eigen::Index s = 0, j = 0; s < static_cast<Eigen::Index>(size()); ++s) {
        for (const double entry : x.at<Vector>(s)) r += entry * rows.col(j++);
      }
      return r;
    }
    Matrix rows;
  };

  bool chance(unsigned oneIn) { return random_() % oneIn == 0; }
  static int dimensionOf(Key key) { return 1 + static_cast<int>(key % 4); }
  /// Small integers, so that a rank is never a matter of opinion.
  Matrix randomMatrix(int rows, int columns) {
    return Matrix::NullaryExpr(rows, columns, [&] { return static_cast<double>(random_() % 7) - 3; });
  }
  Key anyKey(const Model& model) { return model.values.keys()[random_() % model.values.size()]; }
  FactorHandle anyHandle(const Model& model) {
    return std::next(model.factors.begin(), static_cast<int>(random_() % model.factors.size()))->first;
  }

  NonlinearFactor::shared_ptr randomFactor(const Model& model) {
    KeyVector keys;
    int columns = 1;
    for (unsigned count = 1 + random_() % 3; count > 0; --count) {
      const Key key = anyKey(model);
      if (std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
      keys.push_back(key);
      columns += dimensionOf(key);
    }
    return std::make_shared<Linear>(keys, randomMatrix(1 + static_cast<int>(random_() % 5), columns));
  }

  void edit() {
    Model next = model_;
    ISAM2Edit edit;
    while (!next.factors.empty() && chance(next.factors.size() > 16 ? 2 : 6)) {
      next.factors.erase(edit.removeFactors.emplace_back(anyHandle(next)));
    }
    if (const Key key = random_() % 12; !next.values.exists(key)) {
      const Vector guess = randomMatrix(dimensionOf(key), 1);
      edit.newValues.insert(key, guess);
      next.values.insert(key, guess);
    }
    if (!next.factors.empty() && chance(5)) {
      const FactorHandle handle = anyHandle(next);
      edit.replaceFactors.push_back({handle, next.factors[handle] = randomFactor(next)});
    }
    if (next.values.size() > 1 && chance(10)) removeVariable(next, edit.removeVariables.emplace_back(anyKey(next)));
    while (!chance(2)) edit.newFactors.push_back(randomFactor(next));
    if (chance(8)) {
      const Key key = anyKey(next);
      const Vector value = randomMatrix(dimensionOf(key), 1);
      edit.overwriteValues.insert(key, value);
      next.values.update(key, value);
    }
    if (chance(5)) next.fixed.erase(edit.freeVariables.emplace_back(anyKey(next)));
    if (chance(8)) {
      const Key key = anyKey(next);
      edit.fixVariables.push_back({key, next.fixed[key] = {static_cast<int>(random_() % dimensionOf(key))}});
    }
    if (chance(10)) {
      spoil(edit, next);
      ASSERT_THROW(isam_.update(edit), Error);
      return;
    }
    const ISAM2Result result = isam_.update(edit);
    for (std::size_t i = 0; i < edit.newFactors.size(); ++i) {
      ASSERT_TRUE(next.factors.emplace(result.newFactorHandles[i], edit.newFactors[i]).second);
    }
    model_ = next;
  }

  static void removeVariable(Model& model, Key key) {
    model.values.erase(key);
    model.fixed.erase(key);
    for (auto entry = model.factors.begin(); entry != model.factors.end();) {
      const NonlinearFactor::Keys& keys = entry->second->keys();
      entry = std::find(keys.begin(), keys.end(), key) != keys.end() ? model.factors.erase(entry) : std::next(entry);
    }
  }

  void spoil(ISAM2Edit& edit, const Model& next) {
    const Key key = anyKey(next);
    if (chance(3)) {
      edit.newFactors.emplace_shared<Linear>(KeyVector{key}, Matrix::Constant(1, dimensionOf(key) + 1, NAN));
    } else if (chance(2)) {
      edit.fixVariables.push_back({99});
    } else {
      edit.removeFactors.push_back(FactorHandle{random_() % 20});
    }
  }

  void compare() {
    const Values estimate = isam_.calculateEstimate();
    ASSERT_EQ(estimate.keys(), model_.values.keys());
    ASSERT_EQ(isam_.factorCount(), model_.factors.size());
    if (estimate.empty()) return;
    NonlinearFactorGraph graph;
    for (const auto& [handle, factor] : model_.factors) {
      ASSERT_EQ(isam_.factor(handle), factor);
      graph.push_back(factor);
    }
    const reference::DenseSystem dense(graph, model_.values, model_.fixed);
    const Values expected = dense.solve();
    ASSERT_NEAR(graph.error(estimate), graph.error(expected), 1e-7);

    auto freeDirections = static_cast<Eigen::Index>(model_.fixed.size());
    KeyVector undetermined;
    for (const UndeterminedGroup& group : isam_.diagnose().groups) {
      freeDirections += static_cast<Eigen::Index>(group.freeDirections);
      undetermined.insert(undetermined.end(), group.keys.begin(), group.keys.end());
    }
    ASSERT_EQ(freeDirections, dense.nullity());
    for (const auto& [key, value] : expected) {
      const Matrix covariance = isam_.marginalCovariance(key);
      const bool isDetermined = std::find(undetermined.begin(), undetermined.end(), key) == undetermined.end();
      ASSERT_EQ(covariance.allFinite(), isDetermined) << "key " << key;
      if (!isDetermined) continue;
      const double size = 1 + expected.at<Vector>(key).norm() + covariance.norm();
      ASSERT_LT(difference(value, estimate.at(key)).norm(), 1e-6 * size) << "key " << key;
      ASSERT_LT((covariance - dense.covariance(key)).norm(), 1e-6 * size) << "key " << key;
    }
    model_.values = estimate;
  }

  std::mt19937 random_;
  ISAM2 isam_;
  Model model_;
  std::optional<Model> trial_;
};

// BONSAM_MODEL_SEEDS=2000 makes it a million operations.
TEST(RandomEditing, AgreesWithADenseSolverAfterEveryOperation) {
  const char* wanted = std::getenv("BONSAM_MODEL_SEEDS");
  for (unsigned seed = 0; seed < (wanted != nullptr ? std::stoul(wanted) : 12); ++seed) {
    ISAM2Params params = seed % 3 == 0 ? ISAM2Params() : withThresholds(0.5, seed % 3 == 1 ? 1 : 4, 0);
    params.wildfireThreshold = 0;
    params.factorization = seed % 4 == 3 ? Factorization::QR : Factorization::Automatic;
    RandomEdits edits(seed, params);
    for (int operation = 0; operation < 500; ++operation) {
      ASSERT_NO_FATAL_FAILURE(edits.step()) << "seed " << seed << ", operation " << operation;
    }
  }
}

TEST(RandomEditing, EndsWhereAFreshSolverDoesOnPoses) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    ISAM2 isam;
    std::mt19937 random(seed);
    std::vector<FactorHandle> closures;
    for (Step step : wander<Pose3>(seed, 60)) {
      if (!closures.empty() && random() % 4 == 0) step.remove(closures.back()), closures.pop_back();
      if (!closures.empty() && random() % 4 == 0) step.changeNoise = {{closures.front(), sigma(0.1, 6)}};
      const ISAM2Result result = step.into(isam);
      if (step.newFactors.size() > 1 && step.newFactors[1]->dim() == 6) closures.push_back(result.newFactorHandles[1]);
    }
    Step whole;
    whole.fixVariables = {{X(30)}};
    whole.into(isam);
    whole.newValues = isam.calculateEstimate();
    for (const FactorHandle handle : isam.factorHandles()) whole.newFactors.push_back(isam.factor(handle));
    ISAM2 fresh;
    whole.overwriteValues.insert(X(10), whole.newValues.at<Pose3>(X(11)));
    whole.into(fresh);
    fresh.converge();
    isam.converge();
    const Values estimate = isam.calculateEstimate();
    for (const auto& [key, value] : fresh.calculateEstimate())
      EXPECT_LT(difference(value, estimate.at(key)).norm(), 1e-6);
  }
}

}  // namespace
}  // namespace bonsam::scenes
