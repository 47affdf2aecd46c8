#pragma once

/// Marks what the library exports; everything else is hidden. No exported signature holds an Eigen type, so that
/// callers may be built with any instruction set.
#define BONSAM_EXPORT __attribute__((visibility("default")))
