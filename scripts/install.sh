# Functions for the setup scripts of tests and races. Source it from the top of the checkout.

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian's own Rust is too old, so a machine without one gets rustup's.
need_rust() {
    need_packages build-essential
    PATH=$PATH:$HOME/.cargo/bin
    command -v cargo >/dev/null && return
    need_packages ca-certificates curl
    curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
}
