apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
  labels:
    app.kubernetes.io/name: kubeadm-operator
spec:
  # One manager leads, and the other takes over if the leader's node stops.
  replicas: 2
  strategy:
    # With these numbers an update finishes even if only one new pod can be scheduled, as when one of two nodes is down.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: kubeadm-operator
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubeadm-operator
        app.kubernetes.io/component: manager
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9743"
    spec:
      serviceAccountName: kubeadm-operator
      priorityClassName: system-cluster-critical
      # The manager needs neither a pod network nor the cluster's DNS.
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      # The pods go to different nodes, or both to the only one. An anti-affinity rule would either leave a pod
      # Pending on a single node, or be a mere preference.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: kubeadm-operator
            app.kubernetes.io/component: manager
        # If the old pods counted during an update, both new ones could go to the same node.
        matchLabelKeys: [pod-template-hash]
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
      containers:
      - name: manager
        # The Jobs run this image too, with this Pod's pull policy and pull secrets.
        image: localhost/kubeadm-operator:v0.1.0
        imagePullPolicy: IfNotPresent
        # The metrics port is a port of the node. It is not declared under ports, so that several managers can run on one node.
        # In a cluster with no kube-proxy the Service kubernetes does not answer, so the manager then uses its own node's API server.
        args: [manager, "--metrics-address=[$(POD_IP)]:9743", --probe-socket=/dev/shm/probe.sock, "--local-api-server=[$(POD_IP)]:6443"]
        # Another pod on the node could answer a probe of a port, so the probes use a socket in this pod's own /dev/shm.
        # An emptyDir would make `kubectl drain` ask for --delete-emptydir-data.
        startupProbe:
          exec:
            command: [/kubeadm-operator, manager, probe, live, --socket=/dev/shm/probe.sock]
          periodSeconds: 2
          timeoutSeconds: 10
          failureThreshold: 60
        livenessProbe:
          exec:
            command: [/kubeadm-operator, manager, probe, live, --socket=/dev/shm/probe.sock]
          periodSeconds: 20
          timeoutSeconds: 10
        readinessProbe:
          exec:
            command: [/kubeadm-operator, manager, probe, ready, --socket=/dev/shm/probe.sock]
          periodSeconds: 10
          timeoutSeconds: 10
        env:
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        # Without this, Go lets the heap grow to twice what is in use, which with thousands of workers is above the limit below.
        - name: GOMEMLIMIT
          value: 140MiB
        resources:
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 256Mi}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
