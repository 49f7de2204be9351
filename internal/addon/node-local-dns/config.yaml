# The pod fills in each __PILLAR__ name. The cluster's zones are asked over TCP, which loses no conntrack race.
apiVersion: v1
kind: ConfigMap
metadata: {name: node-local-dns, namespace: kube-system}
data:
  Corefile: |
    ${domain}:53 in-addr.arpa:53 ip6.arpa:53 {
        bind ${bind}
        errors
        reload
        prometheus :9253
        cache 30 {
            denial 9984 5
        }
        forward . ${upstream} {
            force_tcp
        }
    }
    .:53 {
        bind ${bind}
        errors
        reload
        loop
        prometheus :9253
        health ${health}
        cache 30
        forward . __PILLAR__UPSTREAM__SERVERS__
    }
