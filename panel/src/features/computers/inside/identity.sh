# shellcheck shell=bash
# Moves the person's name from git's variables, which outrank `git config`, to its weakest file.

export GIT_CONFIG_SYSTEM=/dev/shm/.gitconfig
[[ -e $GIT_CONFIG_SYSTEM ]] || printf '[include]\npath = /etc/gitconfig\n[user]\nname = "%s"\nemail = "%s"\n' \
  "${GIT_AUTHOR_NAME//[\"\\]/}" "${GIT_AUTHOR_EMAIL//[\"\\]/}" > "$GIT_CONFIG_SYSTEM"
unset GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL
