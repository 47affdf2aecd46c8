#pragma once

// The linear layer: Gaussian factor graphs, their elimination into Bayes nets and Bayes trees, and their solution.

#include "bonsam/bayestree/gaussian_bayes_net.h"
#include "bonsam/bayestree/gaussian_bayes_tree.h"
#include "bonsam/bayestree/gaussian_conditional.h"
#include "bonsam/bayestree/gaussian_factor.h"
#include "bonsam/bayestree/gaussian_factor_graph.h"
#include "bonsam/bayestree/graphviz.h"
#include "bonsam/bayestree/ordering.h"
#include "bonsam/bayestree/vector_values.h"
#include "bonsam/core/errors.h"
