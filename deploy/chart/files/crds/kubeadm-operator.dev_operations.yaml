---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: operations.kubeadm-operator.dev
spec:
  group: kubeadm-operator.dev
  names:
    categories:
    - kubeadm
    kind: Operation
    listKind: OperationList
    plural: operations
    singular: operation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress
      name: Groups
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Operation is work that runs once, such as an upgrade or a restart. The operator creates a fixed list of
          RuntimeTaskGroups for it and runs them in order.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says what to do, which cannot be edited later. It also
              has the fields that pause, approve, retry or abort the work.
            properties:
              abort:
                description: |-
                  abort ends the Operation for good. A Job that is running finishes first. Nothing is rolled back, except that a
                  rotation goes back to the old CA or key if it has not begun to drop it.
                type: boolean
              approvals:
                description: approvals allow tasks to start in Controlled mode. A
                  step that cannot be undone needs one in every mode.
                items:
                  description: TaskApproval allows one task to start.
                  properties:
                    task:
                      description: task is the RuntimeTask's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    value:
                      description: |-
                        value approves a step that cannot be undone. Copy it from the Operation's status.approval, which appears once the
                        Operation is waiting. It is new for each attempt.
                      maxLength: 64
                      type: string
                  required:
                  - task
                  type: object
                maxItems: 8192
                type: array
                x-kubernetes-list-type: atomic
              backupEtcd:
                description: backupEtcd takes a backup of etcd, verifies it, and copies
                  it to the S3 store if there is one.
                type: object
              custom:
                description: custom runs a workflow that you define.
                properties:
                  workflow:
                    description: workflow lists groups of tasks. The groups run one
                      after another.
                    items:
                      description: WorkflowGroup is one step of a custom workflow.
                        The operator creates a RuntimeTaskGroup from it.
                      properties:
                        maxUnavailable:
                          description: maxUnavailable is the largest number of tasks
                            that run at once with the Parallel strategy. By default
                            there is no limit.
                          format: int32
                          minimum: 1
                          type: integer
                        name:
                          description: name identifies the group. It must be unique
                            within the workflow.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        nodeFilter:
                          default: All
                          description: |-
                            nodeFilter keeps a part of the selected nodes, which are sorted by name. All keeps every node, Head keeps only the
                            first, and Tail keeps all but the first.
                          enum:
                          - All
                          - Head
                          - Tail
                          type: string
                        nodeSelector:
                          description: |-
                            nodeSelector selects the group's nodes. It is evaluated once, when the operator first sees the Operation. The default
                            is all nodes.
                          properties:
                            matchExpressions:
                              description: matchExpressions selects the nodes that
                                meet all of these requirements.
                              items:
                                description: LabelRequirement is a condition on one
                                  label.
                                properties:
                                  key:
                                    description: key is the label's name.
                                    maxLength: 317
                                    type: string
                                  operator:
                                    description: operator says how the label is compared
                                      with the values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: values lists the label values for
                                      the operators In and NotIn.
                                    items:
                                      maxLength: 63
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                type: string
                              description: matchLabels selects the nodes that have
                                all of these labels.
                              maxProperties: 32
                              type: object
                          type: object
                        strategy:
                          default: Serial
                          description: |-
                            strategy is Serial or Parallel. Serial runs one task at a time, in the order of the nodes' names. Parallel runs
                            several tasks at once, but commands that need a Job still take turns.
                          enum:
                          - Serial
                          - Parallel
                          type: string
                        template:
                          description: template says what each task does.
                          properties:
                            checkOnly:
                              description: checkOnly makes the commands run their
                                checks without changing anything, as in DryRun mode.
                                Such a task needs no approval.
                              type: boolean
                            commands:
                              description: commands run in order.
                              items:
                                description: Command is one step of a task. Set exactly
                                  one of its fields.
                                maxProperties: 1
                                minProperties: 1
                                properties:
                                  backupEtcd:
                                    description: backupEtcd takes a backup of etcd
                                      on a control-plane node, verifies it, and then
                                      deletes the node's oldest backups.
                                    type: object
                                  changeAuthority:
                                    description: |-
                                      changeAuthority is one step of an Operation with spec.extendCA, spec.rotateCA or spec.rotateServiceAccountKey. Only the
                                      operator may use it, so it fails in spec.custom.
                                    properties:
                                      authority:
                                        description: authority is what changes.
                                        enum:
                                        - Cluster
                                        - FrontProxy
                                        - Etcd
                                        - ServiceAccount
                                        type: string
                                      back:
                                        description: back is true for a step that
                                          runs only after an abort. The old and the
                                          new authority then swap roles.
                                        type: boolean
                                      phase:
                                        description: phase is the state that the step
                                          leads to.
                                        enum:
                                        - Extend
                                        - Trust
                                        - Clients
                                        - Servers
                                        - Drop
                                        type: string
                                      receiver:
                                        description: receiver is the node for which
                                          the step Seal encrypts the new private key.
                                        maxLength: 253
                                        type: string
                                      step:
                                        description: step says what is done.
                                        enum:
                                        - Check
                                        - Create
                                        - Offer
                                        - Seal
                                        - Stage
                                        - Signer
                                        - Files
                                        - Kubelet
                                        - ProxyToken
                                        - Prove
                                        - Recheck
                                        - Publish
                                        - RestartAddons
                                        - ListPods
                                        - ListTokens
                                        - Finish
                                        type: string
                                    required:
                                    - authority
                                    - phase
                                    - step
                                    type: object
                                  defragmentEtcd:
                                    description: |-
                                      defragmentEtcd shrinks the database of the node's etcd member. The member does not answer in that time, so the command has
                                      the same preconditions as a restart of etcd.
                                    properties:
                                      compact:
                                        description: compact first drops all of etcd's
                                          history, so that no earlier version of any
                                          object stays in the database.
                                        type: boolean
                                    type: object
                                  drain:
                                    description: drain cordons the node and evicts
                                      its pods. It respects PodDisruptionBudgets.
                                    properties:
                                      deleteEmptyDirData:
                                        description: |-
                                          deleteEmptyDirData allows the drain to evict pods that have an emptyDir volume. The data in that volume is lost. If
                                          this is false, such a pod makes the drain fail.
                                        type: boolean
                                      deleteUnmanagedPods:
                                        description: |-
                                          deleteUnmanagedPods allows the drain to evict pods that have no controller to recreate them. If this is false, such a
                                          pod makes the drain fail.
                                        type: boolean
                                      timeout:
                                        default: 10m
                                        description: timeout is how long the drain
                                          may take before it fails. Pods are never
                                          removed by force.
                                        maxLength: 32
                                        type: string
                                        x-kubernetes-validations:
                                        - message: must be a duration of at least
                                            1s, such as 10m
                                          messageExpression: 'self.matches(''[0-9]
                                            ?[dD]'') ? ''days are not supported. Use
                                            hours, such as 24h for 1 day'' : '''''
                                          rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$')
                                            && duration(self) >= duration('1s')
                                    type: object
                                  preflight:
                                    description: |-
                                      preflight checks that the node is Ready. On a control-plane node, it also checks that each component could safely be
                                      restarted now.
                                    properties:
                                      upgrade:
                                        description: |-
                                          upgrade adds the checks for this upgrade. They cover the version skew policy, the whole control plane, and the use
                                          of APIs that the upgrade removes.
                                        properties:
                                          renewCertificates:
                                            description: renewCertificates, if set,
                                              overrides the ClusterConfiguration's
                                              spec.upgrade.renewCertificates.
                                            type: boolean
                                          version:
                                            description: |-
                                              version is the Kubernetes version to upgrade to, such as v1.34.3. It must not be lower than a version that is already
                                              running.
                                            maxLength: 16
                                            pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                                            type: string
                                            x-kubernetes-validations:
                                            - message: write the version with a leading
                                                v and three numbers, such as v1.34.3
                                              rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                                          via:
                                            description: |-
                                              via lists the patch releases to use for the minor versions between the current version and the target. For a minor
                                              version that is not listed, the operator uses a built-in patch release.
                                            items:
                                              description: Version is a Kubernetes
                                                version, such as v1.34.3.
                                              maxLength: 16
                                              pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                                              type: string
                                              x-kubernetes-validations:
                                              - message: write the version with a
                                                  leading v and three numbers, such
                                                  as v1.34.3
                                                rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - version
                                        type: object
                                    type: object
                                  removeEtcdMember:
                                    description: |-
                                      removeEtcdMember is a step of an Operation with spec.removeEtcdMember. Only the operator may use it, so it fails in
                                      spec.custom.
                                    type: object
                                  renewCertificates:
                                    description: renewCertificates renews the certificates
                                      of a control-plane node, and restarts the components
                                      that do not reload them.
                                    type: object
                                  replaceEtcdMember:
                                    description: |-
                                      replaceEtcdMember is a step of an Operation with spec.replaceEtcdMember. Only the operator may use it, so it fails in
                                      spec.custom.
                                    type: object
                                  restartComponent:
                                    description: restartComponent restarts one static
                                      pod without changing its settings.
                                    properties:
                                      component:
                                        description: component is the static pod to
                                          restart.
                                        enum:
                                        - etcd
                                        - kube-apiserver
                                        - kube-controller-manager
                                        - kube-scheduler
                                        type: string
                                    required:
                                    - component
                                    type: object
                                  restoreEtcd:
                                    description: restoreEtcd is one step of an Operation
                                      with spec.restoreEtcd. Only the operator may
                                      use it, so it fails in spec.custom.
                                    properties:
                                      step:
                                        description: |-
                                          step is Fetch, which gets the backup and verifies it; Check, which tests whether a node could take part; Start, which
                                          starts the node's restore pod; or RestartServices, which restarts a worker's kubelet and kube-proxy afterwards.
                                        enum:
                                        - Fetch
                                        - Check
                                        - Start
                                        - RestartServices
                                        type: string
                                    required:
                                    - step
                                    type: object
                                  rewriteSecrets:
                                    description: rewriteSecrets stores every Secret
                                      of the cluster again. It uses the admin.conf
                                      of a control-plane node.
                                    type: object
                                  snapshotEtcd:
                                    description: |-
                                      snapshotEtcd saves a plain snapshot of the node's etcd member in /etc/kubernetes/kubeadm-operator/snapshots. The operator
                                      cannot restore such a snapshot, so prefer backupEtcd.
                                    properties:
                                      keep:
                                        default: 3
                                        description: keep is how many snapshots to
                                          keep on the node, including the new one.
                                        format: int32
                                        maximum: 100
                                        minimum: 1
                                        type: integer
                                    type: object
                                  uncordon:
                                    description: uncordon lets pods be scheduled on
                                      the node again.
                                    type: object
                                  upgradeComponent:
                                    description: upgradeComponent upgrades one part
                                      of the cluster to a Kubernetes version, if the
                                      version skew policy allows it.
                                    properties:
                                      component:
                                        description: |-
                                          component is the part to upgrade. It can be the name of a static pod. etcd-patch is the patch release that etcd needs
                                          before its next minor version. kubelet-files is the files that kubeadm keeps for the kubelet. kubeadm, kube-proxy and
                                          coredns apply to the whole cluster, not to one node.
                                        enum:
                                        - etcd-patch
                                        - etcd
                                        - kube-apiserver
                                        - kube-controller-manager
                                        - kube-scheduler
                                        - kubeadm
                                        - kube-proxy
                                        - kubelet-files
                                        - coredns
                                        type: string
                                      version:
                                        description: version is the Kubernetes version,
                                          such as v1.34.3. That is also true for etcd
                                          and CoreDNS.
                                        maxLength: 16
                                        pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                                        type: string
                                        x-kubernetes-validations:
                                        - message: write the version with a leading
                                            v and three numbers, such as v1.34.3
                                          rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                                    required:
                                    - component
                                    - version
                                    type: object
                                  upgradeKubelet:
                                    description: upgradeKubelet upgrades the node's
                                      kubelet to a Kubernetes version. It does not
                                      drain the node.
                                    properties:
                                      version:
                                        description: version is the Kubernetes version
                                          to upgrade to, such as v1.34.3.
                                        maxLength: 16
                                        pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                                        type: string
                                        x-kubernetes-validations:
                                        - message: write the version with a leading
                                            v and three numbers, such as v1.34.3
                                          rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                                    required:
                                    - version
                                    type: object
                                  uploadBackups:
                                    description: uploadBackups copies the node's verified
                                      backups to the S3 store, and then deletes the
                                      store's oldest backups.
                                    type: object
                                  wait:
                                    description: wait waits for a fixed time.
                                    properties:
                                      duration:
                                        description: duration is how long to wait,
                                          such as 30s.
                                        maxLength: 32
                                        type: string
                                        x-kubernetes-validations:
                                        - message: must be a duration such as 30s
                                          messageExpression: 'self.matches(''[0-9]
                                            ?[dD]'') ? ''days are not supported. Use
                                            hours, such as 24h for 1 day'' : '''''
                                          rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$')
                                            && duration(self) >= duration('0s')
                                    required:
                                    - duration
                                    type: object
                                type: object
                              maxItems: 32
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - commands
                          type: object
                      required:
                      - name
                      - template
                      type: object
                      x-kubernetes-validations:
                      - message: 'maxUnavailable needs the strategy Parallel. Set
                          strategy: Parallel, or remove maxUnavailable'
                        rule: '!has(self.maxUnavailable) || self.strategy == ''Parallel'''
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: each group needs a name of its own
                      rule: self.all(a, self.exists_one(b, b.name == a.name))
                required:
                - workflow
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              defragmentEtcd:
                description: defragmentEtcd shrinks the database of each etcd member,
                  one member at a time, with the leader last.
                type: object
              extendCA:
                description: extendCA gives CAs a later expiry date with the same
                  keys, on every node and in every kubeconfig and ConfigMap that holds
                  them.
                properties:
                  authorities:
                    description: authorities lists the CAs to extend. The default
                      is all of them, except the CA of an external etcd.
                    items:
                      description: Authority is one of kubeadm's certificate authorities
                        (CAs), or the key that signs the tokens of service accounts.
                      enum:
                      - Cluster
                      - FrontProxy
                      - Etcd
                      type: string
                    maxItems: 3
                    type: array
                    x-kubernetes-list-type: set
                  validity:
                    description: validity is how long from now the CAs will be valid.
                      The default is 87600h, which is ten years.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1h, such as 87600h
                      messageExpression: 'self.matches(''[0-9] ?[dDyY]'') ? ''days
                        and years are not supported. Use hours, such as 87600h for
                        10 years'' : '''''
                      rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') &&
                        duration(self) >= duration('1h')
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              mode:
                default: Auto
                description: |-
                  mode is Auto, Controlled or DryRun. In Auto, tasks start by themselves. In Controlled, each task needs an entry in
                  approvals. In DryRun, each command only runs its checks and reports what it would change.
                enum:
                - Auto
                - Controlled
                - DryRun
                type: string
                x-kubernetes-validations:
                - message: a dry run cannot be changed into a real run, or a real
                    run into a dry run. Create another Operation
                  rule: (self == 'DryRun') == (oldSelf == 'DryRun')
              paused:
                description: paused stops further commands from starting, and suspends
                  a drain. A Job that is running still finishes.
                type: boolean
              recovery:
                description: recovery says whether to retry or skip a command that
                  has failed. The message of the Ready condition says how to do that.
                items:
                  description: Recovery says what to do about one failure of one task.
                  properties:
                    action:
                      description: action is Retry, which runs the failed command
                        again, or Skip, which continues with the next command.
                      enum:
                      - Retry
                      - Skip
                      type: string
                    attempt:
                      description: attempt is the value of the task's status.attempt
                        when the command failed.
                      format: int32
                      minimum: 1
                      type: integer
                    task:
                      description: task is the RuntimeTask's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - action
                  - attempt
                  - task
                  type: object
                maxItems: 8192
                type: array
                x-kubernetes-list-type: atomic
              removeEtcdMember:
                description: removeEtcdMember removes the etcd member of a node that
                  is gone for good. It waits for an approval in every mode.
                properties:
                  node:
                    description: node is the name of the control-plane node. For a
                      member that has no Node, it is the name that status.etcd.members
                      shows.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - node
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              renewCertificates:
                description: renewCertificates renews the control plane's certificates,
                  one node at a time.
                properties:
                  nodeSelector:
                    description: nodeSelector selects the control-plane nodes on which
                      to renew certificates. The default is all of them.
                    properties:
                      matchExpressions:
                        description: matchExpressions selects the nodes that meet
                          all of these requirements.
                        items:
                          description: LabelRequirement is a condition on one label.
                          properties:
                            key:
                              description: key is the label's name.
                              maxLength: 317
                              type: string
                            operator:
                              description: operator says how the label is compared
                                with the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: values lists the label values for the operators
                                In and NotIn.
                              items:
                                maxLength: 63
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          type: string
                        description: matchLabels selects the nodes that have all of
                          these labels.
                        maxProperties: 32
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              replaceEtcdMember:
                description: |-
                  replaceEtcdMember removes a node's etcd member, and adds it again with a fresh copy of the data from the other members.
                  It waits for an approval in every mode.
                properties:
                  node:
                    description: node is the name of the control-plane node. For a
                      member that has no Node, it is the name that status.etcd.members
                      shows.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - node
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              restart:
                description: restart restarts components, one node at a time.
                properties:
                  components:
                    description: |-
                      components lists the components to restart. The default is all of them. On each node they restart in the same order as
                      in a rollout.
                    items:
                      description: Component is the name of a control-plane static
                        pod.
                      enum:
                      - etcd
                      - kube-apiserver
                      - kube-controller-manager
                      - kube-scheduler
                      type: string
                    maxItems: 4
                    type: array
                    x-kubernetes-list-type: set
                  nodeSelector:
                    description: nodeSelector selects the control-plane nodes on which
                      to restart components. The default is all of them.
                    properties:
                      matchExpressions:
                        description: matchExpressions selects the nodes that meet
                          all of these requirements.
                        items:
                          description: LabelRequirement is a condition on one label.
                          properties:
                            key:
                              description: key is the label's name.
                              maxLength: 317
                              type: string
                            operator:
                              description: operator says how the label is compared
                                with the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: values lists the label values for the operators
                                In and NotIn.
                              items:
                                maxLength: 63
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          type: string
                        description: matchLabels selects the nodes that have all of
                          these labels.
                        maxProperties: 32
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              restoreEtcd:
                description: restoreEtcd replaces all of the cluster's data with a
                  backup. It waits for an approval in every mode.
                properties:
                  backup:
                    description: backup is the name of the backup. `kubectl kubeadm
                      etcd backups` lists the names.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be the name of a backup, such as etcd-20270102-060000,
                        without a directory and without .tar or .age
                      rule: self.matches('^etcd-[0-9]{8}-[0-9]{6}(-[a-z-]+)?$')
                  goneNodes:
                    description: |-
                      goneNodes names the control-plane nodes, or the etcd members without a Node, that are gone for good. The restored
                      cluster does not have them as members. They must never be started again with their old data.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  identitySecret:
                    description: |-
                      identitySecret names a Secret in the operator's namespace that holds an age private key, under any key. Set it to
                      restore the copy in the S3 store. If it is not set, the backup has to be on a control-plane node.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - backup
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              rewriteSecrets:
                description: |-
                  rewriteSecrets stores every Secret again, so that all of them are encrypted with the first key in the encryption
                  configuration. It then compacts and defragments etcd, which removes the earlier copies from the database.
                type: object
              rotateCA:
                description: rotateCA replaces a CA with one that has a new key. In
                  every mode, it waits for an approval before it drops the old CA.
                properties:
                  authority:
                    description: 'authority is the CA to replace: Cluster, FrontProxy
                      or Etcd.'
                    enum:
                    - Cluster
                    - FrontProxy
                    - Etcd
                    type: string
                required:
                - authority
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
              rotateServiceAccountKey:
                description: |-
                  rotateServiceAccountKey replaces the key that signs the tokens of service accounts. In every mode, it waits for an
                  approval before it drops the old key.
                type: object
              upgrade:
                description: upgrade upgrades the cluster.
                properties:
                  renewCertificates:
                    description: renewCertificates, if set, overrides the ClusterConfiguration's
                      spec.upgrade.renewCertificates.
                    type: boolean
                  version:
                    description: |-
                      version is the Kubernetes version to upgrade to, such as v1.34.3. It must not be lower than a version that is already
                      running.
                    maxLength: 16
                    pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                    type: string
                    x-kubernetes-validations:
                    - message: write the version with a leading v and three numbers,
                        such as v1.34.3
                      rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                  via:
                    description: |-
                      via lists the patch releases to use for the minor versions between the current version and the target. For a minor
                      version that is not listed, the operator uses a built-in patch release.
                    items:
                      description: Version is a Kubernetes version, such as v1.34.3.
                      maxLength: 16
                      pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                      type: string
                      x-kubernetes-validations:
                      - message: write the version with a leading v and three numbers,
                          such as v1.34.3
                        rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - version
                type: object
                x-kubernetes-validations:
                - message: this field cannot be edited. Create another Operation
                  rule: self == oldSelf
            type: object
            x-kubernetes-validations:
            - message: set exactly one of upgrade, restart, renewCertificates, rewriteSecrets,
                backupEtcd, restoreEtcd, defragmentEtcd, replaceEtcdMember, removeEtcdMember,
                extendCA, rotateCA, rotateServiceAccountKey and custom
              rule: '[has(self.upgrade), has(self.restart), has(self.renewCertificates),
                has(self.rewriteSecrets), has(self.backupEtcd), has(self.restoreEtcd),
                has(self.defragmentEtcd), has(self.replaceEtcdMember), has(self.removeEtcdMember),
                has(self.extendCA), has(self.rotateCA), has(self.rotateServiceAccountKey),
                has(self.custom)].exists_one(x, x)'
            - message: what an Operation does cannot be edited. Create another Operation
              rule: has(self.upgrade) == has(oldSelf.upgrade) && has(self.restart)
                == has(oldSelf.restart) && has(self.renewCertificates) == has(oldSelf.renewCertificates)
                && has(self.backupEtcd) == has(oldSelf.backupEtcd) && has(self.restoreEtcd)
                == has(oldSelf.restoreEtcd) && has(self.defragmentEtcd) == has(oldSelf.defragmentEtcd)
                && has(self.replaceEtcdMember) == has(oldSelf.replaceEtcdMember) &&
                has(self.removeEtcdMember) == has(oldSelf.removeEtcdMember) && has(self.extendCA)
                == has(oldSelf.extendCA) && has(self.rotateCA) == has(oldSelf.rotateCA)
                && has(self.rotateServiceAccountKey) == has(oldSelf.rotateServiceAccountKey)
                && has(self.custom) == has(oldSelf.custom)
            - message: an abort cannot be taken back. Create another Operation
              rule: '!has(oldSelf.abort) || !oldSelf.abort || has(self.abort) && self.abort'
          status:
            default:
              observedGeneration: 0
            description: status shows the Operation's progress.
            properties:
              approval:
                description: approval is the entry to add to spec.approvals, while
                  the Operation waits before a step that cannot be undone.
                properties:
                  task:
                    description: task is the RuntimeTask's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  value:
                    description: |-
                      value approves a step that cannot be undone. Copy it from the Operation's status.approval, which appears once the
                      Operation is waiting. It is new for each attempt.
                    maxLength: 64
                    type: string
                required:
                - task
                type: object
              changesBegun:
                description: changesBegun is true once a task has started that does
                  more than run checks.
                type: boolean
              completionTime:
                description: completionTime is when the work reached a final phase.
                format: date-time
                type: string
              conditions:
                description: conditions are Ready, Progressing, Degraded and Stalled.
                  Ready is true once the work has succeeded.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              cordoned:
                description: cordoned lists the nodes that the Operation started to
                  drain and that were still cordoned when it finished.
                items:
                  maxLength: 253
                  type: string
                maxItems: 5000
                type: array
                x-kubernetes-list-type: atomic
              counts:
                description: |-
                  counts gives the number of steps in each state. The steps are the groups of an Operation, the tasks of a group, or the
                  commands of a task.
                properties:
                  failed:
                    description: failed is the number of steps that have failed and
                      are waiting for an entry in the Operation's spec.recovery.
                    format: int32
                    type: integer
                  invalid:
                    description: invalid is the number of steps that somebody edited,
                      deleted or added by hand.
                    format: int32
                    type: integer
                  running:
                    description: running is the number of steps that are in progress.
                    format: int32
                    type: integer
                  succeeded:
                    description: succeeded is the number of steps that have succeeded
                      or were skipped.
                    format: int32
                    type: integer
                  total:
                    description: total is the number of all steps.
                    format: int32
                    type: integer
                required:
                - failed
                - invalid
                - running
                - succeeded
                - total
                type: object
              firstRevision:
                description: |-
                  firstRevision is the object's resourceVersion when the operator first saw it. After a restore of etcd, it shows
                  whether the object came back with the backup.
                format: int64
                type: integer
              groups:
                description: groups lists the names of the Operation's RuntimeTaskGroups,
                  in the order in which they run.
                items:
                  maxLength: 253
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: phase is the current state of the work. Succeeded, Aborted
                  and Invalid are final.
                enum:
                - Pending
                - AwaitingApproval
                - Running
                - Paused
                - Failed
                - Succeeded
                - Skipped
                - Aborted
                - Invalid
                type: string
              progress:
                description: |-
                  progress shows how many steps are done, such as 2/5. The steps are the groups of an Operation, the tasks of a group,
                  or the commands of a task.
                maxLength: 32
                type: string
              seal:
                description: |-
                  seal is a digest that identifies all of the Operation's groups and tasks. It is set once they have all been created,
                  and no task runs before that.
                maxLength: 64
                type: string
              startTime:
                description: startTime is when the first command started.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have at most 63 characters and no dot
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
