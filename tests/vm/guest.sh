# shellcheck shell=bash
# A small Debian guest, by default of this machine's own release, so that it can run what was built here.

# The package's dependencies, a login session with its own systemd, and what the tests run.
GUEST_PACKAGES=(systemd systemd-sysv dbus libpam-systemd bubblewrap ca-certificates passwd
  python3 poppler-utils procps git)
# Only a guest that hangs waits this out.
BOOT_LIMIT=30m

# The lines of the guest's sources.list.
guest_sources() {
  if [[ -n ${BULKHEAD_GUEST_SOURCE:-} ]]; then
    echo "$BULKHEAD_GUEST_SOURCE"
  else
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
      'Origin: Debian' 'Created-By: Packages' | sort -u
  fi
}

# build_guest FOLDER: makes root and vmlinuz there, unless this recipe made them within a week.
build_guest() {
  local sources recipe
  sources=$(guest_sources)
  [[ -n $sources ]] || fail "apt lists no Debian mirror. Run apt-get update, or set" \
    "BULKHEAD_GUEST_SOURCE to 'deb MIRROR RELEASE main', with a C library as new as this machine's."
  recipe=$(declare -f build_guest; declare -p sources GUEST_PACKAGES; cat "${root:?}/tests/vm/checks.service")
  [[ -z $(find "$1/recipe" -mtime -7 2> /dev/null) || $(< "$1/recipe") != "$recipe" ]] || return 0

  rm -rf "$1"
  mkdir -p "$1"
  # Only the kernel's own file is needed, so its package is fetched and not installed.
  # shellcheck disable=SC2016
  local fetch_kernel='export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG; cd "$1/.." &&
    apt-cache depends linux-image-cloud-amd64 | grep -o "linux-image-[0-9].*" | xargs apt-get -qq download'
  mmdebstrap --quiet --variant=essential --include="${GUEST_PACKAGES[*]}" \
    --aptopt='APT::Sandbox::User "root"' --dpkgopt=force-unsafe-io \
    --customize-hook="$fetch_kernel" '' "$1/root" - <<< "$sources"
  dpkg-deb --fsys-tarfile "$1"/*.deb | tar -xO --wildcards './boot/vmlinuz*' > "$1/vmlinuz"

  echo guest > "$1/root/etc/hostname"
  echo 127.0.0.1 localhost guest > "$1/root/etc/hosts"
  cp "$root/tests/vm/checks.service" "$1/root/etc/systemd/system"
  local systemctl=(env SYSTEMD_LOG_LEVEL=err chroot "$1/root" systemctl --quiet)
  "${systemctl[@]}" enable checks.service
  "${systemctl[@]}" mask getty.target modprobe@.service systemd-journal-flush.service \
    {dev-hugepages,dev-mqueue,sys-kernel-debug,sys-kernel-tracing}.mount
  rm "$1"/*.deb
  echo "$recipe" > "$1/recipe"
}

# boot KERNEL DISK CHECKS: returns when the guest has powered off.
# The disk is NVMe, whose driver is built in, so that there is no initrd. There is no network.
boot() {
  local options='root=/dev/nvme0n1 rw console=ttyS0 quiet loglevel=1 panic=-1'
  # With addresses that repeat, QEMU translates each program once and not at every start.
  options+=' norandmaps nokaslr mitigations=off init_on_alloc=0 audit=0'
  options+=" systemd.show_status=no systemd.setenv=CHECKS=$3"
  timeout --foreground "$BOOT_LIMIT" qemu-system-x86_64 -accel tcg -cpu qemu64,+ssse3,+rdrand \
    -smp 2 -m 1536 -nodefaults -display none -serial stdio -no-reboot \
    -drive "if=none,id=root,format=raw,cache=unsafe,file=$2" -device nvme,serial=root,drive=root \
    -kernel "$1" -append "$options" < /dev/null
}
