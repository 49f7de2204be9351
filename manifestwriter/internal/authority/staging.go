package authority

import (
	"cmp"
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"filippo.io/age"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
)

// During a rotation, each control-plane node keeps both private keys in a directory of the authority. The record there is written
// last, and shows that the rotation has begun. So a new Operation can continue the rotation of one that was deleted.
const (
	rotationsDir   = local.StateDir + "/rotations"
	recordFile     = "rotation.json"
	oneTimeKeyFile = "one-time.key"
)

type record struct {
	Version int                      `json:"version"`
	Created v1alpha1.AuthorityOutput `json:"created"`
}

// Rotating returns the authorities whose rotation has begun on the node, and has not finished.
func Rotating(n *local.Node) (found []v1alpha1.Authority) {
	for _, authority := range append(v1alpha1.CertificateAuthorities(), v1alpha1.AuthorityServiceAccount) {
		if _, err := n.Disk.Lstat(n.Path(rotationsDir, string(authority), recordFile)); err == nil {
			found = append(found, authority)
		}
	}
	return found
}

func (s *step) staged(name string) string { return path.Join(rotationsDir, string(s.Authority), name) }

// readRecord returns nil if no rotation has begun on the node.
func (s *step) readRecord() (*v1alpha1.AuthorityOutput, error) {
	data, err := s.node.ReadFile(s.staged(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r, err := format.Decode[record](format.RotationRecord, data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.staged(recordFile), err)
	}
	return &r.Created, nil
}

// storeKeys stores the keys, and then the record.
func (s *step) storeKeys(created *v1alpha1.AuthorityOutput, keys ...crypto.Signer) error {
	if err := s.node.MakeDir(s.staged("")); err != nil {
		return err
	}
	for _, key := range keys {
		data, err := trust.EncodeKey(key)
		if err != nil {
			return err
		}
		if err := s.node.WriteFile(s.staged(trust.KeyID(key.Public())+".key"), data); err != nil {
			return err
		}
	}
	data, err := json.Marshal(record{Version: format.RotationRecord.Version(), Created: *created})
	if err != nil {
		return err
	}
	return s.node.WriteFile(s.staged(recordFile), data)
}

// wantedKey returns the staged private key with the ID To.
func (s *step) wantedKey() (crypto.Signer, error) {
	data, err := s.node.ReadFile(s.staged(s.To + ".key"))
	if err != nil {
		return nil, fmt.Errorf("the node does not have the key of %s: %w", s.Wanted(), err)
	}
	return trust.ParseKey(data)
}

func (s *step) create(context.Context) (string, error) {
	signer, err := s.signer()
	if err != nil {
		return "", err
	}
	if s.Phase == v1alpha1.AuthorityExtend {
		s.output, err = s.extend(signer)
		return "signed a certificate for the " + s.Authority.Description() + " that is valid until " + s.extendedEnd().Format(time.RFC3339), err
	}
	s.output, err = s.readRecord()
	if err != nil {
		return "", err
	}
	if s.output != nil {
		s.output.Continued = true
		return "continuing a rotation that had already begun", nil
	}
	var key crypto.Signer
	s.output, key, err = signer.Replace(s.Authority, s.node.Clock.Now())
	if err != nil {
		return "", fmt.Errorf("the %s cannot be replaced: %w", s.Authority.Description(), err)
	}
	return "created the new " + s.Authority.Description(), s.storeKeys(s.output, signer.Key, key)
}

func (s *step) extendedEnd() time.Time {
	return s.node.Clock.Now().Add(cmp.Or(s.request.Validity.Duration, trust.DefaultValidity)).UTC()
}

func (s *step) extend(signer trust.Signer) (*v1alpha1.AuthorityOutput, error) {
	extended, err := signer.Extend(s.extendedEnd())
	if err != nil {
		return nil, fmt.Errorf("the %s cannot be extended: %w", s.Authority.Description(), err)
	}
	return extended, nil
}

func (s *step) oneTimeKey() (*age.X25519Identity, error) {
	data, err := s.node.ReadFile(s.staged(oneTimeKeyFile))
	if err != nil {
		return nil, err
	}
	return age.ParseX25519Identity(string(data))
}

func (s *step) offer(context.Context) (string, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	if err := s.node.MakeDir(s.staged("")); err != nil {
		return "", err
	}
	s.output = &v1alpha1.AuthorityOutput{Recipient: identity.Recipient().String()}
	return "created a one-time key, with which the node receives the new private key",
		s.node.WriteFile(s.staged(oneTimeKeyFile), []byte(identity.String()))
}

func (s *step) seal(context.Context) (string, error) {
	key, err := s.wantedKey()
	if err != nil {
		return "", err
	}
	s.output = &v1alpha1.AuthorityOutput{}
	s.output.SealedKey, err = trust.Seal(key, s.request.Authority.Recipient)
	return "sealed the new private key", err
}

func (s *step) stage(context.Context) (string, error) {
	signer, err := s.signer()
	if err != nil {
		return "", err
	}
	if signer.ID != s.From && signer.ID != s.To {
		return "", fmt.Errorf("this node has another %s than the node that has created the new one", s.Authority.Description())
	}
	if err := s.refuseOtherRotation(); err != nil {
		return "", err
	}
	key, err := s.wantedKey()
	if err != nil {
		key, err = s.unseal()
	}
	if err != nil {
		return "", err
	}
	if err := s.storeKeys(s.request.Authority.Created, signer.Key, key); err != nil {
		return "", err
	}
	return "the node has the new private key, and does not use it yet", s.node.Remove(s.staged(oneTimeKeyFile))
}

// refuseOtherRotation returns an error if the node already trusts a different new authority.
func (s *step) refuseOtherRotation() error {
	earlier, err := s.readRecord()
	if earlier == nil {
		return err
	}
	bundle, errBundle := s.bundle()
	other, errOther := trust.ParseAnchor(earlier.Public)
	if err := errors.Join(errBundle, errOther); err != nil {
		return err
	}
	if other.ID != s.To && other.ID != s.From && bundle.Find(other.ID) != nil {
		return fmt.Errorf("this node is in the middle of a rotation to yet another %s", s.Authority.Description())
	}
	return nil
}

func (s *step) unseal() (crypto.Signer, error) {
	identity, err := s.oneTimeKey()
	if err != nil {
		return nil, fmt.Errorf("read the node's one-time key: %w", err)
	}
	key, err := trust.Unseal(s.request.Authority.SealedKey, identity)
	if err != nil {
		return nil, fmt.Errorf("open the sealed private key: %w", err)
	}
	if trust.KeyID(key.Public()) != s.To {
		return nil, errors.New("the sealed private key does not belong to " + s.Wanted())
	}
	return key, nil
}

// finish deletes the record first, so that a record never stands without its keys.
func (s *step) finish(context.Context) (string, error) {
	if s.Authority == v1alpha1.AuthorityCluster && s.signerFlag() != s.signingFile() {
		if err := s.removeSigningFile(); err != nil {
			return "", err
		}
	}
	if err := s.node.Remove(s.staged(recordFile)); err != nil {
		return "", err
	}
	return "deleted the private key of " + s.Unwanted(), errors.Join(s.node.RemoveAll(s.staged("")), s.forgetReplacedKey())
}

// forgetReplacedKey deletes the copy that the step Files has made of the key that it replaced.
func (s *step) forgetReplacedKey() error {
	_, key := s.store.AuthorityFiles(s.Authority)
	return certificates.RemoveBackup(s.node, key)
}
