# shellcheck shell=bash
# Sourced by the project's scripts: installs tools into the user's cache folder, once.

# Exported, so that a child with a scratch HOME still finds what is installed.
export CASCADE_CACHE="${CASCADE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cascade}"

# say MESSAGE: progress goes to stderr, since stdout belongs to the command being run.
say() {
  printf '%s\n' "$*" >&2
}

# die MESSAGE
die() {
  say "error: $*"
  exit 1
}

# need TOOL...: stops at the first tool that is missing, and says how to get it.
need() {
  local tool advice
  for tool in "$@"; do
    command -v "$tool" >/dev/null && continue
    case $tool in
      cargo | rustup) advice="Install Rust from https://rustup.rs" ;;
      cc) advice="Run 'apt install build-essential', or 'xcode-select --install' on macOS" ;;
      micromamba) advice="Run 'brew install micromamba', or see https://mamba.readthedocs.io" ;;
      ip) advice="Run 'apt install iproute2'" ;;
      unshare) advice="Run 'apt install util-linux'" ;;
      *) advice="Install it with your package manager, such as apt or brew" ;;
    esac
    die "$tool is needed but is not on PATH. $advice."
  done
}

# cached NAME INSTALLER ARG...: runs `INSTALLER $CASCADE_CACHE/NAME ARG...` unless it has already
# succeeded with these arguments. The stamp is written last, so an interrupted set-up starts afresh.
cached() {
  local folder="${CASCADE_CACHE:?}/${1:?}" installer=$2
  shift 2
  local stamp="$folder/.installed"
  [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
  rm -rf "$folder"
  mkdir -p "$CASCADE_CACHE"
  "$installer" "$folder" "$@" >&2
  printf '%s\n' "$*" >"$stamp"
}

# conda_tools NAME SPEC...: installs conda-forge packages and puts their programs on PATH.
conda_tools() {
  cached "$1" install_conda_packages "${@:2}"
  export PATH="$CASCADE_CACHE/$1/bin:$PATH"
}

# python_tools NAME SPEC...: the same for PyPI packages, in a virtual environment.
python_tools() {
  cached "$1" install_python_packages "${@:2}"
  export PATH="$CASCADE_CACHE/$1/bin:$PATH"
}

install_conda_packages() {
  need micromamba
  say "Installing ${*:2} from conda-forge into $1"
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@" ||
    die "micromamba could not install ${*:2}. Its reason is above."
}

install_python_packages() {
  need python3
  say "Installing ${*:2} from PyPI into $1"
  python3 -m venv "$1" || die "python3 cannot make a virtual environment. Run 'apt install python3-venv'."
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check "${@:2}" ||
    die "pip could not install ${*:2}. Its reason is above."
}
