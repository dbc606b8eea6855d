#!/usr/bin/env bash
# Usage: stub-apple-frameworks.sh FOLDER
# Apple's SDK may be used only on a Mac. For a trial link elsewhere, this writes a stand-in for each
# framework that lists the symbols which its -sys crate declares.
set -euo pipefail

stub() {
    local folder=$1/$2.framework manifest
    manifest=$(cargo metadata --locked --format-version=1 --filter-platform=aarch64-apple-darwin |
        grep -o "[^\"]*/$3-[0-9][^/\"]*/Cargo.toml")
    mkdir -p "$folder"
    cat > "$folder/$2.tbd" <<END
--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '/System/Library/Frameworks/$2.framework/Versions/A/$2'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ $(grep -rhoP '(pub fn |pub static( mut)? |=> (?=kSec))\K\w+' "${manifest%/*}/src" | sort -u | sed 's/^/_/' | paste -sd,) ]
...
END
}

stub "$1" CoreFoundation core-foundation-sys
stub "$1" Security security-framework-sys
