package agent

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/lockfile"
)

// filePoll reads the file by its name each time, which sees through a mounted ConfigMap's swap of links.
const filePoll = 500 * time.Millisecond

// The keys of the Secret that holds the last good file.
const (
	pathKey = "path"
	fileKey = "file"
	lockKey = "lock"
)

// settings are the last good configuration, and what is wrong with the file now.
type settings struct {
	*config.Config
	text     []byte
	problems []event.Cause
}

// load reads the file in a checkout, or with an empty root where its path says.
func load(root string, options config.Options) *settings {
	s := &settings{}
	options = options.WithLock(lockfile.Read(filepath.Join(root, options.Path)))
	if s.text, s.problems = config.ReadFile(filepath.Join(root, options.Path)); s.problems == nil {
		s.Config, s.problems = config.Parse(s.text, options)
	} else {
		s.problems[0].File = options.Path
	}
	return s
}

// Check reads an agent's file. Its error is a *slipway.InputError.
func Check(options config.Options) (*config.Config, error) {
	s := load("", options)
	if s.Config == nil {
		return nil, &slipway.InputError{Problems: s.problems}
	}
	return s.Config, nil
}

func (a *agent) firstSettings(ctx context.Context) (err error) {
	var s *settings
	if a.File.Git != "" {
		if s, err = a.firstCommit(ctx); err != nil {
			return err
		}
	} else if s = load("", a.File); s.Config == nil {
		if saved := a.savedSettings(ctx); saved != nil {
			s.Config, s.text = saved.Config, saved.text
		}
	}
	if s.Config == nil {
		return &slipway.InputError{Problems: s.problems}
	}
	a.adopt(s)
	return nil
}

func (a *agent) adopt(s *settings) {
	for _, b := range s.Bundles {
		for _, source := range b.Sources {
			for _, address := range append(source.URLs(), source.Git, source.Chart, source.Repo) {
				a.mask.add(config.Credentials(address)...)
			}
		}
	}
	for _, problem := range s.problems {
		a.log.Error("the configuration is invalid; the last valid one is still used, and nothing is pruned", causeAttributes(problem)...)
	}
	if s.problems == nil {
		a.log.Info("configuration loaded", "file", a.File.Path, "bundles", len(s.Bundles))
		for _, warning := range s.Warnings {
			a.log.Warn("the configuration has a warning", causeAttributes(warning)...)
		}
	}
	a.settings.Store(s)
	a.reloaded.raise()
}

// followFile acts on content that it has seen twice, since an editor may be halfway through writing it.
func (a *agent) followFile(ctx context.Context) {
	var handled, seen []byte
	if s := a.settings.Load(); s.problems == nil {
		handled = withLock(s.text, s.Lock)
	}
	for cluster.Pause(ctx, filePoll) == nil {
		text, problems := config.ReadFile(a.File.Path)
		lock := lockfile.Read(a.File.Path)
		content := withLock(text, lock)
		if problems != nil {
			content = []byte("\x00" + problems[0].Message)
		}
		steady := bytes.Equal(content, seen)
		if seen = content; !steady || handled != nil && bytes.Equal(content, handled) {
			continue
		}
		handled = append([]byte{}, content...)
		next := &settings{text: text, problems: problems}
		if problems == nil {
			next.Config, next.problems = config.Parse(text, a.File.WithLock(lock))
		}
		if last := a.settings.Load(); next.Config == nil {
			next.Config, next.text = last.Config, last.text
		}
		a.adopt(next)
	}
}

// withLock returns a text that changes whenever the file or its lock does.
func withLock(text []byte, lock *lockfile.Lock) []byte {
	if lock == nil {
		return text
	}
	return slices.Concat(text, []byte{0}, lock.Text())
}

func (a *agent) savedFileRef() kube.Ref {
	return kube.At(kinds.Secret, a.StateNamespace, statusstore.ObjectName(a.Name))
}

// absolutePath tells this file from any other.
func (a *agent) absolutePath() []byte {
	if a.File.Git != "" {
		return []byte(config.Public(a.File.Git) + "@" + a.File.GitRef + "//" + a.File.Path)
	}
	path, _ := filepath.Abs(a.File.Path) // without a working directory, the file could not be read either
	return []byte(path)
}

// savedSettings returns the last good content of this very file, or nil. Another
// file's must not be run in place of one that the user mistyped.
func (a *agent) savedSettings(ctx context.Context) *settings {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	stored, _ := cluster.GetAs[corev1.Secret](ctx, a.client, a.savedFileRef()) // the file's own problems are the ones to report
	if stored == nil || !bytes.Equal(stored.Data[pathKey], a.absolutePath()) {
		return nil
	}
	s := &settings{text: stored.Data[fileKey]}
	var lock *lockfile.Lock
	if text, locked := stored.Data[lockKey]; locked {
		lock = lockfile.Parse(text, a.File.Path)
	}
	if s.Config, _ = config.Parse(s.text, a.File.WithLock(lock)); s.Config == nil {
		return nil
	}
	return s
}

// saveFile keeps the last good file for a replica that starts while it is invalid.
// It goes into a Secret, since an address or a chart's values may hold a password.
func (t *leader) saveFile() {
	var stored []byte
	for failures, pause := 0, never; t.goodFile.await(t.ctx, pause); {
		s := t.settings.Load()
		if pause = never; s.problems != nil || bytes.Equal(withLock(s.text, s.Lock), stored) {
			continue
		}
		ref, data := t.savedFileRef(), map[string][]byte{pathKey: t.absolutePath(), fileKey: s.text}
		if s.Lock != nil {
			data[lockKey] = s.Lock.Text()
		}
		_, err := t.client.Apply(t.ctx, ref, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": ref.Kind, "data": data,
			"metadata": map[string]any{"namespace": ref.Namespace, "name": ref.Name, "labels": map[string]any{statusstore.Label: t.Name}},
		}})
		if err == nil {
			stored, failures = withLock(s.text, s.Lock), 0
		} else if failures++; t.ctx.Err() == nil {
			pause = backOff(failures)
			t.log.Warn("cannot keep a copy of the configuration", "error", err)
		}
	}
}
