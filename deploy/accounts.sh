# shellcheck shell=bash
# Decides whether deploy/up gives each daemon its own account. Source requirements.sh first.

# What `bulkhead up` passes on to the daemons, and sudo would drop.
KEPT=(
  BULKHEAD_LOG BULKHEAD_LOG_FORMAT PATH TZ RUST_BACKTRACE SSL_CERT_{FILE,DIR}
  {HTTPS,HTTP,ALL,NO}_PROXY {https,http,all,no}_proxy
)
ONE_ACCOUNT="both daemons run as you, and an escape from a sandbox reaches all of your files"

# From the arguments of deploy/up, sets `elevate` and `arguments`, which go before and after
# `bulkhead up`.
choose_accounts() {
  local argument previous='' choice='' folder=''
  elevate=() arguments=()
  for argument; do
    case $argument in
      --as-root | --one-account) choice=$argument; continue ;;
      --data-dir=*) folder=${argument#*=} ;;
      *) [[ $previous != --data-dir ]] || folder=$argument ;;
    esac
    arguments+=("$argument") previous=$argument
  done

  if ((EUID == 0)); then
    [[ $choice != --one-account ]] || fail "As root, each daemon gets its own account. Run --one-account as an ordinary user."
    return
  fi
  [[ $choice != --one-account ]] || return 0
  if [[ -z $choice ]]; then
    local own=$HOME/.local/share/bulkhead
    [[ ${XDG_DATA_HOME:-} != /* ]] || own=$XDG_DATA_HOME/bulkhead
    if [[ -z $folder && -d $own/panel ]]; then
      folder=$own
      arguments+=(--data-dir "$folder")
    fi
    if ! has sudo; then
      say "There is no sudo, so $ONE_ACCOUNT. Start deploy/up as root to keep them apart."
      return
    fi
    # Handing it over unasked would break this user's own commands on it, such as a nightly backup.
    if [[ -n $folder && -O $folder/panel ]]; then
      say "$folder was made for one account, so $ONE_ACCOUNT.
    To keep them apart from now on: deploy/up --as-root --data-dir $(printf %q "$folder")
    To go on without this notice:   deploy/up --one-account"
      return
    fi
  fi
  say "Using sudo, so that each daemon has its own account"
  sudo true || fail "sudo did not work. With deploy/up --one-account, $ONE_ACCOUNT."
  # shellcheck disable=SC2034 # the caller's
  elevate=(sudo "--preserve-env=$(IFS=,; echo "${KEPT[*]}")")
}
