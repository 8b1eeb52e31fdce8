# shellcheck shell=bash
# The files of an installation, for deploy/package and deploy/install. Source it with $root set.

PROGRAMS=(bulkhead bulkhead-execd bulkhead-tools bulkheadctl)

# Builds the programs and sets $binaries to their folder, unless that names one already.
find_binaries() {
  if [[ -z ${binaries:-} ]]; then
    require_toolchains
    build_release
    binaries=$(cargo_target_dir)/release
  fi
  local program
  for program in "${PROGRAMS[@]}"; do
    [[ -x $binaries/$program ]] || fail "$binaries has no program called $program."
  done
}

# lay_out STAGE PREFIX: puts every file beneath the folder STAGE, as it will lie beneath /.
lay_out() {
  local from=${root:?}/deploy etc=$1/etc/bulkhead to=$1$2 file program unit
  install -D -m 644 -t "$etc" "$from/execd.toml"
  install -D -m 640 -t "$etc" "$from/panel.toml"
  install -D -m 755 -t "$to/bin" "${PROGRAMS[@]/#/$binaries/}"
  install -D -m 644 "$from/apparmor" "$to/share/bulkhead/apparmor"

  # The docs and the files that they link to, laid out as in the source.
  for file in "$root"/{*.md,docs/{*.md,images/*}} "$from"/{proxy/*,*.toml,apparmor,systemd/bulkhead-execd.service}; do
    install -D -m 644 "$file" "$to/share/doc/bulkhead/${file#"$root"/}"
  done

  install -D -m 644 "$from/systemd/sysusers.conf" "$to/lib/sysusers.d/bulkhead.conf"
  install -D -m 644 "$from/systemd/tmpfiles.conf" "$to/lib/tmpfiles.d/bulkhead.conf"
  for unit in "$from"/systemd/*.{service,timer}; do
    sed "s|^ExecStart=/usr/|ExecStart=$2/|" "$unit" | save "$to/lib/systemd/system/${unit##*/}"
  done

  local zsh=site-functions
  [[ $2 != /usr ]] || zsh=vendor-completions
  mkdir -p "$to/share/man/man1"
  for program in bulkhead bulkheadctl; do
    "$binaries/$program" man --out "$to/share/man/man1"
    "$binaries/$program" completions bash | save "$to/share/bash-completion/completions/$program"
    "$binaries/$program" completions fish | save "$to/share/fish/vendor_completions.d/$program.fish"
    "$binaries/$program" completions zsh | save "$to/share/zsh/$zsh/_$program"
  done
  gzip -9 --no-name "$to"/share/man/man1/*
}

save() {
  mkdir -p "${1%/*}"
  cat > "$1"
}
