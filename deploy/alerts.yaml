# Example rules for Prometheus. With its operator, they are the spec of a PrometheusRule.
groups:
- name: kubeadm-operator
  rules:
  - alert: ControlPlaneChangeFailed
    expr: kubeadm_operator_condition{type="Degraded"} == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The control plane is {{ $labels.reason }}. Run kubectl kubeadm status."
  - alert: ControlPlaneRolledBack
    expr: increase(kubeadm_operator_writes_total{outcome=~"RolledBack|Failed"}[30m]) > 0
    labels: {severity: warning}
    annotations:
      summary: "A change of {{ $labels.component }} ended as {{ $labels.outcome }}."
  - alert: ControlPlaneDrifted
    expr: kubeadm_operator_drift_fields > 0
    for: 2h
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.component }} on {{ $labels.node }} differs from its spec."
  - alert: KubeadmOperatorNotRunning
    expr: time() - max(kubeadm_operator_last_pass_timestamp_seconds) > 900 or absent(kubeadm_operator_last_pass_timestamp_seconds)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: No manager has looked at the control plane for a while.
