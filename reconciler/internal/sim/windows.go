package sim

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// setWindow gives the cluster one window a day, which opens within a few minutes and may be too short for a whole rollout.
func setWindow(w *world) string {
	window := v1alpha1.Window{
		Start:    time.Now().UTC().Add(w.between(time.Minute, 5*time.Minute)).Format("15:04"),
		Duration: metav1.Duration{Duration: pick(w, 2*time.Minute, 6*time.Minute, time.Hour)},
	}
	w.editRollout(func(r *v1alpha1.Rollout) { r.Windows = []v1alpha1.Window{window} })
	w.userAfter(w.between(0, 5*time.Second), func() {
		w.note("user", "%s", pick(w, setGoodFlag, setGoodFlag, setBadFlag, setKubelet)(w))
	})
	return fmt.Sprintf("sets a window from %s for %s", window.Start, window.Duration.Duration)
}

// outsideWindow reports whether the rollout has windows and all of them are closed. It uses none of the product's code, so that a
// bug there cannot hide itself.
func outsideWindow(rollout *v1alpha1.Rollout, now time.Time) bool {
	for _, window := range rollout.Windows {
		start := must(time.Parse("15:04", window.Start))
		midnight := now.UTC().Truncate(24 * time.Hour)
		opens := midnight.Add(time.Duration(start.Hour())*time.Hour + time.Duration(start.Minute())*time.Minute)
		if !now.Before(opens) && now.Before(opens.Add(window.Duration.Duration)) {
			return false
		}
	}
	return len(rollout.Windows) > 0
}

// checkWindow checks that a change starts inside a window. A change of a component that was recently unhealthy counts as a
// repair, and may start outside a window.
func (w *world) checkWindow(d *decision, n *node) {
	component, revision := d.subject()
	if d.rollout == nil || len(d.rollout.Windows) == 0 || revision == "" || n == nil || w.judge.clockJumped {
		return
	}
	// The manager reads its clock a little after its pass has begun.
	if !outsideWindow(d.rollout, d.at) || !outsideWindow(d.rollout, d.at.Add(time.Second)) {
		w.count("window", "a change inside")
		return
	}
	if component != kubeletComponent && n.wasUnhealthy(component, d.at) {
		w.count("window", "a repair outside")
		return
	}
	w.violate(noChangeUnasked, "Job %s was started on %s outside the window", d.request.ID, n.name)
}

func (n *node) wasUnhealthy(component v1alpha1.Component, at time.Time) bool {
	const mirrorLag = 3 * time.Minute
	p := n.serving(component)
	return p == nil || at.Sub(p.readyChanged) < mirrorLag || at.Sub(n.history.backOnline) < mirrorLag || !n.online()
}
