#!/usr/bin/env bash
# Records the exported Go API and the CRDs of a commit, which `make verify` then compares the source with.
set -euo pipefail
cd "$(dirname "$0")/.."

commit=$(git rev-parse --short=7 --verify "$1^{commit}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git archive --prefix=source/ "$commit" | tar --extract --directory "$scratch"
go run ./hack/compatibility -describe "$scratch/source" -commit "$commit" >"$scratch/baseline"
cp "$scratch/baseline" hack/compatibility/released.txtar
