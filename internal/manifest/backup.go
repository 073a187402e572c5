package manifest

import (
	"regexp"
	"slices"
)

// BackupMark starts the first line of a backup of deleted data. Its format number follows.
const BackupMark = "# Slipway backup, format "

// backupStart matches a backup of deleted data, also below what a formatter or a
// licence tool put on top, and the backup of a repair.
var backupStart = regexp.MustCompile(`\A(?:(?:\s*(?:#.*|---)\s*\n)*\s*` + BackupMark + `|\{"kind":"SlipwayRepairBackup")`)

// skipBackup is the outcome of a backup that a directory or a glob led to.
// Applied, it would bring back what was deleted. One that has been edited into a
// manifest is refused instead: an object that is skipped may be pruned.
func skipBackup(file string, objects []*Object) outcome {
	edited := slices.IndexFunc(objects, func(o *Object) bool { return o.GetAnnotations()[CreateOnlyAnnotation] != "true" })
	if edited >= 0 {
		return outcome{problems: Problems{{
			Origin: objects[edited].Origin, Cause: "the file starts with the header of a Slipway backup, but this object does not come from a backup",
			Fix: `to make it a manifest, remove the comment that starts with "# Slipway backup"; or move it out of the folder`,
		}}}
	}
	return outcome{skipped: []Problem{{
		Origin: Origin{File: file}, Cause: "this is a Slipway backup, which is applied only when you name the file directly", Fix: "move it out of the folder, since it may hold Secrets",
	}}}
}
