#!/usr/bin/env bash
# Fails on an include that points the wrong way between the layers, or that shows users a private dependency.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
status=0

# forbid PATTERN FOLDER...: no file in the folders may include a path that starts with the pattern.
forbid() {
  local pattern=$1 folder
  for folder in "${@:2}"; do
    if [[ -d $folder ]] && grep -rnE "^\s*#\s*include\s*[<\"]($pattern)" "$folder"; then
      echo "error: $folder may not have the includes above" >&2
      status=1
    fi
  done
}

# layer NAME FORBIDDEN: applies to the layer's sources and to its public headers.
layer() { forbid "(bonsam/)?($2)/" "$1" "include/bonsam/$1"; }

layer core 'bayestree|factors|nonlinear|io|src'
layer bayestree 'factors|nonlinear|io|src'
layer factors 'bayestree|nonlinear|io|src'
layer nonlinear 'io|src'
forbid 'src/cli/' src/io
forbid '\.\./|(tests|examples|benchmarks)/' include bayestree factors nonlinear src
forbid '(bayestree|factors|nonlinear|src)/' include examples
forbid '(boost|hwy|tbb|oneapi|nlohmann|suitesparse)/|(c?(col)?amd|metis)\.h' include
forbid 'boost/program_options|nlohmann/' bayestree factors nonlinear src/io
exit "$status"
