#!/usr/bin/env bash
# Runs once inside a node's root directory, before that becomes an image. /images.tar holds the cluster's images.
set -euo pipefail

# Importing at boot would overrun the 30 s that kind allows a node.
containerd --log-level error &
daemon=$!
timeout 60 bash -c 'until ctr version &>/dev/null; do sleep 0.1; done'
ctr --namespace k8s.io images import --no-unpack /images.tar
kill "$daemon"
wait "$daemon"
rm -rf /run/containerd

systemctl enable containerd.service kubelet.service
# A privileged container shares the host's kernel, whose settings these would change.
systemctl mask systemd-{binfmt,modules-load,sysctl}.service getty.target fstrim.timer e2scrub_all.timer
systemctl mask apt-daily{,-upgrade}.timer

# Each node makes its own id at first boot.
truncate --size 0 /etc/machine-id
