# shellcheck shell=bash
# bash reads this when a person opens a terminal.

# shellcheck source=/dev/null
source /helpers/identity.sh
# shellcheck source=/dev/null
source /helpers/packages.sh

PROMPT_COMMAND=__check_packages
PS1='\[\e[1;34m\]\w\[\e[0m\] \$ '
alias ls='ls --color=auto' grep='grep --color=auto'
