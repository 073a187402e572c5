package engine

import (
	"errors"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/event"
)

// openBackup makes the file before anything is deleted, so that a bad path stops the run in time.
func (r *run) openBackup() error {
	if !r.plan.BacksUp() {
		return nil
	}
	path, err := backup.Path(r.Backup, r.Name, time.Now())
	if err == nil {
		r.backup, err = backup.Follow(path)
	}
	return err
}

func (r *run) closeBackup(result *event.Result) {
	if r.backup == nil {
		return
	}
	if err := r.backup.Close(); err != nil {
		r.warn(event.Cause{ID: "backup", Message: err.Error()})
	}
	if _, err := os.Stat(r.backup.Path()); err == nil {
		result.Backup = r.backup.Path()
	}
}

// save puts objects in the backup. Without one, nothing that needs it may be deleted.
func (r *run) save(objects ...*unstructured.Unstructured) error {
	if r.backup == nil {
		return errors.New("refusing to delete data without a backup")
	}
	return r.backup.Add(objects...)
}
