apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-local-dns, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: node-local-dns}
  # A node has no DNS while its pod is replaced, so one that does not stay up must stop the rollout.
  minReadySeconds: 10
  template:
    metadata:
      labels: {k8s-app: node-local-dns}
    spec:
      hostNetwork: true
      dnsPolicy: Default
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
      - name: node-cache
        image: ${repository}/dns/k8s-dns-node-cache:1.26.4
        args: [-localip, "${addresses}", -conf, /etc/Corefile, -upstreamsvc, kube-dns-upstream]
        securityContext:
          capabilities: {add: [NET_ADMIN]}
        resources:
          requests: {cpu: 25m, memory: 16Mi}
        ports:
        - {name: metrics, containerPort: 9253}
        readinessProbe:
          httpGet: {host: "${local}", port: 8080, path: /health}
        livenessProbe:
          httpGet: {host: "${local}", port: 8080, path: /health}
          initialDelaySeconds: 60
          timeoutSeconds: 5
        volumeMounts:
        - {name: config, mountPath: /etc/coredns, readOnly: true}
        - {name: xtables-lock, mountPath: /run/xtables.lock}
      volumes:
      - name: config
        configMap:
          name: node-local-dns
          items: [{key: Corefile, path: Corefile.base}]
      - name: xtables-lock
        hostPath: {path: /run/xtables.lock, type: FileOrCreate}
