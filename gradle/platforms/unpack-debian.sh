#!/usr/bin/env bash
# Usage: unpack-debian.sh FOLDER PACKAGE[:arm64]...
# Unpacks Debian packages into FOLDER. It needs no root and installs nothing in the system.
set -euo pipefail

root=$1
shift
apt=$root/apt
mkdir -p "$apt/lists/partial" "$apt/archives/partial"
: > "$apt/status"
# Not every mirror has arm64.
foreign=()
if [[ $* == *:arm64* ]]; then
    foreign=(-o APT::Architectures::=arm64)
fi
apt_get() {
    apt-get -qq -o Dir::State="$apt" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt" \
        "${foreign[@]}" -o APT::Sandbox::User="$(id -un)" "$@"
}
apt_get update
(cd "$apt/archives" && apt_get download "$@")
for package in "$apt"/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done
rm -r "$apt"

# Absolute links would lead out of the folder.
find "$root" -type l -lname '/*' | while read -r link; do
    ln -sfn "$root$(readlink "$link")" "$link"
done
