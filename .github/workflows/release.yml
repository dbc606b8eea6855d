name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  natives:
    strategy:
      matrix:
        include:
          - { platform: linux-x86_64, target: x86_64-unknown-linux-gnu }
          - { platform: linux-aarch64, target: aarch64-unknown-linux-gnu }
          - { platform: linux-musl-x86_64, target: x86_64-unknown-linux-musl }
          - { platform: linux-musl-aarch64, target: aarch64-unknown-linux-musl }
          - { platform: windows-x86_64, target: x86_64-pc-windows-gnu }
          - { platform: macos-x86_64, target: x86_64-apple-darwin, runner: macos-15 }
          - { platform: macos-aarch64, target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - run: rustup target add ${{ matrix.target }}
      - run: ./gradlew releaseNatives -Pplatform=${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: build/release

  # No platform is released until a job has run on it.
  demo:
    needs: natives
    strategy:
      matrix:
        include:
          - { platform: linux-x86_64, runner: ubuntu-24.04 }
          - { platform: linux-aarch64, runner: ubuntu-24.04-arm }
          - { platform: linux-musl-x86_64, runner: ubuntu-24.04, image: 'eclipse-temurin:21-jdk-alpine' }
          - { platform: linux-musl-aarch64, runner: ubuntu-24.04-arm, image: 'eclipse-temurin:21-jdk-alpine' }
          - { platform: windows-x86_64, runner: windows-2025 }
          - { platform: macos-x86_64, runner: macos-15-intel }
          - { platform: macos-aarch64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/download-artifact@v5
        with:
          name: ${{ matrix.platform }}
          path: build/release
      - shell: bash
        env:
          IMAGE: ${{ matrix.image }}
        run: >-
          ${IMAGE:+docker run --volume "$PWD:/project" --workdir /project "$IMAGE"}
          ./gradlew demo -PnativeLibraries=build/release/libraries -PemulatorPrograms=build/release/emulators

  container:
    runs-on: ubuntu-24.04
    env:
      COMPOSE_FILE: examples/emulator/compose.yaml
    steps:
      - uses: actions/checkout@v5
      - run: docker compose up --build --detach
      - name: The emulator serves the example's queues
        run: >-
          curl --fail --retry 10 --retry-all-errors
          http://127.0.0.1:8123/v2/projects/dev/locations/us-central1/queues/emails
      - if: always()
        run: docker compose logs

  jars:
    needs: demo
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      ORG_GRADLE_PROJECT_nativeLibraries: build/release/libraries
      ORG_GRADLE_PROJECT_emulatorPrograms: build/release/emulators
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: |
            25
            17
      - name: The tag names the version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/download-artifact@v5
        with:
          path: build/release
          merge-multiple: true
      - run: ./gradlew check tunedTest installTest
      - run: ./gradlew publish -PpublishTo=build/repository
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tar -czf build/maven-repository.tar.gz -C build repository
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes \
            java/*/build/libs/*.jar build/maven-repository.tar.gz
