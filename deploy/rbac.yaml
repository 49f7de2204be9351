apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
---
# The manager creates the objects when it adopts a cluster, and can never edit a spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubeadm-operator
rules:
- apiGroups: [kubeadm-operator.dev]
  resources: [clusterconfigurations]
  verbs: [get, list, watch, create]
- apiGroups: [kubeadm-operator.dev]
  resources: [addons]
  verbs: [get, list, watch]
- apiGroups: [kubeadm-operator.dev]
  resources: [nodeconfigurations, operations]
  verbs: [list, watch, create, delete]
- apiGroups: [kubeadm-operator.dev]
  resources: [runtimetaskgroups, runtimetasks]
  verbs: [list, watch, create, deletecollection]
- apiGroups: [kubeadm-operator.dev]
  resources: [addons/status, clusterconfigurations/status, nodeconfigurations/status, operations/status, runtimetaskgroups/status, runtimetasks/status]
  verbs: [update]
# The patch cordons. With the next four rules it makes a drain.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
# An upgrade looks for removed APIs that are still asked for, and makes the one binding that kubeadm would.
- nonResourceURLs: [/metrics]
  verbs: [get]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  resourceNames: ["kubeadm:apiserver-kubelet-client"]
  verbs: [get, create, update]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: ["system:kubelet-api-admin"]
  verbs: [bind]
# The checks read the leases of nodes and of the controller manager, and status names a kubelet's pending request for a serving certificate.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [list]
# A rehearsed API server judges Pods under these namespaces' labels.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kubeadm-operator-system, kube-system]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeadm-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# Jobs with their pods and plans, the sources of files, what is remembered of each node and of the adoption,
# past specs, the lease, and the accounts as which Addons are applied.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
rules:
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, create, delete]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list, create, update, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
# The check of kube-proxy connects to a new Service.
- apiGroups: ["", discovery.k8s.io]
  resources: [services, endpointslices]
  verbs: [create, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, impersonate]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# The mirror pods, kubeadm's configuration, into which the settings are written back,
# the two add-ons that an upgrade changes, the tokens of a static kube-proxy, and the address of the cluster's DNS.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: kube-system
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kubeadm-config]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kubelet-config, kube-proxy, coredns]
  verbs: [get, update]
- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [kube-proxy]
  verbs: [get]
- apiGroups: [""]
  resources: [services]
  resourceNames: [kube-dns]
  verbs: [get]
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [kube-proxy]
  verbs: [create]
- apiGroups: [apps]
  resources: [daemonsets, deployments]
  resourceNames: [kube-proxy, coredns]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# Events about cluster-scoped objects lie in this namespace, and so does the Service of the API.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: default
rules:
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [kubernetes]
  verbs: [get]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [kubeadm-operator-stand-in]
  verbs: [get, create, patch, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# The package that is built in is applied as this account, which reaches its three objects and no other.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubeadm-operator-node-local-dns
  namespace: kubeadm-operator-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator-node-local-dns
  namespace: kube-system
rules:
- apiGroups: ["", apps]
  resources: [configmaps, services, daemonsets]
  resourceNames: [node-local-dns, kube-dns-upstream]
  verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator-node-local-dns
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator-node-local-dns}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator-node-local-dns, namespace: kubeadm-operator-system}
