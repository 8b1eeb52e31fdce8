# shellcheck shell=bash
# Makes /opt/packages a Python environment on top of the site's and the system's, and tells package
# managers what depends on this host.

__make_environment() {
  local top=/opt/packages library=lib/$1/site-packages pip
  mkdir -p "$top/bin" "$top/$library"
  ln -sf /usr/bin/python3 "$top/bin/python3"
  ln -sf python3 "$top/bin/python"
  printf 'home = /usr/bin\ninclude-system-site-packages = true\n' >"$top/pyvenv.cfg"
  for pip in pip pip3; do
    printf '#!/bin/sh\nexec %s/bin/python3 -m pip "$@"\n' "$top" >"$top/bin/$pip"
  done
  chmod +x "$top/bin/pip" "$top/bin/pip3"
  {
    echo "/opt/venv/$library"
    [[ -d /usr/lib/python3/dist-packages/pip ]] || printf '%s\n' /usr/share/python-wheels/pip-*.whl
    echo 'import sys; "install" in getattr(sys, "orig_argv", []) and "pip" in str(sys.orig_argv[1:3])' \
      'and exec(open("/helpers/compatible.py").read(), {"__name__": "pip"})'
  } >"$top/$library/bulkhead.pth"
  : >"$top/.checked"
}

# pip checks its own installs. This catches those of other programs, such as uv.
__check_packages() {
  [[ ! $__library -nt /opt/packages/.checked || ! -e /opt/packages/.checked ]] ||
    /opt/packages/bin/python3 -I /helpers/compatible.py
}

__library=
for __found in /usr/bin/python3.*; do
  [[ $__found -ef /usr/bin/python3 ]] || continue
  __library=/opt/packages/lib/${__found##*/}/site-packages
  [[ -e $__library/bulkhead.pth && -e /opt/packages/bin/python3 ]] ||
    PATH=/usr/bin:/bin __make_environment "${__found##*/}" 2>/dev/null
done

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
