#!/usr/bin/env bash
# Downloads or builds binaries into the cache, unless they are already there, and prints the directory that holds them.
#
#   fetch.sh kubernetes 1.34.3     kubeadm, kubectl, kubelet, kube-proxy and the control plane
#   fetch.sh etcd 3.6              etcd
#   fetch.sh etcdutl 3.6           etcdutl
#   fetch.sh coredns 1.13.2        coredns, with the plugins of kubeadm's Corefile and a few more
#   fetch.sh golangci-lint 2.12.2
#   fetch.sh shellcheck 0.11.0
#   fetch.sh helm 4.2.0
#   fetch.sh seaweedfs 4.18        weed, an S3 store
#   fetch.sh prometheus            prometheus and promtool, in the version that this machine's Debian release has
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
# This builds in a temporary module, because `go install` refuses a module that has replace lines.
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
  # Kubernetes' go.mod points at libraries in staging/, which the module does not contain. They are published as v0.MINOR.PATCH.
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

# The standard build of CoreDNS also links the clients of several clouds, and takes many times as long to build.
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

fetch_helm() {
  from_conda "kubernetes-helm=$1"
}

fetch_seaweedfs() {
  from_conda "seaweedfs=$1"
}

# conda-forge's package has no promtool, so this unpacks Debian's. apt keeps its lists in the working directory and
# installs nothing, so this needs no root and starts no service.
fetch_prometheus() {
  local apt=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache") packages=(prometheus) package
  mkdir -p lists/partial cache out/bin
  apt-get "${apt[@]}" update
  # Some releases of Debian have promtool in a package of its own.
  if apt-cache "${apt[@]}" show promtool | grep '^Package:'; then
    packages+=(promtool)
  fi
  apt-get "${apt[@]}" download "${packages[@]}"
  for package in ./*.deb; do
    dpkg-deb --extract "$package" unpacked
  done
  mv unpacked/usr/bin/{prometheus,promtool} out/bin
}

name=${1:-} version=${2:-}
case $name/$version in
cache/)
  echo "$cache"
  exit
  ;;
prometheus/)
  # Where Debian's package is not available, both programs can be put in one directory on PATH.
  if installed=$(type -P promtool) && [[ -x ${installed%/*}/prometheus ]]; then
    echo "${installed%/*}"
    exit
  fi
  version=debian
  ;;
etcd/3.5 | etcdutl/3.5) version=3.5.36 ;;
etcd/3.6 | etcdutl/3.6) version=3.6.17 ;;
etcd/3.7 | etcdutl/3.7) version=3.7.4 ;;
etcd/* | etcdutl/*) fail "$name '$version' is not known: choose 3.5, 3.6 or 3.7" ;;
seaweedfs/[0-9]*) ;;
kubernetes/* | coredns/* | golangci-lint/* | shellcheck/* | helm/*)
  version=${version#v}
  [[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || fail "$name '$version' is not of the form MAJOR.MINOR.PATCH"
  ;;
*) fail "usage: fetch.sh kubernetes|etcd|etcdutl|coredns|golangci-lint|shellcheck|helm|seaweedfs VERSION, or fetch.sh prometheus|cache" ;;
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
  # The target is created by a rename at the end, so an interrupted fetch cannot be mistaken for a finished one.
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
    if [[ $name == prometheus ]]; then
      fail "cannot unpack Debian's prometheus package; see $work/log, or put prometheus and promtool in one directory on PATH"
    fi
    if [[ $name != etcd* && $name != coredns ]] && ! conda_client >/dev/null; then
      fail "cannot get $name $version without conda-forge: install micromamba, mamba or conda, and put it on PATH"
    fi
    fail "cannot get $name $version; the whole log is $work/log"
  fi
  mv "$work/out" "$target"
  rm -rf "$work"
fi
echo "$target/bin"
