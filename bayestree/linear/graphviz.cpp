#include "bonsam/bayestree/graphviz.h"

namespace bonsam {
namespace {

std::string labelled(const std::string& node, const std::string& text) {
  std::string line = "  " + node + " [label=\"";
  for (const char c : text) {
    switch (c) {
      case '\n':
        line += "\\n";
        break;
      case '&':  // Graphviz reads HTML entities in labels.
        line += "&amp;";
        break;
      case '"':
      case '\\':
        line += '\\';
        [[fallthrough]];
      default:
        line += c;
    }
  }
  return line + "\"];\n";
}

std::string variableNode(Key key) { return "v" + std::to_string(key); }
std::string cliqueNode(std::size_t index) { return "c" + std::to_string(index); }
std::string arrow(const std::string& from, const std::string& to) { return "  " + from + " -> " + to + ";\n"; }

std::string joined(const KeyVector& keys, const KeyFormatter& format) {
  std::string text;
  for (std::size_t i = 0; i < keys.size(); ++i) text += (i == 0 ? "" : ", ") + format(keys[i]);
  return text;
}

}  // namespace

std::string toDot(const GaussianFactorGraph& graph, const KeyFormatter& format) {
  std::string text = "graph {\n";
  for (const Key key : graph.keys()) text += labelled(variableNode(key), format(key));
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const std::string factor = "  f" + std::to_string(i);
    text += factor + " [shape=point];\n";
    for (const Key key : graph.at(i).keys()) text += factor + " -- " + variableNode(key) + ";\n";
  }
  return text + "}\n";
}

std::string toDot(const GaussianBayesNet& net, const KeyFormatter& format) {
  std::string text = "digraph {\n";
  for (const GaussianConditional& conditional : net) {
    const Key key = conditional.frontals().front();
    text += labelled(variableNode(key), format(key));
    for (const Key parent : conditional.parents()) text += arrow(variableNode(parent), variableNode(key));
  }
  return text + "}\n";
}

std::string toDot(const GaussianBayesTree& tree, const KeyFormatter& format) {
  std::string text = "digraph {\n  node [shape=box];\n";
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const GaussianBayesTree::Clique& clique = tree.cliques()[i];
    const std::string given = clique.separator.empty() ? "" : " : " + joined(clique.separator, format);
    text += labelled(cliqueNode(i), joined(clique.frontals, format) + given);
    if (clique.parent) text += arrow(cliqueNode(*clique.parent), cliqueNode(i));
  }
  return text + "}\n";
}

}  // namespace bonsam
