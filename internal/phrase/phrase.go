// Package phrase builds the parts of messages that the manager and the plugin word in the same way.
package phrase

import (
	"fmt"
	"strings"
)

// Some lists the first items and counts the others, as in "a, b and 3 more". Use it where a cluster may have thousands of items.
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
