#!/usr/bin/env bash
# Takes a node's IPv4 address away, gives its pods IPv6 addresses, and prints the node's own.
set -euo pipefail

sed -e 's|@POD_SUBNET@|fd00:10:244::/64|' -e 's|0.0.0.0/0|::/0|' /kind/cni.conflist >/etc/cni/net.d/10-lab.conflist
sysctl --quiet net.ipv6.conf.all.forwarding=1
ip -4 address flush dev eth0
read -r _ _ address _ < <(ip -6 -brief address show dev eth0 scope global)
echo "${address%/*}"
