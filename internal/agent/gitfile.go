package agent

import (
	"context"
	"fmt"
	"reflect"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source/git"
)

// An agent may read its file from Git. The leader then polls that repository like any other, and
// every bundle reads from it, so that a commit changes the file and what lies beside it in one step.

// fileAddress returns the repository that holds the file, or the zero value.
func (a *agent) fileAddress() address {
	if a.File.Git == "" {
		return address{}
	}
	return address{url: a.File.Git, ref: a.File.GitRef, auth: a.File.GitAuth}
}

// FetchFile checks out the repository that holds an agent's file. The caller closes it.
func FetchFile(ctx context.Context, options config.Options) (*git.Checkout, error) {
	signed, err := sourceset.Sign(options.GitAuth, options.Git)
	if err != nil {
		return nil, err
	}
	return git.Repo{URL: signed, Ref: options.GitRef, KeyFile: options.GitAuth.SSHKeyFile}.Checkout(ctx, nil)
}

// loadCommit is load for a file in Git.
func loadCommit(c *git.Checkout, options config.Options) *settings {
	s := load(c.Dir(), options)
	for i := range s.problems {
		s.problems[i].Evidence = append(s.problems[i].Evidence, "in commit "+c.Commit())
	}
	return s
}

// firstCommit returns the settings to start with. Those that the last leader ran need no Git server.
func (a *agent) firstCommit(ctx context.Context) (*settings, error) {
	if s := a.savedSettings(ctx); s != nil {
		return s, nil
	}
	c, err := FetchFile(ctx, a.File)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch %s: %w", a.File.Path, err)
	}
	defer c.Close()
	return loadCommit(c, a.File), nil
}

// takeCommit reads the file of a fetched commit. It returns the commit to go on with, and the settings if they are
// new. With an invalid file that is the last good commit, since the new one's other files may count on its file.
func (t *leader) takeCommit(current, fetched *checkout) (_ *checkout, next *settings, err error) {
	last := t.settings.Load()
	if fetched == current && last.problems == nil {
		return current, nil, nil
	}
	if next = loadCommit(fetched.Checkout, t.File); next.Config == nil {
		if next.Config, next.text = last.Config, last.text; current == nil {
			err = fmt.Errorf("%s is invalid in commit %s", t.File.Path, fetched.Commit())
		}
		if fetched != current {
			fetched.release()
		}
		fetched = current
	}
	if reflect.DeepEqual(next, last) {
		next = nil
	}
	return fetched, next, err
}
