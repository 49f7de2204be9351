package trust

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Change is the state that an authority has to reach. It describes the result and not the way there, so it can be applied to files
// in any earlier state, and applying it twice changes nothing.
type Change struct {
	Authority v1alpha1.Authority
	Phase     v1alpha1.AuthorityPhase
	// From and To are the IDs of the key to give up and the key to use. They are the same in an extension.
	From, To string
	// FromSubject is the subject of the CA to give up, in DER.
	FromSubject []byte
	// Target is the anchor with the ID To. It is nil on the way back, because nothing has stopped trusting that anchor.
	Target *Anchor
	// Cross is the Target as the old CA has signed it, or nil.
	Cross *Anchor
}

// ChangeFor returns the Change that a command leads to. created is the output of the step Create.
func ChangeFor(command v1alpha1.ChangeAuthorityCommand, created *v1alpha1.AuthorityOutput) (Change, error) {
	c := Change{Authority: command.Authority, Phase: command.Phase}
	if created == nil {
		return c, errors.New("the step Create has not run. Abort this Operation, and create a new one")
	}
	anchor, err := ParseAnchor(created.Public)
	if err != nil {
		return c, fmt.Errorf("read the output of the step Create: %w", err)
	}
	if command.Back {
		c.From = anchor.ID
		c.To = created.OldKey
		if anchor.Certificate != nil {
			c.FromSubject = anchor.Certificate.RawSubject
		}
		return c, nil
	}
	c.From = created.OldKey
	c.FromSubject = created.OldSubject
	c.To = anchor.ID
	c.Target = anchor
	if created.Cross != nil {
		c.Cross, err = ParseAnchor(created.Cross)
	}
	return c, err
}

// Concerns reports whether a bundle has either key. Any other bundle belongs to somebody else, such as a proxy.
func (c Change) Concerns(b Bundle) bool { return b.Find(c.From) != nil || b.Find(c.To) != nil }

// Apply returns a bundle as it has to be in the phase. The anchor that signs comes first, because kubeadm signs with the first.
func (c Change) Apply(b Bundle) (Bundle, error) {
	switch {
	case !c.Concerns(b):
		return b, nil
	case c.Phase == v1alpha1.AuthorityExtend:
		at := slices.Index(b, b.Find(c.To))
		return slices.Insert(b.Without(c.To), at, c.Target), nil
	case b.Find(c.To) == nil && c.Target == nil:
		return nil, fmt.Errorf("it no longer trusts the old %s, so there is no way back", c.Authority.Description())
	case b.Find(c.To) == nil:
		b = append(slices.Clone(b), c.Target)
	}
	if c.Phase.Includes(v1alpha1.AuthorityClients) {
		b = slices.Insert(b.Without(c.To), 0, b.Find(c.To))
	}
	if c.Phase == v1alpha1.AuthorityDrop {
		b = b.Without(c.From)
	}
	return b, nil
}

// ApplyTo is like Apply, for the content of a file. It returns the same bytes if nothing has to change.
func (c Change) ApplyTo(data []byte) ([]byte, error) {
	before, err := Parse(data)
	if err != nil {
		return nil, err
	}
	after, err := c.Apply(before)
	if err != nil || bytes.Equal(before.Encode(), after.Encode()) {
		return data, err
	}
	return after.Encode(), nil
}

// Lacks says how a bundle falls short of the phase, or returns nil. The order of the anchors does not matter.
func (c Change) Lacks(b Bundle) error {
	switch {
	case c.Phase == v1alpha1.AuthorityExtend && !b.contains(c.Target):
		return errors.New("does not have the extended certificate")
	case b.Find(c.To) == nil:
		return errors.New("does not trust " + c.Wanted())
	case c.Phase == v1alpha1.AuthorityDrop && b.Find(c.From) != nil:
		return errors.New("still trusts " + c.Unwanted())
	}
	return nil
}

// Wanted names the authority with the key To.
func (c Change) Wanted() string { return c.describe(c.Target != nil) }

// Unwanted names the authority with the key From.
func (c Change) Unwanted() string { return c.describe(c.Target == nil) }

func (c Change) describe(isNew bool) string {
	switch {
	case c.Phase == v1alpha1.AuthorityExtend:
		return "the extended " + c.Authority.Description()
	case isNew:
		return "the new " + c.Authority.Description()
	}
	return "the old " + c.Authority.Description()
}

// ServerChain returns the certificates that a server sends after its own, given those that it sends now. The cross-certificate
// lets a client connect that trusts only the old CA. The cross-certificate of the rotation before stays too, so that an abort
// loses nothing.
func (c Change) ServerChain(now Bundle) Bundle {
	if c.Target == nil {
		return now.Without(c.From)
	}
	return slices.DeleteFunc(Bundle{c.Cross, now.Find(c.From)}, func(a *Anchor) bool { return a == nil })
}
