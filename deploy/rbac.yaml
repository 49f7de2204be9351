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
  resources: [nodeconfigurations]
  verbs: [list, watch, create, delete]
- apiGroups: [kubeadm-operator.dev]
  resources: [clusterconfigurations/status, nodeconfigurations/status]
  verbs: [update]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeadm-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# Jobs with their pods and plans, what is remembered of each node and of the adoption, and the lease.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
rules:
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, create, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, delete]
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, create, update, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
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
# The mirror pods, and kubeadm's configuration, into which the settings are written back.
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
# Events about cluster-scoped objects lie in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: default
rules:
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
