#!/usr/bin/env bash
# Usage: install-windows-java.sh FOLDER MICROMAMBA WINE ZIG
# Makes FOLDER a JAVA_HOME whose Java is conda-forge's for Windows, under Wine. Its bin/run runs any
# other Windows program. Both need a WINEPREFIX that bin/make-prefix has set up. That links to the
# root folder, so none is kept in FOLDER.
set -euo pipefail

home=$1
"$2" create --quiet --yes --prefix "$home/root" --channel=conda-forge --platform=win-64 --no-deps openjdk=17

mkdir "$home/bin"
# The overrides keep Wine from offering to download .NET and a browser.
cat > "$home/bin/run" <<END
#!/bin/sh
: "\${WINEPREFIX:?}"
export WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
exec "$3" "\$@"
END
cat > "$home/bin/java" <<END
#!/usr/bin/env bash
arguments=()
# Flink's scripts read this program's lines, and expect no carriage return.
[[ \$* == *BashJavaUtils* ]] && exec > >(tr -d '\r')
for argument; do
    [[ \$previous == -classpath ]] && argument=\${argument//:/;}
    arguments+=("\$argument")
    previous=\$argument
done
exec "$home/bin/run" "$home/root/Library/lib/jvm/bin/java.exe" "\${arguments[@]}"
END
# The first run sets Wine up.
cat > "$home/bin/make-prefix" <<END
#!/bin/sh -e
mkdir -m 700 "\$WINEPREFIX"
"$home/bin/java" -version
cp "$home/bcryptprimitives.dll" "\$WINEPREFIX/drive_c/windows/system32"
END
chmod +x "$home"/bin/*

# Rust takes its random numbers from a DLL of Windows 10 that Wine 8.0 lacks.
cat > "$home/random.c" <<END
unsigned char SystemFunction036(void *buffer, unsigned length);
__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long length) {
    return SystemFunction036(buffer, length);
}
END
"$4" cc -target x86_64-windows-gnu -shared "$home/random.c" -ladvapi32 -o "$home/bcryptprimitives.dll"
