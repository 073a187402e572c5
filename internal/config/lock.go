package config

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/lockfile"
)

// URLs returns the addresses of the files that a source downloads, apart from its chart and what that or a kustomization names.
func (s *Source) URLs() []string {
	paths := []string{s.Path}
	for _, f := range s.namedFiles() {
		paths = append(paths, f.path)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path, "://") })
}

// WithLock returns the options with this lock, which may be nil, in place of the one in the file's folder.
func (o Options) WithLock(lock *lockfile.Lock) Options {
	o.Lock = func() *lockfile.Lock { return lock }
	return o
}

func (o Options) readLock() *lockfile.Lock {
	if o.Lock != nil {
		return o.Lock()
	}
	return lockfile.Read(o.Path)
}

// holdToLock puts the locked commit in place of a source's ref. It returns a problem
// for each entry that the lock lacks, as far as that shows without reading the source.
func (d *decoder) holdToLock(s *Source, keys members) (problems []event.Cause) {
	var requests []lockfile.Request
	if s.Git != "" {
		requests = append(requests, s.Request)
	} else if s.Repo != "" || strings.Contains(s.Chart, "://") {
		requests = append(requests, lockfile.Chart(s.Chart, s.Repo, s.Version))
	}
	for _, address := range s.URLs() {
		requests = append(requests, lockfile.URL(address))
	}
	for _, request := range requests {
		if entry, err := d.lock.Find(request); err != nil && d.scope.unset == nil {
			problems = append(problems, event.Cause{ID: "bad-config", File: d.Path, Line: keys[""].Line, Message: err.Error()})
		} else if entry.Commit != "" {
			s.Ref = entry.Commit
		}
	}
	return problems
}
