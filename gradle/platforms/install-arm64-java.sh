#!/usr/bin/env bash
# Usage: install-arm64-java.sh FOLDER
# Makes FOLDER a JAVA_HOME whose Java is Debian's for arm64, under qemu-user. Its bin/run runs any
# other arm64 program.
set -euo pipefail

home=$1
root=$home/root
"$(dirname "$0")/unpack-debian.sh" "$root" qemu-user-static \
    {openjdk-17-jre-headless,libc6,libgcc-s1,libstdc++6,zlib1g}:arm64

mkdir "$home/bin"
cat > "$home/bin/run" <<END
#!/bin/sh
exec "$root/usr/bin/qemu-aarch64-static" -L "$root" -cpu neoverse-n1 "\$@"
END
# The kernel could not start the arm64 helper through which Java usually spawns a process.
cat > "$home/bin/java" <<END
#!/bin/sh
exec "$home/bin/run" "$root/usr/lib/jvm/java-17-openjdk-arm64/bin/java" -Djdk.lang.Process.launchMechanism=FORK "\$@"
END
chmod +x "$home/bin/run" "$home/bin/java"
