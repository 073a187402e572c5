package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestTheAgentMovesOnlyWithItsLock(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	lock := "lock --config " + filepath.Join(s.dir, "agent.yaml")
	s.configure("name: a, GIT(config a)")
	first := s.commit("config", "a/a.yaml", agentMap("a", "1"), "b/b.yaml", agentMap("b", "1"))
	s.command(lock, 0, "Wrote")
	second := s.commit("config", "a/a.yaml", agentMap("a", "2"))
	s.start()
	s.await("a", event.SyncReady, first)
	s.expect(mapKind, "a", "data value", "1")

	s.command(lock, 0, "updated")
	s.await("a", event.SyncReady, second)
	s.expect(mapKind, "a", "data value", "2")

	t.Log("a source that the lock lacks is not applied")
	s.commit("other", "b/b.yaml", agentMap("b", "1"))
	s.configure("name: a, GIT(config a)", "name: b, GIT(other b)")
	s.eventually(func() error { return holdsAll(s.log(), "slipway.lock is out of date") })
	s.awaitValue("b", "")
	runs := func() int { return strings.Count(s.log(), `"msg":"run ended","bundle":"a"`) }
	before := runs()
	s.command(lock+" --keep", 0, "added")
	s.await("b", event.SyncReady)
	s.idle(1)
	if before == 0 || runs() != before {
		t.Errorf("a pin of another bundle took the runs of this one from %d to %d", before, runs())
	}
}

func TestTheAgentTakesTheLockOfItsFileInGit(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	file := "bundles: [{name: a, namespace: NAME, sources: [{git: '" + s.git.URL + "/addon.git'%s}]}]"
	s.write("slipway.yaml", string(s.text(fmt.Sprintf(file, ", auth: {password: {file: token}}"))))
	lock := func() string {
		s.command("lock --config "+filepath.Join(s.dir, "slipway.yaml"), 0, "Wrote")
		text, err := os.ReadFile(filepath.Join(s.dir, "slipway.lock"))
		labCheck(t, errors.Join(err, os.Remove(filepath.Join(s.dir, "slipway.lock"))))
		return string(text)
	}
	s.commit("addon", "a.yaml", agentMap("a", "1"))
	s.commit("config", "clusters/slipway.yaml", fmt.Sprintf(file, ""), "clusters/slipway.lock", lock())
	s.commit("addon", "a.yaml", agentMap("a", "2"))
	s.start("--git", s.git.URL+"/config.git", "--git-token-file", filepath.Join(s.dir, "token"), "--config", "clusters/slipway.yaml")
	s.awaitValue("a", "1")

	t.Log("the copy that a new leader starts from has the lock too")
	s.await("a", event.SyncReady)
	s.stop()
	s.start("--git", s.git.URL+"/config.git", "--git-token-file", filepath.Join(s.dir, "token"), "--config", "clusters/slipway.yaml")
	s.drift("a")
	s.expect(mapKind, "a", "data value", "1")

	s.push("config", "clusters/slipway.lock", lock())
	s.awaitValue("a", "2")
}
