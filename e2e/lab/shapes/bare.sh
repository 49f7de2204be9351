#!/usr/bin/env bash
# Removes CoreDNS. kind has already left kube-proxy out.
set -euo pipefail

if [[ -e /etc/kubernetes/admin.conf ]]; then
  kubectl --kubeconfig=/etc/kubernetes/admin.conf delete --namespace=kube-system --ignore-not-found deployment/coredns service/kube-dns configmap/coredns >&2
fi
