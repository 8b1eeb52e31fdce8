# shellcheck shell=bash
# bash reads this before each command. In a computer it enters the folder and the exported variables
# that the last command left in the file BULKHEAD_SHELL. BULKHEAD_KEEP says which of them this
# command leaves there in turn.

__shell=$BULKHEAD_SHELL __keep=$BULKHEAD_KEEP
unset BASH_ENV BULKHEAD_SHELL BULKHEAD_KEEP
# shellcheck source=/dev/null
[[ -z $GIT_AUTHOR_NAME ]] || source /helpers/identity.sh

# shellcheck source=/dev/null
source /helpers/packages.sh

__lost() {
  echo "[The folder is gone, so this runs in /workspace.]" >&2
  cd /workspace || return
}

# shellcheck source=/dev/null
[[ ! -e $__shell ]] || source "$__shell"
__folder=$PWD

__leave() {
  [[ $__keep != all ]] || __folder=$PWD
  export -p
  printf 'cd -- %q 2>/dev/null || __lost\n' "$__folder"
}

# Nothing of it may show, even under `set -x`.
trap '{ set +eux; [[ -z $__keep ]] || __leave >|"$__shell"; } 2>/dev/null; __check_packages || exit 1' EXIT
