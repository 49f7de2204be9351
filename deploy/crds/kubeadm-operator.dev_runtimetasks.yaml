---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: runtimetasks.kubeadm-operator.dev
spec:
  group: kubeadm-operator.dev
  names:
    categories:
    - kubeadm
    kind: RuntimeTask
    listKind: RuntimeTaskList
    plural: runtimetasks
    singular: runtimetask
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
      name: Commands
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
        description: RuntimeTask runs a list of commands on one node, in order. The
          operator creates it for an Operation. Do not edit it.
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
            description: spec says which commands to run, and on which node.
            properties:
              checkOnly:
                description: checkOnly makes the commands run their checks without
                  changing anything, as in DryRun mode. Such a task needs no approval.
                type: boolean
              commands:
                description: commands run in order.
                items:
                  description: Command is one step of a task. Set exactly one of its
                    fields.
                  maxProperties: 1
                  minProperties: 1
                  properties:
                    backupEtcd:
                      description: backupEtcd takes a backup of etcd on a control-plane
                        node, verifies it, and then deletes the node's oldest backups.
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
                          description: back is true for a step that runs only after
                            an abort. The old and the new authority then swap roles.
                          type: boolean
                        phase:
                          description: phase is the state that the step leads to.
                          enum:
                          - Extend
                          - Trust
                          - Clients
                          - Servers
                          - Drop
                          type: string
                        receiver:
                          description: receiver is the node for which the step Seal
                            encrypts the new private key.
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
                          description: compact first drops all of etcd's history,
                            so that no earlier version of any object stays in the
                            database.
                          type: boolean
                      type: object
                    drain:
                      description: drain cordons the node and evicts its pods. It
                        respects PodDisruptionBudgets.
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
                          description: timeout is how long the drain may take before
                            it fails. Pods are never removed by force.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration of at least 1s, such as 10m
                            messageExpression: 'self.matches(''[0-9] ?[dD]'') ? ''days
                              are not supported. Use hours, such as 24h for 1 day''
                              : '''''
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
                              description: renewCertificates, if set, overrides the
                                ClusterConfiguration's spec.upgrade.renewCertificates.
                              type: boolean
                            version:
                              description: |-
                                version is the Kubernetes version to upgrade to, such as v1.34.3. It must not be lower than a version that is already
                                running.
                              maxLength: 16
                              pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                              type: string
                              x-kubernetes-validations:
                              - message: write the version with a leading v and three
                                  numbers, such as v1.34.3
                                rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                            via:
                              description: |-
                                via lists the patch releases to use for the minor versions between the current version and the target. For a minor
                                version that is not listed, the operator uses a built-in patch release.
                              items:
                                description: Version is a Kubernetes version, such
                                  as v1.34.3.
                                maxLength: 16
                                pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                                type: string
                                x-kubernetes-validations:
                                - message: write the version with a leading v and
                                    three numbers, such as v1.34.3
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
                      description: renewCertificates renews the certificates of a
                        control-plane node, and restarts the components that do not
                        reload them.
                      type: object
                    replaceEtcdMember:
                      description: |-
                        replaceEtcdMember is a step of an Operation with spec.replaceEtcdMember. Only the operator may use it, so it fails in
                        spec.custom.
                      type: object
                    restartComponent:
                      description: restartComponent restarts one static pod without
                        changing its settings.
                      properties:
                        component:
                          description: component is the static pod to restart.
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
                      description: restoreEtcd is one step of an Operation with spec.restoreEtcd.
                        Only the operator may use it, so it fails in spec.custom.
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
                      description: rewriteSecrets stores every Secret of the cluster
                        again. It uses the admin.conf of a control-plane node.
                      type: object
                    snapshotEtcd:
                      description: |-
                        snapshotEtcd saves a plain snapshot of the node's etcd member in /etc/kubernetes/kubeadm-operator/snapshots. The operator
                        cannot restore such a snapshot, so prefer backupEtcd.
                      properties:
                        keep:
                          default: 3
                          description: keep is how many snapshots to keep on the node,
                            including the new one.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                      type: object
                    uncordon:
                      description: uncordon lets pods be scheduled on the node again.
                      type: object
                    upgradeComponent:
                      description: upgradeComponent upgrades one part of the cluster
                        to a Kubernetes version, if the version skew policy allows
                        it.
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
                          description: version is the Kubernetes version, such as
                            v1.34.3. That is also true for etcd and CoreDNS.
                          maxLength: 16
                          pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                          type: string
                          x-kubernetes-validations:
                          - message: write the version with a leading v and three
                              numbers, such as v1.34.3
                            rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                      required:
                      - component
                      - version
                      type: object
                    upgradeKubelet:
                      description: upgradeKubelet upgrades the node's kubelet to a
                        Kubernetes version. It does not drain the node.
                      properties:
                        version:
                          description: version is the Kubernetes version to upgrade
                            to, such as v1.34.3.
                          maxLength: 16
                          pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                          type: string
                          x-kubernetes-validations:
                          - message: write the version with a leading v and three
                              numbers, such as v1.34.3
                            rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
                      required:
                      - version
                      type: object
                    uploadBackups:
                      description: uploadBackups copies the node's verified backups
                        to the S3 store, and then deletes the store's oldest backups.
                      type: object
                    wait:
                      description: wait waits for a fixed time.
                      properties:
                        duration:
                          description: duration is how long to wait, such as 30s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 30s
                            messageExpression: 'self.matches(''[0-9] ?[dD]'') ? ''days
                              are not supported. Use hours, such as 24h for 1 day''
                              : '''''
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
              nodeName:
                description: nodeName is the node's name.
                maxLength: 253
                minLength: 1
                type: string
            required:
            - commands
            - nodeName
            type: object
          status:
            default:
              observedGeneration: 0
            description: status shows the task's progress.
            properties:
              attempt:
                description: attempt starts at 1, and increases each time that a failed
                  command is retried or skipped.
                format: int32
                type: integer
              checksBefore:
                description: checksBefore holds the results of the cluster checks
                  that ran before the kubelet or kube-proxy was upgraded.
                properties:
                  failed:
                    description: failed lists the checks that passed before the change
                      and failed after it.
                    items:
                      description: CheckNote says why a cluster check has not passed.
                      properties:
                        message:
                          description: message says why the check did not pass. It
                            is absent if it did not fit into the result of the writer
                            Job.
                          maxLength: 1024
                          type: string
                        name:
                          description: name is the check's name.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  failedBefore:
                    description: failedBefore lists the checks that fail now but did
                      not pass before the change either. They do not cause a rollback.
                    items:
                      description: CheckNote says why a cluster check has not passed.
                      properties:
                        message:
                          description: message says why the check did not pass. It
                            is absent if it did not fit into the result of the writer
                            Job.
                          maxLength: 1024
                          type: string
                        name:
                          description: name is the check's name.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  noVerdict:
                    description: |-
                      noVerdict lists the checks that passed before the change, but whose result did not arrive in time after it. The change
                      is then rolled back and tried again.
                    items:
                      description: CheckNote says why a cluster check has not passed.
                      properties:
                        message:
                          description: message says why the check did not pass. It
                            is absent if it did not fit into the result of the writer
                            Job.
                          maxLength: 1024
                          type: string
                        name:
                          description: name is the check's name.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  notChecked:
                    description: |-
                      notChecked lists the checks that could not be run or could only be run in part, and the checks that
                      spec.rollout.allowUnsafe waives.
                    items:
                      description: CheckNote says why a cluster check has not passed.
                      properties:
                        message:
                          description: message says why the check did not pass. It
                            is absent if it did not fit into the result of the writer
                            Job.
                          maxLength: 1024
                          type: string
                        name:
                          description: name is the check's name.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  passed:
                    description: passed names the checks that passed after the change.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              commands:
                description: commands has one entry for each command that the task
                  has reached so far.
                items:
                  description: CommandStatus shows the progress and the result of
                    one command.
                  properties:
                    authority:
                      description: authority is what a step of the command changeAuthority
                        passes on to later steps.
                      properties:
                        continued:
                          description: continued is true if the new key was made by
                            an earlier Operation, whose rotation had not finished.
                          type: boolean
                        cross:
                          description: cross is the new cluster CA as the old one
                            has signed it, in DER.
                          format: byte
                          maxLength: 8192
                          type: string
                        oldKey:
                          description: oldKey is the SHA-256 of the old public key.
                          maxLength: 64
                          type: string
                        oldSubject:
                          description: oldSubject is the subject of the old CA, in
                            DER.
                          format: byte
                          maxLength: 4096
                          type: string
                        public:
                          description: public is the new certificate, or the new public
                            key of the service accounts, in DER.
                          format: byte
                          maxLength: 8192
                          type: string
                        recipient:
                          description: recipient is the public half of a node's one-time
                            key.
                          maxLength: 128
                          type: string
                        sealedKey:
                          description: sealedKey is the new private key, encrypted
                            so that only one node's one-time key can open it.
                          format: byte
                          maxLength: 8192
                          type: string
                      type: object
                    backup:
                      description: backup describes the backup that the command has
                        saved, or has fetched for a restore.
                      properties:
                        digest:
                          description: digest is the SHA-256 of the backup's file
                            SHA256SUMS, which in turn covers every other file in the
                            backup.
                          maxLength: 64
                          type: string
                        images:
                          additionalProperties:
                            type: string
                          description: images has the image that each component ran
                            when the backup was taken.
                          maxProperties: 4
                          type: object
                        inS3:
                          description: inS3 is true if the S3 store has a copy that
                            was read back and matched its digest.
                          type: boolean
                        kubernetesVersion:
                          description: kubernetesVersion is the version that the API
                            server had when the backup was taken.
                          maxLength: 128
                          type: string
                        name:
                          description: name identifies the backup. To restore the
                            backup, put this name in an Operation's spec.restoreEtcd.backup.
                          maxLength: 64
                          type: string
                        node:
                          description: node is a node that has the backup on its disk.
                            It is absent if the backup is only in the S3 store.
                          maxLength: 253
                          type: string
                        note:
                          description: note says why the verification failed, or which
                            part of it was skipped.
                          maxLength: 1024
                          type: string
                        revision:
                          description: revision is the revision that etcd had when
                            the backup was taken.
                          format: int64
                          type: integer
                        size:
                          description: size is the size of the backup in bytes.
                          format: int64
                          type: integer
                        time:
                          description: time is when the backup was taken.
                          format: date-time
                          type: string
                        verified:
                          description: |-
                            verified is true if the backup matched its digest, its database was sound, and a throwaway etcd started on it. A
                            throwaway API server has also read its Secrets, unless note says otherwise.
                          type: boolean
                      required:
                      - digest
                      - name
                      - time
                      - verified
                      type: object
                    completionTime:
                      description: completionTime is when the command succeeded or
                        failed.
                      format: date-time
                      type: string
                    job:
                      description: |-
                        job names the command's Job in the operator's namespace, if the command needs one. The Job is deleted once its result
                        is stored here.
                      maxLength: 63
                      type: string
                    message:
                      description: message says what the command did or would do,
                        what it is waiting for, or why it failed.
                      maxLength: 4096
                      type: string
                    nodeUID:
                      description: nodeUID is the UID of the Node on which the Job
                        was started.
                      maxLength: 128
                      type: string
                    phase:
                      description: phase is the current state of the command.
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
                    startTime:
                      description: startTime is when the command last started.
                      format: date-time
                      type: string
                  required:
                  - phase
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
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
              kubeletPath:
                description: kubeletPath is the path at which a Job found the kubelet's
                  binary on the node. It is absent for the default path.
                maxLength: 256
                type: string
              nodeUID:
                description: nodeUID is the UID of the Node on which the task started,
                  or "gone" if that Node no longer existed.
                maxLength: 128
                type: string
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
              startTime:
                description: startTime is when the first command started.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
