# Copy this file to .github/workflows/, and replace `rtl` by the design's paths. The runner needs
# rtlens installed in ~/.local, as `make install` does.
name: Trojan screening
on: pull_request
permissions: {contents: read, security-events: write}
jobs:
  scan:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - name: Scan the change
        run: |
          export PATH="$HOME/.local/bin:$PATH"
          ~/.local/share/rtlens/examples/ci/scan-change.sh "origin/$GITHUB_BASE_REF" rtl > scan.sarif
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() }}
        with: {sarif_file: scan.sarif}
