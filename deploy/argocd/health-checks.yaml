# Argo CD health checks for every kind of kubeadm-operator.dev.
#
# This file is a patch for Argo CD's ConfigMap argocd-cm. Do not use `kubectl apply`, which would remove the other
# settings and the labels of that ConfigMap. Run:
#
#   kubectl patch configmap argocd-cm --namespace argocd --patch-file deploy/argocd/health-checks.yaml
#
# If you install Argo CD with kustomize, list this file under `patches` instead.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.kubeadm-operator.dev_ClusterConfiguration: &script |
    -- With these reasons, the object waits for a person or for a window.
    local suspended = {
      AwaitingApproval = true, AwaitingConfirmation = true, DryRun = true, Excluded = true,
      Held = true, OutsideWindow = true, Paused = true, Restored = true, Stopped = true,
    }

    -- A condition of an earlier generation says nothing about the spec that was just applied.
    local current = {}
    for _, condition in ipairs((obj.status or {}).conditions or {}) do
      if condition.observedGeneration == obj.metadata.generation then
        current[condition.type] = condition
      end
    end

    for _, name in ipairs({"Stalled", "Degraded"}) do
      if current[name] ~= nil and current[name].status == "True" then
        return {status = "Degraded", message = current[name].message}
      end
    end

    local ready = current.Ready
    if ready == nil then
      return {status = "Progressing", message = "waiting for kubeadm-operator to see the latest spec"}
    elseif ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    elseif suspended[ready.reason] then
      return {status = "Suspended", message = ready.message}
    end
    return {status = "Progressing", message = ready.message}
  resource.customizations.health.kubeadm-operator.dev_NodeConfiguration: *script
  resource.customizations.health.kubeadm-operator.dev_Operation: *script
  resource.customizations.health.kubeadm-operator.dev_RuntimeTaskGroup: *script
  resource.customizations.health.kubeadm-operator.dev_RuntimeTask: *script
  resource.customizations.health.kubeadm-operator.dev_Addon: *script
