# shellcheck shell=sh
# skip REASON: skips a test script whose prerequisite is missing. In CI it fails instead.
skip() {
    if [ "${CI:-}" = true ]; then
        echo "failed (skipping is not allowed in CI): $1"
        exit 1
    fi
    echo "skipped: $1"
    exit 77
}
