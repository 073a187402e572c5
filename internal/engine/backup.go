package engine

import (
	"os"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// openBackup makes the file before anything is deleted, so that a bad path stops the run in time.
func (rs runs) openBackup(drafts []draft) (saved write.Backup, err error) {
	i := slices.IndexFunc(drafts, func(d draft) bool { return d.plan.BacksUp && len(d.plan.Refusals) == 0 })
	if i < 0 {
		return saved, nil
	}
	return newBackup(rs[i].Options.Backup, rs[i].Name)
}

func (rs runs) closeBackup(drafts []draft, saved write.Backup) {
	path := finishBackup(saved, rs[0].events)
	for i, r := range rs {
		if path != "" && drafts[i].plan.BacksUp {
			r.result.Backup = path
		}
	}
}

// newBackup creates the chosen file or, if that is "", one with the name in the user's state folder.
func newBackup(chosen, name string) (saved write.Backup, err error) {
	path, err := backup.Path(chosen, name, time.Now())
	if err == nil {
		saved.File, err = backup.Follow(path)
	}
	return saved, err
}

// finishBackup closes a backup, and returns its path or "" if nothing was saved.
func finishBackup(saved write.Backup, events *task.Events) string {
	if saved.File == nil {
		return ""
	}
	if err := saved.File.Close(); err != nil {
		events.Warn(event.Cause{ID: "backup", Message: err.Error()})
	}
	if _, err := os.Stat(saved.File.Path()); err != nil {
		return ""
	}
	return saved.File.Path()
}
