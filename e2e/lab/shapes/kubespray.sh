#!/usr/bin/env bash
# Gives a node the owners and the paths that kubespray would.
set -euo pipefail

useradd --system kube
mkdir -p /etc/kubernetes/{manifests,ssl}
[[ -e /etc/kubernetes/pki ]] || ln -s /etc/kubernetes/ssl /etc/kubernetes/pki
chown kube /etc/kubernetes{,/manifests,/ssl}
chmod 0755 /etc/kubernetes{,/manifests,/ssl}

# kubeadm's own file stays, and nothing reads it.
install --mode=0600 /var/lib/kubelet/config.yaml /etc/kubernetes/kubelet-config.yaml
sed -i 's|--config=/var/lib/kubelet/config.yaml|--config=/etc/kubernetes/kubelet-config.yaml|' /etc/systemd/system/kubelet.service
systemctl daemon-reload
systemctl restart kubelet
