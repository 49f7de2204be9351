package guard

import (
	"fmt"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
)

const keptKey = "stored objects, in all namespaces, keep their old key until they are rewritten"

// keyring is nil if the encryption config cannot be read.
func (v view) keyring() *encryption.Keyring {
	file := v.value(encryption.Flag)
	if file == "" {
		return &encryption.Keyring{}
	}
	data, _ := v.read(file)
	keys, _ := encryption.Parse(data) // the API server would not start with it either
	return keys
}

// keyRisks judges by the keys where both configs can be read, and otherwise by which file is named.
func (c Change) keyRisks(before, after view) []Objection {
	if c.Component != v1alpha1.ComponentAPIServer {
		return nil
	}
	object := func(format string, args ...any) []Objection {
		return []Objection{{v1alpha1.GuardEncryption, fmt.Sprintf(format, args...)}}
	}
	was, now := before.keyring(), after.keyring()
	if was == nil {
		was = c.Keys
	}
	if was == nil || now == nil {
		if file := before.place(before.value(encryption.Flag)); file != "" && file != after.place(after.value(encryption.Flag)) {
			return object("--%s would lose %s: %s", encryption.Flag, file, keptKey)
		}
		return nil
	}
	if lost := now.Loses(was); len(lost) > 0 {
		return object("--%s would lose %s: %s. Keep it in the list, after the new key", encryption.Flag, uses(lost), keptKey)
	}
	if early := was.CannotRead(now); len(early) > 0 {
		return object("--%s would write with %s, which neither a rollback nor another API server could read yet: "+
			"deliver the file through files, or first list the key in second place on every node", encryption.Flag, uses(early))
	}
	return nil
}

func uses(all []encryption.Use) string {
	const most = 4
	var texts []string
	for _, use := range all[:min(len(all), most)] {
		texts = append(texts, use.String())
	}
	if len(all) > most {
		texts = append(texts, "more")
	}
	return strings.Join(texts, " and ")
}
