package backup

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"filippo.io/age"
)

// ParseRecipients reads age public keys. Its error does not quote a key, which could be a private one that was given by mistake.
func ParseRecipients(keys []string) ([]age.Recipient, error) {
	var all []age.Recipient
	for i, key := range keys {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(key)))
		if err != nil {
			return nil, fmt.Errorf("recipient number %d is not a valid age public key. Check it for a typing mistake. "+
				"`age-keygen -y KEYFILE` prints the public key", i+1)
		}
		all = append(all, parsed...)
	}
	// age refuses some combinations of keys only when it encrypts.
	if _, err := age.Encrypt(io.Discard, all...); err != nil {
		return nil, fmt.Errorf("the recipients cannot be used: %w", err)
	}
	return all, nil
}

var privateKey = regexp.MustCompile(`(?m)^[^#\n]*?(AGE-SECRET-KEY-[0-9A-Z-]+)`)

// ParseIdentities reads the private keys in a file that age-keygen wrote.
func ParseIdentities(text string) ([]age.Identity, error) {
	var keys []string
	for _, match := range privateKey.FindAllStringSubmatch(strings.ReplaceAll(text, "\r", "\n"), -1) {
		keys = append(keys, match[1])
	}
	if keys == nil {
		return nil, errors.New("found no age private key. Such a key starts with AGE-SECRET-KEY-, and its file has to be plain UTF-8 text")
	}
	identities, err := age.ParseIdentities(strings.NewReader(strings.Join(keys, "\n")))
	if err != nil {
		return nil, errors.New("the age private key is incomplete, or has a typing mistake")
	}
	return identities, nil
}

// Encrypt copies a plain archive to out, encrypted, and checks the archive on the way. If the archive is damaged, the encrypted
// stream is left without its end, so that it can never be decrypted as a whole.
func Encrypt(out io.Writer, plain io.Reader, recipients []age.Recipient) (*Archive, error) {
	encrypted, err := age.Encrypt(out, recipients...)
	if err != nil {
		return nil, err
	}
	archive, err := Read(io.TeeReader(plain, encrypted), io.Discard)
	if err != nil {
		return nil, err
	}
	return archive, encrypted.Close()
}

// Decrypt returns the plain archive in an encrypted stream.
func Decrypt(encrypted io.Reader, identities []age.Identity) (io.Reader, error) {
	plain, err := age.Decrypt(encrypted, identities...)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return nil, errors.New("the private key does not open this backup, because the backup was encrypted to other public keys")
	}
	if err != nil {
		return nil, fmt.Errorf("the backup cannot be decrypted, because it is damaged or is not an age file: %w", err)
	}
	return decrypting{plain}, nil
}

type decrypting struct{ plain io.Reader }

func (d decrypting) Read(data []byte) (int, error) {
	n, err := d.plain.Read(data)
	if err != nil && err != io.EOF { //nolint:errorlint // A reader returns io.EOF itself, and so must this one.
		err = fmt.Errorf("the backup is damaged or cut off, so it cannot be decrypted: %w", err)
	}
	return n, err
}
