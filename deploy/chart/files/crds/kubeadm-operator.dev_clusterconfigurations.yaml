---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterconfigurations.kubeadm-operator.dev
spec:
  group: kubeadm-operator.dev
  names:
    categories:
    - kubeadm
    kind: ClusterConfiguration
    listKind: ClusterConfigurationList
    plural: clusterconfigurations
    singular: clusterconfiguration
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.nodes.total
      name: Nodes
      type: integer
    - jsonPath: .status.nodes.inSync
      name: In sync
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterConfiguration holds the control-plane settings that every
          node shares.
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
            default: {}
            description: spec holds the settings for every control-plane node. They
              are applied on top of kubeadm's defaults.
            properties:
              apiServer:
                description: apiServer configures kube-apiserver.
                properties:
                  certSANs:
                    description: |-
                      certSANs are names that the API server's serving certificate must have. The operator adds missing names and never
                      removes a name.
                    items:
                      maxLength: 253
                      pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraArgs:
                    description: |-
                      extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                      kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                    items:
                      description: Arg is one command-line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes
                            and without a value.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name here, and put the
                              part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: value is the flag's value. It is required,
                            but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                            in on each node.
                          maxLength: 32768
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .value
                        message: every flag needs a value. It may be an empty string
                        reason: FieldValueRequired
                        rule: has(self.value)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraEnvs:
                    description: extraEnvs are environment variables. They are merged
                      with the earlier layers by name.
                    items:
                      description: EnvVar is one environment variable.
                      properties:
                        name:
                          description: name is the variable's name.
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name here, and put
                              the part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: |-
                            value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                            Status shows only its digest.
                          maxLength: 32768
                          type: string
                        valueFrom:
                          description: valueFrom takes the value from the Pod itself.
                            A static pod cannot read Secrets or ConfigMaps.
                          properties:
                            fieldRef:
                              description: fieldRef reads a field of the Pod.
                              properties:
                                apiVersion:
                                  description: apiVersion is the API version that
                                    fieldPath refers to.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: fieldPath is the field, such as status.hostIP.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: resourceFieldRef reads a request or a limit.
                              properties:
                                containerName:
                                  description: containerName names the container whose
                                    resources are read. The default is the component's
                                    container.
                                  maxLength: 63
                                  type: string
                                divisor:
                                  description: divisor is the unit in which the value
                                    is given. The default is 1.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: resource names the request or limit
                                    to read, such as limits.memory.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - resource
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of fieldRef and resourceFieldRef.
                              A static pod cannot read Secrets or ConfigMaps
                            rule: has(self.fieldRef) != has(self.resourceFieldRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: value and valueFrom exclude each other. Set only
                          one of them
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  extraVolumes:
                    description: extraVolumes are paths on the node to mount into
                      the container. They are merged with the earlier layers by name.
                    items:
                      description: HostPathMount is a path on the node that is mounted
                        into the component's container.
                      properties:
                        hostPath:
                          description: hostPath is the absolute path on the node.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        mountPath:
                          description: mountPath is the absolute path in the container.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        name:
                          description: name is the volume's name. It replaces a volume
                            of that name from an earlier layer.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        pathType:
                          description: pathType is the type of file that the kubelet
                            expects at hostPath. By default the kubelet does not check
                            the type.
                          enum:
                          - ""
                          - DirectoryOrCreate
                          - Directory
                          - FileOrCreate
                          - File
                          - Socket
                          - CharDevice
                          - BlockDevice
                          type: string
                        readOnly:
                          description: readOnly mounts the volume read-only.
                          type: boolean
                      required:
                      - hostPath
                      - mountPath
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  files:
                    description: |-
                      files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                      directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                      stays on the node.
                    items:
                      description: File is a file that the operator keeps on the node,
                        with mode 0600.
                      properties:
                        configMapKeyRef:
                          description: configMapKeyRef takes the content from a ConfigMap
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        content:
                          description: content is the file's text. Status shows only
                            its digest.
                          maxLength: 262144
                          type: string
                        path:
                          description: |-
                            path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                            manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                          maxLength: 256
                          pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                        secretKeyRef:
                          description: secretKeyRef takes the content from a Secret
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of content, configMapKeyRef and secretKeyRef
                        rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                          ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  patches:
                    description: |-
                      patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                      Removing a patch restores the values that it replaced.
                    items:
                      description: Patch is a change to the static Pod.
                      properties:
                        patch:
                          description: patch is the patch, in YAML or JSON. Status
                            shows only its digest.
                          maxLength: 65536
                          minLength: 1
                          type: string
                        type:
                          default: strategic
                          description: type is the format of the patch.
                          enum:
                          - strategic
                          - merge
                          - json
                          type: string
                      required:
                      - patch
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  removeArgs:
                    description: |-
                      removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                      giving it an empty value.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write the flag's name without the leading dashes
                        rule: '!self.startsWith(''-'')'
                      - message: write only the flag's name, without = and the value
                        rule: '!self.contains(''='')'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  removeEnvs:
                    description: removeEnvs names environment variables to remove.
                    items:
                      maxLength: 256
                      pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write only the variable's name, without = and the
                          value
                        rule: '!self.contains(''='')'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  removeVolumes:
                    description: removeVolumes names hostPath volumes to remove.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  resources:
                    description: resources are the container's requests and limits.
                      They are merged with the earlier layers by resource name.
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: limits are the largest amounts that the container
                          may use.
                        maxProperties: 16
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: requests are the resources that the container
                          is guaranteed. A value of zero removes a request that kubeadm
                          sets.
                        maxProperties: 16
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a name may not be in both extraArgs and removeArgs
                  rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                    !(x.name in self.removeArgs))'
                - message: a name may not be in both extraEnvs and removeEnvs
                  rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                    !(x.name in self.removeEnvs))'
                - message: a name may not be in both extraVolumes and removeVolumes
                  rule: '!has(self.extraVolumes) || !has(self.removeVolumes) || self.extraVolumes.all(x,
                    !(x.name in self.removeVolumes))'
              certificates:
                description: certificates says when the control plane's certificates
                  are renewed.
                properties:
                  autoRenew:
                    description: |-
                      autoRenew makes the operator create an Operation that renews the certificates as soon as one of them is due. The
                      Operation takes its mode from spec.rollout.mode. None is created while spec.rollout.paused is true.
                    type: boolean
                  readKubeletsDaily:
                    description: |-
                      readKubeletsDaily makes the operator read the certificates of every kubelet once a day, with a read-only Job on each node.
                      That keeps their dates in the status and in the metrics up to date.
                    type: boolean
                  renewBefore:
                    description: |-
                      renewBefore is how long before its expiry a certificate is due for renewal. The default is 720h, which is 30 days. The
                      operator uses at most half the lifetime of a renewed certificate, so that a new certificate is never due at once.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1m, such as 720h
                      messageExpression: 'self.matches(''[0-9] ?[dD]'') ? ''days are
                        not supported. Use hours, such as 720h for 30 days'' : '''''
                      rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') &&
                        duration(self) >= duration('1m')
                type: object
              controllerManager:
                description: controllerManager configures kube-controller-manager.
                properties:
                  extraArgs:
                    description: |-
                      extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                      kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                    items:
                      description: Arg is one command-line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes
                            and without a value.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name here, and put the
                              part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: value is the flag's value. It is required,
                            but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                            in on each node.
                          maxLength: 32768
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .value
                        message: every flag needs a value. It may be an empty string
                        reason: FieldValueRequired
                        rule: has(self.value)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraEnvs:
                    description: extraEnvs are environment variables. They are merged
                      with the earlier layers by name.
                    items:
                      description: EnvVar is one environment variable.
                      properties:
                        name:
                          description: name is the variable's name.
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name here, and put
                              the part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: |-
                            value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                            Status shows only its digest.
                          maxLength: 32768
                          type: string
                        valueFrom:
                          description: valueFrom takes the value from the Pod itself.
                            A static pod cannot read Secrets or ConfigMaps.
                          properties:
                            fieldRef:
                              description: fieldRef reads a field of the Pod.
                              properties:
                                apiVersion:
                                  description: apiVersion is the API version that
                                    fieldPath refers to.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: fieldPath is the field, such as status.hostIP.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: resourceFieldRef reads a request or a limit.
                              properties:
                                containerName:
                                  description: containerName names the container whose
                                    resources are read. The default is the component's
                                    container.
                                  maxLength: 63
                                  type: string
                                divisor:
                                  description: divisor is the unit in which the value
                                    is given. The default is 1.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: resource names the request or limit
                                    to read, such as limits.memory.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - resource
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of fieldRef and resourceFieldRef.
                              A static pod cannot read Secrets or ConfigMaps
                            rule: has(self.fieldRef) != has(self.resourceFieldRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: value and valueFrom exclude each other. Set only
                          one of them
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  extraVolumes:
                    description: extraVolumes are paths on the node to mount into
                      the container. They are merged with the earlier layers by name.
                    items:
                      description: HostPathMount is a path on the node that is mounted
                        into the component's container.
                      properties:
                        hostPath:
                          description: hostPath is the absolute path on the node.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        mountPath:
                          description: mountPath is the absolute path in the container.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        name:
                          description: name is the volume's name. It replaces a volume
                            of that name from an earlier layer.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        pathType:
                          description: pathType is the type of file that the kubelet
                            expects at hostPath. By default the kubelet does not check
                            the type.
                          enum:
                          - ""
                          - DirectoryOrCreate
                          - Directory
                          - FileOrCreate
                          - File
                          - Socket
                          - CharDevice
                          - BlockDevice
                          type: string
                        readOnly:
                          description: readOnly mounts the volume read-only.
                          type: boolean
                      required:
                      - hostPath
                      - mountPath
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  files:
                    description: |-
                      files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                      directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                      stays on the node.
                    items:
                      description: File is a file that the operator keeps on the node,
                        with mode 0600.
                      properties:
                        configMapKeyRef:
                          description: configMapKeyRef takes the content from a ConfigMap
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        content:
                          description: content is the file's text. Status shows only
                            its digest.
                          maxLength: 262144
                          type: string
                        path:
                          description: |-
                            path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                            manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                          maxLength: 256
                          pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                        secretKeyRef:
                          description: secretKeyRef takes the content from a Secret
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of content, configMapKeyRef and secretKeyRef
                        rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                          ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  patches:
                    description: |-
                      patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                      Removing a patch restores the values that it replaced.
                    items:
                      description: Patch is a change to the static Pod.
                      properties:
                        patch:
                          description: patch is the patch, in YAML or JSON. Status
                            shows only its digest.
                          maxLength: 65536
                          minLength: 1
                          type: string
                        type:
                          default: strategic
                          description: type is the format of the patch.
                          enum:
                          - strategic
                          - merge
                          - json
                          type: string
                      required:
                      - patch
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  removeArgs:
                    description: |-
                      removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                      giving it an empty value.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write the flag's name without the leading dashes
                        rule: '!self.startsWith(''-'')'
                      - message: write only the flag's name, without = and the value
                        rule: '!self.contains(''='')'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  removeEnvs:
                    description: removeEnvs names environment variables to remove.
                    items:
                      maxLength: 256
                      pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write only the variable's name, without = and the
                          value
                        rule: '!self.contains(''='')'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  removeVolumes:
                    description: removeVolumes names hostPath volumes to remove.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  resources:
                    description: resources are the container's requests and limits.
                      They are merged with the earlier layers by resource name.
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: limits are the largest amounts that the container
                          may use.
                        maxProperties: 16
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: requests are the resources that the container
                          is guaranteed. A value of zero removes a request that kubeadm
                          sets.
                        maxProperties: 16
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a name may not be in both extraArgs and removeArgs
                  rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                    !(x.name in self.removeArgs))'
                - message: a name may not be in both extraEnvs and removeEnvs
                  rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                    !(x.name in self.removeEnvs))'
                - message: a name may not be in both extraVolumes and removeVolumes
                  rule: '!has(self.extraVolumes) || !has(self.removeVolumes) || self.extraVolumes.all(x,
                    !(x.name in self.removeVolumes))'
              etcd:
                description: etcd configures etcd.
                properties:
                  autoDefragment:
                    description: |-
                      autoDefragment makes the operator create a defragmentEtcd Operation when a member's database has much unused space. That
                      Operation keeps to spec.rollout.windows. The field can be set only in the ClusterConfiguration.
                    type: boolean
                  backup:
                    description: |-
                      backup says when etcd is backed up, and where the backups go. It can be set only in the ClusterConfiguration, and is not
                      offered for an external etcd.
                    properties:
                      keep:
                        description: |-
                          keep is how many backups to keep on each node, and how many in the S3 store. The default is 5. The backups that are
                          taken before an upgrade or a restore are counted separately.
                        format: int32
                        maximum: 200
                        minimum: 1
                        type: integer
                      recipients:
                        description: |-
                          recipients are age public keys. A backup that leaves its node, for S3 or in a download, is encrypted to all of them.
                          Keep the private keys outside the cluster.
                        items:
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: must be an age public key, which starts with
                              age1
                            messageExpression: 'self.startsWith(''AGE-SECRET-KEY-'')
                              ? ''this is a private key. Use the public key, which
                              age-keygen -y prints'' : '''''
                            rule: self.matches('^age1[0-9a-z]+$')
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      s3:
                        description: s3 is an S3-compatible store that gets an encrypted
                          copy of every backup.
                        properties:
                          bucket:
                            description: bucket is the name of a bucket that already
                              exists.
                            maxLength: 255
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: must be only the name of the bucket, without
                                s3:// and without a path
                              rule: self.matches('^[A-Za-z0-9._-]+$')
                          caConfigMap:
                            description: |-
                              caConfigMap names a ConfigMap in the operator's namespace with the PEM certificates of the CAs that the store's
                              certificate is checked against. If it is not set, the usual public CAs are used.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          credentialsSecret:
                            description: |-
                              credentialsSecret names a Secret in the operator's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
                              and optionally AWS_SESSION_TOKEN. No other credentials are ever used.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          endpoint:
                            description: endpoint is the store's address, such as
                              https://s3.example.org. The nodes connect to it with
                              their own DNS settings.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be https:// or http:// followed by a host
                                and nothing else, such as https://s3.example.org.
                                The bucket and the prefix have their own fields
                              rule: self.matches('^https?://[^/@?# ]+/?$')
                          prefix:
                            description: prefix is the directory in the bucket. Each
                              cluster gets its own directory below it, so clusters
                              can share a prefix.
                            maxLength: 512
                            type: string
                          region:
                            description: region is the bucket's region. If it is not
                              set, the store is asked for it.
                            maxLength: 64
                            type: string
                        required:
                        - bucket
                        - credentialsSecret
                        - endpoint
                        type: object
                      schedule:
                        description: |-
                          schedule says when to take a backup, in the format of a CronJob, such as "0 */6 * * *". If it is not set, backups are
                          taken only when you ask for one, and before an upgrade or a restore.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: must have five fields as in a CronJob, such as
                            "0 */6 * * *", or be a word such as @daily
                          rule: self.matches('^ *(@[a-z]+( +[0-9a-z.]+)?|([0-9A-Za-z*?,/-]+
                            +){4}[0-9A-Za-z*?,/-]+) *$')
                      timeZone:
                        description: timeZone names the time zone of the schedule,
                          such as Europe/Berlin. The default is UTC.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a time zone, such as Europe/Berlin
                          rule: self == '' || self != 'Local' && self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$')
                            && timestamp('2020-01-01T00:00:00Z').getHours(self) >=
                            0
                    type: object
                    x-kubernetes-validations:
                    - message: s3 needs recipients, because a backup holds every key
                        and Secret of the cluster and must be encrypted before it
                        leaves the node. Create a key pair with age-keygen, and list
                        its public key in recipients
                      rule: '!has(self.s3) || has(self.recipients) && size(self.recipients)
                        > 0'
                    - message: timeZone applies only to a schedule. Set schedule,
                        or remove timeZone
                      rule: '!has(self.timeZone) || has(self.schedule)'
                  local:
                    description: local configures the etcd members that run as static
                      pods. The operator never changes an external etcd.
                    properties:
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      peerCertSANs:
                        description: peerCertSANs are names that must be in the certificate
                          that etcd shows to the other members.
                        items:
                          maxLength: 253
                          pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                      serverCertSANs:
                        description: serverCertSANs are names that must be in the
                          certificate that etcd shows to its clients.
                        items:
                          maxLength: 253
                          pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                type: object
              kubelet:
                description: kubelet configures the kubelets.
                properties:
                  allowRestart:
                    description: |-
                      allowRestart allows the operator to restart the kubelet, which takes a Job with hostPID. A change of config is not
                      applied until this is true.
                    type: boolean
                  approveServingCertificates:
                    description: |-
                      approveServingCertificates makes the operator approve a kubelet's request for a serving certificate, if the request has
                      only names and addresses of that kubelet's own Node. A kubelet makes such requests if config has serverTLSBootstrap.
                    type: boolean
                  config:
                    description: |-
                      config holds the fields of a KubeletConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                      lists are replaced as a whole.
                    maxProperties: 256
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  upgrade:
                    description: upgrade says how the kubelet is upgraded to a new
                      version.
                    properties:
                      drain:
                        description: drain says how the node is drained before its
                          kubelet is upgraded.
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
                            - message: must be a duration of at least 1s, such as
                                10m
                              messageExpression: 'self.matches(''[0-9] ?[dD]'') ?
                                ''days are not supported. Use hours, such as 24h for
                                1 day'' : '''''
                              rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$')
                                && duration(self) >= duration('1s')
                        type: object
                      image:
                        description: |-
                          image names a container image that has the kubelet's binary on its PATH or at /kubelet. Leave out the tag, because the
                          operator uses the Kubernetes version as the tag.
                        maxLength: 512
                        pattern: ^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?$
                        type: string
                      method:
                        description: |-
                          method is Manual or Image. With Manual, the default, the upgrade waits for you to install the new kubelet. With Image,
                          a Job replaces the kubelet's binary. Image needs the fields image and allowRestart.
                        enum:
                        - Manual
                        - Image
                        type: string
                      path:
                        description: |-
                          path is the path of the kubelet's binary on the node. The default is the path of the running kubelet, or
                          /usr/bin/kubelet if that cannot be found.
                        maxLength: 256
                        pattern: ^(/[A-Za-z0-9_][A-Za-z0-9._-]*)+/kubelet$
                        type: string
                    type: object
                type: object
              kubernetesVersion:
                description: |-
                  kubernetesVersion is the lowest version that the cluster should run, such as v1.34.3. If a component runs a lower
                  version, the operator creates an Operation that upgrades the cluster.
                maxLength: 16
                pattern: ^v[0-9]+\.[0-9]+\.[0-9]+$
                type: string
                x-kubernetes-validations:
                - message: write the version with a leading v and three numbers, such
                    as v1.34.3
                  rule: self.matches('^v[0-9]+[.][0-9]+[.][0-9]+$')
              pools:
                description: |-
                  pools hold settings of the kubelet and of kube-proxy for groups of nodes. They override the settings in this spec, and a
                  NodeConfiguration overrides them.
                items:
                  description: Pool holds the settings that a group of nodes shares.
                    They override the cluster's settings, and a NodeConfiguration
                    overrides them.
                  properties:
                    kubelet:
                      description: kubelet configures the kubelets of the pool's nodes.
                      properties:
                        allowRestart:
                          description: |-
                            allowRestart allows the operator to restart the kubelet, which takes a Job with hostPID. A change of config is not
                            applied until this is true.
                          type: boolean
                        approveServingCertificates:
                          description: |-
                            approveServingCertificates makes the operator approve a kubelet's request for a serving certificate, if the request has
                            only names and addresses of that kubelet's own Node. A kubelet makes such requests if config has serverTLSBootstrap.
                          type: boolean
                        config:
                          description: |-
                            config holds the fields of a KubeletConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                            lists are replaced as a whole.
                          maxProperties: 256
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        upgrade:
                          description: upgrade says how the kubelet is upgraded to
                            a new version.
                          properties:
                            drain:
                              description: drain says how the node is drained before
                                its kubelet is upgraded.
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
                                  description: timeout is how long the drain may take
                                    before it fails. Pods are never removed by force.
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be a duration of at least 1s, such
                                      as 10m
                                    messageExpression: 'self.matches(''[0-9] ?[dD]'')
                                      ? ''days are not supported. Use hours, such
                                      as 24h for 1 day'' : '''''
                                    rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$')
                                      && duration(self) >= duration('1s')
                              type: object
                            image:
                              description: |-
                                image names a container image that has the kubelet's binary on its PATH or at /kubelet. Leave out the tag, because the
                                operator uses the Kubernetes version as the tag.
                              maxLength: 512
                              pattern: ^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?$
                              type: string
                            method:
                              description: |-
                                method is Manual or Image. With Manual, the default, the upgrade waits for you to install the new kubelet. With Image,
                                a Job replaces the kubelet's binary. Image needs the fields image and allowRestart.
                              enum:
                              - Manual
                              - Image
                              type: string
                            path:
                              description: |-
                                path is the path of the kubelet's binary on the node. The default is the path of the running kubelet, or
                                /usr/bin/kubelet if that cannot be found.
                              maxLength: 256
                              pattern: ^(/[A-Za-z0-9_][A-Za-z0-9._-]*)+/kubelet$
                              type: string
                          type: object
                      type: object
                    name:
                      description: name is the pool's name in status and in messages.
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                      type: string
                    nodeSelector:
                      description: |-
                        nodeSelector selects the pool's nodes. A node enters and leaves the pool when its labels change. A node may be in
                        several pools, unless they give one field different values.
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
                                description: values lists the label values for the
                                  operators In and NotIn.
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
                          description: matchLabels selects the nodes that have all
                            of these labels.
                          maxProperties: 32
                          type: object
                      type: object
                    proxy:
                      description: proxy configures kube-proxy on the pool's nodes.
                        It needs the mode StaticPod in spec.proxy.
                      properties:
                        config:
                          description: |-
                            config holds the fields of a KubeProxyConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                            lists are replaced as a whole. A field in a NodeConfiguration overrides the cluster's value, and needs the mode
                            StaticPod.
                          maxProperties: 256
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        mode:
                          description: |-
                            mode is DaemonSet, the default, or StaticPod. StaticPod runs kube-proxy on each node at the version of that node's
                            kubelet. This field can only be set in the ClusterConfiguration.
                          enum:
                          - DaemonSet
                          - StaticPod
                          type: string
                      type: object
                  required:
                  - name
                  - nodeSelector
                  type: object
                  x-kubernetes-validations:
                  - message: a pool needs a nodeSelector with matchLabels or matchExpressions.
                      Settings for every node belong in spec.kubelet and spec.proxy
                    rule: has(self.nodeSelector.matchLabels) && size(self.nodeSelector.matchLabels)
                      > 0 || has(self.nodeSelector.matchExpressions) && size(self.nodeSelector.matchExpressions)
                      > 0
                  - message: proxy.mode applies to the whole cluster. Set it in spec.proxy
                    rule: '!has(self.proxy) || !has(self.proxy.mode)'
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              proxy:
                description: proxy configures kube-proxy.
                properties:
                  config:
                    description: |-
                      config holds the fields of a KubeProxyConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                      lists are replaced as a whole. A field in a NodeConfiguration overrides the cluster's value, and needs the mode
                      StaticPod.
                    maxProperties: 256
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: |-
                      mode is DaemonSet, the default, or StaticPod. StaticPod runs kube-proxy on each node at the version of that node's
                      kubelet. This field can only be set in the ClusterConfiguration.
                    enum:
                    - DaemonSet
                    - StaticPod
                    type: string
                type: object
              rescue:
                description: rescue lets each control-plane node repair itself while
                  its API server or etcd is down. It is off by default.
                properties:
                  after:
                    description: after is how long the API server or etcd has to be
                      failing before the rescue pod acts. The default is 2m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1m to 1h, such as 2m
                      rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') &&
                        duration(self) >= duration('1m') && duration(self) <= duration('1h')
                  enabled:
                    description: |-
                      enabled keeps a small static pod on each control-plane node. When the node's API server or etcd stays down, that pod
                      restores the last good manifest, renews expired certificates or makes room in etcd. It may restart the node's kubelet.
                    type: boolean
                type: object
              rollout:
                default: {}
                description: rollout says when and how changes reach the nodes.
                properties:
                  acceptRestore:
                    description: |-
                      acceptRestore accepts the older specs that came back with a restore of etcd. Until then the operator changes nothing.
                      Set it to the value of status.etcd.restore.id.
                    maxLength: 64
                    type: string
                  allowUnsafe:
                    description: |-
                      allowUnsafe lets a change go ahead although a guard refuses it or a cluster check fails. The message about the refusal
                      or the rollback shows the entry to add. Each entry applies to one change only.
                    items:
                      description: Waiver lets one change go ahead although one guard
                        refuses it or one cluster check fails.
                      properties:
                        change:
                          description: change identifies the change. Copy it from
                            the message about the refusal or the rollback.
                          maxLength: 64
                          minLength: 1
                          type: string
                        check:
                          description: check names the cluster check to waive. Set
                            it only if guard is "check".
                          maxLength: 63
                          minLength: 1
                          type: string
                        guard:
                          description: guard names the guard to waive. To waive a
                            cluster check, set it to "check".
                          enum:
                          - subnets
                          - nodeIdentity
                          - dataLocation
                          - nodeAddress
                          - apiServerPort
                          - credentials
                          - encryption
                          - anonymousAuth
                          - authorization
                          - unmountedFile
                          - readOnlyLog
                          - adoptedRemoval
                          - rehearsal
                          - proxyAgreement
                          - controllers
                          - scheduling
                          - bindAddress
                          - servingCertificate
                          - etcdQuota
                          - check
                          type: string
                      required:
                      - change
                      - guard
                      type: object
                      x-kubernetes-validations:
                      - message: 'to waive a cluster check, write both guard: check
                          and check: NAME'
                        rule: has(self.check) == (has(self.guard) && self.guard ==
                          'check')
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  apiServerStrategy:
                    default: Replace
                    description: |-
                      apiServerStrategy is Replace or Surge. Replace stops the old API server and then starts the new one. With Surge, a
                      temporary API server serves on the same port during the restart. Surge turns on --permit-port-sharing, and the restart
                      that adds this flag has no temporary API server yet.
                    enum:
                    - Replace
                    - Surge
                    type: string
                  approvals:
                    description: approvals allow changes to start in Controlled mode.
                      The message of the Ready condition shows the entry to add.
                    items:
                      description: Approval allows one change on one node.
                      properties:
                        change:
                          description: |-
                            change identifies the change. Copy it from status.components[].change, status.kubelet.change or status.proxy.change in
                            the node's NodeConfiguration.
                          maxLength: 64
                          minLength: 1
                          type: string
                        node:
                          description: node is the node's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - change
                      - node
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  balancerTimeout:
                    default: 30s
                    description: balancerTimeout is the longest time to wait for a
                      load balancer to send traffic to a restarted API server again.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 1h, such as 30s
                      messageExpression: 'self.matches(''[0-9] ?[dD]'') ? ''days are
                        not supported. Use minutes or seconds, up to 1h'' : '''''
                      rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') &&
                        duration(self) >= duration('0s') && duration(self) <= duration('1h')
                  confirmWithin:
                    description: |-
                      confirmWithin puts each change of a control-plane component on trial. Unless you confirm the change within this time,
                      the nodes roll it back by themselves. This also applies to changes in the same edit that sets this field. Repairs,
                      upgrades, and changes of the kubelet or kube-proxy are not put on trial.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 30s to 168h, such as 10m
                      messageExpression: 'self.matches(''[0-9] ?[dD]'') ? ''days are
                        not supported. Use hours, such as 48h for 2 days'' : '''''
                      rule: self.matches('^([0-9.]+[hms])+$') && duration(self) >=
                        duration('30s') && duration(self) <= duration('168h')
                  confirmed:
                    description: confirmed confirms the change that is on trial, so
                      that it is kept. Set it to the value of status.trial.name.
                    maxLength: 64
                    type: string
                  customChecks:
                    description: |-
                      customChecks are checks that you define. They run with the built-in cluster checks, before and after each change of a
                      control-plane component.
                    items:
                      description: CustomCheck is a cluster check that you define.
                        The operator runs a Job, and the check passes if the Job completes.
                      properties:
                        cronJob:
                          description: |-
                            cronJob names a CronJob in the operator's namespace. The operator uses only its jobTemplate, so the CronJob may be
                            suspended.
                          maxLength: 52
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        name:
                          description: name identifies the check in status and in
                            spec.rollout.allowUnsafe. It must not be the name of a
                            built-in check.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                          x-kubernetes-validations:
                          - message: a built-in check has this name. Choose another
                              name
                            rule: '!(self in [''components'', ''leases'', ''storage'',
                              ''secrets'', ''addresses'', ''apis'', ''tokens'', ''joining'',
                              ''permissions'', ''admission'', ''webhooks'', ''logs'',
                              ''exec'', ''controllers'', ''namespaces'', ''workloads'',
                              ''endpoints'', ''certificates'', ''garbage'', ''scheduling'',
                              ''administrator'', ''alarms'', ''pods'', ''services''])'
                      required:
                      - cronJob
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  driftPolicy:
                    default: Correct
                    description: |-
                      driftPolicy says what happens when somebody edits a node's files by hand. Correct undoes the edit. Report shows the
                      edit in status and leaves it in place.
                    enum:
                    - Correct
                    - Report
                    type: string
                  excludeNodes:
                    description: |-
                      excludeNodes lists nodes that the operator does not change and does not wait for. They still count for etcd's quorum,
                      and a new encryption key is not used until they can read it too.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: set
                  maxUnavailableWorkers:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      maxUnavailableWorkers lets several workers be changed or upgraded at once, in waves that begin with one worker of each
                      pool and then double. It is a number, or a percentage of all workers such as 10%. Workers that are not Ready count
                      against it, unless they are in excludeNodes. If it is not set, workers are changed one at a time.
                    maxLength: 16
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 100000 without quotes, or
                        a percentage from 1% to 100%
                      rule: 'type(self) == int ? self >= 1 && self <= 100000 : self.matches(''^(100|[1-9][0-9]?)%$'')'
                  minReadySeconds:
                    default: 5
                    description: minReadySeconds is how long a restarted component
                      must stay healthy before the change counts as successful.
                    format: int32
                    maximum: 3600
                    minimum: 0
                    type: integer
                  mode:
                    default: Auto
                    description: |-
                      mode is Auto, Controlled or DryRun. In Auto, changes start by themselves. In Controlled, each restart needs an entry
                      in approvals. In DryRun, changes are rehearsed and shown in status, but nothing is written.
                    enum:
                    - Auto
                    - Controlled
                    - DryRun
                    type: string
                  paused:
                    description: paused stops new changes from starting. A change
                      that is in progress still finishes.
                    type: boolean
                  retry:
                    description: retry makes the operator try a refused or rolled-back
                      change again. Set it to any new value.
                    maxLength: 256
                    type: string
                  timeout:
                    default: 5m
                    description: timeout is how long a changed component has to become
                      healthy. After this time the change is rolled back.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 10s to 24h, such as 5m
                      messageExpression: 'self.matches(''[0-9] ?[dD]'') ? ''days are
                        not supported. Use hours, such as 24h for 1 day'' : '''''
                      rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') &&
                        duration(self) >= duration('10s') && duration(self) <= duration('24h')
                  windows:
                    description: |-
                      windows are the times at which changes, upgrades and automatic certificate renewals may start. If there are no
                      windows, they may start at any time. Repairs and automatic rollbacks never wait for a window.
                    items:
                      description: Window is a weekly period in which changes may
                        start.
                      properties:
                        days:
                          description: days lists the days on which the window opens.
                            The default is every day. A window may stay open past
                            midnight.
                          items:
                            description: Weekday is a day of the week.
                            enum:
                            - Mon
                            - Tue
                            - Wed
                            - Thu
                            - Fri
                            - Sat
                            - Sun
                            type: string
                          maxItems: 7
                          type: array
                          x-kubernetes-list-type: set
                        duration:
                          description: duration is how long the window stays open.
                            It is elapsed time, so a daylight saving change does not
                            affect it.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration from 1m to 168h, such as 6h
                            messageExpression: 'self.matches(''[0-9] ?[dD]'') ? ''days
                              are not supported. Use hours, such as 48h for 2 days''
                              : '''''
                            rule: self.matches('^([0-9.]+[hms])+$') && duration(self)
                              >= duration('1m') && duration(self) <= duration('168h')
                        start:
                          description: start is the time of day at which the window
                            opens, from "00:00" to "23:59".
                          maxLength: 5
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time of day from 00:00 to 23:59
                            rule: self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                        timeZone:
                          description: timeZone names the time zone of days and start,
                            such as Europe/Berlin. The default is UTC.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: must be the name of a time zone, such as Europe/Berlin
                            rule: self == '' || self != 'Local' && self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$')
                              && timestamp('2020-01-01T00:00:00Z').getHours(self)
                              >= 0
                      required:
                      - duration
                      - start
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              scheduler:
                description: scheduler configures kube-scheduler.
                properties:
                  extraArgs:
                    description: |-
                      extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                      kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                    items:
                      description: Arg is one command-line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes
                            and without a value.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name here, and put the
                              part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: value is the flag's value. It is required,
                            but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                            in on each node.
                          maxLength: 32768
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .value
                        message: every flag needs a value. It may be an empty string
                        reason: FieldValueRequired
                        rule: has(self.value)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraEnvs:
                    description: extraEnvs are environment variables. They are merged
                      with the earlier layers by name.
                    items:
                      description: EnvVar is one environment variable.
                      properties:
                        name:
                          description: name is the variable's name.
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name here, and put
                              the part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: |-
                            value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                            Status shows only its digest.
                          maxLength: 32768
                          type: string
                        valueFrom:
                          description: valueFrom takes the value from the Pod itself.
                            A static pod cannot read Secrets or ConfigMaps.
                          properties:
                            fieldRef:
                              description: fieldRef reads a field of the Pod.
                              properties:
                                apiVersion:
                                  description: apiVersion is the API version that
                                    fieldPath refers to.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: fieldPath is the field, such as status.hostIP.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: resourceFieldRef reads a request or a limit.
                              properties:
                                containerName:
                                  description: containerName names the container whose
                                    resources are read. The default is the component's
                                    container.
                                  maxLength: 63
                                  type: string
                                divisor:
                                  description: divisor is the unit in which the value
                                    is given. The default is 1.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: resource names the request or limit
                                    to read, such as limits.memory.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - resource
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of fieldRef and resourceFieldRef.
                              A static pod cannot read Secrets or ConfigMaps
                            rule: has(self.fieldRef) != has(self.resourceFieldRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: value and valueFrom exclude each other. Set only
                          one of them
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  extraVolumes:
                    description: extraVolumes are paths on the node to mount into
                      the container. They are merged with the earlier layers by name.
                    items:
                      description: HostPathMount is a path on the node that is mounted
                        into the component's container.
                      properties:
                        hostPath:
                          description: hostPath is the absolute path on the node.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        mountPath:
                          description: mountPath is the absolute path in the container.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        name:
                          description: name is the volume's name. It replaces a volume
                            of that name from an earlier layer.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        pathType:
                          description: pathType is the type of file that the kubelet
                            expects at hostPath. By default the kubelet does not check
                            the type.
                          enum:
                          - ""
                          - DirectoryOrCreate
                          - Directory
                          - FileOrCreate
                          - File
                          - Socket
                          - CharDevice
                          - BlockDevice
                          type: string
                        readOnly:
                          description: readOnly mounts the volume read-only.
                          type: boolean
                      required:
                      - hostPath
                      - mountPath
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  files:
                    description: |-
                      files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                      directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                      stays on the node.
                    items:
                      description: File is a file that the operator keeps on the node,
                        with mode 0600.
                      properties:
                        configMapKeyRef:
                          description: configMapKeyRef takes the content from a ConfigMap
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        content:
                          description: content is the file's text. Status shows only
                            its digest.
                          maxLength: 262144
                          type: string
                        path:
                          description: |-
                            path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                            manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                          maxLength: 256
                          pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                        secretKeyRef:
                          description: secretKeyRef takes the content from a Secret
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of content, configMapKeyRef and secretKeyRef
                        rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                          ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  patches:
                    description: |-
                      patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                      Removing a patch restores the values that it replaced.
                    items:
                      description: Patch is a change to the static Pod.
                      properties:
                        patch:
                          description: patch is the patch, in YAML or JSON. Status
                            shows only its digest.
                          maxLength: 65536
                          minLength: 1
                          type: string
                        type:
                          default: strategic
                          description: type is the format of the patch.
                          enum:
                          - strategic
                          - merge
                          - json
                          type: string
                      required:
                      - patch
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  removeArgs:
                    description: |-
                      removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                      giving it an empty value.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write the flag's name without the leading dashes
                        rule: '!self.startsWith(''-'')'
                      - message: write only the flag's name, without = and the value
                        rule: '!self.contains(''='')'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  removeEnvs:
                    description: removeEnvs names environment variables to remove.
                    items:
                      maxLength: 256
                      pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write only the variable's name, without = and the
                          value
                        rule: '!self.contains(''='')'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  removeVolumes:
                    description: removeVolumes names hostPath volumes to remove.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  resources:
                    description: resources are the container's requests and limits.
                      They are merged with the earlier layers by resource name.
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: limits are the largest amounts that the container
                          may use.
                        maxProperties: 16
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: requests are the resources that the container
                          is guaranteed. A value of zero removes a request that kubeadm
                          sets.
                        maxProperties: 16
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a name may not be in both extraArgs and removeArgs
                  rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                    !(x.name in self.removeArgs))'
                - message: a name may not be in both extraEnvs and removeEnvs
                  rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                    !(x.name in self.removeEnvs))'
                - message: a name may not be in both extraVolumes and removeVolumes
                  rule: '!has(self.extraVolumes) || !has(self.removeVolumes) || self.extraVolumes.all(x,
                    !(x.name in self.removeVolumes))'
              updateKubeadmConfig:
                default: true
                description: |-
                  updateKubeadmConfig makes the operator copy the settings into the ConfigMap kubeadm-config once they run on every
                  node, so that `kubeadm join` and `kubeadm upgrade` keep them. Set it to false if another tool manages that ConfigMap.
                type: boolean
              upgrade:
                description: upgrade configures the Operation that is created when
                  kubernetesVersion is raised.
                properties:
                  mode:
                    description: mode is the mode of the upgrade's Operation. The
                      default is Controlled, so nothing changes until you approve
                      it.
                    enum:
                    - Auto
                    - Controlled
                    - DryRun
                    type: string
                  renewCertificates:
                    description: |-
                      renewCertificates makes every upgrade renew the control plane's certificates, as `kubeadm upgrade` does. The
                      default is true. Certificates that a node cannot sign are skipped.
                    type: boolean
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
                type: object
            type: object
          status:
            default:
              observedGeneration: 0
            description: status shows what is running now.
            properties:
              certificates:
                description: certificates summarizes the certificates of all control-plane
                  nodes.
                properties:
                  authorityExpires:
                    description: authorityExpires is the earliest expiry of any CA.
                    format: date-time
                    type: string
                  expires:
                    description: expires is the earliest expiry of any certificate
                      that is not a CA.
                    format: date-time
                    type: string
                  kubelets:
                    description: |-
                      kubelets shows the progress of the last request to read the kubelets' certificates. The results are in the
                      NodeConfigurations, and the other fields here do not cover them.
                    properties:
                      remaining:
                        description: remaining is the number of nodes that have no
                          result for this request yet.
                        format: int32
                        type: integer
                      request:
                        description: |-
                          request is a digest of the value of the annotation kubeadm-operator.dev/read-kubelet-certificates. With
                          certificates.readKubeletsDaily, the date follows the digest.
                        maxLength: 64
                        type: string
                    required:
                    - remaining
                    - request
                    type: object
                  warnings:
                    description: warnings name the certificates that are due for renewal
                      or have expired, and say what to do.
                    items:
                      maxLength: 1024
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              conditions:
                description: conditions are Ready, Progressing, Degraded, Stalled,
                  InSync and Available.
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
              effective:
                description: |-
                  effective shows what a node with no settings of its own adds to kubeadm's defaults. The values of environment
                  variables, the content of inline files and patches are shown as digests.
                properties:
                  apiServer:
                    description: apiServer configures kube-apiserver.
                    properties:
                      certSANs:
                        description: |-
                          certSANs are names that the API server's serving certificate must have. The operator adds missing names and never
                          removes a name.
                        items:
                          maxLength: 253
                          pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                  controllerManager:
                    description: controllerManager configures kube-controller-manager.
                    properties:
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                  etcd:
                    description: etcd configures etcd.
                    properties:
                      autoDefragment:
                        description: |-
                          autoDefragment makes the operator create a defragmentEtcd Operation when a member's database has much unused space. That
                          Operation keeps to spec.rollout.windows. The field can be set only in the ClusterConfiguration.
                        type: boolean
                      backup:
                        description: |-
                          backup says when etcd is backed up, and where the backups go. It can be set only in the ClusterConfiguration, and is not
                          offered for an external etcd.
                        properties:
                          keep:
                            description: |-
                              keep is how many backups to keep on each node, and how many in the S3 store. The default is 5. The backups that are
                              taken before an upgrade or a restore are counted separately.
                            format: int32
                            maximum: 200
                            minimum: 1
                            type: integer
                          recipients:
                            description: |-
                              recipients are age public keys. A backup that leaves its node, for S3 or in a download, is encrypted to all of them.
                              Keep the private keys outside the cluster.
                            items:
                              maxLength: 4096
                              type: string
                              x-kubernetes-validations:
                              - message: must be an age public key, which starts with
                                  age1
                                messageExpression: 'self.startsWith(''AGE-SECRET-KEY-'')
                                  ? ''this is a private key. Use the public key, which
                                  age-keygen -y prints'' : '''''
                                rule: self.matches('^age1[0-9a-z]+$')
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          s3:
                            description: s3 is an S3-compatible store that gets an
                              encrypted copy of every backup.
                            properties:
                              bucket:
                                description: bucket is the name of a bucket that already
                                  exists.
                                maxLength: 255
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must be only the name of the bucket, without
                                    s3:// and without a path
                                  rule: self.matches('^[A-Za-z0-9._-]+$')
                              caConfigMap:
                                description: |-
                                  caConfigMap names a ConfigMap in the operator's namespace with the PEM certificates of the CAs that the store's
                                  certificate is checked against. If it is not set, the usual public CAs are used.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              credentialsSecret:
                                description: |-
                                  credentialsSecret names a Secret in the operator's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
                                  and optionally AWS_SESSION_TOKEN. No other credentials are ever used.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              endpoint:
                                description: endpoint is the store's address, such
                                  as https://s3.example.org. The nodes connect to
                                  it with their own DNS settings.
                                maxLength: 512
                                type: string
                                x-kubernetes-validations:
                                - message: must be https:// or http:// followed by
                                    a host and nothing else, such as https://s3.example.org.
                                    The bucket and the prefix have their own fields
                                  rule: self.matches('^https?://[^/@?# ]+/?$')
                              prefix:
                                description: prefix is the directory in the bucket.
                                  Each cluster gets its own directory below it, so
                                  clusters can share a prefix.
                                maxLength: 512
                                type: string
                              region:
                                description: region is the bucket's region. If it
                                  is not set, the store is asked for it.
                                maxLength: 64
                                type: string
                            required:
                            - bucket
                            - credentialsSecret
                            - endpoint
                            type: object
                          schedule:
                            description: |-
                              schedule says when to take a backup, in the format of a CronJob, such as "0 */6 * * *". If it is not set, backups are
                              taken only when you ask for one, and before an upgrade or a restore.
                            maxLength: 256
                            type: string
                            x-kubernetes-validations:
                            - message: must have five fields as in a CronJob, such
                                as "0 */6 * * *", or be a word such as @daily
                              rule: self.matches('^ *(@[a-z]+( +[0-9a-z.]+)?|([0-9A-Za-z*?,/-]+
                                +){4}[0-9A-Za-z*?,/-]+) *$')
                          timeZone:
                            description: timeZone names the time zone of the schedule,
                              such as Europe/Berlin. The default is UTC.
                            maxLength: 64
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of a time zone, such as Europe/Berlin
                              rule: self == '' || self != 'Local' && self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$')
                                && timestamp('2020-01-01T00:00:00Z').getHours(self)
                                >= 0
                        type: object
                        x-kubernetes-validations:
                        - message: s3 needs recipients, because a backup holds every
                            key and Secret of the cluster and must be encrypted before
                            it leaves the node. Create a key pair with age-keygen,
                            and list its public key in recipients
                          rule: '!has(self.s3) || has(self.recipients) && size(self.recipients)
                            > 0'
                        - message: timeZone applies only to a schedule. Set schedule,
                            or remove timeZone
                          rule: '!has(self.timeZone) || has(self.schedule)'
                      local:
                        description: local configures the etcd members that run as
                          static pods. The operator never changes an external etcd.
                        properties:
                          extraArgs:
                            description: |-
                              extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                              kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                            items:
                              description: Arg is one command-line flag.
                              properties:
                                name:
                                  description: name is the flag's name, without leading
                                    dashes and without a value.
                                  maxLength: 128
                                  pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write the flag's name without the leading
                                      dashes
                                    rule: '!self.startsWith(''-'')'
                                  - message: write only the flag's name here, and
                                      put the part after = into the field value
                                    rule: '!self.contains(''='')'
                                value:
                                  description: value is the flag's value. It is required,
                                    but may be "". $(NODE_IP) and $(NODE_NAME) are
                                    filled in on each node.
                                  maxLength: 32768
                                  type: string
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .value
                                message: every flag needs a value. It may be an empty
                                  string
                                reason: FieldValueRequired
                                rule: has(self.value)
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          extraEnvs:
                            description: extraEnvs are environment variables. They
                              are merged with the earlier layers by name.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: name is the variable's name.
                                  maxLength: 256
                                  pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write only the variable's name here,
                                      and put the part after = into the field value
                                    rule: '!self.contains(''='')'
                                value:
                                  description: |-
                                    value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                    Status shows only its digest.
                                  maxLength: 32768
                                  type: string
                                valueFrom:
                                  description: valueFrom takes the value from the
                                    Pod itself. A static pod cannot read Secrets or
                                    ConfigMaps.
                                  properties:
                                    fieldRef:
                                      description: fieldRef reads a field of the Pod.
                                      properties:
                                        apiVersion:
                                          description: apiVersion is the API version
                                            that fieldPath refers to.
                                          enum:
                                          - v1
                                          type: string
                                        fieldPath:
                                          description: fieldPath is the field, such
                                            as status.hostIP.
                                          maxLength: 512
                                          minLength: 1
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                    resourceFieldRef:
                                      description: resourceFieldRef reads a request
                                        or a limit.
                                      properties:
                                        containerName:
                                          description: containerName names the container
                                            whose resources are read. The default
                                            is the component's container.
                                          maxLength: 63
                                          type: string
                                        divisor:
                                          description: divisor is the unit in which
                                            the value is given. The default is 1.
                                          maxLength: 32
                                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                          x-kubernetes-int-or-string: true
                                        resource:
                                          description: resource names the request
                                            or limit to read, such as limits.memory.
                                          maxLength: 512
                                          minLength: 1
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set exactly one of fieldRef and resourceFieldRef.
                                      A static pod cannot read Secrets or ConfigMaps
                                    rule: has(self.fieldRef) != has(self.resourceFieldRef)
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: value and valueFrom exclude each other. Set
                                  only one of them
                                rule: '!has(self.valueFrom) || !has(self.value) ||
                                  size(self.value) == 0'
                            maxItems: 128
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraVolumes:
                            description: extraVolumes are paths on the node to mount
                              into the container. They are merged with the earlier
                              layers by name.
                            items:
                              description: HostPathMount is a path on the node that
                                is mounted into the component's container.
                              properties:
                                hostPath:
                                  description: hostPath is the absolute path on the
                                    node.
                                  maxLength: 4096
                                  pattern: ^/
                                  type: string
                                mountPath:
                                  description: mountPath is the absolute path in the
                                    container.
                                  maxLength: 4096
                                  pattern: ^/
                                  type: string
                                name:
                                  description: name is the volume's name. It replaces
                                    a volume of that name from an earlier layer.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                pathType:
                                  description: pathType is the type of file that the
                                    kubelet expects at hostPath. By default the kubelet
                                    does not check the type.
                                  enum:
                                  - ""
                                  - DirectoryOrCreate
                                  - Directory
                                  - FileOrCreate
                                  - File
                                  - Socket
                                  - CharDevice
                                  - BlockDevice
                                  type: string
                                readOnly:
                                  description: readOnly mounts the volume read-only.
                                  type: boolean
                              required:
                              - hostPath
                              - mountPath
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          files:
                            description: |-
                              files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                              directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                              stays on the node.
                            items:
                              description: File is a file that the operator keeps
                                on the node, with mode 0600.
                              properties:
                                configMapKeyRef:
                                  description: configMapKeyRef takes the content from
                                    a ConfigMap in the operator's namespace.
                                  properties:
                                    key:
                                      description: key is the key that holds the content.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                content:
                                  description: content is the file's text. Status
                                    shows only its digest.
                                  maxLength: 262144
                                  type: string
                                path:
                                  description: |-
                                    path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                    manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                                  maxLength: 256
                                  pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: this path belongs to kubeadm or to the
                                      operator. Choose another path under /etc/kubernetes
                                    rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                                  - message: this path belongs to kubeadm or to the
                                      operator. Choose another path under /etc/kubernetes
                                    rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                                secretKeyRef:
                                  description: secretKeyRef takes the content from
                                    a Secret in the operator's namespace.
                                  properties:
                                    key:
                                      description: key is the key that holds the content.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of content, configMapKeyRef
                                  and secretKeyRef
                                rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                                  ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                            maxItems: 32
                            type: array
                            x-kubernetes-list-map-keys:
                            - path
                            x-kubernetes-list-type: map
                          patches:
                            description: |-
                              patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                              Removing a patch restores the values that it replaced.
                            items:
                              description: Patch is a change to the static Pod.
                              properties:
                                patch:
                                  description: patch is the patch, in YAML or JSON.
                                    Status shows only its digest.
                                  maxLength: 65536
                                  minLength: 1
                                  type: string
                                type:
                                  default: strategic
                                  description: type is the format of the patch.
                                  enum:
                                  - strategic
                                  - merge
                                  - json
                                  type: string
                              required:
                              - patch
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          peerCertSANs:
                            description: peerCertSANs are names that must be in the
                              certificate that etcd shows to the other members.
                            items:
                              maxLength: 253
                              pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                              type: string
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          removeArgs:
                            description: |-
                              removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                              giving it an empty value.
                            items:
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name, without = and
                                  the value
                                rule: '!self.contains(''='')'
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: set
                          removeEnvs:
                            description: removeEnvs names environment variables to
                              remove.
                            items:
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name, without =
                                  and the value
                                rule: '!self.contains(''='')'
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: set
                          removeVolumes:
                            description: removeVolumes names hostPath volumes to remove.
                            items:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: set
                          resources:
                            description: resources are the container's requests and
                              limits. They are merged with the earlier layers by resource
                              name.
                            properties:
                              limits:
                                additionalProperties:
                                  description: |-
                                    Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                    stored in it.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                description: limits are the largest amounts that the
                                  container may use.
                                maxProperties: 16
                                type: object
                              requests:
                                additionalProperties:
                                  description: |-
                                    Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                    stored in it.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                description: requests are the resources that the container
                                  is guaranteed. A value of zero removes a request
                                  that kubeadm sets.
                                maxProperties: 16
                                type: object
                            type: object
                          serverCertSANs:
                            description: serverCertSANs are names that must be in
                              the certificate that etcd shows to its clients.
                            items:
                              maxLength: 253
                              pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                              type: string
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                        x-kubernetes-validations:
                        - message: a name may not be in both extraArgs and removeArgs
                          rule: '!has(self.extraArgs) || !has(self.removeArgs) ||
                            self.extraArgs.all(x, !(x.name in self.removeArgs))'
                        - message: a name may not be in both extraEnvs and removeEnvs
                          rule: '!has(self.extraEnvs) || !has(self.removeEnvs) ||
                            self.extraEnvs.all(x, !(x.name in self.removeEnvs))'
                        - message: a name may not be in both extraVolumes and removeVolumes
                          rule: '!has(self.extraVolumes) || !has(self.removeVolumes)
                            || self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                    type: object
                  kubelet:
                    description: kubelet configures the kubelets.
                    properties:
                      allowRestart:
                        description: |-
                          allowRestart allows the operator to restart the kubelet, which takes a Job with hostPID. A change of config is not
                          applied until this is true.
                        type: boolean
                      approveServingCertificates:
                        description: |-
                          approveServingCertificates makes the operator approve a kubelet's request for a serving certificate, if the request has
                          only names and addresses of that kubelet's own Node. A kubelet makes such requests if config has serverTLSBootstrap.
                        type: boolean
                      config:
                        description: |-
                          config holds the fields of a KubeletConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                          lists are replaced as a whole.
                        maxProperties: 256
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      upgrade:
                        description: upgrade says how the kubelet is upgraded to a
                          new version.
                        properties:
                          drain:
                            description: drain says how the node is drained before
                              its kubelet is upgraded.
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
                                description: timeout is how long the drain may take
                                  before it fails. Pods are never removed by force.
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: must be a duration of at least 1s, such
                                    as 10m
                                  messageExpression: 'self.matches(''[0-9] ?[dD]'')
                                    ? ''days are not supported. Use hours, such as
                                    24h for 1 day'' : '''''
                                  rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$')
                                    && duration(self) >= duration('1s')
                            type: object
                          image:
                            description: |-
                              image names a container image that has the kubelet's binary on its PATH or at /kubelet. Leave out the tag, because the
                              operator uses the Kubernetes version as the tag.
                            maxLength: 512
                            pattern: ^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?$
                            type: string
                          method:
                            description: |-
                              method is Manual or Image. With Manual, the default, the upgrade waits for you to install the new kubelet. With Image,
                              a Job replaces the kubelet's binary. Image needs the fields image and allowRestart.
                            enum:
                            - Manual
                            - Image
                            type: string
                          path:
                            description: |-
                              path is the path of the kubelet's binary on the node. The default is the path of the running kubelet, or
                              /usr/bin/kubelet if that cannot be found.
                            maxLength: 256
                            pattern: ^(/[A-Za-z0-9_][A-Za-z0-9._-]*)+/kubelet$
                            type: string
                        type: object
                    type: object
                  proxy:
                    description: proxy configures kube-proxy.
                    properties:
                      config:
                        description: |-
                          config holds the fields of a KubeProxyConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                          lists are replaced as a whole. A field in a NodeConfiguration overrides the cluster's value, and needs the mode
                          StaticPod.
                        maxProperties: 256
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      mode:
                        description: |-
                          mode is DaemonSet, the default, or StaticPod. StaticPod runs kube-proxy on each node at the version of that node's
                          kubelet. This field can only be set in the ClusterConfiguration.
                        enum:
                        - DaemonSet
                        - StaticPod
                        type: string
                    type: object
                  scheduler:
                    description: scheduler configures kube-scheduler.
                    properties:
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                type: object
              etcd:
                description: etcd describes etcd's members, its backups and its last
                  restore.
                properties:
                  backups:
                    description: backups lists the backups on the nodes and in the
                      S3 store, newest first.
                    items:
                      description: Backup describes one backup of etcd.
                      properties:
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
                      - name
                      - time
                      - verified
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  lastBackup:
                    description: lastBackup is the newest backup that has been verified.
                    properties:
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
                        description: name identifies the backup. To restore the backup,
                          put this name in an Operation's spec.restoreEtcd.backup.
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
                        description: revision is the revision that etcd had when the
                          backup was taken.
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
                    - name
                    - time
                    - verified
                    type: object
                  members:
                    description: members lists etcd's voting members, as they were
                      at the last inspection.
                    items:
                      description: EtcdMemberStatus describes one member of etcd.
                      properties:
                        healthy:
                          description: healthy is true if the member answered and
                            had a leader.
                          type: boolean
                        leader:
                          description: leader is true for the member that led the
                            cluster.
                          type: boolean
                        name:
                          description: name is the member's name in etcd.
                          maxLength: 253
                          type: string
                        node:
                          description: node is the node that runs the member. It is
                            absent if no control-plane node is known to run it.
                          maxLength: 253
                          type: string
                        quota:
                          description: quota is the size at which etcd refuses all
                            writes. It is absent if it is not known, or if there is
                            no limit.
                          format: int64
                          type: integer
                        size:
                          description: size is the size of the member's database in
                            bytes. It is what counts against the quota.
                          format: int64
                          type: integer
                        sizeInUse:
                          description: sizeInUse is how much of size holds data. A
                            defragmentation gives the rest back.
                          format: int64
                          type: integer
                        version:
                          description: version is the version of etcd that the member
                            reported.
                          maxLength: 64
                          type: string
                      required:
                      - healthy
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  nextBackup:
                    description: nextBackup is when spec.etcd.backup.schedule asks
                      for the next backup.
                    format: date-time
                    type: string
                  restore:
                    description: restore describes the last restore of etcd.
                    properties:
                      accepted:
                        description: accepted is false while the operator holds its
                          writes and waits for spec.rollout.acceptRestore.
                        type: boolean
                      backup:
                        description: backup names the backup that was restored. It
                          is absent if etcd was restored from a surviving member's
                          own data.
                        maxLength: 64
                        type: string
                      backupTime:
                        description: backupTime is when that backup was taken. Everything
                          that was stored between then and time is lost.
                        format: date-time
                        type: string
                      id:
                        description: id identifies the restore. To accept the specs
                          that came back with it, set spec.rollout.acceptRestore to
                          this value.
                        maxLength: 64
                        type: string
                      operation:
                        description: operation names the Operation that asked for
                          the restore. It is absent if the restore was started on
                          a node.
                        maxLength: 63
                        type: string
                      revision:
                        description: revision is the revision at which the restored
                          etcd started. It is higher than every revision before the
                          restore.
                        format: int64
                        type: integer
                      time:
                        description: time is when the restored data replaced the old
                          data.
                        format: date-time
                        type: string
                    required:
                    - accepted
                    - id
                    - revision
                    - time
                    type: object
                  warnings:
                    description: |-
                      warnings name the members that are nearly full or have no Node, and say why backups are not being taken, verified or
                      copied to the S3 store.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              firstRevision:
                description: |-
                  firstRevision is the object's resourceVersion when the operator first saw it. After a restore of etcd, it shows
                  whether the object came back with the backup.
                format: int64
                type: integer
              kubeadmConfig:
                description: kubeadmConfig shows how the manifests that `kubeadm join`
                  or `kubeadm upgrade` would write differ from the specs.
                properties:
                  omitted:
                    description: omitted lists the settings that kubeadm would not
                      write. The operator adds them after kubeadm has run.
                    items:
                      description: Omission is a setting that is missing from the
                        ConfigMap kubeadm-config.
                      properties:
                        component:
                          description: component is the component that the setting
                            belongs to.
                          enum:
                          - etcd
                          - kube-apiserver
                          - kube-controller-manager
                          - kube-scheduler
                          type: string
                        field:
                          description: field is the setting, such as --v.
                          maxLength: 1024
                          type: string
                        node:
                          description: node names the node whose NodeConfiguration
                            has the setting. It is empty if the ClusterConfiguration
                            has it.
                          maxLength: 253
                          type: string
                      required:
                      - component
                      - field
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  warnings:
                    description: warnings lists the problems that the guards find
                      in the manifests that kubeadm would write.
                    items:
                      maxLength: 1024
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              nextWindow:
                description: nextWindow is the next time at which spec.rollout.windows
                  allows a change to start. It is absent if a change may start now.
                format: date-time
                type: string
              nodes:
                description: nodes counts the control-plane nodes.
                properties:
                  excluded:
                    description: excluded is the number of control-plane nodes in
                      spec.rollout.excludeNodes.
                    format: int32
                    type: integer
                  inSync:
                    description: inSync is the number of control-plane nodes whose
                      manifests match the specs.
                    format: int32
                    type: integer
                  ready:
                    description: ready is the number of control-plane nodes whose
                      NodeConfiguration is Ready.
                    format: int32
                    type: integer
                  total:
                    description: total is the number of control-plane nodes.
                    format: int32
                    type: integer
                required:
                - excluded
                - inSync
                - ready
                - total
                type: object
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              overrides:
                description: overrides lists the settings in NodeConfigurations that
                  override a value in this spec.
                items:
                  description: Override is a setting in a NodeConfiguration that overrides
                    a value in the ClusterConfiguration.
                  properties:
                    component:
                      description: component is the component that the setting belongs
                        to.
                      enum:
                      - etcd
                      - kube-apiserver
                      - kube-controller-manager
                      - kube-scheduler
                      type: string
                    field:
                      description: field is the setting, such as --v.
                      maxLength: 1024
                      type: string
                    node:
                      description: node is the node's name.
                      maxLength: 253
                      type: string
                  required:
                  - component
                  - field
                  - node
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              pools:
                description: pools has an entry for each pool in the spec.
                items:
                  description: PoolStatus sums up the kubelets and the static kube-proxy
                    pods of one pool.
                  properties:
                    changing:
                      description: changing is the number of those nodes that are
                        being changed now.
                      format: int32
                      type: integer
                    failed:
                      description: failed is the number of those nodes whose settings
                        are invalid, or were refused or rolled back.
                      format: int32
                      type: integer
                    inSync:
                      description: inSync is the number of those nodes that are known
                        to match the specs.
                      format: int32
                      type: integer
                    name:
                      description: name is the pool's name.
                      maxLength: 63
                      type: string
                    nodes:
                      description: nodes is the number of nodes that the pool's selector
                        matches. Windows nodes are not counted.
                      format: int32
                      type: integer
                  required:
                  - changing
                  - failed
                  - inSync
                  - name
                  - nodes
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              proxy:
                description: proxy describes the configuration of the kube-proxy DaemonSet.
                  It is filled in once spec.proxy.config is set.
                properties:
                  appliedRevision:
                    description: appliedRevision is the last revision that the operator
                      found in the configuration file.
                    maxLength: 64
                    type: string
                  change:
                    description: change identifies the pending change. Use this value
                      in spec.rollout.approvals and spec.rollout.allowUnsafe.
                    maxLength: 64
                    type: string
                  desiredRevision:
                    description: desiredRevision is the digest of the configuration
                      that the specs ask for.
                    maxLength: 64
                    type: string
                  drift:
                    description: drift lists the fields in which the configuration
                      file differs from the specs. Only the first 64 are listed.
                    items:
                      description: Drift is one difference between a file on a node
                        and the specs.
                      properties:
                        actual:
                          description: actual is the value on the node. It is absent
                            if the node does not have the field.
                          maxLength: 1024
                          type: string
                        desired:
                          description: desired is the value that the specs ask for.
                            It is absent if the field should be removed.
                          maxLength: 1024
                          type: string
                        field:
                          description: field is what differs, such as --v, env[GOGC]
                            or volume[audit].
                          maxLength: 1024
                          type: string
                      required:
                      - field
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  lastAttempt:
                    description: lastAttempt describes the latest write, which may
                      still be in progress.
                    properties:
                      checks:
                        description: checks holds the results of the cluster checks.
                          It is absent if this write has no checks, or ended before
                          they ran.
                        properties:
                          failed:
                            description: failed lists the checks that passed before
                              the change and failed after it.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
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
                            description: failedBefore lists the checks that fail now
                              but did not pass before the change either. They do not
                              cause a rollback.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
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
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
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
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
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
                            description: passed names the checks that passed after
                              the change.
                            items:
                              maxLength: 63
                              type: string
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      completionTime:
                        description: completionTime is when the result arrived.
                        format: date-time
                        type: string
                      job:
                        description: |-
                          job names the writer Job in the operator's namespace. The Job is deleted once its result is stored here. A change of
                          the kube-proxy DaemonSet has no Job.
                        maxLength: 63
                        type: string
                      message:
                        description: message says what was changed, or why the change
                          failed. It quotes the component's own error if there is
                          one.
                        maxLength: 4096
                        type: string
                      missedVerdicts:
                        description: |-
                          missedVerdicts counts how many times in a row this revision was rolled back because a check result did not arrive.
                          After the third time, the rollout stops.
                        format: int32
                        type: integer
                      number:
                        description: number counts the writes to this component on
                          this node.
                        format: int64
                        type: integer
                      outcome:
                        description: outcome says how the write ended. It is empty
                          while the Job is running.
                        enum:
                        - Applied
                        - Unchanged
                        - Stale
                        - Held
                        - Refused
                        - RolledBack
                        - Failed
                        - Unknown
                        type: string
                      purpose:
                        description: purpose says why the write was made. It is absent
                          if an earlier release of the operator started the write.
                        enum:
                        - Change
                        - Rollback
                        - Renewal
                        type: string
                      retry:
                        description: retry is the value of spec.rollout.retry when
                          this attempt started.
                        maxLength: 256
                        type: string
                      revision:
                        description: revision is the revision that this attempt tried
                          to write.
                        maxLength: 64
                        type: string
                      startTime:
                        description: startTime is when the manager decided to start
                          the write.
                        format: date-time
                        type: string
                      superseded:
                        description: superseded is true if this attempt failed but
                          no longer stops the rollout, for example because the spec
                          has changed since.
                        type: boolean
                    required:
                    - job
                    - number
                    - revision
                    - startTime
                    type: object
                  lastCheck:
                    description: lastCheck describes the last time that the operator
                      read the configuration file.
                    properties:
                      held:
                        description: held is true if the node had a hold file, which
                          stops the operator from changing the node.
                        type: boolean
                      refusal:
                        description: refusal says why the pending change would be
                          refused. It is empty if the change is allowed.
                        maxLength: 4096
                        type: string
                      subject:
                        description: subject is a digest of the inputs that the file
                          was compared with. When the inputs change, the file is read
                          again.
                        maxLength: 64
                        type: string
                      time:
                        description: time is when the result arrived.
                        format: date-time
                        type: string
                    required:
                    - subject
                    - time
                    type: object
                type: object
              relatedObjects:
                description: |-
                  relatedObjects lists the NodeConfigurations of the control-plane nodes, and the writer Job that is running on one of
                  those nodes, if any.
                items:
                  description: ObjectReference names another object.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's group and version.
                      maxLength: 320
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      type: string
                    name:
                      description: name is the object's name.
                      maxLength: 253
                      type: string
                    namespace:
                      description: namespace is empty for a cluster-scoped object.
                      maxLength: 63
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              trial:
                description: trial describes the change that is waiting for spec.rollout.confirmed.
                  It is absent if there is none.
                properties:
                  deadline:
                    description: deadline is when the first node rolls the change
                      back, by that node's clock. The other nodes roll back after
                      it.
                    format: date-time
                    type: string
                  name:
                    description: name is the value to put into spec.rollout.confirmed.
                      It is absent until every control-plane node has the change.
                    maxLength: 64
                    type: string
                required:
                - deadline
                type: object
              version:
                description: version is the lowest version among the running API servers.
                maxLength: 128
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: the only name allowed is cluster
          rule: self.metadata.name == 'cluster'
    served: true
    storage: true
    subresources:
      status: {}
