package manifestwriter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// keptCertificates has the file that each reissue last replaced. They are in no revision, since restoring a manifest
// must not bring an old certificate back.
const keptCertificates = stateDir + "/certificates"

// reissue is journalled once all its files are staged, and from then on only goes forward: what it replaces may have
// expired. Without it a writer killed between a certificate and its key would leave a pair that does not match.
type reissue struct {
	ID      string       `json:"id"`
	Summary string       `json:"summary"`
	Files   []fileChange `json:"files"`
	// Users are the components that read the files, and Healthy those that passed their probe before.
	Users   []v1alpha1.Component `json:"users,omitempty"`
	Healthy []v1alpha1.Component `json:"healthy,omitempty"`
}

func (h *Host) store(manifests manifestFiles) pki.Store {
	return pki.Store{
		Dir: kubeadm.CertificatesDir(manifests.pods()), Read: h.readFile, ExternalEtcd: manifests[v1alpha1.ComponentEtcd] == nil,
		Linked: func(name string) bool {
			info, err := h.machine.Disk.Lstat(h.path(name))
			return err == nil && info.Mode()&fs.ModeSymlink != 0
		},
	}
}

// successors are new certificates that have not been written.
type successors struct {
	issued  []*pki.Issued
	summary string
}

func (s *successors) add(store pki.Store, found pki.Certificates, c pki.Certificate, names []string, now time.Time, request plan.Request) error {
	if err := found.CanIssue(c, now); err != nil {
		return err
	}
	issued, err := store.Reissue(c.Name, names, now, cmp.Or(request.Validity.Duration, kubeadm.DefaultCertificateValidity))
	s.issued = append(s.issued, issued)
	return err
}

// renewed makes a successor to every certificate that is ours to renew, or to none.
func (h *Host) renewed(manifests manifestFiles, request plan.Request) (s successors, err error) {
	store := h.store(manifests)
	found := store.Survey()
	var others []string
	for _, c := range found {
		switch {
		case c.Renewable():
			if err := s.add(store, found, c, nil, h.machine.Clock.Now(), request); err != nil {
				return s, err
			}
		case c.Authority():
		case c.Expires.IsZero() && c.User() != "": // a renewal that left it out would only seem to have worked
			return s, found.CanIssue(c, h.machine.Clock.Now())
		default:
			others = append(others, fmt.Sprintf("%s (%s)", c.Name, c.Problem))
		}
	}
	if len(s.issued) == 0 {
		return s, errors.New("no certificate is the operator's to renew: " + strings.Join(others, ", "))
	}
	s.summary = fmt.Sprintf("%d certificates, until %s", len(s.issued), s.issued[0].Expires.Format(time.RFC3339))
	if len(others) > 0 {
		s.summary += "; not " + strings.Join(others, ", ")
	}
	return s, nil
}

// named makes a successor to each certificate that lacks one of a target's names.
func (h *Host) named(manifests manifestFiles, request plan.Request) (s successors, err error) {
	store := h.store(manifests)
	found := store.Survey()
	missing, err := request.Target.MissingSANs(found)
	for _, list := range slices.Sorted(maps.Keys(missing)) {
		if err == nil {
			err = s.add(store, found, found.For(list), missing[list], h.machine.Clock.Now(), request)
		}
	}
	s.summary = effective.Describe(missing.Drift())
	return s, err
}

// reissue writes what issue makes, and sees that the components use it. It decides nothing in the journal, and its
// outcome is Unchanged if there was nothing to write.
func (h *Host) reissue(ctx context.Context, j *journal, request plan.Request, issue func(manifestFiles, plan.Request) (successors, error)) (v1alpha1.Outcome, string, error) {
	if j.Reissue == nil || j.Reissue.ID != request.ID {
		manifests, err := h.scan()
		var s successors
		if err == nil {
			s, err = issue(manifests, request)
		}
		if err == nil && len(s.issued) == 0 {
			return v1alpha1.OutcomeUnchanged, "", nil
		}
		if err == nil {
			err = h.beginReissue(ctx, j, request, manifests, s)
		}
		if err != nil {
			return v1alpha1.OutcomeRefused, "nothing was written: " + err.Error(), nil
		}
		if err := h.installReissue(j.Reissue); err != nil {
			return "", "", err
		}
		h.say("written: %s", s.summary)
	}
	return h.takeUp(ctx, j, request)
}

func (h *Host) beginReissue(ctx context.Context, j *journal, request plan.Request, manifests manifestFiles, s successors) (err error) {
	r := &reissue{ID: request.ID, Summary: plan.Shorten(s.summary, 1500)}
	defer func() {
		if err != nil {
			h.sweepChanges(r.Files)
		}
	}()
	for _, issued := range s.issued {
		for _, name := range slices.Sorted(maps.Keys(issued.Files)) {
			old, err := h.readFile(name)
			if err != nil {
				return err
			}
			r.Files = append(r.Files, fileChange{Path: name, Before: effective.FileDigest(old), After: effective.FileDigest(issued.Files[name])})
			if err := h.stageLike(name, issued.Files[name]); err != nil {
				return err
			}
			if err := h.keepFile(h.path(keptCertificates), name, old); err != nil {
				return err
			}
		}
		if user := issued.User(); user != "" && !slices.Contains(r.Users, user) {
			if r.Users = append(r.Users, user); verifies(request.Wait) && h.healthy(ctx, manifests, user) {
				r.Healthy = append(r.Healthy, user)
			}
		}
	}
	if err := h.postGuard(request.Guard); err != nil {
		return err
	}
	begun := *j
	begun.Reissue = r
	if err := h.writeJournal(&begun); err != nil {
		return err
	}
	*j = begun
	return nil
}

// stageLike gives a staged file the owner and the mode of the one that it is to replace.
func (h *Host) stageLike(name string, data []byte) error {
	info, err := h.machine.Disk.Stat(h.path(name))
	if err != nil {
		return err
	}
	staged, err := h.stage(stagedNew, h.path(name), data)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if err := errors.Join(h.machine.Disk.Chmod(staged, info.Mode().Perm()), h.machine.Disk.Chown(staged, int(owner.Uid), int(owner.Gid))); err != nil {
		return writeError(name, err)
	}
	return nil
}

// installReissue puts in place what is still staged. A file that somebody has replaced since stays.
func (h *Host) installReissue(r *reissue) error {
	if r == nil {
		return nil
	}
	for _, f := range r.Files {
		if name := h.path(f.Path); h.holds(stagedName(stagedNew, name), f.After) && h.holds(name, f.Before) {
			if err := h.rename(stagedName(stagedNew, name), name); err != nil {
				return err
			}
		}
	}
	return nil
}
