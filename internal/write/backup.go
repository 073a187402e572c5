package write

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/task"
)

// A Backup is where a run saves what it takes away. Its file is nil if the plan takes nothing away.
type Backup struct{ File *backup.File }

// Save puts objects in the backup. Without one, nothing that needs it may be deleted.
func (b Backup) Save(objects ...*unstructured.Unstructured) error {
	if b.File == nil {
		return errors.New("refusing to delete data without a backup")
	}
	return b.File.Add(objects...)
}

// BackupFailed returns the blocker that ends a step whose object could not be saved.
func BackupFailed(t *task.Task, err error) *task.Blocker {
	return task.Fatal(t.Cause("backup", t.Step.ID.String()+" stays, since its backup failed: "+err.Error(), advice.Pass(advice.Backup)+" with a file on a disk that has room"))
}
