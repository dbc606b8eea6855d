#!/usr/bin/env bash
# Usage: install-windows-java.sh FOLDER MICROMAMBA WINE
# Makes FOLDER a JAVA_HOME whose Java is conda-forge's for Windows, under Wine. Its bin/run runs any
# other Windows program.
set -euo pipefail

home=$1
"$2" create --quiet --yes --prefix "$home/root" --channel=conda-forge --platform=win-64 --no-deps openjdk=17

mkdir "$home/bin"
# The overrides keep Wine from offering to download .NET and a browser.
cat > "$home/bin/run" <<END
#!/bin/sh
export WINEPREFIX="$home/wine" WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
exec "$3" "\$@"
END
cat > "$home/bin/java" <<END
#!/usr/bin/env bash
arguments=()
for argument; do
    [[ \$previous == -classpath ]] && argument=\${argument//:/;}
    arguments+=("\$argument")
    previous=\$argument
done
exec "$home/bin/run" "$home/root/Library/lib/jvm/bin/java.exe" "\${arguments[@]}"
END
chmod +x "$home/bin/run" "$home/bin/java"
# The first run sets Wine up.
"$home/bin/java" -version
