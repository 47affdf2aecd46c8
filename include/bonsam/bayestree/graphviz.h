#pragma once

#include <functional>
#include <string>

#include "bonsam/bayestree/gaussian_factor_graph.h"
#include "bonsam/core/export.h"
#include "bonsam/core/key.h"

namespace bonsam {

/// Gives a key its label, which may hold any text.
using KeyFormatter = std::function<std::string(Key)>;

/// Text for Graphviz's `dot`: an ellipse for each variable, joined to a dot for each of its factors.
BONSAM_EXPORT std::string toDot(const GaussianFactorGraph& graph, const KeyFormatter& format = formatKey);
/// An arrow from each parent to its child.
BONSAM_EXPORT std::string toDot(const GaussianBayesNet& net, const KeyFormatter& format = formatKey);
/// A box "frontals : separator" for each clique, and arrows to its children.
BONSAM_EXPORT std::string toDot(const GaussianBayesTree& tree, const KeyFormatter& format = formatKey);

}  // namespace bonsam
