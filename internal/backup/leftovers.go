package backup

import (
	"maps"
	"regexp"
	"slices"
)

// jobName matches the name of one of the operator's Jobs, which ends with a digest. The Job's request has the same name, and the
// Job controller adds five characters for the Job's pod.
const jobName = `[a-z0-9-]+-[0-9a-f]{16}`

// Leftovers says which objects of the operator's namespace a restore deletes from the restored data, before any API server
// starts. The key is the resource, and the value matches the objects' names. Deleting needs no encryption key, unlike writing.
//
// Without the Jobs, their pods and their requests, no work from the time of the backup can run again. Without the ConfigMap
// adoption and the node records, the manager changes nothing until it has inspected the nodes again, and those inspections tell
// it about the restore. The ConfigMap writer-slots may name a Job from the time of the backup.
var Leftovers = map[string]*regexp.Regexp{
	"jobs":       regexp.MustCompile(`^` + jobName + `$`),
	"pods":       regexp.MustCompile(`^` + jobName + `(-[a-z0-9]{5})?$`),
	"secrets":    regexp.MustCompile(`^(` + jobName + `|node-[0-9a-f-]{36})$`),
	"configmaps": regexp.MustCompile(`^(adoption|writer-slots)$`),
}

// LeftoverResources returns the keys of Leftovers, sorted.
func LeftoverResources() []string { return slices.Sorted(maps.Keys(Leftovers)) }
