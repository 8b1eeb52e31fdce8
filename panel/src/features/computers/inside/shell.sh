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

# The main agent's folder also outlasts the computer.
__last=
[[ $__shell != *-main ]] || __last=/opt/packages/.folder

__leave() {
  [[ $__keep != all ]] || __folder=$PWD
  export -p
  printf 'cd -- %q 2>/dev/null || __lost\n' "$__folder"
  [[ -z $__last || $__folder == "$__entered" ]] || printf %s "$__folder" >|"$__last"
}

# What was meant for one folder, such as `rm *`, must not run in another.
__lost() {
  echo "[The working folder is gone, so this did not run. The next command starts in /workspace.]" >&2
  __folder=/workspace __entered='' __keep=variables
  __leave >|"$__shell"
  exit 1
}

if [[ -e $__shell ]]; then
  # shellcheck source=/dev/null
  source "$__shell"
elif [[ -f $__last ]]; then
  cd -- "$(<"$__last")" 2>/dev/null || __lost
fi
__folder=$PWD __entered=$PWD

# Nothing of it may show, even under `set -x`.
trap '{ set +eux; [[ -z $__keep ]] || __leave >|"$__shell"; } 2>/dev/null; __check_packages || exit 1' EXIT
