#!/usr/bin/env bash
# Builds one of the lab's images with no container registry, unless it is there, and prints its name.
#
#   build.sh node 1.34.3
#   build.sh balancer
#   build.sh program localhost/kubelet:v1.34.3    CoreDNS or a kubelet, which only some tests load
set -euo pipefail
shopt -s inherit_errexit
# The files in an image must not depend on the caller's mask.
umask 022

here=$(dirname "$(realpath "$0")")
checkout=$(realpath "$here/../../..")
fetch=$checkout/hack/fetch.sh
state=$("$fetch" cache)/lab
host_packages=(podman runc netavark aardvark-dns mmdebstrap libcap2-bin iptables iproute2)
export CGO_ENABLED=0

# Standard output carries the image's name alone.
exec 3>&1 >&2

fail() {
  echo "$*"
  exit 1
}

podman() {
  "$here/../engine/podman" "$@"
}

prepare_host() {
  local package missing=()
  if ((EUID != 0)) || [[ $(uname -m) != x86_64 ]] || ! type -P apt-get >/dev/null; then
    fail "The lab needs root on x86-64 Debian. Elsewhere, start Docker, so that kind's own node image is used."
  fi
  for package in "${host_packages[@]}"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  mkdir -p "$state"
  if ((${#missing[@]} > 0)); then
    echo "Installing Debian packages on this machine for the lab: ${missing[*]}"
    quietly apt-get update
    DEBIAN_FRONTEND=noninteractive quietly apt-get install --yes --no-install-recommends "${missing[@]}"
  fi
  # kind mounts this directory into every node.
  mkdir -p /lib/modules
}

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$output"$'\n'"failed: $*"
}

# digest PATH... names the recipe of an image, so that an edit to it causes a rebuild.
digest() {
  (cd "$here" && find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c 1-12)
}

# unpack_debian DIR VARIANT PACKAGE... takes minutes the first time, so the archive is kept for all versions.
unpack_debian() {
  local dir=$1 variant=$2 packages=${*:3} archive
  archive=$state/debian-$(sha256sum <<<"$variant $packages" | cut -c 1-12).tar
  if [[ ! -e $archive ]]; then
    quietly mmdebstrap --variant="$variant" --include="$packages" bookworm "$work/debian.tar"
    mv "$work/debian.tar" "$archive"
  fi
  mkdir "$dir"
  tar --extract --file "$archive" --directory "$dir"
}

# import_directory DIR NAME [INSTRUCTION...]
import_directory() {
  local instructions=("ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" "${@:3}")
  tar --create --xattrs --xattrs-include=security.capability --file "$work/layer.tar" --directory "$1" .
  quietly podman import "${instructions[@]/#/--change=}" "$work/layer.tar" "$2"
}

# build_component IMAGE KUBERNETES_DIR stands in for one of the images that kubeadm would pull.
build_component() {
  local image=$1 kubernetes=$2 name=${1##*/} instructions=() link etcd
  local tag=${name#*:} root=$work/${name%:*}
  name=${name%:*}
  local program=$root/usr/local/bin/$name

  if [[ $name == kube-proxy ]]; then
    unpack_debian "$root" extract iptables conntrack
    # Unpacking alone runs no update-alternatives.
    for link in ip{,6}tables{,-restore,-save}; do
      ln -sf xtables-nft-multi "$root/usr/sbin/$link"
    done
  else
    # conda-forge's programs ask for the dynamic loader, though for no library.
    install -D {,"$root"}/lib64/ld-linux-x86-64.so.2
    install -d -m 1777 "$root/tmp"
  fi

  case $name in
  pause)
    go build -C "$checkout" -o "$program" ./e2e/lab/pause
    instructions=('ENTRYPOINT ["/usr/local/bin/pause"]')
    ;;
  etcd)
    etcd=$("$fetch" etcd "${tag%.*}")
    install -D "$etcd/etcd" "$program"
    ;;
  coredns)
    install -D "$("$fetch" coredns 1.13.2)/coredns" "$program"
    instructions=('ENTRYPOINT ["/usr/local/bin/coredns"]')
    ;;
  kubelet)
    install -D "$("$fetch" kubernetes "$tag")/kubelet" "$program"
    for link in $(ldd "$program" | grep -o '=> /[^ ]*' | cut -c 4-); do
      install -D {,"$root"}"$link"
    done
    ;;
  *) install -D "$kubernetes/$name" "$program" ;;
  esac
  if [[ $name == kube-apiserver ]]; then
    # The official image has this, and because of it the program does not start with every capability dropped.
    setcap cap_net_bind_service=ep "$program"
  fi
  import_directory "$root" "$image" "${instructions[@]}"
}

build_node() {
  local image=$1 version=$2 root=$work/node kubernetes listed component components
  echo "Building a Kubernetes $version node image in $state, from Debian, Kubernetes and etcd; this takes minutes, once"
  kubernetes=$("$fetch" kubernetes "$version")
  # CoreDNS takes minutes to build, and few tests need it.
  listed=$("$kubernetes/kubeadm" config images list --kubernetes-version "v$version" | grep -v /coredns:)
  mapfile -t components <<<"$listed"

  unpack_debian "$root" apt systemd systemd-sysv dbus containerd runc containernetworking-plugins \
    iptables iproute2 conntrack ethtool socat kmod procps curl ca-certificates
  cp -R "$here/node/." "$root"
  install "$kubernetes"/kube{adm,let,ctl} "$root/usr/local/bin"
  echo -n "v$version" >"$root/kind/version"
  sed -i "s|@PAUSE_IMAGE@|$(grep /pause: <<<"$listed")|" "$root/etc/containerd/config.toml"

  for component in "${components[@]}"; do
    build_component "$component" "$kubernetes"
  done
  quietly podman save --multi-image-archive --output "$root/images.tar" "${components[@]}"
  quietly podman rmi "${components[@]}"
  install "$here/provision-node.sh" "$root"
  quietly podman run --rm --privileged --network none --rootfs "$root" /provision-node.sh
  rm "$root"/{images.tar,provision-node.sh}

  import_directory "$root" "$image" 'ENTRYPOINT ["/usr/local/bin/start-node"]' 'STOPSIGNAL SIGRTMIN+3'
}

build_program() {
  build_component "$1" ""
}

build_balancer() {
  echo "Building a load balancer image in $state, from Debian's HAProxy"
  unpack_debian "$work/balancer" essential haproxy
  cp -R "$here/balancer/." "$work/balancer"
  import_directory "$work/balancer" "$1"
}

# kind has no setting for its load balancer's image, and keeps the name in an internal package.
balancer_alias() {
  local kind
  kind=$(go list -C "$checkout" -m -f '{{.Dir}}' sigs.k8s.io/kind)
  sed -n 's/^const Image = "\(.*\)"$/\1/p' "$kind/pkg/cluster/internal/loadbalancer/const.go"
}

case ${1:-}/${2:-} in
node/?*) image=localhost/lab/node:v$2-$(digest build.sh provision-node.sh node ../pause) ;;
balancer/) image=localhost/lab/balancer:$(digest build.sh balancer) ;;
program/*/coredns:* | program/*/kubelet:*) image=$2 ;;
*) fail "usage: build.sh node VERSION | build.sh balancer | build.sh program IMAGE" ;;
esac

prepare_host
# Builds share the work directory and the names of the component images, so one runs at a time.
(
  flock 4
  if ! podman image exists "$image"; then
    work=$state/work
    rm -rf "$work"
    mkdir "$work"
    "build_$1" "$image" "${@:2}" 3>&- 4>&-
    rm -rf "$work"
  fi
) 4>"$state/build.lock"
if [[ $1 == balancer ]]; then
  podman tag "$image" "$(balancer_alias)"
fi
echo "$image" >&3
