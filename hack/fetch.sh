#!/usr/bin/env bash
# Puts programs into the cache, unless they are there, and prints the directory that holds them.
#
#   fetch.sh kubernetes 1.34.3     kubeadm, kubectl, kubelet, kube-proxy and the control plane
#   fetch.sh etcd 3.6              etcd
#   fetch.sh etcdutl 3.6           etcdutl
#   fetch.sh coredns 1.13.2        coredns, with the plugins of kubeadm's Corefile and a few more
#   fetch.sh golangci-lint 2.12.2
#   fetch.sh shellcheck 0.11.0
#   fetch.sh cache                 fetches nothing, and prints the cache's own directory
set -euo pipefail

cache=$(realpath -m "${KUBEADM_OPERATOR_CACHE:-$HOME/.cache/kubeadm-operator}")
export CGO_ENABLED=0 GOWORK=off

fail() {
  echo "fetch.sh: $*" >&2
  exit 1
}

conda_client() {
  type -P micromamba || type -P mamba || type -P conda
}

# from_conda PACKAGE=VERSION...
from_conda() {
  "$(conda_client)" create --yes --prefix "$PWD/out" --override-channels --channel conda-forge "$@"
}

# from_module PACKAGE VERSION PROGRAM
# A throwaway module serves where `go install` would refuse a module that has replace lines.
from_module() {
  go mod init fetch
  go get -tool "$1@$2"
  go build -o "out/bin/$3" "$1"
}

# conda-forge has Kubernetes up to this minor. Later releases are built from the Go module.
last_packaged_minor=34

# packaged VERSION
packaged() {
  local minor=${1#1.}
  ((${minor%.*} <= last_packaged_minor)) && conda_client >/dev/null
}

fetch_kubernetes() {
  if packaged "$1"; then
    from_conda "kubernetes-server=$1" "kubernetes-client=$1"
    return
  fi
  local minor=${1#1.} manifest module stamp=k8s.io/component-base/version
  go mod init fetch
  manifest=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$1")
  go mod edit -require "k8s.io/kubernetes@v$1"
  # Kubernetes finds its libraries in its own tree, which the module leaves out. They are published as v0.MINOR.PATCH.
  while read -r module; do
    go mod edit -replace "$module=$module@v0.$minor"
  done < <(awk '$2 == "=>" && $3 ~ /^\.\/staging/ { print $1 }' "$manifest")
  go build -mod=mod -o out/bin/ \
    -ldflags "-s -X $stamp.gitVersion=v$1 -X $stamp.gitMajor=1 -X $stamp.gitMinor=${minor%.*}" \
    k8s.io/kubernetes/cmd/{kubeadm,kubectl,kubelet,kube-apiserver,kube-controller-manager,kube-scheduler,kube-proxy}
}

fetch_etcd() {
  from_module go.etcd.io/etcd/server/v3 "v$1" etcd
}

fetch_etcdutl() {
  from_module go.etcd.io/etcd/etcdutl/v3 "v$1" etcdutl
}

# The stock program also links the clients of several clouds, and takes many times as long to build.
fetch_coredns() {
  local module=github.com/coredns/coredns plugin
  {
    echo "package main; import \"$module/coremain\""
    for plugin in bind cache errors forward health hosts kubernetes loadbalance log loop metrics ready reload; do
      echo "import _ \"$module/plugin/$plugin\""
    done
    echo 'func main() { coremain.Run() }'
  } >main.go
  go mod init fetch
  go get "$module@v$1"
  go build -mod=mod -o out/bin/coredns .
}

fetch_golangci-lint() {
  if conda_client >/dev/null; then
    from_conda "golangci-lint=$1"
  else
    from_module github.com/golangci/golangci-lint/v2/cmd/golangci-lint "v$1" golangci-lint
  fi
}

fetch_shellcheck() {
  conda_client >/dev/null || fail "no conda client is on PATH"
  from_conda "shellcheck=$1"
}

name=${1:-} version=${2:-}
case $name/$version in
cache/)
  echo "$cache"
  exit
  ;;
etcd/3.5 | etcdutl/3.5) version=3.5.36 ;;
etcd/3.6 | etcdutl/3.6) version=3.6.17 ;;
etcd/3.7 | etcdutl/3.7) version=3.7.4 ;;
etcd/* | etcdutl/*) fail "$name '$version' is not known: choose 3.5, 3.6 or 3.7" ;;
kubernetes/* | coredns/* | golangci-lint/* | shellcheck/*)
  version=${version#v}
  [[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || fail "$name '$version' is not of the form MAJOR.MINOR.PATCH"
  ;;
*) fail "usage: fetch.sh kubernetes|etcd|etcdutl|coredns|golangci-lint|shellcheck VERSION" ;;
esac

target=$cache/programs/$name-$version
if [[ ! -d $target ]]; then
  mkdir -p "$cache/programs"
  # Test packages run in parallel and ask for the same program: one fetches, and the rest wait for it.
  exec {lock}>"$target.lock"
  flock "$lock"
fi
if [[ ! -d $target ]]; then
  echo "Fetching $name $version into $cache" >&2
  # The target appears only by a rename, so an interrupted fetch leaves nothing that passes for a finished one.
  work=$target.partial
  rm -rf "$work"
  mkdir "$work"
  # An `if` or `||` around the subshell would turn off errexit inside it.
  set +e
  (
    set -e
    cd "$work"
    "fetch_$name" "$version"
  ) >"$work/log" 2>&1
  status=$?
  set -e
  if ((status != 0)); then
    tail -n 15 "$work/log" >&2
    if [[ $name != etcd* && $name != coredns ]] && ! conda_client >/dev/null; then
      fail "cannot get $name $version without conda-forge: install micromamba, mamba or conda, and put it on PATH"
    fi
    fail "cannot get $name $version; the whole log is $work/log"
  fi
  mv "$work/out" "$target"
  rm -rf "$work"
fi
echo "$target/bin"
