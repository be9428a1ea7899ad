# shellcheck shell=bash
# Sourced after tools.sh: finds or builds the cascade binary.

# use_binary REPOSITORY: exports CASCADE_BIN as an absolute path. If it is not set, builds a release.
use_binary() {
  if [[ -z ${CASCADE_BIN:-} ]]; then
    need cargo cc
    say "Building Cascade. The first build takes several minutes."
    (cd "$1" && cargo build --release --locked)
    CASCADE_BIN="$(target_folder "$1")/release/cascade"
  fi
  [[ -f $CASCADE_BIN && -x $CASCADE_BIN ]] ||
    die "$CASCADE_BIN is not a program. Set CASCADE_BIN to a cascade binary, or unset it to build one."
  [[ $CASCADE_BIN == /* ]] || CASCADE_BIN="$PWD/$CASCADE_BIN"
  export CASCADE_BIN
}

# target_folder REPOSITORY: asks cargo, since CARGO_TARGET_DIR and cargo's config can both move it.
target_folder() {
  (cd "$1" && cargo metadata --format-version 1 --no-deps) |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])'
}
