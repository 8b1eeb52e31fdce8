# shellcheck shell=bash
# What the scripts in deploy and tests need from the machine. Source it with $root set to the checkout.

# Each entry is FILE:PACKAGE, where the Debian or Ubuntu package provides the file. Sandboxes see
# only /usr, so a copy elsewhere on PATH does not count.
BUILD_TOOLS=(
  /usr/bin/cc:gcc
  /usr/include/stdio.h:libc6-dev
)
RUN_TOOLS=(
  /usr/bin/bwrap:bubblewrap
  /etc/ssl/certs/ca-certificates.crt:ca-certificates
  /usr/bin/python3:python3
  '/usr/lib/python3*/ensurepip:python3-venv'
  /usr/bin/pdftotext:poppler-utils
  /usr/bin/pandoc:pandoc
  /usr/share/poppler/cMap:poppler-data
  /usr/bin/weasyprint:weasyprint
  /usr/bin/tesseract:tesseract-ocr
  '/usr/share/tesseract-ocr/*/tessdata/chi_sim.traineddata:tesseract-ocr-chi-sim'
  /usr/lib/libreoffice/share/registry/{writer.xcd:libreoffice-writer,calc.xcd:libreoffice-calc}
  /usr/lib/libreoffice/share/registry/impress.xcd:libreoffice-impress
  /usr/bin/heif-convert:libheif-examples
  /usr/lib/python3/dist-packages/{PIL:python3-pil,openpyxl:python3-openpyxl}
  # For the shipped skills.
  /usr/lib/python3/dist-packages/{pandas:python3-pandas,matplotlib:python3-matplotlib}
  /usr/bin/uchardet:uchardet
  /usr/bin/fc-list:fontconfig
  /usr/share/fonts/truetype/dejavu:fonts-dejavu-core
  /usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc:fonts-noto-cjk
)

say() { printf '\n==> %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 1; }
has() { command -v "$1" > /dev/null; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs the packages of those entries whose file is missing. Says so and returns 1 if it cannot.
install_missing() {
  local entry missing=()
  for entry; do
    compgen -G "${entry%:*}" > /dev/null || missing+=("${entry##*:}")
  done
  ((${#missing[@]})) || return 0

  if has apt-get && { ((EUID == 0)) || has sudo; }; then
    say "Installing ${missing[*]}"
    local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
    # One broken source fails the update, though the others may well have these packages.
    "${apt[@]}" update || true
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" && return
  fi
  say "Could not install these; ask an administrator to (the names are Debian's): ${missing[*]}"
  return 1
}

install_build_tools() {
  install_missing "${BUILD_TOOLS[@]}" || has cc || fail "Building needs a C compiler."
}

# Without these Bulkhead still chats, and its self-check says what commands lack.
install_run_tools() { install_missing "${RUN_TOOLS[@]}"; }

# Ubuntu lets a program make user namespaces only if its AppArmor profile says so. This gives one to
# the daemons in the folder $1, and leaves the rule as it is for every other program.
allow_user_namespaces() {
  grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns || return 0
  local name file
  name=bulkhead-$(cksum <<< "$1" | cut -d ' ' -f 1)
  file=/etc/apparmor.d/$name
  [[ ! -f $file ]] || return 0

  say "Adding $file, which lets the daemons in $1 make sandboxes"
  printf 'abi <abi/4.0>,\nprofile %s "%s/bulkhead{,-execd}" flags=(unconfined) {\n  userns,\n}\n' \
    "$name" "$1" | as_root tee "$file" > /dev/null || return
  as_root apparmor_parser --replace "$file" || { as_root rm "$file"; return 1; }
}

# require_version NAME COMMAND LEAST WHERE_TO_GET_IT
require_version() {
  local found
  if ! has "$2"; then
    [[ -z ${SUDO_USER:-} ]] || fail "$2 is not on the PATH that sudo sets. ${WITHOUT_SUDO:?}"
    fail "$1 $3 or later is needed, and $2 is not installed. $4"
  fi
  found=$("$2" --version | grep -oE '[0-9]+(\.[0-9]+)+' | head -n 1) || fail "$2 does not run. $4"
  printf '%s\n' "$3" "$found" | sort --check=quiet --version-sort ||
    fail "$1 $3 or later is needed, and this is $found. $4"
}

require_toolchains() {
  local rust node
  rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "${root:?}/Cargo.toml")
  node=$(sed -n 's/.*"node": ">=\(.*\)".*/\1/p' "$root/web/package.json")
  # Where rustup has just put it, before a new login has added it to PATH.
  has cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  require_version Rust cargo "$rust" "Get it from https://rustup.rs, or run: rustup update"
  require_version Node.js node "$node" "Get it from https://nodejs.org."
  require_version npm npm 9 "It comes with Node.js."
}

# Where cargo builds, whether the environment, a configuration file or nothing chose the place.
cargo_target_dir() {
  (cd "$root" && cargo metadata --no-deps --format-version 1) |
    node -p 'JSON.parse(fs.readFileSync(0)).target_directory'
}

build_release() {
  install_build_tools
  say "Building Bulkhead; the first time, this takes about ten minutes on two cores"
  # The daemons' accounts must be able to run what is built.
  (umask 022 && cd "$root" && cargo build --release --locked)
}
