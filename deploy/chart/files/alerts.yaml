# Alerting rules for Prometheus. docs/monitoring.md says how to load them.
#
# Each runbook_url starts with the path of the runbook in the source tree. Replace that path with the address at which
# your team reads the page. The Helm chart does this with the value prometheusRule.runbookURL.
#
# Only the leading manager exports the gauges. Each rule drops the labels of the scraped pod, so that an alert does not
# start again when the leader changes, and does not fire twice when two pods share one node's port.
groups:
- name: kubeadm-operator
  rules:
  - alert: ControlPlaneChangeFailed
    expr: max by (reason) (kubeadm_operator_condition{type="Degraded"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "A change has failed or a component is unhealthy, with the reason {{ $labels.reason }}. Run: kubectl kubeadm status"
      runbook_url: docs/runbook.md#controlplanechangefailed
  - alert: ControlPlaneChangeStuck
    # The reasons for which the operator waits on purpose, such as a pause, an approval or a window, are left out.
    expr: max by (reason) (kubeadm_operator_condition{type="Progressing", reason=~"WaitingAtGate|Retrying"}) == 1
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "A change has been waiting for an hour, with the reason {{ $labels.reason }}. Run: kubectl kubeadm status"
      runbook_url: docs/runbook.md#controlplanechangestuck
  - alert: ControlPlaneRolledBack
    expr: max by (component, outcome) (increase(kubeadm_operator_writes_total{outcome=~"RolledBack|Failed"}[30m])) > 0
    labels: {severity: warning}
    annotations:
      summary: "A change of {{ $labels.component }} has ended with the outcome {{ $labels.outcome }}. Run: kubectl kubeadm status"
      runbook_url: docs/runbook.md#controlplanerolledback
  - alert: ControlPlaneDrifted
    expr: max by (node, component) (kubeadm_operator_drift_fields) > 0
    for: 2h
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.component }} on {{ $labels.node }} has not matched its spec for two hours. Run: kubectl kubeadm status"
      runbook_url: docs/runbook.md#controlplanedrifted
  - alert: ControlPlaneCertificateExpires
    expr: min by (node, certificate) (kubeadm_operator_certificate_expiry_timestamp_seconds{authority="false"}) - time() < 21 * 86400
    labels: {severity: critical}
    annotations:
      summary: "The certificate {{ $labels.certificate }} on {{ $labels.node }} expires within 21 days. Run: kubectl kubeadm certs renew"
      runbook_url: docs/runbook.md#controlplanecertificateexpires
  - alert: ControlPlaneAuthorityExpires
    expr: min by (certificate) (kubeadm_operator_certificate_expiry_timestamp_seconds{authority="true"}) - time() < 365 * 86400
    labels: {severity: warning}
    annotations:
      summary: "The certificate authority {{ $labels.certificate }} expires within a year. Run: kubectl kubeadm certs extend-ca"
      runbook_url: docs/runbook.md#controlplaneauthorityexpires
  - alert: ControlPlaneOperationFailed
    expr: max by (name) (kubeadm_operator_operation{phase="Failed"}) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Operation {{ $labels.name }} has failed. Run: kubectl kubeadm operation status {{ $labels.name }}"
      runbook_url: docs/runbook.md#controlplaneoperationfailed
  - alert: EtcdBackupTooOld
    # The metric exists only if spec.etcd.backup has a schedule.
    expr: time() - max by (place) (kubeadm_operator_etcd_backup_due_timestamp_seconds) > 3600
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: "A scheduled backup of etcd is more than an hour late (place: {{ $labels.place }}). Run: kubectl kubeadm etcd status"
      runbook_url: docs/runbook.md#etcdbackuptooold
  - alert: EtcdNearlyFull
    expr: max by (member) (kubeadm_operator_etcd_size_bytes) / max by (member) (kubeadm_operator_etcd_quota_bytes) >= 0.8
    labels: {severity: critical}
    annotations:
      summary: "The database of the etcd member {{ $labels.member }} has reached 80% of its quota. Run: kubectl kubeadm etcd status"
      runbook_url: docs/runbook.md#etcdnearlyfull
  - alert: KubeadmOperatorNotRunning
    expr: time() - max(kubeadm_operator_last_pass_timestamp_seconds) > 900 or absent(kubeadm_operator_last_pass_timestamp_seconds)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "No manager has reported on the control plane for 15 minutes or more. Run: kubectl -n kubeadm-operator-system get pods"
      runbook_url: docs/runbook.md#kubeadmoperatornotrunning
