# shellcheck shell=bash
# Makes /opt/packages a Python environment on top of the site's and the system's.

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
  # What a chat of format 1 has was not just installed, and must never be taken back.
  # This may have a network grant, so Python must not run the environment's .pth files.
  ! compgen -G "$top/$library/*.dist-info" >/dev/null ||
    /usr/bin/python3 -I -S -c 'import runpy, sys; sys.prefix = sys.argv[1]
runpy.run_path("/helpers/compatible.py")["remember"]()' "$top"
}

for __found in /usr/bin/python3.*; do
  [[ ! $__found -ef /usr/bin/python3 ]] || PATH=/usr/bin:/bin __make_environment "${__found##*/}"
done
