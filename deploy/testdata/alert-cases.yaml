# The cases for `promtool test rules`. Each starts at time 0, with one sample a minute.
rule_files: [../alerts.yaml]
evaluation_interval: 1m
tests:
- name: a change is rolled back at minute 10, and the leader changes at minute 13
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_condition{type="Degraded", reason="AsExpected", pod="a"}'
    values: 0x9 stale
  - series: 'kubeadm_operator_condition{type="Degraded", reason="RolledBack", pod="a"}'
    values: _x10 1x2 stale
  - series: 'kubeadm_operator_condition{type="Degraded", reason="RolledBack", pod="b"}'
    values: _x13 1x10
  alert_rule_test:
  - {alertname: ControlPlaneChangeFailed, eval_time: 9m, exp_alerts: []}
  - {alertname: ControlPlaneChangeFailed, eval_time: 14m, exp_alerts: []}
  - alertname: ControlPlaneChangeFailed
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, reason: RolledBack}
      exp_annotations:
        summary: "A change has failed or a component is unhealthy, with the reason RolledBack. Run: kubectl kubeadm status"
        runbook_url: docs/runbook.md#controlplanechangefailed

- name: a change waits for a precondition
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_condition{type="Progressing", reason="WaitingAtGate"}'
    values: 1x60
  alert_rule_test:
  - {alertname: ControlPlaneChangeStuck, eval_time: 59m, exp_alerts: []}
  - alertname: ControlPlaneChangeStuck
    eval_time: 1h
    exp_alerts:
    - exp_labels: {severity: warning, reason: WaitingAtGate}
      exp_annotations:
        summary: "A change has been waiting for an hour, with the reason WaitingAtGate. Run: kubectl kubeadm status"
        runbook_url: docs/runbook.md#controlplanechangestuck

- name: a rollout is paused
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_condition{type="Progressing", reason="Paused"}'
    values: 1x120
  alert_rule_test:
  - {alertname: ControlPlaneChangeStuck, eval_time: 2h, exp_alerts: []}

- name: a write is rolled back at minute 10, and two pods share the node's port
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_writes_total{component="etcd", outcome="Applied", pod="a"}'
    values: 0+1x50
  - series: 'kubeadm_operator_writes_total{component="kube-scheduler", outcome="RolledBack", pod="a"}'
    values: 0x9 1x40
  - series: 'kubeadm_operator_writes_total{component="kube-scheduler", outcome="RolledBack", pod="b"}'
    values: 0x9 1x40
  alert_rule_test:
  - {alertname: ControlPlaneRolledBack, eval_time: 9m, exp_alerts: []}
  - alertname: ControlPlaneRolledBack
    eval_time: 10m
    exp_alerts:
    - exp_labels: {severity: warning, component: kube-scheduler, outcome: RolledBack}
      exp_annotations:
        summary: "A change of kube-scheduler has ended with the outcome RolledBack. Run: kubectl kubeadm status"
        runbook_url: docs/runbook.md#controlplanerolledback
  - {alertname: ControlPlaneRolledBack, eval_time: 45m, exp_alerts: []}

- name: one node has a hand edit
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_drift_fields{node="cp-1", component="etcd"}'
    values: 0x120
  - series: 'kubeadm_operator_drift_fields{node="cp-2", component="etcd"}'
    values: 2x120
  alert_rule_test:
  - {alertname: ControlPlaneDrifted, eval_time: 119m, exp_alerts: []}
  - alertname: ControlPlaneDrifted
    eval_time: 2h
    exp_alerts:
    - exp_labels: {severity: info, node: cp-2, component: etcd}
      exp_annotations:
        summary: "etcd on cp-2 has not matched its spec for two hours. Run: kubectl kubeadm status"
        runbook_url: docs/runbook.md#controlplanedrifted

- name: a certificate expires 21 days and 10 minutes after the start
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_certificate_expiry_timestamp_seconds{node="cp-1", certificate="apiserver", authority="false"}'
    values: 1815000x15
  alert_rule_test:
  - {alertname: ControlPlaneCertificateExpires, eval_time: 9m, exp_alerts: []}
  - alertname: ControlPlaneCertificateExpires
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: critical, node: cp-1, certificate: apiserver}
      exp_annotations:
        summary: "The certificate apiserver on cp-1 expires within 21 days. Run: kubectl kubeadm certs renew"
        runbook_url: docs/runbook.md#controlplanecertificateexpires
  - {alertname: ControlPlaneAuthorityExpires, eval_time: 11m, exp_alerts: []}

- name: the CA, which is on two nodes, expires 365 days and 10 minutes after the start
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_certificate_expiry_timestamp_seconds{node="cp-1", certificate="ca", authority="true"}'
    values: 31536600x15
  - series: 'kubeadm_operator_certificate_expiry_timestamp_seconds{node="cp-2", certificate="ca", authority="true"}'
    values: 31536600x15
  alert_rule_test:
  - {alertname: ControlPlaneAuthorityExpires, eval_time: 9m, exp_alerts: []}
  - alertname: ControlPlaneAuthorityExpires
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: warning, certificate: ca}
      exp_annotations:
        summary: "The certificate authority ca expires within a year. Run: kubectl kubeadm certs extend-ca"
        runbook_url: docs/runbook.md#controlplaneauthorityexpires

- name: one Operation has failed, and another is paused
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_operation{name="renew", phase="Failed"}'
    values: 1x15
  - series: 'kubeadm_operator_operation{name="restart", phase="Paused"}'
    values: 1x15
  alert_rule_test:
  - {alertname: ControlPlaneOperationFailed, eval_time: 14m, exp_alerts: []}
  - alertname: ControlPlaneOperationFailed
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, name: renew}
      exp_annotations:
        summary: "Operation renew has failed. Run: kubectl kubeadm operation status renew"
        runbook_url: docs/runbook.md#controlplaneoperationfailed

- name: a backup is due at minute 60, is taken at once, and never reaches the S3 store
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_etcd_backup_due_timestamp_seconds{place="any", pod="a"}'
    values: 3600x60 25200x80
  - series: 'kubeadm_operator_etcd_backup_due_timestamp_seconds{place="s3", pod="a"}'
    values: 3600x125 stale
  - series: 'kubeadm_operator_etcd_backup_due_timestamp_seconds{place="s3", pod="b"}'
    values: _x126 3600x15
  alert_rule_test:
  - {alertname: EtcdBackupTooOld, eval_time: 135m, exp_alerts: []}
  - alertname: EtcdBackupTooOld
    eval_time: 136m
    exp_alerts:
    - exp_labels: {severity: critical, place: s3}
      exp_annotations:
        summary: "A scheduled backup of etcd is more than an hour late (place: s3). Run: kubectl kubeadm etcd status"
        runbook_url: docs/runbook.md#etcdbackuptooold

- name: a schedule is set at minute 120, and its first backup never succeeds
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_etcd_backup_timestamp_seconds{place="any"}'
    values: 0x140
  - series: 'kubeadm_operator_etcd_backup_due_timestamp_seconds{place="any"}'
    values: _x120 0x20
  alert_rule_test:
  - {alertname: EtcdBackupTooOld, eval_time: 134m, exp_alerts: []}
  - alertname: EtcdBackupTooOld
    eval_time: 135m
    exp_alerts:
    - exp_labels: {severity: critical, place: any}
      exp_annotations:
        summary: "A scheduled backup of etcd is more than an hour late (place: any). Run: kubectl kubeadm etcd status"
        runbook_url: docs/runbook.md#etcdbackuptooold

- name: the leader hangs at minute 60
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_last_pass_timestamp_seconds'
    values: 0+60x60 3600x40
  alert_rule_test:
  - {alertname: KubeadmOperatorNotRunning, eval_time: 60m, exp_alerts: []}
  - alertname: KubeadmOperatorNotRunning
    eval_time: 91m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: "No manager has reported on the control plane for 15 minutes or more. Run: kubectl -n kubeadm-operator-system get pods"
        runbook_url: docs/runbook.md#kubeadmoperatornotrunning

- name: no manager leads after minute 10
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_last_pass_timestamp_seconds'
    values: 0+60x10 stale
  alert_rule_test:
  - {alertname: KubeadmOperatorNotRunning, eval_time: 25m, exp_alerts: []}
  - alertname: KubeadmOperatorNotRunning
    eval_time: 26m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: "No manager has reported on the control plane for 15 minutes or more. Run: kubectl -n kubeadm-operator-system get pods"
        runbook_url: docs/runbook.md#kubeadmoperatornotrunning

- name: the database of one member grows to 80% of its quota at minute 8
  interval: 1m
  input_series:
  - series: 'kubeadm_operator_etcd_size_bytes{member="cp-1"}'
    values: 0+10x10
  - series: 'kubeadm_operator_etcd_quota_bytes{member="cp-1"}'
    values: 100x10
  - series: 'kubeadm_operator_etcd_size_bytes{member="without-a-quota"}'
    values: 500x10
  alert_rule_test:
  - {alertname: EtcdNearlyFull, eval_time: 7m, exp_alerts: []}
  - alertname: EtcdNearlyFull
    eval_time: 8m
    exp_alerts:
    - exp_labels: {severity: critical, member: cp-1}
      exp_annotations:
        summary: "The database of the etcd member cp-1 has reached 80% of its quota. Run: kubectl kubeadm etcd status"
        runbook_url: docs/runbook.md#etcdnearlyfull
