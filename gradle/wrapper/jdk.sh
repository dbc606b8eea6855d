# Sourced by gradlew. Says in one line what to install, before Gradle is downloaded.

jdk_version=$("${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version 2>&1 | sed -n 's/^javac \([0-9]*\).*/\1/p')
if [ "${jdk_version:-0}" -lt 17 ]; then
    echo "JDK 17 or later is missing from ${JAVA_HOME:+JAVA_HOME, }${JAVA_HOME:-the PATH}:" \
        "install one from https://adoptium.net and point JAVA_HOME at it." >&2
    exit 1
fi
