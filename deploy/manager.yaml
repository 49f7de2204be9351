apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
  labels:
    app.kubernetes.io/name: kubeadm-operator
spec:
  replicas: 1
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
      # It needs neither a pod network nor the cluster's DNS.
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
      containers:
      - name: manager
        # The Jobs run this image too, with this Pod's pull policy and pull secrets.
        image: localhost/kubeadm-operator:v0.1.0
        imagePullPolicy: IfNotPresent
        # The port is the node's. It is not declared, so that a new manager can start beside the old one.
        args: [manager, "--metrics-address=[$(POD_IP)]:9743"]
        env:
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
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
