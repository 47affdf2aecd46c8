find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

# SuiteSparse has CMake packages only from version 7 on.
find_package(CCOLAMD CONFIG QUIET)
if(TARGET SuiteSparse::CCOLAMD)
  set(orderings SuiteSparse::CCOLAMD)
else()
  find_path(BONSAM_CCOLAMD_INCLUDE_DIR ccolamd.h PATH_SUFFIXES suitesparse REQUIRED)
  find_library(BONSAM_CCOLAMD_LIBRARY ccolamd REQUIRED)
  set(orderings ${BONSAM_CCOLAMD_LIBRARY})
  set(ordering_headers ${BONSAM_CCOLAMD_INCLUDE_DIR})
endif()

# METIS has no CMake package.
find_path(BONSAM_METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(BONSAM_METIS_LIBRARY metis REQUIRED)
list(APPEND orderings ${BONSAM_METIS_LIBRARY})
list(APPEND ordering_headers ${BONSAM_METIS_INCLUDE_DIR})

bonsam_add_layer(bayestree
  back_substitution.cpp
  covariance.cpp
  covariance_cache.cpp
  detached_top.cpp
  engine.cpp
  engine_archive.cpp
  factored_covariance.cpp
  forest.cpp
  free_directions.cpp
  front_eliminator.cpp
  kernels/kernels.cpp
  linear/eliminated_graph.cpp
  linear/gaussian_bayes_net.cpp
  linear/gaussian_bayes_tree.cpp
  linear/gaussian_factor.cpp
  linear/gaussian_factor_graph.cpp
  linear/graphviz.cpp
  linear/key_ordering.cpp
  linear/vector_values.cpp
  numeric.cpp
  ordering.cpp
  ordering_policy.cpp
  parallel.cpp
  storage/block_arena.cpp
  storage/journal.cpp
  symbolic.cpp
  tiered_elimination.cpp
  tree_archive.cpp
  whole_ordering.cpp)
target_include_directories(bonsam_bayestree SYSTEM PRIVATE ${ordering_headers})
target_link_libraries(bonsam_bayestree PUBLIC hwy::hwy PRIVATE TBB::tbb ${orderings})
target_link_libraries(bonsam PRIVATE hwy::hwy TBB::tbb ${orderings})
