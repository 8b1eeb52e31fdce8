# shellcheck shell=bash
# Read before every command, so it starts no program. It sees to the chat's Python environment, and
# tells package managers what depends on this host.

# pip checks its own installs. This catches those of other programs, such as uv.
__check_packages() {
  [[ ! $__library -nt /opt/packages/.checked || ! -e /opt/packages/.checked ]] ||
    /opt/packages/bin/python3 -I /helpers/compatible.py
}

__find_library() {
  local mark
  for mark in /opt/packages/lib/python3.*/site-packages/bulkhead.pth; do
    __library=${mark%/*} __found=${mark#/opt/packages/lib/}
    [[ ! /usr/bin/${__found%%/*} -ef /usr/bin/python3 || ! -e /opt/packages/bin/python3 ]] || return 0
  done
  return 1
}
# shellcheck source=/dev/null
__find_library || { source /helpers/environment.sh 2>/dev/null; __find_library; }

# node-gyp would download the headers that come with Node.js. npm 11 gave the setting a new name.
for __found in /opt/node /usr/local /usr; do
  [[ -e $__found/include/node/node.h ]] || continue
  export npm_package_config_node_gyp_nodedir=$__found
  [[ ! -e $__found/lib/node_modules/npm/lib/commands/hook.js ]] || export npm_config_nodedir=$__found
  break
done

# A chat of format 1 has its packages there, and npm would take / for the project.
[[ ! -d /node_modules ]] || npm() {
  [[ $(command npm prefix) != / ]] || mkdir node_modules
  command npm "$@"
}

# Yarn 2 and later ignore the usual variables.
export YARN_HTTPS_PROXY=$HTTPS_PROXY

# With a grant, nothing of the chat's packages runs unless the command names it or Python.
if [[ -n ${BULKHEAD_GRANTED-} ]]; then
  __library=
  PATH=/tmp/.python:${PATH#/opt/packages/bin:/opt/packages/node_modules/.bin:}:/opt/packages/bin
  mkdir /tmp/.python
  for __found in python python3 pip pip3; do
    printf '#!/bin/sh\nexec /opt/packages/bin/%s "$@"\n' "$__found" >"/tmp/.python/$__found"
  done
  chmod +x /tmp/.python/*
fi
unset __found BULKHEAD_GRANTED
