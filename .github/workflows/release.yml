# A tag such as v0.1.0 drafts a release with the binaries, the module, the wheels and the sdist.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable
      - name: The tag is the version
        run: |
          id=$(cargo pkgid --package bloomline)
          test "$GITHUB_REF_NAME" = "v${id##*[#@]}"
      - run: scripts/test-install

  binaries:
    needs: check
    strategy:
      matrix:
        include:
          # The oldest image, since a binary needs the glibc that it was built with.
          - { runner: ubuntu-22.04, platform: linux-x86_64, library: so }
          - { runner: ubuntu-22.04-arm, platform: linux-aarch64, library: so }
          - { runner: macos-15, platform: macos-aarch64, library: dylib }
    runs-on: ${{ matrix.runner }}
    env:
      SUFFIX: ${{ github.ref_name }}-${{ matrix.platform }}
      LIBRARY: ${{ matrix.library }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable
      # Apart, so that the module does not take on the command line's features.
      - run: cargo build --release --locked --package bloomline-cli
      - run: cargo build --release --locked --package bloomline-module
      - name: Try the command line
        run: |
          target/release/bloomline build "$RUNNER_TEMP/seen.bloom" -k a -p 1e-9
          test "$(target/release/bloomline check "$RUNNER_TEMP/seen.bloom" -k a -k b)" = a
      - name: Pack
        run: |
          cli=bloomline-$SUFFIX module=bloomline-module-$SUFFIX
          mkdir -p dist "$module" "$cli"/{bin,share/man/man1,share/bash-completion/completions}
          mkdir -p "$cli"/share/{zsh/site-functions,fish/vendor_completions.d,doc/bloomline}
          cp target/release/bloomline "$cli/bin"
          cp README.md LICENSE-* "$cli/share/doc/bloomline"
          (
            cd "$cli/share"
            ../bin/bloomline man >man/man1/bloomline.1
            ../bin/bloomline completions bash >bash-completion/completions/bloomline
            ../bin/bloomline completions zsh >zsh/site-functions/_bloomline
            ../bin/bloomline completions fish >fish/vendor_completions.d/bloomline.fish
          )
          cp "target/release/libbloomline_module.$LIBRARY" docs/module.md LICENSE-* "$module"
          for name in "$cli" "$module"; do tar -czf "dist/$name.tar.gz" "$name"; done
      - uses: actions/upload-artifact@v4
        with:
          name: binaries-${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  wheels:
    needs: check
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
        # The package uses CPython's own structures, so each version needs its wheel.
        python: ["3.10", "3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist --interpreter python${{ matrix.python }}
          manylinux: "2014"
          rust-toolchain: stable
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python -I crates/python/tests/installed.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: dist
          if-no-files-found: error

  release:
    needs: [binaries, wheels]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: pipx run build --sdist --outdir dist
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: cd dist && sha256sum -- * >../SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md dist/* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
