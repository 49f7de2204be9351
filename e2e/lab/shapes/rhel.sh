#!/usr/bin/env bash
# Gives a node the directory modes of RHEL's package filesystem, and the kubelet's path in Kubernetes' RPM.
set -euo pipefail

mv /usr/local/bin/kubelet /usr/bin/kubelet
sed -i 's|/usr/local/bin/kubelet|/usr/bin/kubelet|' /etc/systemd/system/kubelet.service
chmod 0555 / /usr/{bin,lib,sbin}
chmod 0550 /root
systemctl daemon-reload
systemctl restart kubelet
