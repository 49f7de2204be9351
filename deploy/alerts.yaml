# Example rules for Prometheus. With its operator, they are the spec of a PrometheusRule.
# Only the leading manager exports the gauges. The rules drop the labels of the scraped pod, so that a new leader does
# not start an alert afresh, and two pods that share a node's port do not raise it twice.
groups:
- name: kubeadm-operator
  rules:
  - alert: ControlPlaneChangeFailed
    expr: max by (reason) (kubeadm_operator_condition{type="Degraded"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The control plane is {{ $labels.reason }}. Run kubectl kubeadm status."
  - alert: ControlPlaneRolledBack
    expr: max by (component, outcome) (increase(kubeadm_operator_writes_total{outcome=~"RolledBack|Failed"}[30m])) > 0
    labels: {severity: warning}
    annotations:
      summary: "A change of {{ $labels.component }} ended as {{ $labels.outcome }}."
  - alert: ControlPlaneDrifted
    expr: max by (node, component) (kubeadm_operator_drift_fields) > 0
    for: 2h
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.component }} on {{ $labels.node }} differs from its spec."
  - alert: ControlPlaneCertificateExpires
    expr: min by (node, certificate) (kubeadm_operator_certificate_expiry_timestamp_seconds{authority="false"}) - time() < 21 * 86400
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.certificate }} on {{ $labels.node }} expires within three weeks. Run kubectl kubeadm certs list."
  - alert: ControlPlaneAuthorityExpires
    expr: min by (certificate) (kubeadm_operator_certificate_expiry_timestamp_seconds{authority="true"}) - time() < 180 * 86400
    labels: {severity: warning}
    annotations:
      summary: "The CA {{ $labels.certificate }} expires within half a year, and nothing renews it."
  - alert: ControlPlaneOperationFailed
    expr: max by (name) (kubeadm_operator_operation{phase="Failed"}) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Operation {{ $labels.name }} has failed. Run kubectl kubeadm operation status {{ $labels.name }}."
  - alert: KubeadmOperatorNotRunning
    expr: time() - max(kubeadm_operator_last_pass_timestamp_seconds) > 900 or absent(kubeadm_operator_last_pass_timestamp_seconds)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: No manager has looked at the control plane for a while.
