#include "bonsam/bayestree/gaussian_bayes_tree.h"

#include <algorithm>

#include "bayestree/covariance.h"
#include "bayestree/free_directions.h"
#include "bayestree/linear/checks.h"
#include "bayestree/linear/eliminated_graph.h"

namespace bonsam {

using bayestree::CliqueId;

struct GaussianBayesTree::State {
  explicit State(std::unique_ptr<const bayestree::EliminatedGraph> source) : eliminated(std::move(source)) {
    const bayestree::Forest& forest = eliminated->forest();
    cliques.reserve(forest.nodes.size());
    cliqueOfVariable.resize(forest.variables.size());
    for (CliqueId id = forest.firstRoot(); id != CliqueId::None; id = forest.nodes[id].nextRoot) append(id, {});
    for (std::size_t i = 0; i < ids.size(); ++i) {
      for (const CliqueId child : forest.clique(ids[i]).children()) {
        cliques[i].children.push_back(cliques.size());
        append(child, i);
      }
    }
  }

  void append(CliqueId id, std::optional<std::size_t> parent) {
    const bayestree::Clique& clique = eliminated->forest().clique(id);
    for (const bayestree::Member& frontal : clique.frontals()) cliqueOfVariable[indexOf(frontal.variable)] = ids.size();
    ids.push_back(id);
    cliques.push_back({eliminated->keysOf(clique.frontals()), eliminated->keysOf(clique.separator()), parent, {}});
  }

  std::unique_ptr<const bayestree::EliminatedGraph> eliminated;
  std::vector<Clique> cliques;
  std::vector<CliqueId> ids;  // Of each of `cliques`.
  std::vector<std::size_t> cliqueOfVariable;
};

GaussianBayesTree::GaussianBayesTree(std::unique_ptr<const bayestree::EliminatedGraph> eliminated)
    : state_(std::make_shared<State>(std::move(eliminated))) {}

const std::vector<GaussianBayesTree::Clique>& GaussianBayesTree::cliques() const { return state_->cliques; }

std::size_t GaussianBayesTree::cliqueOf(Key key) const {
  return state_->cliqueOfVariable[indexOf(state_->eliminated->idOf(key))];
}

GaussianConditional GaussianBayesTree::conditional(std::size_t clique) const {
  const bayestree::EliminatedGraph& eliminated = *state_->eliminated;
  const bayestree::Clique& source = eliminated.forest().clique(checkedAt(state_->ids, clique, "clique"));
  return eliminated.conditional(source, 0, source.frontalCount);
}

VectorValues GaussianBayesTree::optimize() const { return state_->eliminated->solution(); }

KeyVector GaussianBayesTree::undeterminedKeys() const {
  const bayestree::Forest& forest = state_->eliminated->forest();
  KeyVector keys;
  for (const bayestree::FreeGroup& group : findFreeGroups(forest, forest.variables.size())) {
    for (const bayestree::VariableId id : group.variables) keys.push_back(state_->eliminated->keyOf(id));
  }
  std::sort(keys.begin(), keys.end());
  return keys;
}

int GaussianBayesTree::dimOf(Key key) const {
  return state_->eliminated->forest().variables[state_->eliminated->idOf(key)].dim;
}

void GaussianBayesTree::writeCovariance(Key key, double* covariance) const {
  bayestree::marginalCovariance(state_->eliminated->forest(), state_->eliminated->idOf(key), covariance);
}

}  // namespace bonsam
